//! The arguments of any collective, and the one place that checks them.

use std::ops::Range;

use ring_core::{
    Accumulator, Collective, Edge, Layout, Overlap, Rank, Reduction, Rule, Schedule, Topology,
};

use crate::error::{Error, Result};

/// All of a call but its addresses. Its first six fields are those of a [`Call`](crate::Call).
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "Call describes them")]
pub struct Args<'a> {
    pub collective: Collective,
    pub reduction: Option<&'a Reduction<'a>>,
    pub count: usize,
    pub root: Rank,
    pub chunks: &'a [Range<usize>],
    pub edges: [&'a [Edge]; 2],
    /// Where the bytes of the input and of the output lie, unless they are dense. Lengths and chunks
    /// count packed bytes.
    pub layouts: [Option<&'a Layout>; 2],
    /// What their addresses do not tell.
    pub overlap: Overlap,
}

impl<'a> Args<'a> {
    /// Those of a call on dense buffers with no reduction, root or chunks, to fill in with struct
    /// update syntax.
    #[inline]
    pub const fn new(collective: Collective, count: usize) -> Self {
        let (edges, layouts, overlap) = ([&[] as &[_]; 2], [None; 2], Overlap::None);
        Self { collective, reduction: None, count, root: 0, chunks: &[], edges, layouts, overlap }
    }

    /// Those of the all-reduce, in place, that merges so many `accumulators` with their counterparts.
    pub(crate) const fn merge(accumulators: usize) -> Self {
        let words = Self::new(Collective::AllReduce, accumulators * Accumulator::WORDS);
        Self { reduction: Some(&Reduction::MERGE), ..words }
    }

    pub(crate) fn element_bytes(&self) -> usize {
        self.reduction.map_or(1, |reduction| reduction.element_bytes())
    }

    pub(crate) fn schedule(&self, topology: &'a Topology, rule: Rule) -> Schedule<'a> {
        let Self { collective, count, chunks, edges, .. } = *self;
        let root = if collective.has_root() { self.root } else { 0 };
        let (element_bytes, commutes) =
            (self.element_bytes(), self.reduction.is_some_and(|it| it.commutes()));
        Schedule { topology, collective, rule, commutes, element_bytes, count, root, chunks, edges }
    }

    /// Refuses all that a rank can tell is wrong by itself.
    pub(crate) fn check(&self, topology: &Topology, rule: Rule) -> Result<()> {
        let Self { collective, count, root, .. } = *self;
        let (size, element_bytes) = (topology.size(), self.element_bytes());
        if collective.reduces() != self.reduction.is_some() || element_bytes == 0 {
            return Err(self.refusal(if collective.reduces() {
                "needs an op on elements of at least a byte"
            } else {
                "takes no op"
            }));
        }
        if let (Rule::Exact, Some(reduction)) = (rule, self.reduction) {
            reduction.under(rule)?;
        }
        if collective.has_root() && root >= size {
            return Err(Error::Root { root, size });
        }
        let even = collective.has_chunks() && !collective.is_uneven() && self.chunks.is_empty();
        fits(count.saturating_mul(if even { size } else { 1 }), element_bytes)?;
        if self.edges.iter().any(|edges| !edges.is_empty()) {
            self.check_edges(topology)?;
        }
        match collective {
            _ if collective.has_edges() && count > 0 => {
                Err(self.refusal("takes edges, and no count"))
            }
            Collective::Barrier if count > 0 => Err(self.refusal("takes no data")),
            _ if self.chunks.is_empty() && !(collective.is_uneven() && root == topology.rank()) => {
                Ok(())
            }
            _ => self.check_chunks(topology),
        }
    }

    fn check_chunks(&self, topology: &Topology) -> Result<()> {
        use Collective::*;
        let Self { collective, chunks, .. } = *self;
        if !matches!(collective, ReduceScatter | AllGather | GatherUneven | ScatterUneven) {
            return Err(self.refusal("takes no list of chunks"));
        }
        Error::unless_equal(
            "list of counts",
            chunks.len(),
            "the number of ranks is",
            topology.size(),
        )?;
        Error::unless_equal(
            "rank's own buffer",
            self.count,
            "its count in the list is",
            chunks[topology.rank()].len(),
        )?;
        let total = chunks.iter().fold(0_usize, |total, chunk| total.saturating_add(chunk.len()));
        let end = chunks.iter().map(|chunk| chunk.end).fold(total, usize::max);
        fits(end, self.element_bytes())?;
        if chunks.iter().any(|chunk| chunk.start > chunk.end) {
            return Err(self.refusal("needs chunks that do not end before they start"));
        }
        let consecutive =
            || chunks[0].start == 0 && chunks.windows(2).all(|pair| pair[0].end == pair[1].start);
        if collective == ReduceScatter && !consecutive() {
            return Err(self.refusal("needs chunks that follow one another from 0"));
        }
        Ok(())
    }

    fn check_edges(&self, topology: &Topology) -> Result<()> {
        let mut all = self.edges.into_iter().flatten();
        let lens = all.clone().map(|edge| edge.chunk.len());
        let total = lens.fold(0, usize::saturating_add);
        fits(all.clone().map(|edge| edge.chunk.end).fold(total, usize::max), 1)?;
        let [kept, taken] = self.edges.map(|edges| {
            let own = edges.iter().filter(|edge| edge.peer == topology.rank());
            own.map(|edge| edge.chunk.len()).filter(|&len| len > 0)
        });
        Err(self.refusal(match () {
            _ if !self.collective.has_edges() => "takes no edges",
            _ if all.any(|edge| edge.peer >= topology.size()) => "needs peers that are ranks",
            _ if !kept.eq(taken) => {
                "needs a rank to send itself as much as it receives from itself"
            }
            _ => return Ok(()),
        }))
    }

    #[cold]
    fn refusal(&self, problem: &'static str) -> Error {
        Error::Arguments { collective: self.collective, problem }
    }
}

fn fits(count: usize, element_bytes: usize) -> Result<()> {
    match count.checked_mul(element_bytes) {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(()),
        _ => Err(Error::TooLong { count, element_bytes }),
    }
}
