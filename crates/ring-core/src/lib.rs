//! Deterministic ring schedules, their executor and the CPU kernels.
//!
//! A [`Schedule`] describes one rank's part in a collective and writes it down as a [`Plan`]. The
//! [`Executor`] runs any plan over any [`SendRecv`], in any [`Memory`]. Nothing here knows of MPI,
//! of GPUs or of the environment.
//!
//! | Word | Meaning |
//! |---|---|
//! | rank | a member of the communicator, numbered row-major on its grid |
//! | position | a rank's index within one ring |
//! | team | the members of a wide ring, or of a node, that exchange data first: at most 8 |
//! | rail | one member of each team, among which a part then moves |
//! | chunk | the share of a vector that one rank or position owns, in elements |
//! | segment | the part of a chunk that travels as one message, in bytes |
//! | slice | the part of a window that moves through the phases of a long call as one |
//! | window | the part of a call that fits the scratch space at once |
//! | sprint | a run of ops that need no slot of the transport's, and no part of a message |

// Every other crate counts on this: for MPI's handles, the layout of records, and the format of `long double`.
#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_pointer_width = "64",
    target_endian = "little"
)))]
compile_error!(
    "ringfold runs only on x86-64 and little-endian aarch64: its bits depend on setting the processor's \
     floating-point mode, and it does not know how to on this one"
);

mod element;
mod error;
mod exact;
mod executor;
pub mod fault;
mod fingerprint;
mod host;
mod layout;
mod lowering;
mod memory;
pub mod names;
mod network;
pub mod plan;
mod program;
mod reduction;
mod schedule;
mod send_recv;
mod signature;
mod soft;
mod strided;
mod topology;
mod tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use element::{Element, Located, Type};
pub use error::{Corruption, Error, Result, Site};
pub use exact::{Accumulator, LocalSum, Real, Total};
pub use executor::{Buffers, Executor, Sprint};
pub use fingerprint::Fingerprint;
pub use half::{bf16, f16};
pub use host::{
    AlignedBytes, Host, LINE_BYTES, Stores, VastStores, Working, copy_bytes, copy_short, prefetch,
    stream_bytes,
};
pub use layout::{Layout, Runs};
pub use lowering::{Lowering, Overlap};
pub use memory::{Certify, Forms, Memory, Operand, Packed, partial_bytes};
pub use network::{Network, NetworkError};
pub use plan::Plan;
pub use reduction::{Arithmetic, Builtin, Combine, Exactness, Op, Reduction, Rule};
pub use schedule::{Collective, Edge, MOST_UNDECIDED, Movement, Schedule, Transit};
pub use send_recv::{Collected, IN_FLIGHT, PACKET_BYTES, SendRecv};
pub use signature::{Purpose, Signature};
pub use soft::SoftFloat;
pub use strided::{Axis, Indices, MAX_DIMENSIONS, Patch, Strided};
pub use topology::{MAX_RANKS, Placement, Topology};
pub use tuning::{LinkCosts, Tuning};

/// A member of a communicator.
pub type Rank = usize;

/// Locks a mutex under which no update can be left half done, so that a panic poisons nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
