/* Collectives on the memory of a mock HIP or Level Zero.
 *
 *   other_makers LIBRARY MEMORY
 *
 * MEMORY has a letter for each rank: d for device, m for managed, p for pinned or h for host memory. With LATE=1 in the
 * environment, the library is loaded only after a first collective. With BROKEN=1, its copies fail. */
#include "../support/suite.h"
#include "../mocks/lender.h"
#include "../support/tree.h"
#include "../support/vectors.h"

static const char *library, *letters;
static const Lender *runtime;
static Memory memory;

static void load(void) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (handle && (runtime = dlsym(handle, "lender"))) return;
  fprintf(stderr, "%s\n", dlerror());
  exit(2);
}

static void *lend(void *host, size_t bytes) {
  if (memory == HOST_MEMORY) return memcpy(malloc(bytes), host, bytes);
  void *lent = runtime->allocate(memory, bytes);
  runtime->upload(lent, host, bytes);
  return lent;
}

static void take_back(void *host, void *lent, size_t bytes) {
  CHECK(runtime->is_undisturbed());
  if (memory == HOST_MEMORY) memcpy(host, lent, bytes), free(lent);
  else runtime->download(host, lent, bytes), runtime->release(memory, lent);
}

static void sum_on_the_host(void) {
  int one = 1, sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == ranks);
}

/* A mock aborts if ringfold starts it. */
static void runtime_starts_late(void) {
  sum_on_the_host();
  if (!runtime) load();
  sum_on_the_host();
  runtime->start(rank);
  const char *kinds = "hdmp";
  memory = strchr(kinds, letters[rank % strlen(letters)]) - kinds;
  if (getenv("BROKEN")) runtime->break_copies();
}

/* Every byte must cross both ways through this library, and in segments. A rank on the host makes no copy. */
static void long_sum_is_staged(void) {
  enum { COUNT = 2500003, BYTES = COUNT * sizeof(float), SEGMENTS = BYTES >> 21 };
  float *x = malloc(BYTES);
  FOR(i, COUNT) x[i] = input(SINGLE, rank, i);
  Counts before = *runtime->counts;
  float *lent = lend(x, BYTES);
  MPI_Allreduce(MPI_IN_PLACE, lent, COUNT, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  take_back(x, lent, BYTES);
  Grid grid = prime_factors(ranks);
  FOR(i, COUNT) CHECK(x[i] == expected(grid, SINGLE, i, i, COUNT));
  free(x);

  Counts after = *runtime->counts;
  long copies = after.copies - before.copies, bytes = after.bytes - before.bytes, events = after.events - before.events;
  if (memory == HOST_MEMORY || memory == PINNED_MEMORY) CHECK(copies == 0);
  else CHECK(bytes >= 2 * BYTES && copies >= 2 * SEGMENTS && events >= SEGMENTS);
  if (rank == 0) printf("# %ld copies of %ld bytes in all, and %ld events\n", copies, bytes, events);
}

static void over_a_mebibyte(void) { each_call(270001); }

/* Broadcasts every other one of 2 * `blocks` blocks. The holes keep what they had. */
static void broadcast_strided(int blocks, int block) {
  int count = 2 * blocks * block, root = ranks - 1;
  float *x = malloc(count * sizeof *x);
  FOR(i, count) x[i] = input(SINGLE, rank, i);
  MPI_Datatype strided;
  MPI_Type_vector(blocks, block, 2 * block, MPI_FLOAT, &strided), MPI_Type_commit(&strided);
  float *lent = lend(x, count * sizeof *x);
  MPI_Bcast(lent, 1, strided, root, MPI_COMM_WORLD);
  take_back(x, lent, count * sizeof *x);
  FOR(i, count) CHECK(x[i] == input(SINGLE, i / block % 2 ? rank : root, i));
  MPI_Type_free(&strided), free(x);
}

static void holes_are_kept(void) { broadcast_strided(7, 3), broadcast_strided(201, 3001); }

int main(int argc, char **argv) {
  const Test tests[] = {
      TEST(runtime_starts_late), TEST(a_few_floats),   TEST(over_a_mebibyte), TEST(long_sum_is_staged),
      TEST(uneven_counts),       TEST(rows_of_a_panel), TEST(holes_are_kept),
  };
  if (argc != 3) return fprintf(stderr, "usage: %s LIBRARY MEMORY\n", argv[0]), 2;
  library = argv[1], letters = argv[2];
  if (!getenv("LATE")) load();
  return run_suite(tests, LENGTH(tests));
}
