// Communicators, requests, failures and bad input, without MPI.
#include <pthread.h>
#include <time.h>

#include "check.h"

enum { INT = RINGFOLD_INT32, SUM = RINGFOLD_SUM };

static void free_all(int count, ringfold_comm **comms) {
  FOR(r, count) OK(ringfold_comm_free(&comms[r]));
  FOR(r, count) CHECK(!comms[r]);
}

static void bad_collectives(void) {
  ringfold_comm *c[2];
  ringfold_request *request = (ringfold_request *)c;
  int32_t x[8] = {0}, y[8] = {0};
  const size_t counts[] = {1, 2}, far[] = {0, SIZE_MAX - 1};
  OK(ringfold_comm_from_threads(2, c));
  REFUSED(ringfold_barrier(NULL), "`comm`");
  REFUSED(ringfold_ibarrier(c[0], NULL), "`request`");
  REFUSED(ringfold_iallreduce(c[0], x, y, 1, SUM, INT, &request), "102 is not a ringfold_op");
  CHECK(!request);
  REFUSED(ringfold_allreduce(c[0], x, y, 1, INT, -1), "-1 is not a ringfold_op");
  FAILS(ringfold_allreduce(c[0], x, y, 1, RINGFOLD_FLOAT, RINGFOLD_BXOR), OP, "does not suit");
  REFUSED(ringfold_allreduce(c[0], NULL, y, 1, INT, SUM), "`send`");
  REFUSED(ringfold_allreduce(c[0], x, NULL, 1, INT, SUM), "`recv`");
  REFUSED(ringfold_allreduce(c[0], RINGFOLD_IN_PLACE, NULL, 1, INT, SUM), "`recv`");
  REFUSED(ringfold_allreduce(c[0], x, x + 1, 2, INT, SUM), "overlaps");
  REFUSED(ringfold_allreduce(c[0], x, RINGFOLD_IN_PLACE, 1, INT, SUM), "cannot be");
  REFUSED(ringfold_reduce_scatter(c[0], RINGFOLD_IN_PLACE, y, 1, INT, SUM), "cannot be");
  REFUSED(ringfold_bcast(c[0], RINGFOLD_IN_PLACE, 1, INT, 0), "cannot be");
  REFUSED(ringfold_gather(c[0], RINGFOLD_IN_PLACE, y, 1, INT, 1), "only on the root");
  REFUSED(ringfold_allgather(c[1], x, x, 2, INT), "overlaps");
  REFUSED(ringfold_allgather(c[0], x, y, SIZE_MAX / 8, INT), "address space");
  REFUSED(ringfold_bcast(c[0], x, SIZE_MAX / 4 + 2, INT, 0), "address space");
  REFUSED(ringfold_bcast(c[0], x, 1, INT, 2), "no root 2");
  REFUSED(ringfold_bcast(c[0], x, 1, INT, -1), "negative");
  REFUSED(ringfold_allgatherv(c[0], x, y, NULL, NULL, INT), "`counts`");
  REFUSED(ringfold_allgatherv(c[0], x, y, counts, far, INT), "address space");
  REFUSED(ringfold_gatherv(c[0], x, 3, y, counts, NULL, INT, 0), "`counts[0]` is 1");

  // Refused calls do not count.
  OK(ringfold_iallreduce(c[0], NULL, NULL, 0, INT, SUM, &request));
  OK(ringfold_allreduce(c[1], NULL, NULL, 0, INT, SUM));
  OK(ringfold_wait(&request));
  free_all(2, c);
}

static void bad_handles(void) {
  ringfold_comm *c, *made;
  ringfold_request *request;
  REFUSED(ringfold_comm_from_threads(0, &c), "0 ranks");
  REFUSED(ringfold_comm_from_threads(1, NULL), "`comms`");
  FAILS(ringfold_comm_from_mpi(1, &c), TRANSPORT, "no MPI library");
  setenv("RINGFOLD_SUM", "fast", 1);
  FAILS(ringfold_comm_from_threads(1, &c), SETTING, "RINGFOLD_SUM");
  unsetenv("RINGFOLD_SUM");
  OK(ringfold_comm_from_threads(1, &c));
  REFUSED(ringfold_comm_rank(c, NULL), "`rank`");
  REFUSED(ringfold_comm_set_rule(c, SUM), "ringfold_rule");
  REFUSED(ringfold_comm_split(c, -2, 0, &made), "`color`");
  REFUSED(ringfold_comm_split(c, 0, 0, NULL), "`created`");
  REFUSED(ringfold_comm_along(c, 1, (int[]){7}, &made), "no axes");
  REFUSED(ringfold_comm_ialong(c, 1, NULL, &made, &request), "`axes`");
  REFUSED(ringfold_comm_with_grid(c, 2, (int[]){2, 3}, &made), "needs 6 ranks");
  REFUSED(ringfold_comm_abort(NULL), "`comm`");
  REFUSED(ringfold_comm_free(NULL), "`comm`");
  REFUSED(ringfold_wait(NULL), "`request`");
  REFUSED(ringfold_test(&request, NULL), "`done`");
  REFUSED(ringfold_waitall(1, NULL), "`requests`");
  OK(ringfold_waitall(0, NULL));
  free_all(1, &c), free_all(1, &c);
}

static void grids_and_splits(void) {
  ringfold_comm *all[6], *grid[6], *row[6], *odd[6];
  ringfold_request *requests[12];
  int extents[2] = {0}, dimensions, number;
  OK(ringfold_comm_from_threads(6, all));
  FOR(r, 6) OK(ringfold_comm_set_rule(all[r], RINGFOLD_RELAY));
  FOR(r, 6) OK(ringfold_comm_iwith_grid(all[r], 3, (int[]){2, 1, 3}, &grid[r], &requests[r]));
  OK(ringfold_waitall(6, requests));
  OK(ringfold_comm_grid(grid[0], 1, extents, &dimensions));
  CHECK(dimensions == 3 && extents[0] == 2 && extents[1] == 0);
  OK(ringfold_comm_grid(grid[0], 0, NULL, &dimensions));
  FOR(r, 6) {
    OK(ringfold_comm_ialong(grid[r], 1, (int[]){2}, &row[r], &requests[r]));
    OK(ringfold_comm_isplit(grid[r], r % 2 ? 5 : RINGFOLD_NO_COLOR, -r, &odd[r], &requests[6 + r]));
  }
  OK(ringfold_waitall(12, requests));
  FOR(r, 6) {
    CHECK(!ringfold_comm_size(row[r], &number) && number == 3);
    CHECK(!ringfold_comm_rank(row[r], &number) && number == r % 3);
    CHECK(!ringfold_comm_rule(row[r], &number) && number == RINGFOLD_RELAY);
    CHECK(r % 2 ? !ringfold_comm_rank(odd[r], &number) && number == 2 - r / 2 : !odd[r]);
    OK(ringfold_comm_set_stream(row[r], NULL));
  }
  free_all(6, grid), free_all(6, row), free_all(6, odd);

  const int shapes[2][2] = {{2, 3}, {3, 2}};
  FOR(r, 6) OK(ringfold_comm_iwith_grid(all[r], 2, shapes[r % 2], &grid[r], &requests[r]));
  CHECK(ringfold_waitall(6, requests) != RINGFOLD_SUCCESS);
  FOR(r, 6) CHECK(!grid[r] && !requests[r]);
  free_all(6, all);
}

static void requests(void) {
  ringfold_comm *c[2], *made[2];
  ringfold_request *first, *second;
  int32_t x[] = {1, 2};
  int done;
  OK(ringfold_comm_from_threads(2, c));
  OK(ringfold_iallreduce(c[0], &x[0], &x[0], 1, INT, SUM, &first));
  CHECK(!ringfold_test(&first, &done) && !done && first);
  CHECK(!ringfold_request_free(&first) && !first);
  OK(ringfold_iallreduce(c[1], &x[1], &x[1], 1, INT, SUM, &second));
  do OK(ringfold_test(&second, &done)); while (!done);
  CHECK(!second && !ringfold_test(&second, &done) && done);

  OK(ringfold_comm_isplit(c[0], 0, 0, &made[0], &first));
  OK(ringfold_request_free(&first));
  OK(ringfold_comm_split(c[1], 0, 0, &made[1]));
  free_all(2, c);
  CHECK(x[0] == 3 && x[1] == 3 && !made[0]);
  free_all(2, made);
}

static void *wait_in_vain(void *comm) {
  CHECK(!*ringfold_last_error());
  FAILS(ringfold_barrier(comm), ABORTED, "aborted");
  return NULL;
}

static void failures(void) {
  ringfold_comm *c[2];
  ringfold_request *requests[2];
  pthread_t thread;
  OK(ringfold_comm_from_threads(2, c));
  OK(ringfold_comm_poll(c[1]));
  CHECK(!pthread_create(&thread, NULL, wait_in_vain, c[0]));
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  OK(ringfold_comm_abort(c[0]));
  pthread_join(thread, NULL);
  FAILS(ringfold_comm_poll(c[0]), ABORTED, "aborted");
  FAILS(ringfold_comm_poll(c[1]), TRANSPORT, "rank 0");
  free_all(2, c);

  int32_t x[2][2] = {{0}};
  OK(ringfold_comm_from_threads(2, c));
  FOR(r, 2) OK(ringfold_iallreduce(c[r], x[r], x[r], r + 1, INT, SUM, &requests[r]));
  FAILS(ringfold_wait(&requests[1]), MISMATCH, "ranks disagree");
  CHECK(ringfold_wait(&requests[0]) != RINGFOLD_SUCCESS);
  free_all(2, c);
}

static int no_send(void *, int, int, const void *, size_t, size_t *) { return 42; }
static int no_receive(void *, int, int, void *, size_t, size_t *) { return 42; }
static int no_test(void *, size_t *, int *) { return 42; }
static void ignore(void *, size_t) {}
static void count(void *releases) { ++*(int *)releases; }

static void broken_callbacks(void) {
  ringfold_comm *c;
  ringfold_request *request;
  int releases = 0;
  ringfold_callbacks broken = {
      &releases, no_send, no_receive, no_test, ignore, ignore, .release = count};
  REFUSED(ringfold_comm_from_callbacks(NULL, 0, 1, &c), "`callbacks`");
  REFUSED(ringfold_comm_from_callbacks(&broken, 2, 2, &c), "no rank 2");
  REFUSED(ringfold_comm_from_callbacks(&broken, 0, 1, NULL), "`created`");
  OK(ringfold_comm_ifrom_callbacks(&broken, 0, 2, &c, &request));
  FAILS(ringfold_wait(&request), TRANSPORT, "returned 42");
  REFUSED(ringfold_comm_from_callbacks_with(&broken, 2, 2, 7, NULL, &c), "no rank 2");
  OK(ringfold_comm_ifrom_callbacks_with(&broken, 0, 2, -7, NULL, &c, &request));
  FAILS(ringfold_wait(&request), TRANSPORT, "returned 42");
  broken.test = NULL;
  REFUSED(ringfold_comm_from_callbacks(&broken, 0, 1, &c), "`test`");
  CHECK(!c && releases == 6);
}

int main(void) {
  bad_collectives(), bad_handles(), grids_and_splits(), requests(), failures(), broken_callbacks();
}
