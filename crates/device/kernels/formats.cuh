// The formats that have exact sums, as in ring-core's exact/format.rs. Each has:
//
//   widen                 the same value as a double
//   narrow                the nearest value to a double that is not a NaN
//   round                 the nearest value to the sum of a pair
//   to_double             a double that narrows as an integer would
#pragma once

#include "exact.cuh"

struct ExactDouble : Double {
    static double widen(Bits bits) { return __longlong_as_double(bits); }
    static Bits narrow(double value) { return bits_of(value); }
    static Bits round(Pair sum) { return narrow(sum.high + sum.low); }
    static double to_double(u64 integer) { return __ull2double_rn(integer); }
};

// Of the doubles on either side of an inexact value, the odd one is no tie of a shorter format.
template <class Format> struct Narrow : Format {
    static auto round(Pair sum) { return Format::narrow(odd(__dadd_rd(sum.high, sum.low), __dadd_ru(sum.high, sum.low))); }
    static double to_double(u64 integer) { return odd(__ull2double_rd(integer), __ull2double_ru(integer)); }
    static double odd(double down, double up) { return bits_of(down) & 1 ? down : up; }
};

// Rounded to odd at 21 bits, for the same reason.
inline float to_odd_single(double value) {
    return __hiloint2double(__double2hiint(value) | (__double2loint(value) != 0), 0);
}

struct SingleConversions : Single {
    static double widen(Bits bits) { return __uint_as_float(bits); }
    static Bits narrow(double value) { return __float_as_uint(value); }
};

struct HalfConversions : Half {
    static double widen(Bits bits) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }

    static Bits narrow(double value) {
        Bits bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(to_odd_single(value)));
        return bits;
    }
};

struct BrainConversions : Brain {
    static double widen(Bits bits) { return __uint_as_float(Brain::widen(bits)); }
    static Bits narrow(double value) { return Brain::round(__float_as_uint(to_odd_single(value))); }
};

// Defines a kernel for each format, which calls `function<Format>(call)`.
#define FORMAT_KERNELS(function, Parameters)                              \
    FORMAT_KERNEL(function, f16, Narrow<HalfConversions>, Parameters)     \
    FORMAT_KERNEL(function, bf16, Narrow<BrainConversions>, Parameters)   \
    FORMAT_KERNEL(function, f32, Narrow<SingleConversions>, Parameters)   \
    FORMAT_KERNEL(function, f64, ExactDouble, Parameters)
#define FORMAT_KERNEL(function, suffix, Format, Parameters) \
    extern "C" __global__ void function##_##suffix(const __grid_constant__ Parameters call) { function<Format>(call); }
