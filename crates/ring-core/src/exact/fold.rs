//! The exact fold: for each element, the true sum of any number of operands.
//!
//! A run of elements is tried in up to three ways, each slower and more general than the last.

use std::marker::PhantomData;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::certify::Lanes;
use super::fixed::{self, DIGIT_BITS, Term};
use super::{Format, SIGN, Spread, split};
use crate::Operand;

/// A kernel like the host's others, except that it ignores the operands' tree.
#[inline(never)]
pub(crate) unsafe fn fold<T: Format>(
    arch: Arch,
    operands: &[Operand],
    to: &[*mut u8],
    bytes: Range<usize>,
) {
    arch.dispatch(Fold::<T> { operands, to, bytes, element: PhantomData });
}

/// A call of the kernel. Whoever makes one vouches for its pointers.
struct Fold<'a, T> {
    operands: &'a [Operand],
    to: &'a [*mut u8],
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Format> WithSimd for Fold<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        self.runs::<32>();
        self.runs::<1>();
    }
}

impl<T: Format> Fold<'_, T> {
    /// Folds `N` elements at a time, while that many remain.
    #[inline(always)]
    fn runs<const N: usize>(&mut self) {
        let log_terms = self.operands.len().next_power_of_two().ilog2();
        while self.bytes.len() >= size_of::<[T; N]>() {
            let quick = match T::IS_NARROW {
                true => self.in_doubles::<N>(log_terms),
                false => self.on_an_anchor::<N>(log_terms),
            };
            let sums = match quick {
                Some(sums) => sums,
                None => self.in_two_doubles::<N>(),
            };
            for target in self.to {
                // SAFETY: as for `load`. Every operand's run has been read, so a target may be one.
                unsafe { target.add(self.bytes.start).cast::<[T; N]>().write_unaligned(sums) };
            }
            self.bytes.start += size_of::<[T; N]>();
        }
    }

    /// Narrow terms that lie close enough together add up exactly as doubles.
    #[inline(always)]
    fn in_doubles<const N: usize>(&self, log_terms: u32) -> Option<[T; N]> {
        // Two passes, since one would work on only as many singles at a time as there are doubles.
        let (mut below_least, mut greatest) = ([u32::MAX; N], [0_u32; N]);
        self.each_run(
            #[inline(always)]
            |terms: [T; N]| {
                for lane in 0..N {
                    let magnitude = terms[lane].to_single().to_bits() << 1;
                    below_least[lane] = below_least[lane].min(magnitude.wrapping_sub(1));
                    greatest[lane] = greatest[lane].max(magnitude);
                }
            },
        );
        let mut exact = true;
        for lane in 0..N {
            let reach = (below_least[lane] >> 24) + (f64::PRECISION - T::PRECISION) - log_terms;
            exact &= greatest[lane] >> 24 <= reach.min(0xfe);
        }
        if !exact {
            return None;
        }
        let mut sums = [-0.0_f64; N];
        self.each_run(
            #[inline(always)]
            |terms: [T; N]| {
                for lane in 0..N {
                    sums[lane] += terms[lane].to_double();
                }
            },
        );
        let mut rounded = [T::zeroed(); N];
        for lane in 0..N {
            rounded[lane] = T::from_finite(sums[lane]);
        }
        Some(rounded)
    }

    /// Doubles that lie close enough together split into upper and lower bits that each add up exactly.
    #[inline(always)]
    fn on_an_anchor<const N: usize>(&self, log_terms: u32) -> Option<[T; N]> {
        let (mut below_least, mut greatest, mut signs) = ([u64::MAX; N], [0; N], [SIGN; N]);
        self.each_run(
            #[inline(always)]
            |terms: [T; N]| {
                for lane in 0..N {
                    let (term, so_far) = (
                        terms[lane].to_double(),
                        Spread { below_least: below_least[lane], greatest: greatest[lane] },
                    );
                    Spread { below_least: below_least[lane], greatest: greatest[lane] } =
                        so_far.with(term);
                    signs[lane] &= f64::to_bits(term);
                }
            },
        );
        let (mut anchors, mut exact) = ([0.0; N], true);
        for lane in 0..N {
            let spread = Spread { below_least: below_least[lane], greatest: greatest[lane] };
            anchors[lane] = spread.anchor(log_terms);
            exact &= spread.has_anchor(log_terms) & spread.is_narrow(log_terms);
        }
        if !exact {
            return None;
        }
        let (mut upper, mut lower) = (anchors, [-0.0; N]);
        self.each_run(
            #[inline(always)]
            |terms: [T; N]| {
                for lane in 0..N {
                    lower[lane] += split(&mut upper[lane], terms[lane].to_double());
                }
            },
        );
        let mut sums = [T::zeroed(); N];
        for lane in 0..N {
            // If every term is negative so is the sum, even a sum of zeros.
            let sum = (upper[lane] - anchors[lane] + lower[lane]).to_bits() | signs[lane];
            sums[lane] = T::from_finite(f64::from_bits(sum));
        }
        Some(sums)
    }

    /// A sum and its error hold terms of any two sizes, and bound what they have lost of others.
    #[inline(always)]
    fn in_two_doubles<const N: usize>(&self) -> [T; N] {
        // SAFETY: the run lies within `bytes`.
        let lanes = unsafe {
            Lanes::<N>::of_terms::<T, 2>(self.operands, self.bytes.start / size_of::<T>())
        };
        let (mut rounded, mut doubts, mut any) = ([T::zeroed(); N], [0_u64; N], 0);
        for lane in 0..N {
            let (sum, in_doubt) = lanes.get(lane).round::<T, 2>();
            (rounded[lane], doubts[lane]) = (sum, in_doubt.into());
            any |= doubts[lane];
        }
        if any != 0 {
            for lane in (0..N).filter(|&lane| doubts[lane] != 0) {
                rounded[lane] = self.in_fixed_point(self.bytes.start + lane * size_of::<T>());
            }
        }
        rounded
    }

    /// Any terms at all, in as many digits as they span.
    #[inline(never)]
    fn in_fixed_point(&self, offset: usize) -> T {
        /// A double's 53 bits at any shift, 24 more for the number of terms, and the sign.
        const HEADROOM: usize = 5;
        const MOST_DIGITS: usize = 2046 / DIGIT_BITS as usize + 1 + HEADROOM;
        // SAFETY: the element lies within `bytes`.
        let load =
            |operand: &Operand| unsafe { operand.data.add(offset).cast::<T>().read_unaligned() };
        let values = self.operands.iter().map(|operand| load(operand).to_double());
        let special: f64 = values.clone().filter(|value: &f64| !value.is_finite()).sum();
        if special != 0.0 {
            return T::from_rounded(special);
        }
        let terms = values.filter(|&value| value != 0.0).map(Term::of);
        let extremes = |(least, most): (i32, i32), term: Term| {
            (least.min(term.exponent), most.max(term.exponent))
        };
        let (origin, top) = terms.clone().fold((i32::MAX, i32::MIN), extremes);
        let digits =
            &mut [0; MOST_DIGITS][..(top.abs_diff(origin) / DIGIT_BITS) as usize + HEADROOM];
        terms.for_each(|term| term.add_to(digits, origin));
        T::from_rounded(fixed::round::<T>(digits, origin).unwrap_or(0.0))
    }

    /// Visits each operand's next run. The first is apart, so that work on initial values folds away.
    #[inline(always)]
    fn each_run<const N: usize>(&self, mut visit: impl FnMut([T; N])) {
        visit(self.load(&self.operands[0]));
        for operand in &self.operands[1..] {
            visit(self.load(operand));
        }
    }

    /// An operand's next run.
    #[inline(always)]
    fn load<const N: usize>(&self, operand: &Operand) -> [T; N] {
        // SAFETY: the run lies within `bytes`, and any bits are a valid `T`.
        unsafe { operand.data.add(self.bytes.start).cast::<[T; N]>().read_unaligned() }
    }
}
