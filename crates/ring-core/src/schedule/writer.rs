//! What all algorithms need while they write a plan.

use std::ops::Range;
use std::slice;

use super::Schedule;
use crate::plan::{Buffer, NewStep, Place, Plan, Source, Term, Work};
use crate::topology::{Ring, Topology};
use crate::{Collective, Forms, Rule};

/// A schedule while it writes one window. Each algorithm is a method.
pub(super) struct Writer<'a> {
    pub call: &'a Schedule<'a>,
    pub plan: &'a mut Plan,
    pub window: Window,
    /// Scratch space from here on is free.
    pub spare: Place,
    /// Whether it keeps partial sums between rings, and certifies the last.
    pub certifies: bool,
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
    /// Whether it holds partial sums, which are longer than elements.
    pub is_partial: bool,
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
    pub const INPUT: Self = Self::at(Buffer::Input.at(0), 0);
    pub const OUTPUT: Self = Self::at(Buffer::Output.at(0), 0);
    /// Stands for any [home](Writer::home) of sums that the rank will not keep. It holds no element.
    pub const ANYWHERE: Self = Self::at(Buffer::Scratch.at(0), usize::MAX);

    pub const fn at(start: Place, first: usize) -> Self {
        Self { start, first, is_partial: false }
    }
}

impl Schedule<'_> {
    pub(super) fn block(&self, view: View, elements: &Range<usize>) -> Block {
        let size = self.element_bytes * if view.is_partial { self.swell() } else { 1 };
        Block {
            place: view.start + (elements.start - view.first) * size,
            bytes: elements.len() * size,
        }
    }

    pub(super) fn window(&self, index: usize) -> Window {
        Window { index, of: self.windows() }
    }

    /// The rings whose nested sums are the rule's, in the order in which they are reduced.
    pub(super) fn rings(&self) -> &[Ring] {
        match self.rule {
            Rule::Ordered if self.commutes => self.free_rings(),
            Rule::Ordered => self.pairwise_rings(),
            Rule::Relay => &self.topology.dimensions,
            Rule::Exact if self.certifies() => self.free_rings(),
            Rule::Exact if self.topology.size() > 1 => slice::from_ref(&self.topology.everyone),
            Rule::Exact => &[],
        }
    }

    /// The rings with the `ordered` tree that suit the call's length.
    pub(super) fn pairwise_rings(&self) -> &[Ring] {
        let Topology { regrouped, broad, scattered, slice_bytes, .. } = self.topology;
        match scattered {
            Some(rings) if self.is_long_enough_to_slice() => rings,
            _ if *slice_bytes > 0 || self.is_latency_bound() => broad,
            _ => regrouped,
        }
    }

    /// The rings for a call that may take any.
    pub(super) fn free_rings(&self) -> &[Ring] {
        self.topology.by_node.as_deref().unwrap_or_else(|| self.pairwise_rings())
    }

    /// Whether its elements are [handed over](super::hand_over) to or from the rings that cut them.
    pub(super) fn hands_over(&self) -> bool {
        match self.collective {
            _ if self.certifies() => false,
            Collective::AllReduce => self.sharing_rings().is_some(),
            collective => collective.has_chunks(),
        }
    }

    /// Whether a message on any ring can carry a whole element, which can then be folded as it arrives.
    /// The other rules only add numbers.
    #[inline]
    pub(super) fn streams(&self) -> bool {
        let carries = |ring: &Ring| self.element_bytes <= ring.segment_bytes(ring.size - 1);
        self.element_bytes <= self.topology.shortest_segment
            || self.rule != Rule::Ordered
            || self.pairwise_rings().iter().all(carries)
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
        plan.is_mapped = call.topology.everyone.costs.is_mapped;
        Self {
            call,
            plan,
            window: call.window(index),
            certifies: call.certifies(),
            spare: Buffer::Scratch.at(0),
        }
    }

    /// Takes scratch space for some elements.
    pub fn scratch(&mut self, elements: &Range<usize>) -> View {
        self.take_scratch(elements, false)
    }

    /// Where the sums of some `elements` go on their way from one view to another, if they are the last or not.
    pub fn home(&mut self, [from, to]: [View; 2], elements: &Range<usize>, is_last: bool) -> View {
        let is_partial = self.certifies && !is_last;
        match from.start.buffer {
            _ if !is_partial && to.first != View::ANYWHERE.first => to,
            Buffer::Scratch if from.is_partial == is_partial => from,
            _ => self.take_scratch(elements, is_partial),
        }
    }

    /// Adds a step that reduces some `elements` of each of its `terms`, which have the form of one view, into another.
    pub fn add(
        &mut self,
        [from, to]: [View; 2],
        elements: &Range<usize>,
        terms: impl IntoIterator<Item = Term>,
    ) -> NewStep<'_> {
        let forms = Forms { takes_partials: from.is_partial, gives_partials: to.is_partial };
        let work = match from.is_partial || to.is_partial {
            true => Work::Certify(forms, self.call.swell() as u8),
            false => Work::Fold,
        };
        let [from, to] = [from, to].map(|view| self.call.block(view, elements));
        self.plan.step(from.bytes, work, terms).store(to.place)
    }

    fn take_scratch(&mut self, elements: &Range<usize>, is_partial: bool) -> View {
        let view = View { start: self.spare, first: elements.start, is_partial };
        self.spare = self.spare + self.call.block(view, elements).bytes.next_multiple_of(64);
        view
    }

    /// The longest run of whole elements within `bytes`, or one element.
    pub fn whole_elements(&self, bytes: usize) -> usize {
        let size = self.call.element_bytes * if self.certifies { self.call.swell() } else { 1 };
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
