//! The `relay` rule: the textbook ring, in which a rank talks to its two neighbours only.
//!
//! Chunk j starts at position j and gains one term at each hop, so it is finished at position
//! j - 1. Finished chunks then circulate. Each phase takes k - 1 steps and sends N(k - 1)/k bytes.

use std::iter::successors;
use std::ops::Range;

use super::writer::chain;
use super::{View, Writer};
use crate::Rank;
use crate::Rule::Relay;
use crate::plan::{NewStep, Source, Term};
use crate::topology::{Ring, nested_merges};

impl Writer<'_> {
    /// All-reduces `span` along nested `rings`, into the output.
    pub(super) fn relay_nested(&mut self, rings: &[Ring], from: View, span: &Range<usize>) {
        if self.call.is_short(rings, span.len()) {
            return self.exchange(rings, [from, View::OUTPUT], span, span);
        }
        let (ring, inner) = (&rings[0], &rings[1..]);
        let (finished, next) = (finished_chunk(ring, span), [neighbours(ring).1]);
        let last = self.relay_reduce_scatter(ring, from, span);
        if inner.is_empty() {
            last.send(next);
        } else {
            self.relay_nested(inner, View::OUTPUT, &finished);
            let own = self.call.block(View::OUTPUT, &finished);
            self.plan.round(ring.segment_bytes(1));
            self.plan.copy(own.bytes, own.place).send(next);
        }
        self.relay_circulate(ring, span);
    }

    /// Passes partial sums of `span` round the ring, and stores the chunk that ends here.
    fn relay_reduce_scatter(
        &mut self,
        ring: &Ring,
        from: View,
        span: &Range<usize>,
    ) -> NewStep<'_> {
        let (previous, next) = neighbours(ring);
        let call = self.call;
        self.plan.round(self.whole_elements(ring.segment_bytes(1)));
        let raw = call.block(from, &ring.chunk(Relay, span, ring.position));
        self.plan.copy(raw.bytes, raw.place).send([next]);

        let add_own_term = |position: usize| {
            let own = call.block(from, &ring.chunk(Relay, span, position));
            (own.bytes, chain([previous, own.place.into()]))
        };
        for (bytes, tree) in ring.behind().take(ring.size - 2).map(add_own_term) {
            self.plan.fold(bytes, tree).send([next]);
        }
        let (bytes, tree) = add_own_term(ring.position + 1);
        self.plan
            .fold(bytes, tree)
            .store(call.block(View::OUTPUT, &finished_chunk(ring, span)).place)
    }

    /// Passes finished chunks round the ring, once this rank's own is on its way.
    fn relay_circulate(&mut self, ring: &Ring, span: &Range<usize>) {
        let (previous, next) = neighbours(ring);
        for hops in 1..ring.size {
            let chunk = self.call.block(
                View::OUTPUT,
                &ring.chunk(Relay, span, ring.position + 1 + ring.size - hops),
            );
            let onward = (hops + 1 < ring.size).then_some(next);
            self.plan.copy(chunk.bytes, previous).store(chunk.place).send(onward);
        }
    }
}

/// The chunk of `span` whose sum ends at this rank.
fn finished_chunk(ring: &Ring, span: &Range<usize>) -> Range<usize> {
    ring.chunk(Relay, span, ring.position + 1)
}

/// Cuts `part` of `span` into the runs of elements that share a tree. Each comes with the rank at
/// which its sums start, on a grid of `rings` alone.
pub(super) fn pieces(
    rings: &[Ring],
    span: &Range<usize>,
    part: &Range<usize>,
) -> impl Iterator<Item = (Range<usize>, Rank)> {
    let piece_from = move |start: usize| {
        (start < part.end).then(|| {
            let (mut chunk, mut origin) = (span.clone(), 0);
            for ring in rings {
                let position = (start - chunk.start) / chunk.len().div_ceil(ring.size);
                chunk = ring.chunk(Relay, &chunk, position);
                origin += position * ring.stride;
            }
            (start..chunk.end.min(part.end), origin)
        })
    };
    successors(piece_from(part.start), move |(piece, _)| piece_from(piece.end))
}

/// The tree of a piece that starts at `origin`. `source` is given each term's distance in ranks from
/// the first member of all the rings.
pub(super) fn tree(
    rings: &[Ring],
    origin: Rank,
    source: impl Fn(usize) -> Source,
) -> impl Iterator<Item = Term> {
    let sizes = || rings.iter().map(|ring| ring.size);
    (0..sizes().product()).map(move |index: usize| {
        let (mut hops, mut distance) = (index, 0);
        for ring in rings {
            distance += (origin / ring.stride + hops) % ring.size * ring.stride;
            hops /= ring.size;
        }
        let merges = nested_merges(sizes(), index, |hops, _| u32::from(hops > 0));
        Term { source: source(distance), merges }
    })
}

fn neighbours(ring: &Ring) -> (Source, Rank) {
    (Source::Peer(ring.member(ring.position + ring.size - 1)), ring.member(ring.position + 1))
}
