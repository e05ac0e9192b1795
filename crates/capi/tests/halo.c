// Halos and registrations, among threads and on the host.
#include <pthread.h>

#include "check.h"

enum { RANKS = 3, ROWS = 7, COLUMNS = 4, SITE = 2, UNWRITTEN = -1 };
static const int GRID[] = {RANKS, 1}, EXTENTS[] = {ROWS, COLUMNS}, WIDTHS[] = {2, 1}, PERIODIC[] = {0, 1};

static int32_t value(int row, int column, int element) { return 100 * row + 10 * column + element; }

static void exchange(ringfold_comm *comm, int corners, int in_place) {
  ringfold_halo *halo;
  int firsts[2], extents[2];
  OK(ringfold_halo_create(comm, 2, EXTENTS, WIDTHS, PERIODIC, corners, SITE, RINGFOLD_INT32, &halo));
  OK(ringfold_halo_part(halo, firsts, extents));
  CHECK(firsts[1] == 0 && extents[1] == COLUMNS);
  int32_t part[extents[0]][COLUMNS][SITE], padded[extents[0] + 4][COLUMNS + 2][SITE];
  memset(padded, UNWRITTEN, sizeof padded);
  FOR(r, extents[0]) FOR(c, COLUMNS) FOR(e, SITE) {
    part[r][c][e] = value(firsts[0] + r, c, e);
    if (in_place) padded[r + 2][c + 1][e] = part[r][c][e];
  }
  REFUSED(ringfold_halo_exchange(comm, halo, part, NULL), "`padded`");
  REFUSED(ringfold_halo_exchange(comm, halo, padded, padded), "apart");
  OK(ringfold_halo_exchange(comm, halo, in_place ? RINGFOLD_IN_PLACE : part, padded));
  FOR(r, extents[0] + 4) FOR(c, COLUMNS + 2) FOR(e, SITE) {
    int row = firsts[0] + r - 2, is_corner = (r < 2 || r >= extents[0] + 2) && (c == 0 || c > COLUMNS);
    int is_filled = row >= 0 && row < ROWS && (corners || !is_corner);
    CHECK(padded[r][c][e] == (is_filled ? value(row, (c + COLUMNS - 1) % COLUMNS, e) : UNWRITTEN));
  }
  OK(ringfold_halo_free(&halo));
  CHECK(!halo);
}

static void *member(void *threads) {
  ringfold_comm *comm;
  ringfold_halo *halo;
  ringfold_registration *registration;
  OK(ringfold_comm_with_grid(threads, 2, GRID, &comm));
  FOR(corners, 2) FOR(in_place, 2) exchange(comm, corners, in_place);
  REFUSED(ringfold_halo_create(comm, 1, EXTENTS, WIDTHS, PERIODIC, 0, 1, RINGFOLD_INT32, &halo), "axes");
  REFUSED(ringfold_halo_create(comm, 2, EXTENTS, NULL, PERIODIC, 0, 1, RINGFOLD_INT32, &halo), "`widths`");
  REFUSED(ringfold_halo_create(comm, 2, EXTENTS, WIDTHS, PERIODIC, 0, 0, RINGFOLD_INT32, &halo), "at least a byte");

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
