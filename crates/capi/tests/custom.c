// The caller's own ops and settings, among ranks that one thread drives.
#include <stdint.h>

#include "check.h"

enum { RANKS = 3, LONG = 5000, CUSTOM = RINGFOLD_CUSTOM };
static ringfold_comm *comms[RANKS];
static ringfold_request *requests[RANKS];

// x -> scale * x + shift. Such maps do not commute, and with their tag they take 24 bytes.
typedef struct { uint64_t scale, shift, tag; } Map;

static Map then(Map first, Map second, uint64_t bonus) {
  return (Map){first.scale * second.scale, first.shift * second.scale + second.shift, first.tag + second.tag + bonus};
}

static int compose(const void *left, void *right, size_t count, void *bonus) {
  CHECK(((uintptr_t)left | (uintptr_t)right) % _Alignof(Map) == 0);
  FOR(i, count) ((Map *)right)[i] = then(((const Map *)left)[i], ((Map *)right)[i], *(uint64_t *)bonus);
  return 0;
}

static Map input(int rank, int i) { return (Map){2 + rank + i, 7 * rank + 3 * i, 1}; }

static void expect(const char *maps, int first, int count, int ranks, uint64_t bonus) {
  FOR(i, count) {
    Map serial = input(0, first + i);
    FOR(r, ranks - 1) serial = then(serial, input(r + 1, first + i), bonus);
    CHECK(!memcmp(maps + i * sizeof(Map), &serial, sizeof(Map)));
  }
}

// The buffers lie `skew` bytes off their alignment. Each op is freed before its calls end.
static void reductions(int count, int skew, uint64_t *bonus) {
  static _Alignas(Map) char sends[RANKS][(LONG + 1) * sizeof(Map)], recvs[4][RANKS][sizeof *sends];
  FOR(r, RANKS) FOR(i, count) memcpy(sends[r] + skew + i * sizeof(Map), (Map[]){input(r, i)}, sizeof(Map));
  ringfold_request *all[4][RANKS];
  size_t counts[] = {1, 0, count - 1};
  ringfold_op op;
  OK(ringfold_op_create(compose, bonus, sizeof(Map), &op));
  FOR(r, RANKS) {
    const char *send = sends[r] + skew;
    OK(ringfold_iallreduce(comms[r], send, recvs[0][r] + skew, count, CUSTOM, op, &all[0][r]));
    OK(ringfold_iscan(comms[r], send, recvs[1][r] + skew, count, CUSTOM, op, &all[1][r]));
    OK(ringfold_ireduce_scatterv(comms[r], send, recvs[2][r] + skew, counts, CUSTOM, op, &all[2][r]));
    OK(ringfold_reduce_init(comms[r], send, recvs[3][r] + skew, count, CUSTOM, op, 1, &all[3][r]));
  }
  OK(ringfold_op_free(&op));
  CHECK(op == RINGFOLD_NO_OP);
  FOR(r, RANKS) OK(ringfold_start(comms[r], &all[3][r]));
  OK(ringfold_waitall(4 * RANKS, *all));
  FOR(r, RANKS) {
    expect(recvs[0][r] + skew, 0, count, RANKS, *bonus);
    expect(recvs[1][r] + skew, 0, count, r + 1, *bonus);
    expect(recvs[2][r] + skew, r > 0, counts[r], RANKS, *bonus);
    OK(ringfold_request_free(&all[3][r]));
  }
  expect(recvs[3][1] + skew, 0, count, RANKS, *bonus);
}

static int subtract(const void *left, void *right, size_t count, void *status) {
  FOR(i, count) ((double *)right)[i] = ((const double *)left)[i] - ((double *)right)[i];
  return *(int *)status;
}

static void refusals_and_a_failure(void) {
  int status = 0;
  ringfold_op op, stale, builtin = RINGFOLD_SUM;
  double values[RANKS] = {100, 20, 3};
  REFUSED(ringfold_op_create(NULL, NULL, 8, &op), "`combine`");
  REFUSED(ringfold_op_create(subtract, NULL, 0, &op), "`bytes` is 0");
  REFUSED(ringfold_op_free(&builtin), "not from ringfold_op_create");
  OK(ringfold_op_create(subtract, &status, sizeof(double), &op));
  stale = op;
  OK(ringfold_op_free(&op));
  OK(ringfold_op_free(&op));
  OK(ringfold_op_create(subtract, &status, sizeof(double), &op));
  REFUSED(ringfold_allreduce(comms[0], values, values, 1, CUSTOM, stale), "has been freed");
  REFUSED(ringfold_allreduce(comms[0], values, values, 1, RINGFOLD_FLOAT, op), "elements of 8 bytes");
  REFUSED(ringfold_allreduce(comms[0], values, values, 1, CUSTOM, RINGFOLD_SUM), "without an op from");
  REFUSED(ringfold_allreduce(comms[0], values, values, 1, CUSTOM, RINGFOLD_NO_OP), "a freed op");
  REFUSED(ringfold_enqueue_allreduce(comms[0], values, values, 1, CUSTOM, op, NULL), "built-in op");

  FOR(r, RANKS - 1) OK(ringfold_iallreduce(comms[r], values + r, values + r, 1, RINGFOLD_DOUBLE, op, requests + r));
  OK(ringfold_allreduce(comms[2], values + 2, values + 2, 1, CUSTOM, op));
  OK(ringfold_waitall(RANKS - 1, requests));
  FOR(r, RANKS) CHECK(values[r] == (100 - 20) - 3);
  status = 42;
  FOR(r, RANKS) OK(ringfold_iallreduce(comms[r], values + r, values + r, 1, CUSTOM, op, requests + r));
  int named = 0;
  FOR(r, RANKS) {
    CHECK(ringfold_wait(requests + r) != RINGFOLD_SUCCESS);
    named += strstr(ringfold_last_error(), "returned 42") != NULL;
  }
  CHECK(named);
  OK(ringfold_op_free(&op));
}

static void make_communicators(void) {
  ringfold_settings *settings;
  setenv("RINGFOLD_SUM", "relay", 1), setenv("RINGFOLD_PROCS", "3.1", 1);
  OK(ringfold_settings_create(&settings));
  REFUSED(ringfold_settings_set(settings, "sum", NULL), "`value`");
  FAILS(ringfold_settings_set(settings, "sum", "kahan"), SETTING, "use one of ordered");
  FAILS(ringfold_settings_set(settings, "colour", "red"), SETTING, "no such setting");
  OK(ringfold_settings_set(settings, "RINGFOLD_SUM", "Exact"));
  OK(ringfold_settings_set(settings, "timeout", "60"));
  FAILS(ringfold_comm_from_threads_with(2, settings, comms), SETTING, "3.1");
  OK(ringfold_comm_from_threads_with(RANKS, settings, comms));
  OK(ringfold_settings_free(&settings));
  int rule, dimensions;
  OK(ringfold_comm_rule(comms[0], &rule));
  OK(ringfold_comm_grid(comms[0], 0, NULL, &dimensions));
  CHECK(!settings && rule == RINGFOLD_EXACT && dimensions == 2);
}

int main(void) {
  make_communicators();
  uint64_t bonuses[] = {10, 2000};
  FOR(skew, 2) FOR(b, 2) reductions(2, skew, bonuses + b), reductions(LONG, skew, bonuses + b);
  refusals_and_a_failure();
  FOR(r, RANKS) OK(ringfold_comm_free(&comms[r]));
}
