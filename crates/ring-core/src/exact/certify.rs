//! The kernels behind [`Certify`](crate::Certify). [`bounded`](super::bounded) has their arithmetic and its proof.

use std::marker::PhantomData;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::Format;
use super::bounded::{Bounded, Partial};
use crate::{Forms, Operand};

/// The reals that are summed abreast.
const LANES: usize = 16;

/// Sums a range of the operands' reals, under the safety rules of [`Certify::certify`](crate::Certify::certify).
#[inline(never)]
pub(crate) unsafe fn certify<T: Format>(
    arch: Arch,
    forms: Forms,
    operands: &[Operand],
    to: *mut u8,
    reals: Range<usize>,
) {
    match T::IS_NARROW {
        true => arch.dispatch(Call::<T, 1> { forms, operands, to, reals, format: PhantomData }),
        false => arch.dispatch(Call::<T, 2> { forms, operands, to, reals, format: PhantomData }),
    }
}

/// Does what [`Certify::find_undecided`](crate::Certify::find_undecided) does.
pub(crate) fn find_undecided<T: Format>(
    sums: &[u8],
    element_bytes: usize,
    most: usize,
    found: &mut Vec<usize>,
) -> bool {
    const BLOCK_BYTES: usize = 1024;
    #[inline(always)]
    fn has_nan<T: Format>(bytes: &[u8]) -> bool {
        let reals = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
        reals.fold(false, |any, real| any | real.has_nan_bits())
    }
    found.clear();
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for (number, block) in sums.chunks(BLOCK_BYTES).enumerate() {
                if has_nan::<T>(block) {
                    let elements =
                        (number * BLOCK_BYTES / element_bytes..).zip(block.chunks(element_bytes));
                    found.extend(
                        elements.filter(|(_, sum)| has_nan::<T>(sum)).map(|(index, _)| index),
                    );
                    if found.len() > most {
                        return false;
                    }
                }
            }
            true
        },
    )
}

/// So many [`Bounded`] sums, laid out for vector registers.
pub(super) struct Lanes<const N: usize> {
    sums: [f64; N],
    errors: [f64; N],
    lost: [f64; N],
}

impl<const N: usize> Lanes<N> {
    /// The sums of `N` terms from each operand, starting with the real at `first`.
    ///
    /// # Safety
    ///
    /// Every operand must have those.
    #[inline(always)]
    pub unsafe fn of_terms<T: Format, const WORDS: usize>(
        operands: &[Operand],
        first: usize,
    ) -> Self {
        // SAFETY: the caller's promise, and any bits are a valid `T`.
        unsafe {
            let mut lanes = Self::NONE;
            lanes.take(&operands[0], first, |_, term: T| Bounded::of(term.to_double()));
            let [_, second, others @ ..] = operands else { return lanes };
            lanes.take(second, first, |sum, term: T| sum.add_second::<WORDS>(term.to_double()));
            for operand in others {
                lanes.take(operand, first, |sum, term: T| sum.add::<WORDS>(term.to_double()));
            }
            lanes
        }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Bounded {
        Bounded { sum: self.sums[lane], error: self.errors[lane], lost: self.lost[lane] }
    }

    const NONE: Self = Self { sums: [0.0; N], errors: [0.0; N], lost: [0.0; N] };

    /// As [`of_terms`](Self::of_terms).
    #[inline(always)]
    unsafe fn of_partials<const WORDS: usize>(operands: &[Operand], first: usize) -> Self {
        // SAFETY: the caller's promise, and any bits are a valid `Partial`.
        unsafe {
            let mut lanes = Self::NONE;
            lanes.take(&operands[0], first, |_, partial: Partial<WORDS>| partial.unpack());
            for operand in &operands[1..] {
                lanes.take(operand, first, |sum, partial: Partial<WORDS>| {
                    sum.merge::<WORDS>(partial.unpack())
                });
            }
            lanes
        }
    }

    #[inline(always)]
    unsafe fn take<I>(
        &mut self,
        operand: &Operand,
        first: usize,
        add: impl Fn(Bounded, I) -> Bounded,
    ) {
        for lane in 0..N {
            // SAFETY: the caller's promise.
            let item = unsafe { operand.data.cast::<I>().add(first + lane).read_unaligned() };
            Bounded { sum: self.sums[lane], error: self.errors[lane], lost: self.lost[lane] } =
                add(self.get(lane), item);
        }
    }
}

/// A call of the kernel. Whoever makes one vouches for its pointers.
struct Call<'a, T, const WORDS: usize> {
    forms: Forms,
    operands: &'a [Operand],
    to: *mut u8,
    reals: Range<usize>,
    format: PhantomData<T>,
}

impl<T: Format, const WORDS: usize> WithSimd for Call<'_, T, WORDS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        self.runs::<LANES>();
        self.runs::<1>();
    }
}

impl<T: Format, const WORDS: usize> Call<'_, T, WORDS> {
    /// Sums `N` reals at a time, while that many remain.
    #[inline(always)]
    fn runs<const N: usize>(&mut self) {
        while self.reals.len() >= N {
            let first = self.reals.start;
            // SAFETY: the run lies within `reals`. It is read of every operand before it is written.
            unsafe {
                let lanes = match self.forms.takes_partials {
                    true => Lanes::<N>::of_partials::<WORDS>(self.operands, first),
                    false => Lanes::<N>::of_terms::<T, WORDS>(self.operands, first),
                };
                if self.forms.gives_partials {
                    for lane in 0..N {
                        let to = self.to.cast::<Partial<WORDS>>().add(first + lane);
                        to.write_unaligned(Partial::pack(lanes.get(lane)));
                    }
                } else {
                    for lane in 0..N {
                        let (rounded, in_doubt) = lanes.get(lane).round::<T, WORDS>();
                        let to = self.to.cast::<T>().add(first + lane);
                        to.write_unaligned(if in_doubt { T::NAN } else { rounded });
                    }
                }
            }
            self.reals.start += N;
        }
    }
}
