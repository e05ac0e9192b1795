/* What tests/gpu/other_makers.c needs from a mock of a GPU's runtime, in place of the calls that a program would make.
 * Every call of the runtime's own functions is then ringfold's. Each mock exports one Lender, named `lender`. */
#include <stdbool.h>
#include <stddef.h>

typedef enum { HOST_MEMORY, DEVICE_MEMORY, MANAGED_MEMORY, PINNED_MEMORY } Memory;

/* Of ringfold's calls. */
typedef struct {
  long copies, bytes, events;
} Counts;

typedef struct {
  /* Starts the runtime. */
  void (*start)(int rank);
  void *(*allocate)(Memory memory, size_t bytes);
  void (*release)(Memory memory, void *address);
  /* Where there is a default stream, this only queues the copy. */
  void (*upload)(void *to, const void *from, size_t bytes);
  /* It waits for none of ringfold's streams. */
  void (*download)(void *to, const void *from, size_t bytes);
  /* Whether the thread's GPU, last error and so on are as the program left them. */
  bool (*is_undisturbed)(void);
  /* Has each later copy of ringfold's fail. */
  void (*break_copies)(void);
  const Counts *counts;
} Lender;
