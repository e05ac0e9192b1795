//! The rings through one rank of a processor grid.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::plan::{Source, Term};
use crate::{IN_FLIGHT, LinkCosts, Rank, Rule, Tuning};

/// The most ranks that a communicator can have. It bounds the depth of a tree of additions.
pub const MAX_RANKS: usize = 1 << 24;

/// Where a rank sits on its grid, and how to move data there.
#[derive(Clone, Debug)]
pub struct Topology {
    id: u64,
    pub(crate) window_bytes: usize,
    /// Calls on fewer bytes than this are *brief*: they mostly wait for the network's latency.
    pub(crate) brief_bytes: usize,
    /// One ring for each dimension, last first.
    pub(crate) dimensions: Vec<Ring>,
    /// Rings with the `ordered` tree of those dimensions, split and merged for speed.
    pub(crate) regrouped: Vec<Ring>,
    /// The same, merged between nodes as within one, so that a brief call takes fewer rounds.
    pub(crate) broad: Vec<Ring>,
    /// Every rank, as one ring.
    pub(crate) everyone: Ring,
}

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

/// A ring of odd size, cut into teams of consecutive members.
#[derive(Clone, Debug)]
pub(crate) struct Teams {
    /// This rank's team.
    pub own: Ring,
    /// The size of the last team.
    pub smallest: usize,
    /// The rings through the members that have this rank's place in each team, and then those that
    /// follow the whole ring.
    pub across: Vec<Ring>,
}

/// How many ranks a merged ring may have on some kind of link.
type Widest<'a> = &'a dyn Fn(&LinkCosts) -> usize;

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
            let position = rank / stride % size;
            let first = rank - position * stride;
            Ring {
                size,
                position,
                stride,
                costs: costs(stride * size),
                first,
                factors,
                teams: None,
            }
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
            brief_bytes: if spans_nodes { tuning.brief_bytes() } else { 0 },
            dimensions: nest(extents(), ring).collect(),
            regrouped: regroup(&|costs| costs.widest_merge),
            broad: regroup(&|costs| costs.widest_merge.max(tuning.near.widest_merge)),
            everyone,
        }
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

impl Teams {
    pub const SIZE: usize = 8;

    /// Gives each wide ring its teams.
    fn form(rings: &mut [Ring], rank: Rank, widest: Widest<'_>) {
        for index in (0..rings.len()).rev() {
            let (wide, later) = (&rings[index], &rings[index + 1..]);
            if !wide.is_wide() {
                continue;
            }
            let part = |size: usize, position: usize, stride: usize| {
                let first = rank - position * stride;
                Ring {
                    size,
                    position,
                    stride,
                    first,
                    costs: wide.costs,
                    factors: vec![size],
                    teams: None,
                }
            };
            let (team, place) = (wide.position / Self::SIZE, wide.position % Self::SIZE);
            let mut across = Vec::new();
            let mut span = 1;
            for size in pairwise_factors(wide.size.div_ceil(Self::SIZE)) {
                across.push(part(size, team / span % size, wide.stride * Self::SIZE * span));
                span *= size;
            }
            let mut across = merged(across, widest);
            across.extend_from_slice(later);
            Self::form(&mut across, rank, widest);
            let own = part(Self::SIZE.min(wide.size - team * Self::SIZE), place, wide.stride);
            rings[index].teams =
                Some(Box::new(Self { own, smallest: wide.size % Self::SIZE, across }));
        }
    }
}

impl Ring {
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
        /// Below this, messages cost more than the memory that they save.
        const SHORTEST: usize = 1024;
        let share = self.costs.in_flight_bytes / (IN_FLIGHT * peers.max(1));
        (1 << share.max(SHORTEST).ilog2()).min(self.costs.segment_bytes)
    }

    /// The `ordered` tree over one term from each position.
    pub fn tree(&self, source: impl Fn(usize) -> Source) -> impl Iterator<Item = Term> {
        (0..self.size).map(move |position| Term {
            source: source(position),
            merges: nested_merges(self.factors.iter().copied(), position, pairwise_merges),
        })
    }
}

/// Rings of these sizes, each through the ranks that all earlier ones span.
fn nest(
    sizes: impl Iterator<Item = usize>,
    ring: impl Fn(usize, Vec<usize>) -> Ring,
) -> impl Iterator<Item = Ring> {
    sizes.scan(1, move |span, size| Some(ring(mem::replace(span, *span * size), vec![size])))
}

/// Joins runs of nested rings on the same kind of link, which keeps their tree.
fn merged(nested: impl IntoIterator<Item = Ring>, widest: Widest<'_>) -> Vec<Ring> {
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
fn pairwise_factors(size: usize) -> impl Iterator<Item = usize> {
    let twos = size.trailing_zeros() as usize;
    std::iter::repeat_n(2, twos).chain(Some(size >> twos).filter(|&odd| odd > 1))
}
