//! Which bytes of its buffers a rank touches.

use std::ops::Range;

use ring_core::Collective::*;
use ring_core::Rank;

use super::args::Args;

/// The runs of a buffer's stream of packed bytes that a call touches, in rank order. None is empty.
pub type Extent = smallvec::SmallVec<[Range<usize>; 1]>;

impl Args<'_> {
    /// What one of `size` ranks reads of its input, and what it writes of its output.
    pub fn extents(&self, (rank, size): (Rank, usize)) -> [Extent; 2] {
        let (own, is_root) = (self.count, rank == self.root);
        let extent = |is_touched: bool, is_whole: bool| {
            let dense = 0..own * if is_whole { size } else { 1 };
            let is_listed = is_whole && !self.chunks.is_empty();
            let runs = if is_listed { self.chunks } else { std::slice::from_ref(&dense) };
            let bytes = |index: usize| index * self.element_bytes();
            let runs = runs.iter().filter(|run| is_touched && !run.is_empty());
            runs.map(|run| bytes(run.start)..bytes(run.end)).collect()
        };
        let (own, whole) =
            (|is_touched| extent(is_touched, false), |is_touched| extent(is_touched, true));
        match self.collective {
            AllReduce | Scan | Barrier => [own(true), own(true)],
            ExclusiveScan => [own(true), own(rank > 0)],
            Reduce => [own(true), own(is_root)],
            Broadcast => [own(is_root), own(true)],
            ReduceScatter => [whole(true), own(true)],
            AllGather => [own(true), whole(true)],
            Gather | GatherUneven => [own(true), whole(is_root)],
            Scatter | ScatterUneven => [whole(is_root), own(true)],
            AllToAll => [whole(true), whole(true)],
            AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => self.edges.map(|edges| {
                edges.iter().map(|edge| edge.chunk.clone()).filter(|run| !run.is_empty()).collect()
            }),
        }
    }
}
