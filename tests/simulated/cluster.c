// Times ringfold beside SimGrid's model of Open MPI, on a simulated cluster: see scripts/simulate.
//
//   cluster CONTEST BYTES...
//
// Ranks take turns on one thread, and share one address space and one simulated clock.
#include <math.h>
#include <mpi.h>
#include <ringfold.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_TRANSFERS = 1 << 14 };

// Above ringfold's tags. A communicator for each would cost SimGrid a message for each pair of ranks.
enum { GRIDS_TAG = 1 << 15 };

// The default for CHECKED_MIB: what all ranks' copies of a vector may take together. Ranks share
// the pages of a longer one, whose result then cannot be checked.
enum { CHECKED_MIB = 300 };

// Polling costs simulated time, so `test` only reads what `idle` has waited for.
typedef struct {
  int used;
  MPI_Request requests[MOST_TRANSFERS];
  bool taken[MOST_TRANSFERS];
} Wire;

typedef struct {
  ringfold_comm *ringfold;
  int rank, ranks, count;
  bool checked;
  double *input, *output;
} Job;

typedef void Contender(const Job *);

typedef struct {
  const char *name;
  int rule;
  Contender *ours, *model;
  double (*result)(const Job *, int index);
} Contest;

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
  return MPI_Isend(data, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, take(wire, ticket));
}

static int start_receive(void *wire, int from, int tag, void *data, size_t bytes, size_t *ticket) {
  return MPI_Irecv(data, bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, take(wire, ticket));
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
      MPI_Sendrecv(job->input, chunk, MPI_DOUBLE, next, GRIDS_TAG, job->output, chunk, MPI_DOUBLE,
                   last, GRIDS_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static double term(int rank, int index) { return (rank + 1.0) * (index + 1); }

static double summed(const Job *job, int index) { return term(job->ranks, index) * job->ranks / 2; }

static double gathered(const Job *job, int index) {
  int each = job->count / job->ranks;
  return term(index / each, index % each);
}

static double from_root(const Job *job, int index) { return (void)job, term(0, index); }

static const Contest CONTESTS[] = {
    {"ordered", RINGFOLD_ORDERED, all_reduce, mpi_all_reduce, summed},
    {"relay", RINGFOLD_RELAY, all_reduce, mpi_all_reduce, summed},
    {"exact", RINGFOLD_EXACT, all_reduce, mpi_all_reduce, summed},
    {"all-gather", RINGFOLD_ORDERED, all_gather, mpi_all_gather, gathered},
    {"broadcast", RINGFOLD_ORDERED, broadcast, mpi_broadcast, from_root},
};

static double *vector(const Job *job, int count) {
  return job->checked ? malloc(count * sizeof(double)) : SMPI_SHARED_MALLOC(count * sizeof(double));
}

static void release(const Job *job, double *vector) {
  if (job->checked) free(vector);
  else SMPI_SHARED_FREE(vector);
}

static double sleep_until_next_second(void) {
  double now = MPI_Wtime(), then = floor(now + 0.01) + 1;
  long nanoseconds = lround((then - now) * 1e9), billion = 1000000000;
  struct timespec pause = {nanoseconds / billion, nanoseconds % billion};
  nanosleep(&pause, NULL);
  return then;
}

// Microseconds from a common start until the last rank is done. The links carry nothing else.
static double timed(Contender *contender, const Job *job) {
  static double last_finish;
  double start = sleep_until_next_second();
  contender(job);
  last_finish = MPI_Wtime();
  sleep_until_next_second();
  return (last_finish - start) * 1e6;
}

static double timed_and_checked(const Contest *contest, Contender *contender, const Job *job) {
  if (!job->checked) return timed(contender, job);
  bool is_source = contest->ours == broadcast && job->rank == 0;
  for (int i = 0; i < job->count; i++) job->output[i] = is_source ? term(0, i) : -1;
  double microseconds = timed(contender, job);
  for (int i = 0; i < job->count; i++) {
    if (job->output[i] == contest->result(job, i)) continue;
    fprintf(stderr, "%s: %s gave rank %d a wrong element %d of %d\n", contest->name,
            contender == contest->ours ? "ringfold" : "the model", job->rank, i, job->count);
    abort();
  }
  return microseconds;
}

// An all-gather's `bytes` are those of its result, rounded down to equal shares.
static void race(Job job, const Contest *contest, size_t bytes) {
  const char *mib = getenv("CHECKED_MIB");
  int shares = contest->ours == all_gather ? job.ranks : 1, inputs = bytes / sizeof(double) / shares;
  job.checked = bytes * job.ranks <= (size_t)(mib ? atol(mib) : CHECKED_MIB) << 20;
  job.count = inputs * shares;
  job.input = vector(&job, inputs), job.output = vector(&job, job.count);
  for (int i = 0; job.checked && i < inputs; i++) job.input[i] = term(job.rank, i);

  double ours = timed_and_checked(contest, contest->ours, &job);
  double model = timed_and_checked(contest, contest->model, &job);
  double grid = job.ranks == 288 && contest->ours == all_reduce ? timed(grids_scheme, &job) : 0;
  if (job.rank == 0) {
    printf("%-10s %5d %9zu %7s %9.1f %9.1f %6.2f", contest->name, job.ranks,
           job.count * sizeof(double), job.checked ? "yes" : "no", ours, model, model / ours);
    printf(grid ? " %9.1f %6.2f\n" : "\n", grid, grid / ours);
    fflush(stdout);
  }
  release(&job, job.input), release(&job, job.output);
}

static const Contest *contest_named(const char *name) {
  for (size_t i = 0; i < sizeof CONTESTS / sizeof *CONTESTS; i++)
    if (!strcmp(name, CONTESTS[i].name)) return &CONTESTS[i];
  fprintf(stderr, "%s is not a contest\n", name);
  exit(2);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  Job job;
  Wire *wire = calloc(1, sizeof *wire);
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  ringfold_callbacks callbacks = {.context = wire, .send = start_send, .receive = start_receive,
                                  .test = test, .cancel_receive = give_up, .forget_send = give_up,
                                  .idle = idle};
  check(ringfold_comm_from_callbacks(&callbacks, job.rank, job.ranks, &job.ringfold));
  const Contest *contest = contest_named(argv[1]);
  check(ringfold_comm_set_rule(job.ringfold, contest->rule));
  // The model looks for nodes in its first broadcast, which is not held against it.
  double nothing = 0;
  MPI_Bcast(&nothing, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  for (int size = 2; size < argc; size++) race(job, contest, atol(argv[size]));
  check(ringfold_comm_free(&job.ringfold));
  MPI_Finalize();
}
