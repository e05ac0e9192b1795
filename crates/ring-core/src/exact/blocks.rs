//! Long sums, a block at a time, by error-free extraction (after Rump, Ogita and Oishi).
//!
//! One pass finds the spread of a block's terms. The next passes each term down a ladder of anchors, 44 binades apart,
//! each of which keeps the bits that it has room for. The spread says how long a ladder leaves nothing over.
//! A product of doubles is its rounded value and its error, which starts one rung down.

use pulp::{Arch, Simd, WithSimd};

use super::{Accumulator, FRACTION_BITS, Real, SIGN, SPECIAL, Spread};

/// A block has a multiple of so many terms: two vectors of any instruction set.
const LANES: usize = 16;
/// No anchor takes more terms than 2 to this power.
const LOG_TERMS: u64 = 7;
/// An anchor lies so many binades above its greatest term, and so keeps its exponent whatever is added.
const HEADROOM: u64 = LOG_TERMS + 3;
/// What an anchor leaves over is at most half its last place, so the next lies this much lower.
const RUNG: u64 = FRACTION_BITS as u64 + 2 - HEADROOM;
/// A block fits the first-level cache, and so does one of products with their errors.
const BLOCK: usize = LANES << LOG_TERMS;
const PRODUCTS: usize = BLOCK / 2;

pub(super) fn add_terms<T: Real>(sum: &mut Accumulator, terms: &[T]) {
    struct Terms<'a, T>(&'a mut Accumulator, &'a [T]);
    impl<T: Real> WithSimd for Terms<'_, T> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(sum, terms) = self;
            let (whole, rest) = terms.split_at(terms.len() / LANES * LANES);
            let mut doubles = [0.0; BLOCK];
            for block in whole.chunks(BLOCK) {
                let (mut spread, doubles) = (Spread::NONE, &mut doubles[..block.len()]);
                for (&term, double) in block.iter().zip(&mut *doubles) {
                    spread = spread.with(term.to_double());
                    if T::IS_NARROW {
                        *double = term.to_double();
                    }
                }
                let block = if T::IS_NARROW { &*doubles } else { bytemuck::cast_slice(block) };
                if !add_block::<S, false>(simd, sum, [block, &[]], spread) {
                    block.iter().for_each(|&term| sum.add(term));
                }
            }
            rest.iter().for_each(|&term| sum.add(term.to_double()));
        }
    }
    Arch::new().dispatch(Terms(sum, terms));
}

/// If `CROSS`, each two factors of `b` swap places, and every other product is subtracted.
pub(super) fn add_products<T: Real, const CROSS: bool>(sum: &mut Accumulator, a: &[T], b: &[T]) {
    struct Products<'a, T, const CROSS: bool>(&'a mut Accumulator, &'a [T], &'a [T]);
    impl<T: Real, const CROSS: bool> WithSimd for Products<'_, T, CROSS> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(sum, a, b) = self;
            let (len, mut room) = (a.len().min(b.len()), Room([[0.0; PRODUCTS]; 2]));
            let whole = len / LANES * LANES;
            for (a, b) in a[..whole].chunks(PRODUCTS).zip(b[..whole].chunks(PRODUCTS)) {
                if !room.add_products::<T, CROSS>(simd, sum, a, b) {
                    add_each_product::<T, CROSS>(sum, a, b);
                }
            }
            add_each_product::<T, CROSS>(sum, &a[whole..len], &b[whole..len]);
        }
    }
    Arch::new().dispatch(Products::<T, CROSS>(sum, a, b));
}

/// For a block of products, and their errors.
#[repr(align(64))]
struct Room([[f64; PRODUCTS]; 2]);

impl Room {
    /// As [`add_block`].
    #[inline(always)]
    fn add_products<T: Real, const CROSS: bool>(
        &mut self,
        simd: impl Simd,
        sum: &mut Accumulator,
        a: &[T],
        b: &[T],
    ) -> bool {
        /// The error of a smaller product may itself be rounded.
        const LEAST_PRODUCT: u64 = 56 << FRACTION_BITS;
        let (len, [products, errors]) = (a.len(), &mut self.0);
        let (products, errors, b) = (&mut products[..len], &mut errors[..len], &b[..len]);
        if CROSS {
            for (to, &[re, im]) in errors.as_chunks_mut().0.iter_mut().zip(b.as_chunks().0) {
                *to = [im.to_double(), -re.to_double()];
            }
        }
        let mut spread = Spread::NONE;
        for index in 0..len {
            let (x, y): (f64, f64) =
                (a[index].to_double(), if CROSS { errors[index] } else { b[index].to_double() });
            let product = x * y;
            products[index] = product;
            if T::IS_NARROW {
                spread = spread.with(product);
            } else {
                errors[index] = x.mul_add(y, -product);
                // A product that underflows is not zero.
                let is_not_zero = (x != 0.0) & (y != 0.0);
                spread = spread.with(f64::from_bits(product.to_bits() | u64::from(is_not_zero)));
            }
        }
        match T::IS_NARROW {
            true => add_block::<_, false>(simd, sum, [products, &[]], spread),
            false => {
                spread.below_least >= LEAST_PRODUCT
                    && add_block::<_, true>(simd, sum, [products, errors], spread)
            }
        }
    }
}

fn add_each_product<T: Real, const CROSS: bool>(sum: &mut Accumulator, a: &[T], b: &[T]) {
    for (index, &x) in a.iter().enumerate() {
        let (x, y): (f64, f64) = (x.to_double(), b[index ^ usize::from(CROSS)].to_double());
        sum.add_product(if CROSS && index % 2 == 1 { -x } else { x }, y);
    }
}

/// Adds a block's terms, with their errors if they `ARE_PRODUCTS`, and returns true, unless their `spread` is too wide.
#[inline(always)]
fn add_block<S: Simd, const ARE_PRODUCTS: bool>(
    simd: S,
    sum: &mut Accumulator,
    block: [&[f64]; 2],
    spread: Spread,
) -> bool {
    if spread.greatest == 0 {
        sum.add(f64::from_bits(block[0].iter().fold(SIGN, |signs, zero| signs & zero.to_bits())));
        return true;
    }
    let top = (spread.greatest >> FRACTION_BITS) + HEADROOM;
    // The last bit of an error lies at most 54 places below that of its product.
    let depth = spread.binades() + HEADROOM + if ARE_PRODUCTS { 54 - RUNG } else { 0 };
    match depth.div_ceil(RUNG) {
        _ if top >= SPECIAL => return false,
        ..=1 => descend::<S, ARE_PRODUCTS, 3>(simd, sum, block, top),
        2 => descend::<S, ARE_PRODUCTS, 4>(simd, sum, block, top),
        3 => descend::<S, ARE_PRODUCTS, 5>(simd, sum, block, top),
        4..=5 => descend::<S, ARE_PRODUCTS, 7>(simd, sum, block, top),
        6..=10 => descend::<S, ARE_PRODUCTS, 12>(simd, sum, block, top),
        _ => return false,
    }
    true
}

/// Passes terms down all but the last of so many `RUNGS`, and errors down all but the first. That has the biased
/// exponent `top`. Two vectors go abreast, to hide the latency of an addition.
#[inline(always)]
fn descend<S: Simd, const ARE_PRODUCTS: bool, const RUNGS: usize>(
    simd: S,
    sum: &mut Accumulator,
    [terms, errors]: [&[f64]; 2],
    top: u64,
) {
    let exponent = |rung: usize| top.saturating_sub(rung as u64 * RUNG).max(1);
    let anchor = |rung: usize| exponent(rung) << FRACTION_BITS | 1 << (FRACTION_BITS - 1);
    let [terms, errors] = [terms, errors].map(|all| S::as_simd_f64s(all).0.as_chunks::<2>().0);
    let most_rows = 1 << LOG_TERMS >> usize::from(ARE_PRODUCTS);
    for first in (0..terms.len()).step_by(most_rows) {
        let mut totals = [[simd.splat_f64s(0.0); 2]; RUNGS];
        for (rung, totals) in totals.iter_mut().enumerate() {
            *totals = [simd.splat_f64s(f64::from_bits(anchor(rung))); 2];
        }
        for row in first..terms.len().min(first + most_rows) {
            pass(simd, &mut totals[..RUNGS - 1], terms[row]);
            if ARE_PRODUCTS {
                pass(simd, &mut totals[1..], errors[row]);
            }
        }
        for (rung, totals) in
            totals.into_iter().enumerate().take(RUNGS - usize::from(!ARE_PRODUCTS))
        {
            let lanes = bytemuck::cast_slice::<_, u64>(&totals).iter();
            sum.add_units(
                lanes.map(|total| total.wrapping_sub(anchor(rung)) as i64).sum(),
                exponent(rung),
            );
        }
    }
}

/// As [`split`](super::split) at each of the `rungs`, the last of which must have room for all that is left.
#[inline(always)]
fn pass<S: Simd>(simd: S, rungs: &mut [[S::f64s; 2]], mut rests: [S::f64s; 2]) {
    for totals in rungs {
        for (total, rest) in totals.iter_mut().zip(&mut rests) {
            let before = std::mem::replace(total, simd.add_f64s(*total, *rest));
            *rest = simd.sub_f64s(*rest, simd.sub_f64s(*total, before));
        }
    }
}
