//! All-reduce and reduce of elements that are too large for one message, as a user op's may be.
//!
//! A pairwise sum is a binomial tree. So in each of Σ⌈log2 k⌉ rounds, the last rank of a block takes
//! the sum of the block on its left, in segments, and adds it once it is whole. The last rank of all
//! ends with the result, and broadcasts it or sends it to the root. A rank holds one window of its
//! neighbour's elements and one of its own, however many ranks there are.

use super::writer::chain;
use super::{Block, Collective, Schedule, View, Writer};
use crate::plan::{Place, Source};

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    call.windows_for(2, call.count)
}

impl Writer<'_> {
    pub(super) fn reduce_whole(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let span = self.window.share(&(0..call.count));
        let (own, output) = (call.block(View::INPUT, &span), call.block(View::OUTPUT, &span).place);
        let has_output = call.collective == Collective::AllReduce || call.is_root();
        let theirs = self.scratch(&span).start;
        let sum = if has_output { output } else { self.scratch(&span).start };
        self.add_rightwards(own, theirs, sum);

        let last = everyone.size - 1;
        if call.collective == Collective::AllReduce {
            let (element_bytes, count) = (1, call.count * call.element_bytes);
            let call = &Schedule { element_bytes, count, root: last, ..*call };
            let bytes = output.offset..output.offset + own.bytes;
            Writer { call, plan: self.plan, ..*self }.spread(
                call.free_rings(),
                last,
                View::OUTPUT,
                &bytes,
            );
        } else if call.root != last {
            self.plan.round(everyone.segment_bytes(1));
            if call.is_root() {
                self.plan.copy(own.bytes, Source::Peer(last)).store(output);
            } else if everyone.position == last {
                self.plan.copy(own.bytes, sum).send([call.root]);
            }
        }
    }

    /// Leaves the sum of every rank's `own` block at `sum` on the last rank.
    fn add_rightwards(
        &mut self,
        Block { place: mut held, bytes }: Block,
        theirs: Place,
        sum: Place,
    ) {
        for ring in &self.call.topology.dimensions {
            for (block, _) in ring.doublings() {
                let middle = ring.position - ring.position % (2 * block) + block;
                if middle >= ring.size {
                    continue;
                }
                self.plan.round(ring.segment_bytes(1));
                if ring.position < middle {
                    let right = ring.size.min(middle + block) - 1;
                    self.plan.copy(bytes, held).send([ring.member(right)]);
                    return;
                }
                self.plan.copy(bytes, Source::Peer(ring.member(middle - 1))).store(theirs);
                self.local_round();
                self.plan.fold(bytes, chain([theirs, held].map(Source::Local))).store(sum);
                held = sum;
            }
        }
    }
}
