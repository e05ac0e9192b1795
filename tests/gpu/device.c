/* A plain CUDA + MPI program. Each MPI_Allreduce on GPU buffers must give, holes included, the bits
 * that the same call gives on host buffers. The arguments name the tests to run. */
#include "../support/suite.h"
#include "../support/tree.h"
#include "buffers.h"
#include "kernels.h"

enum { MIB = 1 << 20, UNWRITTEN = 0xee, SAMPLES = 500 };

typedef struct {
  int count;
  MPI_Datatype type;
  MPI_Op op;
  /* The buffers' length, and that of the reals that fill the input. */
  size_t bytes, width;
  /* How long the input is still to be on its way when the call is made, in milliseconds. */
  int delay;
} Call;

static Call sum(size_t width, size_t bytes) {
  return (Call){bytes / width, width == 4 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, bytes, width};
}

static void all_reduce(Call call, const void *in, void *out) {
  MPI_Allreduce(in, out, call.count, call.type, call.op, MPI_COMM_WORLD);
}

static void write_input(Call call, Buffer in) {
  size_t count = call.bytes / call.width;
  if (in.kind != PAGEABLE) queue_inputs(in.data, count, call.width, rank);
  else if (call.width == 4) FOR(i, count)((float *)in.data)[i] = input(SINGLE, rank, i);
  else FOR(i, count)((double *)in.data)[i] = input(DOUBLE, rank, i);
}

/* Leaves rubbish in the input until the default stream has caught up. Pinned memory is the program's to wait for. */
static void write_input_late(Call call, Buffer in, Buffer out) {
  fill(in, 0xff, call.bytes);
  if (call.delay) queue_delay(call.delay);
  write_input(call, in);
  if (in.kind == PINNED || out.kind == PINNED) CUDA(cudaStreamSynchronize(0));
}

/* Every input is a whole multiple of 2^-63, so integers hold the true sum. */
static Real exact_sum(Precision precision, int part) {
  __int128 total = 0;
  FOR(owner, ranks) total += (__int128)(input(precision, owner, part) * 0x1p63L);
  return (precision == SINGLE ? (float)total : (double)total) * 0x1p-63;
}

static void sample_against_the_rule(Call call, const void *result) {
  const char *rule = getenv("RINGFOLD_SUM");
  bool exact = rule && !strcmp(rule, "exact");
  FOR(s, SAMPLES) {
    int i = s ? noise(rank, s) % call.count : call.count - 1;
    Precision precision = call.width == 4 ? SINGLE : DOUBLE;
    Real got = precision == SINGLE ? ((const float *)result)[i] : ((const double *)result)[i];
    CHECK(got == (exact ? exact_sum(precision, i)
                        : expected(prime_factors(ranks), precision, i, i, call.count)));
  }
}

static void compare(Call call, Buffer in, Buffer out) {
  int faults_before = faults;
  char *host_in = malloc(call.bytes), *host_out = malloc(call.bytes);
  write_input(call, in);
  CUDA(cudaMemcpy(host_in, in.data, call.bytes, cudaMemcpyDefault));
  all_reduce(call, host_in, memset(host_out, UNWRITTEN, call.bytes));
  bool has_rule = call.op == MPI_SUM && (call.type == MPI_FLOAT || call.type == MPI_DOUBLE);
  if (has_rule) sample_against_the_rule(call, host_out);

  fill(out, UNWRITTEN, call.bytes);
  write_input_late(call, in, out);
  all_reduce(call, in.data, out.data);
  CHECK(holds(out, host_out, call.bytes));
  CHECK(holds(in, host_in, call.bytes));

  all_reduce(call, MPI_IN_PLACE, host_in);
  write_input_late(call, in, in);
  all_reduce(call, MPI_IN_PLACE, in.data);
  CHECK(holds(in, host_in, call.bytes));

  if (faults > faults_before)
    fprintf(stderr, "rank %d: %zu bytes, kinds %d and %d\n", rank, call.bytes, in.kind, out.kind);
  free(host_in), free(host_out);
}

static void compare_in(Call call, Kind from, Kind to) {
  Buffer in = allocate(from, call.bytes), out = allocate(to, call.bytes);
  compare(call, in, out);
  release(in), release(out);
}

/* Ranks all alike, then unlike each other, with an input unlike the output. */
static void compare_in_every_kind(Call call) {
  FOR(kind, PAGEABLE) compare_in(call, kind, kind);
  FOR(shift, 3) compare_in(call, (2 * shift + rank) % KINDS, (shift + 5 * rank + 1) % KINDS);
}

static void sizes(void) {
  size_t sizes[] = {8, 24, 4104, 256 << 10, MIB - 8, MIB + 8, 4400000, 8000000, 13300000};
  compare_in(sum(4, 4), PLAIN, PLAIN);
  FOR(s, LENGTH(sizes)) compare_in(sum(4, sizes[s]), PLAIN, PLAIN);
  FOR(s, LENGTH(sizes)) compare_in(sum(8, sizes[s]), PLAIN, PLAIN);
  compare_in(sum(8, 70 * MIB + 8), PLAIN, PLAIN);
}

static void gibibyte(void) { compare_in(sum(4, 1 << 30), PLAIN, PLAIN); }

static void kinds(void) {
  compare_in_every_kind(sum(4, 4100));
  compare_in_every_kind(sum(8, 4400000));
}

static void pending_work(void) {
  Call calls[] = {sum(8, 64), sum(8, 2 * MIB), {4, MPI_DOUBLE_INT, MPI_MAXLOC, 64, 8}};
  FOR(c, LENGTH(calls)) calls[c].delay = 2, compare_in_every_kind(calls[c]);
}

/* The words of an element that `mix` works on, and the distance to the next element. */
static struct {
  int words, stride, extent;
} layout;

/* Associative, since it composes maps x -> a x + b on 16 bits, and not commutative. */
static void mix(void *left, void *right, int *count, MPI_Datatype *type) {
  FOR(i, *count) FOR(w, layout.words) {
    long word = (long)i * layout.extent + (long)w * layout.stride;
    uint16_t *f = (uint16_t *)left + 2 * word, *g = (uint16_t *)right + 2 * word;
    g[1] += (uint32_t)g[0] * f[1], g[0] *= (uint32_t)f[0];
  }
}

static void compare_mixing(int count, int words, int stride, int extent) {
  size_t span = (count - 1L) * extent + (words - 1L) * stride + 1;
  Call call = {.count = count, .bytes = 4 * (span + 1), .width = 4};
  MPI_Datatype vector;
  layout.words = words, layout.stride = stride, layout.extent = extent;
  MPI_Type_vector(words, 1, stride, MPI_UINT32_T, &vector);
  if (words == extent && stride == 1) MPI_Type_contiguous(words, MPI_UINT32_T, &call.type);
  else MPI_Type_create_resized(vector, 0, 4 * extent, &call.type);
  MPI_Type_commit(&call.type), MPI_Op_create(mix, false, &call.op);
  compare_in_every_kind(call);
  MPI_Op_free(&call.op), MPI_Type_free(&call.type), MPI_Type_free(&vector);
}

static void user_op(void) {
  compare_mixing(3, 1, 1, 1);
  compare_mixing(200003, 3, 1, 3);
}

static void derived_types(void) {
  compare_mixing(5, 3, 2, 7);
  compare_mixing(7, 50, 1, 100000); /* rows of a matrix, beyond one mirrorful */
  compare_mixing(9, 4, 200000, 1);  /* columns */
}

static void padded_pairs(void) {
  compare_in_every_kind((Call){200003, MPI_DOUBLE_INT, MPI_MAXLOC, 200003 * 16, 8});
}

/* Any two doubles make a binary128 number. */
static void soft_floats(void) {
  compare_in_every_kind((Call){3, MPI_REAL16, MPI_SUM, 3 * 16, 8});
  compare_in_every_kind((Call){100003, MPI_REAL16, MPI_SUM, 100003 * 16, 8});
  compare_in_every_kind((Call){1001, MPI_DOUBLE, MPI_LXOR, 1001 * 8, 8});
}

/* Freed addresses come back with other lengths, which shows a stale mapping of a peer's. */
static void rounds(void) {
  enum { ROUNDS = 200, CYCLE = 10 };
  size_t settled = 0;
  FOR(round, ROUNDS) {
    if (round == 2 * CYCLE) settled = free_memory();
    Kind kind = round % 5 == 4 ? POOL : PLAIN;
    compare_in(sum(4, MIB + 350000 * (7 * round % CYCLE)), kind, kind);
  }
  long grown = settled - free_memory();
  if (rank == 0) printf("# device memory grew by %ld bytes in %d rounds\n", grown, ROUNDS);
  CHECK(grown <= 4 * MIB);
}

/* Run first, it leaves ringfold no device memory to start with, and later only a little. */
static void scarce_memory(void) {
  Call call = sum(8, 40 * MIB);
  Buffer in = allocate(PLAIN, call.bytes), out = allocate(PLAIN, call.bytes);
  Buffer spare = allocate(PLAIN, 24 * MIB);
  void *taken[256];
  int blocks = 0;
  write_input_late(call, in, out);
  for (size_t block = free_memory(); rank == 0 && block >= MIB && blocks < LENGTH(taken);)
    if (cudaMalloc(&taken[blocks], block) == cudaSuccess) blocks++;
    else block /= 2, cudaGetLastError();
  FOR(attempt, 2) {
    size_t left = free_memory();
    if (rank == 0) printf("# %zu bytes of device memory are free\n", left);
    compare(sum(8, 800), in, out), compare(call, in, out);
    if (attempt == 0) release(spare);
  }
  FOR(b, blocks) CUDA(cudaFree(taken[b]));
  release(in), release(out);
}

int main(int argc, char **argv) {
  const Test known[] = {
      TEST(sizes),   TEST(gibibyte),      TEST(kinds),        TEST(pending_work),
      TEST(user_op), TEST(derived_types), TEST(padded_pairs), TEST(soft_floats),
      TEST(rounds),  TEST(scarce_memory),
  };
  Test tests[argc];
  int count = 1;
  tests[0] = (Test)TEST(open_gpu);
  FOR(a, argc) FOR(k, LENGTH(known)) if (!strcmp(argv[a], known[k].name)) tests[count++] = known[k];
  if (count == argc) return run_suite(tests, count);
  fprintf(stderr, "usage: %s TEST..., with names from %s\n", argv[0], __FILE__);
  return 2;
}
