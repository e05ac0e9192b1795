/* A repeated call allocates nothing. Only the drop-in's own requests count, not the vendor's. */
#include "support/suite.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static _Thread_local void *callers[4096];
static _Thread_local int requests;

#define NOTED(call) (callers[requests++ % LENGTH(callers)] = __builtin_return_address(0), call)

void *malloc(size_t size) { return NOTED(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return NOTED(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return NOTED(__libc_realloc(old, size)); }

int posix_memalign(void **block, size_t alignment, size_t size) {
  return !(*block = NOTED(__libc_memalign(alignment, size)));
}

/* The drop-in's requests since the last time of asking. */
static int allocations(void) {
  Dl_info drop_in, caller;
  int count = 0, noted = requests < LENGTH(callers) ? requests : LENGTH(callers);
  dladdr(dlsym(RTLD_DEFAULT, "MPI_Allreduce_c"), &drop_in);
  FOR(i, noted) count += dladdr(callers[i], &caller) && caller.dli_fbase == drop_in.dli_fbase;
  return requests = 0, count;
}

static void keep_right(void *left, void *right, int *count, MPI_Datatype *type) {}

static void mixed_calls(MPI_Comm comm, MPI_Datatype sparse, MPI_Op op) {
  static double in[1 << 18], out[1 << 18];
  MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Allreduce(in, out, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(in, out, 1000, MPI_FLOAT, MPI_SUM, comm);
  MPI_Allreduce(MPI_IN_PLACE, out, LENGTH(out), MPI_DOUBLE, MPI_SUM, comm);
  MPI_Allreduce(in, out, 2, MPI_DOUBLE_INT, MPI_MINLOC, comm);
  MPI_Allreduce(in, out, 100, sparse, op, comm);
  MPI_Bcast(out, 100, sparse, 1, comm);
  MPI_Gather(in, 1000, MPI_INT, out, 1000, MPI_INT, 0, comm);
  MPI_Reduce_scatter_block(MPI_IN_PLACE, out, 10, MPI_DOUBLE, MPI_SUM, comm);

  int counts[ranks], places[ranks];
  FOR(r, ranks) counts[r] = r, places[r] = r * ranks;
  MPI_Allgatherv(in, rank, MPI_INT, out, counts, places, MPI_INT, comm);
}

static void only_first_calls_allocate(void) {
  MPI_Comm comm;
  MPI_Datatype sparse;
  MPI_Op op;
  MPI_Type_vector(3, 1, 2, MPI_INT, &sparse), MPI_Type_commit(&sparse);
  MPI_Op_create(keep_right, false, &op);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);

  allocations();
  mixed_calls(comm, sparse, op);
  CHECK(allocations() > 0);
  FOR(round, 20) {
    mixed_calls(comm, sparse, op);
    CHECK(allocations() == 0);
  }
  MPI_Comm_free(&comm), MPI_Op_free(&op), MPI_Type_free(&sparse);
}

int main(void) {
  const Test tests[] = {TEST(only_first_calls_allocate)};
  return run_suite(tests, LENGTH(tests));
}
