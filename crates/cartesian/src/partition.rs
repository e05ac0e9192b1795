//! A global array, cut into a part for each rank of a grid.

use ring_core::{Indices, MAX_DIMENSIONS, Movement, Patch, Rank, Strided};

use crate::Grid;

/// How the indices of one dimension are dealt out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    /// Every part has them all.
    Whole,
    /// One range for each rank along this axis of the grid. If they cannot be equal, the first are
    /// one longer.
    Blocked(usize),
    /// One at a time, round the ranks along this axis.
    Cyclic(usize),
    /// A block at a time, round the ranks along an axis.
    BlockCyclic {
        /// The axis of the grid.
        axis: usize,
        /// The indices in a block.
        block: usize,
    },
}

/// Which rank owns each element of a row-major array.
///
/// ```
/// use cartesian::{Partition, Spread};
///
/// let dimensions = [(10, Spread::Blocked(0)), (7, Spread::Cyclic(1))];
/// let partition = Partition::new("3.2".parse()?, &dimensions)?;
/// assert_eq!(partition.owner(&[4, 5]), Some(3));
/// assert_eq!(partition.part(3).extents(), [3, 3]);
/// assert_eq!(partition.locate(&[4, 5]), Some((3, 2)));
/// assert_eq!(partition.part(3).index(2), [4, 5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    grid: Grid,
    pub(crate) dimensions: Vec<Dimension>,
}

/// What one rank holds: a row-major array of its own, whose indices keep their order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part(Vec<Indices>);

/// A partition or a halo that cannot be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PartitionError {
    /// No dimensions, or too many.
    #[error("an array cannot have {0} dimensions; give it from 1 to {MAX_DIMENSIONS}")]
    Dimensions(usize),

    /// A list with an entry for each dimension that has too few or too many.
    #[error("there are {given} {what} for {dimensions} dimensions; give one for each")]
    Entries {
        /// What the list holds.
        what: &'static str,
        /// Its length.
        given: usize,
        /// The length that it needs.
        dimensions: usize,
    },

    /// A dimension that cannot be spread, or have a halo, as asked.
    #[error("dimension {dimension} {problem}")]
    Dimension {
        /// Which, counted from 0.
        dimension: usize,
        /// What is wrong, and the cure.
        problem: String,
    },

    /// Several ranks would own the same elements.
    #[error(
        "axis {axis} of the grid {grid} divides no dimension; spread one over it, or take a grid without it"
    )]
    IdleAxis {
        /// The grid.
        grid: Grid,
        /// Which axis, counted from 0.
        axis: usize,
    },

    /// More than an address can count.
    #[error("an array of {0:?} elements exceeds the address space; check its extents")]
    TooLarge(Vec<usize>),

    /// A halo that reaches over too many parts.
    #[error("a halo of widths {0:?} would come in more than a million pieces; make it narrower")]
    TooWide(Vec<usize>),
}

/// One dimension, and the line of ranks that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dimension {
    /// How many indices it has.
    pub extent: usize,
    /// How many ranks share them. The first has no fewer than the second, and so on.
    pub ranks: usize,
    /// The distance between those ranks.
    pub stride: usize,
    /// Absent if each rank has one range.
    pub block: Option<usize>,
}

impl Partition {
    /// An array with this extent and this spread along each dimension. Each axis of the grid that has
    /// more than one rank must divide exactly one dimension.
    pub fn new(grid: Grid, dimensions: &[(usize, Spread)]) -> Result<Self, PartitionError> {
        if !(1..=MAX_DIMENSIONS).contains(&dimensions.len()) {
            return Err(PartitionError::Dimensions(dimensions.len()));
        }
        addressable(&Vec::from_iter(dimensions.iter().map(|&(extent, _)| extent)), 1)?;
        let mut taken = vec![false; grid.extents().len()];
        let mut resolve = |dimension: usize, (extent, spread): (usize, Spread)| {
            let (axis, block) = match spread {
                Spread::Whole => return Ok(Dimension { extent, ranks: 1, stride: 1, block: None }),
                Spread::Blocked(axis) => (axis, None),
                Spread::Cyclic(axis) => (axis, Some(1)),
                Spread::BlockCyclic { axis, block } => (axis, Some(block)),
            };
            let problem = match taken.get_mut(axis).map(|taken| std::mem::replace(taken, true)) {
                None => {
                    format!("needs axis {axis}, but the grid {grid} has 0 to {}", taken.len() - 1)
                }
                Some(true) => {
                    format!("needs axis {axis}, which an earlier one has; give each its own")
                }
                Some(false) if block == Some(0) => {
                    "has blocks of 0; give them at least 1 index".into()
                }
                Some(false) => {
                    let block = block.map(|block| block.min(extent.max(1)));
                    let (ranks, stride) = (grid.extents()[axis], grid.stride(axis));
                    return Ok(Dimension { extent, ranks, stride, block });
                }
            };
            Err(PartitionError::Dimension { dimension, problem })
        };
        let dimensions = (0..).zip(dimensions).map(|(index, &given)| resolve(index, given));
        let dimensions = dimensions.collect::<Result<_, _>>()?;
        match (0..taken.len()).find(|&axis| !taken[axis] && grid.extents()[axis] > 1) {
            Some(axis) => Err(PartitionError::IdleAxis { grid, axis }),
            None => Ok(Self { grid, dimensions }),
        }
    }

    /// A lattice as lattice codes cut it: each dimension in blocks, over the axis with its number.
    pub fn blocked(grid: Grid, extents: &[usize]) -> Result<Self, PartitionError> {
        one_each("axes in the grid", grid.extents(), extents.len())?;
        let dimensions = (0..).zip(extents).map(|(axis, &extent)| (extent, Spread::Blocked(axis)));
        Self::new(grid, &Vec::from_iter(dimensions))
    }

    /// The grid whose ranks own it.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Those of the whole array.
    pub fn extents(&self) -> Vec<usize> {
        self.dimensions.iter().map(|dimension| dimension.extent).collect()
    }

    /// How each dimension is shared, outermost first.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// How many elements the whole array has.
    pub fn count(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.extent).product()
    }

    /// The rank that owns an element, if the array has one at `index`.
    pub fn owner(&self, index: &[usize]) -> Option<Rank> {
        self.locate(index).map(|(rank, _)| rank)
    }

    /// The rank that owns an element, and its offset in that rank's part.
    pub fn locate(&self, index: &[usize]) -> Option<(Rank, usize)> {
        let step = |(rank, offset): (Rank, usize), (dimension, &index): (&Dimension, &usize)| {
            let (owner, position) = (index < dimension.extent).then(|| dimension.locate(index))?;
            Some((
                rank + owner * dimension.stride,
                offset * dimension.indices(owner).count + position,
            ))
        };
        let located = self.dimensions.iter().zip(index).try_fold((0, 0), step);
        located.filter(|_| index.len() == self.dimensions.len())
    }

    /// What a rank holds, which may be nothing.
    ///
    /// # Panics
    ///
    /// If the grid has no such rank.
    pub fn part(&self, rank: Rank) -> Part {
        assert!(rank < self.grid.ranks(), "no rank {rank} on the grid {}", self.grid);
        Part(self.dimensions.iter().map(|it| it.indices(it.coordinate(rank))).collect())
    }

    /// What `rank` does to hand out the whole array that `root` has. Its reverse gathers it.
    ///
    /// # Panics
    ///
    /// If the grid has no such `rank`.
    pub fn scattering(
        &self,
        rank: Rank,
        root: Rank,
        element_bytes: usize,
    ) -> Result<Movement, PartitionError> {
        let extents = self.extents();
        addressable(&extents, element_bytes)?;
        let among_all = |rank| Strided::new(element_bytes, &extents, &self.part(rank).0);
        let own = Strided::contiguous(0..self.part(rank).count() * element_bytes);
        let mut movement = Movement { most_peers: self.grid.ranks() - 1, ..Movement::default() };
        if rank == root {
            let others = (0..self.grid.ranks()).filter(|&other| other != root);
            movement.sends.extend(others.map(|other| (other, vec![among_all(other)])));
            movement.keeps.push(Patch { from: among_all(root), to: own });
        } else {
            movement.receives.push((root, vec![own]));
        }
        Ok(movement)
    }
}

impl Part {
    /// Its global indices along each dimension.
    pub fn indices(&self) -> &[Indices] {
        &self.0
    }

    /// How many it has along each dimension.
    pub fn extents(&self) -> Vec<usize> {
        self.0.iter().map(|indices| indices.count).collect()
    }

    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.0.iter().map(|indices| indices.count).product()
    }

    /// The global index of the element at `offset`.
    ///
    /// # Panics
    ///
    /// If it has no such element.
    pub fn index(&self, mut offset: usize) -> Vec<usize> {
        assert!(offset < self.count(), "no offset {offset} among {} elements", self.count());
        let mut index = vec![0; self.0.len()];
        for (index, indices) in index.iter_mut().zip(&self.0).rev() {
            (*index, offset) = (indices.at(offset % indices.count), offset / indices.count);
        }
        index
    }
}

impl Dimension {
    /// Where a rank sits on its line.
    pub fn coordinate(&self, rank: Rank) -> usize {
        rank / self.stride % self.ranks
    }

    /// Those of the rank at `coordinate`.
    pub fn indices(&self, coordinate: usize) -> Indices {
        let Self { extent, ranks, .. } = *self;
        let Some(block) = self.block else {
            let edge = |before: usize| before * (extent / ranks) + before.min(extent % ranks);
            return Indices::of(edge(coordinate)..edge(coordinate + 1));
        };
        let (first, period) = (coordinate.saturating_mul(block), ranks.saturating_mul(block));
        let count = extent / period * block + (extent % period).saturating_sub(first).min(block);
        Indices { first: first.min(extent), count, block, period }
    }

    /// The coordinate of the rank that has an index below `extent`, and its position among that rank's.
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let Self { extent, ranks, .. } = *self;
        let Some(block) = self.block else {
            let (short, longer) = (extent / ranks, extent % ranks);
            return match index.checked_sub(longer * (short + 1)) {
                None => (index / (short + 1), index % (short + 1)),
                Some(past) => (longer + past / short, past % short),
            };
        };
        (index / block % ranks, index / block / ranks * block + index % block)
    }
}

/// Refuses an array in which an offset could overflow.
pub(crate) fn addressable(extents: &[usize], element_bytes: usize) -> Result<(), PartitionError> {
    let grow = |bytes: usize, &extent: &usize| bytes.saturating_mul(extent.max(1));
    match extents.iter().fold(element_bytes.max(1), grow) <= isize::MAX as usize {
        true => Ok(()),
        false => Err(PartitionError::TooLarge(extents.to_vec())),
    }
}

/// Refuses a list that does not have an entry for each of the `dimensions`.
pub(crate) fn one_each<T>(
    what: &'static str,
    list: &[T],
    dimensions: usize,
) -> Result<(), PartitionError> {
    match list.len() {
        given if given == dimensions => Ok(()),
        given => Err(PartitionError::Entries { what, given, dimensions }),
    }
}
