/* Quadruple precision, against the compiler's own arithmetic, under the rule in RINGFOLD_SUM. Needs
 * 3 ranks, whose tree is a chain. */
#include "support/suite.h"

#include <fenv.h>

typedef _Float128 Quad;
typedef unsigned __int128 Bits;

enum { N = 20011, FRACTION = 112, BIAS = 0x3fff, SPECIAL = 0x7fff };

static Quad in[2 * N], out[2 * N];

static bool rule_is(const char *name) {
  const char *rule = getenv("RINGFOLD_SUM");
  return rule && !strcmp(rule, name);
}

static Quad from_bits(Bits bits) { return (union { Bits bits; Quad quad; }){bits}.quad; }

/* Ranks' values are of one kind at each index: alike in scale, far apart, subnormal, near overflow,
 * zeros, or infinities and NaNs with payloads. */
static Quad term(int owner, int part) {
  uint64_t dice = noise(owner, 3 * part);
  Bits fraction = ((Bits)noise(owner, 3 * part + 1) << 64 | noise(owner, 3 * part + 2)) >> 16;
  int near = dice % 3, far = dice % 240 - 120;
  int exponents[] = {BIAS, BIAS + near, BIAS + far, near, SPECIAL - 1 - near, 0,
                     near ? BIAS : SPECIAL};
  int exponent = exponents[noise(ranks, part / 2) % LENGTH(exponents)];
  if (dice >> 8 & 1) fraction &= dice >> 9 & 1 ? 0 : 3;
  return from_bits((Bits)(dice >> 63) << 127 | (Bits)exponent << FRACTION | fraction);
}

static Quad extreme(bool greatest, Quad a, Quad b) {
  if (a != a || b != b) return a + b;
  bool below = a == b ? 1 / a < 1 / b : a < b;
  return below == greatest ? b : a;
}

/* Sets `a`, a number of 1 or 2 `parts`, to `a op b`. */
static void apply(MPI_Op op, int parts, Quad *a, const Quad *b) {
  if (op == MPI_SUM) FOR(p, parts) a[p] += b[p];
  else if (op != MPI_PROD) *a = extreme(op == MPI_MAX, *a, *b);
  else if (parts == 1) *a *= *b;
  else {
    volatile Quad ac = a[0] * b[0], bd = a[1] * b[1], ad = a[0] * b[1], bc = a[1] * b[0];
    a[0] = ac - bd, a[1] = ad + bc;
  }
}

/* Whether `out` holds the `n` results of the first `owners` ranks, with NaNs in their one form. */
static bool is_result(MPI_Op op, int parts, int n, int owners, bool relay) {
  FOR(i, n) {
    Quad want[2], next[2];
    int start = relay ? i / ((n + owners - 1) / owners) : 0;
    FOR(step, owners) {
      FOR(p, parts) (step ? next : want)[p] = term((start + step) % owners, parts * i + p);
      if (step) apply(op, parts, want, next);
    }
    FOR(p, parts) if (want[p] != want[p]) want[p] = from_bits((Bits)0xffff << (FRACTION - 1));
    if (memcmp(out + parts * i, want, parts * sizeof(Quad))) return false;
  }
  return true;
}

/* Each item of `type` has `per_item` numbers. */
static void compare_op(MPI_Datatype type, MPI_Op op, int parts, int per_item) {
  int counts[] = {1, 7, N / per_item}, class;
  FOR(c, LENGTH(counts)) {
    int n = counts[c] * per_item;
    FOR(i, parts * n) in[i] = term(rank, i), out[i] = -1;
    fesetround(rank ? FE_UPWARD : FE_DOWNWARD);
    MPI_Error_class(MPI_Allreduce(in, out, counts[c], type, op, MPI_COMM_WORLD), &class);
    fesetround(FE_TONEAREST);
    if (op == MPI_SUM && rule_is("exact")) {
      CHECK(class == MPI_ERR_OP && out[0] == -1);
      return;
    }
    CHECK(class == MPI_SUCCESS);
    CHECK(is_result(op, parts, n, ranks, op == MPI_SUM && rule_is("relay")));
    MPI_Scan(in, out, counts[c], type, op, MPI_COMM_WORLD);
    CHECK(is_result(op, parts, n, rank + 1, false));
  }
}

/* An MPI may lack the type, and then gives it no handle or no size. */
static void compare(MPI_Datatype type, int parts) {
  MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  MPI_Datatype copy, triple;
  int size = 0;
  if (type != MPI_DATATYPE_NULL) MPI_Type_size(type, &size);
  if (size == 0) return;
  MPI_Type_dup(type, &copy), MPI_Type_contiguous(3, copy, &triple), MPI_Type_commit(&triple);
  FOR(o, parts == 1 ? 4 : 2) {
    compare_op(type, ops[o], parts, 1);
    compare_op(triple, ops[o], parts, 3);
  }
  MPI_Type_free(&copy), MPI_Type_free(&triple);
}

static void errors_return(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static void named_types(void) {
  CHECK(ranks == 3 && MPI_REAL16 != MPI_DATATYPE_NULL);
  errors_return();
  compare(MPI_REAL16, 1);
  compare(MPI_COMPLEX32, 2);
}

/* Up to 18 digits, 16 bytes hold a long double. */
static void types_by_precision_where_mpi_has_them(void) {
  MPI_Datatype type;
  errors_return();
  for (int digits = 19; digits <= 33; digits += 14) {
    if (MPI_Type_create_f90_real(digits, MPI_UNDEFINED, &type) == MPI_SUCCESS) compare(type, 1);
    if (MPI_Type_create_f90_complex(digits, 4931, &type) == MPI_SUCCESS) compare(type, 2);
  }
  if (MPI_Type_create_f90_real(18, 4931, &type) != MPI_SUCCESS) return;
  long double x = 1.5;
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, type, MPI_PROD, MPI_COMM_WORLD);
  CHECK(x == 1.5 * 1.5 * 1.5);
}

int main(void) {
  const Test tests[] = {TEST(named_types), TEST(types_by_precision_where_mpi_has_them)};
  return run_suite(tests, LENGTH(tests));
}
