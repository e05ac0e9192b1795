//! What a call is, apart from any communicator or address.

mod args;
mod extents;
mod front;

pub use args::Args;
pub use extents::Extent;
pub use front::{Front, Keepsake, Key};

/// The addresses of a call's input and output. The input is only read.
pub type Addresses = [*mut u8; 2];
