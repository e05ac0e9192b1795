// The C API on a GPU. Each call, whether it blocks, is enqueued or is replayed, must give the bytes that it gives on the host.
//
//   api THREADS    or    mpirun api
#include "../support/noise.h"
#include "ranks.cuh"

enum { D = RINGFOLD_DOUBLE, SUM = RINGFOLD_SUM };
enum Form { BLOCKING, ENQUEUED, REPLAYED };

// Makes a call on two buffers, in a stream if it is given one.
using Call = std::function<int(double *, double *, cudaStream_t)>;
#define CALL(name, ...)                                                                                       \
  [&](double *x, double *y, cudaStream_t s) {                                                                 \
    return s ? ringfold_enqueue_##name(comm, __VA_ARGS__, s) : ringfold_##name(comm, __VA_ARGS__);            \
  }

__global__ void dawdle(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}

struct Bench {
  Rank self;
  // Two buffers of so many doubles, one after the other.
  size_t count;
  double *device, *pinned;

  void compare(const Call &call, Form form) const {
    size_t bytes = 2 * count * sizeof(double);
    auto enqueue = [&] { OK(call(device, device + count, self.stream)); };
    cudaGraphExec_t graph = form == REPLAYED ? self.capture(enqueue) : nullptr;
    FOR(round, form == REPLAYED ? 2 : 1) {
      std::vector<double> host(2 * count);
      FOR(i, 2 * count) pinned[i] = host[i] = int64_t(noise(self.rank + 100 * round, i)) * 0x1p-60;
      OK(call(&host[0], &host[count], nullptr));
      CUDA(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyDefault, self.stream));
      if (form == BLOCKING) OK(call(device, device + count, nullptr));
      else if (form == ENQUEUED) enqueue();
      else CUDA(cudaGraphLaunch(graph, self.stream));
      CUDA(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDefault, self.stream));
      self.drain();
      OK(ringfold_comm_poll(self.comm));
      CHECK(!memcmp(pinned, host.data(), bytes));
    }
    if (graph) CUDA(cudaGraphExecDestroy(graph));
  }
};

static void collectives(Bench bench, size_t n) {
  ringfold_comm *comm = bench.self.comm;
  int rank = bench.self.rank, ranks = bench.self.ranks, root = ranks - 1;
  bench.count = (n + ranks + 1) * ranks;
  // Uneven chunks, backwards and with gaps.
  std::vector<size_t> counts(ranks), offsets(ranks), between(ranks);
  FOR(r, ranks) counts[r] = n + r, offsets[r] = (ranks - 1 - r) * (n + ranks + 1), between[r] = n + (r + rank) % 2;
  const size_t *c = counts.data(), *o = offsets.data(), *b = between.data();
  const Call calls[] = {
      CALL(allreduce, x, y, n * ranks, D, SUM),
      CALL(allreduce, RINGFOLD_IN_PLACE, y, n * ranks, D, SUM),
      CALL(reduce, x, y, n * ranks, D, SUM, root),
      CALL(scan, x, y, n * ranks, D, SUM),
      CALL(exscan, RINGFOLD_IN_PLACE, y, n * ranks, D, SUM),
      CALL(reduce_scatter, x, y, n, D, SUM),
      CALL(reduce_scatterv, x, RINGFOLD_IN_PLACE, c, D, SUM),
      CALL(bcast, x, n * ranks, D, root),
      CALL(allgather, x, y, n, D),
      CALL(allgatherv, RINGFOLD_IN_PLACE, y, c, o, D),
      CALL(gather, x, y, n, D, root),
      CALL(gatherv, x, c[rank], y, c, o, D, root),
      CALL(scatter, x, y, n, D, root),
      CALL(scatterv, x, c, o, y, c[rank], D, root),
      CALL(alltoall, RINGFOLD_IN_PLACE, y, n, D),
      CALL(alltoallv, x, b, o, y, b, o, D),
  };
  for (const Call &call : calls)
    for (Form form : {BLOCKING, ENQUEUED, REPLAYED}) bench.compare(call, form);

  // Only the stream-ordered forms put their result on the device. One rank has no terms.
  size_t terms = rank == 1 ? 0 : n;
  const Call totals[] = {
      CALL(exact_sum, x, y, terms, D),
      CALL(exact_dot, x, y, y + n, terms / 2, RINGFOLD_COMPLEX_DOUBLE),
      CALL(exact_norm2, x, y, terms, D),
      [&](double *, double *, cudaStream_t s) { return s ? ringfold_enqueue_barrier(comm, s) : ringfold_barrier(comm); },
  };
  for (const Call &call : totals)
    for (Form form : {ENQUEUED, REPLAYED}) bench.compare(call, form);

  // These have no stream-ordered form. The totals come to the host, and go on from there.
  ringfold_op op;
  auto subtract = [](const void *left, void *right, size_t count, void *) {
    FOR(i, count) ((double *)right)[i] = ((const double *)left)[i] - ((double *)right)[i];
    return 0;
  };
  OK(ringfold_op_create(subtract, nullptr, sizeof(double), &op));
  Call own_op = [&](double *x, double *y, cudaStream_t) {
    ringfold_request *request;
    return ringfold_iallreduce(comm, x, y, n, D, op, &request) || ringfold_wait(&request);
  };
  Call several = [&](double *x, double *y, cudaStream_t) {
    const ringfold_terms list[] = {{RINGFOLD_TOTAL_DOT, x, y}, {RINGFOLD_TOTAL_SUM, x}, {RINGFOLD_TOTAL_NORM2, y}};
    double results[3];
    return ringfold_exact_totals(comm, 3, list, results, terms, D) ||
           ringfold_allreduce(comm, results, y, 3, D, RINGFOLD_MAX);
  };
  for (const Call &call : {own_op, several}) bench.compare(call, BLOCKING);
  OK(ringfold_op_free(&op));
}

static void halos(Bench bench, int edge) {
  int ranks = bench.self.ranks, rows = ranks % 2 ? 1 : 2;
  const int grid[] = {rows, 1, ranks / rows};
  const size_t side = edge, extents[] = {side * rows, side, side * ranks / rows};
  const int widths[] = {1, 2, 1}, periodic[] = {1, 1, 0};
  ringfold_comm *comm;
  ringfold_partition *lattice;
  ringfold_transfer *halo;
  OK(ringfold_comm_with_grid(bench.self.comm, 3, grid, &comm));
  OK(ringfold_comm_set_stream(comm, bench.self.stream));
  OK(ringfold_partition_blocked(comm, 3, extents, &lattice));
  OK(ringfold_transfer_halo(comm, lattice, widths, periodic, true, 3, D, &halo));
  OK(ringfold_partition_free(&lattice));
  bench.self.comm = comm, bench.count = 3 * (edge + 2) * (edge + 4) * (edge + 2);
  for (const Call &call : {Call(CALL(transfer_run, halo, x, y)), Call(CALL(transfer_run, halo, RINGFOLD_IN_PLACE, y))})
    for (Form form : {BLOCKING, ENQUEUED, REPLAYED}) bench.compare(call, form);
  OK(ringfold_transfer_free(&halo));
  OK(ringfold_comm_free(&comm));
}

// The host goes on while the stream is still busy with earlier work.
static void no_waiting(Bench bench) {
  const Rank &self = bench.self;
  dawdle<<<1, 1, 0, self.stream>>>(0), self.drain();
  OK(ringfold_barrier(self.comm));
  if (self.rank == 0) dawdle<<<1, 1, 0, self.stream>>>(400000000);
  FOR(call, 20) OK(ringfold_enqueue_allreduce(self.comm, RINGFOLD_IN_PLACE, bench.device, 1, D, SUM, self.stream));
  CHECK(cudaStreamQuery(self.stream) == cudaErrorNotReady);
  self.drain();
}

static void failures(Bench bench) {
  const Rank &self = bench.self;
  ringfold_comm *comm;
  double pageable = 0;
  OK(ringfold_comm_split(self.comm, 0, 0, &comm));
  REFUSED(ringfold_enqueue_bcast(comm, &pageable, 1, D, 0, self.stream), "device or managed memory");
  int status = ringfold_enqueue_allreduce(comm, RINGFOLD_IN_PLACE, bench.device, 1 + self.rank, D, SUM, self.stream);
  self.drain();
  CHECK(status == RINGFOLD_SUCCESS && ringfold_comm_poll(comm) != RINGFOLD_SUCCESS);
  OK(ringfold_comm_free(&comm));
}

static size_t free_memory(const Rank &self) {
  size_t left, total;
  OK(ringfold_barrier(self.comm));
  CUDA(cudaMemGetInfo(&left, &total));
  OK(ringfold_barrier(self.comm));
  return left;
}

// Memory is free as soon as the program frees it: if it was never registered, and once it no longer is.
static void lending(Bench bench) {
  enum { PLAIN, REGISTERED, PERSISTENT };
  ringfold_comm *comm = bench.self.comm;
  bench.count = 1500001;
  bench.compare(CALL(allreduce, x, y, bench.count, D, SUM), BLOCKING);
  for (int way : {PLAIN, REGISTERED, PERSISTENT}) {
    size_t before = free_memory(bench.self);
    ringfold_registration *registration;
    ringfold_request *request;
    double *own = bench.device = bench.self.allocate(32 << 20);
    if (way == REGISTERED) OK(ringfold_register(comm, own, 256 << 20, &registration));
    OK(ringfold_allreduce_init(comm, own, own + bench.count, bench.count, D, SUM, &request));
    auto sum = [&](double *x, double *y, cudaStream_t) {
      if (way != PERSISTENT || x != own) return ringfold_allreduce(comm, x, y, bench.count, D, SUM);
      return ringfold_start(comm, &request) + ringfold_wait(&request);
    };
    FOR(round, 2) bench.compare(sum, BLOCKING);
    bench.compare(CALL(alltoall, x, y, bench.count / bench.self.ranks, D), BLOCKING);
    OK(ringfold_request_free(&request));
    OK(way == REGISTERED ? ringfold_deregister(comm, &registration) : ringfold_barrier(comm));
    CUDA(cudaFree(own));
    CHECK(free_memory(bench.self) + (64 << 20) > before);
  }
}

int main(int, char **argv) {
  return run_ranks(argv, [](Rank self) {
    enum { MOST = 4 << 20 };
    Bench bench = {self, 0, self.allocate(MOST)};
    CUDA(cudaMallocHost(&bench.pinned, MOST * sizeof(double)));
    for (int n : {2, 5000, 700001 / self.ranks}) collectives(bench, n);
    halos(bench, 3), halos(bench, 50), no_waiting(bench), failures(bench), lending(bench);
  });
}
