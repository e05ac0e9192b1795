//! IEEE binary128 arithmetic, rounded to nearest whatever the thread's mode.
//!
//! The general routines of `rustc_apfloat` take several times as long as an MPI's own. So normal
//! numbers are computed here, and only the edges of the range go to them.

use std::hint::select_unpredictable;
use std::ops::{Add, Mul, Neg};

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, StatusAnd};

/// A number, as its bits. Every NaN that an operation gives is [`NAN`].
#[derive(Clone, Copy)]
pub struct Binary128(pub u128);

const FRACTION_BITS: u32 = 112;
/// The bits of a word that a significand leaves free.
const SPARE_BITS: u32 = 127 - FRACTION_BITS;
const BIAS: i32 = 0x3fff;
const SIGN: u128 = 1 << 127;
const INFINITY: u128 = 0x7fff << FRACTION_BITS;
const NAN: u128 = INFINITY | 1 << (FRACTION_BITS - 1);

impl Binary128 {
    /// The same, with a NaN in its one form.
    pub fn canonical(self) -> Self {
        if self.is_nan() { Self(NAN) } else { self }
    }

    /// IEEE 754-2019's `minimum`.
    pub fn minimum(self, other: Self) -> Self {
        self.pick(other, self.order() < other.order())
    }

    /// IEEE 754-2019's `maximum`.
    pub fn maximum(self, other: Self) -> Self {
        self.pick(other, self.order() > other.order())
    }

    fn pick(self, other: Self, prefers_self: bool) -> Self {
        let number = select_unpredictable(prefers_self, self, other);
        if self.is_nan() | other.is_nan() { Self(NAN) } else { number }
    }

    /// An integer that grows with the value, and from -0 to +0.
    fn order(self) -> i128 {
        self.0 as i128 ^ ((self.0 as i128 >> 127) & i128::MAX)
    }

    fn magnitude(self) -> u128 {
        self.0 & !SIGN
    }

    fn is_nan(self) -> bool {
        self.magnitude() > INFINITY
    }

    /// The biased exponent of a normal number, and its significand with the leading 1 in the top bit.
    fn parts(self) -> Option<(i32, u128)> {
        let exponent = (self.magnitude() >> FRACTION_BITS) as i32;
        is_normal(exponent).then_some((exponent, self.0 << SPARE_BITS | SIGN))
    }

    /// The reverse of `parts`, if the result is normal. The lowest bit of an inexact significand is 1.
    fn round(sign: u128, exponent: i32, significand: u128) -> Option<Self> {
        let (fraction, half) = (significand & !SIGN, 1 << (SPARE_BITS - 1));
        // A tie goes to even, and a carry into the exponent, even if that makes it infinite.
        let rounded = (fraction + half - 1 + (fraction >> SPARE_BITS & 1)) >> SPARE_BITS;
        is_normal(exponent).then(|| Self(sign | (((exponent as u128) << FRACTION_BITS) + rounded)))
    }

    #[inline]
    fn normal_sum(self, other: Self) -> Option<Self> {
        let is_greater = self.magnitude() > other.magnitude();
        let (great, small) = select_unpredictable(is_greater, (self, other), (other, self));
        let Some(((exponent, a), (lesser, b))) = great.parts().zip(small.parts()) else {
            let sum = if great.magnitude() == 0 { Self(great.0 & small.0) } else { great };
            return (small.magnitude() == 0).then(|| sum.canonical());
        };
        // One place more leaves room for a carry.
        let shift = (exponent - lesser + 1).min(127);
        let aligned = b >> shift | u128::from(b.trailing_zeros() < shift as u32);
        let is_difference = (self.0 ^ other.0) & SIGN != 0;
        let term = select_unpredictable(is_difference, aligned.wrapping_neg(), aligned);
        let sum = (a >> 1).wrapping_add(term);
        if sum == 0 {
            return Some(Self(0));
        }
        let zeros = sum.leading_zeros();
        Self::round(great.0 & SIGN, exponent + 1 - zeros as i32, sum << zeros)
    }

    #[inline]
    fn normal_product(self, other: Self) -> Option<Self> {
        let sign = (self.0 ^ other.0) & SIGN;
        let Some(((first, a), (second, b))) = self.parts().zip(other.parts()) else {
            let (a, b) = (self.magnitude(), other.magnitude());
            return (a.min(b) == 0 && a.max(b) < INFINITY).then_some(Self(sign));
        };
        let (high, is_inexact) = high_product(a, b);
        let zeros = u32::from(high & SIGN == 0);
        let significand =
            select_unpredictable(zeros == 1, high << 1, high) | u128::from(is_inexact);
        Self::round(sign, first + second - BIAS + 1 - zeros as i32, significand)
    }

    #[cold]
    fn in_general(self, other: Self, op: fn(Quad, Quad) -> StatusAnd<Quad>) -> Self {
        Self(op(Quad::from_bits(self.0), Quad::from_bits(other.0)).value.to_bits()).canonical()
    }
}

impl Add for Binary128 {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.normal_sum(other).unwrap_or_else(|| self.in_general(other, Quad::add))
    }
}

impl Neg for Binary128 {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl Mul for Binary128 {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        self.normal_product(other).unwrap_or_else(|| self.in_general(other, Quad::mul))
    }
}

fn is_normal(exponent: i32) -> bool {
    (1..=2 * BIAS).contains(&exponent)
}

/// The upper half of a product, and whether the lower is other than zero.
fn high_product(a: u128, b: u128) -> (u128, bool) {
    let halves = |x: u128| (x >> 64, x & u128::from(u64::MAX));
    let ((a1, a0), (b1, b0)) = (halves(a), halves(b));
    let (carry, lowest) = halves(a0 * b0);
    let (first_carry, middle) = halves(a1 * b0 + carry);
    let (second_carry, middle) = halves(a0 * b1 + middle);
    (a1 * b1 + first_carry + second_carry, middle | lowest != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs of ones and zeros make ties, carries and cancellation common.
    fn numbers(count: usize) -> impl Iterator<Item = Binary128> {
        let mut state = 1_u128;
        let mut below = move |limit: u128| {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            (state >> 64) % limit
        };
        (0..count).map(move |_| {
            let noise = below(1 << 64) << 64 | below(1 << 64);
            let runs = (0..below(4)).fold(0, |runs, _| runs ^ u128::MAX >> below(128));
            let fraction = [runs, runs ^ noise >> below(128), runs & noise][below(3) as usize];
            let centre = [0, BIAS / 2, BIAS, BIAS, 3 * BIAS / 2, 2 * BIAS][below(6) as usize];
            let reach = [1, 3, 130][below(3) as usize];
            let exponent =
                (centre as u128 + below(2 * reach + 1)).saturating_sub(reach).min(0x7fff);
            Binary128(below(2) << 127 | exponent << FRACTION_BITS | fraction >> (SPARE_BITS + 1))
        })
    }

    #[test]
    fn every_op_agrees_with_the_general_routines() {
        let numbers: Vec<_> = numbers(1000).collect();
        for (&a, &b) in numbers.iter().flat_map(|a| numbers.iter().map(move |b| (a, b))) {
            let (x, y) = (Quad::from_bits(a.0), Quad::from_bits(b.0));
            let expected = [(x + y).value, (x * y).value, x.minimum(y), x.maximum(y)]
                .map(|result| if result.is_nan() { Quad::NAN } else { result }.to_bits());
            let got = [a + b, a * b, a.minimum(b), a.maximum(b)].map(|result| result.0);
            assert_eq!(got, expected, "of {:#x} and {:#x}", a.0, b.0);
        }
    }
}
