//! The GPU of `--device`, used as a program would use it, without ringfold's help.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};
use ringfold::Communicator;

use crate::buffer::{Buffer, Kind};

/// Far beyond any cache, and long enough to hide the start of a copy.
const PROBE_BYTES: usize = 1 << 30;
const PROBES: u32 = 10;

/// A stream on a GPU. The threads of a process share one context.
#[derive(Clone)]
pub struct Gpu {
    pub stream: Arc<CudaStream>,
}

impl Gpu {
    /// The GPU of a node's rank number `node_rank`: the ranks take the GPUs in turn.
    pub fn open(node_rank: usize) -> Result<Self> {
        const CURE: &str = "run on a node with an NVIDIA GPU, or leave --device out";
        // SAFETY: loading the driver runs only its own initialisers.
        let has_driver = unsafe { sys::is_culib_present() };
        ensure!(has_driver, "--device finds no CUDA driver (libcuda.so); {CURE}");
        let no_gpu = || format!("--device finds no GPU; check CUDA_VISIBLE_DEVICES, {CURE}");
        let gpus = CudaContext::device_count();
        ensure!(
            gpus != Err(DriverError(sys::CUresult::CUDA_ERROR_STUB_LIBRARY)),
            "--device finds the CUDA toolkit's stub in place of the driver; take its `stubs` \
             directory off LD_LIBRARY_PATH"
        );
        let gpus = gpus.with_context(no_gpu)?;
        let ordinal = node_rank.checked_rem(gpus as usize).with_context(no_gpu)?;
        let context = CudaContext::new(ordinal);
        let context = context.with_context(|| format!("--device cannot use GPU {ordinal}"))?;
        Ok(Self { stream: context.default_stream() })
    }

    /// A new stream for the calling rank, which becomes its communicator's too.
    pub fn for_rank(&self, communicator: &mut Communicator) -> Result<Self> {
        let stream = self.stream.context().new_stream()?;
        // SAFETY: the rank keeps this GPU, and so its stream, for as long as it makes calls.
        communicator.set_stream(unsafe { ringfold::Stream::from_raw(stream.cu_stream() as usize) });
        Ok(Self { stream })
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.stream.context().name()?)
    }

    /// The bytes read and written in a second of device-to-device copies.
    pub fn copy_bandwidth(&self) -> Result<f64> {
        let len = PROBE_BYTES.min(self.stream.context().mem_get_info()?.0 / 4);
        let (from, mut to) = (self.buffer(Kind::Device, len)?, self.buffer(Kind::Device, len)?);
        to.copy_from(&from, 0..len, 0)?;
        let start = Instant::now();
        for _ in 0..PROBES {
            // SAFETY: both buffers have that length, and outlive the wait.
            unsafe { self.queue_copy(from.as_ptr(), to.as_mut_ptr(), len) }?;
        }
        self.stream.synchronize()?;
        Ok(2.0 * len as f64 / (start.elapsed() / PROBES).as_secs_f64())
    }

    pub fn buffer(&self, kind: Kind, len: usize) -> Result<Buffer> {
        Buffer::allocate(self, kind, 0, len)
    }

    /// Copies between memory of any kinds, and waits for that.
    ///
    /// # Safety
    /// Both pointers must be valid for `len` bytes, and not overlap.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        if len > 0 {
            // SAFETY: the caller's promise.
            unsafe { self.queue_copy(from, to, len) }?;
            self.stream.synchronize()?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`copy`](Self::copy), until it has run.
    unsafe fn queue_copy(&self, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { sys::cuMemcpyAsync(to as _, from as _, len, self.stream.cu_stream()) }
            .result()?)
    }
}
