//! What every collective shares: a call is served, fails, or is passed on.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libmpi::{Comm, Mpi};
use ringfold::Collective;

use crate::communicators::{self, Served};
use crate::failure::{Failure, Result};
use crate::footprint::Recordable;
use crate::hazard::{self, Exposure};
use crate::process::Process;
use crate::recording::Pending;
use crate::report::{Function, Outcome, Reason, say};

/// The program's arguments to a collective, with C's special pointers.
pub trait Arguments: Recordable {
    /// Carries the call out.
    ///
    /// # Safety
    /// As for the MPI function.
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()>;

    /// What the vendor would be handed.
    fn exposure(&self, mpi: &Mpi) -> Exposure;

    /// The collective, and its root if it has one.
    fn rooted(&self) -> (Collective, c_int);
}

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

/// Runs a call on ringfold's side of `comm`, unless its `form` is a reason to pass it on. Gives the
/// code to return to the program, or the entry of a call that the next library must take.
///
/// # Safety
/// As for the MPI function. Unless `comm` has one rank, no other thread may be in a collective on it.
#[inline]
pub unsafe fn serve(
    process: &Process,
    (function, form): (Function, Option<Reason>),
    comm: Comm,
    arguments: &impl Arguments,
) -> Result<c_int, Pending> {
    // SAFETY: the caller's promise.
    let outcome = unsafe {
        if process.is_observed {
            return serve_observed(process, (function, form), comm, arguments);
        }
        contain(|| attempt(process, form, comm, arguments))
    };
    let Err(stop) = outcome else { return Ok(0) };
    // SAFETY: the caller's promise.
    unsafe { conclude(process, function, comm, arguments.exposure(process.mpi), stop) }
        .ok_or_else(Pending::default)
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

/// # Safety
/// As for [`serve`].
#[inline(always)]
unsafe fn attempt(
    process: &Process,
    form: Option<Reason>,
    comm: Comm,
    arguments: &impl Arguments,
) -> Result<(), Stop> {
    match form {
        Some(reason) => Err(Stop::PassOn(reason)),
        // SAFETY: the caller's promise, which keeps the communicator alive and to this thread.
        None => unsafe {
            Ok(arguments.run(process.mpi, communicators::find(process, comm)?.as_mut())?)
        },
    }
}

/// [`serve`] in a process that counts or records its calls.
///
/// # Safety
/// As for that.
#[cold]
#[inline(never)]
unsafe fn serve_observed(
    process: &Process,
    (function, form): (Function, Option<Reason>),
    comm: Comm,
    arguments: &impl Arguments,
) -> Result<c_int, Pending> {
    let mut pending = Pending::default();
    // SAFETY: the caller's promise.
    let outcome = contain(|| unsafe {
        if let Some(recording) = &process.recording {
            pending = recording.begin((function, form), comm, arguments)?;
        }
        attempt(
            process,
            process.is_watching().then_some(Reason::Watching).or(form),
            comm,
            arguments,
        )
    });
    if let Err(stop) = outcome {
        // SAFETY: the caller's promise.
        return unsafe { conclude(process, function, comm, arguments.exposure(process.mpi), stop) }
            .ok_or(pending);
    }
    process.count(function, Outcome::Served);
    pending.end();
    Ok(0)
}

/// # Safety
/// As for [`serve`].
#[cold]
unsafe fn conclude(
    process: &Process,
    function: Function,
    comm: Comm,
    exposure: Exposure,
    stop: Stop,
) -> Option<c_int> {
    let verdict = match stop {
        Stop::PassOn(reason) => {
            contain(|| hazard::vet(process, function, reason, comm, exposure)).map(|()| reason)
        }
        Stop::Fail(failure) => {
            // SAFETY: the caller's promise.
            unsafe { communicators::forgo(comm) };
            Err(failure)
        }
    };
    process
        .count(function, verdict.as_ref().map_or(Outcome::Failed, |&why| Outcome::PassedOn(why)));
    verdict.err().map(|failure| raise(process.mpi, function, comm, &failure))
}
