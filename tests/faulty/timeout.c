/* Under RINGFOLD_TIMEOUT, rank 1 comes to a call only once rank 0 has given up: first to a later
 * call of a communicator, then to the first of another. Both must fail for good, and no third. */
#include "common.h"

static void come_too_late(MPI_Comm comm) {
  if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  /* The latecomer may find all the messages that one call needs. */
  CHECK(!(works(comm) && works(comm)));
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  CHECK(!works(comm));
  MPI_Comm_free(&comm);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(void) {
  start(MPI_THREAD_SINGLE);
  MPI_Comm used = duplicate(MPI_ERRORS_RETURN), bystander = duplicate(MPI_ERRORS_RETURN);
  CHECK(works(used) && works(bystander));
  come_too_late(used);
  come_too_late(duplicate(MPI_ERRORS_RETURN));
  CHECK(works(bystander) && works(MPI_COMM_WORLD));
  return finish();
}
