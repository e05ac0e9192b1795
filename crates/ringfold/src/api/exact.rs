//! Global sums whose bits do not depend on how the data is split.
//!
//! An all-reduce cannot undo the rounding in each rank's own sum. Here each rank adds its terms
//! exactly, the ranks merge those sums exactly, and the total is rounded once.

use device::Stream;
use num_complex::Complex;
use ring_core::{Accumulator, Collective, Element, LocalSum, Op, Purpose, Real, Reduction, Type};

use super::buffer::{InPlace, Input, Span};
use super::communicator::Communicator;
use crate::call::Args;
use crate::error::{Error, Result};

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

impl Communicator {
    /// The exact sum of every rank's elements, rounded once. Ranks may have any numbers of them.
    pub fn sum<'a, T: Summable>(&mut self, elements: impl Into<Input<'a, T>>) -> Result<T> {
        let (terms, stream) = terms(elements.into(), None)?;
        // SAFETY: the input is borrowed, and that long.
        unsafe { self.total_after(&terms, stream) }.map(|parts| T::from_exact(&parts))
    }

    /// The exact sum of conj(a) × b over every rank's elements, with exact products, rounded once.
    pub fn dot<'a, T: Summable>(
        &mut self,
        a: impl Into<Input<'a, T>>,
        b: impl Into<Input<'a, T>>,
    ) -> Result<T> {
        let (terms, stream) = terms(a.into(), Some(b.into()))?;
        // SAFETY: both inputs are borrowed, and that long.
        unsafe { self.total_after(&terms, stream) }.map(|parts| T::from_exact(&parts))
    }

    /// The squared norm, as lattice codes mean it: the exact sum of |x|², rounded once.
    pub fn norm2<'a, T: Summable>(&mut self, elements: impl Into<Input<'a, T>>) -> Result<T::Real> {
        let (terms, stream) = terms(elements.into(), None)?;
        // SAFETY: the input is borrowed, and that long.
        unsafe { self.total_after(&terms.squares(), stream) }.map(|[real, _]| real.round())
    }

    /// Merges each of `sums` with its counterparts on all other ranks, in one all-reduce.
    pub fn merge(&mut self, sums: &mut [Accumulator]) -> Result<()> {
        sums.iter_mut().for_each(|sum| _ = sum.words());
        self.all_reduce(InPlace, bytemuck::cast_slice_mut::<_, i64>(sums), Op::Sum)
    }

    /// The real and imaginary parts of the sum of every rank's `terms`, not yet rounded.
    ///
    /// # Safety
    ///
    /// Its pointers must be to that many aligned elements, in host or GPU memory.
    pub unsafe fn total_raw(&mut self, terms: &LocalSum) -> Result<[Accumulator; 2]> {
        // SAFETY: the caller's promise.
        unsafe { self.total_after(terms, None) }
    }

    unsafe fn total_after(
        &mut self,
        terms: &LocalSum,
        stream: Option<Stream>,
    ) -> Result<[Accumulator; 2]> {
        let mut sums = [Accumulator::new(); 2];
        let (workspaces, stream) = (&self.group.workspaces, stream.unwrap_or(self.mode.stream));
        let mut workspace = workspaces.take();
        // SAFETY: the caller's promise.
        let own = unsafe { workspace.gpus.add_exactly(stream, terms, &mut sums) };
        workspaces.give_back(workspace);
        own.map_err(|error| self.group.fail(error.into()))?;
        let parts = if terms.is_complex() { 2 } else { 1 };
        sums.iter_mut().for_each(|sum| _ = sum.words());
        let words = bytemuck::cast_slice_mut::<_, i64>(&mut sums[..parts]);
        let (sum, address) = (Reduction::builtin(Type::I64, Op::Sum)?, words.as_mut_ptr().cast());
        let merge = Args { reduction: Some(&sum), ..Args::new(Collective::AllReduce, words.len()) };
        // SAFETY: the call is in place, on those words.
        let task = unsafe { self.task(&merge, [address; 2]) }?;
        task.made_for(Purpose::Total(terms.total(), terms.element())).wait().map(|()| sums)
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

/// The terms that checked inputs stand for, and the stream that they wait for. They are aligned, and
/// lie within the inputs, whatever `T` claims to be.
pub(super) fn terms<T: Summable>(
    a: Input<'_, T>,
    b: Option<Input<'_, T>>,
) -> Result<(LocalSum, Option<Stream>)> {
    const {
        assert!(
            size_of::<T>() == T::TYPE.bytes() && align_of::<T>() >= T::TYPE.alignment(),
            "a Summable must have the size and alignment of its Element::TYPE; correct the TYPE"
        );
    }
    let refusal = |problem| Error::Arguments { collective: Collective::AllReduce, problem };
    let span = |input: Input<'_, T>| input.0.ok_or(refusal("cannot sum in place"));
    let (a, b) = (span(a)?, b.map(span).transpose()?);
    let len = |span: Span| span.bytes / size_of::<T>();
    Error::unless_equal("second vector", b.map_or(len(a), len), "the first has", len(a))?;
    let stream = a.stream_with(b.unwrap_or(a)).map_err(refusal)?;
    let terms = LocalSum::new(T::TYPE, len(a), a.start, b.map(|b| b.start.cast_const()))?;
    Ok((terms, stream))
}
