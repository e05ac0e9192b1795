//! A row-major grid of ranks.

use std::fmt;
use std::str::FromStr;

use ring_core::{Collective, MAX_RANKS, Placement, Rank, Topology, Tuning};

/// Ranks arranged in any number of dimensions, row-major as in `MPI_Cart_create`.
///
/// ```
/// let grid: cartesian::Grid = "1x1x2x3".parse()?;
/// assert_eq!(grid.ranks(), 6);
/// assert_eq!(grid.coordinates(4), [0, 0, 1, 1]);
/// assert_eq!(grid.to_string(), "1.1.2.3");
/// # Ok::<(), cartesian::GridError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    extents: Vec<usize>,
}

/// A grid that cannot be, or cannot be used as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GridError {
    /// Text that does not list extents.
    #[error("{0:?} is not a grid; give a whole number of ranks for each dimension, as in 1.1.2.2")]
    Unreadable(String),

    /// A dimension without ranks.
    #[error("the grid {0} has an extent of 0; every dimension needs at least 1 rank")]
    Empty(String),

    /// More ranks than a communicator can have.
    #[error("the grid {0} is too large; a grid holds at most {MAX_RANKS} ranks")]
    TooLarge(String),

    /// A grid for another number of ranks.
    #[error(
        "the grid {grid} needs {} ranks, but there are {ranks}; \
         choose extents whose product is {ranks}, such as {}",
        .grid.ranks(), Grid::for_ranks(*.ranks)
    )]
    DoesNotFit {
        /// The grid.
        grid: Grid,
        /// The ranks that there are.
        ranks: usize,
    },

    /// Axes that are not a subset of the grid's.
    #[error(
        "the grid {grid} has no axes {axes:?}; list numbers from 0 to {}, each at most once",
        .grid.extents.len() - 1
    )]
    NoSuchAxes {
        /// The grid.
        grid: Grid,
        /// The axes asked for.
        axes: Vec<usize>,
    },
}

impl Grid {
    /// The grid with these extents. None at all means a single rank.
    pub fn new(extents: Vec<usize>) -> Result<Self, GridError> {
        let grid = Self::unchecked(extents);
        match grid.extents.iter().fold(1_usize, |ranks, &extent| ranks.saturating_mul(extent)) {
            0 => Err(GridError::Empty(grid.to_string())),
            1..=MAX_RANKS => Ok(grid),
            _ => Err(GridError::TooLarge(grid.to_string())),
        }
    }

    /// The default grid: the prime factors of `ranks`, largest first.
    pub fn for_ranks(mut ranks: usize) -> Self {
        let mut factors = Vec::new();
        let mut prime = 2;
        while ranks > 1 {
            if ranks.is_multiple_of(prime) {
                factors.push(prime);
                ranks /= prime;
            } else {
                prime = if prime > ranks / prime { ranks } else { prime + 1 };
            }
        }
        factors.reverse();
        Self::unchecked(factors)
    }

    /// The ranks along each dimension.
    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    /// How many ranks it holds.
    pub fn ranks(&self) -> usize {
        self.extents.iter().product()
    }

    /// Accepts exactly as many ranks as it holds.
    pub fn fit(&self, ranks: usize) -> Result<(), GridError> {
        if self.ranks() != ranks {
            return Err(GridError::DoesNotFit { grid: self.clone(), ranks });
        }
        Ok(())
    }

    /// Where a rank sits.
    pub fn coordinates(&self, rank: Rank) -> Vec<usize> {
        let coordinate = |axis: usize| rank / self.stride(axis) % self.extents[axis];
        (0..self.extents.len()).map(coordinate).collect()
    }

    /// How many equal chunks make up the whole vector of a collective on it.
    pub fn chunks_in(&self, collective: Collective) -> usize {
        match collective {
            Collective::Barrier => 0,
            _ if collective.has_neighbours() => 2 * self.extents.len(),
            _ if collective.has_chunks() || collective.has_edges() => self.ranks(),
            _ => 1,
        }
    }

    /// The ranks below and above `rank` along each axis, which wraps round.
    pub fn neighbours(&self, rank: Rank) -> impl Iterator<Item = Rank> {
        self.coordinates(rank).into_iter().enumerate().flat_map(move |(axis, here)| {
            let (extent, stride) = (self.extents[axis], self.stride(axis));
            [extent - 1, 1].map(|hops| rank - here * stride + (here + hops) % extent * stride)
        })
    }

    /// The grid through `rank` that spans only `axes`, and the ranks on it. Axes keep the order that
    /// they have here, however they are listed.
    pub fn along(&self, axes: &[usize], rank: Rank) -> Result<(Self, Vec<Rank>), GridError> {
        let kept: Vec<_> = (0..self.extents.len()).filter(|axis| axes.contains(axis)).collect();
        if kept.len() != axes.len() {
            return Err(GridError::NoSuchAxes { grid: self.clone(), axes: axes.to_vec() });
        }
        let coordinates = self.coordinates(rank);
        let mut members = vec![rank];
        for &axis in &kept {
            let (extent, stride) = (self.extents[axis], self.stride(axis));
            let line = |through: Rank| {
                let first = through - coordinates[axis] * stride;
                (0..extent).map(move |coordinate| first + coordinate * stride)
            };
            members = members.into_iter().flat_map(line).collect();
        }
        Ok((Self::unchecked(kept.iter().map(|&axis| self.extents[axis]).collect()), members))
    }

    /// The nested rings through `rank`.
    pub fn rings(&self, rank: Rank, tuning: Tuning, placement: &Placement) -> Topology {
        Topology::new(&self.extents, rank, tuning, placement)
    }

    fn unchecked(extents: Vec<usize>) -> Self {
        Self { extents: if extents.is_empty() { vec![1] } else { extents } }
    }

    /// The distance in ranks between neighbours along an axis.
    pub(crate) fn stride(&self, axis: usize) -> usize {
        self.extents[axis + 1..].iter().product()
    }
}

impl FromStr for Grid {
    type Err = GridError;

    /// Reads extents as [`parse_extents`] does.
    fn from_str(text: &str) -> Result<Self, GridError> {
        Self::new(parse_extents(text).ok_or_else(|| GridError::Unreadable(text.to_owned()))?)
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.extents.iter().map(usize::to_string).collect::<Vec<_>>().join("."))
    }
}

/// Reads the extents of a grid or a lattice: whole numbers separated by dots, commas, `x` or spaces.
pub fn parse_extents(text: &str) -> Option<Vec<usize>> {
    let mut extents = Vec::new();
    for field in text.split(['.', ',', 'x', 'X', '×', '*']) {
        if field.trim().is_empty() {
            return None;
        }
        for number in field.split_whitespace() {
            extents.push(number.parse().ok()?);
        }
    }
    Some(extents)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(text: &str) -> Grid {
        text.parse().unwrap()
    }

    #[test]
    fn separators_do_not_matter() {
        for text in ["1.1.2.2", "1x1x2x2", "1,1,2,2", " 1, 1, 2, 2\r\n", "1 X 1 X 2 X 2", "1 1 2 2"]
        {
            assert_eq!(grid(text).extents(), [1, 1, 2, 2], "{text:?}");
        }
    }

    #[test]
    fn bad_grids_are_named() {
        for text in ["", "2..2", "2.", "-2", "two", "2;2"] {
            assert_eq!(text.parse::<Grid>(), Err(GridError::Unreadable(text.into())));
        }
        assert_eq!("2.0".parse::<Grid>(), Err(GridError::Empty("2.0".into())));
        let huge = "4294967296.4294967296";
        assert_eq!(huge.parse::<Grid>(), Err(GridError::TooLarge(huge.into())));
        assert_eq!(
            grid("2.2").fit(6).unwrap_err().to_string(),
            "the grid 2.2 needs 4 ranks, but there are 6; \
             choose extents whose product is 6, such as 3.2"
        );
    }

    #[test]
    fn the_default_grid_is_prime_factors_largest_first() {
        for (ranks, text) in [(1, "1"), (12, "3.2.2"), (127, "127"), (288, "3.3.2.2.2.2.2")] {
            assert_eq!(Grid::for_ranks(ranks), grid(text));
        }
    }

    #[test]
    fn a_sub_grid_keeps_the_other_coordinates() {
        let whole = grid("2.3.2");
        assert_eq!(whole.along(&[2, 0], 9), Ok((grid("2.2"), vec![2, 3, 8, 9])));
        assert_eq!(whole.along(&[], 9), Ok((grid("1"), vec![9])));
        assert!(whole.along(&[3], 9).is_err() && whole.along(&[1, 1], 9).is_err());
    }
}
