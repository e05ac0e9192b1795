/* A profiler that forwards to the next library, though it also calls PMPI_Allreduce itself. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

static int calls;

int MPI_Allreduce(const void *in, void *out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  __typeof__(MPI_Allreduce) *next = dlsym(RTLD_NEXT, "PMPI_Allreduce");
  calls++;
  return next(in, out, n, type, op, comm);
}

int MPI_Finalize(void) {
  PMPI_Allreduce(MPI_IN_PLACE, &calls, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return PMPI_Finalize();
}
