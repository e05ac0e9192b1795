//! Each built-in op on one pair of elements, written without branches so that it vectorises.

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::Complex;

use super::short_float::ShortFloat;
use crate::Located;

/// An op on elements of type `T`.
pub(super) trait Operation<T>: 'static {
    /// `left` stems from the lower ranks.
    fn apply(left: T, right: T) -> T;

    /// The one form in which a result is stored. Applying it early changes no later result.
    #[inline(always)]
    fn canonical(value: T) -> T {
        value
    }
}

/// A type that kernels work on.
pub(super) trait Lane: Pod {
    /// Whether the floating-point mode could matter to it.
    const HAS_FLOATS: bool;
}

macro_rules! lanes {
    ($has_floats:literal: $($element:ty),*) => {
        $(impl Lane for $element { const HAS_FLOATS: bool = $has_floats; })*
    };
}

lanes!(false: i8, i16, i32, i64, u8, u16, u32, u64);
lanes!(true: f16, bf16, f32, f64, Complex<f32>, Complex<f64>);

impl<V: Lane, I: Lane> Lane for Located<V, I>
where
    Self: Pod,
{
    const HAS_FLOATS: bool = V::HAS_FLOATS || I::HAS_FLOATS;
}

pub(super) struct Sum;
pub(super) struct Product;
pub(super) struct LogicalAnd;
pub(super) struct LogicalOr;
pub(super) struct LogicalXor;
pub(super) struct BitAnd;
pub(super) struct BitOr;
pub(super) struct BitXor;
/// The greatest or the least value, located or not.
pub(super) struct Extreme<const GREATEST: bool>;
pub(super) type Min = Extreme<false>;
pub(super) type Max = Extreme<true>;

/// A real number.
trait Scalar: Pod {
    type Key: Ord;

    /// Sorts values so that the one that an [`Extreme`] prefers is the greatest.
    fn preference<const GREATEST: bool>(self) -> Self::Key;

    #[inline(always)]
    fn with_one_nan(self) -> Self {
        self
    }

    #[inline(always)]
    fn with_one_zero(self) -> Self {
        self
    }
}

macro_rules! operation {
    ($op:ty, $element:ty, |$a:ident, $b:ident| $apply:expr $(, |$value:ident| $canonical:expr)?) => {
        impl Operation<$element> for $op {
            #[inline(always)]
            fn apply($a: $element, $b: $element) -> $element {
                $apply
            }

            $(#[inline(always)]
            fn canonical($value: $element) -> $element {
                $canonical
            })?
        }
    };
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        operation!(Sum, $int, |a, b| a.wrapping_add(b));
        operation!(Product, $int, |a, b| a.wrapping_mul(b));
        operation!(Min, $int, |a, b| a.min(b));
        operation!(Max, $int, |a, b| a.max(b));
        operation!(LogicalAnd, $int, |a, b| ((a != 0) & (b != 0)).into(), |a| (a != 0).into());
        operation!(LogicalOr, $int, |a, b| a | b, |a| (a != 0).into());
        operation!(LogicalXor, $int, |a, b| ((a != 0) ^ (b != 0)).into(), |a| (a != 0).into());

        impl Scalar for $int {
            type Key = Self;

            #[inline(always)]
            fn preference<const GREATEST: bool>(self) -> Self {
                if GREATEST { self } else { !self }
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $signed:ty, $nan:literal;)*) => {$(
        impl Scalar for $float {
            type Key = $signed;

            /// Numbers sort by their bits, which puts -0 below +0. A NaN beats them all.
            #[inline(always)]
            fn preference<const GREATEST: bool>(self) -> $signed {
                let bits = self.to_bits() as $signed;
                let ascending = if bits < 0 { bits ^ <$signed>::MAX } else { bits };
                if self.is_nan() { <$signed>::MAX } else { ascending.preference::<GREATEST>() }
            }

            #[inline(always)]
            fn with_one_nan(self) -> Self {
                Self::from_bits(if self.is_nan() { $nan } else { self.to_bits() })
            }

            #[inline(always)]
            fn with_one_zero(self) -> Self {
                Self::from_bits(if self.to_bits() << 1 == 0 { 0 } else { self.to_bits() })
            }
        }
    )*};
}

macro_rules! native_floats {
    ($($float:ty),*) => {$(
        // Each choice is one instruction, which gives its second operand on a tie or a NaN. So the two differ
        // only there: and then a NaN or -0 survives the or.
        operation!(
            Min,
            $float,
            |a, b| <$float>::from_bits((if a < b { a } else { b }).to_bits() | (if b < a { b } else { a }).to_bits()),
            |a| a.with_one_nan()
        );
        operation!(Max, $float, |a, b| -Min::apply(-a, -b), |a| a.with_one_nan());
        operation!(Sum, $float, |a, b| a + b, |a| a.with_one_nan());
        operation!(Product, $float, |a, b| a * b, |a| a.with_one_nan());
        operation!(
            Product,
            Complex<$float>,
            |a, b| Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re),
            |a| Complex::new(a.re.with_one_nan(), a.im.with_one_nan())
        );
    )*};
}

macro_rules! short_floats {
    ($($float:ty),*) => {$(
        operation!(Min, $float, |a, b| preferred::<_, false>(a, b), |a| a.with_one_nan());
        operation!(Max, $float, |a, b| preferred::<_, true>(a, b), |a| a.with_one_nan());
        operation!(Sum, $float, |a, b| <$float>::round(a.widen() + b.widen()), |a| a.with_one_nan());
        operation!(Product, $float, |a, b| <$float>::round(a.widen() * b.widen()), |a| a.with_one_nan());
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
floats! {
    f16: i16, 0x7e00;
    bf16: i16, 0x7fc0;
    f32: i32, 0x7fc0_0000;
    f64: i64, 0x7ff8_0000_0000_0000;
}
native_floats!(f32, f64);
short_floats!(f16, bf16);
operation!(BitAnd, u8, |a, b| a & b);
operation!(BitOr, u8, |a, b| a | b);
operation!(BitXor, u8, |a, b| a ^ b);

#[inline(always)]
fn preferred<T: Scalar, const GREATEST: bool>(a: T, b: T) -> T {
    if b.preference::<GREATEST>() > a.preference::<GREATEST>() { b } else { a }
}

impl<V: Scalar, I: Scalar, const GREATEST: bool> Operation<Located<V, I>> for Extreme<GREATEST> {
    #[inline(always)]
    fn apply(left: Located<V, I>, right: Located<V, I>) -> Located<V, I> {
        // Zeros tie. Their signs count only at equal indices, where else the order would decide.
        let key = |Located { value, index }: Located<V, I>| {
            let [tied, signed] = [value.with_one_zero(), value].map(V::preference::<GREATEST>);
            (tied, index.preference::<false>(), signed)
        };
        if key(right) > key(left) { right } else { left }
    }

    #[inline(always)]
    fn canonical(Located { value, index }: Located<V, I>) -> Located<V, I> {
        Located { value: value.with_one_nan(), index: index.with_one_nan() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Pair = Located<f32, f32>;

    fn assert_order_is_no_matter<O: Operation<Pair>>() {
        let edges = [0.0, -0.0, 1.0, -1.0, f32::NAN, f32::from_bits(!0)];
        let pairs = edges.map(|value| edges.map(|index| Located { value, index })).concat();
        let best = |a, b, c| bytemuck::cast::<_, u64>(O::canonical(O::apply(O::apply(a, b), c)));
        for &a in &pairs {
            for &b in &pairs {
                for &c in &pairs {
                    assert_eq!(
                        [best(b, a, c), best(b, c, a)],
                        [best(a, b, c); 2],
                        "{:?}",
                        [a, b, c]
                    );
                }
            }
        }
    }

    #[test]
    fn located_extremes_are_the_same_in_any_order() {
        assert_order_is_no_matter::<Min>();
        assert_order_is_no_matter::<Max>();
    }
}
