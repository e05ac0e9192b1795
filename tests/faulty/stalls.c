/* stalls [threads]: a correct program of three ranks, in which they wait long enough to ask after
 * each other. Nothing may fail. */
#include "common.h"

#include <pthread.h>

/* More of each than a rank keeps a note of. */
enum { CALLS = 1000, COMMUNICATORS = 300 };

static void stall(int late) {
  if (rank == late) usleep(2200 * 1000);
}

static void late_for_the_first_call(MPI_Comm comm) { stall(2), works(comm); }

static void root_runs_ahead(MPI_Comm comm) {
  stall(1);
  FOR(call, CALLS) {
    int value[2] = {rank == 0 ? call : -1};
    MPI_Bcast(value, 1 + call % 2, MPI_INT, 0, comm);
    CHECK(value[0] == call);
  }
}

/* Rank 2 has made its call with another length than the root's, and freed the communicator. */
static void sender_leaves_early(MPI_Comm comm) {
  int in[3] = {rank, rank, rank}, out[6];
  stall(1);
  MPI_Gatherv(in, rank + 1, MPI_INT, out, (int[]){1, 2, 3}, (int[]){0, 1, 3}, MPI_INT, 0, comm);
  CHECK(rank != 0 || (out[2] == 1 && out[5] == 2));
}

static void (*const stories[])(MPI_Comm) = {late_for_the_first_call, root_runs_ahead,
                                            sender_leaves_early};
static MPI_Comm comms[LENGTH(stories)];

static void *tell(void *place) {
  MPI_Comm *comm = place;
  if (comm != comms) works(*comm);
  stories[comm - comms](*comm);
  MPI_Comm_free(comm);
  return NULL;
}

static void many_communicators(void) {
  MPI_Comm many[COMMUNICATORS];
  FOR(i, COMMUNICATORS) MPI_Comm_split(MPI_COMM_WORLD, rank == i % 4, -rank, &many[i]);
  FOR(i, COMMUNICATORS) works(many[i]);
  stall(0);
  FOR(i, COMMUNICATORS) works(many[i]), MPI_Comm_free(&many[i]);
}

/* Rank 2 finalises while the root still waits for rank 1. */
static void finalise_at_different_times(void) { sender_leaves_early(MPI_COMM_WORLD); }

/* With any argument it asks for MPI_THREAD_MULTIPLE, and with "threads" it also uses that. */
int main(int argc, char **argv) {
  bool threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
  pthread_t threads[LENGTH(stories)];
  start(argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
  FOR(i, LENGTH(stories)) comms[i] = duplicate(MPI_ERRORS_ARE_FATAL);
  if (threaded) {
    FOR(i, LENGTH(stories)) pthread_create(&threads[i], NULL, tell, &comms[i]);
    FOR(i, LENGTH(stories)) pthread_join(threads[i], NULL);
  } else {
    FOR(i, LENGTH(stories)) tell(&comms[i]);
    many_communicators();
  }
  finalise_at_different_times();
  return finish();
}
