// Partitions, their transfers, and registrations, among threads and on the host.
#include <pthread.h>

#include "check.h"

enum { RANKS = 3, ROWS = 7, COLUMNS = 4, SITE = 2, UNWRITTEN = -1 };
static const int GRID[] = {RANKS, 1}, WIDTHS[] = {2, 1}, PERIODIC[] = {0, 1};
static const size_t EXTENTS[] = {ROWS, COLUMNS};

static int32_t value(int row, int column, int element) { return 100 * row + 10 * column + element; }

static void exchange(ringfold_comm *comm, const ringfold_partition *blocks, int rank, int corners, int in_place) {
  ringfold_transfer *halo;
  ringfold_request *request;
  size_t firsts[2], own[2], sent, received;
  OK(ringfold_transfer_halo(comm, blocks, WIDTHS, PERIODIC, corners, SITE, RINGFOLD_INT32, &halo));
  OK(ringfold_transfer_counts(halo, &sent, &received));
  OK(ringfold_partition_index(blocks, rank, 0, firsts));
  OK(ringfold_partition_part(blocks, rank, own));
  const int extents[] = {rank ? 2 : 3, COLUMNS};
  CHECK((int)firsts[0] == (rank ? 2 * rank + 1 : 0) && firsts[1] == 0 && (int)own[0] == extents[0] && own[1] == COLUMNS);
  int32_t part[extents[0]][COLUMNS][SITE], padded[extents[0] + 4][COLUMNS + 2][SITE];
  memset(padded, UNWRITTEN, sizeof padded);
  FOR(r, extents[0]) FOR(c, COLUMNS) FOR(e, SITE) {
    part[r][c][e] = value(firsts[0] + r, c, e);
    if (in_place) padded[r + 2][c + 1][e] = part[r][c][e];
  }
  CHECK(4 * sent == sizeof part && 4 * received == sizeof padded);
  REFUSED(ringfold_transfer_run(comm, halo, part, NULL), "`recv`");
  REFUSED(ringfold_transfer_run(comm, halo, padded, padded), "overlaps");
  const void *send = in_place ? RINGFOLD_IN_PLACE : part;
  if (rank == 1) {
    OK(ringfold_transfer_run(comm, halo, send, padded));
    OK(ringfold_transfer_free(&halo));
  } else {
    OK(ringfold_transfer_start(comm, halo, send, padded, &request));
    OK(ringfold_transfer_free(&halo));
    OK(ringfold_wait(&request));
  }
  FOR(r, extents[0] + 4) FOR(c, COLUMNS + 2) FOR(e, SITE) {
    int row = firsts[0] + r - 2, is_corner = (r < 2 || r >= extents[0] + 2) && (c == 0 || c > COLUMNS);
    int is_filled = row >= 0 && row < ROWS && (corners || !is_corner);
    CHECK(padded[r][c][e] == (is_filled ? value(row, (c + COLUMNS - 1) % COLUMNS, e) : UNWRITTEN));
  }
  CHECK(!halo);
}

// The rows go round the ranks two at a time, on another grid than the communicator's.
static void scatter_and_gather(ringfold_comm *comm, int rank) {
  ringfold_partition *cyclic;
  OK(ringfold_partition_create(2, (int[]){1, RANKS}, 2, EXTENTS, (int[]){1, RINGFOLD_WHOLE}, (size_t[]){2, 0}, &cyclic));
  int32_t whole[ROWS][COLUMNS][SITE], again[ROWS][COLUMNS][SITE], part[3 * COLUMNS][SITE];
  FOR(r, ROWS) FOR(c, COLUMNS) FOR(e, SITE) whole[r][c][e] = value(r, c, e);
  ringfold_transfer *scatter, *gather;
  OK(ringfold_transfer_scatter(comm, cyclic, 1, SITE, RINGFOLD_INT32, &scatter));
  OK(ringfold_transfer_gather(comm, cyclic, 2, SITE, RINGFOLD_INT32, &gather));
  REFUSED(ringfold_transfer_run(comm, scatter, RINGFOLD_IN_PLACE, part), "in place");
  OK(ringfold_transfer_run(comm, scatter, rank == 1 ? whole : NULL, part));
  FOR(r, ROWS) FOR(c, COLUMNS) {
    int owner;
    size_t offset, index[2];
    OK(ringfold_partition_locate(cyclic, (size_t[]){r, c}, &owner, &offset));
    OK(ringfold_partition_index(cyclic, owner, offset, index));
    CHECK(owner == r / 2 % RANKS && (int)offset == (r / 6 * 2 + r % 2) * COLUMNS + c);
    CHECK((int)index[0] == r && (int)index[1] == c);
    if (owner == rank) CHECK(!memcmp(part[offset], whole[r][c], sizeof *part));
  }
  OK(ringfold_transfer_run(comm, gather, part, rank == 2 ? again : NULL));
  CHECK(rank != 2 || !memcmp(whole, again, sizeof whole));
  OK(ringfold_transfer_free(&scatter));
  OK(ringfold_transfer_free(&gather));
  REFUSED(ringfold_transfer_halo(comm, cyclic, WIDTHS, PERIODIC, 0, 1, RINGFOLD_INT32, &gather), "cyclic");
  OK(ringfold_partition_free(&cyclic));
}

static void refusals(ringfold_comm *comm, const ringfold_partition *blocks) {
  ringfold_partition *other;
  ringfold_transfer *transfer;
  size_t index[] = {ROWS, 0};
  REFUSED(ringfold_partition_blocked(comm, 1, EXTENTS, &other), "axes");
  REFUSED(ringfold_partition_create(2, GRID, 2, EXTENTS, (int[]){0, 0}, NULL, &other), "give each its own");
  REFUSED(ringfold_partition_part(blocks, RANKS, index), "no rank 3");
  REFUSED(ringfold_partition_index(blocks, 0, 12, index), "has 12 elements");
  REFUSED(ringfold_partition_locate(blocks, index, &(int){0}, index), "beyond the extents");
  REFUSED(ringfold_transfer_halo(comm, blocks, NULL, PERIODIC, 0, 1, RINGFOLD_INT32, &transfer), "`widths`");
  REFUSED(ringfold_transfer_gather(comm, blocks, 0, 0, RINGFOLD_INT32, &transfer), "at least a byte");
  REFUSED(ringfold_transfer_gather(comm, blocks, RANKS, 1, RINGFOLD_INT32, &transfer), "root");
  REFUSED(ringfold_transfer_scatter(comm, NULL, 0, 1, RINGFOLD_INT32, &transfer), "`partition`");
}

static void *member(void *threads) {
  ringfold_comm *comm;
  ringfold_partition *blocks;
  ringfold_registration *registration;
  int rank;
  OK(ringfold_comm_with_grid(threads, 2, GRID, &comm));
  OK(ringfold_comm_rank(comm, &rank));
  OK(ringfold_partition_blocked(comm, 2, EXTENTS, &blocks));
  FOR(corners, 2) FOR(in_place, 2) exchange(comm, blocks, rank, corners, in_place);
  refusals(comm, blocks), scatter_and_gather(comm, rank);
  OK(ringfold_partition_free(&blocks));

  int32_t one = 1;
  REFUSED(ringfold_register(comm, NULL, 4, &registration), "`buffer`");
  OK(ringfold_register(comm, &one, sizeof one, &registration));
  REFUSED(ringfold_enqueue_allreduce(comm, &one, &one, 1, RINGFOLD_INT32, RINGFOLD_SUM, NULL), "stream-ordered");
  OK(ringfold_allreduce(comm, &one, &one, 1, RINGFOLD_INT32, RINGFOLD_SUM));
  OK(ringfold_deregister(comm, &registration));
  REFUSED(ringfold_deregister(comm, &registration), "`*registration`");
  CHECK(one == RANKS);
  OK(ringfold_comm_free(&comm));
  return NULL;
}

int main(void) {
  ringfold_comm *comms[RANKS];
  pthread_t threads[RANKS];
  OK(ringfold_comm_from_threads(RANKS, comms));
  FOR(r, RANKS) CHECK(!pthread_create(&threads[r], NULL, member, comms[r]));
  FOR(r, RANKS) CHECK(!pthread_join(threads[r], NULL));
  FOR(r, RANKS) OK(ringfold_comm_free(&comms[r]));
}
