/* A Level Zero loader, compiled against the real header. The GPUs belong to the second of its two drivers. It has no
 * zeInit, which only the program may call. */
#include "gpu.h"

#include <level_zero/ze_api.h>

#define DESCRIBES(structure, kind) ((structure)->stype == ZE_STRUCTURE_TYPE_##kind && !(structure)->pNext)

enum { DRIVERS = 2 };

typedef struct {
  int gpu, events;
} Pool;

typedef struct {
  Event event;
  Pool *pool;
} PooledEvent;

/* Their addresses are the handles. */
static char drivers[DRIVERS], contexts[DRIVERS], devices[GPUS];
static int contexts_made;

static bool has_gpus(ze_context_handle_t context) { return (char *)context == contexts + 1; }

static int gpu_of(ze_device_handle_t device) {
  REQUIRE((uintptr_t)device - (uintptr_t)devices < GPUS);
  return (char *)device - devices;
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *handles) {
  if (!has_started) return ZE_RESULT_ERROR_UNINITIALIZED;
  if (*count == 0 || *count > DRIVERS) *count = DRIVERS;
  for (uint32_t i = 0; handles && i < *count; i++) handles[i] = (void *)(drivers + i);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t driver, const ze_context_desc_t *desc, ze_context_handle_t *context) {
  LOCKED;
  REQUIRE(DESCRIBES(desc, CONTEXT_DESC) && desc->flags == 0);
  *context = (void *)(contexts + ((char *)driver - drivers)), contexts_made++;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t context, const void *address,
                                    ze_memory_allocation_properties_t *found, ze_device_handle_t *device) {
  LOCKED;
  REQUIRE(DESCRIBES(found, MEMORY_ALLOCATION_PROPERTIES));
  ze_memory_type_t types[] = {[DEVICE_MEMORY] = ZE_MEMORY_TYPE_DEVICE, [MANAGED_MEMORY] = ZE_MEMORY_TYPE_SHARED,
                              [PINNED_MEMORY] = ZE_MEMORY_TYPE_HOST};
  Allocation *it = has_gpus(context) ? allocation_at(address) : NULL;
  found->type = it ? types[it->memory] : ZE_MEMORY_TYPE_UNKNOWN;
  if (!it) return ZE_RESULT_SUCCESS;
  found->id = (uintptr_t)it->start, found->pageSize = 4096;
  *device = it->memory == PINNED_MEMORY ? NULL : (void *)(devices + it->gpu);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocHost(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc, size_t bytes,
                           size_t alignment, void **address) {
  REQUIRE(has_gpus(context) && DESCRIBES(desc, HOST_MEM_ALLOC_DESC) && desc->flags == 0);
  REQUIRE((alignment & (alignment - 1)) == 0);
  if (getenv("MOCK_FULL")) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *address = allocate(PINNED_MEMORY, bytes);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t context, void *address) {
  REQUIRE(has_gpus(context));
  release(PINNED_MEMORY, address);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *desc, ze_command_list_handle_t *list) {
  REQUIRE(has_gpus(context) && DESCRIBES(desc, COMMAND_QUEUE_DESC));
  REQUIRE(desc->ordinal == 0 && desc->index == 0 && desc->flags == 0);
  REQUIRE(desc->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS && desc->priority == ZE_COMMAND_QUEUE_PRIORITY_NORMAL);
  *list = calloc(1, sizeof(Queue));
  ((Queue *)*list)->gpu = gpu_of(device);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes,
                                          ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *awaited) {
  LOCKED;
  REQUIRE(!signal && !waits && !awaited);
  if (is_broken) return ZE_RESULT_ERROR_DEVICE_LOST;
  counts.copies++, counts.bytes += bytes;
  append_copy((Queue *)list, to, from, bytes);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t list, ze_event_handle_t signal, uint32_t waits,
                                       ze_event_handle_t *awaited) {
  LOCKED;
  REQUIRE(!waits && !awaited);
  append_barrier((Queue *)list, (Event *)signal);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t list) {
  destroy_queue((Queue *)list);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *desc, uint32_t count,
                              ze_device_handle_t *users, ze_event_pool_handle_t *pool) {
  REQUIRE(has_gpus(context) && DESCRIBES(desc, EVENT_POOL_DESC));
  REQUIRE(desc->flags == ZE_EVENT_POOL_FLAG_HOST_VISIBLE && desc->count == 1 && count == 1);
  *pool = calloc(1, sizeof(Pool));
  ((Pool *)*pool)->gpu = gpu_of(*users);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t pool) {
  REQUIRE(((Pool *)pool)->events == 0);
  free(pool);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t handle, const ze_event_desc_t *desc, ze_event_handle_t *event) {
  Pool *pool = (Pool *)handle;
  REQUIRE(DESCRIBES(desc, EVENT_DESC) && desc->index == 0 && pool->events++ == 0);
  REQUIRE(desc->signal == ZE_EVENT_SCOPE_FLAG_HOST && desc->wait == 0);
  *event = malloc(sizeof(PooledEvent));
  *(PooledEvent *)*event = (PooledEvent){{.gpu = pool->gpu}, pool};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventHostReset(ze_event_handle_t handle) {
  LOCKED;
  Event *event = (Event *)handle;
  REQUIRE(!event->queue || event->has_happened);
  event->has_happened = false, event->queue = NULL;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventQueryStatus(ze_event_handle_t event) {
  LOCKED;
  return poll((Event *)event) ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t zeEventDestroy(ze_event_handle_t event) {
  ((PooledEvent *)event)->pool->events--;
  destroy_event((Event *)event);
  return ZE_RESULT_SUCCESS;
}

static bool is_undisturbed(void) { return contexts_made <= DRIVERS; }

const Lender lender = {start, allocate, release, copy_now, copy_now, is_undisturbed, break_copies, &counts};
