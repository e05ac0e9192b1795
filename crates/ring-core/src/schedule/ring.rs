//! Reduce-scatter and all-gather within one ring, where chunks may be cut anywhere.
//!
//! Step s sends a raw chunk s places ahead, and its owner adds the k chunks in one pass, straight
//! out of the transport's buffers. The owner then offers the finished chunk to all its peers at once.
//! Sending it from the fold itself joins the two phases into one pipeline.
//!
//! Each phase takes k - 1 steps and sends N(k - 1)/k bytes.

use std::ops::Range;

use super::{Block, View, Writer};
use crate::plan::{NewStep, Place, Source, Term};
use crate::topology::Ring;

impl Writer<'_> {
    /// Reduces each position's `chunk` at that position. The caller says what becomes of this rank's.
    pub(super) fn ring_reduce_scatter(
        &mut self,
        ring: &Ring,
        chunk: impl Fn(usize) -> Block,
    ) -> NewStep<'_> {
        self.swapping_round(ring);
        self.send_chunks(ring, &chunk);
        let own = chunk(ring.position);
        self.plan.fold(own.bytes, ring.arriving_tree(own.place)).lag(1)
    }

    /// Fills each position's `chunk` from that position. This rank's own is read from `own`.
    pub(super) fn ring_all_gather(
        &mut self,
        ring: &Ring,
        own: Place,
        chunk: impl Fn(usize) -> Block,
    ) {
        let Block { place, bytes } = chunk(ring.position);
        self.swapping_round(ring);
        self.plan.copy(bytes, own).store(place).send(ring.peers());
        self.receive_chunks(ring, chunk, 1);
    }

    /// Both phases as one pipeline.
    pub(super) fn ring_all_reduce(
        &mut self,
        ring: &Ring,
        [from, to]: [View; 2],
        span: &Range<usize>,
    ) {
        let call = self.call;
        let chunk = |view, position| call.block(view, &ring.chunk(call.rule, span, position));
        self.ring_reduce_scatter(ring, |position| chunk(from, position))
            .store(chunk(to, ring.position).place)
            .send(ring.peers());
        self.receive_chunks(ring, |position| chunk(to, position), 2);
    }

    /// Starts a round in which a rank sends to all others on `ring`, and receives from them.
    pub(super) fn swapping_round(&mut self, ring: &Ring) {
        self.plan.round(self.segment(ring));
        self.plan.set_lock_step(ring.costs.lock_step);
    }

    /// Sends each other position its `chunk`, if it has one.
    pub(super) fn send_chunks<B: Into<Option<Block>>>(
        &mut self,
        ring: &Ring,
        chunk: impl Fn(usize) -> B,
    ) {
        for position in ring.ahead() {
            let Some(Block { place, bytes }) = chunk(position).into() else { continue };
            self.plan.copy(bytes, place).send([ring.member(position)]);
        }
    }

    /// Fills each other position's `chunk`, if it has one, with what it sends.
    pub(super) fn receive_chunks<B: Into<Option<Block>>>(
        &mut self,
        ring: &Ring,
        chunk: impl Fn(usize) -> B,
        lag: usize,
    ) {
        for position in ring.behind() {
            let Some(Block { place, bytes }) = chunk(position).into() else { continue };
            self.plan.copy(bytes, Source::Peer(ring.member(position))).store(place).lag(lag);
        }
    }
}

impl Ring {
    /// The ring's tree over a message from each peer, and this rank's `own` term.
    pub(super) fn arriving_tree(&self, own: Place) -> impl Iterator<Item = Term> {
        self.tree(move |position| match position == self.position {
            true => own.into(),
            false => Source::Peer(self.member(position)),
        })
    }
}
