// Times ringfold beside SimGrid's model of Open MPI, on a simulated cluster: see scripts/simulate.
//
//   cluster CONTEST BYTES...
//
// Ranks share one address space here, so nothing in this file is global.
#include <mpi.h>
#include <ringfold.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_TRANSFERS = 1 << 14, LONGEST_CHECKED = 1 << 16 };

// Polling costs simulated time, so `test` only reads what `idle` has waited for.
typedef struct {
  MPI_Comm comm;
  int used;
  MPI_Request requests[MOST_TRANSFERS];
  bool taken[MOST_TRANSFERS];
} Wire;

typedef struct {
  ringfold_comm *ringfold;
  int rank, ranks, count;
  double *input, *output;
} Job;

typedef void Contender(const Job *);

static void check(int status) {
  if (status == RINGFOLD_SUCCESS) return;
  fprintf(stderr, "%s\n", ringfold_last_error());
  exit(1);
}

static MPI_Request *take(Wire *wire, size_t *ticket) {
  bool *free_one = memchr(wire->taken, false, MOST_TRANSFERS);
  if (!free_one) abort();
  *free_one = true, *ticket = free_one - wire->taken;
  if ((int)*ticket == wire->used) wire->used++;
  return &wire->requests[*ticket];
}

static int start_send(void *wire, int to, int tag, const void *data, size_t bytes, size_t *ticket) {
  return MPI_Isend(data, bytes, MPI_BYTE, to, tag, ((Wire *)wire)->comm, take(wire, ticket));
}

static int start_receive(void *wire, int from, int tag, void *data, size_t bytes, size_t *ticket) {
  return MPI_Irecv(data, bytes, MPI_BYTE, from, tag, ((Wire *)wire)->comm, take(wire, ticket));
}

static int test(void *context, size_t *ticket, int *done) {
  Wire *wire = context;
  *done = wire->requests[*ticket] == MPI_REQUEST_NULL;
  wire->taken[*ticket] = !*done;
  while (wire->used && !wire->taken[wire->used - 1]) wire->used--;
  return 0;
}

static void idle(void *context) {
  Wire *wire = context;
  int completed;
  MPI_Waitany(wire->used, wire->requests, &completed, MPI_STATUS_IGNORE);
}

static void give_up(void *wire, size_t ticket) { (void)wire, (void)ticket, abort(); }

static void all_reduce(const Job *job) {
  check(ringfold_allreduce(job->ringfold, job->input, job->output, job->count, RINGFOLD_DOUBLE,
                           RINGFOLD_SUM));
}

static void all_gather(const Job *job) {
  check(ringfold_allgather(job->ringfold, job->input, job->output, job->count / job->ranks,
                           RINGFOLD_DOUBLE));
}

static void broadcast(const Job *job) {
  check(ringfold_bcast(job->ringfold, job->output, job->count, RINGFOLD_DOUBLE, 0));
}

static void mpi_all_reduce(const Job *job) {
  MPI_Allreduce(job->input, job->output, job->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void mpi_all_gather(const Job *job) {
  int each = job->count / job->ranks;
  MPI_Allgather(job->input, each, MPI_DOUBLE, job->output, each, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void mpi_broadcast(const Job *job) {
  MPI_Bcast(job->output, job->count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

// The messages of a full ring all-reduce along each axis of 3.6.4.4. Adding takes no simulated time.
static void grids_scheme(const Job *job) {
  const int extents[] = {3, 6, 4, 4};
  for (int axis = 0, stride = job->ranks; axis < 4; axis++) {
    int k = extents[axis], chunk = (job->count + k - 1) / k;
    stride /= k;
    int position = job->rank / stride % k, first = job->rank - position * stride;
    int next = first + (position + 1) % k * stride, last = first + (position + k - 1) % k * stride;
    for (int step = 0; step < 2 * (k - 1); step++)
      MPI_Sendrecv(job->input, chunk, MPI_DOUBLE, next, 0, job->output, chunk, MPI_DOUBLE, last, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// Microseconds from a common start until the last rank is done.
static double timed(Contender *contender, const Job *job) {
  double start = MPI_Wtime() + 0.01;
  MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  nanosleep(&(struct timespec){.tv_nsec = (start - MPI_Wtime()) * 1e9}, NULL);
  contender(job);
  double seconds = MPI_Wtime() - start;
  // Until all are done, no other message may compete for the links.
  nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds * 1e6;
}

// Long vectors share their pages among all ranks, so only short ones can be checked.
static double *vector(size_t bytes) {
  return bytes > LONGEST_CHECKED ? SMPI_SHARED_MALLOC(bytes) : malloc(bytes);
}

static void race(Job job, const char *contest, size_t bytes) {
  bool gathers = !strcmp(contest, "all-gather"), spreads = !strcmp(contest, "broadcast");
  bool checked = bytes <= LONGEST_CHECKED && !gathers && !spreads;
  job.count = bytes / sizeof(double), job.input = vector(bytes), job.output = vector(bytes);
  for (int i = 0; checked && i < job.count; i++) job.input[i] = job.rank + i;

  double ours = timed(gathers ? all_gather : spreads ? broadcast : all_reduce, &job);
  for (int i = 0; checked && i < job.count; i++)
    if (job.output[i] != job.ranks * (i + (job.ranks - 1) / 2.0)) puts("a wrong sum"), exit(1);
  double model = timed(gathers ? mpi_all_gather : spreads ? mpi_broadcast : mpi_all_reduce, &job);
  double grid = job.ranks == 288 && !gathers && !spreads ? timed(grids_scheme, &job) : 0;

  if (job.rank == 0) {
    printf("%-10s %5d %9zu %9.1f %9.1f %6.2f", contest, job.ranks, bytes, ours, model, model / ours);
    printf(grid ? " %9.1f %6.2f\n" : "\n", grid, grid / ours);
  }
  if (bytes <= LONGEST_CHECKED) free(job.input), free(job.output);
  else SMPI_SHARED_FREE(job.input), SMPI_SHARED_FREE(job.output);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  Job job;
  Wire *wire = calloc(1, sizeof *wire);
  MPI_Comm_dup(MPI_COMM_WORLD, &wire->comm);
  MPI_Comm_rank(wire->comm, &job.rank);
  MPI_Comm_size(wire->comm, &job.ranks);
  ringfold_callbacks callbacks = {.context = wire, .send = start_send, .receive = start_receive,
                                  .test = test, .cancel_receive = give_up, .forget_send = give_up,
                                  .idle = idle};
  check(ringfold_comm_from_callbacks(&callbacks, job.rank, job.ranks, &job.ringfold));
  if (!strcmp(argv[1], "relay")) check(ringfold_comm_set_rule(job.ringfold, RINGFOLD_RELAY));
  if (!strcmp(argv[1], "exact")) check(ringfold_comm_set_rule(job.ringfold, RINGFOLD_EXACT));
  for (int size = 2; size < argc; size++) race(job, argv[1], atol(argv[size]));
  check(ringfold_comm_free(&job.ringfold));
  MPI_Finalize();
}
