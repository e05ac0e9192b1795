//! What every collective shares: a call is served, fails, or is passed on.

use std::ffi::c_int;

use libmpi::{Comm, Registry};
use ringfold::Communicator;

use crate::arguments::{Arguments, Call, Exposure, Member};
use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::{Failure, Halt, Result, Stop, contain, raise};
use crate::holds::Hold;
use crate::observer::{Observed, Observer};
use crate::process::Process;
use crate::report::{Function, Outcome, Reason};
use crate::requests::{self, State, Work};
use crate::{background, hazard, meeting};

/// When a call runs, and where its request goes.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    NonBlocking(*mut u8),
    Persistent(*mut u8),
}

/// A call that is under way, if it is observed.
#[derive(Default)]
pub struct Pending(Option<Box<Observed>>);

/// Makes a call on ringfold's side of `comm`. Gives the code to return to the program, unless the next
/// library must take the call.
///
/// An export that has its own `call` gets a copy of this, with its constants folded in.
///
/// # Safety
/// As for the MPI function. Unless `comm` has one rank, no other thread may be in a collective on it.
#[inline(always)]
pub unsafe fn serve<A: Arguments>(
    process: &'static Process,
    comm: Comm,
    call: impl Fn() -> (Function, Form, A) + Copy,
) -> Result<c_int, Pending> {
    let (mpi, mut pending) = (process.mpi, Pending::default());
    let outcome = contain(
        #[inline(always)]
        // SAFETY: the caller's promise, which keeps the communicator alive.
        || unsafe {
            let (function, form, arguments) = call();
            if let Some(observer) = &process.observer {
                pending.begin(process, observer, comm, call)?;
            }
            let Some(known) = COMMUNICATORS.get(comm.into_raw()) else {
                return Err(Halt::from(process.why_unserved(comm)));
            };
            let engine = form.engine(known)?;
            if mpi.is_revoked(comm) {
                return Err(Failure::Revoked.into());
            }
            let member =
                move || Member { mpi, comm, known, rank: engine.rank(), ranks: engine.size() };
            arguments.key(
                &member(),
                #[inline(always)]
                |key, addresses| {
                    let front = Call(key, move || (call().2, member()));
                    let (place, state, work) = match form {
                        Form::Blocking => return engine.execute(&front, addresses),
                        Form::NonBlocking(place) | Form::Persistent(place) if place.is_null() => {
                            return Err(Failure::NullRequest.into());
                        }
                        Form::NonBlocking(place) => {
                            let state = State::Running(engine.launch(&front, addresses)?);
                            (place, state, Work::Once(Registry::<Known>::share(known)))
                        }
                        Form::Persistent(place) => {
                            let twin = known.twin()?.into();
                            (
                                place,
                                State::Inactive,
                                Work::Persistent(twin, engine.compile(front)?, addresses),
                            )
                        }
                    };
                    let (_hold, observed) =
                        (arguments.applied(mpi).map(|it| Hold::new(mpi, it)), pending.0.take());
                    Ok(requests::Call { mpi, function, comm, state, work, _hold, observed }
                        .issue(place)?)
                },
            )
        },
    );
    match outcome {
        Ok(()) => {
            pending.0.into_iter().for_each(end);
            Ok(0)
        }
        Err(stop) => {
            let (function, form, arguments) = call();
            // SAFETY: the caller's promise.
            unsafe {
                pending.conclude(process, (function, form), comm, arguments.exposure(mpi), stop)
            }
        }
    }
}

/// As [`serve`], in one copy for all the exports of a family.
///
/// # Safety
/// As there.
#[inline(never)]
pub unsafe fn serve_in_common<A: Arguments>(
    process: &'static Process,
    comm: Comm,
    call: &(Function, Form, A),
) -> Result<c_int, Pending> {
    // SAFETY: the caller's promise.
    unsafe { serve(process, comm, move || *call) }
}

impl Form {
    #[inline(always)]
    fn engine(self, known: &Known) -> Result<&Communicator, Stop> {
        if matches!(self, Self::NonBlocking(_)) { known.engine_beside() } else { known.engine() }
    }
}

impl Pending {
    /// Has the `vendor` take the call, and gives its code.
    ///
    /// # Safety
    /// As for [`serve`].
    pub unsafe fn pass_on(
        self,
        &Process { mpi, .. }: &Process,
        (function, form, comm): (Function, Form, Comm),
        vendor: impl FnOnce() -> Result<c_int>,
    ) -> Result<c_int> {
        let code = background::during(vendor);
        let Some(observed) = self.0 else { return code };
        let (place, state) = match (&code, form) {
            (Ok(0), Form::NonBlocking(place)) => (place, State::WithVendor),
            (Ok(0), Form::Persistent(place)) => (place, State::Inactive),
            _ => {
                end(observed);
                return code;
            }
        };
        // SAFETY: the vendor has just put a request there.
        unsafe {
            let request = libmpi::Request::from_raw(mpi.abi().handle_at(place, 0));
            let work =
                Work::Vendors { request, is_persistent: matches!(form, Form::Persistent(_)) };
            requests::Call {
                mpi,
                function,
                comm,
                state,
                work,
                _hold: None,
                observed: Some(observed),
            }
            .issue(place)?;
        }
        code
    }

    #[cold]
    unsafe fn begin<A: Arguments>(
        &mut self,
        process: &Process,
        observer: &'static Observer,
        comm: Comm,
        call: impl Fn() -> (Function, Form, A),
    ) -> Result<()> {
        let (function, form, arguments) = call();
        let is_persistent = matches!(form, Form::Persistent(_));
        let observed = self.0.insert(observer.observe(function).into());
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(known) = COMMUNICATORS.get(comm.into_raw()) {
                observer.describe(observed, process.mpi, (known, is_persistent), &arguments)?;
            }
            if is_persistent { Ok(()) } else { observed.begin() }
        }
    }

    #[cold]
    unsafe fn conclude(
        mut self,
        process: &Process,
        (function, form): (Function, Form),
        comm: Comm,
        exposure: Exposure,
        Halt(stop): Halt,
    ) -> Result<c_int, Self> {
        let verdict = match *stop {
            Stop::PassOn(reason) => contain(|| {
                hazard::vet(process.mpi, process.settings()?, (function, reason), comm, exposure)?;
                if matches!(
                    (form, reason),
                    (Form::Blocking, Reason::Intercommunicator | Reason::OtherJob | Reason::Unseen)
                ) && process.has_blind_spots()
                {
                    meeting::on(process, comm)?;
                }
                Ok(reason)
            }),
            Stop::Fail(failure) => {
                // Other ranks may be carrying the call out, so it counts.
                // SAFETY: the caller's promise.
                let known = unsafe { COMMUNICATORS.get(comm.into_raw()) };
                let known = known.filter(|_| !matches!(form, Form::Persistent(_)));
                known.and_then(|known| form.engine(known).ok()).inspect(|engine| engine.forgo());
                Err(failure)
            }
        };
        let outcome = verdict.as_ref().map_or(Outcome::Failed, |&why| Outcome::PassedOn(why));
        self.0.iter_mut().for_each(|observed| observed.outcome = outcome);
        let Err(failure) = verdict else { return Err(self) };
        self.0.into_iter().for_each(end);
        Ok(raise(process.mpi, function, comm, &failure))
    }
}

/// Ends a call in the function that has begun it.
#[cold]
fn end(mut observed: Box<Observed>) {
    observed.pause();
    // SAFETY: that has yet to return.
    unsafe { observed.end() };
}
