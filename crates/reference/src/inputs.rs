//! Seeded inputs. Any rank's value at any index is had directly, without those before it.

use fastrand::Rng;
use half::{bf16, f16};
use num_complex::Complex;
use num_traits::Float;

use crate::ops::{Op, Pair, Real, Value};

/// The kind of values that ranks contribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inputs {
    /// Values that expose a wrong order, a wrong rounding or a careless edge: far-apart magnitudes,
    /// cancellation, ties, subnormals, overflow, infinities, NaN payloads and signed zeros.
    Hostile,
    /// Small whole numbers, on which every order of operations gives the same bits. They can judge
    /// a library that follows no rule.
    Tame,
}

/// The randomness behind one rank's value at one index.
pub struct Dice {
    /// Rolls alike on every rank, so that their values can conspire.
    shared: Rng,
    own: Rng,
    rank: usize,
}

/// A type whose values can be drawn.
pub trait Draw: Value {
    fn hostile(dice: &mut Dice) -> Self;
    fn tame(dice: &mut Dice, op: Op) -> Self;
}

impl Inputs {
    pub(crate) fn draw<T: Draw>(self, op: Op, seed: u64, rank: usize, index: usize) -> T {
        let branch = |seed: u64, n: usize| Rng::with_seed(Rng::with_seed(seed ^ n as u64).u64(..));
        let mut shared = branch(Rng::with_seed(seed).u64(..), index);
        let own = branch(shared.u64(..), rank);
        let dice = &mut Dice { shared, own, rank };
        match self {
            Self::Hostile => T::hostile(dice),
            Self::Tame => T::tame(dice, op),
        }
    }
}

impl Dice {
    fn pick<T: Copy, const N: usize>(&mut self, values: [T; N]) -> T {
        values[self.own.usize(..N)]
    }

    /// A number so small that neither its sums nor its products round.
    fn small(&mut self, op: Op) -> i8 {
        match op {
            Op::Product if self.rank > 0 => self.pick([-1, 1]),
            _ if op.is_logical() => self.own.i8(0..=1),
            _ => self.own.i8(1..=7) * self.pick([-1, 1]),
        }
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Draw for $integer {
            fn hostile(dice: &mut Dice) -> Self {
                let (common, any) = (dice.shared.u64(..) as Self, dice.own.u64(..) as Self);
                match dice.shared.u8(..8) {
                    0 => dice.pick([0, 1, Self::MIN, Self::MAX, !0]),
                    1 => dice.pick([0, 0, 0, 0, 0, any]),
                    // True, though a bitwise or a narrowed test would say otherwise.
                    2 => 1 << dice.own.u32(..Self::BITS),
                    // Nearly equal, so that bitwise operations do not saturate.
                    3 => common ^ (1 << dice.own.u32(..Self::BITS)),
                    // Odd, so that products do not end at zero.
                    4 => any | 1,
                    _ => any,
                }
            }

            fn tame(dice: &mut Dice, op: Op) -> Self {
                dice.small(op) as Self
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Draw for $float {
            fn hostile(dice: &mut Dice) -> Self {
                let near_one = |rng: &mut Rng| (0.5 + 1.5 * rng.f64()) as Self;
                let (common, any) = (near_one(&mut dice.shared), near_one(&mut dice.own));
                let magnitude = match dice.shared.u8(..16) {
                    0 => 0.0,
                    1 => dice.pick([1.0, 1.0 + Self::EPSILON, Self::EPSILON / 2.0]),
                    2 => any * Self::MIN_POSITIVE / dice.pick([1.0, 8.0, 1e6]),
                    3 => dice.pick([Self::MAX, Self::MAX / 2.0, 1.0]),
                    4 => dice.pick([Self::INFINITY, any, any, 0.0]),
                    5 => {
                        let nan = Self::from_bits(Self::INFINITY.to_bits() | any.to_bits());
                        dice.pick([nan, Self::INFINITY, any, any])
                    }
                    6..8 => dice.pick([common * 1e9, common * 1e9, any]),
                    8..11 => any * (1_u64 << dice.own.u32(..60)) as Self / 1e9,
                    _ => any,
                };
                if dice.own.bool() { magnitude } else { -magnitude }
            }

            fn tame(dice: &mut Dice, op: Op) -> Self {
                dice.small(op).into()
            }
        }
    )*};
}

floats!(f32 f64);

macro_rules! short_floats {
    ($($float:ty)*) => {$(
        impl Draw for $float {
            fn hostile(dice: &mut Dice) -> Self {
                let any = Self::from_bits(dice.own.u16(..));
                let (one, two) = (Self::ONE, Self::from_f32(2.0));
                let magnitude = match dice.shared.u8(..16) {
                    0 => Self::ZERO,
                    1 => dice.pick([one, one + Self::EPSILON, Self::EPSILON / two]),
                    2 => Self::from_bits(dice.own.u16(..2 * Self::MIN_POSITIVE.to_bits())),
                    3 => dice.pick([Self::MAX, Self::MAX / two, one]),
                    4 => {
                        let nan = Self::from_bits(Self::INFINITY.to_bits() | any.to_bits());
                        dice.pick([nan, Self::INFINITY, any, Self::ZERO])
                    }
                    5..8 => any,
                    _ => Self::from_f32(0.1 + 4.0 * dice.own.f32()),
                };
                if dice.own.bool() { magnitude } else { -magnitude }
            }

            /// Only the first ranks add anything, since larger totals would round.
            fn tame(dice: &mut Dice, op: Op) -> Self {
                if op == Op::Sum && dice.rank >= 32 { Self::ZERO } else { dice.small(op).into() }
            }
        }
    )*};
}

short_floats!(f16 bf16);

impl<F: Draw + Float> Draw for Complex<F> {
    fn hostile(dice: &mut Dice) -> Self {
        Self::new(F::hostile(dice), F::hostile(dice))
    }

    fn tame(dice: &mut Dice, op: Op) -> Self {
        let (re, im) = (F::tame(dice, op), F::tame(dice, op));
        match op {
            // Units only turn the first rank's value, so no zero of doubtful sign comes out.
            Op::Product if dice.rank > 0 => dice.pick([Self::from(re), Self::new(F::zero(), im)]),
            _ => Self::new(re, im),
        }
    }
}

impl<V: Draw + Real, I: Draw + Real + From<i16>> Draw for Pair<V, I> {
    fn hostile(dice: &mut Dice) -> Self {
        // Values and indices are often only zeros and ones, so that ties are common.
        let value =
            if dice.shared.bool() { V::hostile(dice) } else { V::tame(dice, Op::LogicalOr) };
        let index = match dice.shared.u8(..4) {
            0 => I::tame(dice, Op::LogicalOr),
            1 => I::hostile(dice),
            _ => dice.own.i16(-99..999).into(),
        };
        Self { value, index }
    }

    fn tame(dice: &mut Dice, op: Op) -> Self {
        Self { value: V::tame(dice, op), index: dice.own.i16(0..999).into() }
    }
}

#[cfg(test)]
mod tests {
    use std::num::FpCategory::*;

    use super::*;

    #[test]
    fn hostile_floats_reach_every_edge() {
        let values: Vec<f32> = (0..2000).map(|i| Inputs::Hostile.draw(Op::Sum, 1, 0, i)).collect();
        for category in [Nan, Infinite, Zero, Subnormal, Normal] {
            for negative in [false, true] {
                let wanted = |x: &f32| x.classify() == category && x.is_sign_negative() == negative;
                assert!(values.iter().any(wanted), "no {category:?}, negative: {negative}");
            }
        }
        let quiet = |x: &f32| x.to_bits() & 1 << 22 != 0;
        assert!(values.iter().any(|x| x.is_nan() && !quiet(x)));
    }
}
