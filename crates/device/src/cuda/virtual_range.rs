//! One range of addresses, backed piece by piece with the memory of several GPUs.

use std::ffi::c_int;
use std::mem;

use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::sys::{
    CUdeviceptr, CUmemAccess_flags, CUmemAccessDesc, CUmemAllocationGranularity_flags,
    CUmemAllocationProp, CUmemAllocationType, CUmemLocation,
};
use ring_core::Result;

use super::library::cuda;
use super::primary::Primary;

/// Reserved addresses, which are mapped from the start on. Dropping it waits for its GPUs, and frees
/// however much it has by then.
pub(crate) struct VirtualRange {
    /// Those that can use it; at least one.
    gpus: Vec<Primary>,
    /// Null if nothing is reserved, since the driver refuses an empty range.
    start: CUdeviceptr,
    len: usize,
    /// The start and length of each mapping, which can only be undone whole.
    mappings: Vec<(CUdeviceptr, usize)>,
}

/// The size of a GPU's pages, which is a power of two.
pub(crate) fn granularity(gpu: &Primary) -> Result<usize> {
    let least = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
    // SAFETY: it stores an integer.
    Ok(unsafe { cuda!(cuMemGetAllocationGranularity(_, &plain_memory(gpu), least)) }?)
}

impl VirtualRange {
    /// Takes `len` bytes of addresses, a multiple of `page_bytes`, and no memory yet.
    pub fn reserve(gpus: Vec<Primary>, len: usize, page_bytes: usize) -> Result<Self> {
        let start = match len {
            0 => 0,
            // SAFETY: it stores an address.
            _ => unsafe { cuda!(cuMemAddressReserve(_, len, page_bytes, 0, 0)) }?,
        };
        Ok(Self { gpus, start, len, mappings: Vec::new() })
    }

    /// Backs the next `len` bytes, in whole pages, with zeroed memory of one of its GPUs, which all of
    /// them can use. Yields whether that GPU had room.
    pub fn extend(&mut self, ordinal: usize, len: usize) -> Result<bool> {
        let gpu = self.gpus.iter().find(|gpu| gpu.ordinal == ordinal).expect("one of its GPUs");
        let next = self.mappings.last().map_or(self.start, |&(start, len)| start + len as u64);
        assert!((next - self.start) as usize + len <= self.len, "more than was reserved");
        let access = Vec::from_iter(self.gpus.iter().map(full_access));
        let _current = gpu.enter()?;
        // SAFETY: the addresses are reserved, and not yet mapped. A mapping keeps its memory alive, so
        // the handle can go at once, and unmapping is all that is left to do.
        let mut map = || unsafe {
            let memory = cuda!(cuMemCreate(_, len, &plain_memory(gpu), 0))?;
            let mapped = cuda!(cuMemMap(next, len, 0, memory, 0));
            let released = cuda!(cuMemRelease(memory));
            mapped.map(|()| self.mappings.push((next, len))).and(released)?;
            cuda!(cuMemSetAccess(next, len, access.as_ptr(), access.len()))?;
            cuda!(cuMemsetD8_v2(next, 0, len))
        };
        match map() {
            Err(failure) if failure.code == CUDA_ERROR_OUT_OF_MEMORY => Ok(false),
            outcome => Ok(outcome.map(|()| true)?),
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.start as _
    }

    /// Waits for all work on its GPUs, even if some of that fails.
    pub fn synchronize(&self) -> Result<()> {
        let outcomes = Vec::from_iter(self.gpus.iter().map(Primary::synchronize));
        outcomes.into_iter().collect()
    }

    /// Copies to or from it, after all work on its GPUs.
    ///
    /// # Safety
    ///
    /// Both must be valid for `len` bytes, and apart.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the caller's promise, and each of its GPUs reaches all that is mapped.
        if len > 0 { unsafe { self.gpus[0].copy(from, to, len) } } else { Ok(()) }
    }
}

impl Drop for VirtualRange {
    fn drop(&mut self) {
        let _ = self.synchronize();
        for &(start, len) in &self.mappings {
            // SAFETY: `extend` mapped just that, and no work is left that could use it.
            let _ = unsafe { cuda!(cuMemUnmap(start, len)) };
        }
        if self.len > 0 {
            // SAFETY: `reserve` took just that, and none of it is mapped.
            let _ = unsafe { cuda!(cuMemAddressFree(self.start, self.len)) };
        }
    }
}

fn plain_memory(gpu: &Primary) -> CUmemAllocationProp {
    CUmemAllocationProp {
        type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(gpu),
        // SAFETY: zero is valid for every field, and asks for nothing.
        ..unsafe { mem::zeroed() }
    }
}

fn full_access(gpu: &Primary) -> CUmemAccessDesc {
    let flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    CUmemAccessDesc { location: location(gpu), flags }
}

fn location(gpu: &Primary) -> CUmemLocation {
    const CU_MEM_LOCATION_TYPE_DEVICE: c_int = 1;
    // SAFETY: it is a type and an id in every version of CUDA, though the id's name varies.
    unsafe { mem::transmute([CU_MEM_LOCATION_TYPE_DEVICE, gpu.device]) }
}
