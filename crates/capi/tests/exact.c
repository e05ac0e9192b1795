// Exact totals and accumulators, on threads, with terms that any rounding on the way would lose.
#include <complex.h>
#include <pthread.h>
#include <stdint.h>

#include "check.h"

enum { RANKS = 3, DOUBLE = RINGFOLD_DOUBLE, FLOAT = RINGFOLD_FLOAT };

static void totals(ringfold_comm *comm, int rank) {
  const double *x = (double[RANKS][2]){{1e300, 1}, {0}, {0.5, -1e300}}[rank];
  double sum;
  OK(ringfold_exact_sum(comm, rank == 1 ? NULL : x, &sum, rank == 1 ? 0 : 2, DOUBLE));
  CHECK(sum == 1.5);
  OK(ringfold_exact_dot(comm, (double[]){1 + 0x1p-40, 1}, (double[]){1 - 0x1p-40, -1}, &sum, 2, DOUBLE));
  CHECK(sum == RANKS * -0x1p-80);

  double complex z = 1 + 2 * I, w = 3 + 5 * I, dot;
  OK(ringfold_exact_dot(comm, &z, &w, &dot, 1, RINGFOLD_COMPLEX_DOUBLE));
  CHECK(dot == RANKS * conj(z) * w);
  float complex single = z, total;
  float norm2[] = {0, -1};
  OK(ringfold_exact_sum(comm, &single, &total, 1, RINGFOLD_COMPLEX_FLOAT));
  OK(ringfold_exact_norm2(comm, &single, norm2, 1, RINGFOLD_COMPLEX_FLOAT));
  CHECK(total == RANKS * single && norm2[0] == RANKS * 5 && norm2[1] == -1);
}

// Terms may change once their call has started.
static void several_and_started(ringfold_comm *comm, int rank) {
  double complex z[] = {1 + 2 * I, 0x1p100 * (rank - 1)}, w[] = {3 + 5 * I, 0x1p100}, listed[3], started[3], sum, dot;
  const double complex expected[] = {RANKS * conj(z[0]) * w[0], RANKS * z[0], RANKS * 0x1p200};
  const ringfold_terms terms[] = {{RINGFOLD_TOTAL_DOT, z, w}, {RINGFOLD_TOTAL_SUM, z, NULL}, {RINGFOLD_TOTAL_NORM2, w, NULL}};
  enum { COMPLEX = RINGFOLD_COMPLEX_DOUBLE };
  double norm2;
  ringfold_request *requests[4];
  OK(ringfold_exact_totals(comm, 3, terms, listed, 2, COMPLEX));
  OK(ringfold_exact_totals(comm, 0, NULL, NULL, 2, COMPLEX));
  OK(ringfold_iexact_totals(comm, 3, terms, started, 2, COMPLEX, &requests[0]));
  OK(ringfold_iexact_sum(comm, z, &sum, 2, COMPLEX, &requests[1]));
  OK(ringfold_iexact_dot(comm, z, w, &dot, 2, COMPLEX, &requests[2]));
  OK(ringfold_iexact_norm2(comm, w, &norm2, 1, COMPLEX, &requests[3]));
  memset(z, 0, sizeof z);
  OK(ringfold_waitall(4, requests));
  FOR(k, 3) CHECK(listed[k] == expected[k] && started[k] == expected[k]);
  CHECK(dot == expected[0] && sum == expected[1] && norm2 == RANKS * 34);

  float x[] = {1e30, 1, -1e30}, sums[] = {0, 0, -1};
  const ringfold_terms own = {RINGFOLD_TOTAL_SUM, rank ? x : NULL, NULL};
  OK(ringfold_exact_totals(comm, 2, (ringfold_terms[]){own, own}, sums, rank ? 3 : 0, FLOAT));
  CHECK(sums[0] == RANKS - 1 && sums[1] == RANKS - 1 && sums[2] == -1);
}

static void products(ringfold_comm *comm) {
  ringfold_accumulator sums[3] = {0};
  ringfold_request *request;
  float complex z = 1 + 2 * I, w = 3 + 5 * I;
  OK(ringfold_accumulator_add_products(sums, (double[]){1 + 0x1p-40, 1}, (double[]){1 - 0x1p-40, -1}, 2, DOUBLE));
  OK(ringfold_accumulator_add_complex_products(sums + 1, sums + 2, &z, &w, 1, RINGFOLD_COMPLEX_FLOAT));
  REFUSED(ringfold_accumulator_add_complex_products(sums, sums, &z, &w, 1, RINGFOLD_COMPLEX_FLOAT), "two");
  REFUSED(ringfold_accumulator_add_products(sums, &z, &w, 1, RINGFOLD_COMPLEX_FLOAT), "has no c32");
  OK(ringfold_accumulator_iallreduce(comm, sums, 3, &request));
  OK(ringfold_wait(&request));
  FOR(k, 3) {
    double total;
    OK(ringfold_accumulator_round(sums + k, &total, DOUBLE));
    CHECK(total == RANKS * ((double[]){-0x1p-80, 13, -1}[k]));
  }
}

static void accumulators(ringfold_comm *comm, int rank) {
  ringfold_accumulator sums[2], other = {0};
  FOR(i, 2) OK(ringfold_accumulator_init(&sums[i]));
  OK(ringfold_accumulator_add_product(&sums[0], 1e300, (rank - 1) * 1e300));
  OK(ringfold_accumulator_add(&other, 0.25));
  OK(ringfold_accumulator_add_array(&other, (double[]){1e99, 0.5, -1e99}, 3, DOUBLE));
  OK(ringfold_accumulator_merge(&sums[0], &other));
  OK(ringfold_accumulator_add_array(&sums[1], (float[]){1e30, 1, -1e30}, 3, FLOAT));
  OK(ringfold_accumulator_add_array(&sums[1], NULL, 0, FLOAT));
  OK(ringfold_accumulator_merge(&sums[1], &sums[1]));
  OK(ringfold_accumulator_allreduce(comm, sums, 2));
  OK(ringfold_accumulator_allreduce(comm, NULL, 0));

  double first;
  float second;
  OK(ringfold_accumulator_round(&sums[0], &first, DOUBLE));
  OK(ringfold_accumulator_round(&sums[1], &second, FLOAT));
  CHECK(first == RANKS * 0.75 && second == RANKS * 2);
}

// 2048 + 1 + 1, where 2048 + 1 would round back to 2048.
static void halves(ringfold_comm *comm, int rank) {
  uint16_t term = rank == 0 ? 0x6800 : 0x3c00, sum;
  OK(ringfold_comm_set_rule(comm, RINGFOLD_EXACT));
  OK(ringfold_allreduce(comm, &term, &sum, 1, RINGFOLD_FLOAT16, RINGFOLD_SUM));
  CHECK(sum == 0x6801);
  OK(ringfold_exact_dot(comm, &term, (uint16_t[]){0x4000}, &sum, 1, RINGFOLD_FLOAT16));
  CHECK(sum == 0x6c01);
}

static void refusals(ringfold_comm *comm) {
  ringfold_accumulator sum = {0};
  double x[2] = {0}, result = -1;
  FAILS(ringfold_exact_sum(comm, x, &result, 1, RINGFOLD_INT64), OP, "cannot sum i64");
  REFUSED(ringfold_exact_sum(comm, x, NULL, 1, DOUBLE), "`result`");
  REFUSED(ringfold_exact_dot(comm, x, NULL, &result, 1, DOUBLE), "`y`");
  REFUSED(ringfold_exact_norm2(comm, (char *)x + 4, &result, 1, DOUBLE), "aligned to 8");
  REFUSED(ringfold_exact_norm2(comm, x, &result, -1, RINGFOLD_COMPLEX_DOUBLE), "");
  const ringfold_terms terms[] = {{RINGFOLD_TOTAL_SUM, x, NULL}, {RINGFOLD_TOTAL_DOT, x, NULL}, {RINGFOLD_SUM, x, x}};
  REFUSED(ringfold_exact_totals(comm, 2, terms, x, 1, DOUBLE), "`terms[1]`: `y`");
  REFUSED(ringfold_exact_totals(comm, 1, terms + 2, x, 1, DOUBLE), "not a ringfold_total");
  REFUSED(ringfold_exact_totals(comm, 1, NULL, x, 1, DOUBLE), "`terms`");
  REFUSED(ringfold_exact_totals(comm, 1, terms, RINGFOLD_IN_PLACE, 1, DOUBLE), "`results` cannot be");
  REFUSED(ringfold_exact_sum(comm, x, RINGFOLD_IN_PLACE, 1, DOUBLE), "`result` cannot be");
  REFUSED(ringfold_exact_sum(comm, RINGFOLD_IN_PLACE, x, 1, DOUBLE), "`x` cannot be");
  REFUSED(ringfold_accumulator_add(NULL, 1), "`sum`");
  REFUSED(ringfold_accumulator_round(&sum, &result, RINGFOLD_COMPLEX_FLOAT), "has no c32");
  CHECK(result == -1);
}

static void *run(void *handle) {
  ringfold_comm *comm = handle;
  int rank;
  OK(ringfold_comm_rank(comm, &rank));
  if (rank == 1) refusals(comm);
  totals(comm, rank), several_and_started(comm, rank), products(comm), accumulators(comm, rank), halves(comm, rank);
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
