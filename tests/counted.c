/* Short calls whose instructions callgrind counts on rank 0. That rank comes last, so it need not wait. */
#include <mpi.h>
#include <ringfold.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

enum { SHAPES = 64, SAMPLES = 5, MOST_RANKS = 8 };

static int rank, ranks;

/* The other ranks say when they are about to call, and have a moment to do so. */
static void let_the_others_go_first(void) {
  if (rank > 0) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  for (int peer = 1; rank == 0 && peer < ranks; peer++)
    MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) usleep(40000);
}

#define COUNT(name, call)                             \
  for (int i = 0; i < SHAPES + SAMPLES; i++) {        \
    if (i >= SHAPES) let_the_others_go_first();       \
    CALLGRIND_ZERO_STATS;                             \
    CALLGRIND_TOGGLE_COLLECT;                         \
    call;                                             \
    CALLGRIND_TOGGLE_COLLECT;                         \
    if (i >= SHAPES) CALLGRIND_DUMP_STATS_AT(name);   \
  }

static void add(void *a, void *b, int *count, MPI_Datatype *type) { *(double *)b += *(double *)a; }

int main(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Op own;
  MPI_Request pending;
  ringfold_comm *comm;
  ringfold_request *request;
  double in[SHAPES] = {1}, out[SHAPES];
  int counts[MOST_RANKS], places[MOST_RANKS];
  MPI_Init(NULL, NULL), MPI_Comm_rank(world, &rank), MPI_Comm_size(world, &ranks);
  MPI_Op_create(add, 1, &own);
  for (int peer = 0; peer < MOST_RANKS; peer++) counts[peer] = 1, places[peer] = peer;
  ringfold_comm_from_mpi(world, &comm);
  CALLGRIND_START_INSTRUMENTATION;
  COUNT("all-reduce", MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, world));
  COUNT("shapes", MPI_Allreduce(in, out, 1 + (i + 30) % SHAPES, MPI_INT8_T, MPI_SUM, world));
  COUNT("user-op", MPI_Allreduce(in, out, 1, MPI_DOUBLE, own, world));
  COUNT("maxloc", MPI_Allreduce(in, out, 1, MPI_DOUBLE_INT, MPI_MAXLOC, world));
  COUNT("all-gatherv", MPI_Allgatherv(in, 1, MPI_DOUBLE, out, counts, places, MPI_DOUBLE, world));
  COUNT("barrier", MPI_Barrier(world));
  COUNT("all-to-all", MPI_Alltoall(in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, world));
  COUNT("non-blocking", MPI_Iallreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, world, &pending);
        MPI_Wait(&pending, MPI_STATUS_IGNORE));
  COUNT("start-and-wait", ringfold_iallreduce(comm, in, out, 1, RINGFOLD_DOUBLE, RINGFOLD_SUM, &request);
        ringfold_wait(&request));
  ringfold_comm_free(&comm), MPI_Op_free(&own);
  return MPI_Finalize();
}
