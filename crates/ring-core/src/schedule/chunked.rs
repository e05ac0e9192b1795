//! Reduce-scatter and all-gather of chunks that the caller chooses, one for each rank.
//!
//! On one ring, chunks travel straight between the caller's buffers. Nested rings halve and halve
//! again what a rank holds, which keeps it contiguous only if chunks lie in digit-reversed order of
//! their ranks. So a window's share of each chunk is laid out that way in scratch space.
//!
//! Either collective sends every chunk but the rank's own once, in Σ(k - 1) steps a window. An
//! all-gather takes a wide ring in ⌈log2 k⌉ rounds, and so does a short reduce-scatter.

use std::mem;
use std::ops::Range;

use super::{Block, Schedule, View, Writer};
use crate::Rank;
use crate::plan::Buffer::Scratch;
use crate::plan::{Place, Source};
use crate::topology::Ring;

pub(super) fn reduce_scatter_windows(call: &Schedule<'_>) -> usize {
    let longest = call.chunks.iter().map(Range::len).max().unwrap_or(call.count);
    match call.rings() {
        [] => 1,
        _ if call.slices_an_all_reduce() => 1,
        _ if !call.cuts_freely() => call.windows_for(call.topology.size(), longest),
        [_] => 1,
        _ => call.windows_for(1, call.total()),
    }
}

pub(super) fn all_gather_windows(call: &Schedule<'_>) -> usize {
    if call.gathers_directly() { 1 } else { call.windows_for(1, call.total()) }
}

impl Schedule<'_> {
    /// Whether a reduce-scatter would send a rank's worth of messages for a short vector.
    fn slices_an_all_reduce(&self) -> bool {
        let wide = self.rings().iter().any(Ring::is_wide)
            || !self.cuts_freely() && self.topology.everyone.is_wide();
        wide && self.is_short(self.rings(), self.total())
    }

    fn gathers_directly(&self) -> bool {
        self.rings().len() <= 1 && !self.topology.everyone.is_wide()
    }
}

impl Writer<'_> {
    pub(super) fn reduce_scatter(&mut self) {
        let call = self.call;
        let input = |rank| call.block(View::INPUT, &call.chunk(rank));
        let result = self.own(View::OUTPUT);
        match call.rings() {
            [] => self.reduce_alone(input(0)),
            rings if call.slices_an_all_reduce() => {
                let everything = 0..call.total();
                let sums = self.scratch(&everything);
                let own = call.block(sums, &call.chunk(call.topology.rank()));
                self.exchange(rings, [View::INPUT, sums], &everything, &everything);
                self.local_round();
                self.plan.copy(own.bytes, own.place).store(result);
            }
            _ if !call.cuts_freely() => {
                let window = self.window;
                self.reduce_raw_chunks(|rank| window.share(&call.chunk(rank)), result);
            }
            [ring] => _ = self.ring_reduce_scatter(ring, input).store(result),
            rings => self.with_packing(|this, packing| {
                this.local_round();
                for (rank, packed) in packing.chunks() {
                    let share = call.block(View::INPUT, &this.window.share(&call.chunk(rank)));
                    this.plan.copy(share.bytes, share.place).store(packed);
                }
                for (level, ring) in rings.iter().enumerate() {
                    let chunk = |position| packing.block(level, position..position + 1);
                    let sums =
                        if level + 1 == rings.len() { result } else { chunk(ring.position).place };
                    this.ring_reduce_scatter(ring, chunk).store(sums);
                }
            }),
        }
    }

    pub(super) fn all_gather(&mut self) {
        let (call, rings) = (self.call, self.call.rings());
        let own = self.own(View::INPUT);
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

    /// As `ring_all_gather`, for chunks that follow one another: each round doubles the run of them
    /// that a rank holds.
    pub(super) fn all_gather_by_doubling(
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

    /// Where this window's share of the rank's chunk lies, in a buffer that holds that chunk alone.
    fn own(&self, view: View) -> Place {
        self.call.block(view, &self.window.share(&(0..self.call.count))).place
    }

    fn with_packing(&mut self, write: impl FnOnce(&mut Self, &Packing<'_>)) {
        let call = self.call;
        let mut packing = Packing { rings: call.rings(), edges: mem::take(&mut self.plan.spare) };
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
