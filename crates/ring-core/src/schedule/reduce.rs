//! Reduce to one rank, with the all-reduce's bits.
//!
//! Nested reduce-scatters run while the vector is long. What is left of it moves whole towards the
//! root along the remaining rings, and the owners then send their chunks straight to the root. So
//! every other rank sends about N bytes. Ranks without an output keep partial sums in scratch space.

use std::ops::Range;
use std::slice;

use super::{Schedule, View, Writer, whole};
use crate::plan::Source;
use crate::topology::Ring;
use crate::{Rank, Rule};

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    match call.rings() {
        _ if !call.streams() => whole::windows(call),
        [] => 1,
        [_] if call.cuts_freely() => 1,
        _ => call.windows_for(2, call.count),
    }
}

impl Writer<'_> {
    pub(super) fn reduce(&mut self) {
        let (call, rings) = (self.call, self.call.rings());
        if !call.streams() {
            return self.reduce_whole();
        }
        let everything = 0..call.count;
        let span = self.window.share(&everything);
        let partial = if call.is_root() { View::OUTPUT } else { self.scratch(&span) };
        let short = call.is_short(rings, span.len());
        match rings {
            [] => self.reduce_alone(call.block(View::INPUT, &everything)),
            [pair] if self.is_direct(pair) => {
                self.towards_root(pair, [View::INPUT, View::OUTPUT], &span)
            }
            [ring] if call.cuts_freely() && !short => self.reduce_on_one_ring(ring),
            _ if call.cuts_freely() => self.reduce_nested(partial, &span),
            _ if short => self.exchange(rings, [View::INPUT, partial], &everything, &span),
            _ => {
                let everyone = &call.topology.everyone;
                let chunk = |rank| everyone.chunk(Rule::Relay, &span, rank);
                self.reduce_raw_chunks(chunk, call.block(partial, &chunk(everyone.position)).place);
                self.collect(0..everyone.size, chunk, partial);
            }
        }
    }

    /// Both phases as one pipeline, with no partial sums to keep.
    fn reduce_on_one_ring(&mut self, ring: &Ring) {
        let call = self.call;
        let chunk =
            |view, position| call.block(view, &ring.chunk(call.rule, &(0..call.count), position));
        let own = self.ring_reduce_scatter(ring, |position| chunk(View::INPUT, position));
        if call.is_root() {
            own.store(chunk(View::OUTPUT, ring.position).place);
            self.receive_chunks(ring, |position| chunk(View::OUTPUT, position), 2);
        } else {
            own.send([call.root]);
        }
    }

    fn reduce_nested(&mut self, partial: View, span: &Range<usize>) {
        let (call, rings) = (self.call, self.call.rings());
        // Every rank must cut to the same depth, so the choice goes by the longest chunk.
        let (mut depth, mut owners) = (0, 1);
        while !call.is_short(&rings[depth..], span.len().div_ceil(owners)) {
            (depth, owners) = (depth + 1, owners * rings[depth].size);
        }
        let chunk = |level: usize, rank: Rank| {
            let cut = |span, ring: &Ring| ring.chunk(call.rule, &span, ring.position_of(rank));
            rings[..level].iter().fold(span.clone(), cut)
        };

        let (rank, mut from) = (call.topology.rank(), View::INPUT);
        for (level, ring) in rings[..depth].iter().enumerate() {
            let input = |position| call.block(from, &chunk(level + 1, ring.member(position)));
            self.ring_reduce_scatter(ring, input)
                .store(call.block(partial, &chunk(level + 1, rank)).place);
            from = partial;
        }
        let part = chunk(depth, rank);
        for ring in &rings[depth..] {
            self.towards_root(ring, [from, partial], &part);
            if !ring.is_at(call.root) {
                return;
            }
            from = partial;
        }
        let first = call.root - call.root % owners;
        self.collect(first..first + owners, |rank| chunk(depth, rank), partial);
    }

    /// Reduces `part` along a ring, for the sake of the member that is where the root would be.
    fn towards_root(&mut self, ring: &Ring, [from, to]: [View; 2], part: &Range<usize>) {
        if ring.is_wide() {
            return self.exchange(slice::from_ref(ring), [from, to], part, part);
        }
        let (call, own) = (self.call, self.call.block(from, part));
        self.plan.round(self.flowing_segment(ring, own.bytes));
        if ring.is_at(call.root) {
            self.plan
                .fold(own.bytes, ring.arriving_tree(own.place))
                .store(call.block(to, part).place);
        } else {
            self.plan.copy(own.bytes, own.place).send([ring.member(ring.position_of(call.root))]);
        }
    }

    /// Brings each owner's finished `chunk` to the root, which is one of them.
    fn collect(
        &mut self,
        owners: Range<Rank>,
        chunk: impl Fn(Rank) -> Range<usize>,
        partial: View,
    ) {
        let call = self.call;
        self.plan.round(call.topology.everyone.segment_bytes(1));
        if !call.is_root() {
            let own = call.block(partial, &chunk(call.topology.rank()));
            self.plan.copy(own.bytes, own.place).send([call.root]);
            return;
        }
        for owner in owners.filter(|&owner| owner != call.root) {
            let theirs = call.block(View::OUTPUT, &chunk(owner));
            self.plan.copy(theirs.bytes, Source::Peer(owner)).store(theirs.place);
        }
    }
}
