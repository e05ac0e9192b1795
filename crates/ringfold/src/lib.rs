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

mod buffer;
mod call;
mod collectives;
mod communicator;
mod error;
mod exact;
mod front;
mod gpu;
mod group;
mod meeting;
pub mod mpi;
mod node;
mod operation;
mod plans;
mod recording;
mod repeat;
mod request;
mod run;
mod set_up;
mod settings;
mod sharing;
mod site;
mod split;
mod threads;
mod transfer;
mod waiting;
mod watch;
mod workspace;

pub use buffer::{InPlace, Input, Output};
pub use call::Call;
pub use cartesian::{
    Grid, GridError, Halo, Indices, Part, Partition, PartitionError, Spread, parse_extents,
};
pub use collectives::Refusal;
pub use communicator::{Communicator, Monitor};
pub use device::{Stream, placement};
pub use error::{Error, ErrorKind, Result};
pub use exact::Summable;
pub use num_complex::Complex;
pub use operation::{Operation, Reducer, Shares};
pub use request::Request;
pub use ring_core::{
    Accumulator, Arithmetic, Collective, Combine, Element, Error as EngineError, LocalSum, Located,
    Op, Rank, Real, Reduction, Rule, Transit, Type, bf16, f16,
};
pub use settings::{Procs, Settings, Transport};
pub use sharing::Sharing;
pub use threads::MAX_THREADS;
pub use transfer::Transfer;
pub use transport::{Ticket, Wire};

/// Writes one line to standard error, in one piece, since all ranks of a job share that.
fn say(message: std::fmt::Arguments<'_>) {
    use std::io::Write;
    std::io::stderr().write_all(format!("ringfold: {message}\n").as_bytes()).ok();
}
