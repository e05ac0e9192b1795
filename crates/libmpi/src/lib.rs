//! The job's own MPI library, bound at run time.
//!
//! Code that links one MPI crashes under another, so this crate links none. It finds the library
//! that the process has loaded and speaks its [`Abi`]. It calls that library's own `PMPI_`
//! functions, and so reaches the vendor whatever is preloaded.
//!
//! MPI trusts its handles. So making one from a number is unsafe, and so is ending its life.

#[macro_use]
mod raw;

mod abi;
mod attribute;
mod collectives;
mod comm;
mod datatype;
mod error;
mod group;
mod launch;
mod layout;
mod library;
mod message;
mod named;
mod narrowing;
mod packed;
mod progress;
mod reduce;
mod registry;
mod static_mpi;
mod status;
pub mod symbol;
mod topology;
mod type_map;

pub use abi::{Abi, UNDEFINED};
pub use comm::Duplicate;
pub use datatype::Bounds;
pub use error::{Error, ErrorClass, Result};
pub use launch::{Launch, Serves};
pub use library::Mpi;
pub use named::{Family, Named, NamedOp};
pub use narrowing::Narrowing;
pub use packed::Packed;
pub use registry::Registry;
use ring_core::lock;
pub use static_mpi::StaticMpi;
pub use status::{Status, Statuses};
pub use topology::Neighbours;
pub use type_map::TypeMap;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(usize);

        impl $name {
            /// The handle that is a pointer, or a zero-extended `int` (see [`Abi::handle`]).
            ///
            /// # Safety
            /// It must be the loaded library's, and null or live whenever it is used.
            #[inline]
            pub unsafe fn from_raw(handle: usize) -> Self {
                Self(handle)
            }

            /// The inverse of [`from_raw`](Self::from_raw).
            #[inline]
            pub fn into_raw(self) -> usize {
                self.0
            }
        }
    )*};
}

handles! {
    /// An `MPI_Comm`.
    #[derive(Clone, Copy)]
    Comm;
    /// An `MPI_Datatype`.
    #[derive(Clone, Copy)]
    Datatype;
    /// An `MPI_Op`.
    #[derive(Clone, Copy)]
    Op;
    /// An `MPI_Request`.
    Request;
}
