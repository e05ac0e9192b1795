/* What the mocks of HIP and Level Zero share: two GPUs whose memory the host cannot touch, and queues that run as late as
 * they may. Misuse aborts the process. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lender.h"

#define REQUIRE(condition) ((condition) ? (void)0 : misused(__func__, #condition))
/* Holds the mock's one lock until the end of the block. */
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)

enum { GPUS = 2, MOST_ALLOCATIONS = 1024 };

typedef struct {
  char *start, *contents;
  size_t bytes;
  Memory memory;
  int gpu;
} Allocation;

/* A copy, or else a barrier, which may set a flag. */
typedef struct Command {
  struct Command *next;
  void *to;
  const void *from;
  size_t bytes;
  bool *flag;
} Command;

typedef struct {
  Command *first, *last;
  int gpu;
} Queue;

typedef struct {
  bool has_happened;
  unsigned polls;
  Queue *queue;
  int gpu;
} Event;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Allocation allocations[MOST_ALLOCATIONS];
static int allocated, programs_gpu;
static bool has_started, is_broken;
static Counts counts;

static void misused(const char *function, const char *condition) {
  fprintf(stderr, "mock GPU: %s requires %s\n", function, condition);
  abort();
}

static void unlock(int *locked) { pthread_mutex_unlock(&mutex); }

static Allocation *allocation_at(const void *address) {
  for (Allocation *it = allocations; it < allocations + allocated; it++)
    if ((uintptr_t)address - (uintptr_t)it->start < it->bytes) return it;
  return NULL;
}

static char *map(size_t bytes, int protection) {
  char *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(start != MAP_FAILED);
  return start;
}

static void *allocate(Memory memory, size_t bytes) {
  LOCKED;
  REQUIRE(allocated < MOST_ALLOCATIONS);
  char *contents = map(bytes, PROT_READ | PROT_WRITE);
  char *start = memory == DEVICE_MEMORY ? map(bytes, PROT_NONE) : contents;
  allocations[allocated++] = (Allocation){start, contents, bytes, memory, programs_gpu};
  return start;
}

static void release(Memory memory, void *address) {
  LOCKED;
  Allocation *it = allocation_at(address);
  REQUIRE(it && it->start == address && it->memory == memory);
  munmap(it->start, it->bytes);
  if (it->contents != it->start) munmap(it->contents, it->bytes);
  *it = allocations[--allocated];
}

static char *reach(const void *address, size_t bytes) {
  Allocation *it = allocation_at(address);
  if (!it) return (char *)address;
  size_t offset = (const char *)address - it->start;
  REQUIRE(offset + bytes <= it->bytes);
  return it->contents + offset;
}

static void copy_now(void *to, const void *from, size_t bytes) {
  LOCKED;
  memcpy(reach(to, bytes), reach(from, bytes), bytes);
}

static void append(Queue *queue, Command command) {
  Command *added = memcpy(malloc(sizeof command), &command, sizeof command);
  queue->last = *(queue->first ? &queue->last->next : &queue->first) = added;
}

static bool is_within_reach(const Queue *queue, const void *address) {
  Allocation *it = allocation_at(address);
  return !it || it->memory != DEVICE_MEMORY || it->gpu == queue->gpu;
}

static void append_copy(Queue *queue, void *to, const void *from, size_t bytes) {
  REQUIRE(bytes > 0 && is_within_reach(queue, to) && is_within_reach(queue, from));
  append(queue, (Command){.to = to, .from = from, .bytes = bytes});
}

static void append_barrier(Queue *queue, Event *event) {
  if (event) {
    REQUIRE(event->gpu == queue->gpu && !event->has_happened);
    event->queue = queue, counts.events++;
  }
  append(queue, (Command){.flag = event ? &event->has_happened : NULL});
}

/* Runs up to the next barrier. The copies before that run last first, as they may. */
static void advance(Queue *queue) {
  Command *command = queue->first;
  if (!command) return;
  queue->first = command->next;
  if (command->bytes) advance(queue), copy_now(command->to, command->from, command->bytes);
  if (command->flag) *command->flag = true;
  free(command);
}

/* Only this moves a queue on, and only every other time. */
static bool poll(Event *event) {
  REQUIRE(event->queue);
  if (!event->has_happened && event->polls++ % 2) advance(event->queue);
  return event->has_happened;
}

static void destroy_queue(Queue *queue) {
  REQUIRE(!queue->first);
  free(queue);
}

static void destroy_event(Event *event) {
  REQUIRE(!event->queue || event->has_happened);
  free(event);
}

static void start(int rank) { has_started = true, programs_gpu = (rank + 1) % GPUS; }
static void break_copies(void) { is_broken = true; }
