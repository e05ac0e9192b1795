#include "../support/noise.h"
#include "kernels.h"

enum { BLOCKS = 1024, THREADS = 256 };

template <class Real> static __global__ void inputs(Real *to, size_t count, int owner) {
  for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
    int64_t bits = noise(owner, i);
    to[i] = Real(bits) * Real(0x1p-63) * (1 << (bits & 7));
  }
}

static __global__ void delay(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}

void queue_inputs(void *to, size_t count, size_t width, int owner) {
  if (width == sizeof(float)) inputs<<<BLOCKS, THREADS>>>((float *)to, count, owner);
  else inputs<<<BLOCKS, THREADS>>>((double *)to, count, owner);
}

void queue_delay(int milliseconds) { delay<<<1, 1>>>(milliseconds * 2000000LL); }
