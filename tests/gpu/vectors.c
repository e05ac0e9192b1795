/* The long vectors, in the memory that the argument names: plain, managed or mixed. With the
 * argument "bridge", it hands a device pointer to a call that is passed on. */
#include "../support/suite.h"
#include "../support/tree.h"
#include "../support/vectors.h"
#include "buffers.h"

static const char *memory;

static Kind kind(void) {
  if (!strcmp(memory, "mixed")) return (Kind[]){PLAIN, PAGEABLE, MANAGED}[rank % 3];
  return strcmp(memory, "managed") ? PLAIN : MANAGED;
}

static void *lend(void *host, size_t bytes) {
  char *lent = allocate(kind(), bytes).data;
  CUDA(cudaMemcpy(lent, host, bytes, cudaMemcpyDefault));
  return lent;
}

static void take_back(void *host, void *lent, size_t bytes) {
  CUDA(cudaMemcpyAsync(host, lent, bytes, cudaMemcpyDefault, side_stream));
  CUDA(cudaStreamSynchronize(side_stream));
  release((Buffer){kind(), lent, lent});
}

/* Needs RINGFOLD_STRICT, and 2 ranks. */
static void device_pointer_is_refused(void) {
  MPI_Comm bridge;
  Buffer buffer = allocate(PLAIN, sizeof(int));
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &bridge);
  MPI_Comm_set_errhandler(bridge, MPI_ERRORS_RETURN);
  CHECK(MPI_Bcast(buffer.data, 1, MPI_INT, rank ? 0 : MPI_ROOT, bridge) != MPI_SUCCESS);
  MPI_Comm_free(&bridge);
  release(buffer);
}

int main(int argc, char **argv) {
  const Test tests[] = {TEST(open_gpu), VECTOR_TESTS};
  const Test strict[] = {TEST(open_gpu), TEST(device_pointer_is_refused)};
  memory = argc > 1 ? argv[1] : "plain";
  if (!strcmp(memory, "bridge")) return run_suite(strict, LENGTH(strict));
  return run_suite(tests, LENGTH(tests));
}
