//! The rings through one rank of a processor grid.

mod ring;
mod teams;

use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{IN_FLIGHT, Rank, Tuning};
pub(crate) use ring::{Ring, nested_merges};
use ring::{SHORTEST_SEGMENT_BYTES, Widest, merged, pairwise_factors};
pub(crate) use teams::Teams;

/// The most ranks that a communicator can have. It bounds the depth of a tree of additions.
pub const MAX_RANKS: usize = 1 << 24;

/// Where a rank sits on its grid, and how to move data there.
#[derive(Clone, Debug)]
pub struct Topology {
    id: u64,
    pub(crate) window_bytes: usize,
    /// Calls on fewer bytes than this are *latency-bound*: they mostly wait for the network's latency.
    pub(crate) latency_bound_bytes: usize,
    /// As [`Tuning::neighbours`].
    neighbours: usize,
    /// A message on any of its rings can carry so many bytes.
    pub(crate) shortest_segment: usize,
    /// One ring for each dimension, last first.
    pub(crate) dimensions: Vec<Ring>,
    /// Rings with the `ordered` tree of those dimensions, split and merged for speed.
    pub(crate) regrouped: Vec<Ring>,
    /// The same, merged between nodes as within one, so that a latency-bound call takes fewer rounds.
    pub(crate) broad: Vec<Ring>,
    /// Every rank, as one ring.
    pub(crate) everyone: Ring,
}

impl Topology {
    /// The view from `rank` of a row-major grid.
    ///
    /// # Panics
    ///
    /// If the rank is not on the grid, or the grid has more than [`MAX_RANKS`].
    pub fn new(extents: &[usize], rank: Rank, tuning: Tuning) -> Self {
        let size: usize = extents.iter().product();
        assert!(rank < size && size <= MAX_RANKS, "no rank {rank} on the grid {extents:?}");
        let costs = |span: usize| match tuning.neighbours % span {
            0 => tuning.near,
            _ => tuning.far,
        };
        let ring = |stride: usize, factors: Vec<usize>| {
            let size = factors.iter().product::<usize>();
            Ring::through(rank, rank / stride % size, stride, factors, costs(stride * size))
        };

        let extents = || extents.iter().rev().copied().filter(|&extent| extent > 1);
        let mut everyone = ring(1, extents().collect());
        let regroup = |widest: Widest<'_>| {
            let factors = extents().flat_map(pairwise_factors);
            let mut rings = merged(nest(factors, ring), widest);
            Teams::form(&mut rings, rank, widest);
            rings
        };
        let spans_nodes = everyone.is_wide() && !tuning.neighbours.is_multiple_of(size);
        if spans_nodes {
            // However many peers there are, a segment to each must be worth its message.
            let costs = &mut everyone.costs;
            let least = costs.message_bytes.saturating_mul(2 * IN_FLIGHT * size);
            costs.in_flight_bytes = costs.in_flight_bytes.max(least);
        }
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            window_bytes: tuning.window_bytes,
            latency_bound_bytes: if spans_nodes { tuning.latency_bound_bytes() } else { 0 },
            neighbours: tuning.neighbours,
            shortest_segment: SHORTEST_SEGMENT_BYTES
                .min(tuning.near.segment_bytes)
                .min(tuning.far.segment_bytes),
            dimensions: nest(extents(), ring).collect(),
            regrouped: regroup(&|costs| costs.widest_merge),
            broad: regroup(&|costs| costs.widest_merge.max(tuning.near.widest_merge)),
            everyone,
        }
    }

    /// Whether each aligned group of so many `ranks` shares memory.
    pub(crate) fn is_within_node(&self, ranks: usize) -> bool {
        self.neighbours.is_multiple_of(ranks)
    }

    /// A number that only its clones share, under which its plans can be kept. It is never 0.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The rank whose view this is.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.everyone.position
    }

    /// How many ranks the grid has.
    #[inline]
    pub fn size(&self) -> usize {
        self.everyone.size
    }
}

/// Rings of these sizes, each through the ranks that all earlier ones span.
fn nest(
    sizes: impl Iterator<Item = usize>,
    ring: impl Fn(usize, Vec<usize>) -> Ring,
) -> impl Iterator<Item = Ring> {
    sizes.scan(1, move |span, size| Some(ring(mem::replace(span, *span * size), vec![size])))
}
