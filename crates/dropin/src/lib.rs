//! `libringfold_mpi.so`: preload it, and ringfold serves an unmodified program's `MPI_Allreduce`.
//!
//! A call enters through `exports`, finds its ringfold communicator in `communicators` and its
//! way of reducing in `recipe`, and runs in the module named after it. `call` holds what every
//! collective shares: a call is served, fails through the communicator's error handler, or goes
//! unchanged to the next library in the preload chain.
//!
//! A repeated call on dense data with a built-in op takes no lock, allocates nothing and asks MPI
//! nothing. No lock is ever held across a call to MPI, whose callbacks come back here.

mod all_reduce;
mod call;
mod communicators;
mod datatypes;
mod element;
mod exports;
mod failure;
mod given;
mod local_op;
mod process;
mod recent;
mod recipe;
mod report;
mod scratch;
mod staging;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No update under these locks can be left half done, so a panic poisons nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
