/* stray FAULT SEQUEL: rank 1 of four goes wrong in a call that others need it for, and then turns
 * to something else. Errors are fatal, so the job must end. */
#include "common.h"

static void gather(int count, int root, MPI_Comm comm) {
  int in = 0, out[4], counts[] = {1, 1, 1, 1}, places[] = {0, 1, 2, 3};
  MPI_Gatherv(&in, count, MPI_INT, out, counts, places, MPI_INT, root, comm);
}

/* A child that outlasts the test's timeout, with all descriptors but those that the launcher reads. */
static void leave_an_orphan(void) {
  if (fork() > 0) return;
  setsid();
  FOR(descriptor, 3) close(descriptor);
  sleep(12), _exit(0);
}

/* The faults `skips`, `skips-first` and `skips-in-pair` make no call. */
static void go_wrong(const char *fault, MPI_Comm comm) {
  if (is(fault, "count")) gather(0, 0, comm);
  /* Nobody ever reads this message. */
  if (is(fault, "root")) gather(1, 2, comm);
  if (is(fault, "refused")) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), gather(-1, 0, comm);
  if (is(fault, "killed")) raise(SIGKILL);
  if (is(fault, "forks")) leave_an_orphan(), raise(SIGKILL);
  if (is(fault, "aborts")) MPI_Abort(comm, 3);
  if (is(fault, "exits")) exit(3);
}

int main(int argc, char **argv) {
  const char *fault = argv[1], *sequel = argv[2];
  start(MPI_THREAD_SINGLE);
  MPI_Comm comm = duplicate(MPI_ERRORS_ARE_FATAL), other = duplicate(MPI_ERRORS_ARE_FATAL);
  works(other);
  /* Ranks 1 and 2 exchange no message in a barrier of all four. Rank 2 is the pair's root. */
  if (is(fault, "skips-in-pair")) MPI_Comm_split(other, rank == 1 || rank == 2, -rank, &comm);
  else if (!is(fault, "skips-first")) works(comm);

  if (rank == 1) go_wrong(fault, comm);
  else gather(1, 0, comm);

  if (is(sequel, "receives")) MPI_Recv(NULL, 0, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
  if (is(sequel, "frees")) MPI_Comm_free(&comm);
  if (is(sequel, "frees") || is(sequel, "reduces")) works(other);
  return finish();
}
