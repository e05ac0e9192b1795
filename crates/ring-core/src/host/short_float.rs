//! Conversions between 16-bit floats and `f32` that vectorise, as the `half` crate's do not.

use half::{bf16, f16};

/// A float with so few digits that a sum or product can be rounded to `f32` first without harm.
pub(crate) trait ShortFloat {
    /// The same value.
    fn widen(self) -> f32;

    /// The nearest value, or the even one of two.
    fn round(value: f32) -> Self;
}

/// The digits that an `f32` has beyond an `f16`'s.
const EXTRA_DIGITS: u32 = f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS;

/// The difference of their exponents' biases, placed as in an `f32`.
const EXTRA_BIAS: u32 = (127 - 15) << 23;

/// Its last digit is worth the least `f16`, so its bits plus n are its value plus the nth subnormal.
const SUBNORMAL_BASE: f32 = 0.5;

impl ShortFloat for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        let (sign, magnitude) =
            (u32::from(self.to_bits()) & 0x8000, u32::from(self.to_bits()) & 0x7fff);
        let subnormal = f32::from_bits(SUBNORMAL_BASE.to_bits() + magnitude) - SUBNORMAL_BASE;
        let bias =
            if magnitude < Self::INFINITY.to_bits().into() { EXTRA_BIAS } else { 2 * EXTRA_BIAS };
        let normal = (magnitude << EXTRA_DIGITS) + bias;
        let tiny = magnitude < Self::MIN_POSITIVE.to_bits().into();
        f32::from_bits(sign << 16 | if tiny { subnormal.to_bits() } else { normal })
    }

    #[inline(always)]
    fn round(value: f32) -> Self {
        let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.abs());
        let subnormal = (magnitude + SUBNORMAL_BASE).to_bits() - SUBNORMAL_BASE.to_bits();
        let normal = shift_rounding(magnitude.to_bits().wrapping_sub(EXTRA_BIAS), EXTRA_DIGITS);
        let tiny = magnitude < Self::MIN_POSITIVE.widen();
        let bits =
            sign | if tiny { subnormal } else { normal.min(Self::INFINITY.to_bits().into()) };
        Self::from_bits(if value.is_nan() { Self::NAN.to_bits() } else { bits as u16 })
    }
}

impl ShortFloat for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn round(value: f32) -> Self {
        let bits = shift_rounding(value.to_bits(), 16);
        Self::from_bits(if value.is_nan() { Self::NAN.to_bits() } else { bits as u16 })
    }
}

/// Drops the last `digits` bits, rounding to nearest-even.
#[inline(always)]
fn shift_rounding(bits: u32, digits: u32) -> u32 {
    let (below_half, odd) = ((1 << (digits - 1)) - 1, bits >> digits & 1);
    bits.wrapping_add(below_half + odd) >> digits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_same(ours: f32, theirs: f32) {
        let same = ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan();
        assert!(same, "{ours:e} is not {theirs:e}");
    }

    #[test]
    fn every_value_widens() {
        for bits in 0..=u16::MAX {
            assert_same(f16::from_bits(bits).widen(), f16::from_bits(bits).to_f32());
            assert_same(bf16::from_bits(bits).widen(), bf16::from_bits(bits).to_f32());
        }
    }

    #[test]
    fn every_tie_and_its_neighbours_round() {
        for tie in (0..=u32::MAX).step_by(1 << (EXTRA_DIGITS - 1)) {
            for value in [tie.wrapping_sub(1), tie, tie + 1].map(f32::from_bits) {
                assert_same(f16::round(value).to_f32(), f16::from_f32(value).to_f32());
                assert_same(bf16::round(value).to_f32(), bf16::from_f32(value).to_f32());
            }
        }
    }
}
