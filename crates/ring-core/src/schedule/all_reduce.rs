//! All-reduce as nested rings.
//!
//! Reduce-scatter along the first ring, all-reduce the chunk that this rank now owns along the
//! others, and all-gather back out. That sends 2N(P - 1)/P bytes, the lower bound, in 2Σ(k - 1)
//! steps. Partial sums live in the output, so there is no scratch space and no padding.
//!
//! Once the chunk is short, the remaining rings exchange it whole instead. The tree of additions is
//! the same. A barrier is the all-reduce of nothing.

use std::ops::Range;

use super::cost::Way;
use super::{Schedule, View, Writer, relay, whole};
use crate::Rule;
use crate::topology::Ring;

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    if call.streams() { 1 } else { whole::windows(call) }
}

impl Writer<'_> {
    pub(super) fn all_reduce(&mut self) {
        let everything = 0..self.call.count;
        match self.call.rings() {
            [] => self.reduce_alone(self.call.block(View::INPUT, &everything)),
            _ if self.call.routes_terms() => self.exact_all_reduce(),
            rings if self.call.streams() => self.nested(rings, View::INPUT, everything),
            _ => self.reduce_whole(),
        }
    }

    pub(super) fn nested(&mut self, rings: &[Ring], from: View, span: Range<usize>) {
        let call = self.call;
        match call.cheapest(rings, span.len() * call.element_bytes).0 {
            Way::Exchange => return self.exchange(rings, [from, View::OUTPUT], &span, &span),
            Way::Teams(teams) => return self.in_teams(&rings[0], teams, from, &span),
            Way::Scatter => {}
        }
        let (ring, inner) = (&rings[0], &rings[1..]);
        let chunk = |position| ring.chunk(call.rule, &span, position);
        let input = |position| call.block(from, &chunk(position));
        let output = |position| call.block(View::OUTPUT, &chunk(position));
        let next = [ring.member(ring.position + 1)];

        match call.rule {
            Rule::Relay if inner.is_empty() => {
                self.relay_reduce_scatter(ring, from, &span).send(next);
                self.relay_circulate(ring, &span);
            }
            Rule::Relay => {
                let own = output(ring.position + 1);
                self.relay_reduce_scatter(ring, from, &span);
                self.nested(inner, View::OUTPUT, relay::finished_chunk(ring, &span));
                self.plan.round(ring.segment_bytes(1));
                self.plan.copy(own.bytes, own.place).send(next);
                self.relay_circulate(ring, &span);
            }
            _ if inner.is_empty() => {
                self.ring_reduce_scatter(ring, input)
                    .store(output(ring.position).place)
                    .send(ring.peers());
                self.receive_chunks(ring, output, 2);
            }
            _ => {
                let own = output(ring.position).place;
                self.ring_reduce_scatter(ring, input).store(own);
                self.nested(inner, View::OUTPUT, chunk(ring.position));
                self.ring_all_gather(ring, own, output);
            }
        }
    }
}
