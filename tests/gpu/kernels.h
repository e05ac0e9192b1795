/* Work on the default stream, which nothing waits for. */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the inputs of support/tree.h: `count` floats or doubles, of `width` bytes each. */
void queue_inputs(void *to, size_t count, size_t width, int owner);

/* Holds up whatever is queued next. */
void queue_delay(int milliseconds);

#ifdef __cplusplus
}
#endif
