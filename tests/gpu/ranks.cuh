// Runs a CUDA program on libringfold, as so many threads if its first argument is a number, or else as MPI processes.
#include <cuda_runtime.h>
#include <mpi.h>

#include <functional>
#include <thread>
#include <vector>

#include "../../crates/capi/tests/check.h"

#define CUDA(call) cuda(call, #call, __LINE__)

static void cuda(cudaError_t error, const char *call, int line) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "line %d: %s: %s\n", line, call, cudaGetErrorString(error));
  exit(1);
}

struct Rank {
  ringfold_comm *comm;
  int rank, ranks;
  bool is_thread;
  cudaStream_t stream;

  // Of an odd size, as a framework's arrays are. It is never freed, since that would wait for other threads' streams.
  double *allocate(size_t count) const {
    double *start;
    CUDA(cudaMalloc(&start, count * sizeof(double) + 520));
    return start;
  }

  void drain() const { CUDA(cudaStreamSynchronize(stream)); }

  cudaGraphExec_t capture(std::function<void()> work) const {
    cudaGraph_t graph;
    cudaGraphExec_t launchable;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    work();
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&launchable, graph, 0));
    CUDA(cudaGraphDestroy(graph));
    CUDA(cudaGraphUpload(launchable, stream));
    drain();
    OK(ringfold_barrier(comm));
    return launchable;
  }
};

static int run_ranks(char **argv, void (*work)(Rank)) {
  int threads = argv[1] ? atoi(argv[1]) : 0, provided;
  std::vector<ringfold_comm *> comms(threads ? threads : 1);
  if (!threads) MPI_Init_thread(NULL, NULL, getenv("SINGLE") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  OK(threads ? ringfold_comm_from_threads(threads, comms.data()) : ringfold_comm_from_mpi(MPI_COMM_WORLD, &comms[0]));
  auto member = [&](ringfold_comm *comm) {
    Rank self = {comm, 0, 0, threads > 0};
    OK(ringfold_comm_rank(comm, &self.rank));
    OK(ringfold_comm_size(comm, &self.ranks));
    CUDA(cudaStreamCreateWithFlags(&self.stream, cudaStreamNonBlocking));
    OK(ringfold_comm_set_stream(comm, self.stream));
    work(self);
    OK(ringfold_barrier(comm));
    if (self.rank == 0) puts("ok");
    OK(ringfold_comm_free(&comm));
  };
  std::vector<std::thread> others;
  for (size_t i = 1; i < comms.size(); i++) others.emplace_back(member, comms[i]);
  member(comms[0]);
  for (auto &other : others) other.join();
  return threads ? 0 : MPI_Finalize();
}
