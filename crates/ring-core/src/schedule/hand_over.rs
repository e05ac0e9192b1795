//! Long calls whose data changes owners on the way: from the rule's tree to the real nodes, or between
//! nested rings and the callers' chunks.
//!
//! Nested rings leave each rank at most one run of elements, about N/P bytes. So to hand those over takes one round
//! of a message or two, and both sides can work on the caller's buffers as they lie.

use std::ops::Range;

use super::{Schedule, View, Writer};
use crate::Rank;
use crate::plan::Source;
use crate::topology::Ring;

/// Who has which elements.
#[derive(Clone, Copy)]
pub(super) enum Owners<'a> {
    /// As cuts along all these rings leave them.
    Along(&'a [Ring]),
    /// Each rank has its chunk, and those follow one another.
    Chunks,
}

/// Something to do for each owner's index, and its elements.
type Visitor<'a> = &'a mut dyn FnMut(usize, Range<usize>);

impl Schedule<'_> {
    /// Each rank's chunk that ends after an `element`, as if all followed one another.
    pub(super) fn chunks_after(
        &self,
        element: usize,
    ) -> impl Iterator<Item = (Rank, Range<usize>)> {
        let first = if self.chunks.is_empty() { element / self.count.max(1) } else { 0 };
        let follow = |end: &mut usize, rank| {
            let start = std::mem::replace(end, *end + self.chunk(rank).len());
            Some((rank, start..*end))
        };
        let chunks = (first..self.topology.size()).scan(first * self.count, follow);
        chunks.filter(move |(_, chunk)| chunk.end > element)
    }

    /// Where this rank's chunk would lie if all followed one another.
    pub(super) fn own_chunk(&self) -> Range<usize> {
        let rank = self.topology.rank();
        let start = match self.chunks {
            [] => rank * self.count,
            chunks => chunks[..rank].iter().map(Range::len).sum(),
        };
        start..start + self.count
    }

    /// What this rank has of `span`.
    fn owned(&self, owners: Owners<'_>, span: &Range<usize>) -> Range<usize> {
        match owners {
            Owners::Chunks => common(&self.own_chunk(), span),
            Owners::Along([]) => span.clone(),
            Owners::Along(rings) => {
                let own = self.cut(rings, rings[0].teams.as_deref(), span).own_parts().next();
                own.map_or(0..0, |(rings, part)| self.owned(Owners::Along(rings), &part))
            }
        }
    }

    /// Visits the owners of the elements of `span` that are `wanted`.
    fn visit(&self, owners: Owners<'_>, [span, wanted]: [&Range<usize>; 2], visit: Visitor<'_>) {
        match owners {
            _ if common(span, wanted).is_empty() => {}
            Owners::Chunks => self
                .chunks_after(wanted.start)
                .take_while(|(_, chunk)| chunk.start < wanted.end)
                .filter(|(_, chunk)| !chunk.is_empty())
                .for_each(|(rank, chunk)| visit(rank, common(&chunk, wanted))),
            Owners::Along([]) => visit(0, common(span, wanted)),
            Owners::Along(rings) => {
                let cut = self.cut(rings, rings[0].teams.as_deref(), span);
                for lane in 0..cut.teams.map_or(cut.ring.size, |teams| teams.rails) {
                    let outer = |index| match cut.teams {
                        Some(teams) => teams.member(lane, index),
                        None => index + lane * cut.ring.stride,
                    };
                    let part = cut.of_lanes(lane..lane + 1).unwrap_or_default();
                    self.visit(
                        Owners::Along(cut.inner()),
                        [&part, wanted],
                        &mut |index, elements| visit(outer(index), elements),
                    );
                }
            }
        }
    }
}

impl Writer<'_> {
    /// Reduce-scatters `span` along all of some `rings`, and gives the view of this rank's sums.
    pub(super) fn scatter_along(
        &mut self,
        rings: &[Ring],
        [from, to]: [View; 2],
        span: &Range<usize>,
    ) -> View {
        let Some(first) = rings.first() else { return from };
        let cut = self.call.cut(rings, first.teams.as_deref(), span);
        let mut sums = self.scatter_sums(&cut, [from, to]);
        self.for_own_parts(&cut, 1, |this, rings, part| {
            sums = this.scatter_along(rings, [sums, to], part)
        });
        sums
    }

    /// Gives every rank all of `span` from its owners along some `rings`.
    pub(super) fn share_along(&mut self, rings: &[Ring], view: View, span: &Range<usize>) {
        let Some(first) = rings.first() else { return };
        let cut = self.call.cut(rings, first.teams.as_deref(), span);
        self.for_own_parts(&cut, 1, |this, rings, part| this.share_along(rings, view, part));
        self.share(&cut, view, None);
    }

    /// Moves `span` from some owners, who have it in a view, to others.
    pub(super) fn hand_over(
        &mut self,
        span: &Range<usize>,
        (givers, from): (Owners<'_>, View),
        (takers, to): (Owners<'_>, View),
    ) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        self.plan.round(self.segment(everyone));
        call.visit(takers, [span, &call.owned(givers, span)], &mut |taker, elements| {
            let given = call.block(from, &elements);
            let step = self.plan.copy(given.bytes, given.place);
            match taker == everyone.position {
                true => step.store(call.block(to, &elements).place),
                false => step.send([taker]),
            };
        });
        call.visit(givers, [span, &call.owned(takers, span)], &mut |giver, elements| {
            if giver != everyone.position {
                let taken = call.block(to, &elements);
                self.plan.copy(taken.bytes, Source::Peer(giver)).store(taken.place).lag(1);
            }
        });
    }
}

/// The elements that are in both.
pub(super) fn common(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    let start = one.start.max(other.start);
    start..one.end.min(other.end).max(start)
}
