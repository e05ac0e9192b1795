/* A program to record. Holes, padding and unused arguments hold junk that differs in every run.
 * With an argument it also has a mishap: flip, wrapped, late, timer, kill or limit. Or it only sums a series: split. */
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#if MPI_VERSION >= 4
#define BCAST_INIT MPI_Bcast_init
#else
#include <mpi-ext.h>
#define BCAST_INIT MPIX_Bcast_init
#endif

#define SITE __attribute__((noinline)) static void
#define JUNK(object) memset(&(object), getpid() % 251, sizeof(object))

static int rank;
static const char *mishap = "";

static int has(const char *name) { return strcmp(mishap, name) == 0; }

SITE solve(MPI_Comm comm) {
  union {
    double values[100];
    uint64_t bits[100];
  } x;
  for (int i = 0; i < 100; i++) x.values[i] = i + rank;
  for (int step = 0; step < 10; step++) {
    if (has("flip") && step == 6 && rank == 2) x.bits[17] ^= 1 << 20;
    if (has("kill") && step == 6 && rank == 0) raise(SIGKILL);
    MPI_Allreduce(MPI_IN_PLACE, x.values, 100, MPI_DOUBLE, MPI_SUM, comm);
  }
}

SITE global_sum(double *value) {
  double total;
  MPI_Allreduce(value, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  *value = total;
}

SITE count_ranks(void) {
  double one = 1;
  global_sum(&one);
}

SITE sum_series(void) {
  int ranks;
  double sum = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int term = 1 + rank; term < 1000; term += ranks) sum += 1.0 / term;
  if (has("wrapped") && rank == 1) *(unsigned char *)&sum ^= 1;
  global_sum(&sum);
}

SITE report_time(void) {
  double time = has("timer") ? MPI_Wtime() + getpid() : 1, longest;
  MPI_Allreduce(&time, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

SITE use_junk(MPI_Comm comm) {
  struct {
    double value;
    int index;
  } pairs[2];
  long double wide[2];
  int strided[5], all[8], counts[] = {1, 1, 1}, places[] = {6, 0, 3};
  JUNK(pairs), JUNK(wide), JUNK(strided), JUNK(all);
  pairs[0].value = wide[0] = pairs[0].index = strided[0] = strided[2] = strided[4] = rank;
  MPI_Allreduce(pairs, pairs + 1, 1, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
  MPI_Reduce(wide, wide + 1, 1, MPI_LONG_DOUBLE, MPI_SUM, 1, comm);
  MPI_Gatherv(&rank, 1, MPI_INT, all, rank ? NULL : counts, rank ? NULL : places, MPI_INT, 0, comm);
  MPI_Scatterv(all, counts, places, MPI_INT, rank ? all : MPI_IN_PLACE, 1, MPI_INT, 0, comm);
  MPI_Exscan(&rank, all + 1, 1, MPI_INT, MPI_SUM, comm);

  MPI_Datatype every_other;
  MPI_Type_vector(3, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_Bcast(strided, 1, every_other, 2, comm);
  MPI_Type_free(&every_other);

  /* They are completed in an order that differs from run to run. */
  MPI_Request requests[3];
  int first = getpid() % 2, word = rank + has("late");
  MPI_Iallreduce(&rank, all + 2, 1, MPI_INT, MPI_SUM, comm, requests);
  MPI_Ibcast(&word, 1, MPI_INT, 1, comm, requests + 1);
  MPI_Barrier(comm);
  MPI_Wait(requests + first, MPI_STATUS_IGNORE), MPI_Wait(requests + !first, MPI_STATUS_IGNORE);

  MPI_Alltoall(counts, 1, MPI_INT, all, 1, MPI_INT, comm);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, all, counts, (int[]){2, 1, 0}, MPI_INT, comm);
  BCAST_INIT(&word, 1, MPI_INT, 0, comm, MPI_INFO_NULL, requests + 2);
  for (word = 0; word < 2; word++) MPI_Start(requests + 2), MPI_Wait(requests + 2, MPI_STATUS_IGNORE);
  MPI_Request_free(requests + 2);
}

int main(int argc, char **argv) {
  MPI_Comm copy;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (argc > 1) mishap = argv[1];
  if (has("limit")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, 1024});
  count_ranks(), sum_series();
  if (has("split")) return MPI_Finalize();
  use_junk(copy);
  solve(MPI_COMM_WORLD);
  report_time();
  MPI_Comm_free(&copy);
  return MPI_Finalize();
}
