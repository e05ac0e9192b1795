/* Enough of a CUDA driver for a short call. Its device memory is one page that the host cannot
 * touch, whose contents are kept elsewhere. With -DSTUB it refuses everything, as the toolkit's does. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef STUB
#define DRIVER(name, parameters, ...) int name parameters { return 34; }
#else
#define DRIVER(name, parameters, ...) int name parameters { __VA_ARGS__; return 0; }
#endif

enum { PAGE = 4096, CONTEXT = 1, MEMORY_TYPE = 2, DEVICE_MEMORY = 2 };

static char *device, contents[PAGE];

static int is_device(char *address) { return device && (uintptr_t)(address - device) < PAGE; }

static char *reach(char *address) { return is_device(address) ? contents + (address - device) : address; }

DRIVER(cuInit, (unsigned flags))
DRIVER(cuDriverGetVersion, (int *version), *version = 12000)
DRIVER(cuDeviceGetUuid_v2, (char *uuid, int gpu), memset(uuid, 1, 16))
DRIVER(cuCtxGetCurrent, (void **context), *context = contents)
DRIVER(cuCtxGetDevice, (int *gpu), *gpu = 0)
DRIVER(cuCtxGetId, (void *context, uint64_t *id), *id = 1)
DRIVER(cuThreadExchangeStreamCaptureMode, (int *mode))
DRIVER(cuStreamCreate, (void **stream, unsigned flags), *stream = contents)
DRIVER(cuStreamDestroy_v2, (void *stream))
DRIVER(cuStreamIsCapturing, (void *stream, int *status), *status = 0)
DRIVER(cuStreamSynchronize, (void *stream))
DRIVER(cuMemAlloc_v2, (char **memory, size_t bytes),
       *memory = device = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
DRIVER(cuMemHostAlloc, (void **memory, size_t bytes, unsigned flags), *memory = malloc(bytes))
DRIVER(cuMemFreeHost, (void *memory), free(memory))
DRIVER(cuMemcpy, (char *to, char *from, size_t bytes), memcpy(reach(to), reach(from), bytes))
DRIVER(cuMemcpyAsync, (char *to, char *from, size_t bytes, void *stream), cuMemcpy(to, from, bytes))
/* Its rows follow one another. These words are the target, the source, the width and the height. */
DRIVER(cuMemcpy2DAsync_v2, (size_t *words, void *stream),
       cuMemcpy((char *)words[11], (char *)words[4], words[14] * words[15]))
DRIVER(cuPointerGetAttributes, (unsigned count, int *names, void **values, char *address),
       for (unsigned i = 0; i < count && is_device(address); i++) {
         if (names[i] == MEMORY_TYPE) *(unsigned *)values[i] = DEVICE_MEMORY;
         if (names[i] == CONTEXT) *(void **)values[i] = contents;
       })
