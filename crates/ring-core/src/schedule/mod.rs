//! The algorithms: pure descriptions of what each rank sends, receives and adds.
//!
//! In the costs that their headers give, P is the number of ranks, k the size of one ring and N the
//! bytes of the whole vector. A step is one message that a rank sends, before segmentation.

mod all_reduce;
mod chunked;
mod exchange;
mod relay;
mod ring;

use std::ops::Range;

use crate::plan::{Buffer, Place, Plan};
use crate::topology::Ring;
use crate::{Rule, Topology, named_enum};

named_enum! {
    /// What a call does.
    pub enum Collective: "a collective" {
        /// Every rank gets the reduction of all ranks' vectors.
        AllReduce = "all-reduce",
        /// Each rank gets its own chunk of that reduction.
        ReduceScatter = "reduce-scatter",
        /// Every rank gets every rank's chunk.
        AllGather = "all-gather",
    }
}

/// One call, as one rank sees it: a lazy sequence of [`Plan`]s, one for each window.
#[derive(Clone, Copy, Debug)]
pub struct Schedule<'a> {
    /// The rank and its grid.
    pub topology: &'a Topology,
    /// What to do.
    pub collective: Collective,
    /// The order of additions.
    pub rule: Rule,
    /// The size of one element; not zero.
    pub element_bytes: usize,
    /// The elements in the whole vector.
    pub count: usize,
    /// Where each rank's chunk lies in the whole vector; empty for an all-reduce.
    pub chunks: &'a [Range<usize>],
}

impl Schedule<'_> {
    /// How many plans the call takes: at least one, and the same number on every rank.
    pub fn windows(&self) -> usize {
        let windows = match self.collective {
            Collective::AllReduce => all_reduce::windows(self),
            Collective::ReduceScatter => chunked::reduce_scatter_windows(self),
            Collective::AllGather => chunked::all_gather_windows(self),
        };
        windows.max(1)
    }

    /// The length of the caller's input.
    #[inline]
    pub fn input_bytes(&self) -> usize {
        self.bytes(self.collective == Collective::AllGather)
    }

    /// The length of the caller's output.
    #[inline]
    pub fn output_bytes(&self) -> usize {
        self.bytes(self.collective == Collective::ReduceScatter)
    }

    /// Replaces `plan` with the plan for window `index` of [`windows`](Self::windows).
    pub fn write(&self, index: usize, plan: &mut Plan) {
        plan.clear();
        let writer = &mut Writer { call: self, plan, window: index, windows: self.windows() };
        match self.collective {
            Collective::AllReduce => writer.all_reduce(),
            Collective::ReduceScatter => writer.reduce_scatter(),
            Collective::AllGather => writer.all_gather(),
        }
        plan.seal();
    }

    #[inline]
    fn bytes(&self, own_chunk: bool) -> usize {
        let count = if own_chunk { self.chunks[self.topology.rank()].len() } else { self.count };
        count * self.element_bytes
    }

    fn block(&self, buffer: Buffer, elements: &Range<usize>) -> Block {
        let size = self.element_bytes;
        Block { place: buffer.at(elements.start * size), bytes: elements.len() * size }
    }

    /// Whether a message to any member of `ring` can carry a whole element, so that it can be
    /// folded as it arrives.
    fn streams(&self, ring: &Ring) -> bool {
        self.element_bytes <= ring.segment_bytes(ring.size - 1)
    }
}

/// A schedule while it writes one window. Each algorithm is a method.
struct Writer<'a> {
    call: &'a Schedule<'a>,
    plan: &'a mut Plan,
    window: usize,
    windows: usize,
}

/// Consecutive elements in one of the call's buffers.
#[derive(Clone, Copy, Debug)]
struct Block {
    place: Place,
    bytes: usize,
}

impl Writer<'_> {
    /// This window's share of some elements.
    fn share(&self, elements: &Range<usize>) -> Range<usize> {
        let (each, extra) = (elements.len() / self.windows, elements.len() % self.windows);
        let edge = |window: usize| elements.start + window * each + window * extra / self.windows;
        edge(self.window)..edge(self.window + 1)
    }

    /// The longest run of whole elements within `bytes`, or one element.
    fn whole_elements(&self, bytes: usize) -> usize {
        let size = self.call.element_bytes;
        (bytes / size).max(1) * size
    }

    /// Starts a round that sends and receives nothing.
    fn local_round(&mut self) {
        /// Long enough to share among threads, short enough for the call to be resumed often.
        const SEGMENT_BYTES: usize = 16 << 20;
        self.plan.round(self.whole_elements(SEGMENT_BYTES));
    }
}
