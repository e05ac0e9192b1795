//! One ring: its members, their chunks, and its tree of additions.

use std::ops::Range;

use super::Teams;
use crate::plan::{Source, Term};
use crate::{IN_FLIGHT, LinkCosts, Rank, Rule};

/// Evenly spaced ranks that exchange data with each other.
#[derive(Clone, Debug)]
pub(crate) struct Ring {
    pub size: usize,
    /// This rank's place among the members.
    pub position: usize,
    pub stride: usize,
    pub costs: LinkCosts,
    /// Present on a wide ring of the `ordered` tree.
    pub teams: Option<Box<Teams>>,
    /// The member at position 0.
    first: Rank,
    /// The sizes of the rings that were merged into this one, last dimension first.
    factors: Vec<usize>,
}

/// Below this, messages cost more than the memory that they save.
pub(super) const SHORTEST_SEGMENT_BYTES: usize = 1024;

/// How many ranks a merged ring may have on some kind of link.
pub(super) type Widest<'a> = &'a dyn Fn(&LinkCosts) -> usize;

impl Ring {
    /// The ring on which `rank` has a `position`, with the tree of nested rings of these sizes.
    pub(super) fn through(
        rank: Rank,
        position: usize,
        stride: usize,
        factors: Vec<usize>,
        costs: LinkCosts,
    ) -> Self {
        let (size, first) = (factors.iter().product(), rank - position * stride);
        Self { size, position, stride, costs, teams: None, first, factors }
    }

    /// The ring through all ranks that some nested rings span. It is for moving data: it has no tree.
    pub fn spanning(rings: &[Self]) -> Self {
        let (inner, outer) = (&rings[0], &rings[rings.len() - 1]);
        let (rank, stride) = (inner.member(inner.position), inner.stride);
        let size = outer.stride * outer.size / stride;
        let position = rank / stride % size;
        let first = rank - position * stride;
        Self { size, position, stride, first, costs: outer.costs, factors: Vec::new(), teams: None }
    }

    /// The rank at a position, counted round the ring.
    pub fn member(&self, position: usize) -> Rank {
        self.first + position % self.size * self.stride
    }

    /// The position that any rank of the grid has on its own ring of this kind.
    pub fn position_of(&self, rank: Rank) -> usize {
        rank / self.stride % self.size
    }

    /// Whether this rank has the position that `rank` has.
    pub fn is_at(&self, rank: Rank) -> bool {
        self.position_of(rank) == self.position
    }

    /// Whether a message to each peer costs too much when messages are short.
    pub fn is_wide(&self) -> bool {
        self.size > 8
    }

    /// The rounds of a doubling: how many positions a rank holds before each, and how many it gains.
    pub fn doublings(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let size = self.size;
        (0..)
            .map(|round| 1 << round)
            .take_while(move |&held| held < size)
            .map(move |held| (held, held.min(size - held)))
    }

    /// The other positions, starting with the next, so that no rank is everyone's first peer.
    pub fn ahead(&self) -> impl Iterator<Item = usize> {
        (1..self.size).map(|hops| (self.position + hops) % self.size)
    }

    /// The other positions, in the order in which those that send [`ahead`](Self::ahead) get here.
    pub fn behind(&self) -> impl Iterator<Item = usize> {
        (1..self.size).map(|hops| (self.position + self.size - hops) % self.size)
    }

    /// The other members.
    pub fn peers(&self) -> impl Iterator<Item = Rank> {
        self.ahead().map(|position| self.member(position))
    }

    /// The elements of `span` that a position stands for under a rule. `relay`'s bits depend on this
    /// cut. `ordered` is free to start long chunks where vector loads like them.
    pub fn chunk(&self, rule: Rule, span: &Range<usize>, position: usize) -> Range<usize> {
        const ALIGNMENT: usize = 16;
        let length = match (rule, span.len().div_ceil(self.size)) {
            (Rule::Relay, even) => even,
            _ if self.costs.one_owner => span.len(),
            (_, even) if even >= ALIGNMENT * self.size => even.next_multiple_of(ALIGNMENT),
            (_, even) => even,
        };
        let edge = |position: usize| span.end.min(span.start + position * length);
        edge(position % self.size)..edge(position % self.size + 1)
    }

    /// The longest message when a rank sends to `peers` ranks at once.
    pub fn segment_bytes(&self, peers: usize) -> usize {
        let share = self.costs.in_flight_bytes / (IN_FLIGHT * peers.max(1));
        (1 << share.max(SHORTEST_SEGMENT_BYTES).ilog2()).min(self.costs.segment_bytes)
    }

    /// The `ordered` tree over one term from each position.
    pub fn tree(&self, source: impl Fn(usize) -> Source) -> impl Iterator<Item = Term> {
        (0..self.size).map(move |position| Term {
            source: source(position),
            merges: nested_merges(self.factors.iter().copied(), position, pairwise_merges),
        })
    }
}

/// Joins runs of nested rings on the same kind of link, which keeps their tree.
pub(super) fn merged(nested: impl IntoIterator<Item = Ring>, widest: Widest<'_>) -> Vec<Ring> {
    let mut rings: Vec<Ring> = Vec::new();
    for next in nested {
        match rings.last_mut() {
            Some(last)
                if last.costs == next.costs && last.size * next.size <= widest(&next.costs) =>
            {
                last.first -= next.position * next.stride;
                last.position += next.position * last.size;
                last.size *= next.size;
                last.factors.extend(next.factors);
            }
            _ => rings.push(next),
        }
    }
    rings
}

/// How many subtrees the term at `index` completes in nested sums of `sizes` terms, innermost first,
/// given that number for one sum.
pub(crate) fn nested_merges(
    sizes: impl Iterator<Item = usize>,
    mut index: usize,
    merges: fn(usize, usize) -> u32,
) -> u8 {
    let mut total = 0;
    for size in sizes {
        total += merges(index % size, size);
        if index % size != size - 1 {
            break;
        }
        index /= size;
    }
    total as u8
}

/// A pairwise sum adds like a binary counter carries, and its last term collects all that is left.
fn pairwise_merges(index: usize, size: usize) -> u32 {
    if index == size - 1 { index.count_ones() } else { index.trailing_ones() }
}

/// The smallest rings with the tree of one ring: a pairwise sum of 2n terms is n sums of 2, summed
/// pairwise.
pub(super) fn pairwise_factors(size: usize) -> impl Iterator<Item = usize> {
    let twos = size.trailing_zeros() as usize;
    std::iter::repeat_n(2, twos).chain(Some(size >> twos).filter(|&odd| odd > 1))
}
