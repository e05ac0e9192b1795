//! What every collective shares: a call is served, fails, or is passed on.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libmpi::{Comm, Mpi};

use crate::communicators::{self, Served};
use crate::failure::{Failure, Result};
use crate::given::Given;
use crate::process::Process;
use crate::report::{Collective, Outcome, Reason, say};

/// Why a call was not served.
pub enum Stop {
    PassOn(Reason),
    Fail(Failure),
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Fail(error.into())
    }
}

/// Runs `body` on ringfold's side of `comm`. Gives the code to return to the program, or `None`
/// for a call that the next library must take.
///
/// # Safety
/// As MPI demands, no other thread may be in a collective on `comm`, or free it.
#[inline]
pub unsafe fn serve(
    process: &Process,
    collective: Collective,
    comm: Given<Comm>,
    body: impl FnOnce(&mut Served) -> Result<(), Stop>,
) -> Option<c_int> {
    // SAFETY: the caller's promise keeps the communicator alive and to this thread.
    match contain(|| body(unsafe { communicators::find(process, comm)?.as_mut() })) {
        Ok(()) => {
            process.count(collective, Outcome::Served);
            Some(0)
        }
        Err(stop) => conclude(process, collective, comm, stop),
    }
}

/// Turns a panic into a failure.
#[inline]
pub fn contain<T, E: From<Failure>>(body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(Failure::Panic.into()))
}

/// Explains a failure of `function`, and gives it to `comm`'s error handler. If that returns, so
/// does this, with the code.
pub fn raise(mpi: &Mpi, function: &str, comm: Comm, failure: &Failure) -> c_int {
    say(format_args!("{function}: {failure}"));
    if let Failure::Raised(libmpi::Error::Call { code, .. }) = failure {
        return *code;
    }
    let code = mpi.abi().error_code(failure.class());
    mpi.raise(comm, code);
    code
}

#[cold]
fn conclude(
    process: &Process,
    collective: Collective,
    comm: Given<Comm>,
    stop: Stop,
) -> Option<c_int> {
    match stop {
        Stop::PassOn(reason) => {
            process.count(collective, Outcome::PassedOn(reason));
            None
        }
        Stop::Fail(failure) => {
            process.count(collective, Outcome::Failed);
            Some(raise(process.mpi, collective.name(), comm.resolve(process.mpi), &failure))
        }
    }
}
