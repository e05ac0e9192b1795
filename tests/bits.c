/* The bit contract: sums equal a serial evaluation of the rule in RINGFOLD_SUM, on the grid that
 * RINGFOLD_PROCS, the topology or the rank count gives. Needs 6 ranks or more. */
#include "support/suite.h"
#include "support/tree.h"

static bool is_exact(void) {
  const char *rule = getenv("RINGFOLD_SUM");
  return rule && !strcmp(rule, "exact");
}

/* Every input is a multiple of 2^-63, so only the conversion of their total rounds. */
static Real exact_sum(Precision precision, int size, int part) {
  __int128 total = 0;
  FOR(owner, size) total += (__int128)(input(precision, owner, part) * 0x1p63L);
  return (precision == SINGLE ? (float)total : (double)total) * 0x1p-63L;
}

static void long_double_is_refused(MPI_Comm comm) {
  long double in = 1, out = -1;
  int class;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Allreduce(&in, &out, 1, MPI_LONG_DOUBLE, MPI_SUM, comm), &class);
  CHECK(class == MPI_ERR_OP && out == -1);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

#define COMPARE(T, precision, type, parts)                                                         \
  do {                                                                                             \
    T *in = malloc(sizeof(T) * parts * n), *out = malloc(sizeof(T) * parts * n);                   \
    FOR(i, parts * n) in[i] = input(precision, me, i);                                             \
    MPI_Allreduce(in, out, n, type, MPI_SUM, comm);                                                \
    MPI_Allreduce(MPI_IN_PLACE, in, n, type, MPI_SUM, comm);                                       \
    FOR(i, parts * n) check(in[i] == out[i], "in place, " #type, __LINE__);                        \
    for (int i = me; i < parts * n; i += size)                                                     \
      check(out[i] == (exact ? exact_sum(precision, size, i)                                       \
                             : expected(grid, precision, i, i / parts, n)), #type, __LINE__);      \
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
  bool exact = is_exact();
  if (exact) long_double_is_refused(comm);
  FOR(c, LENGTH(counts)) {
    int n = counts[c];
    COMPARE(float, SINGLE, MPI_FLOAT, 1);
    COMPARE(double, DOUBLE, MPI_DOUBLE, 1);
    COMPARE(float, SINGLE, MPI_C_FLOAT_COMPLEX, 2);
    COMPARE(double, DOUBLE, MPI_C_DOUBLE_COMPLEX, 2);
    if (!exact) COMPARE(long double, EXTENDED, MPI_LONG_DOUBLE, 1);
  }
  MPI_Comm_free(&comm);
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
  const Test tests[] = {TEST(default_grids), TEST(cartesian_grids)};
  return run_suite(tests, LENGTH(tests));
}
