//! Reductions that bring all terms of an element to one rank before adding any.
//!
//! That takes P - 1 steps, but no more bytes than nested rings, and lets any rank own any element
//! whatever its tree. `relay` needs it wherever the owners are not its own.

use std::ops::Range;

use super::{Block, View, Writer, relay};
use crate::plan::{Place, Source};
use crate::{Rank, Rule};

impl Writer<'_> {
    /// Sends each rank its `chunk` of the input. Returns where each rank's term of this rank's chunk
    /// arrives; its own row is left for the caller to fill.
    pub(super) fn transpose<F: Fn(Rank) -> Range<usize>>(
        &mut self,
        chunk: &F,
    ) -> impl Fn(Rank) -> Block + use<F> {
        let (call, rows) = (self.call, self.spare);
        let everyone = &call.topology.everyone;
        let bytes = chunk(everyone.position).len() * call.element_bytes;
        let row = move |rank: Rank| Block { place: rows + rank * bytes, bytes };
        self.plan.round(everyone.segment_bytes(everyone.size - 1));
        self.send_chunks(everyone, |rank| call.block(View::INPUT, &chunk(rank)));
        self.receive_chunks(everyone, row, 1);
        row
    }

    /// Reduces each rank's `chunk` at that rank, by the whole grid's tree, into `result`.
    pub(super) fn reduce_raw_chunks(
        &mut self,
        chunk: impl Fn(Rank) -> Range<usize>,
        result: Place,
    ) {
        let call = self.call;
        let everyone = &call.topology.everyone;
        let row = self.transpose(&chunk);
        let part = chunk(everyone.position);
        let own = call.block(View::INPUT, &part);
        let term = |rank: Rank, skip: usize| {
            Source::Local(
                if rank == everyone.position { own.place } else { row(rank).place } + skip,
            )
        };
        self.local_round();
        if call.rule != Rule::Relay {
            self.plan.fold(own.bytes, everyone.tree(|rank| term(rank, 0))).store(result);
            return;
        }
        for (piece, origin) in relay::pieces(call.rings(), &(0..call.total()), &part) {
            let skip = (piece.start - part.start) * call.element_bytes;
            let tree = relay::tree(call.rings(), origin, |rank| term(rank, skip));
            self.plan.fold(piece.len() * call.element_bytes, tree).store(result + skip);
        }
    }
}
