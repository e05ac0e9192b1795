//! `libringfold_mpi.so`: preload it, and ringfold serves an unmodified program's MPI collectives.
//!
//! A call enters through `exports`, finds its ringfold communicator in `communicators`, and runs as
//! one of the two families: `reducing`, by a `recipe`, or `moving`. `call` holds what they share: a
//! call is served, fails through the communicator's error handler, or goes unchanged to the next
//! library in the preload chain, once `hazard` has had a look at it. Either way, `recording`
//! may digest its `footprint` before and after.
//!
//! A repeated call on dense data, with no op or a built-in one, takes no lock, allocates nothing
//! and asks MPI nothing. No lock is ever held across a call to MPI, whose callbacks come back here.

mod binary128;
mod bypass;
mod call;
mod communicators;
mod counts;
mod datatypes;
mod element;
mod exports;
mod failure;
mod footprint;
mod hazard;
mod local_op;
mod moving;
mod packer;
mod process;
mod recent;
mod recipe;
mod recording;
mod reducing;
mod report;
mod scratch;
mod soft_float;
mod staging;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No update under these locks can be left half done, so a panic poisons nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
