/* A profiler to link into a program. */
#include <mpi.h>

int MPI_Init(int *argc, char ***argv) { return PMPI_Init(argc, argv); }

int MPI_Finalize(void) { return PMPI_Finalize(); }
