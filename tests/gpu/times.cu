// Times the C API on a GPU: the median over rounds of the slowest rank's time, until its stream is idle.
//
//   times THREADS    or    mpirun times
//
// Among threads, NCCL_LIBRARY may name a libnccl.so that is timed beside it.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>

#include "ranks.cuh"

enum { D = RINGFOLD_DOUBLE, SUM = RINGFOLD_SUM, MOST_BYTES = 256 << 20 };
#define REPORT(...) (self.rank == 0 ? (void)(printf(__VA_ARGS__), fflush(stdout)) : (void)0)

__global__ void produce(double *x, const double *y) { *x = *y / 8 + 1; }

static double microseconds(const Rank &self, int rounds, std::function<void()> work) {
  std::vector<double> times(rounds + 3);
  for (double &time : times) {
    OK(ringfold_barrier(self.comm));
    auto start = std::chrono::steady_clock::now();
    work(), self.drain();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  OK(ringfold_barrier(self.comm));
  OK(ringfold_allreduce(self.comm, RINGFOLD_IN_PLACE, times.data(), times.size(), D, RINGFOLD_MAX));
  std::sort(times.begin() + 3, times.end());
  return times[3 + rounds / 2];
}

// A sum of so many doubles in the rank's stream, unless there is no NCCL.
static std::function<void(double *, double *, size_t)> nccl(const Rank &self) {
  enum { NCCL_DOUBLE = 8, NCCL_SUM = 0 };
  struct Id {
    char bytes[128];
  } id;
  if (!self.is_thread || !getenv("NCCL_LIBRARY")) return nullptr;
  void *library = dlopen(getenv("NCCL_LIBRARY"), RTLD_NOW), *comm;
  CHECK(library != nullptr);
  if (self.rank == 0) CHECK(!((int (*)(Id *))dlsym(library, "ncclGetUniqueId"))(&id));
  OK(ringfold_bcast(self.comm, &id, sizeof id, RINGFOLD_UINT8, 0));
  CHECK(!((int (*)(void **, int, Id, int))dlsym(library, "ncclCommInitRank"))(&comm, self.ranks, id, self.rank));
  auto sum = (int (*)(void *, void *, size_t, int, int, void *, cudaStream_t))dlsym(library, "ncclAllReduce");
  return [=](double *x, double *y, size_t count) { CHECK(!sum(x, y, count, NCCL_DOUBLE, NCCL_SUM, comm, self.stream)); };
}

static void halo(const Rank &self, double *x, double *y) {
  const int grid[] = {1, 1, self.ranks / 2, 2}, ones[] = {1, 1, 1, 1};
  const size_t extents[] = {16, 16, 16ul * grid[2], 16ul * grid[3]};
  ringfold_comm *comm;
  ringfold_partition *lattice;
  ringfold_transfer *halo;
  OK(ringfold_comm_with_grid(self.comm, 4, grid, &comm));
  OK(ringfold_comm_set_stream(comm, self.stream));
  OK(ringfold_partition_blocked(comm, 4, extents, &lattice));
  OK(ringfold_transfer_halo(comm, lattice, ones, ones, false, 12, RINGFOLD_COMPLEX_DOUBLE, &halo));
  OK(ringfold_partition_free(&lattice));
  for (void *part : {(void *)x, RINGFOLD_IN_PLACE}) {
    double blocking = microseconds(self, 41, [&] { OK(ringfold_transfer_run(comm, halo, part, y)); });
    double enqueued = microseconds(self, 11, [&] { OK(ringfold_enqueue_transfer_run(comm, halo, part, y, self.stream)); });
    REPORT("halo of 16^4 spinors, %s: %.1f us; enqueued %.1f\n", part == x ? "out of place" : "in place", blocking, enqueued);
  }
  OK(ringfold_transfer_free(&halo));
  OK(ringfold_comm_free(&comm));
}

static void times(Rank self) {
  enum { STEPS = 30 };
  double *x = self.allocate(MOST_BYTES / 8), *y = self.allocate(MOST_BYTES / 8);
  for (double *buffer : {x, y}) CUDA(cudaMemsetAsync(buffer, 0, MOST_BYTES, self.stream));
  produce<<<1, 1, 0, self.stream>>>(x, y), self.drain();
  auto sum = [&](size_t count) { OK(ringfold_allreduce(self.comm, x, y, count, D, SUM)); };
  auto enqueue = [&](size_t count) { OK(ringfold_enqueue_allreduce(self.comm, x, y, count, D, SUM, self.stream)); };
  auto replayed = [&](std::function<void()> call) {
    cudaGraphExec_t graph = self.capture([&] { FOR(step, STEPS) produce<<<1, 1, 0, self.stream>>>(x, y), call(); });
    double time = microseconds(self, 11, [&] { CUDA(cudaGraphLaunch(graph, self.stream)); });
    CUDA(cudaGraphExecDestroy(graph));
    return time / STEPS;
  };
  double step = replayed([&] { enqueue(1); });
  REPORT("%d %s\na kernel and 8 B in a graph: %.1f us\n", self.ranks, self.is_thread ? "threads" : "processes", step);
  if (self.ranks % 2 == 0) halo(self, x, y);

  const size_t sizes[] = {8, 4 << 10, 64 << 10, 512 << 10, 1 << 20, 4 << 20, 13300000, MOST_BYTES};
  auto row = [&](const char *name, size_t most_bytes, std::function<void(size_t)> call) {
    REPORT("%-22s", name);
    for (size_t bytes : sizes) {
      if (bytes > most_bytes) break;
      double time = microseconds(self, bytes < MOST_BYTES ? 41 : 7, [&] { call(bytes / 8); });
      REPORT(" %9.1f", time);
    }
    REPORT("\n");
  };
  REPORT("%-22s", "all-reduce, bytes");
  for (size_t bytes : sizes) REPORT(" %9zu", bytes);
  REPORT("\n");
  row("blocking, us", MOST_BYTES, sum);
  row("enqueued", 13300000, enqueue);
  if (!self.is_thread) {
    ringfold_registration *registrations[2];
    FOR(side, 2) OK(ringfold_register(self.comm, side ? y : x, MOST_BYTES, &registrations[side]));
    row("registered", MOST_BYTES, sum);
    FOR(side, 2) OK(ringfold_deregister(self.comm, &registrations[side]));
  }
  if (auto rival = nccl(self)) {
    row("NCCL", MOST_BYTES, [&](size_t count) { rival(x, y, count); });
    step = replayed([&] { rival(x, y, 1); });
    REPORT("a kernel and NCCL's 8 B in a graph: %.1f us\n", step);
  }
}

int main(int, char **argv) { return run_ranks(argv, times); }
