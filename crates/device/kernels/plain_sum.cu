// The yardstick of examples/exact.rs, and no part of the library: a rounding sum at the memory's speed.

extern "C" __global__ void plain_sum(const double2 *pairs, unsigned count, double *total) {
    double sum = 0;
#pragma unroll 4
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        double2 pair = __ldg(&pairs[i]);
        sum += pair.x + pair.y;
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
