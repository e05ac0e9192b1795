/* Every built-in op on every type that it suits, and the edges of their ranges. */
#include "support/suite.h"

#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <sys/mman.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum { N = 131 };

/* Compares `op` on inputs `value` (of `owner` and `i`) with a serial fold by `step` (of a, b). */
#define AGREES(T, type, op, value, step)                                                           \
  do {                                                                                             \
    T in[N], out[N];                                                                               \
    int owner = rank;                                                                              \
    FOR(i, N) in[i] = value;                                                                       \
    MPI_Allreduce(in, out, N, type, op, MPI_COMM_WORLD);                                           \
    FOR(i, N) {                                                                                    \
      T a = 0;                                                                                     \
      for (owner = 0; owner < ranks; owner++) {                                                    \
        T b = value;                                                                               \
        a = owner ? step : b;                                                                      \
      }                                                                                            \
      check(out[i] == a, #op " on " #type, __LINE__);                                              \
    }                                                                                              \
  } while (0)

#define ANY noise(owner, i)
#define OFTEN_ZERO (ANY % 4 ? ANY : 0)
#define SMALL ((int)(ANY % 9) - 4)

#define EXTREMES(T, type, value)                                                                   \
  AGREES(T, type, MPI_MIN, value, a < b ? a : b);                                                  \
  AGREES(T, type, MPI_MAX, value, a > b ? a : b)

#define LOGIC(T, type)                                                                             \
  AGREES(T, type, MPI_LAND, OFTEN_ZERO, a && b);                                                   \
  AGREES(T, type, MPI_LOR, OFTEN_ZERO, a || b);                                                    \
  AGREES(T, type, MPI_LXOR, OFTEN_ZERO, !a != !b)

#define NUMBER(T, type)                                                                            \
  AGREES(T, type, MPI_SUM, ANY, (T)((uint64_t)a + (uint64_t)b));                                   \
  AGREES(T, type, MPI_PROD, ANY, (T)((uint64_t)a * (uint64_t)b));                                  \
  AGREES(T, type, MPI_BAND, ANY, a & b);                                                           \
  AGREES(T, type, MPI_BOR, ANY, a | b);                                                            \
  AGREES(T, type, MPI_BXOR, ANY, a ^ b);                                                           \
  EXTREMES(T, type, ANY)

#define INTEGER(T, type)                                                                           \
  NUMBER(T, type);                                                                                 \
  LOGIC(T, type)

#define ARITHMETIC(T, type, value)                                                                 \
  AGREES(T, type, MPI_SUM, value, a + b);                                                          \
  AGREES(T, type, MPI_PROD, value, a * b)

static void signed_integers(void) {
  INTEGER(char, MPI_CHAR);
  INTEGER(signed char, MPI_SIGNED_CHAR);
  INTEGER(short, MPI_SHORT);
  INTEGER(int, MPI_INT);
  INTEGER(long, MPI_LONG);
  INTEGER(long long, MPI_LONG_LONG);
  INTEGER(int8_t, MPI_INT8_T);
  INTEGER(int16_t, MPI_INT16_T);
  INTEGER(int32_t, MPI_INT32_T);
  INTEGER(int64_t, MPI_INT64_T);
  INTEGER(MPI_Aint, MPI_AINT);
  INTEGER(MPI_Offset, MPI_OFFSET);
  INTEGER(MPI_Count, MPI_COUNT);
}

static void unsigned_integers(void) {
  INTEGER(unsigned char, MPI_BYTE);
  INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
  INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
  INTEGER(unsigned, MPI_UNSIGNED);
  INTEGER(unsigned long, MPI_UNSIGNED_LONG);
  INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
  INTEGER(uint8_t, MPI_UINT8_T);
  INTEGER(uint16_t, MPI_UINT16_T);
  INTEGER(uint32_t, MPI_UINT32_T);
  INTEGER(uint64_t, MPI_UINT64_T);
  LOGIC(bool, MPI_C_BOOL);
}

static void reals_and_complex_numbers(void) {
  ARITHMETIC(float, MPI_FLOAT, SMALL);
  ARITHMETIC(double, MPI_DOUBLE, SMALL);
  ARITHMETIC(long double, MPI_LONG_DOUBLE, SMALL);
  EXTREMES(float, MPI_FLOAT, SMALL);
  EXTREMES(double, MPI_DOUBLE, SMALL);
  EXTREMES(long double, MPI_LONG_DOUBLE, SMALL);
  ARITHMETIC(float complex, MPI_C_FLOAT_COMPLEX, SMALL + I * (owner - 1));
  ARITHMETIC(double complex, MPI_C_DOUBLE_COMPLEX, SMALL + I * (owner - 1));
  ARITHMETIC(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, SMALL + I * (owner - 1));
}

#define LOGIC_OF_REALS(T, type)                                                                    \
  AGREES(T, type, MPI_LAND, ODD_TRUTH, a && b);                                                    \
  AGREES(T, type, MPI_LOR, ODD_TRUTH, a || b);                                                     \
  AGREES(T, type, MPI_LXOR, ODD_TRUTH, !a != !b)

#define ODD_TRUTH (double[]){0.0, -0.0, 0x1p-140, -2, 0.5, NAN}[ANY % 6]

static void logical_ops_on_reals(void) {
  LOGIC_OF_REALS(float, MPI_FLOAT);
  LOGIC_OF_REALS(double, MPI_DOUBLE);
  LOGIC_OF_REALS(long double, MPI_LONG_DOUBLE);
  LOGIC_OF_REALS(float, MPI_REAL);
  LOGIC_OF_REALS(double, MPI_DOUBLE_PRECISION);
  LOGIC_OF_REALS(_Float128, MPI_REAL16);
  double alone = -2;
  MPI_Allreduce(MPI_IN_PLACE, &alone, 1, MPI_DOUBLE, MPI_LAND, MPI_COMM_SELF);
  CHECK(alone == 1);
}

/* Compilers' true is 1 or -1. Open MPI takes sized logicals for integers, so other ops do too. */
#define LOGICAL(T, type)                                                                           \
  NUMBER(T, type);                                                                                 \
  for (int truth = -1; truth <= 1; truth += 2) {                                                   \
    AGREES(T, type, MPI_LAND, ANY % 4 ? truth : 0, a && b ? truth : 0);                            \
    AGREES(T, type, MPI_LOR, ANY % 4 ? 0 : truth, a || b ? truth : 0);                             \
    AGREES(T, type, MPI_LXOR, ANY % 2 ? truth : 0, !a != !b ? truth : 0);                          \
  }

static void fortran_logicals(void) {
  LOGICAL(int, MPI_LOGICAL);
#ifdef MPI_LOGICAL1
  LOGICAL(int8_t, MPI_LOGICAL1);
  LOGICAL(int16_t, MPI_LOGICAL2);
  LOGICAL(int32_t, MPI_LOGICAL4);
  LOGICAL(int64_t, MPI_LOGICAL8);
#endif
}

static void wide_integers_where_mpi_has_them(void) {
#if defined MPI_INTEGER16 && !defined OPEN_MPI
  if (MPI_INTEGER16 == MPI_DATATYPE_NULL) return;
  __int128 wide = (__int128)1 << 63;
  AGREES(__int128, MPI_INTEGER16, MPI_SUM, SMALL * wide + ANY, a + b);
  AGREES(__int128, MPI_INTEGER16, MPI_PROD, owner ? SMALL : wide + ANY, a * b);
  AGREES(__int128, MPI_INTEGER16, MPI_BXOR, SMALL * wide + ANY, a ^ b);
  EXTREMES(__int128, MPI_INTEGER16, SMALL * wide + ANY);
#endif
}

/* Adding 1 to `big` changes nothing, since each addition rounds. C may have no such types. */
static inline void sum_halves(MPI_Datatype type, uint16_t one, uint16_t big) {
  uint16_t x[2] = {rank == 0 ? big : rank < 3 ? one : 0, rank < 2 ? one : 0};
  MPI_Allreduce(MPI_IN_PLACE, x, 2, type, MPI_SUM, MPI_COMM_WORLD);
  CHECK(x[0] == big && x[1] == 0x4000);
}

static void halves_where_mpi_has_them(void) {
#ifdef MPIX_C_FLOAT16
  sum_halves(MPIX_C_FLOAT16, 0x3c00, 0x6800);
#endif
#ifdef MPIX_BFLOAT16
  sum_halves(MPIX_BFLOAT16, 0x3f80, 0x4380);
#endif
}

/* Ties are common, and go to the lowest index. Padding must keep what the program left in it. */
#define LOCATES(T, type, op, beats, n)                                                             \
  do {                                                                                             \
    static struct { T value; int index; } in[n], out[n], want;                                     \
    memset(in, rank, sizeof in), memset(out, 0xee, sizeof out);                                    \
    int owner = rank;                                                                              \
    FOR(i, n) in[i].value = SMALL, in[i].index = -owner;                                           \
    MPI_Allreduce(in, out, n, type, op, MPI_COMM_WORLD);                                           \
    FOR(i, n) {                                                                                    \
      memset(&want, 0xee, sizeof want);                                                            \
      for (owner = 0; owner < ranks; owner++)                                                      \
        if (owner == 0 || SMALL beats want.value) want.value = SMALL, want.index = -owner;         \
      bool rest = !memcmp((char *)&out[i] + sizeof(T), (char *)&want + sizeof(T),                  \
                          sizeof want - sizeof(T));                                                \
      check(out[i].value == want.value && rest, #op " on " #type, __LINE__);                       \
    }                                                                                              \
  } while (0)

#define PAIR(T, type, n)                                                                           \
  LOCATES(T, type, MPI_MINLOC, <=, n);                                                             \
  LOCATES(T, type, MPI_MAXLOC, >=, n)

static void located_extremes(void) {
  PAIR(short, MPI_SHORT_INT, N);
  PAIR(int, MPI_2INT, N);
  PAIR(long, MPI_LONG_INT, N);
  PAIR(float, MPI_FLOAT_INT, N);
  PAIR(double, MPI_DOUBLE_INT, 1);
  PAIR(double, MPI_DOUBLE_INT, 200003);
  PAIR(long double, MPI_LONG_DOUBLE_INT, N);
}

/* Every choice of signs, and of the rank whose index is lowest. Last, all have the same index. */
#define ZEROS_TIE(T, Index, type)                                                                  \
  FOR(greatest, 2) FOR(signs, 1 << ranks) FOR(lowest, ranks + 1) {                                 \
    struct { T value; Index index; } x = {signs >> rank & 1 ? -0.0 : 0.0, rank == lowest ? 2 : 5}; \
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, type, greatest ? MPI_MAXLOC : MPI_MINLOC, MPI_COMM_WORLD);  \
    bool when_level = greatest ? signs + 1 == 1 << ranks : signs != 0;                             \
    bool negative = lowest < ranks ? signs >> lowest & 1 : when_level;                             \
    check(x.value == 0 && !!signbit(x.value) == negative, "the sign, on " #type, __LINE__);        \
    check(x.index == (lowest < ranks ? 2 : 5), "the index, on " #type, __LINE__);                  \
  }

static void located_zeros_tie(void) {
  ZEROS_TIE(float, int, MPI_FLOAT_INT);
  ZEROS_TIE(double, int, MPI_DOUBLE_INT);
  ZEROS_TIE(long double, int, MPI_LONG_DOUBLE_INT);
  ZEROS_TIE(float, float, MPI_2REAL);
  ZEROS_TIE(double, double, MPI_2DOUBLE_PRECISION);
}

static void the_first_nan_is_located(void) {
  FOR(greatest, 2) FOR(first, ranks) {
    long double nan = rank % 2 ? -NAN : NAN;
    struct { long double value; int index; } x = {rank < first ? rank : nan, rank};
    MPI_Op op = greatest ? MPI_MAXLOC : MPI_MINLOC;
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_LONG_DOUBLE_INT, op, MPI_COMM_WORLD);
    CHECK(!memcmp(&x.value, &(long double){NAN}, 10) && x.index == first);
  }
}

static void nan_wins_and_zeros_have_signs(void) {
  FOR(odd_one, ranks) {
    float in[2] = {rank == odd_one ? NAN : 1, rank == odd_one ? -0.0f : 0.0f}, least[2], most[2];
    MPI_Allreduce(in, least, 2, MPI_FLOAT, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(in, most, 2, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
    CHECK(isnan(least[0]) && isnan(most[0]) && signbit(least[1]) && !signbit(most[1]));
  }
}

static void callers_rounding_mode_is_ignored_and_kept(void) {
  double narrow = rank ? 0x1p-200 : 1;
  long double wide = narrow;
  int mode = rank % 2 ? FE_UPWARD : FE_TONEAREST;
  fesetround(mode);
  MPI_Allreduce(MPI_IN_PLACE, &narrow, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(fegetround() == mode);
  fesetround(FE_TONEAREST);
  CHECK(narrow == 1);
  CHECK(wide == 1);
}

static void subnormals_survive_a_flushing_rank(void) {
#ifdef __x86_64__
  unsigned before = __builtin_ia32_stmxcsr(), flush_to_zero = rank == 0 ? 0x8040 : 0;
  __builtin_ia32_ldmxcsr(before | flush_to_zero);
#endif
  static uint64_t bits[50000];
  FOR(is_long, 2) {
    int n = is_long ? LENGTH(bits) : 1;
    FOR(i, n) bits[i] = 3;
    MPI_Allreduce(MPI_IN_PLACE, bits, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    FOR(i, n) CHECK(bits[i] == 3u * ranks);
  }
#ifdef __x86_64__
  CHECK((__builtin_ia32_stmxcsr() & 0x8040) == flush_to_zero);
  __builtin_ia32_ldmxcsr(before);
#endif
}

/* The input is read-only, and ends at an unreadable page. Both buffers are misaligned. */
static void buffers_are_used_exactly(void) {
  enum { BYTES = 1 << 20, GUARD = 1 << 16 };
  char *pages = mmap(0, BYTES + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static char out[BYTES + 32];
  int counts[] = {0, 1, 2, ranks - 1, ranks + 1, 509, 8191, BYTES / 8 - 1};
  FOR(c, LENGTH(counts)) {
    int n = counts[c];
    char *in = pages + BYTES - 8 * n - c % 3, *result = out + 1 + (rank + c) % 15;
    mprotect(pages, BYTES, PROT_READ | PROT_WRITE);
    FOR(i, n) memcpy(in + 8 * i, &(double){i + rank}, 8);
    mprotect(pages, BYTES, PROT_READ);
    memset(out, 'x', sizeof out);
    MPI_Allreduce(in, result, n, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    FOR(i, n) CHECK(!memcmp(result + 8 * i, &(double){i + ranks - 1}, 8));
    CHECK(result[-1] == 'x' && result[8 * n] == 'x');
  }
  munmap(pages, BYTES + GUARD);
  CHECK(MPI_Allreduce(NULL, NULL, 0, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
}

static void equal_buffers_mean_in_place(void) {
  int x[2] = {1, 2};
  MPI_Allreduce(x, x, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(x[0] == ranks && x[1] == 2 * ranks);
}

/* Looked up by name, as programs do that run under MPI 3 as well. */
static void large_count_form(void) {
  int (*allreduce_c)(const void *, void *, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm) =
      dlsym(RTLD_DEFAULT, "MPI_Allreduce_c");
  int in[3] = {1, 2, 3}, out[3] = {0};
  allreduce_c(in, out, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  FOR(i, 3) CHECK(out[i] == in[i] * ranks);
}

int main(void) {
  const Test tests[] = {
      TEST(signed_integers),
      TEST(unsigned_integers),
      TEST(reals_and_complex_numbers),
      TEST(logical_ops_on_reals),
      TEST(fortran_logicals),
      TEST(wide_integers_where_mpi_has_them),
      TEST(halves_where_mpi_has_them),
      TEST(located_extremes),
      TEST(located_zeros_tie),
      TEST(the_first_nan_is_located),
      TEST(nan_wins_and_zeros_have_signs),
      TEST(callers_rounding_mode_is_ignored_and_kept),
      TEST(subnormals_survive_a_flushing_rank),
      TEST(buffers_are_used_exactly),
      TEST(equal_buffers_mean_in_place),
      TEST(large_count_form),
  };
  return run_suite(tests, LENGTH(tests));
}
