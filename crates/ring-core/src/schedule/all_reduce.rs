//! All-reduce as nested rings.
//!
//! Reduce-scatter along the first ring, all-reduce the chunk that this rank now owns along the
//! others, and all-gather back out. That sends 2N(P - 1)/P bytes, the lower bound, in 2Σ(k - 1)
//! steps. Partial sums live in the output, so there is no scratch space and no padding.
//!
//! Once the chunk is so short that messages cost more than bytes, the remaining rings exchange it
//! whole instead. The tree of additions is the same.

use std::ops::Range;

use super::{Schedule, Writer, exchange, relay};
use crate::Rule;
use crate::plan::Buffer::{self, Input, Output};
use crate::plan::Term;
use crate::topology::Ring;

/// One window, unless elements are too large to stream: then as many as fit are gathered at a time.
pub(super) fn windows(call: &Schedule<'_>) -> usize {
    let rings = call.topology.rings(call.rule);
    if rings.iter().all(|ring| call.streams(ring)) {
        return 1;
    }
    let widest = rings.iter().map(|ring| ring.size).max().unwrap_or(1);
    call.count.div_ceil((call.topology.window_bytes / widest / call.element_bytes).max(1))
}

impl Writer<'_> {
    pub(super) fn all_reduce(&mut self) {
        let rings = self.call.topology.rings(self.call.rule);
        let everything = 0..self.call.count;
        if rings.is_empty() {
            self.reduce_alone(&everything);
        } else if rings.iter().all(|ring| self.call.streams(ring)) {
            self.nested(rings, Input, everything);
        } else {
            self.exchange(rings, Input, &everything, &self.share(&everything));
        }
    }

    /// The reduction on a single rank, which only puts the input in canonical form.
    pub(super) fn reduce_alone(&mut self, elements: &Range<usize>) {
        let input = self.call.block(Input, elements);
        self.local_round();
        let only = Term { source: input.place.into(), merges: 0 };
        self.plan.fold(input.bytes, [only]).store(Output.at(0));
    }

    fn nested(&mut self, rings: &[Ring], from: Buffer, span: Range<usize>) {
        if self.costs(rings, span.len() * self.call.element_bytes).prefers_exchange() {
            return self.exchange(rings, from, &span, &span);
        }
        let (ring, inner) = (&rings[0], &rings[1..]);
        let call = self.call;
        let input = |position| call.block(from, &ring.chunk(call.rule, &span, position));
        let output = |position| call.block(Output, &ring.chunk(call.rule, &span, position));
        let next = [ring.member(ring.position + 1)];

        match call.rule {
            Rule::Ordered if inner.is_empty() => self.ring_all_reduce(ring, input, output),
            Rule::Ordered => {
                let own = output(ring.position).place;
                self.ring_reduce_scatter(ring, input, own);
                self.nested(inner, Output, ring.chunk(call.rule, &span, ring.position));
                self.ring_all_gather(ring, own, output);
            }
            Rule::Relay if inner.is_empty() => {
                self.relay_reduce_scatter(ring, from, &span).send(next);
                self.relay_circulate(ring, &span);
            }
            Rule::Relay => {
                let own = output(ring.position + 1);
                self.relay_reduce_scatter(ring, from, &span);
                self.nested(inner, Output, relay::finished_chunk(ring, &span));
                self.plan.round(ring.segment_bytes(1));
                self.plan.copy(own.bytes, own.place).send(next);
                self.relay_circulate(ring, &span);
            }
        }
    }

    /// What each way of reducing `bytes` along `rings` costs, in the time that it takes to move a
    /// byte.
    fn costs(&self, rings: &[Ring], bytes: usize) -> Costs {
        /// Adding a byte that has arrived, relative to moving it.
        const ADDITION: f64 = 0.25;
        let Some((ring, inner)) = rings.split_first() else {
            return Costs { exchange: 0.0, scatter: 0.0 };
        };
        let exchange = |ring: &Ring| {
            if ring.size.saturating_mul(bytes) > self.call.topology.window_bytes {
                return f64::INFINITY;
            }
            let messages = exchange::steps(ring) * ring.costs.message_bytes;
            messages as f64 + ((ring.size - 1) * bytes) as f64 * (1.0 + ADDITION)
        };
        let chunk = bytes.div_ceil(ring.size);
        let step = (2 * ring.costs.message_bytes) as f64 + chunk as f64 * (2.0 + ADDITION);
        let within = self.costs(inner, chunk);
        Costs {
            exchange: rings.iter().map(exchange).sum(),
            scatter: (ring.size - 1) as f64 * step + within.exchange.min(within.scatter),
        }
    }
}

struct Costs {
    /// Exchanging whole vectors along every ring.
    exchange: f64,
    /// Scattering along the first ring, then going on in the cheaper way.
    scatter: f64,
}

impl Costs {
    fn prefers_exchange(&self) -> bool {
        self.exchange <= self.scatter
    }
}
