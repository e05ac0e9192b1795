//! The numbers of a short reduction, and how far two lists of them are apart.

use ring_core::Type;
use smallvec::SmallVec;

/// How to read them. A complex number is two reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Number {
    Byte = b'b',
    I32 = b'i',
    I64 = b'l',
    F32 = b'f',
    F64 = b'd',
}

/// At most [`MOST_BYTES`](Self::MOST_BYTES) of numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    pub(crate) number: Number,
    pub(crate) bytes: SmallVec<[u8; 16]>,
}

/// A place at which two lists differ.
#[derive(Debug, PartialEq)]
pub struct Gap {
    /// Its index.
    pub index: usize,
    /// The number in each, with the digits that tell it from all others.
    pub values: [String; 2],
    /// The units in the last place between them, if they are finite reals.
    pub ulps: Option<u64>,
}

impl Number {
    pub(crate) const ALL: [Self; 5] = [Self::Byte, Self::I32, Self::I64, Self::F32, Self::F64];

    /// That of a built-in type, or of an unknown one.
    pub fn of(element: Option<Type>) -> Self {
        match element {
            Some(Type::I32) => Self::I32,
            Some(Type::I64) => Self::I64,
            Some(Type::F32 | Type::C32) => Self::F32,
            Some(Type::F64 | Type::C64) => Self::F64,
            _ => Self::Byte,
        }
    }

    fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    fn real(self, bits: u64) -> Option<f64> {
        match self {
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F64 => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn spell(self, bits: u64) -> String {
        match self {
            _ if self.real(bits).is_some_and(f64::is_nan) => format!("NaN({bits:#x})"),
            Self::Byte => format!("{bits:#04x}"),
            Self::I32 => (bits as i32).to_string(),
            Self::I64 => (bits as i64).to_string(),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(bits)),
        }
    }

    /// How many reals lie between zero and a finite one, with its sign.
    fn ordinal(self, bits: u64) -> Option<i64> {
        let magnitude = (bits & !(1 << (8 * self.bytes() - 1))) as i64;
        let real = self.real(bits).filter(|real| real.is_finite())?;
        Some(if real < 0.0 { -magnitude } else { magnitude })
    }
}

impl Values {
    /// The most that a record keeps of an input, or of an output.
    pub const MOST_BYTES: usize = 128;

    /// Those in `bytes`, unless there are too many.
    pub fn new(number: Number, bytes: &[u8]) -> Option<Self> {
        (bytes.len() <= Self::MOST_BYTES)
            .then(|| Self { number, bytes: SmallVec::from_slice(bytes) })
    }

    /// The places at which it differs from another.
    pub fn gaps(&self, other: &Self) -> Vec<Gap> {
        let gap = |(index, (a, b)): (usize, (u64, u64))| Gap {
            index,
            values: [self.number.spell(a), other.number.spell(b)],
            ulps: self.number.ordinal(a).zip(other.number.ordinal(b)).map(|(a, b)| a.abs_diff(b)),
        };
        self.bits().zip(other.bits()).enumerate().filter(|(_, (a, b))| a != b).map(gap).collect()
    }

    /// If it is a result in reals: whether it shares half its digits with another, or would but for the cancellation of
    /// such `terms`.
    pub(crate) fn is_near(&self, other: &Self, terms: Option<&Self>) -> Option<bool> {
        let epsilon = match self.number {
            Number::F32 => f32::EPSILON.into(),
            Number::F64 => f64::EPSILON,
            _ => return None,
        };
        let mut terms = terms.into_iter().flat_map(Self::reals);
        Some(self.reals().zip(other.reals()).all(|(a, b)| {
            let scale = a.abs().max(terms.next().map_or(0.0, f64::abs));
            a.to_bits() == b.to_bits() || (a - b).abs() <= epsilon.sqrt() * scale
        }))
    }

    fn reals(&self) -> impl Iterator<Item = f64> {
        self.bits().filter_map(|bits| self.number.real(bits))
    }

    fn bits(&self) -> impl Iterator<Item = u64> {
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        self.bytes.chunks_exact(self.number.bytes()).map(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doubles(reals: &[f64]) -> Values {
        Values::new(Number::F64, bytemuck::cast_slice(reals)).unwrap()
    }

    #[test]
    fn units_in_the_last_place_are_counted_across_powers_and_zero() {
        let least = f64::from_bits(1);
        let a = doubles(&[7.0, 1.0_f64.next_down(), -least, 0.0, 1.0, f64::MIN]);
        let b = doubles(&[7.0, 1.0_f64.next_up(), least, -0.0, f64::INFINITY, f64::MAX]);
        let gaps = Vec::from_iter(a.gaps(&b).into_iter().map(|gap| (gap.index, gap.ulps)));
        let widest = Some(2 * f64::MAX.to_bits());
        assert_eq!(gaps, [(1, Some(2)), (2, Some(2)), (3, Some(0)), (4, None), (5, widest)]);
        assert_eq!(a.gaps(&b)[0].values, ["0.9999999999999999", "1.0000000000000002"]);
    }

    #[test]
    fn a_sum_that_cancels_is_judged_by_its_terms() {
        let (a, b) = (doubles(&[1e-17]), doubles(&[-3e-17]));
        assert_eq!(
            [None, Some(&doubles(&[0.5]))].map(|it| a.is_near(&b, it)),
            [false, true].map(Some)
        );
        assert_eq!(doubles(&[2.0]).is_near(&doubles(&[3.0]), Some(&doubles(&[1.0]))), Some(false));
        let bytes = Values::new(Number::Byte, &[2]).unwrap();
        assert_eq!(bytes.is_near(&bytes, None), None);
    }
}
