//! Processor grids.
