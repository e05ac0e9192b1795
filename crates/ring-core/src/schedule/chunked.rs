//! Reduce-scatter and all-gather of chunks that the caller chooses, one for each rank.
//!
//! On one ring, chunks travel straight between the caller's buffers. Nested rings halve and halve
//! again what a rank holds, which keeps it contiguous only if chunks lie in digit-reversed order of
//! their ranks. So a window's share of each chunk is laid out that way in scratch space.
//!
//! Either collective sends every chunk but the rank's own once, in Σ(k - 1) steps a window.

use std::mem;
use std::ops::Range;

use super::{Block, Schedule, Writer, relay};
use crate::plan::Buffer::{self, Input, Output, Scratch};
use crate::plan::{Place, Source};
use crate::topology::Ring;
use crate::{Rank, Rule};

pub(super) fn reduce_scatter_windows(call: &Schedule<'_>) -> usize {
    if !call.gathers_raw_chunks() {
        return all_gather_windows(call);
    }
    let longest = call.chunks.iter().map(Range::len).max().unwrap_or(0);
    let fitting = call.topology.window_bytes / call.topology.size() / call.element_bytes;
    longest.div_ceil(fitting.max(1))
}

pub(super) fn all_gather_windows(call: &Schedule<'_>) -> usize {
    match call.topology.rings(Rule::Ordered) {
        [] | [_] => 1,
        _ => (call.count * call.element_bytes).div_ceil(call.topology.window_bytes),
    }
}

impl Schedule<'_> {
    /// Whether a reduce-scatter must bring all terms of an element together before it adds any:
    /// `relay`'s trees follow its own chunks, not the caller's, and some elements cannot stream.
    fn gathers_raw_chunks(&self) -> bool {
        let rings = self.topology.rings(self.rule);
        !rings.iter().all(|ring| self.rule == Rule::Ordered && self.streams(ring))
    }
}

impl Writer<'_> {
    pub(super) fn reduce_scatter(&mut self) {
        let call = self.call;
        match call.topology.rings(call.rule) {
            [] => self.reduce_alone(&call.chunks[0]),
            _ if call.gathers_raw_chunks() => self.fold_raw_chunks(),
            [ring] => {
                let chunk = |rank| call.block(Input, &call.chunks[rank]);
                self.ring_reduce_scatter(ring, chunk, Output.at(0));
            }
            rings => self.with_packing(rings, |this, packing| {
                this.local_round();
                for (rank, packed) in packing.chunks() {
                    let share = call.block(Input, &this.share(&call.chunks[rank]));
                    this.plan.copy(share.bytes, share.place).store(packed);
                }
                for (level, ring) in rings.iter().enumerate() {
                    let chunk = |position| packing.block(level, position);
                    let innermost = level + 1 == rings.len();
                    let result =
                        if innermost { this.own(Output) } else { chunk(ring.position).place };
                    this.ring_reduce_scatter(ring, chunk, result);
                }
            }),
        }
    }

    pub(super) fn all_gather(&mut self) {
        let call = self.call;
        match call.topology.rings(Rule::Ordered) {
            [] | [_] => {
                let chunk = |rank| call.block(Output, &call.chunks[rank]);
                self.ring_all_gather(&call.topology.everyone, Input.at(0), chunk);
            }
            rings => self.with_packing(rings, |this, packing| {
                for (level, ring) in rings.iter().enumerate().rev() {
                    let chunk = |position| packing.block(level, position);
                    let innermost = level + 1 == rings.len();
                    let own = if innermost { this.own(Input) } else { chunk(ring.position).place };
                    this.ring_all_gather(ring, own, chunk);
                }
                this.local_round();
                for (rank, packed) in packing.chunks() {
                    let share = call.block(Output, &this.share(&call.chunks[rank]));
                    this.plan.copy(share.bytes, packed).store(share.place);
                }
            }),
        }
    }

    /// Sends each rank this window's share of its chunk, then evaluates the whole grid's tree.
    fn fold_raw_chunks(&mut self) {
        let call = self.call;
        let everyone = &call.topology.everyone;
        let share = self.share(&call.chunks[everyone.position]);
        let own = call.block(Input, &share);
        self.plan.round(everyone.segment_bytes(everyone.size - 1));
        for rank in everyone.ahead() {
            let theirs = call.block(Input, &self.share(&call.chunks[rank]));
            self.plan.copy(theirs.bytes, theirs.place).send([rank]);
        }
        for rank in everyone.behind() {
            self.plan
                .copy(own.bytes, Source::Peer(rank))
                .store(Scratch.at(rank * own.bytes))
                .lag(1);
        }

        let result = self.own(Output);
        let term = |rank: Rank, skip: usize| {
            let place =
                if rank == everyone.position { own.place } else { Scratch.at(rank * own.bytes) };
            Source::Local(place + skip)
        };
        self.local_round();
        match call.rule {
            Rule::Ordered => {
                self.plan.fold(own.bytes, everyone.tree(|rank| term(rank, 0))).store(result);
            }
            Rule::Relay => {
                let rings = call.topology.rings(Rule::Relay);
                for (piece, origin) in relay::pieces(rings, &(0..call.count), &share) {
                    let skip = (piece.start - share.start) * call.element_bytes;
                    let tree = relay::tree(rings, origin, |rank| term(rank, skip));
                    self.plan.fold(piece.len() * call.element_bytes, tree).store(result + skip);
                }
            }
        }
    }

    /// Where this window's share of the rank's chunk lies, in a buffer that holds that chunk alone.
    fn own(&self, buffer: Buffer) -> Place {
        let length = self.call.chunks[self.call.topology.rank()].len();
        self.call.block(buffer, &self.share(&(0..length))).place
    }

    fn with_packing(&mut self, rings: &[Ring], write: impl FnOnce(&mut Self, &Packing<'_>)) {
        let mut packing = Packing { rings, edges: mem::take(&mut self.plan.spare) };
        let mut edge = 0;
        packing.edges.clear();
        packing.edges.push(edge);
        for slot in 0..self.call.chunks.len() {
            edge +=
                self.share(&self.call.chunks[packing.rank(slot)]).len() * self.call.element_bytes;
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

    /// The shares that a position of ring number `level` stands for.
    fn block(&self, level: usize, position: usize) -> Block {
        let outer =
            self.rings[..level].iter().fold(0, |index, ring| index * ring.size + ring.position);
        let slots: usize = self.rings[level + 1..].iter().map(|ring| ring.size).product();
        let first = (outer * self.rings[level].size + position) * slots;
        let (start, end) = (self.edges[first], self.edges[first + slots]);
        Block { place: Scratch.at(start), bytes: end - start }
    }
}
