// Communicators from MPI's, for at least two ranks. ringfold.h comes before mpi.h on purpose.
#include "check.h"

#include <mpi.h>

static void sum_and_free(ringfold_comm **comm, int ranks) {
  int32_t sum = 1;
  OK(ringfold_allreduce(*comm, RINGFOLD_IN_PLACE, &sum, 1, RINGFOLD_INT32, RINGFOLD_SUM));
  CHECK(sum == ranks);
  OK(ringfold_comm_free(comm));
}

int main(void) {
  ringfold_comm *comm;
  ringfold_request *request;
  MPI_Comm cart, side, bridge;
  int rank, ranks, extents[3], dimensions;
  REFUSED(ringfold_comm_from_mpi(MPI_COMM_WORLD, &comm), "MPI_Init");
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){1, ranks, 1}, (int[]){1, 1, 1}, 0, &cart);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &bridge);
  REFUSED(ringfold_comm_from_mpi(MPI_COMM_NULL, &comm), "intracommunicator");
  REFUSED(ringfold_comm_from_mpi(bridge, &comm), "intracommunicator");

  OK(ringfold_comm_from_mpi(cart, &comm));
  OK(ringfold_comm_grid(comm, 3, extents, &dimensions));
  CHECK(dimensions == 3 && extents[1] == ranks);
  sum_and_free(&comm, ranks);
  OK(ringfold_comm_ifrom_mpi(side, &comm, &request) || ringfold_wait(&request));
  sum_and_free(&comm, rank ? ranks - 1 : 1);
  OK(ringfold_comm_from_mpi_fortran(MPI_Comm_c2f(MPI_COMM_SELF), &comm));
  sum_and_free(&comm, 1);
  OK(ringfold_comm_ifrom_mpi_fortran(MPI_Comm_c2f(cart), &comm, &request) || ringfold_wait(&request));
  sum_and_free(&comm, ranks);

  ringfold_settings *flat;
  OK(ringfold_settings_create(&flat) || ringfold_settings_set(flat, "procs", "flat"));
  FOR(form, 4) {
    MPI_Fint handle = MPI_Comm_c2f(cart);
    if (form == 0) OK(ringfold_comm_from_mpi_with(cart, flat, &comm));
    if (form == 1) OK(ringfold_comm_ifrom_mpi_with(cart, flat, &comm, &request) || ringfold_wait(&request));
    if (form == 2) OK(ringfold_comm_from_mpi_with_fortran(handle, flat, &comm));
    if (form == 3) OK(ringfold_comm_ifrom_mpi_with_fortran(handle, flat, &comm, &request) || ringfold_wait(&request));
    OK(ringfold_comm_grid(comm, 3, extents, &dimensions));
    CHECK(dimensions == 1);
    sum_and_free(&comm, ranks);
  }
  OK(ringfold_settings_free(&flat));

  MPI_Comm_free(&bridge), MPI_Comm_free(&side), MPI_Comm_free(&cart);
  MPI_Finalize();
  REFUSED(ringfold_comm_from_mpi(MPI_COMM_WORLD, &comm), "MPI_Finalize");
}
