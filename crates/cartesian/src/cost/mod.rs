//! What a call would cost, counted from its plans without running them.
//!
//! A [`Call`] and a [`Scheme`] give each rank's schedules. Their plans are tallied round by round, and
//! a survey of the ranks turns the tallies into a [`Cost`] on a [`Machine`].

mod call;
mod machine;
mod survey;
mod tally;
#[cfg(test)]
mod tests;

pub use call::{Call, Scheme};
pub use machine::{Link, Machine};
pub use tally::Traffic;

use crate::{Grid, Halo, PartitionError};
use tally::Tally;

/// The most ranks whose cost can be counted. One plan for a ring of them takes about 300 MB.
pub const MAX_RANKS: usize = 1 << 20;

/// The longest vector whose cost can be counted: 1 PiB.
pub const MAX_BYTES: usize = 1 << 50;

/// The cost of one call to a whole job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// In each respect, the most of any rank counted.
    pub most: Traffic,
    /// The fraction of all ranks' bytes that go to another node.
    pub share_leaving_node: f64,
    /// The time that the [`Machine`]'s model gives.
    pub seconds: f64,
    /// The ranks whose plans were written. If they are not all, the other figures are estimates.
    pub ranks_counted: usize,
}

/// A call whose cost cannot be counted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CostError {
    /// More ranks than [`MAX_RANKS`].
    #[error("the grid {0} has {ranks} ranks; a plan can cover at most {MAX_RANKS}", ranks = .0.ranks())]
    TooManyRanks(Grid),

    /// More bytes than [`MAX_BYTES`].
    #[error("a vector of {0} bytes is too long; a plan can cover at most {MAX_BYTES} (1 PiB)")]
    TooManyBytes(usize),

    /// A reduction that the engine would refuse.
    #[error(transparent)]
    Reduction(#[from] ring_core::Error),

    /// A halo that the engine would refuse.
    #[error(transparent)]
    Halo(#[from] PartitionError),
}

impl Cost {
    /// That of filling a halo in place.
    pub fn of_halo(
        halo: &Halo,
        element_bytes: usize,
        machine: &Machine,
    ) -> Result<Self, CostError> {
        /// Finding a box of the halo, in units of the work of writing a step.
        const BOX_WORK: usize = 64;
        let grid = countable(halo.partition().grid())?;
        let tuning = machine.tuning(grid.ranks());
        survey::survey(grid.ranks(), machine, |rank| {
            let movement = halo.exchange(rank, element_bytes, true)?;
            let boxes = movement.keeps.len()
                + movement.sends.iter().map(|(_, boxes)| boxes.len()).sum::<usize>();
            let mut tally = Tally::default();
            tally.add_plan(
                &movement.plan(&grid.rings(rank, tuning, &Default::default())),
                1,
                machine.is_far_from(rank),
            );
            tally.work += boxes * (BOX_WORK + boxes) + grid.extents().iter().sum::<usize>();
            Ok(tally)
        })
    }
}

fn countable(grid: &Grid) -> Result<&Grid, CostError> {
    match grid.ranks() {
        ..=MAX_RANKS => Ok(grid),
        _ => Err(CostError::TooManyRanks(grid.clone())),
    }
}
