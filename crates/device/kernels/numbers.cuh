// Number formats, which compute on plain bits. Each has:
//
//   add, multiply         rounded to nearest-even, never fused, with subnormals kept
//   preference            a key that is greatest for the value that a maximum or a minimum prefers
//   canonical             the same value, or the one NaN that results may hold
//   with_one_zero         the same value, or +0 for -0
#pragma once

#include "unit.cuh"

template <class Bits> constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1);

template <class B> struct Integer {
    using Bits = B;
    bool is_signed;

    Bits add(Bits a, Bits b) const { return a + b; }
    Bits multiply(Bits a, Bits b) const { return u64(a) * b; }
    Bits canonical(Bits a) const { return a; }
    Bits with_one_zero(Bits a) const { return a; }
    Bits preference(Bits a, bool greatest) const {
        return a ^ Bits((is_signed ? SIGN<Bits> : 0) ^ (greatest ? 0 : ~Bits(0)));
    }
};

template <class B, int FRACTION_DIGITS> struct Float {
    using Bits = B;
    static constexpr Bits INFINITE = SIGN<Bits> - (Bits(1) << FRACTION_DIGITS);
    static constexpr Bits QUIET_NAN = INFINITE | Bits(1) << (FRACTION_DIGITS - 1);

    bool is_nan(Bits a) const { return Bits(a & ~SIGN<Bits>) > INFINITE; }
    Bits canonical(Bits a) const { return is_nan(a) ? QUIET_NAN : a; }
    Bits with_one_zero(Bits a) const { return a == SIGN<Bits> ? 0 : a; }

    // Numbers sort by their bits, which puts -0 below +0. A NaN beats them all.
    Bits preference(Bits a, bool greatest) const {
        Bits ascending = a ^ (a >= SIGN<Bits> ? ~Bits(0) : SIGN<Bits>);
        return is_nan(a) ? ~Bits(0) : ascending ^ (greatest ? 0 : ~Bits(0));
    }
};

// An explicit rounding mode keeps the assembler from fusing.
#define INSTRUCTION(name, text, registers)                                              \
    Bits name(Bits a, Bits b) const {                                                   \
        asm(text " %0, %1, %2;" : "=" registers(a) : registers(a), registers(b));       \
        return a;                                                                       \
    }

struct Double : Float<u64, 52> {
    INSTRUCTION(add, "add.rn.f64", "l")
    INSTRUCTION(multiply, "mul.rn.f64", "l")
};

struct Single : Float<u32, 23> {
    INSTRUCTION(add, "add.rn.f32", "r")
    INSTRUCTION(multiply, "mul.rn.f32", "r")
};

struct Half : Float<u16, 10> {
    INSTRUCTION(add, "add.rn.f16", "h")
    INSTRUCTION(multiply, "mul.rn.f16", "h")
};

// The upper half of a Single. It has so few digits that rounding twice does no harm.
struct Brain : Float<u16, 7> {
    Bits add(Bits a, Bits b) const { return round(Single{}.add(widen(a), widen(b))); }
    Bits multiply(Bits a, Bits b) const { return round(Single{}.multiply(widen(a), widen(b))); }

    static u32 widen(Bits a) { return u32(a) << 16; }
    static Bits round(u32 single) {
        // The GPU's arithmetic yields one NaN, 0x7fffffff, which must not carry into the sign.
        u32 bits = min(int(single), int(Single::QUIET_NAN));
        return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
};
