//! Built-in ops on floats that have no vector kernel, and that some MPI gets wrong or lacks.
//!
//! They run in software on the host, with the arithmetic of the bit contract.

mod binary128;

use std::cmp::{self, Ordering};
use std::marker::PhantomData;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{self, BFloat, Double, Half, Quad, Single};

use crate::{Arithmetic, Combine, Op, Reduction};
use binary128::Binary128;

#[cfg(target_arch = "x86_64")]
type LongDouble = ieee::X87DoubleExtended;
#[cfg(not(target_arch = "x86_64"))]
type LongDouble = ieee::Quad;

/// A kind of element that has such kernels.
#[derive(Clone, Copy, Debug)]
pub enum SoftFloat {
    /// One of C's real types, from `_Float16` to `long double`.
    Real,
    /// bfloat16.
    BFloat,
    /// binary128.
    Quad,
    /// Two of those.
    QuadComplex,
    /// A `long double` and an `int`.
    Located,
}

impl SoftFloat {
    /// The kernel for packed elements of so many `bytes`, if there is one. The op must suit them.
    pub fn kernel(self, bytes: usize, op: Op) -> Option<Reduction<'static>> {
        let candidates: &[fn(Op) -> Reduction<'static>] = match (self, op.is_logical()) {
            (Self::Real, true) => &[
                Truth::<Half>::of,
                Truth::<Single>::of,
                Truth::<Double>::of,
                Truth::<LongDouble>::of,
            ],
            (Self::BFloat, true) => &[Truth::<BFloat>::of],
            (Self::Real | Self::BFloat, false) => &[],
            (Self::Quad, true) => &[Truth::<Quad>::of],
            (Self::Quad, false) => &[Binary128::of],
            (Self::QuadComplex, _) => &[Complex::of],
            (Self::Located, _) => &[Located::of],
        };
        candidates.iter().map(|kernel| kernel(op)).find(|kernel| kernel.element_bytes() == bytes)
    }
}

/// An element, while ops work on it.
trait Value: Sized + 'static {
    const BYTES: usize;

    fn load(bytes: &[u8]) -> Self;

    /// Writes its canonical form.
    fn store(self, bytes: &mut [u8]);

    /// `self op right`.
    fn apply(self, op: Op, right: Self) -> Self;

    /// The kernel of an op on such elements.
    fn of(op: Op) -> Reduction<'static> {
        Reduction::custom(&Kernel::<Self>::ALL[op as usize])
    }
}

struct Kernel<T>(Op, PhantomData<fn(T)>);

impl<T: Value> Kernel<T> {
    /// In the order of [`Op::ALL`].
    const ALL: &[Self] = &{
        let (mut all, mut op) = ([const { Self(Op::Sum, PhantomData) }; Op::ALL.len()], 0);
        while op < all.len() {
            all[op].0 = Op::ALL[op];
            op += 1;
        }
        all
    };
}

impl<T: Value> Combine for Kernel<T> {
    fn element_bytes(&self) -> usize {
        T::BYTES
    }

    fn arithmetic(&self) -> Arithmetic {
        if self.0 == Op::Sum { Arithmetic::FloatSum } else { Arithmetic::Builtin }
    }

    fn op(&self) -> Option<Op> {
        Some(self.0)
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
        for (left, right) in left.chunks_exact(T::BYTES).zip(right.chunks_exact_mut(T::BYTES)) {
            T::load(left).apply(self.0, T::load(right)).store(right);
        }
        Ok(())
    }

    fn canonicalize(&self, elements: &mut [u8]) {
        elements.chunks_exact_mut(T::BYTES).for_each(|element| T::load(element).store(element));
    }
}

impl Value for Binary128 {
    const BYTES: usize = size_of::<Self>();

    fn load(bytes: &[u8]) -> Self {
        Self(u128::from_le_bytes(*bytes.first_chunk().expect("a whole element")))
    }

    fn store(self, bytes: &mut [u8]) {
        bytes[..Self::BYTES].copy_from_slice(&self.canonical().0.to_le_bytes());
    }

    #[inline]
    fn apply(self, op: Op, right: Self) -> Self {
        match op {
            Op::Sum => self + right,
            Op::Product => self * right,
            Op::Min => self.minimum(right),
            _ => self.maximum(right),
        }
    }
}

/// A real and an imaginary part.
struct Complex(Binary128, Binary128);

impl Value for Complex {
    const BYTES: usize = 2 * Binary128::BYTES;

    fn load(bytes: &[u8]) -> Self {
        Self(Value::load(bytes), Value::load(&bytes[Binary128::BYTES..]))
    }

    fn store(self, bytes: &mut [u8]) {
        self.0.store(bytes);
        self.1.store(&mut bytes[Binary128::BYTES..]);
    }

    #[inline]
    fn apply(self, op: Op, right: Self) -> Self {
        let (Self(a, b), Self(c, d)) = (self, right);
        match op {
            Op::Sum => Self(a + c, b + d),
            _ => Self(a * c + -(b * d), a * d + b * c),
        }
    }
}

/// Whether a float is other than zero.
struct Truth<F>(bool, PhantomData<F>);

impl<F: Float + 'static> Value for Truth<F> {
    const BYTES: usize = width::<F>();

    fn load(bytes: &[u8]) -> Self {
        Self(!read::<F>(bytes).is_zero(), PhantomData)
    }

    fn store(self, bytes: &mut [u8]) {
        write(F::from_u128(self.0.into()).value, bytes);
    }

    fn apply(self, op: Op, right: Self) -> Self {
        let truth = match op {
            Op::LogicalAnd => self.0 & right.0,
            Op::LogicalOr => self.0 | right.0,
            _ => self.0 ^ right.0,
        };
        Self(truth, PhantomData)
    }
}

/// A `long double` and its index. When zeros tie, MPI libraries mix one's sign with the other's index.
struct Located(LongDouble, i32);

impl Value for Located {
    const BYTES: usize = width::<LongDouble>() + size_of::<i32>();

    fn load(bytes: &[u8]) -> Self {
        let index = bytes.last_chunk().expect("a whole element");
        Self(read(bytes), i32::from_le_bytes(*index))
    }

    fn store(self, bytes: &mut [u8]) {
        write(self.0, bytes);
        bytes[width::<LongDouble>()..].copy_from_slice(&self.1.to_le_bytes());
    }

    fn apply(self, op: Op, right: Self) -> Self {
        let prefer = |order: Ordering| if op == Op::MaxLoc { order.reverse() } else { order };
        cmp::min_by(self, right, |Self(a, at), Self(b, other_at)| {
            let by_value = a.partial_cmp(b).map_or(b.is_nan().cmp(&a.is_nan()), prefer);
            let by_sign = prefer(b.is_negative().cmp(&a.is_negative()));
            by_value.then(at.cmp(other_at)).then(by_sign)
        })
    }
}

/// The bytes that a float takes, with any padding.
const fn width<F: Float>() -> usize {
    F::BITS.next_power_of_two() / 8
}

/// The float at the start of `bytes`.
fn read<F: Float>(bytes: &[u8]) -> F {
    let mut bits = [0; 16];
    bits[..F::BITS / 8].copy_from_slice(&bytes[..F::BITS / 8]);
    F::from_bits(u128::from_le_bytes(bits))
}

/// Puts a float at the start of `bytes`, with NaNs in their one form and zeros for padding.
fn write<F: Float>(value: F, bytes: &mut [u8]) {
    let bits = if value.is_nan() { F::NAN } else { value }.to_bits();
    bytes[..width::<F>()].copy_from_slice(&bits.to_le_bytes()[..width::<F>()]);
}
