//! The floating-point formats that have exact sums.

use bytemuck::Pod;
use half::{bf16, f16};

use crate::host::ShortFloat;

/// Evaluates an expression with `$name` as the [`Format`] of the reals in a floating-point [`Type`](crate::Type).
macro_rules! with_format {
    ($element:expr, |$name:ident| $work:expr) => {
        with_format!($element, $name, $work, F16 => half::f16, BF16 => half::bf16, F32 C32 => f32, F64 C64 => f64)
    };
    ($element:expr, $name:ident, $work:expr, $($($variant:ident)* => $real:ty),*) => {
        match $element {
            $($($crate::Type::$variant)|* => {
                type $name = $real;
                $work
            })*
            other => unreachable!("no rule governs sums of {other}"),
        }
    };
}
pub(crate) use with_format;

/// A binary format all of whose values are doubles too.
pub trait Format: Pod {
    /// The bits in its significand.
    const PRECISION: u32;
    /// The weight of its least subnormal.
    const LEAST_EXPONENT: i32;
    /// Whether it is a single or less.
    const IS_NARROW: bool = size_of::<Self>() < size_of::<f64>();
    /// The one NaN that results may hold.
    const NAN: Self;

    /// The same value.
    fn to_double(self) -> f64;

    /// The same value, if the format is narrow.
    fn to_single(self) -> f32;

    /// Whether it is a NaN of any form. This looks at bits only, so it cannot trap.
    fn has_nan_bits(self) -> bool;

    /// The nearest value to a double that is not a NaN.
    fn from_finite(value: f64) -> Self;

    /// The nearest value to any double, with NaNs in their one form.
    #[inline(always)]
    fn from_rounded(value: f64) -> Self {
        if value.is_nan() { Self::NAN } else { Self::from_finite(value) }
    }
}

macro_rules! formats {
    ($($real:ty: $nan:literal, $to_single:expr, $to_double:expr, $from_finite:expr;)*) => {$(
        impl Format for $real {
            const PRECISION: u32 = Self::MANTISSA_DIGITS;
            const LEAST_EXPONENT: i32 = Self::MIN_EXP - Self::MANTISSA_DIGITS as i32;
            const NAN: Self = Self::from_bits($nan);

            #[inline(always)]
            fn to_double(self) -> f64 {
                $to_double(self)
            }

            #[inline(always)]
            fn to_single(self) -> f32 {
                $to_single(self)
            }

            #[inline(always)]
            fn has_nan_bits(self) -> bool {
                self.to_bits() << 1 >> 1 > Self::INFINITY.to_bits()
            }

            #[inline(always)]
            fn from_finite(value: f64) -> Self {
                $from_finite(value)
            }
        }
    )*};
}

formats! {
    f64: 0x7ff8_0000_0000_0000, nearest_single, f64::from, f64::from;
    f32: 0x7fc0_0000, f32::from, f64::from, nearest_single;
    f16: 0x7e00, ShortFloat::widen, widen_short, round_short;
    bf16: 0x7fc0, ShortFloat::widen, widen_short, round_short;
}

#[inline(always)]
fn nearest_single(value: f64) -> f32 {
    value as f32
}

#[inline(always)]
fn widen_short(value: impl ShortFloat) -> f64 {
    value.widen().into()
}

/// Rounds to odd at 21 bits first, which a single holds and which keeps an inexact value off the ties.
/// Among subnormal singles that would round twice, but a sum that is so small is exact.
#[inline(always)]
fn round_short<T: ShortFloat>(value: f64) -> T {
    const DROPPED: u64 = u32::MAX as u64;
    let bits = value.to_bits();
    T::round(f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED) as f32)
}
