/* A HIP runtime, compiled against the real headers. -DMAJOR=5, 6 or 7 chooses the release whose ways it has. */
#include "gpu.h"

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hsa/hsa.h>

#if HIP_VERSION_MAJOR < 6
#define TYPE_FIELD memoryType
#else
#define TYPE_FIELD type
#endif

/* The installed header has only one of the two numberings. */
#if (MAJOR < 6) == (HIP_VERSION_MAJOR < 6)
enum { HOST_TYPE = hipMemoryTypeHost, DEVICE_TYPE = hipMemoryTypeDevice };
#else
enum { HOST_TYPE = MAJOR < 6 ? 0 : 1, DEVICE_TYPE };
#endif
enum { UNREGISTERED_TYPE = 0, MANAGED_TYPE = MAJOR < 6 ? HOST_TYPE : 3 };

/* The real runtime would start itself at any of these. */
#define CALLED LOCKED; REQUIRE(has_started)

static Queue null_streams[GPUS] = {{.gpu = 0}, {.gpu = 1}};
static _Thread_local int current_gpu;
static _Thread_local hipError_t last_error;
static _Thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;

static hipError_t fail(hipError_t error) { return last_error = error; }
static Queue *queue_of(hipStream_t stream) { return stream ? (Queue *)stream : null_streams + current_gpu; }

static void copy_in_order(Queue *queue, void *to, const void *from, size_t bytes) {
  append_copy(queue, to, from, bytes), append_barrier(queue, NULL);
}

static void finish(Queue *queue) {
  while (queue->first) advance(queue);
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
  REQUIRE(attribute == HSA_SYSTEM_INFO_VERSION_MAJOR);
  if (!has_started) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  *(uint16_t *)value = 1;
  return HSA_STATUS_SUCCESS;
}

hipError_t hipRuntimeGetVersion(int *version) {
  CALLED;
  *version = MAJOR * 10000000 + (MAJOR < 6 ? 700000 : 0);
  return hipSuccess;
}

hipError_t hipPeekAtLastError(void) { return last_error; }

hipError_t hipGetLastError(void) {
  hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}

const char *hipGetErrorString(hipError_t error) {
  return error == hipErrorIllegalAddress ? "an illegal address" : "another error";
}

hipError_t hipGetDevice(int *gpu) {
  CALLED;
  *gpu = current_gpu;
  return hipSuccess;
}

hipError_t hipSetDevice(int gpu) {
  CALLED;
  REQUIRE(0 <= gpu && gpu < GPUS);
  current_gpu = gpu;
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
  hipStreamCaptureMode old = capture_mode;
  capture_mode = *mode, *mode = old;
  return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address) {
  CALLED;
  Allocation *it = allocation_at(address);
  if (!it && MAJOR < 6) return fail(hipErrorInvalidValue);
  *attributes = (hipPointerAttribute_t){.TYPE_FIELD = (int)UNREGISTERED_TYPE, .device = hipInvalidDeviceId};
  if (!it) return hipSuccess;
  int types[] = {[DEVICE_MEMORY] = DEVICE_TYPE, [MANAGED_MEMORY] = MANAGED_TYPE, [PINNED_MEMORY] = HOST_TYPE};
  attributes->TYPE_FIELD = types[it->memory];
  attributes->device = it->gpu;
  attributes->devicePointer = attributes->hostPointer = (void *)address;
  attributes->isManaged = it->memory == MANAGED_MEMORY;
  attributes->allocationFlags = hipHostMallocMapped;
  return hipSuccess;
}

hipError_t hipHostMalloc(void **address, size_t bytes, unsigned flags) {
  CALLED;
  REQUIRE(flags == hipHostMallocPortable && capture_mode == hipStreamCaptureModeRelaxed);
  if (getenv("MOCK_FULL")) return fail(hipErrorOutOfMemory);
  *address = allocate(PINNED_MEMORY, bytes);
  return hipSuccess;
}

hipError_t hipHostFree(void *address) {
  release(PINNED_MEMORY, address);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  CALLED;
  REQUIRE(kind == hipMemcpyDefault);
  if (is_broken) return fail(hipErrorIllegalAddress);
  counts.copies++, counts.bytes += bytes;
  copy_in_order(queue_of(stream), to, from, bytes);
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  CALLED;
  REQUIRE(flags == hipStreamNonBlocking);
  *stream = calloc(1, sizeof(Queue));
  queue_of(*stream)->gpu = current_gpu;
  return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
  CALLED;
  if (getenv("MOCK_CAPTURING")) return fail(hipErrorStreamCaptureImplicit);
  *status = hipStreamCaptureStatusNone;
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  CALLED;
  finish(queue_of(stream));
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  destroy_queue((Queue *)stream);
  return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  CALLED;
  REQUIRE(flags == hipEventDisableTiming);
  *event = calloc(1, sizeof(Event));
  ((Event *)*event)->gpu = current_gpu;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  CALLED;
  ((Event *)event)->has_happened = false;
  append_barrier(queue_of(stream), (Event *)event);
  return hipSuccess;
}

/* Since release 7, an event that is not ready leaves the last error alone. */
hipError_t hipEventQuery(hipEvent_t event) {
  CALLED;
  if (poll((Event *)event)) return hipSuccess;
  return MAJOR < 7 ? fail(hipErrorNotReady) : hipErrorNotReady;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  destroy_event((Event *)event);
  return hipSuccess;
}

/* Since release 7, the program's own last error outlasts calls that succeed. It must outlast ringfold's. */
static const hipError_t PROGRAMS_ERROR = MAJOR < 7 ? hipSuccess : hipErrorLaunchFailure;

/* The thread's GPU stays 0, which is not that of every rank's buffers. */
static void start_hip(int rank) { start(rank), last_error = PROGRAMS_ERROR; }

/* To MPI, pinned memory is host memory, for which the program must wait by itself. */
static void upload(void *to, const void *from, size_t bytes) {
  LOCKED;
  copy_in_order(null_streams + programs_gpu, to, from, bytes);
  if (allocation_at(to)->memory == PINNED_MEMORY) finish(null_streams + programs_gpu);
}

static void download(void *to, const void *from, size_t bytes) {
  LOCKED;
  finish(null_streams + programs_gpu), copy_now(to, from, bytes);
}

static bool is_undisturbed(void) {
  return current_gpu == 0 && last_error == PROGRAMS_ERROR && capture_mode == hipStreamCaptureModeGlobal;
}

const Lender lender = {start_hip, allocate, release, upload, download, is_undisturbed, break_copies, &counts};
