//! What a call is, apart from any communicator or address.

mod args;
mod extents;

pub use args::Args;
pub(crate) use extents::Extent;

/// The addresses of a call's input and output. The input is only read.
pub type Addresses = [*mut u8; 2];
