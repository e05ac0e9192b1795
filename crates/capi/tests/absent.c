// A member that does not come to make a communicator ends the others' wait, under RINGFOLD_TIMEOUT.
#include "check.h"

#include <mpi.h>

int main(void) {
  ringfold_comm *comm;
  ringfold_request *request;
  MPI_Comm first, second;
  int rank;
  setenv("RINGFOLD_TIMEOUT", "0.2", 1);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &first), MPI_Comm_dup(MPI_COMM_WORLD, &second);
  if (rank > 0) {
    FAILS(ringfold_comm_from_mpi(first, &comm), TIMEOUT, "every member must make");
    OK(ringfold_comm_ifrom_mpi(second, &comm, &request));
    FAILS(ringfold_wait(&request), TIMEOUT, "every member must make");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  // MPI cannot withdraw a collective, so the absent rank ends the two that have begun.
  if (rank == 0) {
    MPI_Request begun[2];
    MPI_Status statuses[2];
    MPI_Comm copy;
    MPI_Ibarrier(first, &begun[0]), MPI_Comm_idup(second, &copy, &begun[1]);
    MPI_Waitall(2, begun, statuses);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
