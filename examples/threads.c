// Ranks as threads, each with two calls in flight. No MPI is needed.
//
//   cc threads.c -pthread $(pkg-config --cflags --libs ringfold) && ./a.out
#include <pthread.h>
#include <ringfold.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 4 };

static void check(int status) {
  if (status == RINGFOLD_SUCCESS) return;
  fprintf(stderr, "%s\n", ringfold_last_error());
  exit(status);
}

static void *run(void *handle) {
  ringfold_comm *comm = handle;
  int32_t rank, largest, all[RANKS];
  check(ringfold_comm_rank(comm, &rank));

  ringfold_request *requests[2];
  check(ringfold_iallreduce(comm, &rank, &largest, 1, RINGFOLD_INT32, RINGFOLD_MAX, &requests[0]));
  check(ringfold_iallgather(comm, &rank, all, 1, RINGFOLD_INT32, &requests[1]));
  check(ringfold_waitall(2, requests));

  if (largest != RANKS - 1) exit(1);
  for (int r = 0; r < RANKS; r++)
    if (all[r] != r) exit(1);
  if (rank == 0) printf("the largest rank is %d\n", largest);
  check(ringfold_comm_free(&comm));
  return NULL;
}

int main(void) {
  ringfold_comm *comms[RANKS];
  pthread_t threads[RANKS];
  check(ringfold_comm_from_threads(RANKS, comms));
  for (int r = 0; r < RANKS; r++)
    if (pthread_create(&threads[r], NULL, run, comms[r])) return 1;
  for (int r = 0; r < RANKS; r++) pthread_join(threads[r], NULL);
}
