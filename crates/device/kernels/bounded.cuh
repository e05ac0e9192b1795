// A sum that carries a bound on its error.
//
// Ranks on CPUs and on GPUs must agree on every bit, so this does the operations of ring-core's
// exact/bounded.rs, which has the proof, in the same order.
#pragma once

#include "formats.cuh"

// The doubles in a partial sum of `Real`s.
template <class Real> constexpr int WORDS_FOR = sizeof(typename Real::Bits) == 8 ? 2 : 1;

template <int WORDS> struct alignas(8 * WORDS) Partial {
    u64 words[WORDS];
};

template <int WORDS> struct Bounded {
    static constexpr u64 CODE = WORDS == 1 ? 0x1ff : 0x7ff, BIAS = WORDS == 1 ? 1023 - 149 : 0;

    double sum, error, lost;

    static Bounded unpack(Partial<WORDS> partial) {
        u64 code = partial.words[WORDS - 1] & CODE;
        double last = ExactDouble::widen(partial.words[WORDS - 1] - code);
        double lost = ExactDouble::widen(code == 0 ? 0 : (code + BIAS) << 52);
        return WORDS == 1 ? Bounded{last, 0, lost} : Bounded{ExactDouble::widen(partial.words[0]), last, lost};
    }

    void add(double term) {
        Pair upper = Pair::sum(sum, term);
        sum = upper.high;
        add_to_error(upper.low);
    }

    void merge(Bounded other) {
        add(other.sum);
        if (WORDS == 2) add_to_error(other.error);
        lost += other.lost;
    }

    Partial<WORDS> pack() const {
        auto [head, tail] = normalize();
        u64 kept = (WORDS == 2 && tail == 0 ? 0 : bits_of(tail)) & ~CODE;
        double all = lost + fabs(tail - ExactDouble::widen(kept));
        if (!(all < ExactDouble::widen((CODE + BIAS - 2) << 52))) return {Double::QUIET_NAN};
        Partial<WORDS> partial{bits_of(head)};
        partial.words[WORDS - 1] = kept | (all == 0 ? 0 : ((bits_of(all) + (1ull << 32)) >> 52) + 1 - BIAS);
        return partial;
    }

    template <class Real> typename Real::Bits round() const {
        Pair pair = normalize();
        // An explicit rounding mode keeps the assembler from fusing.
        double margin = __dadd_rn(__dmul_rn(2, lost), __dmul_rn(0x1p-50, fabs(pair.low)));
        auto end = [&](double offset) {
            double tail = lost == 0 ? pair.low : pair.low + offset;
            return Real::narrow(WORDS == 1 ? tail : tail == 0 ? pair.high : pair.high + tail);
        };
        auto low = end(-margin), high = end(margin);
        return low == high && margin == margin ? low : Real::QUIET_NAN;
    }

private:
    Pair normalize() const {
        if (WORDS == 1) return {0, sum};
        Pair pair = Pair::sum(sum, error);
        return {error == 0 ? sum : pair.high, pair.low};
    }

    void add_to_error(double term) {
        Pair lower = WORDS == 1 ? Pair{0, term} : Pair::sum(error, term);
        error = lower.high;
        lost += fabs(lower.low);
    }
};
