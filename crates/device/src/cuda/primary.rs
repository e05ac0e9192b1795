//! Starts the driver and holds GPUs, for memory that ringfold allocates on a program's behalf.

use std::ffi::c_int;

use cudarc::driver::sys::CUdevice;
use cudarc::driver::sys::CUresult::{CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY};
use ring_core::Result;

use super::context::{self, Current};
use super::library::{self, cuda};
use crate::Context;

/// Keeps alive the context that the CUDA runtime uses on a GPU.
pub(crate) struct Primary {
    pub ordinal: usize,
    pub(super) device: CUdevice,
    context: Context,
}

/// Loads and starts the driver. Yields `None` if there is none.
pub(crate) fn gpu_count() -> Result<Option<usize>> {
    if !library::load() {
        return Ok(None);
    }
    // SAFETY: the driver is loaded, and every version has this function.
    match unsafe { cuda!(cuInit(0)) } {
        Err(failure) if failure.code == CUDA_ERROR_STUB_LIBRARY => return Ok(None),
        Err(failure) if failure.code == CUDA_ERROR_NO_DEVICE => return Ok(Some(0)),
        outcome => outcome?,
    }
    library::require()?;
    // SAFETY: it stores an integer.
    let count: c_int = unsafe { cuda!(cuDeviceGetCount(_)) }?;
    Ok(Some(count as usize))
}

impl Primary {
    /// Creates the context if need be, but leaves this thread's as it is.
    pub fn retain(ordinal: usize) -> Result<Self> {
        library::require()?;
        // SAFETY: it stores an integer.
        let device = unsafe { cuda!(cuDeviceGet(_, ordinal.try_into().unwrap_or(c_int::MAX))) }?;
        // SAFETY: it stores a handle, which `drop` releases.
        let handle = unsafe { cuda!(cuDevicePrimaryCtxRetain(_, device)) }?;
        Ok(Self { ordinal, device, context: context::identify(handle).unwrap_or(context::MISSING) })
    }

    /// Whether its kernels can use the memory of `other`.
    pub fn reaches(&self, other: &Self) -> Result<bool> {
        // SAFETY: it stores an integer.
        let is_peer = || unsafe { cuda!(cuDeviceCanAccessPeer(_, self.device, other.device)) };
        Ok(self.device == other.device || is_peer()? != 0)
    }

    /// Waits for the work on all its streams.
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: it only waits.
        Ok(unsafe { cuda!(cuCtxSynchronize()) }?)
    }

    /// Copies between memory of any kinds, and waits for the end.
    ///
    /// # Safety
    ///
    /// Both must be valid for `len` bytes, within this GPU's reach, and apart.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { cuda!(cuMemcpy(to as _, from as _, len)) }?;
        self.synchronize()
    }

    pub(super) fn enter(&self) -> Result<Current> {
        Current::enter(self.context)
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: it undoes `retain`.
        let _ = unsafe { cuda!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}
