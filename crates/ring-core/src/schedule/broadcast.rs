//! Broadcast.
//!
//! A long vector is scattered along the first ring, each chunk is broadcast along the others, and
//! the chunks are gathered again. A short one flows whole down a tree, with Σ(k - 1) steps at the
//! root. Either way every rank receives each byte once, and the root sends less than 2N of a long
//! vector.

use std::ops::Range;

use super::family::Family;
use super::{Block, View, Writer};
use crate::plan::Source;
use crate::topology::Ring;

impl Writer<'_> {
    pub(super) fn broadcast(&mut self) {
        let call = self.call;
        let everything = 0..call.count;
        let data = if call.is_root() { View::INPUT } else { View::OUTPUT };
        if call.is_latency_bound() {
            self.step_down(call.rings(), call.block(data, &everything));
        } else {
            self.spread(call.rings(), data, everything.clone(), call.count);
        }
        if call.is_root() {
            let input = call.block(View::INPUT, &everything);
            self.local_round();
            self.plan.copy(input.bytes, input.place).store(View::OUTPUT.start);
        }
    }

    /// Broadcasts `span` along `rings`. No rank has more than `longest` elements in its span.
    pub(super) fn spread(
        &mut self,
        rings: &[Ring],
        data: View,
        span: Range<usize>,
        longest: usize,
    ) {
        let call = self.call;
        // Within a node, any number of ranks read one copy.
        let is_star = matches!(rings, [ring] if ring.size <= ring.costs.widest_merge.max(2));
        if is_star || call.is_short(rings, longest) {
            return self.flow_down(rings, data, &span);
        }
        let (ring, inner) = (&rings[0], &rings[1..]);
        let chunk = |position| call.block(data, &ring.chunk(call.rule, &span, position));
        let own = chunk(ring.position);
        // Only the instance of the ring that passes through the root starts with the data.
        let holder =
            inner.iter().all(|ring| ring.is_at(call.root)).then(|| ring.position_of(call.root));
        let holds = holder == Some(ring.position);

        self.plan.round(self.segment(ring));
        match holder {
            Some(_) if holds => self.send_chunks(ring, chunk),
            Some(holder) => {
                self.plan.copy(own.bytes, Source::Peer(ring.member(holder))).store(own.place);
            }
            None => {}
        }
        self.spread(
            inner,
            data,
            ring.chunk(call.rule, &span, ring.position),
            longest.div_ceil(ring.size),
        );
        self.plan.round(self.segment(ring));
        let lacking = ring.ahead().filter(|&position| Some(position) != holder);
        self.plan.copy(own.bytes, own.place).send(lacking.map(|position| ring.member(position)));
        if !holds {
            self.receive_chunks(ring, chunk, 1);
        }
    }

    /// As [`flow_down`](Self::flow_down), in a round for each ring. So the children with the most to
    /// do have the network to themselves, and a wire can greet the others meanwhile.
    fn step_down(&mut self, rings: &[Ring], Block { place, bytes }: Block) {
        let root = self.call.root;
        for (level, ring) in rings.iter().enumerate().rev() {
            if !rings[..level].iter().all(|ring| ring.is_at(root)) {
                continue;
            }
            let family = Family::new(ring, root);
            self.plan.round(self.segment(ring));
            let source = family.parent().map_or(place.into(), Source::Peer);
            self.plan
                .copy(bytes, source)
                .store(place)
                .send(family.children().map(|(child, _)| child));
        }
    }

    /// One pipelined step down the trees of all rings, the first ring's last.
    fn flow_down(&mut self, rings: &[Ring], data: View, span: &Range<usize>) {
        let (root, block) = (self.call.root, self.call.block(data, span));
        let Some(segment) = rings.iter().map(|ring| self.segment(ring)).min() else { return };
        let reached_on = rings.iter().position(|ring| !ring.is_at(root));
        let parent = reached_on.and_then(|level| Family::new(&rings[level], root).parent());
        let onward = &rings[..reached_on.map_or(rings.len(), |level| level + 1)];
        let children = onward.iter().rev().flat_map(|ring| Family::new(ring, root).children());

        self.plan.round(segment);
        let source = parent.map_or(block.place.into(), Source::Peer);
        self.plan
            .copy(block.bytes, source)
            .store(block.place)
            .send(children.map(|(child, _)| child));
    }
}
