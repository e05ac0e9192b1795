//! Sums that are not exact, but bound what they have lost. `kernels/certify.cu` of the crate `device`
//! does the same operations in the same order.
//!
//! **Invariant.** The true sum lies within (1 + 2^-26) × `lost` of `sum + error`.
//!
//! *Proof.* [`two_sum`] is exact, so the difference is the sum of the remainders that were set aside, and of
//! what the partial sums taken in had dropped. `lost` adds up the magnitudes of the former and the bounds of the
//! latter. That takes at most three additions for each of 2^24 operands, and one to pack the result. Nothing in them
//! is negative, so each shrinks the total by at most 2^-53 of itself, and all by less than 2^-27. Nor can they
//! underflow: `lost` is zero only if nothing is lost. An overflow, an infinity or a NaN makes a remainder a NaN, which
//! stays in `lost` and decides nothing.
//!
//! A sum of doubles is -0 only if both are, so `sum` is -0 only if every term is.

use super::{FRACTION_BITS, Format, two_sum};

/// A sum, its error, and a bound on the rest.
#[derive(Clone, Copy)]
pub(super) struct Bounded {
    pub sum: f64,
    pub error: f64,
    pub lost: f64,
}

/// A partial sum as it is stored: `WORDS` doubles, the greater first. The last bits of the last hold a code. If that is
/// zero the doubles are exact, and otherwise it is the exponent of a power of two that they err by no more than.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Partial<const WORDS: usize>(pub [u64; WORDS]);

impl Bounded {
    /// The sum of one term.
    #[inline(always)]
    pub fn of(term: f64) -> Self {
        Self { sum: term, error: 0.0, lost: 0.0 }
    }

    /// Adds a term. With one word, the error stays zero.
    #[inline(always)]
    pub fn add<const WORDS: usize>(self, term: f64) -> Self {
        let (sum, error) = two_sum(self.sum, term);
        Self { sum, ..self }.add_to_error::<WORDS>(error)
    }

    /// As [`add`](Self::add), with the same result, to a sum of one term.
    #[inline(always)]
    pub fn add_second<const WORDS: usize>(self, term: f64) -> Self {
        let (sum, error) = two_sum(self.sum, term);
        if WORDS == 1 {
            Self { sum, error: 0.0, lost: error.abs() }
        } else {
            Self { sum, error, ..self }
        }
    }

    /// Adds a partial sum that has been [unpacked](Partial::unpack).
    #[inline(always)]
    pub fn merge<const WORDS: usize>(self, other: Self) -> Self {
        let upper = self.add::<WORDS>(other.sum);
        let both = if WORDS == 1 { upper } else { upper.add_to_error::<WORDS>(other.error) };
        Self { lost: both.lost + other.lost, ..both }
    }

    /// The true sum rounded once, and whether that is in doubt.
    ///
    /// Let the sum and its error be `head + tail`, exactly; with one word, the tail is all. Rounding `tail ± margin` errs by at
    /// most 2^-53 of the two, or not at all among subnormals, and the margin exceeds the invariant's by more than that. So the
    /// true sum lies between the two ends. Rounding is monotonic, so if they round alike, so does it. Where nothing is lost,
    /// both ends are the sum itself, with its ties and the sign of its zero.
    #[inline(always)]
    pub fn round<T: Format, const WORDS: usize>(self) -> (T, bool) {
        let (head, tail) = self.normalize::<WORDS>();
        let margin = 2.0 * self.lost + 4.0 * f64::EPSILON * tail.abs();
        let (below, above) =
            if self.lost == 0.0 { (tail, tail) } else { (tail - margin, tail + margin) };
        let (low, high): (T, T) = match WORDS {
            1 => (T::from_finite(below), T::from_finite(above)),
            _ => (round_pair(head, below), round_pair(head, above)),
        };
        (low, (low.to_double().to_bits() != high.to_double().to_bits()) | margin.is_nan())
    }

    /// The same value as a head and a tail that do not overlap.
    #[inline(always)]
    fn normalize<const WORDS: usize>(self) -> (f64, f64) {
        if WORDS == 1 {
            return (0.0, self.sum);
        }
        let (head, tail) = two_sum(self.sum, self.error);
        (if self.error == 0.0 { self.sum } else { head }, tail)
    }

    #[inline(always)]
    fn add_to_error<const WORDS: usize>(self, term: f64) -> Self {
        let (error, remainder) = if WORDS == 1 { (0.0, term) } else { two_sum(self.error, term) };
        Self { error, lost: self.lost + remainder.abs(), ..self }
    }
}

impl<const WORDS: usize> Partial<WORDS> {
    /// The bits of the code. Sums of narrow formats span fewer exponents.
    const CODE: u64 = if WORDS == 1 { 0x1ff } else { 0x7ff };
    /// The code plus this is a biased exponent. Whatever is lost of a narrow format is a multiple of 2^-149.
    const BIAS: u64 = if WORDS == 1 { 1023 - 149 } else { 0 };
    /// Less than this has a code.
    const MOST_LOST: f64 = f64::from_bits((Self::CODE + Self::BIAS - 2) << FRACTION_BITS);
    const UNDECIDED: Self = {
        let mut words = [0; WORDS];
        words[0] = <f64 as Format>::NAN.to_bits();
        Self(words)
    };

    /// The bits that make room for the code count as lost. 2^32 last places add more than the invariant's 2^-26, and the
    /// code is that of the next power of two. So the bound may double each time that a sum is packed.
    #[inline(always)]
    pub fn pack(sum: Bounded) -> Self {
        let (head, tail) = sum.normalize::<WORDS>();
        // Hosts and GPUs need not agree on the sign of a tail that is zero.
        let kept = (if WORDS == 1 { tail } else { tail + 0.0 }).to_bits() & !Self::CODE;
        let lost = sum.lost + (tail - f64::from_bits(kept)).abs();
        let exponent = (lost.to_bits().wrapping_add(1 << 32) >> FRACTION_BITS) + 1;
        let code = if lost == 0.0 { 0 } else { exponent.wrapping_sub(Self::BIAS) };
        let mut words = [head.to_bits(); WORDS];
        words[WORDS - 1] = kept | code;
        for (word, undecided) in words.iter_mut().zip(Self::UNDECIDED.0) {
            *word = if lost < Self::MOST_LOST { *word } else { undecided };
        }
        Self(words)
    }

    #[inline(always)]
    pub fn unpack(self) -> Bounded {
        let (last, code) = (self.0[WORDS - 1] & !Self::CODE, self.0[WORDS - 1] & Self::CODE);
        let lost = if code == 0 { 0 } else { (code + Self::BIAS) << FRACTION_BITS };
        let (sum, error) = if WORDS == 1 { (last, 0) } else { (self.0[0], last) };
        Bounded {
            sum: f64::from_bits(sum),
            error: f64::from_bits(error),
            lost: f64::from_bits(lost),
        }
    }
}

/// The sum of two doubles, rounded once.
#[inline(always)]
fn round_pair<T: Format>(head: f64, tail: f64) -> T {
    let (rounded, remainder) = two_sum(head, tail);
    T::from_finite(match () {
        _ if tail == 0.0 => head,
        _ if T::IS_NARROW => round_to_odd(rounded, remainder),
        _ => rounded,
    })
}

/// Of the doubles on either side of an inexact sum the odd one, which is no tie of a narrow format.
#[inline(always)]
fn round_to_odd(rounded: f64, remainder: f64) -> f64 {
    let towards_zero = (rounded.to_bits() ^ remainder.to_bits()) >> 63;
    let odd = f64::from_bits(rounded.to_bits().wrapping_sub(towards_zero) | 1);
    if remainder == 0.0 { rounded } else { odd }
}
