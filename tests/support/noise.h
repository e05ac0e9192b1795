#pragma once
#include <stdint.h>

/* Well-mixed bits that any rank can compute for any other. */
#ifdef __CUDACC__
__host__ __device__
#endif
static inline uint64_t noise(int owner, long index) {
  uint64_t x = (index + 1) * 0x9e3779b97f4a7c15u + (uint64_t)owner * 0xd1342543de82ef95u;
  x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9u;
  return x ^ x >> 29;
}
