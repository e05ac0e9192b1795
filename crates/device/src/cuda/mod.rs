//! NVIDIA's GPUs, through the CUDA driver that the program itself has loaded.

mod certify;
mod context;
mod device;
mod exact_sum;
mod fold;
mod hardware;
mod kernel;
mod library;
mod patch;
mod peers;
mod pointer;
mod primary;
mod timeline;
mod virtual_range;

use std::sync::LazyLock;

use ring_core::Result;

use crate::{Context, Device, Driver, Location, Stream};
use context::Current;
use library::cuda;
use pointer::Attributes;
pub(crate) use primary::{Primary, gpu_count};
pub(crate) use virtual_range::{VirtualRange, granularity};

/// The driver, if this machine has a GPU. Asking loads nothing, and the answer never changes.
pub fn driver() -> Option<&'static dyn Driver> {
    static HAS_GPU: LazyLock<bool> = LazyLock::new(hardware::has_gpu);
    HAS_GPU.then_some(&Cuda)
}

struct Cuda;

impl Driver for Cuda {
    fn locate(&self, address: *const u8) -> Location {
        if library::is_loaded() { Attributes::of(address).location() } else { Location::Pageable }
    }

    fn wait_for(&self, context: Context, stream: Stream) -> Result<()> {
        let _current = Current::enter(context)?;
        // SAFETY: the stream is the program's, in this context.
        Ok(unsafe { cuda!(cuStreamSynchronize(stream.0 as _)) }?)
    }

    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let _current = Current::enter(context)?;
        // The plain call is quicker, but waits for the end only of a copy to the host.
        let plain = stream == Stream::DEFAULT && Attributes::of(to).is_pageable();
        // SAFETY: the caller vouches for the pointers, and the copy ends before this returns.
        unsafe {
            if plain {
                return Ok(cuda!(cuMemcpy(to as _, from as _, len))?);
            }
            cuda!(cuMemcpyAsync(to as _, from as _, len, stream.0 as _))?;
            Ok(cuda!(cuStreamSynchronize(stream.0 as _))?)
        }
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        Ok(Box::new(device::Gpu::open(context)?))
    }
}
