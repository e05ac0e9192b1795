//! `libringfold_mpi.so`: preload it, and ringfold serves an unmodified program's MPI collectives.
//!
//! A call enters through `exports`, as one of three families of `arguments`: `reducing`, `moving` or
//! `exchanging`. Those become the engine's `Args`, with what `datatypes` knows of their layout. `call` holds what all share:
//! a call is served on its entry in `communicators`, fails through the error handler, or goes unchanged
//! to the next library, once `hazard` has had a look at it. Either way, the `observer` may take note of it.
//!
//! A call that does not block gets one of the `requests`, which `completion` finds among the vendor's. It goes on
//! inside any other MPI call: one that would block polls instead or, if it is collective, follows a `meeting`. The few
//! that can do neither leave it to the `background`.
//!
//! A call on types that have been used before allocates nothing and asks MPI nothing. No lock is ever
//! held across a call to MPI, whose callbacks come back here.

mod arguments;
mod arrears;
mod background;
mod bypass;
mod call;
mod communicators;
mod completion;
mod counts;
mod datatypes;
mod exchanging;
mod exports;
mod failure;
mod hazard;
mod holds;
mod homes;
mod local_op;
mod meeting;
mod moving;
mod observer;
mod process;
mod recording;
mod reducer;
mod reducing;
mod report;
mod requests;
