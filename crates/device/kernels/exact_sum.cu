// Exact sums and dot products of whole vectors.
//
// A thread adds its terms to pairs of doubles, and empties a pair into its block's accumulator only
// when it can hold no more. Integers add up in any order, so no bit depends on the threads' timing.
// After a change, run scripts/kernels.

#include "accumulator.cuh"
#include "formats.cuh"

// A 16-bit float, which computes as a single.
template <class Format> struct Short {
    u16 bits;
    operator float() const { return Format::widen(bits); }
};

// As in src/cuda/exact_sum.rs. A complex number counts as two reals.
template <class Real> struct Parameters {
    const Real *a, *b;
    Accumulator *sums;
    u64 reals;
    bool is_complex;
};

// The real and the imaginary part.
__shared__ Accumulator block_sums[2];

// A pair that takes terms at less cost, and only afterwards knows whether it has held them. Its low part is
// rounded both ways. Once the two differ, they always will, and a NaN differs from itself.
struct Trial {
    double high, low_down, low_up;

    void add(double term) {
        Pair upper = Pair::sum(high, term);
        *this = {upper.high, __dadd_rd(low_down, upper.low), __dadd_ru(low_up, upper.low)};
    }

    bool is_exact() const { return low_down == low_up; }
};

// One thread's share of a sum. Like each share, it can make a `trial`, and `keep` one that is exact.
struct Terms {
    Accumulator &overflow;
    Pair held;

    Trial trial() const { return {held.high, held.low, held.low}; }
    void keep(Trial trial) { held = {trial.high, trial.low_up}; }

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

// One thread's share of a sum of exact products. Those of singles or less are doubles.
template <class Real> struct Products : Terms {
    struct Trial : ::Trial {
        void add(float a, float b) { ::Trial::add(__dmul_rn(a, b)); }
    };

    Products(Accumulator &overflow) : Terms{overflow} {}
    Trial trial() const { return {Terms::trial()}; }
    void add(float a, float b) { Terms::add(__dmul_rn(a, b)); }
};

template <> struct Products<double> {
    struct Trial {
        ::Trial rounded, errors;
        bool splits;

        // An error that underflows differs when it is rounded the other way. Rounded down, none is +0.
        void add(double a, double b) {
            double product = __dmul_rn(a, b), error = __fma_rd(a, b, -product);
            splits &= error == __fma_ru(a, b, -product);
            rounded.add(product), errors.add(error);
        }

        bool is_exact() const { return splits & rounded.is_exact() & errors.is_exact(); }
    };

    Terms rounded, errors;

    Products(Accumulator &overflow) : rounded{overflow}, errors{overflow} {}
    Trial trial() const { return {rounded.trial(), errors.trial(), true}; }
    void keep(Trial trial) { rounded.keep(trial.rounded), errors.keep(trial.errors); }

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

// The shares of a real and an imaginary part, or their trials.
template <class Part> struct Complex {
    Part real, imaginary;

    auto trial() const { return Complex<decltype(real.trial())>{real.trial(), imaginary.trial()}; }
    template <class Trials> void keep(Trials trials) { real.keep(trials.real), imaginary.keep(trials.imaginary); }
    bool is_exact() const { return real.is_exact() & imaginary.is_exact(); }
    void finish() { real.finish(), imaginary.finish(); }
};

// Calls `add(share, read(index))` for this thread's indices, which have its parity. BATCH reads are in flight.
// They go to a trial first, and only if that fails to the share itself, one by one.
template <int BATCH, class Share, class Read, class Add> void each_real(u32 count, Share share, Read read, Add add) {
    u32 index = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
#pragma unroll 1
    for (; index < count; index += BATCH * stride) {
        if (index + (BATCH - 1) * stride < count) {
            decltype(read(0)) batch[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) batch[i] = read(index + i * stride);
            auto trial = share.trial();
#pragma unroll
            for (int i = 0; i < BATCH; i++) add(trial, batch[i]);
            if (trial.is_exact()) {
                share.keep(trial);
                continue;
            }
        }
#pragma unroll 1
        for (u32 at = index; at < min(index + BATCH * stride, count); at += stride) add(share, read(at));
    }
    share.finish();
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
    each_real<8>(call.reals, terms, [&](u32 i) { return call.a[i]; }, [](auto &terms, Real a) { terms.add(a); });
}

template <class Real> void norm(Parameters<Real> call) {
    auto add = [](auto &products, Real a) { products.add(a, a); };
    each_real<8>(call.reals, Products<Real>(block_sums[0]), [&](u32 i) { return call.a[i]; }, add);
}

template <class Real> void dot(Parameters<Real> call) {
    struct Factors { Real a, b; };
    auto read = [&](u32 i) { return Factors{call.a[i], call.b[i]}; };
    auto add = [](auto &products, Factors of) { products.add(of.a, of.b); };
    each_real<4>(call.reals, Products<Real>(block_sums[0]), read, add);
}

// Each part of `a` meets the same part of `b` in the real sum, and the other in the imaginary one.
template <class Real> void complex_dot(Parameters<Real> call) {
    struct Factors { Real a, same, other; };
    auto read = [&](u32 i) { return Factors{call.a[i], call.b[i], call.b[i ^ 1]}; };
    each_real<4>(call.reals, Complex<Products<Real>>{block_sums[0], block_sums[1]}, read, [](auto &parts, Factors of) {
        parts.real.add(of.a, of.same);
        parts.imaginary.add(threadIdx.x % 2 ? -of.a : of.a, of.other);
    });
}

#define KERNEL(name, Real, fill) \
    extern "C" __global__ void name(Parameters<Real> call) { gather(call.sums, [&] { fill(call); }); }

KERNEL(sum_f16, Short<HalfConversions>, sum)
KERNEL(sum_bf16, Short<BrainConversions>, sum)
KERNEL(sum_f32, float, sum)
KERNEL(sum_f64, double, sum)
KERNEL(norm_f32, float, norm)
KERNEL(norm_f64, double, norm)
KERNEL(dot_f16, Short<HalfConversions>, dot)
KERNEL(dot_bf16, Short<BrainConversions>, dot)
KERNEL(dot_f32, float, dot)
KERNEL(dot_f64, double, dot)
KERNEL(dot_c32, float, complex_dot)
KERNEL(dot_c64, double, complex_dot)
