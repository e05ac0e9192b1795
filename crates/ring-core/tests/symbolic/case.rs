//! One call on all ranks, and the conditions under which it runs.

use std::ops::Range;

use ring_core::{Collective, Edge, Rank, Rule, Schedule, Topology, Tuning};

#[derive(Debug)]
pub struct Case {
    pub collective: Collective,
    pub rule: Rule,
    /// Whether any order of additions gives the same result.
    pub commutes: bool,
    pub grid: Vec<usize>,
    pub tuning: Tuning,
    /// Each rank's node, or nothing if that is unknown.
    pub nodes: Vec<u32>,
    pub element_bytes: usize,
    /// The elements in the vector, or in each chunk if they are even.
    pub count: usize,
    /// Each rank's chunk, if they are uneven.
    pub chunks: Vec<Range<usize>>,
    /// What each rank sends and receives, if the collective has edges.
    pub edges: Vec<[Vec<Edge>; 2]>,
    pub root: Rank,
    pub in_place: bool,
    /// The runs of elements whose exact sums no partial sum can decide.
    pub undecided: Vec<Range<usize>>,
    /// How far ahead of need receives are posted.
    pub notice_bytes: usize,
    /// The rank that starts only when no other can go on.
    pub latecomer: Rank,
}

impl Case {
    pub fn ranks(&self) -> usize {
        self.grid.iter().product()
    }

    pub fn chunk(&self, rank: Rank) -> Range<usize> {
        self.chunks.get(rank).cloned().unwrap_or(rank * self.count..(rank + 1) * self.count)
    }

    pub fn count_of(&self, rank: Rank) -> usize {
        self.chunk(rank).len()
    }

    /// The elements in the whole vector.
    pub fn total(&self) -> usize {
        match self.collective.has_chunks() {
            true => (0..self.ranks()).map(|rank| self.count_of(rank)).sum(),
            false => self.count,
        }
    }

    /// The runs of elements that are in some chunk, in order.
    pub fn covered(&self) -> Vec<Range<usize>> {
        let chunks = (0..self.ranks()).map(|rank| self.chunk(rank));
        let mut runs: Vec<_> = chunks.filter(|chunk| !chunk.is_empty()).collect();
        runs.sort_by_key(|run| run.start);
        runs.dedup_by(|next, run| (run.end == next.start).then(|| run.end = next.end).is_some());
        runs
    }

    pub fn bytes(&self, elements: Range<usize>) -> Range<usize> {
        elements.start * self.element_bytes..elements.end * self.element_bytes
    }

    /// The call as one rank makes it.
    pub fn schedule<'a>(&'a self, topology: &'a Topology) -> Schedule<'a> {
        let Self { collective, rule, commutes, element_bytes, root, .. } = *self;
        let rank = topology.rank();
        let chunks = if collective.is_uneven() && rank != root { &[] } else { &self.chunks[..] };
        let count = self.count_of(rank);
        let edges = self.edges.get(rank).map_or([&[][..]; 2], |[sent, received]| [sent, received]);
        Schedule { topology, collective, rule, commutes, element_bytes, count, root, chunks, edges }
    }
}
