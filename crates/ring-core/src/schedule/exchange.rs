//! All-reduce of short vectors: ranks exchange whole vectors, and each evaluates the rule's tree.
//!
//! A narrow ring does so in one round. A wide one, of any size, doubles what each rank holds in
//! each of ⌈log2 k⌉ rounds (Bruck's all-gather). Either way a rank sends N(k - 1) bytes.

use std::ops::Range;
use std::slice;

use super::{Block, View, Writer, relay};
use crate::Rule;
use crate::plan::{Place, Source};
use crate::topology::Ring;

/// The messages that a rank sends to exchange vectors within a ring.
pub(super) fn steps(ring: &Ring) -> usize {
    if ring.is_wide() { ring.doublings().count() } else { ring.size - 1 }
}

impl Writer<'_> {
    /// Reduces `part` along each of `rings`, which share `span` among them, from one view to another.
    pub(super) fn exchange(
        &mut self,
        rings: &[Ring],
        [mut from, to]: [View; 2],
        span: &Range<usize>,
        part: &Range<usize>,
    ) {
        let call = self.call;
        for (level, ring) in rings.iter().enumerate() {
            let sums = self.home([from, to], part, level + 1 == rings.len());
            let (own, views) = (call.block(from, part), [std::mem::replace(&mut from, sums), sums]);
            if call.cuts_freely() && !ring.is_wide() {
                self.plan.overwriting_round(self.segment(ring));
                self.plan.copy(own.bytes, own.place).send(ring.peers());
                self.add(views, part, ring.arriving_tree(own.place)).lag(1);
                continue;
            }

            let row = self.gather_vectors(ring, own);
            let term = |position, skip: usize| Source::Local(row(position) + skip);
            self.local_round();
            if call.rule != Rule::Relay {
                self.add(views, part, ring.tree(|position| term(position, 0)));
                continue;
            }
            for (piece, origin) in relay::pieces(&rings[..=level], span, part) {
                let Block { place, bytes } = call.block(sums, &piece);
                let skip = (piece.start - part.start) * call.element_bytes;
                let source = |distance| term(distance / ring.stride, skip);
                self.plan
                    .fold(bytes, relay::tree(slice::from_ref(ring), origin, source))
                    .store(place);
            }
        }
    }

    /// Lays the ring's vectors out in spare scratch space, and gives the place of each position's.
    pub(super) fn gather_vectors(
        &mut self,
        ring: &Ring,
        own: Block,
    ) -> impl Fn(usize) -> Place + use<> {
        for (held, wanted) in ring.doublings() {
            let from = if held == 1 { own.place } else { self.spare };
            let (behind, ahead) =
                (ring.member(ring.position + ring.size - held), ring.member(ring.position + held));
            self.plan.round(ring.segment_bytes(1));
            self.plan.copy(wanted * own.bytes, from).store(self.spare).send([behind]);
            self.plan
                .copy(wanted * own.bytes, Source::Peer(ahead))
                .store(self.spare + held * own.bytes)
                .lag(1);
        }
        let (first, size, own_position) = (self.spare, ring.size, ring.position);
        move |position| first + (position + size - own_position) % size * own.bytes
    }
}
