//! Reduce-scatter and all-gather within one ring, under the `ordered` rule.
//!
//! Step s sends a raw chunk s places ahead, and its owner adds the k chunks pairwise in one pass,
//! straight out of the transport's buffers. The owner then offers the finished chunk to all its
//! peers at once, which on a node takes one shared slot.
//!
//! Each phase takes k - 1 steps and sends N(k - 1)/k bytes.

use super::{Block, Writer};
use crate::plan::{NewStep, Place, Source};
use crate::topology::Ring;

impl Writer<'_> {
    /// Reduces each position's `chunk` at that position, and stores this rank's in `result`.
    pub(super) fn ring_reduce_scatter(
        &mut self,
        ring: &Ring,
        chunk: impl Fn(usize) -> Block,
        result: Place,
    ) {
        self.scatter_and_fold(ring, chunk).store(result);
    }

    /// Fills each position's `chunk` from that position. This rank's own is read from `own`.
    pub(super) fn ring_all_gather(
        &mut self,
        ring: &Ring,
        own: Place,
        chunk: impl Fn(usize) -> Block,
    ) {
        let Block { place, bytes } = chunk(ring.position);
        self.plan.round(ring.segment_bytes(ring.size - 1));
        self.plan.copy(bytes, own).store(place).send(ring.peers());
        self.receive_chunks(ring, chunk, 1);
    }

    /// Both phases as one pipeline: each fold writes the result and the outgoing message together.
    pub(super) fn ring_all_reduce(
        &mut self,
        ring: &Ring,
        input: impl Fn(usize) -> Block,
        output: impl Fn(usize) -> Block,
    ) {
        self.scatter_and_fold(ring, input).store(output(ring.position).place).send(ring.peers());
        self.receive_chunks(ring, output, 2);
    }

    fn scatter_and_fold(&mut self, ring: &Ring, chunk: impl Fn(usize) -> Block) -> NewStep<'_> {
        self.plan.round(self.whole_elements(ring.segment_bytes(ring.size - 1)));
        for position in ring.ahead() {
            let Block { place, bytes } = chunk(position);
            self.plan.copy(bytes, place).send([ring.member(position)]);
        }
        let own = chunk(ring.position);
        self.plan.fold(own.bytes, ring.tree(|position| ring.source(position, own.place))).lag(1)
    }

    fn receive_chunks(&mut self, ring: &Ring, chunk: impl Fn(usize) -> Block, lag: usize) {
        for position in ring.behind() {
            let Block { place, bytes } = chunk(position);
            self.plan.copy(bytes, Source::Peer(ring.member(position))).store(place).lag(lag);
        }
    }
}

impl Ring {
    /// A position's term: a message, unless it is this rank's own.
    pub(super) fn source(&self, position: usize, own: Place) -> Source {
        if position == self.position { own.into() } else { Source::Peer(self.member(position)) }
    }
}
