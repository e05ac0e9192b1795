//! The job's own MPI library, bound at run time.
//!
//! Code that links one MPI crashes under another, so this crate links none. It finds the library
//! that the process has loaded and speaks its [`Abi`]. It always calls the `PMPI_` names, which
//! reach the vendor whatever is preloaded.
//!
//! Handles are trusted, as in C: MPI may or may not notice one that is not live.

// Every ABI's handles travel as one word. MPICH's `int` is then the word's first four bytes.
#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("libmpi needs a 64-bit little-endian target");

#[macro_use]
mod raw;

mod abi;
mod attribute;
mod collectives;
mod comm;
mod datatype;
mod error;
mod library;
mod message;
mod named;
mod reduce;
pub mod symbol;
mod type_map;

pub use abi::Abi;
pub use collectives::Collective;
pub use comm::Duplicate;
pub use datatype::{Bounds, Origin};
pub use error::{Error, ErrorClass, Result};
pub use library::Mpi;
pub use named::{Family, Named, NamedOp};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub usize);
    )*};
}

handles! {
    /// An `MPI_Comm`: a pointer, or a zero-extended `int` (see [`Abi::handle`]).
    Comm;
    /// An `MPI_Datatype`.
    Datatype;
    /// An `MPI_Op`.
    Op;
    /// An `MPI_Request`.
    Request;
}
