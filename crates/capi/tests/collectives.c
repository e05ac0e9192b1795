// Every collective on threads: blocking, non-blocking and persistent, in place and not, empty, short and long.
#include <pthread.h>
#include <stdbool.h>

#include "check.h"

enum { RANKS = 3, ROOT = 1, TOTAL = RANKS * (RANKS + 1) / 2, GAP = 2 };
enum { TYPE = RINGFOLD_DOUBLE, SUM = RINGFOLD_SUM };

// The state of a rank's current case.
static _Thread_local ringfold_comm *comm;
static _Thread_local ringfold_request *request;
static _Thread_local int rank, n;
static _Thread_local enum { BLOCKING, STARTED, PERSISTENT } form;
static _Thread_local bool in_place;
static _Thread_local double *a, *b;

#define ANY(run, start, init)                                                       \
  OK(form == BLOCKING  ? run                                                       \
     : form == STARTED ? start || ringfold_wait(&request)                          \
                       : init || ringfold_start(comm, &request) || ringfold_wait(&request) || \
                             !request || ringfold_request_free(&request))
#define HOLDS(start, count, expected) FOR(i, count) CHECK((start)[i] == (expected))

static double value(int of, int i) { return (of + 1.0) * (i + 1); }

// Puts this rank's input at `own` if in place, and returns the send buffer.
static const void *input(double *own, size_t count, bool may_be_in_place) {
  FOR(i, RANKS * (2 * n + GAP)) b[i] = -1;
  bool here = in_place && may_be_in_place;
  FOR(i, count) (here ? own : a)[i] = value(rank, i);
  return here ? RINGFOLD_IN_PLACE : count ? a : NULL;
}

static void whole_vectors(void) {
  const void *send = input(b, n, true);
  ANY(ringfold_allreduce(comm, send, b, n, TYPE, SUM),
      ringfold_iallreduce(comm, send, b, n, TYPE, SUM, &request),
      ringfold_allreduce_init(comm, send, b, n, TYPE, SUM, &request));
  HOLDS(b, n, TOTAL * value(0, i));

  send = input(b, n, true);
  double *recv = rank == ROOT || in_place ? b : NULL;
  ANY(ringfold_reduce(comm, send, recv, n, TYPE, RINGFOLD_MAX, ROOT),
      ringfold_ireduce(comm, send, recv, n, TYPE, RINGFOLD_MAX, ROOT, &request),
      ringfold_reduce_init(comm, send, recv, n, TYPE, RINGFOLD_MAX, ROOT, &request));
  if (rank == ROOT) HOLDS(b, n, value(RANKS - 1, i));

  send = input(b, n, true);
  ANY(ringfold_scan(comm, send, b, n, TYPE, SUM),
      ringfold_iscan(comm, send, b, n, TYPE, SUM, &request),
      ringfold_scan_init(comm, send, b, n, TYPE, SUM, &request));
  HOLDS(b, n, value(rank, i) * (rank + 2) / 2);

  send = input(b, n, true);
  recv = rank > 0 || in_place ? b : NULL;
  ANY(ringfold_exscan(comm, send, recv, n, TYPE, SUM),
      ringfold_iexscan(comm, send, recv, n, TYPE, SUM, &request),
      ringfold_exscan_init(comm, send, recv, n, TYPE, SUM, &request));
  if (rank > 0) HOLDS(b, n, value(rank, i) * rank / 2);

  FOR(i, n) b[i] = value(rank, i);
  ANY(ringfold_bcast(comm, b, n, TYPE, ROOT),
      ringfold_ibcast(comm, b, n, TYPE, ROOT, &request),
      ringfold_bcast_init(comm, b, n, TYPE, ROOT, &request));
  HOLDS(b, n, value(ROOT, i));

  ANY(ringfold_barrier(comm),
      ringfold_ibarrier(comm, &request),
      ringfold_barrier_init(comm, &request));
}

static void even_chunks(void) {
  const void *send = input(b + rank * n, n, true);
  ANY(ringfold_allgather(comm, send, b, n, TYPE),
      ringfold_iallgather(comm, send, b, n, TYPE, &request),
      ringfold_allgather_init(comm, send, b, n, TYPE, &request));
  FOR(r, RANKS) HOLDS(b + r * n, n, value(r, i));

  double *all = rank == ROOT ? b : NULL;
  send = input(b + rank * n, n, rank == ROOT);
  ANY(ringfold_gather(comm, send, all, n, TYPE, ROOT),
      ringfold_igather(comm, send, all, n, TYPE, ROOT, &request),
      ringfold_gather_init(comm, send, all, n, TYPE, ROOT, &request));
  if (all) FOR(r, RANKS) HOLDS(b + r * n, n, value(r, i));

  FOR(i, n) a[i] = -1;
  void *recv = in_place && all ? RINGFOLD_IN_PLACE : a;
  ANY(ringfold_scatter(comm, all, recv, n, TYPE, ROOT),
      ringfold_iscatter(comm, all, recv, n, TYPE, ROOT, &request),
      ringfold_scatter_init(comm, all, recv, n, TYPE, ROOT, &request));
  HOLDS(recv == a ? a : b + rank * n, n, value(rank, i));

  FOR(i, RANKS * n) a[i] = value(rank, i);
  recv = in_place ? RINGFOLD_IN_PLACE : b;
  ANY(ringfold_reduce_scatter(comm, a, recv, n, TYPE, SUM),
      ringfold_ireduce_scatter(comm, a, recv, n, TYPE, SUM, &request),
      ringfold_reduce_scatter_init(comm, a, recv, n, TYPE, SUM, &request));
  HOLDS(in_place ? a + rank * n : b, n, TOTAL * value(0, rank * n + i));
}

static void uneven_chunks(void) {
  const size_t counts[RANKS] = {0, n, 2 * n}, offsets[RANKS] = {1, 2 * n + GAP, 0};
  const size_t own = counts[rank], before = rank == 2 ? n : 0;

  const void *send = input(b + offsets[rank], own, true);
  ANY(ringfold_allgatherv(comm, send, b, counts, offsets, TYPE),
      ringfold_iallgatherv(comm, send, b, counts, offsets, TYPE, &request),
      ringfold_allgatherv_init(comm, send, b, counts, offsets, TYPE, &request));
  FOR(r, RANKS) HOLDS(b + offsets[r], counts[r], value(r, i));
  HOLDS(b + 2 * n, GAP, -1);

  double *all = rank == ROOT ? b : NULL;
  const size_t *listed = all ? counts : NULL;
  send = input(b + before, own, rank == ROOT);
  ANY(ringfold_gatherv(comm, send, own, all, listed, NULL, TYPE, ROOT),
      ringfold_igatherv(comm, send, own, all, listed, NULL, TYPE, ROOT, &request),
      ringfold_gatherv_init(comm, send, own, all, listed, NULL, TYPE, ROOT, &request));
  if (all) HOLDS(b, 3 * n, i < n ? value(1, i) : value(2, i - n));

  FOR(i, own) a[i] = -1;
  void *recv = in_place && all ? RINGFOLD_IN_PLACE : a;
  ANY(ringfold_scatterv(comm, all, listed, NULL, recv, own, TYPE, ROOT),
      ringfold_iscatterv(comm, all, listed, NULL, recv, own, TYPE, ROOT, &request),
      ringfold_scatterv_init(comm, all, listed, NULL, recv, own, TYPE, ROOT, &request));
  HOLDS(recv == a ? a : b + before, own, value(rank, i));

  FOR(i, 3 * n) a[i] = value(rank, i);
  recv = in_place ? RINGFOLD_IN_PLACE : b;
  ANY(ringfold_reduce_scatterv(comm, a, recv, counts, TYPE, SUM),
      ringfold_ireduce_scatterv(comm, a, recv, counts, TYPE, SUM, &request),
      ringfold_reduce_scatterv_init(comm, a, recv, counts, TYPE, SUM, &request));
  HOLDS(in_place ? a + before : b, own, TOTAL * value(0, before + i));
}

static void exchanges(void) {
  const void *send = input(b, RANKS * n, true);
  ANY(ringfold_alltoall(comm, send, b, n, TYPE),
      ringfold_ialltoall(comm, send, b, n, TYPE, &request),
      ringfold_alltoall_init(comm, send, b, n, TYPE, &request));
  FOR(r, RANKS) HOLDS(b + r * n, n, value(r, rank * n + i));

  // Apart, rank r gets r * n from each. In place, two ranks must trade as much.
  size_t sent[RANKS], got[RANKS], offsets[RANKS];
  FOR(r, RANKS) {
    sent[r] = r * n, got[r] = (in_place ? (rank + r) % RANKS : rank) * n;
    offsets[r] = (RANKS - 1 - r) * (2 * n + GAP);
  }
  send = input(b, RANKS * (2 * n + GAP), true);
  ANY(ringfold_alltoallv(comm, send, sent, NULL, b, got, offsets, TYPE),
      ringfold_ialltoallv(comm, send, sent, NULL, b, got, offsets, TYPE, &request),
      ringfold_alltoallv_init(comm, send, sent, NULL, b, got, offsets, TYPE, &request));
  FOR(r, RANKS) {
    HOLDS(b + offsets[r], got[r], value(r, i + (in_place ? (int)offsets[rank] : rank == 2 ? (int)n : 0)));
    HOLDS(b + offsets[r] + got[r], GAP, in_place ? value(rank, offsets[r] + got[r] + i) : -1);
  }
  if (n) CHECK(ringfold_alltoall(comm, b + 1, b, n, TYPE) == RINGFOLD_ERROR_ARGUMENT);
  if (n) CHECK(ringfold_alltoall(comm, NULL, b, n, TYPE) == RINGFOLD_ERROR_ARGUMENT);
}

// It reads its input at each start, and cannot be started twice at once.
static void restarts(void) {
  double own = 0, sum = 0;
  OK(ringfold_allreduce_init(comm, &own, &sum, 1, TYPE, SUM, &request) || ringfold_wait(&request));
  FOR(round, 4) {
    own = value(rank, round);
    OK(ringfold_start(comm, &request));
    CHECK(ringfold_start(comm, &request) == RINGFOLD_ERROR_ARGUMENT);
    for (int done = 0; !done;) OK(ringfold_test(&request, &done));
    CHECK(sum == TOTAL * value(0, round));
  }
  OK(ringfold_request_free(&request));
  CHECK(ringfold_start(comm, &request) == RINGFOLD_ERROR_ARGUMENT);
}

static void *run(void *handle) {
  const int lengths[] = {0, 1, 5, 70001};
  comm = handle;
  OK(ringfold_comm_rank(comm, &rank));
  FOR(length, 4) FOR(variant, 6) {
    n = lengths[length], form = variant / 2, in_place = variant & 1;
    a = calloc(RANKS * (2 * n + GAP), sizeof *a), b = calloc(RANKS * (2 * n + GAP), sizeof *b);
    whole_vectors(), even_chunks(), uneven_chunks(), exchanges();
    free(a), free(b);
  }
  restarts();
  OK(ringfold_comm_free(&comm));
  return NULL;
}

int main(void) {
  ringfold_comm *comms[RANKS];
  pthread_t threads[RANKS];
  OK(ringfold_comm_from_threads(RANKS, comms));
  FOR(r, RANKS) CHECK(!pthread_create(&threads[r], NULL, run, comms[r]));
  FOR(r, RANKS) pthread_join(threads[r], NULL);
}
