//! Processor grids: which ranks form a ring along each dimension.

mod grid;

pub use grid::{Grid, GridError};
