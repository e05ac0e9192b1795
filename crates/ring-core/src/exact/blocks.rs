//! Long sums, a block at a time.
//!
//! A block whose terms lie within 29 binades of each other becomes two doubles, exactly, in one pass
//! after the one that finds its spread. A wider block gives up its top 39 bits to each further pass.

use pulp::{Arch, Simd, WithSimd};

use super::{Accumulator, Real, Spread, split};

const LOG_BLOCK: u32 = 11;
const BLOCK: usize = 1 << LOG_BLOCK;
/// Independent sums, enough to hide the latency of an addition.
const LANES: usize = 32;
/// A block that spans more binades than this is added term by term.
const WIDEST: u64 = 400;

pub(super) fn add_terms<T: Real>(sum: &mut Accumulator, terms: &[T]) {
    struct Terms<'a, T>(&'a mut Accumulator, &'a [T]);
    impl<T: Real> WithSimd for Terms<'_, T> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            let Self(sum, terms) = self;
            let (rows, rest) = terms.as_chunks::<LANES>();
            for block in rows.chunks(BLOCK / LANES) {
                add_block(sum, block);
            }
            rest.iter().for_each(|&term| sum.add(term.into()));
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
        fn with_simd<S: Simd>(self, _: S) {
            let Self(sum, a, b) = self;
            let len = a.len().min(b.len());
            let ((a_rows, a_rest), (b_rows, b_rest)) = (a[..len].as_chunks(), b[..len].as_chunks());
            for (a, b) in a_rows.chunks(PRODUCT_ROWS).zip(b_rows.chunks(PRODUCT_ROWS)) {
                add_product_block::<T, CROSS>(sum, a, b);
            }
            add_each_product::<T, CROSS>(sum, a_rest, b_rest);
        }
    }
    Arch::new().dispatch(Products::<T, CROSS>(sum, a, b));
}

/// A block of products and one of their errors fit the first-level cache together.
const PRODUCT_ROWS: usize = BLOCK / LANES / 2;

#[inline(always)]
fn add_product_block<T: Real, const CROSS: bool>(
    sum: &mut Accumulator,
    a: &[[T; LANES]],
    b: &[[T; LANES]],
) {
    /// The error of a smaller product may itself be rounded.
    const LEAST_PRODUCT: f64 = f64::MIN_POSITIVE * (1_u64 << 54) as f64;
    let [mut products, mut errors] = [[[0.0; LANES]; PRODUCT_ROWS]; 2];
    let mut safe = [1_u64; LANES];
    for row in 0..a.len() {
        for lane in 0..LANES {
            let (x, y) = factors::<T, CROSS>(&a[row], &b[row], lane);
            let product = x * y;
            products[row][lane] = product;
            if !T::IS_SINGLE {
                errors[row][lane] = x.mul_add(y, -product);
                safe[lane] &= u64::from(
                    (product.abs() >= LEAST_PRODUCT) & product.is_finite()
                        | (x == 0.0)
                        | (y == 0.0),
                );
            }
        }
    }
    if safe.contains(&0) {
        return add_each_product::<T, CROSS>(sum, a.as_flattened(), b.as_flattened());
    }
    add_block(sum, &products[..a.len()]);
    // An error of zero is no term: it must not turn a sum of negative zeros positive.
    if !T::IS_SINGLE && spread(&errors[..a.len()]).greatest != 0 {
        add_block(sum, &errors[..a.len()]);
    }
}

fn add_each_product<T: Real, const CROSS: bool>(sum: &mut Accumulator, a: &[T], b: &[T]) {
    for (x, y) in (0..a.len()).map(|index| factors::<T, CROSS>(a, b, index)) {
        sum.add_product(x, y);
    }
}

#[inline(always)]
fn factors<T: Real, const CROSS: bool>(a: &[T], b: &[T], index: usize) -> (f64, f64) {
    let (x, y): (f64, f64) = (a[index].into(), b[index ^ usize::from(CROSS)].into());
    (if CROSS && index % 2 == 1 { -x } else { x }, y)
}

#[inline(always)]
fn add_block<T: Real>(sum: &mut Accumulator, block: &[[T; LANES]]) {
    let spread = spread(block);
    if spread.greatest == 0 {
        let negative = block.as_flattened().iter().all(|&zero| zero.into().is_sign_negative());
        sum.add(if negative { -0.0 } else { 0.0 });
    } else if !spread.has_anchor(LOG_BLOCK) || spread.binades() > WIDEST {
        block.as_flattened().iter().for_each(|&term| sum.add(term.into()));
    } else if spread.is_narrow(LOG_BLOCK) {
        add_narrow(sum, block, spread);
    } else {
        add_wide(sum, block, spread);
    }
}

#[inline(always)]
fn add_narrow<T: Real>(sum: &mut Accumulator, block: &[[T; LANES]], spread: Spread) {
    let anchor = spread.anchor(LOG_BLOCK);
    let (mut upper, mut lower) = ([anchor; LANES], [0.0; LANES]);
    for row in block {
        for lane in 0..LANES {
            lower[lane] += split(&mut upper[lane], row[lane].into());
        }
    }
    sum.add_part(across(upper.map(|total| total - anchor)));
    sum.add_part(across(lower));
}

#[inline(always)]
fn add_wide<T: Real>(sum: &mut Accumulator, block: &[[T; LANES]], mut left: Spread) {
    let rests = &mut [[0.0; LANES]; BLOCK / LANES][..block.len()];
    for (rest, &term) in rests.as_flattened_mut().iter_mut().zip(block.as_flattened()) {
        *rest = term.into();
    }
    loop {
        let anchor = left.anchor(LOG_BLOCK);
        let mut upper = [anchor; LANES];
        for row in &mut *rests {
            for lane in 0..LANES {
                row[lane] = split(&mut upper[lane], row[lane]);
            }
        }
        sum.add_part(across(upper.map(|total| total - anchor)));
        left = spread(rests);
        if left.is_narrow(LOG_BLOCK) {
            return add_narrow(sum, rests, left);
        }
    }
}

#[inline(always)]
fn spread<T: Real>(block: &[[T; LANES]]) -> Spread {
    let mut spread = Spread::NONE;
    for &term in block.as_flattened() {
        spread = spread.with(term.into());
    }
    spread
}

/// The sum of the lanes, which the anchor has left room for.
#[inline(always)]
fn across(mut lanes: [f64; LANES]) -> f64 {
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}
