//! Exact sums: the true sum, rounded once to nearest-even.
//!
//! Floating-point addition is exact whenever its result fits, so most sums need only a few more
//! additions, arranged so that none can round. Those vectorise. What they cannot hold goes to a
//! fixed-point number wide enough for any sum of any products.

mod accumulator;
mod blocks;
mod bounded;
pub(crate) mod certify;
mod fixed;
pub(crate) mod fold;
mod format;
mod local;

pub use accumulator::{Accumulator, Real};
use format::Format;
pub(crate) use format::with_format;
pub use local::{LocalSum, Total};

const SIGN: u64 = 1 << 63;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The biased exponent of infinities and NaNs.
const SPECIAL: u64 = 0x7ff;

/// A rounded sum and its error, which add up to `a + b` exactly unless the sum overflows.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The least and the greatest magnitude among some doubles, as bits. Zeros do not count as least.
#[derive(Clone, Copy)]
struct Spread {
    below_least: u64,
    greatest: u64,
}

impl Spread {
    const NONE: Self = Self { below_least: u64::MAX, greatest: 0 };

    #[inline(always)]
    fn with(self, term: f64) -> Self {
        let magnitude = term.to_bits() & !SIGN;
        Self {
            below_least: self.below_least.min(magnitude.wrapping_sub(1)),
            greatest: self.greatest.max(magnitude),
        }
    }

    /// Whether 2^`log_terms` such terms can be added to an [`anchor`](Self::anchor) without overflow.
    #[inline(always)]
    fn has_anchor(self, log_terms: u32) -> bool {
        self.greatest < (SPECIAL - u64::from(log_terms) - 3) << FRACTION_BITS
    }

    /// A number so large that adding the terms to it never changes its exponent. Each such addition
    /// keeps a term's upper bits, and a subtraction recovers the rest: see [`split`].
    #[inline(always)]
    fn anchor(self, log_terms: u32) -> f64 {
        let scale = (u64::from(log_terms) + 3) << FRACTION_BITS | 1 << (FRACTION_BITS - 1);
        f64::from_bits((self.greatest & SPECIAL << FRACTION_BITS).wrapping_add(scale))
    }

    fn binades(self) -> u64 {
        (self.greatest >> FRACTION_BITS).saturating_sub(self.below_least >> FRACTION_BITS)
    }

    /// Whether the bits that the anchor leaves over can be added up without rounding.
    #[inline(always)]
    fn is_narrow(self, log_terms: u32) -> bool {
        let reach = u64::from(FRACTION_BITS - 1).saturating_sub(2 * u64::from(log_terms));
        self.greatest >> FRACTION_BITS <= (self.below_least >> FRACTION_BITS) + reach
    }
}

/// Adds the upper bits of `term` to an anchored `total`, and returns the rest.
#[inline(always)]
fn split(total: &mut f64, term: f64) -> f64 {
    let before = std::mem::replace(total, *total + term);
    term - (*total - before)
}
