//! Calls in flight.

use std::ffi::c_int;

use ringfold::Request;
use ringfold::raw::{Addresses, Prepared};

use crate::comm::{communicator, ringfold_comm};
use crate::pointer::{Out, natural, required, take};
use crate::status::{Failure, Result, status};

/// A call in flight. It advances while the thread that started it tests or waits for anything. A null
/// request counts as one that has ended well, and so does a persistent one that has not been started.
pub struct ringfold_request(Kind);

enum Kind {
    Once(Box<dyn Pending>),
    Persistent { call: Prepared, addresses: Addresses, active: Option<Request<()>> },
}

/// The handle of any call that has succeeded by the time it has started.
const SUCCEEDED: *mut ringfold_request = std::ptr::dangling_mut();

/// Starts a persistent request, from one of the functions that end in `_init`, on the communicator that it
/// was made for. It counts as a collective call, and must end before it is started again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_start(
    comm: *mut ringfold_comm,
    request: *mut *mut ringfold_request,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let problem = match kind(request)? {
            Some(Kind::Persistent { call, addresses, active: active @ None }) => {
                *active = Some(call.launch(communicator(comm)?, *addresses)?);
                return Ok(());
            }
            Some(Kind::Persistent { .. }) => "has been started already; wait for it first",
            _ => "is not persistent; make one with a function that ends in `_init`",
        };
        Err(Failure::argument(format!("`request` {problem}")))
    })
}

/// Makes progress without waiting, and sets `done` to 1 if the call has ended, else to 0. In the
/// first case it goes on as ringfold_wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_test(
    request: *mut *mut ringfold_request,
    done: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let done = Out::new(done, "done")?;
        let ended = kind(request)?.is_none_or(|kind| match kind {
            Kind::Once(call) => call.test(),
            Kind::Persistent { active, .. } => active.as_ref().is_none_or(Request::test),
        });
        done.put(ended.into());
        if ended { wait(request) } else { Ok(()) }
    })
}

/// Waits for the call to end, and returns its status. Unless the request is persistent, it is freed and
/// set to null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_wait(request: *mut *mut ringfold_request) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { wait(request) })
}

/// Waits for every one of `count` requests that this thread started, which may be those of several
/// ranks, and returns the first error among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_waitall(
    count: c_int,
    requests: *mut *mut ringfold_request,
) -> c_int {
    status(|| {
        let mut outcome = Ok(());
        for index in 0..natural(count, "count")? {
            // SAFETY: the caller's promise.
            outcome =
                outcome.and(unsafe { wait(required(requests, "requests")?.add(index).as_ptr()) });
        }
        outcome
    })
}

/// Frees the request and sets it to null. The call goes on, so its buffers must last until a later
/// call on its communicator has ended, or that is freed. A communicator that it makes is discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_request_free(request: *mut *mut ringfold_request) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { claim(request) }.map(drop))
}

impl ringfold_request {
    /// `deliver` gets the outcome when the caller learns that the call has ended well.
    pub(crate) fn new<T: 'static>(request: Request<T>, deliver: impl FnOnce(T) + 'static) -> Self {
        Self(Kind::Once(Box::new((request, deliver))))
    }

    pub(crate) fn persistent(call: Prepared, addresses: Addresses) -> Self {
        Self(Kind::Persistent { call, addresses, active: None })
    }

    /// Hands out that of a call with no outcome but in its buffers.
    #[inline(always)]
    pub(crate) fn give(request: Request<()>, place: &Out<*mut Self>) {
        match request.has_succeeded() {
            true => place.put(SUCCEEDED),
            false => place.give(Self::new(request, |()| ())),
        }
    }

    pub(crate) fn wait(self) -> Result {
        let Kind::Once(call) = self.0 else { unreachable!("a persistent request is kept") };
        call.wait()
    }
}

/// A [`Request`] of any outcome, with what is to become of that.
trait Pending {
    fn test(&self) -> bool;
    fn wait(self: Box<Self>) -> Result;
}

impl<T, F: FnOnce(T)> Pending for (Request<T>, F) {
    fn test(&self) -> bool {
        self.0.test()
    }

    fn wait(self: Box<Self>) -> Result {
        let (request, deliver) = *self;
        Ok(request.wait().map(deliver)?)
    }
}

/// That of a request, unless it is known to have ended well.
#[inline]
unsafe fn kind<'a>(request: *mut *mut ringfold_request) -> Result<Option<&'a mut Kind>> {
    // SAFETY: the caller's promise.
    unsafe {
        let handle = Some(required(request, "request")?.read()).filter(|&it| it != SUCCEEDED);
        Ok(handle.and_then(|handle| Some(&mut handle.as_mut()?.0)))
    }
}

/// Takes back a request that has yet to be waited for, and leaves its handle null.
#[inline]
unsafe fn claim(request: *mut *mut ringfold_request) -> Result<Option<Box<ringfold_request>>> {
    // SAFETY: the caller's promise.
    unsafe {
        if required(request, "request")?.read() == SUCCEEDED {
            request.write(std::ptr::null_mut());
        }
        take(request, "request")
    }
}

#[inline]
unsafe fn wait(request: *mut *mut ringfold_request) -> Result {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(Kind::Persistent { active, .. }) = kind(request)? {
            return Ok(active.take().map_or(Ok(()), Request::wait)?);
        }
        claim(request)?.map_or(Ok(()), |request| request.wait())
    }
}
