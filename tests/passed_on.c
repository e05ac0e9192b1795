/* Makes calls that are passed on, since they are on an intercommunicator: two sums of the type in the argument,
 * and a non-blocking broadcast. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
  int rank, ranks, n[2] = {1, 1}, integers = !strcmp(argv[1], "int");
  double x[2] = {1, 1};
  MPI_Comm world = MPI_COMM_WORLD, side, bridge;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank), MPI_Comm_size(world, &ranks);
  MPI_Comm_split(world, rank == 0, 0, &side);
  MPI_Intercomm_create(side, 0, world, rank == 0, 0, &bridge);
  for (int round = 0; round < 2; round++) {
    if (integers) MPI_Allreduce(n, n + 1, 1, MPI_INT, MPI_SUM, bridge);
    else MPI_Allreduce(x, x + 1, 1, MPI_DOUBLE, MPI_SUM, bridge);
  }
  int wrong = n[1] * x[1] != (rank ? 1 : ranks - 1);
  *x = rank;
  MPI_Ibcast(x, 1, MPI_DOUBLE, rank ? 0 : MPI_ROOT, bridge, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return wrong || *x != 0;
}
