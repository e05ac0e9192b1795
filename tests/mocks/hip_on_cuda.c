/* A HIP 6 runtime that forwards to CUDA's, so that ringfold's HIP path runs on a real GPU. Build it with nvcc.
 *
 * It needs no HIP header: the flags, error codes and memory types that ringfold uses have the same values in both. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "lender.h"

#define CUDA(call) require(call, #call)
#define FORWARD(name, cuda_name, parameters, ...) \
  cudaError_t hip##name parameters { return cuda##cuda_name(__VA_ARGS__); }
#define COUNT(field, amount) __atomic_fetch_add(&counts.field, amount, __ATOMIC_RELAXED)

typedef struct {
  int type, device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;

static Counts counts;
static bool is_broken;
static int programs_gpu;
static cudaStream_t side_stream;

FORWARD(PeekAtLastError, PeekAtLastError, (void), )
FORWARD(GetLastError, GetLastError, (void), )
FORWARD(GetDevice, GetDevice, (int *gpu), gpu)
FORWARD(SetDevice, SetDevice, (int gpu), gpu)
FORWARD(ThreadExchangeStreamCaptureMode, ThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode), mode)
FORWARD(HostMalloc, HostAlloc, (void **address, size_t bytes, unsigned flags), address, bytes, flags)
FORWARD(HostFree, FreeHost, (void *address), address)
FORWARD(StreamCreateWithFlags, StreamCreateWithFlags, (cudaStream_t *stream, unsigned flags), stream, flags)
FORWARD(StreamIsCapturing, StreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *is), stream, is)
FORWARD(StreamSynchronize, StreamSynchronize, (cudaStream_t stream), stream)
FORWARD(StreamDestroy, StreamDestroy, (cudaStream_t stream), stream)
FORWARD(EventCreateWithFlags, EventCreateWithFlags, (cudaEvent_t *event, unsigned flags), event, flags)
FORWARD(EventQuery, EventQuery, (cudaEvent_t event), event)
FORWARD(EventDestroy, EventDestroy, (cudaEvent_t event), event)

const char *hipGetErrorString(cudaError_t error) { return cudaGetErrorString(error); }

cudaError_t hipRuntimeGetVersion(int *version) {
  *version = 60000000;
  return cudaSuccess;
}

cudaError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address) {
  struct cudaPointerAttributes found;
  cudaError_t error = cudaPointerGetAttributes(&found, address);
  if (error != cudaSuccess) return error;
  *attributes = (hipPointerAttribute_t){found.type, found.device, found.devicePointer, found.hostPointer,
                                        found.type == cudaMemoryTypeManaged, 0};
  return cudaSuccess;
}

cudaError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
  if (is_broken) return cudaErrorIllegalAddress;
  COUNT(copies, 1), COUNT(bytes, bytes);
  return cudaMemcpyAsync(to, from, bytes, kind, stream);
}

cudaError_t hipEventRecord(cudaEvent_t event, cudaStream_t stream) {
  COUNT(events, 1);
  return cudaEventRecord(event, stream);
}

static void require(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
  abort();
}

static void start(int rank) {
  int gpus;
  CUDA(cudaGetDeviceCount(&gpus));
  CUDA(cudaSetDevice(programs_gpu = rank % gpus));
  CUDA(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
}

static void *allocate(Memory memory, size_t bytes) {
  void *address;
  if (memory == PINNED_MEMORY) CUDA(cudaMallocHost(&address, bytes));
  else if (memory == MANAGED_MEMORY) CUDA(cudaMallocManaged(&address, bytes, cudaMemAttachGlobal));
  else CUDA(cudaMalloc(&address, bytes));
  return address;
}

static void release(Memory memory, void *address) {
  if (memory == PINNED_MEMORY) CUDA(cudaFreeHost(address));
  else CUDA(cudaFree(address));
}

/* From pageable memory to a GPU's, it may return before the bytes have arrived. To pinned memory, it does not. */
static void upload(void *to, const void *from, size_t bytes) { CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)); }

/* A buffer that no call has touched may still be waiting for its upload. */
static void download(void *to, const void *from, size_t bytes) {
  CUDA(cudaStreamSynchronize(0));
  CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, side_stream));
  CUDA(cudaStreamSynchronize(side_stream));
}

static bool is_undisturbed(void) {
  int gpu;
  return cudaPeekAtLastError() == cudaSuccess && cudaGetDevice(&gpu) == cudaSuccess && gpu == programs_gpu;
}

static void break_copies(void) { is_broken = true; }

const Lender lender = {start, allocate, release, upload, download, is_undisturbed, break_copies, &counts};
