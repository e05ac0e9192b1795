//! Finds the program's contexts, and borrows them. None is ever created.

use std::ffi::c_int;
use std::marker::PhantomData;

use cudarc::driver::sys::{CUcontext, CUdevice, CUstreamCaptureMode};
use ring_core::{Error, Result};

use super::library::{self, cuda};
use crate::Context;

/// Stands for a context that was not found. Entering it explains why.
pub(super) const MISSING: Context = Context { handle: 0, id: 0 };

/// While it lives, a context is current on this thread, and calls that wait or allocate do no harm to the capture of a
/// graph on a stream that they have nothing to do with.
pub(super) struct Current {
    /// The program's.
    capture_mode: CUstreamCaptureMode,
    pushed: bool,
    on_this_thread: PhantomData<*const ()>,
}

impl Current {
    pub fn enter(context: Context) -> Result<Self> {
        library::require()?;
        if context == MISSING {
            let reason = "no CUDA context is current on the GPU that holds the buffer";
            return Err(Error::Device(format!(
                "{reason}; call cudaSetDevice or cuCtxSetCurrent first"
            )));
        }
        let handle = context.handle as CUcontext;
        // SAFETY: it stores a handle.
        let pushed = unsafe { cuda!(cuCtxGetCurrent(_)) }? != handle;
        if pushed {
            // SAFETY: the context is one that the program is using.
            unsafe { cuda!(cuCtxPushCurrent_v2(handle)) }?;
        }
        let capture_mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        let mut current = Self { capture_mode, pushed, on_this_thread: PhantomData };
        current.swap_capture_mode();
        Ok(current)
    }

    fn swap_capture_mode(&mut self) {
        // SAFETY: it swaps an enum. If the driver has shut down, nothing is being captured.
        let _ = unsafe { cuda!(cuThreadExchangeStreamCaptureMode(&raw mut self.capture_mode)) };
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        self.swap_capture_mode();
        if self.pushed {
            // SAFETY: it stores a handle.
            let _ = unsafe { cuda!(cuCtxPopCurrent_v2(_)) };
        }
    }
}

/// The context behind a handle that the driver has just given, unless that is null.
pub(super) fn identify(handle: CUcontext) -> Option<Context> {
    if handle.is_null() || library::require().is_err() {
        return None;
    }
    let mut id = 0;
    // SAFETY: it stores an integer.
    unsafe { cuda!(cuCtxGetId(handle, &mut id)) }.ok()?;
    Some(Context { handle: handle as usize, id })
}

/// This thread's context.
pub(super) fn current() -> Option<Context> {
    // SAFETY: it stores a handle.
    identify(unsafe { cuda!(cuCtxGetCurrent(_)) }.ok()?)
}

/// This thread's context if that is on the given GPU, else the one that the CUDA runtime uses there.
pub(super) fn on_gpu(ordinal: c_int) -> Option<Context> {
    // SAFETY: it stores an integer.
    let gpu = unsafe { cuda!(cuDeviceGet(_, ordinal)) }.ok()?;
    // SAFETY: likewise.
    let is_there = |_: &Context| unsafe { cuda!(cuCtxGetDevice(_)) }.ok() == Some(gpu);
    current().filter(is_there).or_else(|| primary(gpu))
}

fn primary(gpu: CUdevice) -> Option<Context> {
    let (mut flags, mut active) = (0, 0);
    // SAFETY: it stores two integers.
    unsafe { cuda!(cuDevicePrimaryCtxGetState(gpu, &mut flags, &mut active)) }.ok()?;
    if active == 0 {
        return None;
    }
    // SAFETY: the program holds an active context, so it outlives this reference.
    unsafe {
        let context = identify(cuda!(cuDevicePrimaryCtxRetain(_, gpu)).ok()?);
        cuda!(cuDevicePrimaryCtxRelease_v2(gpu)).ok().and(context)
    }
}
