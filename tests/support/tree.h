/* A serial evaluation of the rule in RINGFOLD_SUM. Include it after suite.h. */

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
  bool relay;
  int part, starts[8];
} Sum;

static bool is_relay(void) {
  const char *rule = getenv("RINGFOLD_SUM");
  return rule && !strcmp(rule, "relay");
}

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
  if (!sum->relay) return pairwise(sum, axis, outer * k, k);
  Real total = along(sum, axis + 1, outer * k + start);
  for (int step = 1; step < k; step++)
    total = add(sum->precision, total, along(sum, axis + 1, outer * k + (start + step) % k));
  return total;
}

static Real expected(Grid grid, Precision precision, int part, int index, int count) {
  Sum sum = {.grid = grid, .precision = precision, .relay = is_relay(), .part = part};
  for (int axis = grid.axes - 1; axis >= 0; axis--) {
    int chunk = (count + grid.extents[axis] - 1) / grid.extents[axis];
    int start = sum.starts[axis] = index / chunk, rest = count - start * chunk;
    index %= chunk, count = rest < chunk ? rest : chunk;
  }
  return along(&sum, 0, 0);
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
