//! Processor grids, and the arrays that their ranks share.

mod grid;
mod halo;
mod partition;

pub use grid::{Grid, GridError};
pub use halo::Halo;
pub use partition::{Part, Partition, PartitionError, Spread};
pub use ring_core::Indices;
