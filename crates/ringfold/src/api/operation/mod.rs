//! A collective on borrowed buffers.

mod resolve;
mod shares;

use std::marker::PhantomData;

use ring_core::{Collective, Element, Op, Rank, Reduction, Type};

use super::buffer::{Input, Output, Span};
use crate::error::Result;
pub(super) use resolve::Lists;
pub use shares::Shares;

/// A collective and its buffers, to [run](crate::Communicator::run) or
/// [start](crate::Communicator::start).
///
/// Each constructor is also a method of [`Communicator`](crate::Communicator).
/// A buffer that a rank does not use may be empty.
#[must_use = "an operation does nothing until a communicator runs it"]
pub struct Operation<'a> {
    collective: Collective,
    pub(super) input: Option<Span>,
    pub(super) output: Span,
    /// The size of the slices' elements, in which the caller counts.
    unit: usize,
    reducer: Option<(Reducer<'a>, Type)>,
    shares: Shares<'a>,
    /// Those of an all-to-all's output.
    received: Shares<'a>,
    root: Rank,
}

/// What combines elements: an [`Op`] on the slices' type, or a [`Reduction`] on their bytes.
#[derive(Clone, Copy)]
pub enum Reducer<'a> {
    /// On the slices' own type.
    Op(Op),
    /// On elements of its own size, which every length must be a multiple of.
    Reduction(Reduction<'a>),
}

/// An operation on slices of `T`, while its arguments are given.
pub(super) struct Draft<'a, T>(pub Operation<'a>, PhantomData<T>);

impl<'a, T> Draft<'a, T> {
    #[inline]
    pub fn new(collective: Collective, input: Input<'a, T>, output: Output<'a, T>) -> Self {
        let (input, output, unit, reducer) = (input.0, output.0, size_of::<T>(), None);
        let [shares, received] = [Shares::Even; 2];
        let all = Operation { collective, input, output, unit, reducer, shares, received, root: 0 };
        Self(all, PhantomData)
    }

    #[inline]
    pub fn op(self, op: impl Into<Reducer<'a>>) -> Self
    where
        T: Element,
    {
        Self(Operation { reducer: Some((op.into(), T::TYPE)), ..self.0 }, PhantomData)
    }

    pub fn root(self, root: Rank) -> Self {
        Self(Operation { root, ..self.0 }, PhantomData)
    }

    pub fn shares(self, shares: impl Into<Shares<'a>>) -> Self {
        let shares = shares.into();
        Self(
            Operation { collective: shares.form_of(self.0.collective), shares, ..self.0 },
            PhantomData,
        )
    }

    pub fn received(self, shares: impl Into<Shares<'a>>) -> Self {
        let received = shares.into();
        let collective = received.form_of(self.0.collective);
        Self(Operation { collective, received, ..self.0 }, PhantomData)
    }
}

impl<'a> Reducer<'a> {
    #[inline]
    fn on(self, element: Type) -> Result<Reduction<'a>> {
        match self {
            Self::Op(op) => Ok(Reduction::builtin(element, op)?),
            Self::Reduction(reduction) => Ok(reduction),
        }
    }
}

impl From<Op> for Reducer<'_> {
    #[inline]
    fn from(op: Op) -> Self {
        Self::Op(op)
    }
}

impl<'a> From<Reduction<'a>> for Reducer<'a> {
    fn from(reduction: Reduction<'a>) -> Self {
        Self::Reduction(reduction)
    }
}
