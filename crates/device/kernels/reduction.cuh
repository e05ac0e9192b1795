// Each built-in op on one pair of units, with the bits of ring-core's `host/arithmetic.rs`.
//
// The op and the type are chosen at run time. All threads branch alike, which costs little beside
// the wait for memory, and one kernel is far quicker for the driver to compile than a hundred.
#pragma once

#include "numbers.cuh"

// As in ring-core, which a test checks.
enum Type : u32 {
    I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C32, C64,
    F32I32, F64I32, I16I32, I32I32, I64I32, F32F32, F64F64, F16, BF16,
};
enum Op : u32 {
    Sum, Product, Min, Max, LogicalAnd, LogicalOr, LogicalXor, BitAnd, BitOr, BitXor, MinLoc, MaxLoc,
};

// Calls `use` with the format of an integer type.
template <class Use> Unit with_integer(Type type, Use use) {
    bool is_signed = type <= I64;
    if (type == I32 || type == U32) return use(Integer<u32>{is_signed});
    if (type == I64 || type == U64) return use(Integer<u64>{is_signed});
    if (type == I16 || type == U16) return use(Integer<u16>{is_signed});
    return use(Integer<u8>{is_signed});
}

// Calls `use` with the format of a number, or of a complex number's parts.
template <class Use> Unit with_number(Type type, Use use) {
    if (type == F32 || type == C32) return use(Single{});
    if (type == F64 || type == C64) return use(Double{});
    if (type == BF16) return use(Brain{});
    if (type == F16) return use(Half{});
    return with_integer(type, use);
}

// Calls `use` with the formats of a located type's value and index.
template <class Use> Unit with_located(Type type, Use use) {
    Integer<u32> index{true};
    switch (type) {
    case F32I32: return use(Single{}, index);
    case F64I32: return use(Double{}, index);
    case I16I32: return use(Integer<u16>{true}, index);
    case I32I32: return use(Integer<u32>{true}, index);
    case I64I32: return use(Integer<u64>{true}, index);
    case F32F32: return use(Single{}, Single{});
    default: return use(Double{}, Double{});
    }
}

// Applies `apply` to each pair of numbers.
template <class Number, class Apply> Unit zip(Number, Unit left, Unit right, Apply apply) {
    using Bits = typename Number::Bits;
    Unit result{};
#pragma unroll
    for (int at = 0; at < sizeof(Unit); at += sizeof(Bits))
        result.put<Bits>(at, apply(left.get<Bits>(at), right.get<Bits>(at)));
    return result;
}

// Applies `apply` to each pair of elements that have two fields.
template <class First, class Second, class Apply>
Unit zip(First, Second, Unit left, Unit right, Apply apply) {
    using A = typename First::Bits;
    using B = typename Second::Bits;
    struct Fields { A first; B second; };
    Unit result{};
#pragma unroll
    for (int at = 0; at + sizeof(A) + sizeof(B) <= sizeof(Unit); at += sizeof(A) + sizeof(B)) {
        auto fields = [=](Unit unit) { return Fields{unit.get<A>(at), unit.get<B>(at + sizeof(A))}; };
        Fields both = apply(fields(left), fields(right));
        result.put(at, both.first);
        result.put(at + sizeof(A), both.second);
    }
    return result;
}

template <class Part> Unit complex_product(Part part, Unit left, Unit right) {
    return zip(part, part, left, right, [=](auto x, auto y) {
        auto [a, b] = x;
        auto [c, d] = y;
        auto minus_bd = part.multiply(b, d) ^ SIGN<typename Part::Bits>;
        return decltype(x){part.add(part.multiply(a, c), minus_bd),
                           part.add(part.multiply(a, d), part.multiply(b, c))};
    });
}

struct Reduction {
    Type type;
    Op op;

    // `left` stems from the lower ranks.
    Unit combine(Unit left, Unit right) const {
        if (op == Sum) return sum(left, right);
        if (op == Product) return product(left, right);
        if (op <= Max) return extreme(left, right);
        if (op <= BitXor) return bitwise(left, right);
        return located_extreme(left, right);
    }

    // The form in which an operand is combined: logical ops are bitwise ones on 0 and 1.
    Unit prepare(Unit unit) const {
        if (op < LogicalAnd || op > LogicalXor) return unit;
        return with_integer(type, [=](auto integer) {
            return zip(integer, unit, unit, [](auto a, auto) { return a != 0; });
        });
    }

    // The form in which a result is stored.
    Unit canonical(Unit unit) const {
        if (op < MinLoc)
            return with_number(type, [=](auto number) {
                return zip(number, unit, unit, [=](auto a, auto) { return number.canonical(a); });
            });
        return with_located(type, [=](auto value, auto index) {
            return zip(value, index, unit, unit, [=](auto a, auto) {
                return decltype(a){value.canonical(a.first), index.canonical(a.second)};
            });
        });
    }

private:
    Unit sum(Unit left, Unit right) const {
        return with_number(type, [=](auto number) {
            return zip(number, left, right, [=](auto a, auto b) { return number.add(a, b); });
        });
    }

    Unit product(Unit left, Unit right) const {
        if (type == C32) return complex_product(Single{}, left, right);
        if (type == C64) return complex_product(Double{}, left, right);
        return with_number(type, [=](auto number) {
            return zip(number, left, right, [=](auto a, auto b) { return number.multiply(a, b); });
        });
    }

    Unit extreme(Unit left, Unit right) const {
        bool greatest = op == Max;
        return with_number(type, [=](auto number) {
            return zip(number, left, right, [=](auto a, auto b) {
                return number.preference(b, greatest) > number.preference(a, greatest) ? b : a;
            });
        });
    }

    Unit bitwise(Unit left, Unit right) const {
        bool is_and = op == LogicalAnd || op == BitAnd, is_or = op == LogicalOr || op == BitOr;
        return zip(Integer<u32>{}, left, right, [=](u32 a, u32 b) {
            return is_and ? a & b : is_or ? a | b : a ^ b;
        });
    }

    Unit located_extreme(Unit left, Unit right) const {
        bool greatest = op == MaxLoc;
        return with_located(type, [=](auto value, auto index) {
            return zip(value, index, left, right, [=](auto a, auto b) {
                auto held = value.preference(a.first, greatest), rival = value.preference(b.first, greatest);
                auto held_at = index.preference(a.second, false), rival_at = index.preference(b.second, false);
                // Zeros tie. Their signs count only at equal indices, where else the order would decide.
                bool tie = held == rival || value.with_one_zero(a.first) == value.with_one_zero(b.first);
                return (tie && held_at != rival_at ? rival_at > held_at : rival > held) ? b : a;
            });
        });
    }
};
