// Times a collective on a simulated cluster, by ringfold or by SimGrid's MPI: see scripts/simulate.
//
//   cluster ringfold|mpi CONTEST BYTES...
//
// Ranks take turns on one thread, and share one address space and one simulated clock.
#include <math.h>
#include <mpi.h>
#include <ringfold.h>
#include <simgrid/engine.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_TRANSFERS = 1 << 14 };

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
  // The count is that of a chunk, where there are any.
  int rank, ranks, count;
  bool checked;
  double *input, *output;
} Job;

typedef void Contender(const Job *);

typedef struct {
  const char *name;
  int rule;
  Contender *ours, *model;
  // Whether each buffer holds a chunk for each rank, or only one.
  bool is_input_whole, is_output_whole;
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

// Completes the first transfer that is done. SimGrid's MPI_Waitany alone would do the same, but for each one that is
// done it searches a list of all the job's messages.
static void idle(void *context) {
  Wire *wire = context;
  int completed = false;
  for (int i = 0; i < wire->used; i++) {
    if (wire->requests[i] != MPI_REQUEST_NULL) MPI_Test(&wire->requests[i], &completed, MPI_STATUS_IGNORE);
    if (completed) return;
  }
  MPI_Waitany(wire->used, wire->requests, &completed, MPI_STATUS_IGNORE);
}

// Only a communicator that is freed withdraws anything, and the job ends with it.
static void give_up(void *wire, size_t ticket) { (void)wire, (void)ticket; }

static void all_reduce(const Job *job) {
  check(ringfold_allreduce(job->ringfold, job->input, job->output, job->count, RINGFOLD_DOUBLE,
                           RINGFOLD_SUM));
}

static void all_gather(const Job *job) {
  check(ringfold_allgather(job->ringfold, job->input, job->output, job->count, RINGFOLD_DOUBLE));
}

static void reduce_scatter(const Job *job) {
  check(ringfold_reduce_scatter(job->ringfold, job->input, job->output, job->count, RINGFOLD_DOUBLE,
                                RINGFOLD_SUM));
}

static void all_to_all(const Job *job) {
  check(ringfold_alltoall(job->ringfold, job->input, job->output, job->count, RINGFOLD_DOUBLE));
}

static void broadcast(const Job *job) {
  check(ringfold_bcast(job->ringfold, job->output, job->count, RINGFOLD_DOUBLE, 0));
}

static void mpi_all_reduce(const Job *job) {
  MPI_Allreduce(job->input, job->output, job->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void mpi_all_gather(const Job *job) {
  MPI_Allgather(job->input, job->count, MPI_DOUBLE, job->output, job->count, MPI_DOUBLE, MPI_COMM_WORLD);
}

// SimGrid has a choice of algorithms only for this form.
static void mpi_reduce_scatter(const Job *job) {
  int counts[job->ranks];
  for (int rank = 0; rank < job->ranks; rank++) counts[rank] = job->count;
  MPI_Reduce_scatter(job->input, job->output, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void mpi_all_to_all(const Job *job) {
  MPI_Alltoall(job->input, job->count, MPI_DOUBLE, job->output, job->count, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void mpi_broadcast(const Job *job) {
  MPI_Bcast(job->output, job->count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static double term(int rank, int index) { return (rank + 1.0) * (index + 1); }

static double summed(const Job *job, int index) { return term(job->ranks, index) * job->ranks / 2; }

static double scattered(const Job *job, int index) { return summed(job, job->rank * job->count + index); }

static double gathered(const Job *job, int index) { return term(index / job->count, index % job->count); }

static double transposed(const Job *job, int index) {
  return term(index / job->count, job->rank * job->count + index % job->count);
}

static double from_root(const Job *job, int index) { return (void)job, term(0, index); }

// No partial sum decides an infinite one, so every element is summed again.
static double infinite(const Job *job, int index) { return (void)job, (void)index, INFINITY; }

static const Contest CONTESTS[] = {
    {"ordered", RINGFOLD_ORDERED, all_reduce, mpi_all_reduce, false, false, summed},
    {"relay", RINGFOLD_RELAY, all_reduce, mpi_all_reduce, false, false, summed},
    {"exact", RINGFOLD_EXACT, all_reduce, mpi_all_reduce, false, false, summed},
    {"undecided", RINGFOLD_EXACT, all_reduce, mpi_all_reduce, false, false, infinite},
    {"broadcast", RINGFOLD_ORDERED, broadcast, mpi_broadcast, false, false, from_root},
    {"all-gather", RINGFOLD_ORDERED, all_gather, mpi_all_gather, false, true, gathered},
    {"reduce-scatter", RINGFOLD_ORDERED, reduce_scatter, mpi_reduce_scatter, true, false, scattered},
    {"all-to-all", RINGFOLD_ORDERED, all_to_all, mpi_all_to_all, true, true, transposed},
};

static double *vector(const Job *job, int count) {
  return job->checked ? malloc(count * sizeof(double)) : SMPI_SHARED_MALLOC(count * sizeof(double));
}

static void release(const Job *job, double *vector) {
  if (job->checked) free(vector);
  else SMPI_SHARED_FREE(vector);
}

// The library's clock. By the host's, a call takes minutes, and ranks would spend messages on asking why.
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  double now = simgrid_get_clock();
  *time = (struct timespec){now, fmod(now, 1) * 1e9};
  return (void)clock, 0;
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

// `bytes` are those of the longer buffer, rounded down to equal chunks of at least one element.
static void race(Job job, const Contest *contest, Contender *contender, size_t bytes) {
  const char *mib = getenv("CHECKED_MIB");
  int chunks = contest->is_input_whole || contest->is_output_whole ? job.ranks : 1;
  job.checked = bytes * job.ranks <= (size_t)(mib ? atol(mib) : CHECKED_MIB) << 20;
  job.count = fmax(1, bytes / sizeof(double) / chunks);
  int inputs = job.count * (contest->is_input_whole ? chunks : 1);
  int outputs = job.count * (contest->is_output_whole ? chunks : 1);
  job.input = vector(&job, inputs), job.output = vector(&job, outputs);
  bool is_source = contest->ours == broadcast && job.rank == 0;
  for (int i = 0; job.checked && i < inputs; i++) job.input[i] = term(job.rank, i);
  for (int i = 0; job.checked && i < outputs; i++) job.output[i] = is_source ? term(0, i) : -1;
  for (int i = 0; contest->result == infinite && i < inputs; i++) job.input[i] = INFINITY;

  // Some of SimGrid's algorithms look for nodes in their first call, which is not held against them.
  if (contender == contest->model) contender(&job);
  double microseconds = timed(contender, &job);
  for (int i = 0; job.checked && i < outputs; i++) {
    if (job.output[i] == contest->result(&job, i)) continue;
    fprintf(stderr, "%s: rank %d has a wrong element %d of %d\n", contest->name, job.rank, i, outputs);
    exit(1);
  }
  sleep_until_next_second();
  if (job.rank == 0) printf("%zu %.1f %s\n", bytes, microseconds, job.checked ? "yes" : "no"), fflush(stdout);
  release(&job, job.input), release(&job, job.output);
}

static const Contest *contest_named(const char *name) {
  for (size_t i = 0; i < sizeof CONTESTS / sizeof *CONTESTS; i++)
    if (!strcmp(name, CONTESTS[i].name)) return &CONTESTS[i];
  fprintf(stderr, "%s is not a contest\n", name);
  exit(2);
}

static ringfold_comm *connect(const Job *job, int rule) {
  ringfold_comm *comm;
  ringfold_callbacks callbacks = {.context = calloc(1, sizeof(Wire)), .send = start_send, .receive = start_receive,
                                  .test = test, .cancel_receive = give_up, .forget_send = give_up,
                                  .idle = idle, .release = free};
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Get_processor_name(host, &(int){0});
  // The platform names its nodes n0, n1 and so on.
  check(ringfold_comm_from_callbacks_with(&callbacks, job->rank, job->ranks, atoi(host + 1), NULL, &comm));
  check(ringfold_comm_set_rule(comm, rule));
  return comm;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  Job job = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  const Contest *contest = contest_named(argv[2]);
  Contender *contender = !strcmp(argv[1], "ringfold") ? contest->ours : contest->model;
  if (contender == contest->ours) job.ringfold = connect(&job, contest->rule);
  for (int size = 3; size < argc; size++) race(job, contest, contender, atol(argv[size]));
  if (job.ringfold) check(ringfold_comm_free(&job.ringfold));
  MPI_Finalize();
}
