/* Each form of a collective gives the same bytes on a GPU as its blocking form does on the host, holes included. */
#include "../support/suite.h"
#include "buffers.h"

#define WORLD MPI_COMM_WORLD
#define D MPI_DOUBLE

typedef enum { BLOCKING, STARTED, PERSISTENT, FORMS } Form;
enum { CALLS = 11 };

static MPI_Comm ring;
static MPI_Datatype spaced;

/* The drop-in has the persistent forms even where mpi.h lacks them. */
#define CALL(Name, name, ...)                                    \
  (form == BLOCKING  ? MPI_##Name(__VA_ARGS__)                   \
   : form == STARTED ? MPI_I##name(__VA_ARGS__, request)         \
                     : ((int (*)())dlsym(RTLD_DEFAULT, "MPI_" #Name "_init"))(__VA_ARGS__, MPI_INFO_NULL, request))

/* Each buffer has room for 2n + 2 doubles for each rank. */
static void make(int call, Form form, void *in, void *out, int n, MPI_Request *request) {
  static int counts[64], places[64], bytes[64];
  static MPI_Datatype dense[64], holed[64];
  FOR(r, ranks) {
    counts[r] = n + (r + rank) % 2, places[r] = (ranks - 1 - r) * (2 * n + 2), bytes[r] = places[r] * sizeof(double);
    dense[r] = D, holed[r] = spaced;
  }
  switch (call) {
    case 0: CALL(Alltoall, alltoall, in, n, D, out, n, D, WORLD); break;
    case 1: CALL(Alltoall, alltoall, MPI_IN_PLACE, 0, D, out, n, D, WORLD); break;
    case 2: CALL(Alltoallv, alltoallv, in, counts, places, D, out, counts, places, D, WORLD); break;
    case 3: CALL(Alltoallw, alltoallw, in, counts, bytes, holed, out, counts, bytes, dense, WORLD); break;
    case 4: CALL(Neighbor_alltoall, neighbor_alltoall, in, n, D, out, n, D, ring); break;
    case 5: CALL(Neighbor_allgather, neighbor_allgather, in, n, D, out, n, D, ring); break;
    case 6: CALL(Allreduce, allreduce, in, out, n, D, MPI_SUM, WORLD); break;
    case 7: CALL(Reduce_scatter_block, reduce_scatter_block, in, out, n, D, MPI_SUM, WORLD); break;
    case 8: CALL(Scan, scan, in, out, n, D, MPI_SUM, WORLD); break;
    case 9: CALL(Bcast, bcast, out, n, D, 1, WORLD); break;
    case 10: CALL(Allgather, allgather, in, n, D, out, n, D, WORLD); break;
  }
}

static double *numbers(size_t count, int seed) {
  double *values = malloc(count * sizeof(double));
  for (size_t i = 0; i < count; i++) values[i] = 1 / (1.0 + (i * 31 + rank * 7 + seed) % 1009);
  return values;
}

static Buffer copy_of(const double *values, Kind kind, size_t bytes) {
  Buffer buffer = allocate(kind, bytes);
  CUDA(cudaMemcpy(buffer.data, values, bytes, cudaMemcpyDefault));
  return buffer;
}

/* Unless they block, all the calls are in flight at once. */
static void compare(Kind kind, int n) {
  size_t count = ranks * (2L * n + 2), bytes = count * sizeof(double);
  double *input = numbers(count, 0), *before = numbers(count, 5), *wanted[CALLS];
  FOR(call, CALLS) make(call, BLOCKING, input, wanted[call] = numbers(count, 5), n, NULL);
  FOR(form, FORMS) {
    Buffer in = copy_of(input, kind, bytes), out[CALLS];
    MPI_Request requests[CALLS];
    FOR(call, CALLS) out[call] = copy_of(before, kind, bytes);
    FOR(call, CALLS) make(call, form, in.data, out[call].data, n, requests + call);
    if (form == PERSISTENT) MPI_Startall(CALLS, requests);
    if (form != BLOCKING) MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
    FOR(call, CALLS) {
      CHECK(holds(out[call], (char *)wanted[call], bytes));
      if (form == PERSISTENT) MPI_Request_free(requests + call);
      release(out[call]);
    }
    release(in);
  }
  FOR(call, CALLS) free(wanted[call]);
  free(input), free(before);
}

static void set_up(void) {
  open_gpu();
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
  MPI_Type_create_resized(D, 0, 2 * sizeof(double), &spaced), MPI_Type_commit(&spaced);
}

static void compare_lengths(Kind kind) { FOR(i, 3) compare(kind, (int[]){1, 3001, 300007}[i]); }

static void plain(void) { compare_lengths(PLAIN); }
static void managed(void) { compare_lengths(MANAGED); }
static void mixed(void) { compare_lengths((Kind[]){INTERIOR, PAGEABLE, POOL}[rank % 3]); }

int main(void) {
  const Test tests[] = {TEST(set_up), TEST(plain), TEST(managed), TEST(mixed)};
  return run_suite(tests, LENGTH(tests));
}
