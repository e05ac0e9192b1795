// The two forms of a sum that is still exact: a pair of doubles, and digits of a fixed-point number.
#pragma once

#include "numbers.cuh"

inline u64 bits_of(double value) { return __double_as_longlong(value); }
inline bool is_finite(double value) { return (bits_of(value) & ~SIGN<u64>) < Double::INFINITE; }

// A rounded sum and its error. `high` is -0 only if every term was.
struct Pair {
    double high = -0.0, low = 0;

    // Adds up to `a + b` exactly. An overflow, an infinity or a NaN makes `low` a NaN.
    static Pair sum(double a, double b) {
        double high = a + b, from_b = high - a;
        return {high, (a - (high - from_b)) + (b - from_b)};
    }

    // Returns whether it still holds the exact sum.
    bool add(double term) {
        Pair upper = sum(high, term), lower = sum(low, upper.low);
        *this = {upper.high, lower.high};
        return lower.low == 0;
    }
};

constexpr int DIGIT_BITS = 32;
using Digit = long long;

// A finite number: ±magnitude × 2^exponent.
struct Term {
    bool negative;
    u64 magnitude;
    int exponent;

    static constexpr int LEAST_EXPONENT = -1074;

    static Term of(double value) {
        u64 bits = bits_of(value), unit = 1ull << 52;
        int biased = (bits & ~SIGN<u64>) / unit;
        return {bits >= SIGN<u64>, bits % unit | (biased ? unit : 0), max(biased, 1) - 1 + LEAST_EXPONENT};
    }

    // Calls `add(index, amount)` for three digits of a number whose least bit weighs 2^origin.
    // Each amount is less than 2^32 in magnitude.
    template <class Add> void split(int origin, Add add) const {
        u32 position = exponent - origin, index = position / DIGIT_BITS, shift = position % DIGIT_BITS;
        u64 rest = magnitude >> (DIGIT_BITS - shift);
        u32 pieces[] = {u32(magnitude) << shift, u32(rest), u32(rest >> DIGIT_BITS)};
#pragma unroll
        for (int i = 0; i < 3; i++) add(index + i, negative ? -Digit(pieces[i]) : Digit(pieces[i]));
    }
};
