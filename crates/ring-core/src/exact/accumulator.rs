//! A sum that is still exact.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::fixed::{self, Term};
use super::{Format, blocks, with_format};
use crate::Type;
use crate::host::in_standard_mode;

/// An exact sum of any number of floats, or of exact products of two.
///
/// It does not depend on the order of its terms, nor on how they were shared among accumulators that
/// were then merged. So threads and ranks can each fill their own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Accumulator {
    /// The finite terms. The least bit of the first digit weighs 2^[`ORIGIN`](Self::ORIGIN).
    digits: [i64; Accumulator::DIGITS],
    /// For each of these, whether there has been one: not zero if so.
    nans: i64,
    positive_infinities: i64,
    negative_infinities: i64,
    negative_zeros: i64,
    other_terms: i64,
    /// No digit is further from zero than 2^32 times one more than this.
    load: i64,
}

/// `f16`, `bf16`, `f32` or `f64`.
pub trait Real: Format + Into<f64> + Send + Sync {}

impl Real for half::f16 {}
impl Real for half::bf16 {}
impl Real for f32 {}
impl Real for f64 {}

/// Merging two such loads cannot overflow a digit.
const MOST_LOAD: i64 = 1 << 29;

impl Accumulator {
    /// From below the least product of two subnormals, to 2^64 times the greatest product.
    pub const DIGITS: usize = 136;
    /// The exponent of the least bit that it can hold.
    pub const ORIGIN: i32 = -2176;
    /// Its size in 64-bit words.
    pub const WORDS: usize = size_of::<Self>() / 8;

    /// The sum of nothing, which rounds to +0.
    pub fn new() -> Self {
        Self::zeroed()
    }

    /// Adds one term. A slice is many times faster.
    #[inline]
    pub fn add(&mut self, term: f64) {
        if self.note(term.to_bits()) {
            self.add_finite(Term::of(term));
        }
    }

    /// Adds the exact product of two factors.
    pub fn add_product(&mut self, a: f64, b: f64) {
        // Stand-ins of the same kind and sign have a product of the right kind and sign. It is
        // worked out from bits, so that the caller's floating-point mode cannot see the factors.
        const INFINITY: u64 = f64::INFINITY.to_bits();
        let [x, y] = [a, b].map(|factor| factor.abs().to_bits());
        let kind = match (x.min(y), x.max(y)) {
            (0, INFINITY) => INFINITY + 1,
            (_, greatest @ INFINITY..) => greatest,
            (least, _) => least,
        };
        if self.note(kind | (a.to_bits() ^ b.to_bits()) & super::SIGN) {
            self.add_finite(Term::of(a).times(Term::of(b)));
        }
    }

    /// Adds every term of a slice.
    pub fn add_slice<T: Real>(&mut self, terms: &[T]) {
        in_standard_mode(|| blocks::add_terms(self, terms));
    }

    /// Adds the exact product of each pair of factors, as far as the shorter slice reaches.
    pub fn add_products<T: Real>(&mut self, a: &[T], b: &[T]) {
        in_standard_mode(|| blocks::add_products::<T, false>(self, a, b));
    }

    /// Adds the imaginary part of conj(a) × b for each pair of complex factors, given as their real
    /// and imaginary parts in turn. [`add_products`](Self::add_products) gives the real part.
    pub fn add_cross_products<T: Real>(&mut self, a: &[T], b: &[T]) {
        let len = a.len().min(b.len()) / 2 * 2;
        in_standard_mode(|| blocks::add_products::<T, true>(self, &a[..len], &b[..len]));
    }

    /// Adds all of another's terms.
    pub fn merge(&mut self, other: &Self) {
        let mut other = *other;
        for (ours, theirs) in self.words().iter_mut().zip(other.words()) {
            *ours = ours.wrapping_add(*theirs);
        }
    }

    /// The sum, rounded once to nearest-even. As in IEEE 754, it is -0 only if every term is, and a
    /// NaN if a term is or if infinities of both signs meet.
    pub fn round<T: Real>(&self) -> T {
        let zero = if self.negative_zeros != 0 && self.other_terms == 0 { -0.0 } else { 0.0 };
        let seen =
            [self.nans, self.positive_infinities, self.negative_infinities].map(|it| it != 0);
        let value = || match seen {
            [true, ..] | [_, true, true] => f64::NAN,
            [_, true, _] => f64::INFINITY,
            [_, _, true] => f64::NEG_INFINITY,
            _ => fixed::round::<T>(&mut { self.digits }, Self::ORIGIN).unwrap_or(zero),
        };
        in_standard_mode(|| T::from_rounded(value()))
    }

    /// How many of them make a total of some floating-point type: a real part, and perhaps an imaginary one.
    pub fn parts(element: Type) -> usize {
        if matches!(element, Type::C32 | Type::C64) { 2 } else { 1 }
    }

    /// Rounds each of `sums` once to the real part of a floating-point `element`, and writes them one after another.
    ///
    /// # Safety
    ///
    /// There must be room for them, at any alignment.
    pub unsafe fn round_into(sums: &[Self], element: Type, to: *mut u8) {
        for (index, sum) in sums.iter().enumerate() {
            // SAFETY: the caller's promise.
            with_format!(element, |T| unsafe {
                to.cast::<T>().add(index).write_unaligned(sum.round())
            })
        }
    }

    /// Its words, in a form in which adding those of up to 2^29 accumulators merges them.
    pub fn words(&mut self) -> &mut [i64; Self::WORDS] {
        fixed::carry(&mut self.digits);
        let Self {
            nans,
            positive_infinities,
            negative_infinities,
            negative_zeros,
            other_terms,
            ..
        } = self;
        for seen in [nans, positive_infinities, negative_infinities, negative_zeros, other_terms] {
            *seen = (*seen != 0).into();
        }
        self.load = 1;
        bytemuck::cast_mut(self)
    }

    /// Adds a part of a sum that has terms other than -0: so many `units` in the last place of a double with a biased
    /// `exponent`.
    pub(super) fn add_units(&mut self, units: i64, exponent: u64) {
        let scale = Term::of(f64::from_bits(exponent << super::FRACTION_BITS));
        self.other_terms = 1;
        self.add_finite(Term {
            negative: units < 0,
            magnitude: units.unsigned_abs().into(),
            ..scale
        });
    }

    /// Notes what kind of term has these bits, and returns whether it changes the digits.
    #[inline]
    fn note(&mut self, bits: u64) -> bool {
        const INFINITY: u64 = f64::INFINITY.to_bits();
        let (negative, magnitude) = (bits & super::SIGN != 0, bits & !super::SIGN);
        *match (magnitude, negative) {
            (0, true) => &mut self.negative_zeros,
            (..INFINITY, _) => &mut self.other_terms,
            (INFINITY, false) => &mut self.positive_infinities,
            (INFINITY, true) => &mut self.negative_infinities,
            _ => &mut self.nans,
        } = 1;
        (1..INFINITY).contains(&magnitude)
    }

    #[inline]
    fn add_finite(&mut self, term: Term) {
        if self.load >= MOST_LOAD {
            self.words();
        }
        self.load += 1;
        term.add_to(&mut self.digits, Self::ORIGIN);
    }
}

impl Default for Accumulator {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Accumulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Accumulator({:?})", self.round::<f64>())
    }
}
