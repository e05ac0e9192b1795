/* Runs a list of tests on every rank. A test passes if no rank's CHECK failed, and if the vendor
 * saw as many collectives as the test meant to pass on: a right answer alone proves nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "noise.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define CHECK(condition) check(condition, #condition, __LINE__)
#define TEST(function) {#function, function}

typedef struct {
  const char *name;
  void (*run)(void);
} Test;

static int rank, ranks;
static long passed_on;
static atomic_int faults;

static void check(bool holds, const char *condition, int line) {
  if (!holds && faults++ == 0) fprintf(stderr, "rank %d, line %d: %s\n", rank, line, condition);
}

static int faults_of_all_ranks(void) {
  int mine = faults, total = 0, other;
  FOR(peer, ranks) {
    MPI_Sendrecv(&mine, 1, MPI_INT, (rank + peer) % ranks, 0, &other, 1, MPI_INT,
                 (rank + ranks - peer) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    total += other;
  }
  return total;
}

/* Prints "ok NAME" or "not ok NAME" for each test, and fails unless all pass. With SINGLE=1 in the
 * environment, MPI runs without support for threads. */
static int run_suite(const Test *tests, int count) {
  int provided, failed = 0;
  MPI_Init_thread(NULL, NULL, getenv("SINGLE") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  atomic_long *vendor_calls = dlsym(RTLD_DEFAULT, "witness_calls");
  FOR(t, count) {
    faults = 0;
    tests[t].run();
    CHECK(vendor_calls && *vendor_calls == passed_on);
    bool ok = faults_of_all_ranks() == 0;
    if (rank == 0) printf("%s %s\n", ok ? "ok" : "not ok", tests[t].name), fflush(stdout);
    failed += !ok;
  }
  MPI_Finalize();
  return failed != 0;
}
