//! What the library lets a process do while one of its calls blocks.

use std::ffi::c_int;

use crate::symbol::Scope;
use crate::{Mpi, Result};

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
