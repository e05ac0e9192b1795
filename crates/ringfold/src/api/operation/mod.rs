//! A collective on borrowed buffers.

mod resolve;
mod shares;

use bytemuck::Pod;
use ring_core::{Collective, Element, Op, Rank, Reduction, Type};

use super::buffer::{InPlace, Input, Output, Span};
use crate::error::Result;
pub use shares::Shares;

/// A collective and its buffers, to [run](crate::Communicator::run) or
/// [start](crate::Communicator::start).
///
/// Each constructor is also a method of [`Communicator`](crate::Communicator), and described there.
/// A buffer that a rank does not use may be empty.
#[must_use = "an operation does nothing until a communicator runs it"]
pub struct Operation<'a> {
    collective: Collective,
    input: Option<Span>,
    output: Span,
    /// The size of the slices' elements, in which the caller counts.
    unit: usize,
    reducer: Option<(Reducer<'a>, Type)>,
    shares: Shares<'a>,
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

#[expect(missing_docs, reason = "each is described as a method of Communicator")]
impl<'a> Operation<'a> {
    #[inline]
    pub fn all_reduce<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::AllReduce, input.into(), output.into(), op.into())
    }

    pub fn reduce<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
        root: Rank,
    ) -> Self {
        Self { root, ..Self::reducing(Collective::Reduce, input.into(), output.into(), op.into()) }
    }

    pub fn reduce_scatter<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self {
            shares: shares.into(),
            ..Self::reducing(Collective::ReduceScatter, input.into(), output.into(), op.into())
        }
    }

    pub fn scan<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::Scan, input.into(), output.into(), op.into())
    }

    pub fn exclusive_scan<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::ExclusiveScan, input.into(), output.into(), op.into())
    }

    pub fn broadcast<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        root: Rank,
    ) -> Self {
        Self { root, ..Self::moving(Collective::Broadcast, input.into(), output.into()) }
    }

    pub fn all_gather<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
    ) -> Self {
        Self {
            shares: shares.into(),
            ..Self::moving(Collective::AllGather, input.into(), output.into())
        }
    }

    pub fn gather<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Self {
        Self::moving(Collective::Gather, input.into(), output.into()).rooted(
            shares.into(),
            root,
            Collective::GatherUneven,
        )
    }

    pub fn scatter<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Self {
        Self::moving(Collective::Scatter, input.into(), output.into()).rooted(
            shares.into(),
            root,
            Collective::ScatterUneven,
        )
    }

    pub fn barrier() -> Self {
        Self::moving::<u8>(Collective::Barrier, InPlace.into(), (&mut [] as &mut [u8]).into())
    }

    /// A gather or a scatter, which becomes its `uneven` form unless the shares are even.
    fn rooted(self, shares: Shares<'a>, root: Rank, uneven: Collective) -> Self {
        let collective = if matches!(shares, Shares::Even) { self.collective } else { uneven };
        Self { collective, shares, root, ..self }
    }

    #[inline]
    fn moving<T>(collective: Collective, input: Input<'a, T>, output: Output<'a, T>) -> Self {
        Self {
            collective,
            input: input.0,
            output: output.0,
            unit: size_of::<T>(),
            reducer: None,
            shares: Shares::Even,
            root: 0,
        }
    }

    #[inline]
    fn reducing<T: Element>(
        collective: Collective,
        input: Input<'a, T>,
        output: Output<'a, T>,
        reducer: Reducer<'a>,
    ) -> Self {
        Self { reducer: Some((reducer, T::TYPE)), ..Self::moving(collective, input, output) }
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
