// A reproducible sum over the ranks of an MPI job.
//
//   mpicc allreduce.c $(pkg-config --cflags --libs ringfold) && mpirun -n 3 ./a.out
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>

static void check(int status) {
  if (status == RINGFOLD_SUCCESS) return;
  fprintf(stderr, "%s\n", ringfold_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  ringfold_comm *comm;
  int rank, size;
  check(ringfold_comm_from_mpi(MPI_COMM_WORLD, &comm));
  check(ringfold_comm_rank(comm, &rank));
  check(ringfold_comm_size(comm, &size));

  double send[2] = {rank, 0.5}, recv[2];
  check(ringfold_allreduce(comm, send, recv, 2, RINGFOLD_DOUBLE, RINGFOLD_SUM));
  if (rank == 0) printf("the sums are %g and %g\n", recv[0], recv[1]);

  check(ringfold_comm_free(&comm));
  MPI_Finalize();
  return recv[0] != size * (size - 1) / 2 || recv[1] != size * 0.5;
}
