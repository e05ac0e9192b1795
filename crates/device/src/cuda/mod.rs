//! NVIDIA's GPUs, through the CUDA driver that the program itself has loaded.

mod certify;
mod context;
mod copy;
mod device;
mod digest;
mod exact_sum;
mod fold;
mod follower;
mod kernel;
mod library;
mod patch;
mod peers;
mod pointer;
mod primary;
mod timeline;
mod virtual_range;

use std::sync::LazyLock;

use cudarc::driver::sys::CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
use cudarc::driver::sys::CUstream;
use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
use ring_core::{Error, Result};

use crate::{Context, Device, Driver, Location, Stream};
use context::Current;
pub(crate) use library::LIBRARY;
use library::cuda;
use pointer::Attributes;
pub(crate) use primary::{Primary, gpu_count};
pub(crate) use virtual_range::{VirtualRange, granularity};

/// The driver, if this machine has a GPU. Asking loads nothing, and the answer never changes.
pub fn driver() -> Option<&'static dyn Driver> {
    static HAS_GPU: LazyLock<bool> = LazyLock::new(crate::hardware::has_nvidia);
    HAS_GPU.then_some(&Cuda)
}

/// The same, for stream-ordered calls.
pub(crate) fn streams() -> Option<&'static dyn crate::ordered::Streams> {
    driver().and(Some(&Cuda))
}

struct Cuda;

impl Driver for Cuda {
    fn locate(&self, address: *const u8) -> Location {
        if library::is_loaded() { Attributes::of(address).location() } else { Location::Pageable }
    }

    fn wait_for(&self, context: Context, stream: Stream) -> Result<()> {
        let current = Current::enter(context)?;
        // SAFETY: the stream is the program's, in this context.
        Ok(unsafe { cuda!(cuStreamSynchronize(awaitable(&current, stream)?)) }?)
    }

    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let current = Current::enter(context)?;
        let stream = awaitable(&current, stream)?;
        // SAFETY: the caller vouches for the pointers, and the copy ends before this returns.
        unsafe {
            let queued = copy::anywhere(&current, stream, from, to, len);
            Ok(cuda!(cuStreamSynchronize(stream)).and(queued)?)
        }
    }

    unsafe fn fingerprint(
        &self,
        context: Context,
        stream: Stream,
        bytes: (*const u8, usize),
    ) -> Result<Option<u64>> {
        let current = &Current::enter(context)?;
        // SAFETY: the caller's promise.
        unsafe { digest::fingerprint((current, context), awaitable(current, stream)?, bytes) }
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        Ok(Box::new(device::Gpu::open(context)?))
    }
}

/// One of the program's streams, unless waiting for it would ruin the capture of a graph.
fn awaitable(_: &Current, stream: Stream) -> Result<CUstream> {
    let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: it stores an enum, and the stream is of the current context.
    let problem = match unsafe { cuda!(cuStreamIsCapturing(stream.handle as _, &raw mut status)) } {
        Ok(()) if status == CU_STREAM_CAPTURE_STATUS_NONE => return Ok(stream.handle as _),
        Ok(()) => "its stream is being captured in a graph; make a stream-ordered call instead",
        Err(failure) if failure.code == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => {
            "a blocking stream is being captured in a graph, and the default stream follows that; \
             capture one that was made with cudaStreamNonBlocking"
        }
        Err(failure) => return Err(failure.into()),
    };
    Err(Error::Device(format!("a call on GPU memory cannot wait while {problem}")))
}
