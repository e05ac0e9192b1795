/* The bit contract: sums equal a serial evaluation of the rule in RINGFOLD_SUM, on the grid that
 * RINGFOLD_PROCS, the topology or the rank count gives. Needs 6 ranks or more. */
#include "support/suite.h"

/* Holds any of the three precisions exactly. */
typedef long double Real;
typedef enum { SINGLE, DOUBLE, EXTENDED } Precision;

typedef struct {
  int axes, extents[8];
} Grid;

/* One real number of the result, and where each ring starts adding it up under `relay`. */
typedef struct {
  Grid grid;
  Precision precision;
  int part, starts[8];
} Sum;

static bool relay;

static Real add(Precision precision, Real a, Real b) {
  if (precision == SINGLE) return (float)a + (float)b;
  return precision == DOUBLE ? (double)a + (double)b : a + b;
}

/* Full mantissas at unlike scales, so that another order of additions gives other bits. */
static Real input(Precision precision, int owner, int part) {
  int64_t bits = noise(owner, part);
  Real x = bits * 0x1p-63L * (1 << (bits & 7));
  return precision == SINGLE ? (float)x : precision == DOUBLE ? (double)x : x;
}

static Real along(const Sum *sum, int axis, int outer);

static Real pairwise(const Sum *sum, int axis, int first, int terms) {
  if (terms == 1) return along(sum, axis + 1, first);
  int half = 1;
  while (2 * half < terms) half *= 2;
  return add(sum->precision, pairwise(sum, axis, first, half),
             pairwise(sum, axis, first + half, terms - half));
}

/* The sum over the axes from `axis` on; `outer` numbers the coordinates before it, row-major. */
static Real along(const Sum *sum, int axis, int outer) {
  if (axis == sum->grid.axes) return input(sum->precision, outer, sum->part);
  int k = sum->grid.extents[axis], start = sum->starts[axis];
  if (!relay) return pairwise(sum, axis, outer * k, k);
  Real total = along(sum, axis + 1, outer * k + start);
  for (int step = 1; step < k; step++)
    total = add(sum->precision, total, along(sum, axis + 1, outer * k + (start + step) % k));
  return total;
}

static Real expected(Grid grid, Precision precision, int part, int index, int count) {
  Sum sum = {.grid = grid, .precision = precision, .part = part};
  for (int axis = grid.axes - 1; axis >= 0; axis--) {
    int chunk = (count + grid.extents[axis] - 1) / grid.extents[axis];
    int start = sum.starts[axis] = index / chunk, rest = count - start * chunk;
    index %= chunk, count = rest < chunk ? rest : chunk;
  }
  return along(&sum, 0, 0);
}

#define COMPARE(T, precision, type, parts)                                                         \
  do {                                                                                             \
    T *in = malloc(sizeof(T) * parts * n), *out = malloc(sizeof(T) * parts * n);                   \
    FOR(i, parts * n) in[i] = input(precision, me, i);                                             \
    MPI_Allreduce(in, out, n, type, MPI_SUM, comm);                                                \
    MPI_Allreduce(MPI_IN_PLACE, in, n, type, MPI_SUM, comm);                                       \
    FOR(i, parts * n) check(in[i] == out[i], "in place, " #type, __LINE__);                        \
    for (int i = me; i < parts * n; i += size)                                                     \
      check(out[i] == expected(grid, precision, i, i / parts, n), #type, __LINE__);                \
    free(in), free(out);                                                                           \
  } while (0)

/* `grid` applies unless RINGFOLD_PROCS overrides it. */
static void compare_and_free(MPI_Comm comm, Grid grid) {
  if (comm == MPI_COMM_NULL) return;
  int me, size, counts[] = {1, 5, 64, 1031, 40009};
  MPI_Comm_rank(comm, &me), MPI_Comm_size(comm, &size);
  char *procs = getenv("RINGFOLD_PROCS");
  if (procs && !strcmp(procs, "flat")) grid = (Grid){1, {size}};
  else if (procs && size == ranks)
    grid.axes = sscanf(procs, "%dx%d", grid.extents, grid.extents + 1);
  FOR(c, LENGTH(counts)) {
    int n = counts[c];
    COMPARE(float, SINGLE, MPI_FLOAT, 1);
    COMPARE(double, DOUBLE, MPI_DOUBLE, 1);
    COMPARE(float, SINGLE, MPI_C_FLOAT_COMPLEX, 2);
    COMPARE(double, DOUBLE, MPI_C_DOUBLE_COMPLEX, 2);
    COMPARE(long double, EXTENDED, MPI_LONG_DOUBLE, 1);
  }
  MPI_Comm_free(&comm);
}

/* Largest first. */
static Grid prime_factors(int n) {
  int factor = 2;
  if (n == 1) return (Grid){0};
  while (n % factor) factor++;
  Grid grid = prime_factors(n / factor);
  grid.extents[grid.axes++] = factor;
  return grid;
}

static void default_grids(void) {
  for (int size = 1; size <= ranks; size++) {
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, -rank, &comm);
    compare_and_free(comm, prime_factors(size));
  }
}

static void cartesian_grids(void) {
  Grid grids[] = {{2, {2, 3}}, {1, {6}}, {4, {1, 2, 1, 2}}, {0}};
  FOR(g, LENGTH(grids)) {
    MPI_Comm comm;
    MPI_Cart_create(MPI_COMM_WORLD, grids[g].axes, grids[g].extents, (int[8]){0}, false, &comm);
    compare_and_free(comm, grids[g]);
  }
}

int main(void) {
  const char *rule = getenv("RINGFOLD_SUM");
  relay = rule && !strcmp(rule, "relay");
  const Test tests[] = {TEST(default_grids), TEST(cartesian_grids)};
  return run_suite(tests, LENGTH(tests));
}
