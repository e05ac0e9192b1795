//! The rings through one rank of a processor grid.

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
    /// One ring for each dimension, last first.
    dimensions: Vec<Ring>,
    /// Rings with the `ordered` tree of those dimensions, split and merged for speed.
    regrouped: Vec<Ring>,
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

        let mut dimensions = Vec::new();
        let mut regrouped: Vec<Ring> = Vec::new();
        let mut stride = 1;
        for &extent in extents.iter().rev().filter(|&&extent| extent > 1) {
            dimensions.push(ring(stride, vec![extent]));
            for factor in pairwise_factors(extent) {
                let next = ring(stride, vec![factor]);
                let fits = |last: &mut Ring| {
                    last.costs == next.costs && last.size * factor <= next.costs.widest_merge
                };
                let merged = regrouped.pop_if(fits).map(|mut last| {
                    last.factors.push(factor);
                    ring(last.stride, last.factors)
                });
                regrouped.push(merged.unwrap_or(next));
                stride *= factor;
            }
        }
        Teams::form(&mut regrouped, rank);
        let everyone = ring(1, dimensions.iter().map(|ring| ring.size).collect());
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, window_bytes: tuning.window_bytes, dimensions, regrouped, everyone }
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

    /// The rings whose nested sums are a rule's, in the order in which they are reduced.
    pub(crate) fn rings(&self, rule: Rule) -> &[Ring] {
        match rule {
            Rule::Ordered => &self.regrouped,
            Rule::Relay => &self.dimensions,
            // A partial sum can need hundreds of bytes, so exact sums do not nest.
            Rule::Exact if self.size() > 1 => std::slice::from_ref(&self.everyone),
            Rule::Exact => &[],
        }
    }
}

impl Teams {
    pub const SIZE: usize = 8;

    /// Gives each wide ring its teams.
    fn form(rings: &mut [Ring], rank: Rank) {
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
            across.extend_from_slice(later);
            Self::form(&mut across, rank);
            let own = part(Self::SIZE.min(wide.size - team * Self::SIZE), place, wide.stride);
            rings[index].teams =
                Some(Box::new(Self { own, smallest: wide.size % Self::SIZE, across }));
        }
    }
}

impl Ring {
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
