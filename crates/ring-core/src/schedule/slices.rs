//! Long calls among nodes: in slices, so that one crosses the network while others move within the nodes.
//!
//! No element's tree depends on its slice. `relay`'s would, so it goes whole.

use std::ops::Range;

use super::cut::depth;
use super::{Schedule, Writer};
use crate::plan::Cue;
use crate::topology::Ring;

/// A window has no more, which bounds its plan. Filling and draining the pipeline costs about as much as one.
const MOST_SLICES: usize = 32;

/// Further levels of rings move few bytes in as many messages, so they do not repay more slices. That is so
/// only if the rings follow the nodes.
const MOST_LEVELS: usize = 3;

/// A vector goes in slices if it is longer than this part of the longest one.
const SHORTEST: usize = 8;

impl Schedule<'_> {
    /// Whether its windows go in slices.
    #[inline]
    pub(super) fn is_sliced(&self) -> bool {
        self.is_long_enough_to_slice() && self.cuts_freely()
    }

    #[inline]
    pub(super) fn is_long_enough_to_slice(&self) -> bool {
        let slice = self.topology.slice_bytes;
        slice > 0 && self.total() * self.element_bytes > slice / SHORTEST
    }

    /// The fewest windows for the whole vector, if each may have `most` bytes.
    pub(super) fn windows_of(&self, most: usize) -> usize {
        let sliced = self.is_sliced().then(|| MOST_SLICES * self.topology.slice_bytes);
        let most = sliced.map_or(most, |bytes| bytes.min(most));
        self.total().div_ceil((most / self.element_bytes).max(1))
    }

    /// The longest window whose sums along some `rings` fit the scratch space. Half of that is for any doublings,
    /// which slices do not have.
    pub(super) fn longest_to_scatter(&self, rings: &[Ring]) -> usize {
        let owners = match &rings[0].teams {
            _ if rings[0].costs.one_owner => 1,
            Some(teams) => teams.smallest,
            None => rings[0].size,
        };
        (self.topology.window_bytes / if self.is_sliced() { 1 } else { 2 }).saturating_mul(owners)
    }
}

impl Writer<'_> {
    /// Writes the first rounds of a window: the same for each slice of its `span`.
    pub(super) fn in_slices(
        &mut self,
        span: &Range<usize>,
        mut write: impl FnMut(&mut Self, &Range<usize>),
    ) {
        let call = self.call;
        if !call.is_sliced() || span.is_empty() {
            return write(self, span);
        }
        // More slices fill the pipeline sooner, and take more messages. As in any pipeline, the best number grows as
        // the square root of its stages and of the bytes.
        let share = (span.len() * call.element_bytes) as f64 / call.topology.slice_bytes as f64;
        let most_levels = if call.hands_over() { usize::MAX } else { MOST_LEVELS };
        let best = 1.95 * (depth(call.rings()).min(most_levels) as f64 * share).sqrt();
        let slices = best.round().max((share + 0.5).ceil()) as usize;
        // Two slices share a link at any time. The first is short, so that they do not end together and leave it idle.
        let half = call.topology.everyone.chunk_length(call.rule, span.len(), 2 * slices - 1);
        let edge = |slice: usize| span.end.min(span.start + (2 * slice).saturating_sub(1) * half);
        for slice in (0..slices).take_while(|&slice| edge(slice) < span.end) {
            self.plan.cue = Cue { slice, stage: 0 };
            write(self, &(edge(slice)..edge(slice + 1)));
        }
        self.plan.weave();
    }
}
