//! The algorithms: pure descriptions of what each rank sends, receives and adds.
//!
//! In the costs that their headers give, P is the number of ranks, k the size of one ring and N the
//! bytes of the whole vector. A step is one message that a rank sends, before segmentation.

mod all_gather;
mod all_reduce;
mod all_to_all;
mod broadcast;
mod cost;
mod cut;
mod exact;
mod exchange;
mod family;
mod gather;
mod hand_over;
mod movement;
mod raw;
mod reduce;
mod reduce_scatter;
mod relay;
mod ring;
mod scan;
mod slices;
mod whole;
mod writer;

use std::ops::Range;

use crate::{Plan, Rank, Reduction, Rule, Topology, named_enum};
pub use all_to_all::Edge;
pub use exact::MOST_UNDECIDED;
pub use movement::{Movement, Transit};
use writer::{Block, View, Writer};

named_enum! {
    /// What a call does.
    pub enum Collective: "a collective" {
        /// Every rank gets the reduction of all ranks' vectors.
        AllReduce = "all-reduce",
        /// Each rank gets its own chunk of that reduction.
        ReduceScatter = "reduce-scatter",
        /// Every rank gets every rank's chunk.
        AllGather = "all-gather",
        /// The root gets the reduction.
        Reduce = "reduce",
        /// Every rank gets the root's vector.
        Broadcast = "broadcast" | "bcast",
        /// The root gets every rank's chunk. All have one length.
        Gather = "gather",
        /// Each rank gets its chunk of the root's vector. All have one length.
        Scatter = "scatter",
        /// As `Gather`, with lengths that only the root knows all of.
        GatherUneven = "gather-uneven" | "gatherv",
        /// As `Scatter`, with lengths that only the root knows all of.
        ScatterUneven = "scatter-uneven" | "scatterv",
        /// Each rank gets the reduction over the ranks up to and including itself.
        Scan = "scan",
        /// Each rank but the first gets the reduction over the ranks before it.
        ExclusiveScan = "exclusive-scan" | "exscan",
        /// No rank goes on until all have come.
        Barrier = "barrier",
        /// Each rank gets its chunk of every rank's vector. All have one length.
        AllToAll = "all-to-all",
        /// As `AllToAll`, with lengths that only the two ranks know.
        AllToAllUneven = "all-to-all-uneven" | "alltoallv",
        /// The same among neighbours, which may trade several chunks.
        NeighbourAllToAll = "neighbour-all-to-all" | "neighbor-all-to-all",
        /// As `NeighbourAllToAll`, where a rank sends the same chunk along all its edges.
        NeighbourAllGather = "neighbour-all-gather" | "neighbor-all-gather",
    }
}

/// One call, as one rank sees it: a lazy sequence of [`Plan`]s, one for each window.
#[derive(Clone, Copy, Debug)]
pub struct Schedule<'a> {
    /// The rank and its grid.
    pub topology: &'a Topology,
    /// What to do.
    pub collective: Collective,
    /// The order of additions.
    pub rule: Rule,
    /// Whether its op gives the same bits in any order, as those on integers do.
    pub commutes: bool,
    /// The size of one element; not zero.
    pub element_bytes: usize,
    /// The elements in the vector or, where each rank has a chunk, in this rank's.
    pub count: usize,
    /// The rank that has or gets everything, where there is one.
    pub root: Rank,
    /// Where each rank's chunk lies among all. If empty, they are as long as this rank's and follow
    /// one another, or this rank has no need to know.
    pub chunks: &'a [Range<usize>],
    /// What it sends and what it receives, if the collective [has edges](Collective::has_edges).
    pub edges: [&'a [Edge]; 2],
}

impl Collective {
    /// Whether it combines elements, rather than only moving bytes.
    #[inline]
    pub const fn reduces(self) -> bool {
        use Collective::*;
        matches!(self, AllReduce | ReduceScatter | Reduce | Scan | ExclusiveScan)
    }

    /// The rule that its `reduction` follows when `chosen` is in force. A scan has no chunks to relay.
    #[inline]
    pub fn rule(self, reduction: Option<Reduction<'_>>, chosen: Rule) -> Rule {
        match reduction.map_or(Rule::Ordered, |reduction| reduction.rule(chosen)) {
            Rule::Relay if matches!(self, Self::Scan | Self::ExclusiveScan) => Rule::Ordered,
            rule => rule,
        }
    }

    /// Whether one rank is the root.
    #[inline]
    pub const fn has_root(self) -> bool {
        matches!(self, Self::Reduce | Self::Broadcast | Self::Gather | Self::Scatter)
            || self.is_uneven()
    }

    /// Whether each rank has a chunk of its own.
    #[inline]
    pub const fn has_chunks(self) -> bool {
        use Collective::*;
        matches!(self, ReduceScatter | AllGather | Gather | Scatter | AllToAll) || self.is_uneven()
    }

    /// Whether each rank lists what it sends and receives as [`Edge`]s, and has no count.
    #[inline]
    pub const fn has_edges(self) -> bool {
        matches!(self, Self::AllToAllUneven) || self.has_neighbours()
    }

    /// Whether those lead only to some ranks, and perhaps several to one.
    #[inline]
    pub const fn has_neighbours(self) -> bool {
        matches!(self, Self::NeighbourAllToAll | Self::NeighbourAllGather)
    }

    /// Whether ranks other than the root know only their own chunk's length.
    #[inline]
    pub const fn is_uneven(self) -> bool {
        matches!(self, Self::GatherUneven | Self::ScatterUneven)
    }
}

impl Schedule<'_> {
    /// How many plans the call takes: at least one, and the same number on every rank.
    pub fn windows(&self) -> usize {
        use Collective::*;
        let windows = match self.collective {
            _ if self.certifies() => exact::windows(self),
            AllReduce => all_reduce::windows(self),
            ReduceScatter => reduce_scatter::windows(self),
            AllGather => all_gather::windows(self),
            Broadcast => broadcast::windows(self),
            Reduce => reduce::windows(self),
            Scan | ExclusiveScan => scan::windows(self),
            Gather | Scatter | GatherUneven | ScatterUneven | Barrier => 1,
            AllToAll | AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => 1,
        };
        windows.max(1)
    }

    /// Replaces `plan` with the plan for window `index` of [`windows`](Self::windows).
    pub fn write(&self, index: usize, plan: &mut Plan) {
        use Collective::*;
        plan.clear();
        let writer = &mut Writer::new(self, plan, index);
        match self.collective {
            _ if writer.certifies => writer.certified_all_reduce(),
            AllReduce | Barrier => writer.all_reduce(),
            ReduceScatter => writer.reduce_scatter(),
            AllGather => writer.all_gather(),
            Reduce => writer.reduce(),
            Broadcast => writer.broadcast(),
            Gather | GatherUneven => writer.gather(),
            Scatter | ScatterUneven => writer.scatter(),
            Scan | ExclusiveScan => writer.scan(),
            AllToAll => writer.all_to_all(),
            AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
                writer.exchange_along_edges()
            }
        }
        plan.seal();
    }

    /// The length of the whole vector, if every rank knows it.
    #[inline]
    pub fn common_bytes(&self) -> Option<usize> {
        let is_known = !self.collective.is_uneven() && !self.collective.has_edges();
        is_known.then(|| self.total() * self.element_bytes)
    }

    /// The same, or else all that this rank can answer for.
    #[inline]
    pub fn known_bytes(&self) -> usize {
        let listed = || self.edges.into_iter().flatten().map(|edge| edge.chunk.len());
        let own = || (self.count + listed().sum::<usize>()) * self.element_bytes;
        self.common_bytes().unwrap_or_else(own)
    }

    /// The elements in the whole vector.
    #[inline]
    fn total(&self) -> usize {
        match self.chunks {
            _ if !self.collective.has_chunks() => self.count,
            [] => self.count * self.topology.size(),
            chunks => chunks.iter().map(Range::len).sum(),
        }
    }

    fn chunk(&self, rank: Rank) -> Range<usize> {
        self.chunks.get(rank).cloned().unwrap_or(rank * self.count..(rank + 1) * self.count)
    }

    #[inline]
    fn is_root(&self) -> bool {
        self.topology.rank() == self.root
    }
}
