/* What the programs here share. A failed CHECK is printed on stdout, since stderr is under test. */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define CHECK(condition) check(condition, #condition)

static int rank, ranks;
static const char *subject = "";
static atomic_int faults;

static inline void check(bool holds, const char *condition) {
  if (!holds && faults++ < 10) printf("not ok %s: rank %d: %s\n", subject, rank, condition);
}

static inline bool is(const char *word, const char *other) { return strcmp(word, other) == 0; }

static inline bool is_ringfolds(int descriptor) {
  char path[32], target[32] = "";
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "memfd:ringfold");
}

static inline void start(int threads) {
  int provided;
  setlinebuf(stdout);
  MPI_Init_thread(NULL, NULL, threads, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(provided >= threads);
}

static inline int finish(void) {
  MPI_Finalize();
  if (faults == 0) puts("ok");
  return faults != 0;
}

/* A communicator that has carried no collective. */
static inline MPI_Comm duplicate(MPI_Errhandler handler) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, handler);
  return comm;
}

static inline int complete(int code, MPI_Request *request) { return code ? code : MPI_Wait(request, MPI_STATUS_IGNORE); }

/* Makes a collective call. With STARTS=1 in the environment, it starts one and waits for it. */
#define CALL(Name, name, ...) ({                                                                       \
  MPI_Request request;                                                                                 \
  getenv("STARTS") ? complete(MPI_I##name(__VA_ARGS__, &request), &request) : MPI_##Name(__VA_ARGS__); \
})

/* Makes a call that needs every rank, and says whether it succeeded. */
static inline bool works(MPI_Comm comm) {
  int size, sum = 1;
  MPI_Comm_size(comm, &size);
  if (CALL(Allreduce, allreduce, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS) return false;
  CHECK(sum == size);
  return true;
}
