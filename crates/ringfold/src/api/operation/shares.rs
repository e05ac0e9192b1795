//! How a vector is shared among the ranks.

use std::ops::Range;

use ring_core::{Collective, Rank};

use crate::error::{Error, Result};

/// Which elements of the whole vector are each rank's chunk.
#[derive(Clone, Copy, Debug)]
pub enum Shares<'a> {
    /// Equally many, in rank order.
    Even,
    /// These many, in rank order. For a gather or a scatter, only the root's list is read.
    Counts(&'a [usize]),
    /// These, in any order and with any gaps. Not for a reduce-scatter.
    Ranges(&'a [Range<usize>]),
}

impl Shares<'_> {
    /// The form of a collective that takes them.
    pub(super) fn form_of(self, collective: Collective) -> Collective {
        match collective {
            even if matches!(self, Self::Even) => even,
            Collective::Gather => Collective::GatherUneven,
            Collective::Scatter => Collective::ScatterUneven,
            Collective::AllToAll => Collective::AllToAllUneven,
            other => other,
        }
    }

    /// Lists every rank's chunk of the buffer with this name and length, unless they are even, and
    /// returns that of `rank`.
    pub(super) fn cut(
        self,
        collective: Collective,
        (name, len): (&'static str, usize),
        (rank, size): (Rank, usize),
        chunks: &mut Vec<Range<usize>>,
    ) -> Result<Range<usize>> {
        let one_each = |list, len| Error::unless_equal(list, len, "the number of ranks is", size);
        let spans = |because, needed| Error::unless_equal(name, len, because, needed);
        chunks.clear();
        match self {
            Self::Even => {
                spans("an even share for each rank would make", len - len % size)?;
                return Ok(len / size * rank..len / size * (rank + 1));
            }
            Self::Counts(counts) => {
                one_each("list of counts", counts.len())?;
                let mut end = 0_usize;
                for &count in counts {
                    chunks.push(end..end.saturating_add(count));
                    end = end.saturating_add(count);
                }
                spans("the counts add up to", end)?;
            }
            Self::Ranges(ranges) => {
                one_each("list of ranges", ranges.len())?;
                let ends = ranges.iter().map(|range| range.start.max(range.end));
                spans("the ranges reach", ends.fold(len, usize::max))?;
                if collective != Collective::ScatterUneven && overlap(ranges, chunks) {
                    let problem = "needs ranges that do not overlap";
                    return Err(Error::Arguments { collective, problem });
                }
                ranges.clone_into(chunks);
            }
        }
        Ok(chunks[rank].clone())
    }
}

impl<'a, S: AsRef<[usize]> + ?Sized> From<&'a S> for Shares<'a> {
    fn from(counts: &'a S) -> Self {
        Self::Counts(counts.as_ref())
    }
}

/// Whether any two ranges share an element. They are sorted in `scratch`, which comes empty.
fn overlap(ranges: &[Range<usize>], scratch: &mut Vec<Range<usize>>) -> bool {
    scratch.extend(ranges.iter().filter(|range| !range.is_empty()).cloned());
    scratch.sort_unstable_by_key(|range| range.start);
    !scratch.is_sorted_by(|a, b| a.end <= b.start)
}
