//! One ring: its members, their chunks, and its tree of additions.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Teams;
use crate::plan::{Source, Term};
use crate::{IN_FLIGHT, LinkCosts, Rank, Rule};

/// Ranks that exchange data with each other. Nested rings number their members alike, and a ring has
/// evenly spaced *indices*. Those are the ranks themselves, except within a team or on a rail.
#[derive(Clone, Debug)]
pub(crate) struct Ring {
    pub size: usize,
    /// This rank's place among the members.
    pub position: usize,
    pub stride: usize,
    pub costs: LinkCosts,
    /// Present on a wide ring of the `ordered` tree, and on one that follows the nodes.
    pub teams: Option<Box<Teams>>,
    /// That of the member at position 0.
    first: RingIndex,
    /// As [`Outline::factors`].
    factors: Vec<usize>,
}

/// A ring, apart from its members.
#[derive(Clone)]
pub(super) struct Outline {
    /// The sizes of the rings that were merged into it, last dimension first.
    pub factors: Vec<usize>,
    pub costs: LinkCosts,
}

/// An index on some nested rings, and the ranks that their indices stand for.
#[derive(Clone)]
pub(super) struct RingIndex {
    pub index: usize,
    ranks: Option<Arc<dyn Fn(usize) -> Rank + Send + Sync>>,
}

/// Below this, messages cost more than the memory that they save.
pub(super) const SHORTEST_SEGMENT_BYTES: usize = 1024;

impl Outline {
    pub fn size(&self) -> usize {
        self.factors.iter().product()
    }
}

impl RingIndex {
    /// One where indices are ranks.
    pub fn of(rank: Rank) -> Self {
        Self { index: rank, ranks: None }
    }

    pub fn named(index: usize, ranks: impl Fn(usize) -> Rank + Send + Sync + 'static) -> Self {
        Self { index, ranks: Some(Arc::new(ranks)) }
    }

    pub fn rank(&self, index: usize) -> Rank {
        self.ranks.as_ref().map_or(index, |ranks| ranks(index))
    }
}

impl fmt::Debug for RingIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "rank {} at {}", self.rank(self.index), self.index)
    }
}

impl Ring {
    /// The ring through an index, if earlier ones span `stride` indices.
    pub(super) fn through(here: &RingIndex, stride: usize, outline: &Outline) -> Self {
        let (size, Outline { factors, costs }) = (outline.size(), outline.clone());
        let position = here.index / stride % size;
        let first = RingIndex { index: here.index - position * stride, ..here.clone() };
        Self { size, position, stride, costs, teams: None, first, factors }
    }

    /// The rank at a position, counted round the ring.
    pub fn member(&self, position: usize) -> Rank {
        self.first.rank(self.first.index + position % self.size * self.stride)
    }

    /// The position that any index has on its own ring of this kind.
    pub fn position_of(&self, index: usize) -> usize {
        index / self.stride % self.size
    }

    /// Whether this rank has the position that an index has.
    pub fn is_at(&self, index: usize) -> bool {
        self.position_of(index) == self.position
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

    /// The elements of `span` that a position stands for under a rule.
    pub fn chunk(&self, rule: Rule, span: &Range<usize>, position: usize) -> Range<usize> {
        let length = self.chunk_length(rule, span.len(), self.size);
        let edge = |position: usize| span.end.min(span.start + position * length);
        edge(position % self.size)..edge(position % self.size + 1)
    }

    /// The longest of so many `chunks` of `count` elements. `relay`'s bits depend on this cut. `ordered` is
    /// free to start long chunks where vector loads like them.
    pub fn chunk_length(&self, rule: Rule, count: usize, chunks: usize) -> usize {
        const ALIGNMENT: usize = 16;
        match (rule, count.div_ceil(chunks)) {
            (Rule::Relay, even) => even,
            _ if self.costs.one_owner => count,
            (_, even) if even >= ALIGNMENT * chunks => even.next_multiple_of(ALIGNMENT),
            (_, even) => even,
        }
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
pub(crate) fn pairwise_merges(index: usize, size: usize) -> u32 {
    if index == size - 1 { index.count_ones() } else { index.trailing_ones() }
}

/// The smallest rings with the tree of one ring: a pairwise sum of 2n terms is n sums of 2, summed
/// pairwise.
pub(super) fn pairwise_factors(size: usize) -> impl Iterator<Item = usize> {
    let twos = size.trailing_zeros() as usize;
    std::iter::repeat_n(2, twos).chain(Some(size >> twos).filter(|&odd| odd > 1))
}
