//! The caller's own transport, as a [`Wire`].

use std::ffi::{c_int, c_void};

use ring_core::Error;
use ringfold::{Rank, Ticket, Wire};

use crate::pointer::{natural, required};
use crate::status::{Failure, Result};

/// The `from` of a receive that takes a message from any rank.
pub const RINGFOLD_ANY_SOURCE: c_int = -1;

/// A transport of non-blocking, tagged messages that nothing but ringfold uses.
///
/// Between two ranks, sends and receives with the same tag match in the order in which they were
/// started. A send need not complete before its receive has started. Callbacks run on the threads
/// that call ringfold, must not call it themselves, and return 0 or an error number of their own.
/// Fields marked optional may be zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ringfold_callbacks {
    /// The first argument of each callback.
    pub context: *mut c_void,
    /// Starts a send, and names it with any `ticket`.
    pub send: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            to: c_int,
            tag: c_int,
            data: *const c_void,
            bytes: usize,
            ticket: *mut usize,
        ) -> c_int,
    >,
    /// Starts receiving a message of at most `capacity` bytes, and names that with any `ticket`.
    pub receive: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            from: c_int,
            tag: c_int,
            data: *mut c_void,
            capacity: usize,
            ticket: *mut usize,
        ) -> c_int,
    >,
    /// Lets all transfers make progress, and sets `done` if this one has completed, which spends its
    /// ticket. It may change the ticket.
    pub test: Option<
        unsafe extern "C" fn(context: *mut c_void, ticket: *mut usize, done: *mut c_int) -> c_int,
    >,
    /// Withdraws a receive, whose buffer must not be written afterwards.
    pub cancel_receive: Option<unsafe extern "C" fn(context: *mut c_void, ticket: usize)>,
    /// Stops watching a send, which may or may not complete.
    pub forget_send: Option<unsafe extern "C" fn(context: *mut c_void, ticket: usize)>,
    /// Optional. Called when the thread can do nothing until a transfer completes; it may wait for one.
    pub idle: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// Optional. Called once, last: when creation fails, or when the communicator and all those made
    /// from it have been freed.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// Optional. Nonzero if `receive` takes RINGFOLD_ANY_SOURCE. Without that, a rank that fails or
    /// disagrees cannot always release the others.
    pub any_source: c_int,
    /// Optional. The largest tag, if not 32767. Each live communicator takes one.
    pub largest_tag: c_int,
}

/// Callbacks that have all their required fields, and perhaps their rank's [node](Wire::node).
pub(crate) struct CallbackWire(ringfold_callbacks, Option<u64>);

// SAFETY: the callbacks run only on threads from which their owner chooses to call ringfold.
unsafe impl Send for CallbackWire {}
// SAFETY: as above.
unsafe impl Sync for CallbackWire {}

/// Calls a required callback.
macro_rules! call {
    ($wire:ident.$name:ident($($argument:expr),*)) => {
        $wire.0.$name.expect("checked by `new`")($wire.0.context, $($argument),*)
    };
}

impl CallbackWire {
    /// # Safety
    ///
    /// `callbacks` must be null, or behave as their fields say until they are released.
    pub unsafe fn new(callbacks: *const ringfold_callbacks, node: Option<u64>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let given = unsafe { required(callbacks.cast_mut(), "callbacks")?.read() };
        // From here on, a refusal releases them.
        let wire = Self(given, node);
        let fields = [
            ("send", given.send.is_some()),
            ("receive", given.receive.is_some()),
            ("test", given.test.is_some()),
            ("cancel_receive", given.cancel_receive.is_some()),
            ("forget_send", given.forget_send.is_some()),
        ];
        if let Some((name, _)) = fields.iter().find(|(_, present)| !present) {
            return Err(Failure::argument(format!("the callback `{name}` must not be null")));
        }
        natural(given.largest_tag, "largest_tag").map(|_| wire)
    }
}

impl Wire for CallbackWire {
    unsafe fn send(
        &self,
        to: Rank,
        tag: u32,
        data: *const u8,
        len: usize,
    ) -> ring_core::Result<Ticket> {
        let mut ticket = 0;
        // SAFETY: the caller's promise, and that made to `new`.
        let code =
            unsafe { call!(self.send(to as c_int, tag as c_int, data.cast(), len, &mut ticket)) };
        check("send", code).map(|()| Ticket(ticket))
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        capacity: usize,
    ) -> ring_core::Result<Ticket> {
        let (from, mut ticket) = (from.map_or(RINGFOLD_ANY_SOURCE, |rank| rank as c_int), 0);
        // SAFETY: the caller's promise, and that made to `new`.
        let code =
            unsafe { call!(self.receive(from, tag as c_int, data.cast(), capacity, &mut ticket)) };
        check("receive", code).map(|()| Ticket(ticket))
    }

    fn test(&self, ticket: &mut Ticket) -> ring_core::Result<bool> {
        let mut done = 0;
        // SAFETY: promised to `new`.
        check("test", unsafe { call!(self.test(&mut ticket.0, &mut done)) }).map(|()| done != 0)
    }

    fn cancel_receive(&self, ticket: Ticket) {
        // SAFETY: promised to `new`.
        unsafe { call!(self.cancel_receive(ticket.0)) }
    }

    fn forget_send(&self, ticket: Ticket) {
        // SAFETY: promised to `new`.
        unsafe { call!(self.forget_send(ticket.0)) }
    }

    fn receives_from_any(&self) -> bool {
        self.0.any_source != 0
    }

    fn node(&self) -> Option<u64> {
        self.1
    }

    fn idle(&self) {
        match self.0.idle {
            // SAFETY: promised to `new`.
            Some(idle) => unsafe { idle(self.0.context) },
            None => std::thread::yield_now(),
        }
    }

    fn largest_tag(&self) -> u32 {
        if self.0.largest_tag == 0 { 32767 } else { self.0.largest_tag as u32 }
    }
}

impl Drop for CallbackWire {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            // SAFETY: promised to `new`, and no callback follows.
            unsafe { release(self.0.context) }
        }
    }
}

#[inline]
fn check(callback: &str, code: c_int) -> ring_core::Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(Error::Transport(format!("the callback `{callback}` returned {code}"))),
    }
}
