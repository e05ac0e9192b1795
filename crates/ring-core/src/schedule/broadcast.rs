//! Broadcast.
//!
//! A long vector is scattered along the first ring, each chunk is broadcast along the others, and
//! the chunks are gathered again. A short one flows whole down a tree, with Σ(k - 1) steps at the
//! root. Either way every rank receives each byte once, and the root sends less than 2N of a long
//! vector.

use std::ops::Range;

use super::cost::Way;
use super::family::Family;
use super::{Block, Schedule, View, Writer};
use crate::plan::Source;
use crate::topology::Ring;

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    if call.is_sliced() { call.windows_of(usize::MAX) } else { 1 }
}

impl Writer<'_> {
    pub(super) fn broadcast(&mut self) {
        let call = self.call;
        let span = self.window.share(&(0..call.count));
        let data = if call.is_root() { View::INPUT } else { View::OUTPUT };
        self.in_slices(&span, |this, slice| this.spread(call.free_rings(), call.root, data, slice));
        if call.is_root() {
            let [input, output] = [View::INPUT, View::OUTPUT].map(|view| call.block(view, &span));
            self.local_round();
            self.plan.copy(input.bytes, input.place).store(output.place);
        }
    }

    /// Broadcasts `span` along `rings`, from the member with the `root`'s index.
    pub(super) fn spread(&mut self, rings: &[Ring], root: usize, data: View, span: &Range<usize>) {
        let (call, block) = (self.call, self.call.block(data, span));
        let Some(first) = rings.first() else { return };
        // Within a node, any number of ranks read one copy.
        let is_star = rings.len() == 1 && first.size <= first.costs.widest_merge.max(2);
        let is_short = call.is_latency_bound() && block.bytes <= 2 * first.costs.message_bytes;
        let teams = match self.way(rings, data, span) {
            // A slice has no stages for a tree, and even a short vector should enter each node once.
            _ if call.is_sliced() || first.teams.is_some() && call.topology.by_node.is_some() => {
                first.teams.as_deref()
            }
            Way::Scatter(teams) if !is_star && !is_short => teams,
            _ if call.is_latency_bound() => return self.step_down(rings, root, block),
            _ => return self.flow_down(rings, root, block),
        };
        let cut = call.cut(rings, teams, span);
        let (root, holder) = cut.find(root);
        self.scatter_parts(&cut, data, holder);
        self.for_own_parts(&cut, 2, |this, rings, part| this.spread(rings, root, data, part));
        self.share(&cut, data, holder);
    }

    /// As [`flow_down`](Self::flow_down), in a round for each ring. So the children with the most to
    /// do have the network to themselves, and a wire can send the others their headers meanwhile.
    fn step_down(&mut self, rings: &[Ring], root: usize, Block { place, bytes }: Block) {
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
    fn flow_down(&mut self, rings: &[Ring], root: usize, block: Block) {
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
