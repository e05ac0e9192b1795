//! The safe Rust interface.

pub(crate) mod buffer;
pub(crate) mod call;
pub(crate) mod collectives;
pub(crate) mod communicator;
mod create;
pub(crate) mod exact;
#[cfg(test)]
mod gpu_tests;
pub mod mpi;
pub(crate) mod operation;
#[cfg(test)]
mod stall_tests;
pub(crate) mod transfer;
