//! The safe Rust interface.

pub(crate) mod buffer;
pub(crate) mod call;
mod collectives;
pub(crate) mod communicator;
mod create;
mod enqueue;
pub(crate) mod exact;
pub mod mpi;
pub(crate) mod operation;
pub(crate) mod persistent;
pub(crate) mod registration;
pub(crate) mod running;
#[cfg(test)]
mod stall_tests;
pub(crate) mod terms;
pub(crate) mod transfer;
