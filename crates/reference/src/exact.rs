//! The true sum, in whole numbers.

use num_bigint::BigInt;
use num_traits::{Float, ToPrimitive};

/// Adds `f32`s or `f64`s without error, then rounds once to nearest-even.
///
/// The sum is -0 only if every term is. Infinities and NaNs leave the finite terms no say.
pub fn exact<F: Float>(terms: impl Iterator<Item = F> + Clone) -> F {
    if let Some(special) = terms.clone().filter(|term| !term.is_finite()).reduce(F::add) {
        return special;
    }
    let nonzero = terms.clone().filter(|term| !term.is_zero()).map(F::integer_decode);
    let Some(unit) = nonzero.clone().map(|(_, exponent, _)| exponent).min() else {
        return terms.reduce(F::add).unwrap_or(F::zero());
    };
    // Each term is a mantissa times a power of two, in units of 2^`unit`.
    let units = nonzero.map(|(mantissa, exponent, sign)| {
        (i128::from(mantissa) * i128::from(sign), u32::from(exponent.abs_diff(unit)))
    });
    let small = units.clone().try_fold(0_i128, |total, (mantissa, shift)| {
        total.checked_add((shift < 64).then(|| mantissa << shift)?)
    });
    let (total, dropped) = small.map_or_else(
        || shorten(units.map(|(mantissa, shift)| BigInt::from(mantissa) << shift).sum()),
        |total| (total, 0),
    );
    // Only the conversion rounds, since a sum that is subnormal has no bits to lose. The scale comes
    // in halves, as it may lie beyond the type's range.
    let (exponent, two) = (i32::from(unit) + dropped, F::one() + F::one());
    F::from(total).unwrap() * two.powi(exponent / 2) * two.powi(exponent - exponent / 2)
}

/// The same for a 16-bit format, whose magnitudes ascend with their bits up to those of `infinity`.
pub(crate) fn exact_short<F: Copy + Into<f64>>(
    terms: &[F],
    infinity: u16,
    from_bits: fn(u16) -> F,
) -> F {
    let doubles = terms.iter().map(|&term| term.into());
    let (sum, value) = (exact(doubles.clone()), |bits| from_bits(bits).into());
    if sum.is_nan() {
        return from_bits(infinity + 1);
    }
    // Bisects for the first value that the true sum does not round beyond. The gap to infinity counts as the one before it.
    let (mut least, mut most) = (0, infinity);
    while least < most {
        let bits = least.midpoint(most);
        let below_gap = bits.min(infinity - 2);
        let tie = value(bits) + (value(below_gap + 1) - value(below_gap)) / 2.0;
        let beyond = match sum.abs() == tie {
            true => exact(doubles.clone().chain([-sum])) * sum.signum(),
            false => sum.abs() - tie,
        };
        if beyond > 0.0 || beyond == 0.0 && bits % 2 == 1 { least = bits + 1 } else { most = bits }
    }
    from_bits(u16::from(sum.is_sign_negative()) << 15 | least)
}

/// The leading 100 bits, made odd if they are inexact so that they round as the whole would, and
/// how many were dropped.
fn shorten(total: BigInt) -> (i128, i32) {
    let dropped = total.bits().saturating_sub(100);
    let inexact = total.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    ((total >> dropped).to_i128().unwrap() | i128::from(inexact), dropped as i32)
}

#[cfg(test)]
mod tests {
    use half::bf16;

    use super::*;

    #[test]
    fn edges() {
        let (max, least, half) = (f64::MAX, f64::from_bits(1), f64::EPSILON / 2.0);
        for (terms, sum) in [
            (&[1.0, half][..], 1.0),
            (&[1.0, half, least], 1.0 + f64::EPSILON),
            (&[1.0, 3.0 * half, -least], 1.0 + f64::EPSILON),
            (&[max, max, least, -max, -max], least),
            (&[max, max, -max], max),
            (&[max, 2_f64.powi(970)], f64::INFINITY),
            (&[max, 2_f64.powi(970), -least], max),
            (&[max, max, f64::NEG_INFINITY], f64::NEG_INFINITY),
        ] {
            assert_eq!(exact(terms.iter().copied()), sum, "{terms:?}");
            assert_eq!(exact(terms.iter().map(|term| -term)), -sum, "{terms:?}");
        }
        assert_eq!(exact([1.0, f32::EPSILON / 2.0, 1e-45].into_iter()), 1.0 + f32::EPSILON);
        assert!(exact([f32::INFINITY, f32::NEG_INFINITY].into_iter()).is_nan());
    }

    #[test]
    fn short_floats_round_once() {
        let (max, half) = (bf16::MAX.to_f32(), bf16::EPSILON.to_f32() / 2.0);
        for (terms, sum) in [
            (&[1.0, half][..], 1.0),
            (&[1.0, half, 1e-40], 1.0 + 2.0 * half),
            (&[1.0, 3.0 * half], 1.0 + 4.0 * half),
            (&[1.0, 3.0 * half, -1e-40], 1.0 + 2.0 * half),
            (&[max, 2_f32.powi(119)], f32::INFINITY),
            (&[max, 2_f32.powi(119), -1e-40], max),
            (&[0.0, 0.0], 0.0),
        ] {
            for sign in [1.0, -1.0] {
                let terms = Vec::from_iter(terms.iter().map(|term| bf16::from_f32(sign * term)));
                let got = exact_short(&terms, bf16::INFINITY.to_bits(), bf16::from_bits);
                assert_eq!(got.to_f32().to_bits(), (sign * sum).to_bits(), "{terms:?}");
            }
        }
    }

    #[test]
    fn only_negative_zeros_make_a_negative_zero() {
        let negative = |terms: &[f64]| exact(terms.iter().copied()).is_sign_negative();
        assert!(negative(&[-0.0, -0.0]));
        assert!(!negative(&[-0.0, 0.0]) && !negative(&[-1.0, 1.0]) && !negative(&[]));
    }
}
