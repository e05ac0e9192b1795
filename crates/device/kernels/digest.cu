// The sums that make up a ring_core::Fingerprint: one for each block.
//
// After a change, run scripts/kernels.

#include "unit.cuh"

// As in src/cuda/digest.rs.
struct Parameters {
    const u8 *bytes;
    u64 len;
    u64 *sums;
};

inline u64 fold(u64 bits) { return bits ^ bits >> 32; }

inline u64 mix(u64 word, u64 index) {
    u64 keyed = word + (index + 1) * 0x9e3779b97f4a7c15;
    return fold(fold(fold(keyed) * 0xbf58476d1ce4e5b9) * 0x94d049bb133111eb);
}

inline u64 mix_unit(const u8 *bytes, u64 start, u32 len) {
    Unit unit = load(bytes + start, len);
    return mix(unit.get<u64>(0), start / 8) + (len > 8 ? mix(unit.get<u64>(8), start / 8 + 1) : 0);
}

extern "C" __global__ void fingerprint(const __grid_constant__ Parameters call) {
    __shared__ u64 total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();

    u64 sum = 0, start = (u64(blockIdx.x) * blockDim.x + threadIdx.x) * sizeof(Unit);
    u64 stride = u64(gridDim.x) * blockDim.x * sizeof(Unit);
#pragma unroll 4
    for (; start + sizeof(Unit) <= call.len; start += stride) sum += mix_unit(call.bytes, start, sizeof(Unit));
    if (start < call.len) sum += mix_unit(call.bytes, start, call.len - start);

    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0) call.sums[blockIdx.x] = total;
}
