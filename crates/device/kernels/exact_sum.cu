// Exact sums and dot products of whole vectors.
//
// A thread adds its terms to pairs of doubles, and empties a pair into its block's accumulator only
// when it can hold no more. Integers add up in any order, so no bit depends on the threads' timing.
// After a change, run scripts/kernels.

#include "accumulator.cuh"

// As in src/cuda/exact_sum.rs. A complex number counts as two reals.
template <class Real> struct Parameters {
    const Real *a, *b;
    Accumulator *sums;
    u64 reals;
    bool is_complex;
};

// The real and the imaginary part.
__shared__ Accumulator block_sums[2];

// One thread's share of a sum.
struct Terms {
    Accumulator &overflow;
    Pair held;

    void add(double term) {
        Pair before = held;
        if (held.add(term)) return;
        overflow.add(before);
        held = {term, 0};
    }

    // Gathers a warp's shares first, to spare the accumulator. Even and odd threads stay apart.
    void finish() {
        u32 lane = threadIdx.x % 32;
#pragma unroll 1
        for (u32 distance = 16; distance >= 2; distance /= 2) {
            double high = __shfl_down_sync(~0u, held.high, distance);
            double low = __shfl_down_sync(~0u, held.low, distance);
            if (lane < distance) add(high);
            if (lane < distance && low != 0) add(low);
        }
        if (lane < 2) overflow.add(held);
    }
};

// One thread's share of a sum of exact products.
template <class Real> struct Products;

template <> struct Products<float> : Terms {
    Products(Accumulator &overflow) : Terms{overflow} {}
    void add(float a, float b) { Terms::add(__dmul_rn(a, b)); }
};

template <> struct Products<double> {
    Terms rounded, errors;
    Products(Accumulator &overflow) : rounded{overflow}, errors{overflow} {}

    void add(double a, double b) {
        // The error of a smaller product may itself be rounded.
        constexpr double LEAST = 0x1p-968;
        double product = __dmul_rn(a, b);
        bool splits = (fabs(product) >= LEAST && is_finite(product)) || a == 0 || b == 0;
        if (!splits) return rounded.overflow.add_product(a, b);
        rounded.add(product);
        // With these signs no error is +0, which would turn a sum of negative zeros positive.
        errors.add(-__fma_rn(-a, b, product));
    }

    void finish() { rounded.finish(), errors.finish(); }
};

// Calls `add(read(index))` for this thread's indices, which have its parity. BATCH reads are in flight.
template <int BATCH, class Read, class Add> void each_real(u32 count, Read read, Add add) {
    u32 index = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
#pragma unroll 1
    for (; index + (BATCH - 1) * stride < count; index += BATCH * stride) {
        decltype(read(0)) batch[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) batch[i] = read(index + i * stride);
#pragma unroll
        for (int i = 0; i < BATCH; i++) add(batch[i]);
    }
#pragma unroll 1
    for (; index < count; index += stride) add(read(index));
}

// Adds to `sums` what `fill` adds to the block's.
template <class Fill> void gather(Accumulator *sums, Fill fill) {
    constexpr u32 WORDS = sizeof block_sums / sizeof(u64);
    u64 *from = reinterpret_cast<u64 *>(block_sums), *to = reinterpret_cast<u64 *>(sums);
#pragma unroll 1
    for (u32 i = threadIdx.x; i < WORDS; i += blockDim.x) from[i] = 0;
    __syncthreads();
    fill();
    __syncthreads();
#pragma unroll 1
    for (u32 i = threadIdx.x; i < WORDS; i += blockDim.x)
        if (from[i]) atomicAdd(&to[i], from[i]);
}

template <class Real> void sum(Parameters<Real> call) {
    Terms terms{block_sums[call.is_complex ? threadIdx.x % 2 : 0]};
    each_real<8>(call.reals, [&](u32 i) { return call.a[i]; }, [&](Real a) { terms.add(a); });
    terms.finish();
}

template <class Real> void dot(Parameters<Real> call) {
    struct Factors { Real a, b; };
    Products<Real> products(block_sums[0]);
    auto read = [&](u32 i) { return Factors{call.a[i], call.b[i]}; };
    each_real<4>(call.reals, read, [&](Factors of) { products.add(of.a, of.b); });
    products.finish();
}

// Each part of `a` meets the same part of `b` in the real sum, and the other in the imaginary one.
template <class Real> void complex_dot(Parameters<Real> call) {
    struct Factors { Real a, same, other; };
    Products<Real> real(block_sums[0]), imaginary(block_sums[1]);
    auto read = [&](u32 i) { return Factors{call.a[i], call.b[i], call.b[i ^ 1]}; };
    each_real<4>(call.reals, read, [&](Factors of) {
        real.add(of.a, of.same);
        imaginary.add(threadIdx.x % 2 ? -of.a : of.a, of.other);
    });
    real.finish(), imaginary.finish();
}

#define KERNEL(name, Real, fill) \
    extern "C" __global__ void name(Parameters<Real> call) { gather(call.sums, [&] { fill(call); }); }

KERNEL(sum_f32, float, sum)
KERNEL(sum_f64, double, sum)
KERNEL(dot_f32, float, dot)
KERNEL(dot_f64, double, dot)
KERNEL(dot_c32, float, complex_dot)
KERNEL(dot_c64, double, complex_dot)
