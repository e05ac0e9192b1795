//! AMD's GPUs, through the HIP runtime that the program itself has loaded. A context's handle is its GPU's ordinal.

mod api;
mod pointer;
mod runtime;

use ring_core::{Error, Result};

use crate::copier::Copier;
use crate::{Context, Device, Driver, Location, Stream};
pub(crate) use api::LIBRARY;
use api::*;
use runtime::{Current, Gpu};

pub(crate) struct Hip;

impl Driver for Hip {
    fn locate(&self, address: *const u8) -> Location {
        pointer::locate(address).unwrap_or(Location::Pageable)
    }

    fn wait_for(&self, context: Context, stream: Stream) -> Result<()> {
        let current = Gpu::of(context).enter()?;
        // SAFETY: the stream is the program's.
        check(unsafe { hipStreamSynchronize(awaitable(&current, stream)?) })
    }

    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let current = Gpu::of(context).enter()?;
        let stream = awaitable(&current, stream)?;
        // SAFETY: the caller vouches for the pointers, and the copy ends before this returns.
        unsafe {
            let queued = check(hipMemcpyAsync(to, from, len, MEMCPY_DEFAULT, stream));
            queued.and(check(hipStreamSynchronize(stream)))
        }
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        Ok(Box::new(Copier::new(Gpu::of(context), context)))
    }
}

/// One of the program's streams, unless waiting for it would ruin the capture of a graph.
fn awaitable(_: &Current, stream: Stream) -> Result<Handle> {
    let mut status = CAPTURE_STATUS_NONE;
    // SAFETY: it stores an enum, and the stream is the program's.
    let asked = unsafe { hipStreamIsCapturing(stream.handle, &mut status) };
    if check_unless(STREAM_CAPTURE_IMPLICIT, asked)? && status == CAPTURE_STATUS_NONE {
        return Ok(stream.handle);
    }
    let problem = "its HIP stream, or one that this follows, is being captured in a graph";
    Err(Error::Device(format!("a call on GPU memory cannot wait while {problem}; end that first")))
}
