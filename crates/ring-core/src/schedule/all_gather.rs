//! All-gather of chunks that the caller chooses, one for each rank.
//!
//! On one ring, chunks travel straight between the caller's buffers. A long vector among nodes is handed over to
//! nested rings that follow them, and shared as an all-reduce's sums are.
//!
//! Otherwise that round is saved. Nested rings double and double again what a rank holds, which keeps it contiguous
//! only if chunks lie in digit-reversed order of their ranks. So a window's share of each chunk is laid out that way
//! in scratch space. A wide ring takes ⌈log2 k⌉ rounds, and the others Σ(k - 1) steps.

use std::mem;
use std::ops::Range;

use super::hand_over::{Owners, common};
use super::{Block, Schedule, View, Writer};
use crate::Rank;
use crate::plan::Buffer::{Input, Output, Scratch};
use crate::plan::{Place, Source};
use crate::topology::Ring;

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    match () {
        _ if call.gathers_by_node() => {
            call.windows_of(call.topology.window_bytes.saturating_mul(2))
        }
        _ if call.gathers_directly() => 1,
        _ => call.windows_for(1, call.total()),
    }
}

impl Schedule<'_> {
    fn gathers_by_node(&self) -> bool {
        let is_long = || self.total() * self.element_bytes >= self.topology.latency_bound_bytes;
        let has_many = self.topology.by_node.is_some() && self.topology.everyone.is_wide();
        self.is_sliced() || has_many && is_long()
    }

    fn gathers_directly(&self) -> bool {
        self.pairwise_rings().len() <= 1 && !self.topology.everyone.is_wide()
    }
}

impl Writer<'_> {
    pub(super) fn all_gather(&mut self) {
        let (call, rings) = (self.call, self.call.pairwise_rings());
        if call.gathers_by_node() {
            return self.all_gather_by_node();
        }
        let own = call.block(View::INPUT, &self.window.share(&(0..call.count))).place;
        if call.gathers_directly() {
            let chunk = |rank| call.block(View::OUTPUT, &call.chunk(rank));
            return self.ring_all_gather(&call.topology.everyone, own, chunk);
        }
        self.with_packing(|this, packing| {
            for (level, ring) in rings.iter().enumerate().rev() {
                let chunk = |position| packing.block(level, position..position + 1);
                let held = if level + 1 == rings.len() { own } else { chunk(ring.position).place };
                if ring.is_wide() {
                    this.all_gather_by_doubling(ring, held, |positions| {
                        packing.block(level, positions)
                    });
                } else {
                    this.ring_all_gather(ring, held, chunk);
                }
            }
            this.local_round();
            for (rank, packed) in packing.chunks() {
                let share = call.block(View::OUTPUT, &this.window.share(&call.chunk(rank)));
                this.plan.copy(share.bytes, packed).store(share.place);
            }
        });
    }

    /// Ranks need not lay chunks out alike. One that leaves gaps or changes their order gathers in scratch space.
    fn all_gather_by_node(&mut self) {
        let (call, rings) = (self.call, self.call.free_rings());
        let span = self.window.share(&(0..call.total()));
        let is_in_order = call.chunks.windows(2).all(|pair| pair[0].end == pair[1].start);
        let whole = match is_in_order {
            true => View::at(Output.at(call.chunk(0).start * call.element_bytes), 0),
            false => self.scratch(&span),
        };
        let own = View::at(Input.at(0), call.own_chunk().start);
        self.in_slices(&span, |this, slice| {
            this.hand_over(slice, (Owners::Chunks, own), (Owners::Along(rings), whole));
            this.share_along(rings, whole, slice);
        });
        if is_in_order {
            return;
        }
        self.local_round();
        for (rank, chunk) in call.chunks_after(span.start).take_while(|it| it.1.start < span.end) {
            let (part, first) =
                (common(&chunk, &span), call.block(View::OUTPUT, &call.chunk(rank)));
            let (from, to) = (call.block(whole, &part), View::at(first.place, chunk.start));
            self.plan.copy(from.bytes, from.place).store(call.block(to, &part).place);
        }
    }

    /// As `ring_all_gather`, for chunks that follow one another: each round doubles the run of them
    /// that a rank holds.
    fn all_gather_by_doubling(
        &mut self,
        ring: &Ring,
        own: Place,
        chunks: impl Fn(Range<usize>) -> Block,
    ) {
        let Block { place, bytes } = chunks(ring.position..ring.position + 1);
        self.local_round();
        self.plan.copy(bytes, own).store(place);
        for (held, wanted) in ring.doublings() {
            // A run that wraps round the end of the ring is two messages.
            let run = |first: usize| {
                let (start, end) = (first % ring.size, first % ring.size + wanted);
                let parts = [start..end.min(ring.size), 0..end.saturating_sub(ring.size)];
                parts.into_iter().filter(|part| !part.is_empty()).map(&chunks)
            };
            let (behind, ahead) =
                (ring.member(ring.position + ring.size - held), ring.member(ring.position + held));
            self.plan.round(ring.segment_bytes(1));
            for Block { place, bytes } in run(ring.position) {
                self.plan.copy(bytes, place).send([behind]);
            }
            for Block { place, bytes } in run(ring.position + held) {
                self.plan.copy(bytes, Source::Peer(ahead)).store(place).lag(1);
            }
        }
    }

    fn with_packing(&mut self, write: impl FnOnce(&mut Self, &Packing<'_>)) {
        let call = self.call;
        let mut packing =
            Packing { rings: call.pairwise_rings(), edges: mem::take(&mut self.plan.spare) };
        let mut edge = 0;
        packing.edges.clear();
        packing.edges.push(edge);
        for slot in 0..call.topology.size() {
            edge += self.window.share(&call.chunk(packing.rank(slot))).len() * call.element_bytes;
            packing.edges.push(edge);
        }
        write(self, &packing);
        self.plan.spare = packing.edges;
    }
}

/// One window's shares in scratch space, sorted by position on the first ring, then on the next...
struct Packing<'a> {
    rings: &'a [Ring],
    /// Where each slot starts, and the last one ends.
    edges: Vec<usize>,
}

impl Packing<'_> {
    /// Whose share a slot holds.
    fn rank(&self, mut slot: usize) -> Rank {
        let digit = |ring: &Ring| {
            let position = slot % ring.size;
            slot /= ring.size;
            position * ring.stride
        };
        self.rings.iter().rev().map(digit).sum()
    }

    /// Each share that is not empty: whose it is, and where.
    fn chunks(&self) -> impl Iterator<Item = (Rank, Place)> {
        let filled = self.edges.windows(2).enumerate().filter(|(_, edges)| edges[0] < edges[1]);
        filled.map(|(slot, edges)| (self.rank(slot), Scratch.at(edges[0])))
    }

    /// The shares that some positions of ring number `level` stand for.
    fn block(&self, level: usize, positions: Range<usize>) -> Block {
        let outer =
            self.rings[..level].iter().fold(0, |index, ring| index * ring.size + ring.position);
        let slots: usize = self.rings[level + 1..].iter().map(|ring| ring.size).product();
        let edge =
            |position: usize| self.edges[(outer * self.rings[level].size + position) * slots];
        let (start, end) = (edge(positions.start), edge(positions.end));
        Block { place: Scratch.at(start), bytes: end - start }
    }
}
