/* A profiler of the form that the MPI standard prescribes. */
#include <mpi.h>
#include <stdio.h>

static int starts, sums;

int MPI_Init(int *argc, char ***argv) { return starts++, PMPI_Init(argc, argv); }

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return sums++, PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Finalize(void) {
  fprintf(stderr, "profiled %d start and %d sum\n", starts, sums);
  return PMPI_Finalize();
}
