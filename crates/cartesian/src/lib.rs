//! Processor grids, the arrays that their ranks share, and what a call on them costs.

pub mod cost;
mod grid;
mod halo;
mod partition;
mod procs;

pub use grid::{Grid, GridError, parse_extents};
pub use halo::Halo;
pub use partition::{Dimension, Part, Partition, PartitionError, Spread};
pub use procs::Procs;
pub use ring_core::Indices;
