//! Fixed-point numbers in digits of 32 bits, least first.
//!
//! Each digit is kept in an `i64`, so an addition changes a few digits and carries nothing.

use super::{FRACTION_BITS, Format, SIGN};

pub(super) const DIGIT_BITS: u32 = 32;

/// A finite number: ±`magnitude` × 2^`exponent`.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub negative: bool,
    pub magnitude: u128,
    pub exponent: i32,
}

impl Term {
    #[inline]
    pub fn of(value: f64) -> Self {
        let bits = value.to_bits();
        let (biased, fraction) =
            ((bits & !SIGN) >> FRACTION_BITS, bits & ((1 << FRACTION_BITS) - 1));
        Self {
            negative: bits & SIGN != 0,
            magnitude: (u64::from(biased > 0) << FRACTION_BITS | fraction).into(),
            exponent: biased.max(1) as i32 - 1 + f64::LEAST_EXPONENT,
        }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            magnitude: self.magnitude * other.magnitude,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Adds it to `digits`, whose least bit weighs 2^`origin`. No digit changes by 2^32 or more.
    #[inline]
    pub fn add_to(self, digits: &mut [i64], origin: i32) {
        let position = (self.exponent - origin) as u32;
        let (index, shift) = ((position / DIGIT_BITS) as usize, position % DIGIT_BITS);
        let (sign, mut rest) =
            (1 - 2 * i64::from(self.negative), self.magnitude >> (DIGIT_BITS - shift));
        digits[index] += sign * i64::from((self.magnitude as u32) << shift);
        // Any double gets as many digits, since a count that varied with its exponent would be mispredicted.
        for digit in &mut digits[index + 1..][..2] {
            *digit += sign * i64::from(rest as u32);
            rest >>= DIGIT_BITS;
        }
        for digit in &mut digits[index + 3..] {
            if rest == 0 {
                break;
            }
            *digit += sign * i64::from(rest as u32);
            rest >>= DIGIT_BITS;
        }
    }
}

/// Brings every digit but the last into 0..2^32. The last then has the number's sign.
pub(super) fn carry(digits: &mut [i64]) {
    for index in 1..digits.len() {
        digits[index] += digits[index - 1] >> DIGIT_BITS;
        digits[index - 1] &= i64::from(u32::MAX);
    }
}

/// The nearest value of a format, ties to even, or `None` if the number is exactly zero. Beyond the
/// format's range it is a double that converts to infinity. The last digit must be spare.
pub(super) fn round<T: Format>(digits: &mut [i64], origin: i32) -> Option<f64> {
    carry(digits);
    let negative = digits[digits.len() - 1] < 0;
    if negative {
        digits.iter_mut().for_each(|digit| *digit = -*digit);
        carry(digits);
    }
    // The leading three digits hold more bits than any format, and the rest can only break a tie.
    let top = digits.iter().rposition(|&digit| digit != 0)?;
    let (rest, leading) = digits[..=top].split_at(top.saturating_sub(2));
    let leading =
        leading.iter().rev().fold(0_u128, |bits, &digit| bits << DIGIT_BITS | digit as u128);
    let bits = leading << 1 | u128::from(rest.iter().any(|&digit| digit != 0));
    let weight = origin + (rest.len() as u32 * DIGIT_BITS) as i32 - 1;

    let exponent = (weight + bits.ilog2() as i32 + 1 - T::PRECISION as i32)
        .max(T::LEAST_EXPONENT)
        .max(weight + 1);
    let dropped = (exponent - weight).min(126) as u32;
    let (kept, tail, half) = (bits >> dropped, bits & ((1 << dropped) - 1), 1 << (dropped - 1));
    let rounded = (kept + u128::from(tail > half || tail == half && kept & 1 == 1)) as f64;

    // Two factors, since one power of two cannot reach from the subnormals to overflow.
    let power =
        |exponent: i32| f64::from_bits(((exponent.min(1023) + 1023) as u64) << FRACTION_BITS);
    let magnitude = rounded * power(exponent / 2) * power(exponent - exponent / 2);
    Some(if negative { -magnitude } else { magnitude })
}
