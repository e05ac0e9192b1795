//! All that a front needs, beyond the names that any program uses: it turns its own arguments into
//! [`Args`] and [`Addresses`], and has a [`Communicator`](crate::Communicator) `execute` or `launch` them.
//!
//! This is the interface between ringfold's own crates, and may change in any release.

pub use ring_core::{Layout, Overlap, Pack};
pub use transport::Name;

pub use crate::call::{Addresses, Args};
pub use crate::engine::record::Recorded;
