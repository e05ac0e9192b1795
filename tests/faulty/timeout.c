/* Under RINGFOLD_TIMEOUT, rank 1 comes to a call only once rank 0 has given up: first to a later
 * call of a communicator, then to the first of another. Both must fail for good, and no third. */
#include "common.h"

/* A barrier without a time limit. */
static void meet(void) {
  for (int peer = 0; peer < ranks; peer++)
    MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void come_too_late(MPI_Comm comm) {
  if (rank == 1) meet();
  /* The latecomer may find all the messages that one call needs. */
  CHECK(!(works(comm) && works(comm)));
  if (rank == 0) meet();
  CHECK(!works(comm));
  MPI_Comm_free(&comm);
  meet();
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
