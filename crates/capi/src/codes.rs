//! The numbers that C has for types, ops, rules and totals. They never change. Each kind has its own hundred,
//! so that swapped arguments are refused.

use std::ffi::c_int;

use ring_core::Total;
use ringfold::{Op, Rule, Type};

use crate::status::{Failure, Result};

/// The type of an element.
pub type ringfold_type = c_int;
/// int8_t
pub const RINGFOLD_INT8: ringfold_type = 100;
/// int16_t
pub const RINGFOLD_INT16: ringfold_type = 101;
/// int32_t
pub const RINGFOLD_INT32: ringfold_type = 102;
/// int64_t
pub const RINGFOLD_INT64: ringfold_type = 103;
/// uint8_t, and plain bytes
pub const RINGFOLD_UINT8: ringfold_type = 104;
/// uint16_t
pub const RINGFOLD_UINT16: ringfold_type = 105;
/// uint32_t
pub const RINGFOLD_UINT32: ringfold_type = 106;
/// uint64_t
pub const RINGFOLD_UINT64: ringfold_type = 107;
/// IEEE 754 binary16
pub const RINGFOLD_FLOAT16: ringfold_type = 108;
/// bfloat16
pub const RINGFOLD_BFLOAT16: ringfold_type = 109;
/// float
pub const RINGFOLD_FLOAT: ringfold_type = 110;
/// double
pub const RINGFOLD_DOUBLE: ringfold_type = 111;
/// float _Complex
pub const RINGFOLD_COMPLEX_FLOAT: ringfold_type = 112;
/// double _Complex
pub const RINGFOLD_COMPLEX_DOUBLE: ringfold_type = 113;
/// An int32_t value, then an int32_t index.
pub const RINGFOLD_INT32_INT32: ringfold_type = 114;
/// A float value, then an int32_t index.
pub const RINGFOLD_FLOAT_INT32: ringfold_type = 115;
/// A float value, then a float index.
pub const RINGFOLD_FLOAT_FLOAT: ringfold_type = 116;
/// A double value, then a double index.
pub const RINGFOLD_DOUBLE_DOUBLE: ringfold_type = 117;
/// An int16_t value, then an int32_t index, in 6 bytes.
pub const RINGFOLD_PACKED_INT16_INT32: ringfold_type = 118;
/// An int64_t value, then an int32_t index, in 12 bytes.
pub const RINGFOLD_PACKED_INT64_INT32: ringfold_type = 119;
/// A double value, then an int32_t index, in 12 bytes.
pub const RINGFOLD_PACKED_DOUBLE_INT32: ringfold_type = 120;
/// The element of an op from ringfold_op_create. It goes only with that.
pub const RINGFOLD_CUSTOM: ringfold_type = 199;

/// A reduction.
pub type ringfold_op = c_int;
/// Addition. Integers wrap.
pub const RINGFOLD_SUM: ringfold_op = 200;
/// Multiplication. Integers wrap.
pub const RINGFOLD_PROD: ringfold_op = 201;
/// The least value; NaN if there is one.
pub const RINGFOLD_MIN: ringfold_op = 202;
/// The greatest value; NaN if there is one.
pub const RINGFOLD_MAX: ringfold_op = 203;
/// Logical and.
pub const RINGFOLD_LAND: ringfold_op = 204;
/// Logical or.
pub const RINGFOLD_LOR: ringfold_op = 205;
/// Logical exclusive or.
pub const RINGFOLD_LXOR: ringfold_op = 206;
/// Bitwise and.
pub const RINGFOLD_BAND: ringfold_op = 207;
/// Bitwise or.
pub const RINGFOLD_BOR: ringfold_op = 208;
/// Bitwise exclusive or.
pub const RINGFOLD_BXOR: ringfold_op = 209;
/// The least value, with the lowest index that holds it.
pub const RINGFOLD_MINLOC: ringfold_op = 210;
/// The greatest value, with the lowest index that holds it.
pub const RINGFOLD_MAXLOC: ringfold_op = 211;
/// What a `ringfold_op` is once it has been freed.
pub const RINGFOLD_NO_OP: ringfold_op = 0;

/// The order of additions in a floating-point sum.
pub type ringfold_rule = c_int;
/// Pairwise along each dimension of the grid, last first.
pub const RINGFOLD_ORDERED: ringfold_rule = 300;
/// From neighbour to neighbour round each ring.
pub const RINGFOLD_RELAY: ringfold_rule = 301;
/// The true sum, rounded once.
pub const RINGFOLD_EXACT: ringfold_rule = 302;

/// What the terms of an exact total are.
pub type ringfold_total = c_int;
/// Those of ringfold_exact_sum.
pub const RINGFOLD_TOTAL_SUM: ringfold_total = 400;
/// Those of ringfold_exact_dot.
pub const RINGFOLD_TOTAL_DOT: ringfold_total = 401;
/// Those of ringfold_exact_norm2.
pub const RINGFOLD_TOTAL_NORM2: ringfold_total = 402;

pub(crate) static TYPES: Codes<Type, { Type::ALL.len() }> = Codes {
    name: "ringfold_type",
    example: "RINGFOLD_DOUBLE",
    values: [
        (RINGFOLD_INT8, Type::I8),
        (RINGFOLD_INT16, Type::I16),
        (RINGFOLD_INT32, Type::I32),
        (RINGFOLD_INT64, Type::I64),
        (RINGFOLD_UINT8, Type::U8),
        (RINGFOLD_UINT16, Type::U16),
        (RINGFOLD_UINT32, Type::U32),
        (RINGFOLD_UINT64, Type::U64),
        (RINGFOLD_FLOAT16, Type::F16),
        (RINGFOLD_BFLOAT16, Type::BF16),
        (RINGFOLD_FLOAT, Type::F32),
        (RINGFOLD_DOUBLE, Type::F64),
        (RINGFOLD_COMPLEX_FLOAT, Type::C32),
        (RINGFOLD_COMPLEX_DOUBLE, Type::C64),
        (RINGFOLD_INT32_INT32, Type::I32I32),
        (RINGFOLD_FLOAT_INT32, Type::F32I32),
        (RINGFOLD_FLOAT_FLOAT, Type::F32F32),
        (RINGFOLD_DOUBLE_DOUBLE, Type::F64F64),
        (RINGFOLD_PACKED_INT16_INT32, Type::I16I32),
        (RINGFOLD_PACKED_INT64_INT32, Type::I64I32),
        (RINGFOLD_PACKED_DOUBLE_INT32, Type::F64I32),
    ],
};

pub(crate) static OPS: Codes<Op, { Op::ALL.len() }> = Codes {
    name: "ringfold_op",
    example: "RINGFOLD_SUM",
    values: [
        (RINGFOLD_SUM, Op::Sum),
        (RINGFOLD_PROD, Op::Product),
        (RINGFOLD_MIN, Op::Min),
        (RINGFOLD_MAX, Op::Max),
        (RINGFOLD_LAND, Op::LogicalAnd),
        (RINGFOLD_LOR, Op::LogicalOr),
        (RINGFOLD_LXOR, Op::LogicalXor),
        (RINGFOLD_BAND, Op::BitAnd),
        (RINGFOLD_BOR, Op::BitOr),
        (RINGFOLD_BXOR, Op::BitXor),
        (RINGFOLD_MINLOC, Op::MinLoc),
        (RINGFOLD_MAXLOC, Op::MaxLoc),
    ],
};

pub(crate) static RULES: Codes<Rule, { Rule::ALL.len() }> = Codes {
    name: "ringfold_rule",
    example: "RINGFOLD_ORDERED",
    values: [
        (RINGFOLD_ORDERED, Rule::Ordered),
        (RINGFOLD_RELAY, Rule::Relay),
        (RINGFOLD_EXACT, Rule::Exact),
    ],
};

pub(crate) static TOTALS: Codes<Total, { Total::ALL.len() }> = Codes {
    name: "ringfold_total",
    example: "RINGFOLD_TOTAL_DOT",
    values: [
        (RINGFOLD_TOTAL_SUM, Total::Sum),
        (RINGFOLD_TOTAL_DOT, Total::Dot),
        (RINGFOLD_TOTAL_NORM2, Total::Norm2),
    ],
};

/// Every value of an enum, with its number. The numbers are consecutive.
pub(crate) struct Codes<T, const N: usize> {
    name: &'static str,
    example: &'static str,
    values: [(c_int, T); N],
}

impl<T: Copy + PartialEq, const N: usize> Codes<T, N> {
    #[inline]
    pub fn value(&self, code: c_int) -> Result<T> {
        let found = self.values.get(code.wrapping_sub(self.values[0].0) as usize);
        debug_assert!(found.is_none_or(|entry| entry.0 == code));
        found.map(|entry| entry.1).ok_or_else(move || self.refusal(code))
    }

    #[cold]
    fn refusal(&self, code: c_int) -> Failure {
        let Self { name, example, .. } = self;
        let given = match code {
            RINGFOLD_CUSTOM => "RINGFOLD_CUSTOM, without an op from ringfold_op_create,".into(),
            RINGFOLD_NO_OP => "0, which is also what a freed op becomes,".into(),
            _ => code.to_string(),
        };
        Failure::argument(format!("{given} is not a {name}; pass a constant such as {example}"))
    }

    pub fn code(&self, value: T) -> c_int {
        self.values.iter().find(|entry| entry.1 == value).expect("every value is listed").0
    }
}
