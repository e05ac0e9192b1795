// The exact fold: for each element, the true sum of the operands, rounded once to nearest-even.
//
// A pair of doubles nearly always holds it. An element for which it does not is read again, and
// summed with a bound on its error, or if that leaves it in doubt, in fixed point. After a change, run scripts/kernels.

#include "bounded.cuh"
#include "fold.cuh"

// Multiplies a number by ±1, and brings its digits into 0..2^32. Returns whether it is then negative.
inline bool carry(Digit *digits, int count, int sign) {
    Digit carried = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        carried += sign * digits[i];
        digits[i] = u32(carried);
        carried >>= DIGIT_BITS;
    }
    return carried < 0;
}

// A double that narrows as this sum of `Real`s does. One that is subnormal has few enough bits to be exact.
template <class Real> double round_digits(Digit *digits, int count, int origin) {
    bool negative = carry(digits, count, 1);
    if (negative) carry(digits, count, -1);
    while (count > 0 && digits[count - 1] == 0) count--;
    if (count == 0) return 0;

    // The leading 64 bits are more than any format has, and the rest can only break a tie.
    auto from_top = [&](int i) { return i < count ? u64(digits[count - 1 - i]) : 0; };
    int shift = __clz(u32(from_top(0)));
    u64 third = from_top(2) << shift;
    u64 leading = (from_top(0) << DIGIT_BITS | from_top(1)) << shift | third >> DIGIT_BITS | (u32(third) != 0);
#pragma unroll 1
    for (int i = 3; i < count; i++) leading |= from_top(i) != 0;
    double magnitude = scalbn(Real::to_double(leading), origin + (count - 2) * DIGIT_BITS - shift);
    return negative ? -magnitude : magnitude;
}

// Any terms that are not all zero.
template <class Real> __noinline__ typename Real::Bits sum_again(const Parameters &call, u64 offset) {
    using Bits = typename Real::Bits;
    auto each_term = [&](auto visit) {
#pragma unroll 1
        for (u32 i = 0; i < call.operand_count; i++) {
            double term = Real::widen(load(call.operands[i] + offset, sizeof(Bits)).template get<Bits>(0));
            if (term != 0) visit(term);
        }
    };

    Bounded<WORDS_FOR<Real>> bounded{};
    each_term([&](double term) { bounded.add(term); });
    if (Bits sum = bounded.template round<Real>(); sum != Real::QUIET_NAN) return sum;

    double special = 0;
    int origin = -Term::LEAST_EXPONENT, top = Term::LEAST_EXPONENT;
    each_term([&](double term) {
        if (!is_finite(term)) special += term;
        origin = min(origin, Term::of(term).exponent);
        top = max(top, Term::of(term).exponent);
    });
    if (special != 0) return special == special ? Real::narrow(special) : Real::QUIET_NAN;

    // A term's three digits have 12 bits to spare, which is enough for the number of terms.
    static_assert(MAX_OPERANDS <= 1 << 11);
    Digit digits[2046 / DIGIT_BITS + 3];
    int count = (top - origin) / DIGIT_BITS + 3;
#pragma unroll 1
    for (int i = 0; i < count; i++) digits[i] = 0;
    each_term([&](double term) {
        Term::of(term).split(origin, [&](u32 index, Digit amount) { digits[index] += amount; });
    });
    return Real::narrow(round_digits<Real>(digits, count, origin));
}

template <class Real> Unit evaluate(const Parameters &call, u64 start, u32 len) {
    using Bits = typename Real::Bits;
    constexpr int LANES = sizeof(Unit) / sizeof(Bits);
    Pair sums[LANES];
    bool lost[LANES] = {};
    auto add = [&](Unit unit) {
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            lost[lane] |= !sums[lane].add(Real::widen(unit.get<Bits>(lane * sizeof(Bits))));
    };
#pragma unroll 1
    for (u32 next = 0; next < call.operand_count; next += 2) {
        bool has_second = next + 1 < call.operand_count;
        Unit first = load(call.operands[next] + start, len), second;
        if (has_second) second = load(call.operands[next + 1] + start, len);
        add(first);
        if (has_second) add(second);
    }

    // A lane beyond `len` holds zeros, so it is never read again.
    Unit result{};
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        int at = lane * sizeof(Bits);
        Pair sum = sums[lane];
        Bits rounded = sum.low == 0 ? Real::narrow(sum.high) : Real::round(sum);
        if (lost[lane]) rounded = sum_again<Real>(call, start + at);
        result.put(at, rounded);
    }
    return result;
}

template <class Real> void exact_fold(const Parameters &call) {
    fold_unit(call, [&](u64 start, u32 len) { return evaluate<Real>(call, start, len); });
}

FORMAT_KERNELS(exact_fold, Parameters)
