//! Reduce to one rank, with the all-reduce's bits.
//!
//! Nested reduce-scatters run while the vector is long. What is left of it moves whole towards the
//! root along the remaining rings, and the parts are then collected on each ring that leads to the root. So
//! every other rank sends about N bytes. Ranks without an output keep partial sums in scratch space.

use std::ops::Range;
use std::slice;

use super::cost::Way;
use super::{Schedule, View, Writer, whole};
use crate::topology::Ring;

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    match call.rings() {
        _ if !call.streams() => whole::windows(call),
        [] => 1,
        _ if !call.cuts_freely() => call.windows_for(2, call.count),
        [ring] if ring.teams.is_none() => 1,
        rings => call.windows_of(call.longest_to_scatter(rings)),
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
        let views = [View::INPUT, if call.is_root() { View::OUTPUT } else { View::ANYWHERE }];
        let short = call.is_short(rings, span.len());
        match rings {
            [] => self.reduce_alone(call.block(View::INPUT, &everything)),
            [pair] if self.is_direct(pair) => _ = self.towards_root(pair, call.root, views, &span),
            [ring] if ring.teams.is_none() && call.cuts_freely() && !short => {
                self.reduce_on_one_ring(ring)
            }
            _ if call.cuts_freely() => self
                .in_slices(&span, |this, slice| this.reduce_nested(rings, call.root, views, slice)),
            _ if short => self.exchange(rings, views, &everything, &span),
            _ => {
                let everyone = slice::from_ref(&call.topology.everyone);
                let cut = call.cut(everyone, None, &span);
                let chunk = |rank| cut.held(rank).expect("each member of a ring is an owner");
                let sums = self.home(views, &chunk(call.topology.rank()), true);
                self.reduce_raw_chunks(chunk, call.block(sums, &chunk(call.topology.rank())).place);
                self.collect(&cut, sums, Some(call.root));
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

    /// Reduces `span` along `rings` for the sake of the member with the `root`'s index.
    fn reduce_nested(
        &mut self,
        rings: &[Ring],
        root: usize,
        [mut from, to]: [View; 2],
        span: &Range<usize>,
    ) {
        let Way::Scatter(teams) = self.way(rings, from, span) else {
            for ring in rings {
                from = self.towards_root(ring, root, [from, to], span);
                if !ring.is_at(root) {
                    break;
                }
            }
            return;
        };
        let cut = self.call.cut(rings, teams, span);
        let ((root, collector), sums) = (cut.find(root), self.scatter_sums(&cut, [from, to]));
        self.for_own_parts(&cut, 2, |this, rings, part| {
            this.reduce_nested(rings, root, [sums; 2], part)
        });
        self.collect(&cut, if collector == Some(cut.ring.position) { to } else { sums }, collector);
    }

    /// The same, with the whole `part` along one ring. It gives the view of the sums.
    fn towards_root(
        &mut self,
        ring: &Ring,
        root: usize,
        [from, to]: [View; 2],
        part: &Range<usize>,
    ) -> View {
        let (own, sums) = (self.call.block(from, part), self.home([from, to], part, true));
        if ring.is_wide() {
            self.exchange(slice::from_ref(ring), [from, sums], part, part);
            return sums;
        }
        self.plan.round(self.flowing_segment(ring, own.bytes));
        if ring.is_at(root) {
            self.add([from, sums], part, ring.arriving_tree(own.place)).lag(1);
        } else {
            self.plan.copy(own.bytes, own.place).send([ring.member(ring.position_of(root))]);
        }
        sums
    }
}
