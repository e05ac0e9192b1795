//! What exact totals are made of.

use std::marker::PhantomData;

use device::Stream;
use num_complex::Complex;
use ring_core::{Accumulator, Collective, Element, LocalSum, Real};

use super::buffer::{Input, Span};
use crate::error::{Error, Result};

/// A rank's terms of one among several [totals](crate::Communicator::totals).
#[derive(Clone, Copy)]
#[must_use = "terms do nothing until a communicator adds them"]
pub struct Terms<'a, T> {
    a: Option<Span>,
    factors: Factors,
    borrowed: PhantomData<&'a [T]>,
}

/// What the elements are multiplied by.
#[derive(Clone, Copy)]
enum Factors {
    None,
    Others(Option<Span>),
    Themselves,
}

/// `f16`, `bf16`, `f32`, `f64`, a complex form of the last two, or a wrapper with the same layout:
///
/// ```
/// # use ringfold::{Accumulator, Communicator, Element, Settings, Summable, Type};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(transparent)]
/// struct Charge(f32);
///
/// impl Element for Charge {
///     const TYPE: Type = Type::F32;
/// }
/// # impl Summable for Charge {
/// #     type Real = f32;
/// #     fn from_exact([real, _]: &[Accumulator; 2]) -> Self { Self(real.round()) }
/// # }
/// # let mut comm = Communicator::threads(1, &Settings::default()).unwrap().remove(0);
/// # assert_eq!({ comm.sum(&[Charge(1.0); 4]).unwrap().0 }, 4.0);
/// ```
///
/// A total does not compile if the size is not that of the `TYPE`,
///
/// ```compile_fail,E0080
/// # use ringfold::{Accumulator, Communicator, Element, Settings, Summable, Type};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(transparent)]
/// struct Charge(f32);
///
/// impl Element for Charge {
///     const TYPE: Type = Type::C32;
/// }
/// # impl Summable for Charge {
/// #     type Real = f32;
/// #     fn from_exact([real, _]: &[Accumulator; 2]) -> Self { Self(real.round()) }
/// # }
/// # let mut comm = Communicator::threads(1, &Settings::default()).unwrap().remove(0);
/// # assert_eq!({ comm.sum(&[Charge(1.0); 4]).unwrap().0 }, 4.0);
/// ```
///
/// or if the alignment is less:
///
/// ```compile_fail,E0080
/// # use ringfold::{Accumulator, Communicator, Element, Settings, Summable, Type};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C, packed)]
/// struct Charge(f32);
///
/// impl Element for Charge {
///     const TYPE: Type = Type::F32;
/// }
/// # impl Summable for Charge {
/// #     type Real = f32;
/// #     fn from_exact([real, _]: &[Accumulator; 2]) -> Self { Self(real.round()) }
/// # }
/// # let mut comm = Communicator::threads(1, &Settings::default()).unwrap().remove(0);
/// # assert_eq!({ comm.sum(&[Charge(1.0); 4]).unwrap().0 }, 4.0);
/// ```
pub trait Summable: Element {
    /// The type of its real part.
    type Real: Real;

    /// The value with these real and imaginary parts, each rounded once.
    fn from_exact(parts: &[Accumulator; 2]) -> Self;
}

impl<'a, T: Summable> Terms<'a, T> {
    /// Those of [`sum`](crate::Communicator::sum).
    pub fn sum(elements: impl Into<Input<'a, T>>) -> Self {
        Self { a: elements.into().0, factors: Factors::None, borrowed: PhantomData }
    }

    /// Those of [`dot`](crate::Communicator::dot).
    pub fn dot(a: impl Into<Input<'a, T>>, b: impl Into<Input<'a, T>>) -> Self {
        Self { factors: Factors::Others(b.into().0), ..Self::sum(a) }
    }

    /// Those of [`norm2`](crate::Communicator::norm2). Among complex totals, theirs has the imaginary part 0.
    pub fn norm2(elements: impl Into<Input<'a, T>>) -> Self {
        Self { factors: Factors::Themselves, ..Self::sum(elements) }
    }

    /// Where they lie, and the stream that they wait for. They are aligned, and within the inputs, whatever `T` claims
    /// to be.
    pub(super) fn resolve(self) -> Result<(LocalSum, Option<Stream>)> {
        const {
            assert!(
                size_of::<T>() == T::TYPE.bytes() && align_of::<T>() >= T::TYPE.alignment(),
                "a Summable must have the size and alignment of its Element::TYPE; correct the TYPE"
            );
        }
        let refusal = |problem| Error::Arguments { collective: Collective::AllReduce, problem };
        let given = |span: Option<Span>| span.ok_or_else(|| refusal("cannot sum in place"));
        let len = |span: Span| span.bytes / size_of::<T>();
        let a = given(self.a)?;
        let b = if let Factors::Others(b) = self.factors { Some(given(b)?) } else { None };
        Error::unless_equal("second vector", b.map_or(len(a), len), "the first has", len(a))?;
        let stream = a.stream_with(b.unwrap_or(a)).map_err(refusal)?;
        let terms = LocalSum::new(T::TYPE, len(a), a.start, b.map(|b| b.start.cast_const()))?;
        Ok((if let Factors::Themselves = self.factors { terms.squares() } else { terms }, stream))
    }
}

impl<T: Real + Element> Summable for Complex<T>
where
    Self: Element,
{
    type Real = T;

    fn from_exact([real, imaginary]: &[Accumulator; 2]) -> Self {
        Self::new(real.round(), imaginary.round())
    }
}

macro_rules! real_summables {
    ($($real:ty),*) => {$(
        impl Summable for $real {
            type Real = Self;

            fn from_exact([real, _]: &[Accumulator; 2]) -> Self {
                real.round()
            }
        }
    )*};
}

real_summables!(ring_core::f16, ring_core::bf16, f32, f64);
