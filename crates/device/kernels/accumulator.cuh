// ring-core's `Accumulator`, which the threads of a block fill together in shared memory.
#pragma once

#include "exact.cuh"

struct Accumulator {
    static constexpr int DIGITS = 136, ORIGIN = -2176;

    Digit digits[DIGITS];
    Digit nans, positive_infinities, negative_infinities, negative_zeros, other_terms;
    // The host sets it when it carries.
    Digit load;

    void add(double term) {
        if (term != term) note(nans);
        else if (!is_finite(term)) note(term > 0 ? positive_infinities : negative_infinities);
        else if (term == 0) note(bits_of(term) ? negative_zeros : other_terms);
        else add(Term::of(term));
    }

    __noinline__ void add(Pair pair) {
        add(pair.high);
        if (pair.low != 0) add(pair.low);
    }

    // Neither factor may be zero.
    __noinline__ void add_product(double a, double b) {
        if (!is_finite(a) || !is_finite(b)) return add(a * b);
        Term x = Term::of(a), y = Term::of(b);
        bool negative = x.negative != y.negative;
        add(Term{negative, x.magnitude * y.magnitude, x.exponent + y.exponent});
        add(Term{negative, __umul64hi(x.magnitude, y.magnitude), x.exponent + y.exponent + 64});
    }

private:
    static void note(Digit &seen) { atomicOr(reinterpret_cast<u32 *>(&seen), 1); }

    // In halves, since shared memory has no 64-bit addition but a loop that contention makes slow.
    void add(Term term) {
        note(other_terms);
        term.split(ORIGIN, [&](u32 index, Digit amount) {
            u32 *halves = reinterpret_cast<u32 *>(&digits[index]);
            u32 before = atomicAdd(&halves[0], u32(amount));
            if (u32 upper = (amount + before) >> 32) atomicAdd(&halves[1], upper);
        });
    }
};
