//! Finds the place that owns most of each page, in a time that does not grow with the page.
//!
//! What a place owns of a page is what it owns before the page's end, less what it owns before the
//! start. Along one dimension, each of those is some whole slices, and for one coordinate also a part
//! of a slice. So at most two coordinates need a look at the next dimension. For any other, the best
//! choice further in is coordinate 0, which never has fewer indices than another.

use std::cmp::{Ordering, Reverse};

use cartesian::{Dimension, Partition};
use ring_core::{MAX_DIMENSIONS, Rank};

use super::{MAX_PAGES, PlacementError};

/// An array, cut into pages.
pub(super) struct Pages {
    /// Outermost first.
    levels: Vec<Level>,
    element_bytes: usize,
    page_bytes: usize,
    array_bytes: usize,
}

/// One page, and where it goes.
pub(super) struct Page {
    pub place: Rank,
    /// How many of the array's bytes it has. Only the last page can be short.
    pub bytes: usize,
    /// How many of those its place owns.
    pub owned: usize,
}

/// A dimension. A *slice* is all that has one index along it.
struct Level {
    dimension: Dimension,
    /// How many indices each coordinate has.
    counts: Vec<usize>,
    slice_bytes: usize,
    /// The most bytes of a slice that any place owns.
    largest_share: usize,
}

/// The position of a byte.
#[derive(Default)]
struct Edge {
    cuts: [Cut; MAX_DIMENSIONS],
    within_element: usize,
}

/// An index along one dimension.
#[derive(Clone, Copy, Default)]
struct Cut {
    /// The coordinate that has it.
    owner: usize,
    /// How many lesser indices that coordinate has.
    position: usize,
    /// How many indices every coordinate got in the finished rounds of a cyclic spread.
    dealt: usize,
}

/// Bytes of like sub-arrays: some whole ones, plus what precedes `end` in another, less what precedes
/// `start`.
#[derive(Clone, Copy)]
struct Span<'a> {
    whole: usize,
    start: Option<&'a Edge>,
    end: Option<&'a Edge>,
}

/// Some bytes and their owner. The greatest claim wins a page.
type Claim = (usize, Reverse<Rank>);

impl Pages {
    pub fn new(
        partition: &Partition,
        element_bytes: usize,
        page_bytes: usize,
    ) -> Result<Self, PlacementError> {
        let array_bytes = array_bytes(partition, element_bytes, page_bytes)?;
        let mut levels = Vec::new();
        if array_bytes > 0 {
            let (mut slice_bytes, mut largest_share) = (element_bytes, element_bytes);
            for &dimension in partition.dimensions().iter().rev() {
                let counts =
                    Vec::from_iter((0..dimension.ranks).map(|c| dimension.indices(c).count));
                let most = counts[0];
                levels.insert(0, Level { dimension, counts, slice_bytes, largest_share });
                slice_bytes *= dimension.extent;
                largest_share *= most;
            }
        }
        Ok(Self { levels, element_bytes, page_bytes, array_bytes })
    }

    /// All of them, in the order of their addresses.
    pub fn iter(&self) -> impl Iterator<Item = Page> {
        let mut start = None;
        (0..self.array_bytes).step_by(self.page_bytes).map(move |offset| {
            let bytes = self.page_bytes.min(self.array_bytes - offset);
            let end = (offset + bytes < self.array_bytes).then(|| self.edge(offset + bytes));
            let span =
                Span { whole: end.is_none().into(), start: start.as_ref(), end: end.as_ref() };
            let (owned, Reverse(place)) = self.best_claim(0, span);
            start = end;
            Page { place, bytes, owned }
        })
    }

    fn edge(&self, mut offset: usize) -> Edge {
        let mut edge = Edge::default();
        for (cut, level) in edge.cuts.iter_mut().zip(&self.levels) {
            (*cut, offset) = (level.cut(offset / level.slice_bytes), offset % level.slice_bytes);
        }
        Edge { within_element: offset, ..edge }
    }

    /// The best claim to a span of the sub-arrays that have the dimensions from `depth` on.
    fn best_claim(&self, depth: usize, Span { whole, start, end }: Span<'_>) -> Claim {
        let Some(level) = self.levels.get(depth) else {
            let before = |edge: Option<&Edge>| edge.map_or(0, |edge| edge.within_element);
            return (whole * self.element_bytes + before(end) - before(start), Reverse(0));
        };
        let owner = |edge: &Edge| edge.cuts[depth].owner;
        let claim = |coordinate: usize| {
            let before = |edge: Option<&Edge>| {
                edge.map_or(0, |edge| level.indices_before(edge.cuts[depth], coordinate))
            };
            let whole = whole * level.counts[coordinate] + before(end) - before(start);
            let inside = |edge: &&Edge| owner(edge) == coordinate;
            let (bytes, Reverse(rest)) = match (start.filter(inside), end.filter(inside)) {
                (None, None) => (whole * level.largest_share, Reverse(0)),
                (start, end) => self.best_claim(depth + 1, Span { whole, start, end }),
            };
            (bytes, Reverse(coordinate * level.dimension.stride + rest))
        };

        // Between the owners of the edges, claims only shrink. So the first of each stretch will do.
        let (first, second) = (start.map_or(0, owner), end.map_or(0, owner));
        let (low, high) = (first.min(second), first.max(second));
        let (mut best, mut tried) = (claim(0), 0);
        for coordinate in [low, low + 1, high, high + 1] {
            if tried < coordinate && coordinate < level.counts.len() {
                (best, tried) = (best.max(claim(coordinate)), coordinate);
            }
        }
        best
    }
}

impl Level {
    fn cut(&self, index: usize) -> Cut {
        let (owner, position) = self.dimension.locate(index);
        let dealt = self.dimension.block.map_or(0, |block| position - position % block);
        Cut { owner, position, dealt }
    }

    /// How many of a coordinate's indices precede a cut.
    fn indices_before(&self, cut: Cut, coordinate: usize) -> usize {
        match coordinate.cmp(&cut.owner) {
            Ordering::Less => cut.dealt + self.dimension.block.unwrap_or(self.counts[coordinate]),
            Ordering::Equal => cut.position,
            Ordering::Greater => cut.dealt,
        }
    }
}

/// The size of an array that can be placed.
fn array_bytes(
    partition: &Partition,
    element_bytes: usize,
    page_bytes: usize,
) -> Result<usize, PlacementError> {
    let bytes = partition.count() as u128 * element_bytes as u128;
    let most = (MAX_PAGES as u128 * page_bytes as u128).min(isize::MAX as u128);
    match (element_bytes, page_bytes) {
        (0, _) => Err(PlacementError::ZeroBytes("an element")),
        (_, 0) => Err(PlacementError::ZeroBytes("a page")),
        _ if bytes > most => Err(PlacementError::TooLarge { bytes, page_bytes }),
        _ => Ok(bytes as usize),
    }
}
