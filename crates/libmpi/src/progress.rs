//! What the library lets a process do while one of its calls blocks.

use std::ffi::c_int;

use crate::symbol::Scope;
use crate::{Comm, Mpi, Result, Status};

/// Returns how many events it has seen, and may make calls that do not block.
type Callback = extern "C" fn() -> c_int;
type Register = unsafe extern "C" fn(Callback) -> c_int;

/// The functions by which Open MPI's own components, such as its non-blocking collectives, join its progress loop.
#[derive(Clone, Copy)]
pub(crate) struct Hooks([Register; 2]);

/// A function that the library calls until this is dropped.
pub struct Registered(Callback, Register);

impl Mpi {
    /// Whether any thread may make a call at any time.
    pub fn is_thread_multiple(&self) -> Result<bool> {
        let mut level = 0;
        // SAFETY: it writes one `int`.
        unsafe { call!(self, Query_thread(&mut level)) }?;
        Ok(level == self.constants.thread_multiple)
    }

    /// The same for a `session`.
    ///
    /// # Safety
    /// That must be the handle of one.
    pub unsafe fn is_session_thread_multiple(&self, session: usize) -> Result<bool> {
        let Some(get_info) = self.raw.Session_get_info else { return Ok(false) };
        let (mut info, mut level) = (0, [0_u8; 32]);
        // SAFETY: the caller's promise, and the level has room for a string of that length.
        unsafe {
            self.check("MPI_Session_get_info", get_info(session, &mut info))?;
            call!(self, Info_get(info, c"thread_level".as_ptr(), 31, level.as_mut_ptr(), &mut 0))?;
            call!(self, Info_free(&mut info))?;
        }
        Ok(level.starts_with(b"MPI_THREAD_MULTIPLE"))
    }

    /// Has the library work on the request at a `place`, but end it only if it fails. Then it gives its status.
    ///
    /// It is tested together with a receive on `comm` that nothing matches.
    ///
    /// # Safety
    /// The place must hold a request.
    pub unsafe fn nudge(&self, place: *mut u8, comm: Comm) -> Result<Option<Status>> {
        let (abi, mut pair, mut statuses) = (self.abi(), [0_usize; 2], [Status::default(); 2]);
        let pair = pair.as_mut_ptr().cast::<u8>();
        // SAFETY: the caller's promise, and both arrays have room for two.
        unsafe {
            let unmatched = self.irecv(comm, Some(self.rank(comm)?), 0, std::ptr::null_mut(), 0)?;
            abi.write_handle(pair.cast(), abi.handle_at(place, 0));
            abi.write_handle(pair.add(abi.handle_bytes()).cast(), unmatched.0);
            let code = (self.raw.Testall)(2, pair, &mut 0, statuses.as_mut_ptr().cast());
            abi.write_handle(place.cast(), abi.handle_at(pair, 0));
            self.cancel_receive(unmatched)?;
            Ok((code != 0).then_some(statuses[0]))
        }
    }

    /// Whether it can [call a function while it is blocked](Self::call_while_blocked).
    pub fn calls_back(&self) -> bool {
        self.hooks.is_some()
    }

    /// Has the library call a function whenever it waits, if it can.
    pub fn call_while_blocked(&self, callback: Callback) -> Option<Registered> {
        let Hooks([register, unregister]) = self.hooks?;
        // SAFETY: it only keeps the pointer.
        (unsafe { register(callback) } == 0).then(|| Registered(callback, unregister))
    }
}

impl Hooks {
    pub fn of(scope: &Scope) -> Option<Self> {
        // SAFETY: that is the prototype of both.
        let find = |name| Some(unsafe { scope.find(name)?.function() });
        Some(Self([find("opal_progress_register")?, find("opal_progress_unregister")?]))
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: it has been registered.
        unsafe { (self.1)(self.0) };
    }
}
