//! Sums under `exact` that nest.
//!
//! A window is an all-reduce of [partial sums](crate::Certify) into the space [aside](Aside), along whichever rings
//! suit the nodes. It leaves every rank the same sums, of which a few may be undecided. The window's *conclusion*
//! then sums those again from their raw terms, and copies to the output what the rank is to get. So in place, the
//! input lasts for as long as it may be needed.

use std::ops::Range;
use std::slice;

use super::hand_over::{Owners, common};
use super::{Collective, Schedule, View, Writer};
use crate::plan::Buffer::{Aside, Output};
use crate::{Plan, Rule, partial_bytes};

/// If a window has more undecided elements, all of it is summed again.
pub const MOST_UNDECIDED: usize = 4096;

/// The sums of a window take no more, even where scratch space is plentiful, as on a GPU.
const MOST_ASIDE_BYTES: usize = 16 << 20;

impl Schedule<'_> {
    /// Whether its windows certify their sums, and so need [conclusions](Self::conclude). Otherwise an exact sum
    /// brings all terms of an element to one rank, which takes P - 1 steps, and sends most bytes off their node.
    #[inline]
    pub fn certifies(&self) -> bool {
        use Collective::*;
        let (topology, everyone) = (self.topology, &self.topology.everyone);
        let is_long =
            || self.total() * self.element_bytes / everyone.size >= everyone.costs.message_bytes;
        self.rule == Rule::Exact
            && matches!(self.collective, AllReduce | Reduce | ReduceScatter)
            && match everyone.is_wide() {
                true => !topology.is_within_node(everyone.size) || !is_long(),
                false => topology.has_two_levels && is_long(),
            }
    }

    /// The bytes of the whole vector whose sums a window leaves aside: none, unless it certifies them.
    pub fn certified(&self, window: usize) -> Range<usize> {
        let all = 0..if self.certifies() { self.total() } else { 0 };
        let span = self.window(window).share(&all);
        span.start * self.element_bytes..span.end * self.element_bytes
    }

    /// Replaces `plan` with a window's conclusion, given the indices of its `undecided` sums unless they are
    /// [too many](MOST_UNDECIDED). It keeps the space aside, and uses the scratch space afresh.
    pub fn conclude(&self, window: usize, undecided: Option<&[usize]>, plan: &mut Plan) {
        plan.clear();
        Writer { certifies: false, ..Writer::new(self, plan, window) }.conclude(undecided);
        plan.seal();
    }

    /// How many times as long as an element its partial sum is.
    pub(super) fn swell(&self) -> usize {
        partial_bytes(self.element_bytes) / self.element_bytes
    }
}

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    let partials = call.longest_to_scatter(call.rings()) / call.swell();
    call.windows_of(
        partials.min(call.topology.window_bytes.saturating_mul(4)).min(MOST_ASIDE_BYTES),
    )
}

impl Writer<'_> {
    pub(super) fn certified_all_reduce(&mut self) {
        let (rings, (span, sums)) = (self.call.rings(), self.sums_aside());
        self.in_slices(&span, |this, slice| this.nested(rings, [View::INPUT, sums], slice));
    }

    fn conclude(&mut self, undecided: Option<&[usize]>) {
        let (call, (span, sums)) = (self.call, self.sums_aside());
        match undecided {
            Some([]) => {}
            Some(indices) => self.sum_again(indices, sums),
            None => self.raw_all_reduce([View::INPUT, sums], &span),
        }
        let kept = match call.collective {
            Collective::ReduceScatter => call.own_chunk(),
            Collective::Reduce if !call.is_root() => return,
            _ => 0..call.count,
        };
        let (part, output) = (common(&span, &kept), View::at(Output.at(0), kept.start));
        if !part.is_empty() {
            let sums = call.block(sums, &part);
            self.local_round();
            self.plan.copy(sums.bytes, sums.place).store(call.block(output, &part).place);
        }
    }

    /// Replaces the window's `sums` at some indices.
    fn sum_again(&mut self, indices: &[usize], sums: View) {
        let (call, all) = (self.call, 0..indices.len());
        let packed = self.scratch(&all);
        // Each run of consecutive elements: in the vector, and among those packed.
        let runs = indices.chunk_by(|left, right| left + 1 == *right).scan(0, |end, run| {
            let (first, start) = (sums.first + run[0], std::mem::replace(end, *end + run.len()));
            Some((first..first + run.len(), call.block(packed, &(start..*end))))
        });
        self.local_round();
        for (run, block) in runs.clone() {
            self.plan.copy(block.bytes, call.block(View::INPUT, &run).place).store(block.place);
        }
        self.raw_all_reduce([packed; 2], &all);
        self.local_round();
        for (run, block) in runs {
            self.plan.copy(block.bytes, block.place).store(call.block(sums, &run).place);
        }
    }

    /// Brings all terms of each element to one rank. Only the sums follow nested rings.
    fn raw_all_reduce(&mut self, [from, to]: [View; 2], span: &Range<usize>) {
        let flat = slice::from_ref(&self.call.topology.everyone);
        // Rings and cuts are chosen as for an all-gather of these sums alone.
        let count = span.len().div_ceil(flat[0].size);
        let call =
            &Schedule { collective: Collective::AllGather, count, chunks: &[], ..*self.call };
        let (writer, rings) = (&mut Writer { call, plan: self.plan, ..*self }, call.free_rings());
        if call.is_short(flat, span.len()) {
            return writer.exchange(flat, [from, to], span, span);
        }
        writer.scatter_along(flat, [from, to], span);
        writer.hand_over(span, (Owners::Along(flat), to), (Owners::Along(rings), to));
        writer.share_along(rings, to, span);
    }

    /// The window's elements, and the view of their sums.
    fn sums_aside(&self) -> (Range<usize>, View) {
        let span = self.window.share(&(0..self.call.total()));
        let sums = View::at(Aside.at(0), span.start);
        (span, sums)
    }
}
