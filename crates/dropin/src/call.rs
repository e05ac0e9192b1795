//! What every collective shares: a call is served, fails, or is passed on.

use std::ffi::c_int;

use libmpi::Comm;
use ringfold::raw::Recorded;

use crate::arguments::{Arguments, Call, Exposure, Member};
use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::{Failure, Halt, Result, Stop, contain, raise};
use crate::hazard;
use crate::process::Process;
use crate::recording::Recording;
use crate::report::{Function, Outcome, Reason};

/// The entry of a call that is under way, if it has one.
#[derive(Default)]
pub struct Pending(Option<Box<Recorded>>);

/// Runs a call on ringfold's side of `comm`, unless its `form` is a reason to pass it on. Gives the
/// code to return to the program, or the entry of a call that the next library must take.
///
/// Each export has its own `call`, so it gets a copy of this with its constants folded in.
///
/// # Safety
/// As for the MPI function. Unless `comm` has one rank, no other thread may be in a collective on it.
#[inline(always)]
pub unsafe fn serve<A: Arguments>(
    process: &Process,
    comm: Comm,
    call: impl Fn() -> (Function, Option<Reason>, A) + Copy,
) -> Result<c_int, Pending> {
    let mut pending = Pending::default();
    let outcome = contain(
        #[inline(always)]
        // SAFETY: the caller's promise, which keeps the communicator alive.
        || unsafe {
            let (function, form, arguments) = call();
            let Some(known) = COMMUNICATORS.get(comm.into_raw()) else {
                return Err(Halt::from(process.why_unserved(form, comm)));
            };
            if let Some(recording) = &process.recording {
                pending = Pending::begin(recording, (function, form), known, call().2)?;
            }
            let engine = if form.is_none() {
                known.engine()?
            } else {
                return Err(process.why_unserved(form, comm).into());
            };
            let member = move || Member {
                mpi: process.mpi,
                comm,
                rank: engine.rank(),
                ranks: engine.size(),
            };
            arguments.key(
                &member(),
                #[inline(always)]
                |key, addresses| {
                    engine.execute(&Call(key, move || (call().2, member())), addresses)
                },
            )
        },
    );
    let function = call().0;
    match outcome {
        Ok(()) => {
            process.count(function, Outcome::Served);
            Ok(pending.after(|| 0))
        }
        Err(stop) => {
            let exposure = call().2.exposure(process.mpi);
            // SAFETY: the caller's promise.
            unsafe { conclude(process, function, comm, exposure, stop) }.ok_or(pending)
        }
    }
}

impl Pending {
    /// # Safety
    /// As for [`serve`].
    #[cold]
    unsafe fn begin(
        recording: &Recording,
        call: (Function, Option<Reason>),
        known: &Known,
        arguments: impl Arguments,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { recording.begin(call, known, &arguments) }?.map(Box::new)))
    }

    /// Has the call carried out, and then writes the entry.
    #[inline(always)]
    pub fn after<T>(self, call: impl FnOnce() -> T) -> T {
        let result = call();
        if let Some(recorded) = self.0 {
            end(recorded);
        }
        result
    }
}

#[cold]
fn end(recorded: Box<Recorded>) {
    // SAFETY: the program's call, for which `serve` had a promise, has yet to return.
    let _ = contain::<_, Failure>(|| Ok(unsafe { recorded.end() }?));
}

/// # Safety
/// As for [`serve`].
#[cold]
unsafe fn conclude(
    process: &Process,
    function: Function,
    comm: Comm,
    exposure: Exposure,
    Halt(stop): Halt,
) -> Option<c_int> {
    let verdict = match *stop {
        Stop::PassOn(reason) => contain(|| {
            hazard::vet(process.mpi, process.settings()?, (function, reason), comm, exposure)
        })
        .map(|()| reason),
        Stop::Fail(failure) => {
            // Other ranks may be carrying the call out, so it counts.
            // SAFETY: the caller's promise.
            unsafe { COMMUNICATORS.get(comm.into_raw()) }
                .and_then(|known| known.engine().ok())
                .inspect(|engine| engine.forgo());
            Err(failure)
        }
    };
    process
        .count(function, verdict.as_ref().map_or(Outcome::Failed, |&why| Outcome::PassedOn(why)));
    verdict.err().map(|failure| raise(process.mpi, function, comm, &failure))
}
