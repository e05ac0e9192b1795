//! Pinned memory, streams and events on one of HIP's GPUs.

use std::ffi::{c_int, c_uint};
use std::marker::PhantomData;
use std::ptr::null_mut;

use ring_core::Result;

use super::api::*;
use crate::Context;
use crate::copier::Runtime;
use crate::makers::Maker;

/// By its ordinal.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gpu(pub c_int);

/// While it lives, a GPU is this thread's, and calls that wait or allocate do no harm to the capture of a graph on a
/// stream that they have nothing to do with.
pub(super) struct Current {
    /// The program's, if that is another.
    displaced: Option<Gpu>,
    /// The program's.
    capture_mode: c_uint,
    on_this_thread: PhantomData<*const ()>,
}

pub(super) struct Stream(Handle);
pub(super) struct Event(Handle);

impl Gpu {
    pub fn of(context: Context) -> Self {
        Self(context.handle as c_int)
    }

    pub fn context(self) -> Context {
        Maker::Amd.context(self.0 as usize, self.0 as u32)
    }

    /// This thread's.
    pub fn current() -> Result<Self> {
        let mut ordinal = 0;
        // SAFETY: it stores an integer.
        check(unsafe { hipGetDevice(&mut ordinal) }).map(|()| Self(ordinal))
    }

    pub fn enter(self) -> Result<Current> {
        let displaced = Some(Self::current()?).filter(|&other| other != self);
        if displaced.is_some() {
            // SAFETY: it checks the ordinal.
            check(unsafe { hipSetDevice(self.0) })?;
        }
        let capture_mode = CAPTURE_MODE_RELAXED;
        let mut current = Current { displaced, capture_mode, on_this_thread: PhantomData };
        current.swap_capture_mode();
        Ok(current)
    }
}

impl Runtime for Gpu {
    type Stream = Stream;
    type Event = Event;

    fn pin(&self, len: usize) -> Result<Option<*mut u8>> {
        let (_current, mut address) = (self.enter()?, null_mut());
        // SAFETY: it stores an address.
        let status = unsafe { hipHostMalloc(&mut address, len, HOST_MALLOC_PORTABLE) };
        Ok(check_unless(OUT_OF_MEMORY, status)?.then_some(address))
    }

    unsafe fn free(&self, address: *mut u8) {
        if let Ok(_current) = self.enter() {
            // SAFETY: the caller's promise.
            succeeded(unsafe { hipHostFree(address) });
        }
    }

    fn stream(&self) -> Result<Stream> {
        let (_current, mut stream) = (self.enter()?, 0);
        // SAFETY: it stores a handle.
        check(unsafe { hipStreamCreateWithFlags(&mut stream, STREAM_NON_BLOCKING) })?;
        Ok(Stream(stream))
    }

    fn event(&self) -> Result<Event> {
        let (_current, mut event) = (self.enter()?, 0);
        // SAFETY: it stores a handle.
        check(unsafe { hipEventCreateWithFlags(&mut event, EVENT_DISABLE_TIMING) })?;
        Ok(Event(event))
    }

    unsafe fn copy(
        &self,
        stream: &mut Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the pointers.
        check(unsafe { hipMemcpyAsync(to, from, len, MEMCPY_DEFAULT, stream.0) })
    }

    fn record(&self, stream: &mut Stream, event: &mut Event) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: both are alive.
        check(unsafe { hipEventRecord(event.0, stream.0) })
    }

    fn has_happened(&self, event: &Event) -> Result<bool> {
        let _current = self.enter()?;
        // SAFETY: it is alive.
        check_unless(NOT_READY, unsafe { hipEventQuery(event.0) })
    }
}

impl Current {
    fn swap_capture_mode(&mut self) {
        // SAFETY: it swaps an enum. If it cannot, the program's mode stays.
        succeeded(unsafe { hipThreadExchangeStreamCaptureMode(&mut self.capture_mode) });
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        self.swap_capture_mode();
        if let Some(Gpu(ordinal)) = self.displaced {
            // SAFETY: it checks the ordinal.
            succeeded(unsafe { hipSetDevice(ordinal) });
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle ends here.
        succeeded(unsafe { hipStreamDestroy(self.0) });
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle ends here.
        succeeded(unsafe { hipEventDestroy(self.0) });
    }
}
