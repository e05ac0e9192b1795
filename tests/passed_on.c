/* Makes calls that are passed on: two non-blocking sums of the type in the argument, or with
 * "bridge" one sum of doubles on an intercommunicator; and then a non-blocking broadcast. */
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
  int rank, ranks, n = 1, wrong = 0, integers = !strcmp(argv[1], "int");
  double x = 1, others;
  MPI_Comm world = MPI_COMM_WORLD, side, bridge;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank), MPI_Comm_size(world, &ranks);
  if (!strcmp(argv[1], "bridge")) {
    MPI_Comm_split(world, rank == 0, 0, &side);
    MPI_Intercomm_create(side, 0, world, rank == 0, 0, &bridge);
    MPI_Allreduce(&x, &others, 1, MPI_DOUBLE, MPI_SUM, bridge);
    wrong = others != (rank ? 1 : ranks - 1);
  } else {
    for (int round = 0; round < 2; round++) {
      if (integers) MPI_Iallreduce(MPI_IN_PLACE, &n, 1, MPI_INT, MPI_SUM, world, &request);
      else MPI_Iallreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, world, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    wrong = n * x != ranks * ranks;
  }
  x = rank;
  MPI_Ibcast(&x, 1, MPI_DOUBLE, 1, world, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return wrong || x != 1;
}
