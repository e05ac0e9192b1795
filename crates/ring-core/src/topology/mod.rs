//! The rings through one rank of a processor grid.

mod nesting;
mod placement;
mod ring;
mod roll;
mod teams;

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{IN_FLIGHT, Rank, Tuning};
use nesting::{Nesting, nest};
pub use placement::Placement;
use ring::{Outline, RingIndex, SHORTEST_SEGMENT_BYTES, pairwise_factors};
pub(crate) use ring::{Ring, nested_merges, pairwise_merges};
pub(crate) use teams::Teams;

/// The most ranks that a communicator can have. It bounds the depth of a tree of additions.
pub const MAX_RANKS: usize = 1 << 24;

/// Fuller nodes spend so much longer on their own copies than on the network that overlap would gain little.
const FULLEST_OVERLAPPING: usize = 32;
/// A slice is no longer than for a node of so many ranks.
const FULLEST_SLICE: usize = 16;

/// Where a rank sits on its grid, and how to move data there.
#[derive(Clone, Debug)]
pub struct Topology {
    id: u64,
    pub(crate) window_bytes: usize,
    /// Calls on fewer bytes than this are *latency-bound*: they mostly wait for the network's latency.
    pub(crate) latency_bound_bytes: usize,
    /// Long calls go in slices of this length, unless it is 0.
    pub(crate) slice_bytes: usize,
    /// Whether there are several nodes, and one of them has several ranks.
    pub(crate) has_two_levels: bool,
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
    /// The same for slices, if nodes are scattered over them. A rank sends less on each ring than on the one before,
    /// so wide ones would send more bytes off the node.
    pub(crate) scattered: Option<Vec<Ring>>,
    /// Rings that keep to each node before they cross the network, unless the others do. They have no tree.
    pub(crate) by_node: Option<Vec<Ring>>,
    /// Every rank, as one ring.
    pub(crate) everyone: Ring,
}

impl Topology {
    /// The view from `rank` of a row-major grid.
    ///
    /// # Panics
    ///
    /// If the rank is not on the grid, or the grid has more than [`MAX_RANKS`].
    pub fn new(extents: &[usize], rank: Rank, tuning: Tuning, placement: &Placement) -> Self {
        let size: usize = extents.iter().product();
        assert!(rank < size && size <= MAX_RANKS, "no rank {rank} on the grid {extents:?}");
        let is_near = |span: usize| tuning.neighbours.is_multiple_of(span);
        let costs = |span: usize| if is_near(span) { tuning.near } else { tuning.far };
        let outlines = |sizes: &[usize]| -> Vec<Outline> {
            let outline = |(&size, span)| Outline { factors: vec![size], costs: costs(span) };
            sizes.iter().zip(spans(sizes)).map(outline).collect()
        };

        let extents = Vec::from_iter(extents.iter().rev().copied().filter(|&extent| extent > 1));
        let factors = Vec::from_iter(extents.iter().copied().flat_map(pairwise_factors));
        let here = &RingIndex::of(rank);
        let (narrow, broad) = (Nesting { widest: 1 }, Nesting { widest: tuning.near.widest_merge });
        let fullest = placement.fullest.max(tuning.neighbours);
        let has_two_levels = (2..size).contains(&fullest);
        let overlaps = has_two_levels && fullest <= FULLEST_OVERLAPPING;
        let is_aligned = is_near(fullest) && spans(&factors).any(|span| span == fullest);
        let follows_nodes = has_two_levels && !is_aligned && !placement.levels.is_empty();

        let mut everyone =
            Ring::through(here, 1, &Outline { factors: extents.clone(), costs: costs(size) });
        let spans_nodes = everyone.is_wide() && !is_near(size);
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
            slice_bytes: if overlaps { tuning.slice_bytes * fullest.min(FULLEST_SLICE) } else { 0 },
            has_two_levels,
            neighbours: tuning.neighbours,
            shortest_segment: SHORTEST_SEGMENT_BYTES
                .min(tuning.near.segment_bytes)
                .min(tuning.far.segment_bytes),
            dimensions: nest(here, &outlines(&extents)),
            regrouped: narrow.merge(here, outlines(&factors), &[]),
            broad: broad.merge(here, outlines(&factors), &[]),
            scattered: (follows_nodes && overlaps)
                .then(|| Nesting { widest: 4 }.merge(here, outlines(&factors), &[])),
            by_node: follows_nodes.then(|| broad.by_node(here, size, &placement.levels, &tuning)),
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

/// How many ranks each of some nested rings spans, together with the earlier ones.
fn spans(sizes: &[usize]) -> impl Iterator<Item = usize> {
    sizes.iter().scan(1, |span, size| {
        *span *= size;
        Some(*span)
    })
}
