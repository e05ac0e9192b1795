//! What each operation does to two values of each type.

use std::cmp::Ordering;

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_complex::Complex;

use crate::exact::{exact, exact_short};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Sum,
    Product,
    Min,
    Max,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
    BitAnd,
    BitOr,
    BitXor,
    MinLoc,
    MaxLoc,
}

/// An element type.
pub trait Value: Pod {
    /// Its true sum, rounded once, if its sums round.
    const EXACT_SUM: Option<fn(&[Self]) -> Self> = None;

    /// Whether the type has this operation.
    fn takes(op: Op) -> bool;

    /// `self op right`, for an operation that the type takes.
    fn combine(self, op: Op, right: Self) -> Self;

    /// The one spelling of a result: a single NaN, and 1 for true. Even one rank's gets it.
    fn canonical(self, op: Op) -> Self;
}

/// An integer or a floating-point number.
pub trait Real: Value + PartialEq {
    /// The order of merit under a minimum or a maximum, where `Less` wins.
    fn contest(self, op: Op, other: Self) -> Ordering;
}

/// A value and where it was found, without padding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Pair<V, I> {
    pub value: V,
    pub index: I,
}

impl Op {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sum" => Self::Sum,
            "product" => Self::Product,
            "min" => Self::Min,
            "max" => Self::Max,
            "logical-and" => Self::LogicalAnd,
            "logical-or" => Self::LogicalOr,
            "logical-xor" => Self::LogicalXor,
            "bit-and" => Self::BitAnd,
            "bit-or" => Self::BitOr,
            "bit-xor" => Self::BitXor,
            "minloc" => Self::MinLoc,
            "maxloc" => Self::MaxLoc,
            _ => return None,
        })
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::LogicalAnd | Self::LogicalOr | Self::LogicalXor)
    }

    fn prefer(self, order: Ordering) -> Ordering {
        if matches!(self, Self::Max | Self::MaxLoc) { order.reverse() } else { order }
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Value for $integer {
            fn takes(op: Op) -> bool {
                !matches!(op, Op::MinLoc | Op::MaxLoc)
            }

            fn combine(self, op: Op, right: Self) -> Self {
                match op {
                    Op::Sum => self.wrapping_add(right),
                    Op::Product => self.wrapping_mul(right),
                    Op::LogicalAnd => Self::from(self != 0 && right != 0),
                    Op::LogicalOr => Self::from(self != 0 || right != 0),
                    Op::LogicalXor => Self::from((self != 0) != (right != 0)),
                    Op::BitAnd => self & right,
                    Op::BitOr => self | right,
                    Op::BitXor => self ^ right,
                    _ => std::cmp::min_by(self, right, |a, b| a.contest(op, *b)),
                }
            }

            fn canonical(self, op: Op) -> Self {
                if op.is_logical() { Self::from(self != 0) } else { self }
            }
        }

        impl Real for $integer {
            fn contest(self, op: Op, other: Self) -> Ordering {
                op.prefer(self.cmp(&other))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! floats {
    ($($float:ty: $nan:literal, $exact_sum:expr;)*) => {$(
        impl Value for $float {
            const EXACT_SUM: Option<fn(&[Self]) -> Self> = $exact_sum;

            fn takes(op: Op) -> bool {
                matches!(op, Op::Sum | Op::Product | Op::Min | Op::Max)
            }

            fn combine(self, op: Op, right: Self) -> Self {
                match op {
                    Op::Sum => self + right,
                    Op::Product => self * right,
                    _ => std::cmp::min_by(self, right, |a, b| a.contest(op, *b)),
                }
            }

            fn canonical(self, _: Op) -> Self {
                if self.is_nan() { Self::from_bits($nan) } else { self }
            }
        }

        impl Real for $float {
            /// IEEE 754-2019's `minimum` and `maximum`: a NaN beats all, and -0 is below +0.
            fn contest(self, op: Op, other: Self) -> Ordering {
                match (self.is_nan(), other.is_nan()) {
                    (false, false) => op.prefer(self.total_cmp(&other)),
                    (own, others) => others.cmp(&own),
                }
            }
        }
    )*};
}

floats! {
    f16: 0x7e00, Some(|terms| exact_short(terms, 0x7c00, Self::from_bits));
    bf16: 0x7fc0, Some(|terms| exact_short(terms, 0x7f80, Self::from_bits));
    f32: 0x7fc0_0000, Some(|terms| exact(terms.iter().copied()));
    f64: 0x7ff8_0000_0000_0000, Some(|terms| exact(terms.iter().copied()));
}

impl<F: Value + num_traits::Float> Value for Complex<F> {
    const EXACT_SUM: Option<fn(&[Self]) -> Self> = Some(|terms| {
        Self::new(exact(terms.iter().map(|z| z.re)), exact(terms.iter().map(|z| z.im)))
    });

    fn takes(op: Op) -> bool {
        matches!(op, Op::Sum | Op::Product)
    }

    fn combine(self, op: Op, right: Self) -> Self {
        let (Self { re: a, im: b }, Self { re: c, im: d }) = (self, right);
        match op {
            Op::Sum => Self::new(a + c, b + d),
            _ => Self::new(a * c - b * d, a * d + b * c),
        }
    }

    fn canonical(self, op: Op) -> Self {
        Self::new(self.re.canonical(op), self.im.canonical(op))
    }
}

impl<V: Real, I: Real> Value for Pair<V, I> {
    fn takes(op: Op) -> bool {
        matches!(op, Op::MinLoc | Op::MaxLoc)
    }

    fn combine(self, op: Op, right: Self) -> Self {
        let (own, other) = (self.value, right.value);
        let by_value = own.contest(op, other);
        let by_index = { self.index }.contest(Op::Min, right.index);
        // Equal values include -0 and +0.
        let order = if own == other { by_index.then(by_value) } else { by_value.then(by_index) };
        if order.is_le() { self } else { right }
    }

    fn canonical(self, op: Op) -> Self {
        Self { value: self.value.canonical(op), index: self.index.canonical(op) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_wrap() {
        assert_eq!(100_i8.combine(Op::Sum, 100), -56);
        assert_eq!(16_u8.combine(Op::Product, 17), 16);
    }

    #[test]
    fn truth_is_one() {
        assert_eq!(2_i32.combine(Op::LogicalAnd, 4), 1);
        assert_eq!(2_i32.combine(Op::LogicalXor, 4), 0);
        assert_eq!((-7_i32).canonical(Op::LogicalOr), 1);
        assert_eq!((-7_i32).canonical(Op::BitOr), -7);
    }

    #[test]
    fn extremes_order_zeros_and_keep_nans() {
        for (a, b) in [(0.0_f64, -0.0), (-0.0, 0.0)] {
            assert!(a.combine(Op::Min, b).is_sign_negative());
            assert!(a.combine(Op::Max, b).is_sign_positive());
        }
        let nan = f32::from_bits(0xff80_0001);
        for op in [Op::Min, Op::Max] {
            assert_eq!(nan.combine(op, 1.0).canonical(op).to_bits(), 0x7fc0_0000);
            assert_eq!(1_f32.combine(op, nan).canonical(op).to_bits(), 0x7fc0_0000);
        }
    }

    #[test]
    fn a_complex_product_is_unfused() {
        // A fused multiply-add would leave the rounding error of x * x in the real part.
        let x = 1.0 + f32::EPSILON;
        let z = Complex::new(x, x);
        assert_eq!(z.combine(Op::Product, z), Complex::new(0.0, 2.0 + 4.0 * f32::EPSILON));
    }

    #[test]
    fn ties_go_to_the_lower_index() {
        let winner = |op, a: f64, b: f64| {
            Pair { value: a, index: 9 }.combine(op, Pair { value: b, index: 4 }).index
        };
        assert_eq!(winner(Op::MaxLoc, 2.0, 1.0), 9);
        assert_eq!(winner(Op::MaxLoc, 1.0, 1.0), 4);
        assert_eq!(winner(Op::MinLoc, f64::NAN, f64::NEG_INFINITY), 9);
        assert_eq!(winner(Op::MaxLoc, f64::NAN, -f64::NAN), 4);
    }

    #[test]
    fn zeros_tie_and_the_winner_keeps_its_sign() {
        let is_negative = |op, [a, b]: [(f64, i32); 2]| {
            let [a, b] = [a, b].map(|(value, index)| Pair { value, index });
            [a.combine(op, b), b.combine(op, a)].map(|best| best.value.is_sign_negative())
        };
        for op in [Op::MinLoc, Op::MaxLoc] {
            assert_eq!(is_negative(op, [(0.0, 4), (-0.0, 9)]), [false; 2]);
            assert_eq!(is_negative(op, [(0.0, 9), (-0.0, 4)]), [true; 2]);
            assert_eq!(is_negative(op, [(0.0, 4), (-0.0, 4)]), [op == Op::MinLoc; 2]);
        }
    }
}
