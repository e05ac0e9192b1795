//! Bytes in memory of any kind. Every operation on them is complete on return.

use std::iter::successors;
use std::ops::Range;

use anyhow::{Context, Result};
use cudarc::driver::result as cuda;
use cudarc::driver::sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;

use crate::gpu::Gpu;

/// The kinds of memory that CUDA allocates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pool,
    Managed,
    Pinned,
}

pub enum Buffer {
    Pageable(Vec<u8>),
    Cuda(Allocation),
}

pub struct Allocation {
    gpu: Gpu,
    kind: Kind,
    base: u64,
    /// Where the buffer starts in the allocation.
    skip: usize,
    len: usize,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Device, Self::Pool, Self::Managed, Self::Pinned];
}

impl Buffer {
    /// `len` bytes on the GPU if there is one, else on the host.
    pub fn new(gpu: Option<&Gpu>, len: usize) -> Result<Self> {
        gpu.map_or_else(|| Ok(Self::Pageable(vec![0; len])), |gpu| gpu.buffer(Kind::Device, len))
    }

    /// `len` bytes that start `skip` bytes into their allocation.
    pub fn allocate(gpu: &Gpu, kind: Kind, skip: usize, len: usize) -> Result<Self> {
        let (stream, whole) = (&gpu.stream, (skip + len).max(1));
        let pools = stream.context().has_async_alloc();
        let kind = if kind == Kind::Pool && !pools { Kind::Device } else { kind };
        // SAFETY: the stream is alive, and the only memory lent to the CPU is initialised here.
        let base = unsafe {
            match kind {
                Kind::Device => cuda::malloc_sync(whole),
                Kind::Pool => cuda::malloc_async(stream.cu_stream(), whole),
                Kind::Managed => cuda::malloc_managed(whole, CU_MEM_ATTACH_GLOBAL),
                Kind::Pinned => cuda::malloc_host(whole, 0)
                    .inspect(|base| base.write_bytes(0, whole))
                    .map(|base| base as u64),
            }
        };
        let base = base.with_context(|| {
            format!("cannot allocate {len} bytes of {kind:?} memory; use smaller sizes")
        })?;
        Ok(Self::Cuda(Allocation { gpu: gpu.clone(), kind, base, skip, len }))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Pageable(bytes) => bytes.len(),
            Self::Cuda(allocation) => allocation.len,
        }
    }

    pub fn as_ptr(&self) -> *const u8 {
        match self {
            Self::Pageable(bytes) => bytes.as_ptr(),
            Self::Cuda(Allocation { base, skip, .. }) => (*base as usize + skip) as _,
        }
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        match self {
            Self::Pageable(bytes) => bytes.as_mut_ptr(),
            Self::Cuda(_) => self.as_ptr().cast_mut(),
        }
    }

    /// The bytes of a pageable or pinned buffer.
    pub fn on_host(&self) -> &[u8] {
        assert!(matches!(
            self,
            Self::Pageable(_) | Self::Cuda(Allocation { kind: Kind::Pinned, .. })
        ));
        // SAFETY: they are initialised host memory, with no work on them under way.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len()) }
    }

    pub fn into_vec(self) -> Result<Vec<u8>> {
        if let Self::Pageable(bytes) = self {
            return Ok(bytes);
        }
        let mut copy = Self::Pageable(vec![0; self.len()]);
        copy.copy_from(&self, 0..self.len(), 0)?;
        copy.into_vec()
    }

    /// Copies these bytes of `source`, to the byte `start` and on.
    pub fn copy_from(&mut self, source: &Self, bytes: Range<usize>, start: usize) -> Result<()> {
        let len = bytes.len();
        assert!(bytes.end <= source.len() && start + len <= self.len());
        let from = source.as_ptr().wrapping_add(bytes.start);
        let to = self.as_mut_ptr().wrapping_add(start);
        // SAFETY: both buffers have that many bytes, and a `&mut` overlaps nothing.
        unsafe {
            match (&*self, source) {
                (Self::Cuda(cuda), _) | (_, Self::Cuda(cuda)) => cuda.gpu.copy(from, to, len)?,
                _ => from.copy_to_nonoverlapping(to, len),
            }
        }
        Ok(())
    }

    /// Fills these bytes with repetitions of `period`.
    pub fn tile(&mut self, span: Range<usize>, period: &[u8]) -> Result<()> {
        assert!(span.end <= self.len());
        let (start, len) = (self.as_mut_ptr().wrapping_add(span.start), span.len());
        match self {
            Self::Pageable(bytes) => {
                for piece in bytes[span].chunks_mut(period.len()) {
                    piece.copy_from_slice(&period[..piece.len()]);
                }
            }
            // SAFETY: each copy doubles the part that is done, within the buffer.
            Self::Cuda(Allocation { gpu, .. }) => unsafe {
                gpu.copy(period.as_ptr(), start, period.len().min(len))?;
                let steps = successors(Some(period.len()), |done| Some(2 * done));
                for done in steps.take_while(|&done| done < len) {
                    gpu.copy(start, start.wrapping_add(done), done.min(len - done))?;
                }
            },
        }
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is this value's own, and is freed as it was allocated.
        let freed = unsafe {
            match self.kind {
                Kind::Device | Kind::Managed => cuda::free_sync(self.base),
                Kind::Pool => cuda::free_async(self.base, self.gpu.stream.cu_stream()),
                Kind::Pinned => cuda::free_host(self.base as _),
            }
        };
        self.gpu.stream.context().record_err(freed);
    }
}
