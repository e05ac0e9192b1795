//! `libringfold_mpi.so`: preload it, and ringfold serves an unmodified program's MPI collectives.
//!
//! A call enters through `exports`, as one of two families of `arguments`: `reducing` or `moving`. Those
//! become the engine's `Args`, with what `datatypes` knows of their layout. `call` holds what all share:
//! a call is served on its entry in `communicators`, fails through the error handler, or goes unchanged
//! to the next library, once `hazard` has had a look at it. Either way, `recording` may digest its data.
//!
//! A call on types that have been used before allocates nothing and asks MPI nothing. No lock is ever
//! held across a call to MPI, whose callbacks come back here.

mod arguments;
mod bypass;
mod call;
mod communicators;
mod counts;
mod datatypes;
mod exports;
mod failure;
mod hazard;
mod homes;
mod local_op;
mod moving;
mod process;
mod recording;
mod reducer;
mod reducing;
mod report;
