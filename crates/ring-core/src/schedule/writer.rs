//! What all algorithms need while they write a plan.

use std::ops::Range;
use std::slice;

use super::Schedule;
use crate::Rule;
use crate::plan::{Buffer, Place, Plan, Source, Term};
use crate::topology::Ring;

/// A schedule while it writes one window. Each algorithm is a method.
pub(super) struct Writer<'a> {
    pub call: &'a Schedule<'a>,
    pub plan: &'a mut Plan,
    pub window: Window,
    /// Scratch space from here on is free.
    pub spare: Place,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    index: usize,
    of: usize,
}

/// A buffer that holds part of the vector, from element `first` on.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub start: Place,
    pub first: usize,
}

/// Consecutive bytes in one of the call's buffers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub place: Place,
    pub bytes: usize,
}

impl Window {
    /// This window's share of some elements.
    pub fn share(self, elements: &Range<usize>) -> Range<usize> {
        let (each, extra) = (elements.len() / self.of, elements.len() % self.of);
        let edge = |index: usize| elements.start + index * each + index * extra / self.of;
        edge(self.index)..edge(self.index + 1)
    }
}

impl View {
    pub const INPUT: Self = Self { start: Buffer::Input.at(0), first: 0 };
    pub const OUTPUT: Self = Self { start: Buffer::Output.at(0), first: 0 };
}

impl Schedule<'_> {
    pub(super) fn block(&self, view: View, elements: &Range<usize>) -> Block {
        let size = self.element_bytes;
        Block {
            place: view.start + (elements.start - view.first) * size,
            bytes: elements.len() * size,
        }
    }

    /// The rings whose nested sums are the rule's, in the order in which they are reduced.
    pub(super) fn rings(&self) -> &[Ring] {
        match self.rule {
            Rule::Ordered => self.pairwise_rings(),
            Rule::Relay => &self.topology.dimensions,
            // A partial sum can need hundreds of bytes, so exact sums do not nest.
            Rule::Exact if self.topology.size() > 1 => slice::from_ref(&self.topology.everyone),
            Rule::Exact => &[],
        }
    }

    /// The rings with the `ordered` tree that suit the call's length.
    pub(super) fn pairwise_rings(&self) -> &[Ring] {
        if self.is_latency_bound() { &self.topology.broad } else { &self.topology.regrouped }
    }

    /// Whether a message on any ring can carry a whole element, which can then be folded as it arrives.
    /// The other rules only add numbers.
    #[inline]
    pub(super) fn streams(&self) -> bool {
        let carries = |ring: &Ring| self.element_bytes <= ring.segment_bytes(ring.size - 1);
        self.element_bytes <= self.topology.shortest_segment
            || self.rule != Rule::Ordered
            || self.rings().iter().all(carries)
    }

    /// Whether partial sums can be formed on chunks of the schedule's own choosing. `relay` has its own.
    pub(super) fn cuts_freely(&self) -> bool {
        self.rule != Rule::Relay && self.streams()
    }

    /// The windows in which scratch space can hold `copies` of `count` elements.
    pub(super) fn windows_for(&self, copies: usize, count: usize) -> usize {
        count.div_ceil((self.topology.window_bytes / copies / self.element_bytes).max(1))
    }
}

impl<'a> Writer<'a> {
    pub fn new(call: &'a Schedule<'a>, plan: &'a mut Plan, index: usize) -> Self {
        Self {
            call,
            plan,
            window: Window { index, of: call.windows() },
            spare: Buffer::Scratch.at(0),
        }
    }

    /// Sets scratch space aside for some elements.
    pub fn scratch(&mut self, elements: &Range<usize>) -> View {
        let bytes = (elements.len() * self.call.element_bytes).next_multiple_of(64);
        View { start: self.set_aside(bytes), first: elements.start }
    }

    /// Sets so many bytes of scratch space aside.
    pub fn set_aside(&mut self, bytes: usize) -> Place {
        let place = self.spare;
        self.spare = place + bytes;
        place
    }

    /// The longest run of whole elements within `bytes`, or one element.
    pub fn whole_elements(&self, bytes: usize) -> usize {
        let size = self.call.element_bytes;
        (bytes / size).max(1) * size
    }

    /// The segment for a round in which a rank talks to all others on `ring`.
    pub fn segment(&self, ring: &Ring) -> usize {
        self.whole_elements(ring.segment_bytes(ring.size - 1))
    }

    /// Starts a round that sends and receives nothing.
    pub fn local_round(&mut self) {
        /// Long enough to share among threads, short enough for the call to be resumed often.
        const SEGMENT_BYTES: usize = 16 << 20;
        self.plan.round(self.whole_elements(SEGMENT_BYTES));
    }

    /// The reduction on a single rank, which only puts the input in canonical form.
    pub fn reduce_alone(&mut self, input: Block) {
        self.local_round();
        self.plan.fold(input.bytes, chain([input.place.into()])).store(Buffer::Output.at(0));
    }
}

/// The tree that adds terms from left to right.
pub(super) fn chain(sources: impl IntoIterator<Item = Source>) -> impl Iterator<Item = Term> {
    sources
        .into_iter()
        .enumerate()
        .map(|(index, source)| Term { source, merges: (index > 0).into() })
}
