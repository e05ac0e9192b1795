//! The requests of calls that do not block.
//!
//! Each is a real request of the vendor's, so it has a Fortran handle and may lie in any array. But it is a
//! persistent receive that is never started: to the vendor it is inactive, and it costs nothing to use again.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libmpi::{Comm, Mpi, Registry};
use ringfold::Request;
use ringfold::raw::{Addresses, Prepared, SpinLock, is_busy, wait_until};

use crate::background;
use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::{Failure, Result, raise};
use crate::holds::Hold;
use crate::observer::Observed;
use crate::report::{Function, Outcome};

static SLOTS: Registry<Slot> = Registry::new();
/// The handles that are not in use. Absent unless they can be those of `MPI_COMM_SELF`.
static SPARE: SpinLock<Option<Vec<usize>>> = SpinLock::new(None);
/// The calls that the program has started and not yet seen end, and those that it may start.
static ACTIVE: AtomicUsize = AtomicUsize::new(0);
static PERSISTENT: AtomicUsize = AtomicUsize::new(0);

/// A handle's call, while it has one.
struct Slot(UnsafeCell<Option<Call>>);

// SAFETY: MPI lets one thread at a time use a request, and any thread use its buffers.
unsafe impl Sync for Slot {}
// SAFETY: as above.
unsafe impl Send for Slot {}

pub struct Call {
    pub mpi: &'static Mpi,
    pub function: Function,
    pub comm: Comm,
    pub state: State,
    pub work: Work,
    pub _hold: Option<Hold>,
    pub observed: Option<Box<Observed>>,
}

pub enum State {
    Inactive,
    Running(Request<()>),
    WithVendor,
    Ended(Result<(), Box<Failure>>),
}

pub enum Work {
    /// The program may free the communicator meanwhile.
    Once(#[expect(dead_code)] Arc<Known>),
    /// Ranks may start these in any order, so each has a twin of its communicator.
    Persistent(Box<Known>, Prepared, Addresses),
    /// It has been passed on, and is followed only to be observed.
    Vendors { request: libmpi::Request, is_persistent: bool },
}

/// Whether a completion call may be given the request of one.
#[inline(always)]
pub fn are_active() -> bool {
    ACTIVE.load(Relaxed) > 0
}

/// Whether any other function may.
#[inline(always)]
pub fn exist() -> bool {
    are_active() || PERSISTENT.load(Relaxed) > 0
}

/// Says whether handles may be kept for later calls. Those that have been are freed.
pub fn keep_spares(mpi: &Mpi, keeps: bool) {
    let spare = std::mem::replace(&mut *SPARE.lock(), keeps.then(Vec::new));
    spare.into_iter().flatten().for_each(|handle| discard(mpi, handle));
}

/// The call of a `handle`, unless that is the vendor's own.
///
/// # Safety
/// The program must be passing the handle to MPI. The call may be used until it is [retired](retire).
#[inline]
pub unsafe fn find<'a>(handle: usize) -> Option<&'a mut Call> {
    // SAFETY: the caller's promise.
    unsafe { (*SLOTS.get(handle)?.0.get()).as_mut() }
}

/// Drops the call of the handle at a `place`, and makes that null.
///
/// # Safety
/// It must have one, which is not running.
#[inline]
pub unsafe fn retire(mpi: &Mpi, place: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        let handle = mpi.abi().handle_at(place, 0);
        mpi.abi().write_handle(place.cast(), mpi.null_request());
        SLOTS.get(handle).inspect(|slot| *slot.0.get() = None);
        if SPARE.lock().as_mut().map(|spare| spare.push(handle)).is_none() {
            discard(mpi, handle);
        }
    }
}

impl Call {
    /// Gives the program a request for it, at a `place`.
    ///
    /// # Safety
    /// That must have room for a handle.
    #[inline]
    pub unsafe fn issue(mut self, place: *mut u8) -> Result<()> {
        let (mpi, spare) = (self.mpi, SPARE.lock().as_mut().map(Vec::pop));
        let handle = match spare {
            Some(Some(handle)) => handle,
            Some(None) => make(mpi, mpi.comm_self())?,
            None => make(mpi, self.comm)?,
        };
        (if self.is_persistent() { &PERSISTENT } else { &ACTIVE }).fetch_add(1, Relaxed);
        background::note_start();
        self.observed.iter_mut().for_each(|observed| observed.pause());
        // SAFETY: the caller's promise, and no one else has the handle.
        unsafe {
            *SLOTS.get(handle).expect("it has been made").0.get() = Some(self);
            mpi.abi().write_handle(place.cast(), handle);
        }
        Ok(())
    }

    #[inline]
    pub fn is_persistent(&self) -> bool {
        matches!(self.work, Work::Persistent(..) | Work::Vendors { is_persistent: true, .. })
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        !matches!(self.state, State::Inactive)
    }

    /// `MPI_Start`.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn start(&mut self) -> Result<()> {
        if self.is_active() {
            return Err(Failure::Request("is active; complete it before you start it"));
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.observed.iter_mut().try_for_each(|observed| observed.begin())?;
            self.state = match &mut self.work {
                Work::Persistent(twin, call, addresses) => {
                    let engine = twin.engine().ok().expect("a twin is made with its engine");
                    State::Running(call.launch(engine, *addresses)?)
                }
                Work::Vendors { request, .. } => {
                    self.mpi.start(request).map(|()| State::WithVendor).map_err(Failure::Raised)?
                }
                Work::Once(_) => unreachable!("it is active until it is retired"),
            };
        }
        ACTIVE.fetch_add(1, Relaxed);
        background::note_start();
        self.observed.iter_mut().for_each(|observed| observed.pause());
        Ok(())
    }

    /// Lets go of one that is not active, before it is retired.
    pub fn free(&mut self) -> Result<()> {
        if self.is_active() {
            return Err(Failure::Request("is active; complete it instead of freeing it"));
        }
        PERSISTENT.fetch_sub(1, Relaxed);
        let Work::Vendors { request, .. } = &self.work else { return Ok(()) };
        // SAFETY: it is live, and is not used again.
        self.mpi.forget(unsafe { std::ptr::read(request) }).map_err(Failure::Raised)
    }

    /// Whether one that is active has. This makes none of the engine's progress.
    #[inline]
    pub fn has_ended(&mut self) -> bool {
        match (&self.state, &mut self.work) {
            (State::Running(request), _) => request.has_ended(),
            (State::WithVendor, Work::Vendors { request, .. }) => match self.mpi.test(request) {
                Ok(false) => false,
                outcome => self.note(outcome.map(drop).map_err(Failure::Raised)),
            },
            _ => true,
        }
    }

    /// Waits until it has.
    #[inline]
    pub fn wait(&mut self) {
        match (&self.state, &mut self.work) {
            // A call that panics says so through its own request.
            (State::Running(request), _) => {
                while !request.has_ended() {
                    std::panic::catch_unwind(|| request.await_end()).ok();
                }
            }
            (State::WithVendor, Work::Vendors { request, .. }) if !is_busy() => {
                let outcome = self.mpi.wait(request);
                self.note(outcome.map_err(Failure::Raised));
            }
            _ => wait_until(None, || self.has_ended().then_some(())),
        }
    }

    /// Makes one that has ended inactive, and gives its code.
    ///
    /// # Safety
    /// The program must be about to learn of its end.
    #[inline]
    pub unsafe fn complete(&mut self) -> c_int {
        ACTIVE.fetch_sub(1, Relaxed);
        let failure = match std::mem::replace(&mut self.state, State::Inactive) {
            State::Running(request) if !request.has_succeeded() => {
                request.wait().err().map(|it| Box::new(it.into()))
            }
            State::Ended(outcome) => outcome.err(),
            _ => None,
        };
        if let Some(observed) = &mut self.observed {
            observed.outcome = failure.as_ref().map_or(observed.outcome, |_| Outcome::Failed);
            // SAFETY: the caller's promise.
            unsafe { observed.end() };
        }
        failure.map_or(0, |failure| self.raise(self.function, &failure))
    }

    /// As [`raise`], even if its communicator has been freed.
    #[cold]
    pub fn raise(&self, function: &str, failure: &Failure) -> c_int {
        let comm =
            COMMUNICATORS.shared(self.comm.into_raw()).map_or(self.mpi.comm_self(), |_| self.comm);
        raise(self.mpi, function, comm, failure)
    }

    #[inline]
    fn note(&mut self, outcome: Result<()>) -> bool {
        self.state = State::Ended(outcome.map_err(Box::new));
        true
    }
}

#[cold]
fn make(mpi: &Mpi, comm: Comm) -> Result<usize> {
    let handle = mpi.prepare_receive(comm, 0, 0, std::ptr::null_mut(), 0)?.into_raw();
    SLOTS.insert(handle, Arc::new(Slot(None.into())));
    Ok(handle)
}

#[cold]
fn discard(mpi: &Mpi, handle: usize) {
    SLOTS.remove(handle, |_| true);
    // SAFETY: it is live, and is not used again. MPI frees any request that is inactive.
    mpi.forget(unsafe { libmpi::Request::from_raw(handle) }).ok();
}
