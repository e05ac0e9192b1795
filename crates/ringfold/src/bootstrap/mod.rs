//! How ranks find each other. All of this ends in a `Context` or a `Group`.

pub(crate) mod future;
pub(crate) mod mpi;
mod node;
pub(crate) mod set_up;
pub(crate) mod sharing;
pub(crate) mod split;
pub(crate) mod threads;
