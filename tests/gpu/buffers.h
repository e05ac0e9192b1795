/* Buffers in every kind of memory. Include it after suite.h. */
#include <cuda_runtime_api.h>

#define CUDA(call) cuda(call, #call)

/* INTERIOR is plain memory, at a different distance into its allocation on each rank. */
typedef enum { PLAIN, INTERIOR, POOL, MANAGED, PINNED, PAGEABLE, KINDS } Kind;

typedef struct {
  Kind kind;
  char *base, *data;
} Buffer;

enum { PIECE = 4 << 20 };

/* Reads on this stream wait for no other, so they see a result that is still on its way. */
static cudaStream_t side_stream;
static char *piece;

static void cuda(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "rank %d: %s: %s\n", rank, call, cudaGetErrorString(error));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void open_gpu(void) {
  int gpus;
  CUDA(cudaGetDeviceCount(&gpus));
  CUDA(cudaSetDevice(rank % gpus));
  CUDA(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
  CUDA(cudaMallocHost((void **)&piece, PIECE));
}

static Buffer allocate(Kind kind, size_t bytes) {
  size_t skip = kind == INTERIOR ? 4096 + 8 * (rank + 1) : 0;
  void *base = NULL;
  if (kind == PAGEABLE) base = malloc(bytes);
  else if (kind == PINNED) CUDA(cudaMallocHost(&base, bytes));
  else if (kind == MANAGED) CUDA(cudaMallocManaged(&base, bytes, cudaMemAttachGlobal));
  else if (kind == POOL) CUDA(cudaMallocAsync(&base, bytes, 0));
  else CUDA(cudaMalloc(&base, skip + bytes));
  return (Buffer){kind, base, (char *)base + skip};
}

static void release(Buffer buffer) {
  if (buffer.kind == PAGEABLE) free(buffer.base);
  else if (buffer.kind == PINNED) CUDA(cudaFreeHost(buffer.base));
  else if (buffer.kind == POOL) CUDA(cudaFreeAsync(buffer.base, 0));
  else CUDA(cudaFree(buffer.base));
}

static void fill(Buffer buffer, int byte, size_t bytes) {
  if (buffer.kind == PAGEABLE) memset(buffer.data, byte, bytes);
  else CUDA(cudaMemset(buffer.data, byte, bytes));
}

static bool holds(Buffer buffer, const char *wanted, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE) {
    size_t len = bytes - done < PIECE ? bytes - done : PIECE;
    CUDA(cudaMemcpyAsync(piece, buffer.data + done, len, cudaMemcpyDefault, side_stream));
    CUDA(cudaStreamSynchronize(side_stream));
    if (memcmp(piece, wanted + done, len)) return false;
  }
  return true;
}

/* What all ranks have left free, once they are idle. */
static size_t free_memory(void) {
  size_t left, total;
  CUDA(cudaDeviceSynchronize());
  MPI_Barrier(MPI_COMM_WORLD);
  CUDA(cudaMemGetInfo(&left, &total));
  MPI_Barrier(MPI_COMM_WORLD);
  return left;
}
