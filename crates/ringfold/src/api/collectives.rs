//! Each collective on buffers, as a method of a communicator and as an operation.

use bytemuck::Pod;
use ring_core::{Collective, Element, Op, Rank};

use super::buffer::{InPlace, Input, Output};
use super::communicator::Communicator;
use super::operation::{Draft, Operation, Reducer, Shares};
use crate::error::Result;

/// Each parameter after the buffers goes to the [`Draft`]'s method of that name.
macro_rules! collectives {
    ($($(#[$doc:meta])* $name:ident<T: $bound:ident>($($given:ident: $kind:ty),*) = $collective:ident;)*) => {
        impl Communicator {$(
            $(#[$doc])*
            #[inline]
            pub fn $name<'a, T: $bound>(
                &mut self,
                input: impl Into<Input<'a, T>>,
                output: impl Into<Output<'a, T>>,
                $($given: $kind),*
            ) -> Result<()> {
                self.run(Operation::$name(input, output, $($given),*))
            }
        )*}

        impl<'a> Operation<'a> {$(
            $(#[$doc])*
            #[inline]
            pub fn $name<T: $bound>(
                input: impl Into<Input<'a, T>>,
                output: impl Into<Output<'a, T>>,
                $($given: $kind),*
            ) -> Self {
                let draft = Draft::new(Collective::$collective, input.into(), output.into());
                draft$(.$given($given))*.0
            }
        )*}
    };
}

collectives! {
    /// Reduces every rank's `input`, element by element, into every rank's `output`.
    all_reduce<T: Element>(op: impl Into<Reducer<'a>>) = AllReduce;
    /// As [`all_reduce`](Self::all_reduce), bit for bit, into the root's `output` only.
    reduce<T: Element>(op: impl Into<Reducer<'a>>, root: Rank) = Reduce;
    /// Gives each rank its chunk of the all-reduce of `input`, bit for bit.
    reduce_scatter<T: Element>(shares: impl Into<Shares<'a>>, op: impl Into<Reducer<'a>>) = ReduceScatter;
    /// Gives each rank the reduction over the ranks up to and including itself.
    scan<T: Element>(op: impl Into<Reducer<'a>>) = Scan;
    /// Gives each rank the reduction over the ranks before it. Rank 0's output stays as it is.
    exclusive_scan<T: Element>(op: impl Into<Reducer<'a>>) = ExclusiveScan;
    /// Copies the root's `input` into every rank's `output`.
    broadcast<T: Pod>(root: Rank) = Broadcast;
    /// Puts each rank's `input` into its chunk of every rank's `output`.
    all_gather<T: Pod>(shares: impl Into<Shares<'a>>) = AllGather;
    /// Puts each rank's `input` into its chunk of the root's `output`.
    gather<T: Pod>(shares: impl Into<Shares<'a>>, root: Rank) = Gather;
    /// Puts each rank's chunk of the root's `input` into its `output`.
    scatter<T: Pod>(shares: impl Into<Shares<'a>>, root: Rank) = Scatter;
    /// Puts chunk r of each rank's `input` into that rank's chunk of rank r's `output`. The input is cut
    /// by `shares`, and the output by `received`.
    all_to_all<T: Pod>(shares: impl Into<Shares<'a>>, received: impl Into<Shares<'a>>) = AllToAll;
}

impl Communicator {
    /// The commonest call of all: [`all_reduce`](Self::all_reduce) with [`InPlace`] as its input.
    #[inline]
    pub fn all_reduce_in_place<T: Element>(&mut self, data: &mut [T], op: Op) -> Result<()> {
        self.all_reduce(InPlace, data, op)
    }

    /// Returns once every rank has called it.
    pub fn barrier(&mut self) -> Result<()> {
        self.run(Operation::barrier())
    }
}

impl Operation<'_> {
    /// Ends once every rank has begun it.
    pub fn barrier() -> Self {
        Draft::<u8>::new(Collective::Barrier, InPlace.into(), (&mut [] as &mut [u8]).into()).0
    }
}
