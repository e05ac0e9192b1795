//! How well pages suit a partition.

use std::fmt;

use cartesian::Partition;

use super::PlacementError;
use super::pages::Pages;

/// What placing an array would come to. Its figures are exact, and need no GPU.
///
/// ```
/// use cartesian::Partition;
/// use device::placement::{PAGE_BYTES, Score};
///
/// let by_rows = Partition::blocked("4.1".parse()?, &[4096, 4096])?;
/// let score = Score::of(&by_rows, size_of::<f64>(), PAGE_BYTES)?;
/// assert_eq!(score.bytes_per_place(), [32 << 20; 4]);
/// assert_eq!((score.allocations(), score.share_on_owner()), (4, 1.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Score {
    bytes_per_place: Vec<usize>,
    allocations: usize,
    bytes_on_owner: usize,
}

impl Score {
    /// Takes a time in proportion to the pages, and refuses more than
    /// [`MAX_PAGES`](super::MAX_PAGES) at once.
    pub fn of(
        partition: &Partition,
        element_bytes: usize,
        page_bytes: usize,
    ) -> Result<Self, PlacementError> {
        let pages = Pages::new(partition, element_bytes, page_bytes)?;
        let bytes_per_place = vec![0; partition.grid().ranks()];
        let mut score = Self { bytes_per_place, allocations: 0, bytes_on_owner: 0 };
        let mut previous = None;
        for page in pages.iter() {
            score.bytes_per_place[page.place] += page.bytes;
            score.allocations += usize::from(previous.replace(page.place) != Some(page.place));
            score.bytes_on_owner += page.owned;
        }
        Ok(score)
    }

    /// The bytes of the array that lie in each place's pages, whoever owns them.
    pub fn bytes_per_place(&self) -> &[usize] {
        &self.bytes_per_place
    }

    /// Those of the emptiest place.
    pub fn least_bytes(&self) -> usize {
        self.bytes_per_place.iter().copied().min().unwrap_or(0)
    }

    /// Those of the fullest place.
    pub fn most_bytes(&self) -> usize {
        self.bytes_per_place.iter().copied().max().unwrap_or(0)
    }

    /// Those of the whole array.
    pub fn total_bytes(&self) -> usize {
        self.bytes_per_place.iter().sum()
    }

    /// How many runs of adjacent pages of one place there are.
    pub fn allocations(&self) -> usize {
        self.allocations
    }

    /// How many bytes lie in a page of the place that owns them.
    pub fn bytes_on_owner(&self) -> usize {
        self.bytes_on_owner
    }

    /// The same as a share of all, from 0 to 1. It is 1 for an empty array.
    pub fn share_on_owner(&self) -> f64 {
        match self.total_bytes() {
            0 => 1.0,
            total => self.bytes_on_owner as f64 / total as f64,
        }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "bytes per place  {} to {}", self.least_bytes(), self.most_bytes())?;
        writeln!(f, "allocations      {}", self.allocations)?;
        write!(f, "on their owner   {:.1}%", 100.0 * self.share_on_owner())
    }
}
