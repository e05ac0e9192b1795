//! Fast, bitwise reproducible collectives.
//!
//! Every rank holds a [`Communicator`], and all make the same calls on it in the same order. A sum
//! depends on its inputs, the processor [`Grid`] and the [`Rule`]: never on timing, placement,
//! transport, instruction set or the caller's floating-point mode.
//!
//! ```
//! use ringfold::{Communicator, Op, Settings};
//!
//! std::thread::scope(|scope| {
//!     for mut comm in Communicator::threads(3, &Settings::default()).unwrap() {
//!         scope.spawn(move || {
//!             let mut values = [comm.rank() as f64, 0.5];
//!             comm.all_reduce_in_place(&mut values, Op::Sum).unwrap();
//!             assert_eq!(values, [3.0, 1.5]);
//!         });
//!     }
//! });
//! ```
//!
//! Ranks are threads, as here, or the processes of an MPI job: see [`mpi`].

mod api;
mod bootstrap;
mod call;
mod engine;
mod error;
#[doc(hidden)]
pub mod raw;
mod settings;
mod support;

pub use api::buffer::{InPlace, Input, Output};
pub use api::call::Call;
pub use api::communicator::{Communicator, Monitor};
pub use api::mpi;
pub use api::operation::{Operation, Reducer, Shares};
pub use api::persistent::Persistent;
pub use api::registration::Registration;
pub use api::running::Refusal;
pub use api::terms::{Summable, Terms};
pub use api::transfer::Transfer;
pub use bootstrap::sharing::Sharing;
pub use cartesian::{
    Grid, GridError, Halo, Indices, Part, Partition, PartitionError, Procs, Spread, parse_extents,
};
pub use device::{Stream, placement};
pub use engine::request::Request;
pub use error::{Error, ErrorKind, MAX_THREADS, Result};
pub use num_complex::Complex;
pub use ring_core::{
    Accumulator, Arithmetic, Collective, Combine, Corruption, Edge, Element, Error as EngineError,
    LocalSum, Located, Network, Op, Rank, Real, Reduction, Rule, Site, Transit, Type, bf16, f16,
};
pub use settings::{Settings, Transport};
use support::{lock, say};
pub use transport::{Ticket, Wire};
