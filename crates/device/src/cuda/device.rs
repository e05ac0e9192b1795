//! One rank's queues, kernels and memory in a context.

use std::mem;
use std::ops::Range;

use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::sys::{CU_MEMHOSTALLOC_PORTABLE, CUstream};
use ring_core::{Builtin, Error, Forms, LocalSum, Operand, Patch, Result, Type};

use super::certify::{Certification, Search};
use super::context::Current;
use super::exact_sum::{ExactSum, Sums};
use super::fold::Fold;
use super::kernel::{Kernel, Kernels, Name};
use super::library::{Failure, cuda};
use super::peers::Peers;
use super::timeline::Timeline;
use super::{patch, pointer};
use crate::{Context, Device, Identity, Mark, Queue, Shared, Space};

pub(super) struct Gpu {
    /// An allocation and its id, which vanish with the context. Once they have, every handle here
    /// dangles, the context's included, but an address is always safe to ask about.
    canary: (*mut u8, u64),
    allocations: Vec<(*mut u8, Space)>,
    /// Indexed by [`Queue`].
    queues: [Timeline; 2],
    kernels: Kernels,
    /// Where kernels gather sums or counts, once one has.
    room: Option<*mut u8>,
    peers: Peers,
}

// SAFETY: the driver's handles work on any thread on which their context is current.
unsafe impl Send for Gpu {}

impl Gpu {
    pub fn open(context: Context) -> Result<Self> {
        let current = Current::enter(context)?;
        let peers = Peers::new(&current, context)?;
        let canary = allocate(&current, Space::Pinned, 1)?;
        Ok(Self {
            canary: (canary, pointer::allocation_id(canary)),
            allocations: vec![(canary, Space::Pinned)],
            queues: Default::default(),
            kernels: Kernels::new(context),
            room: None,
            peers,
        })
    }

    fn enter(&self) -> Result<Current> {
        let (canary, id) = self.canary;
        if pointer::allocation_id(canary) != id {
            return Err(Error::Device("its context has been reset or destroyed".into()));
        }
        Current::enter(self.peers.own.context)
    }

    fn room(&mut self) -> Result<Option<*mut u8>> {
        if self.room.is_none() {
            self.room = self.allocate(Space::Device, size_of::<Sums>())?;
        }
        Ok(self.room)
    }

    /// Has `launch` put a kernel in the main queue while the context is current, unless the kernel cannot be loaded.
    fn with_kernel<T>(
        &mut self,
        name: Name,
        launch: impl FnOnce(Kernel, CUstream) -> Result<T>,
    ) -> Result<Option<T>> {
        let current = self.enter()?;
        let Some(kernel) = self.kernels.get(&current, name) else { return Ok(None) };
        launch(kernel, self.queues[Queue::Main as usize].extend(&current)?).map(Some)
    }
}

impl Device for Gpu {
    fn identity(&self) -> Identity {
        self.peers.own
    }

    fn allocate(&mut self, space: Space, len: usize) -> Result<Option<*mut u8>> {
        let address = match allocate(&self.enter()?, space, len.max(1)) {
            Err(failure) if failure.code == CUDA_ERROR_OUT_OF_MEMORY => return Ok(None),
            outcome => outcome?,
        };
        self.allocations.push((address, space));
        Ok(Some(address))
    }

    unsafe fn free(&mut self, address: *mut u8) {
        let found = self.allocations.iter().position(|&(start, _)| start == address);
        if let (Some(index), Ok(current)) = (found, self.enter()) {
            // SAFETY: the caller promises that nothing uses it.
            unsafe { free(&current, self.allocations.swap_remove(index)) };
        }
    }

    unsafe fn copy(
        &mut self,
        queue: Queue,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let current = self.enter()?;
        let stream = self.queues[queue as usize].extend(&current)?;
        // SAFETY: the caller vouches for the pointers.
        Ok(unsafe { cuda!(cuMemcpyAsync(to as _, from as _, len, stream)) }?)
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<bool> {
        let parameters = patch::Parameters::new(patch, from, to, part);
        // SAFETY: the caller vouches for the pointers, and all else is of the current context.
        let launch = |kernel: Kernel, stream| unsafe {
            kernel.launch(parameters.grid(), stream, &parameters)
        };
        Ok(self.with_kernel(patch::KERNEL, launch)?.is_some())
    }

    unsafe fn fold(
        &mut self,
        reduction: Option<Builtin>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Result<bool> {
        if len == 0 || to.is_empty() {
            return Ok(true);
        }
        let Some(fold) = Fold::new(reduction, operands, to, len) else { return Ok(false) };
        // SAFETY: the caller vouches for the pointers, and all else is of the current context.
        let launch = |kernel, stream| unsafe { fold.launch(kernel, stream) };
        Ok(self.with_kernel(fold.kernel, launch)?.is_some())
    }

    unsafe fn certify(
        &mut self,
        element: Type,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<bool> {
        let Some(sum) = Certification::new(element, forms, operands, to, len) else {
            return Ok(false);
        };
        // SAFETY: the caller vouches for the pointers, and all else is of the current context.
        let launch = |kernel, stream| unsafe { sum.launch(kernel, stream) };
        Ok(self.with_kernel(sum.kernel, launch)?.is_some())
    }

    unsafe fn find_undecided(
        &mut self,
        element: Type,
        sums: *const u8,
        len: usize,
        found: *mut [usize],
    ) -> Result<Option<usize>> {
        let search = self.room()?.and_then(|room| Search::new(element, sums, len, found, room));
        let Some(search) = search else { return Ok(None) };
        // SAFETY: the caller vouches for the pointers, and all else is of the current context.
        self.with_kernel(search.kernel, |kernel, stream| unsafe { search.run(kernel, stream) })
    }

    unsafe fn add_exactly(&mut self, terms: &LocalSum, sums: &mut Sums) -> Result<bool> {
        if terms.count == 0 {
            return Ok(true);
        }
        let Some(sum) = self.room()?.map(|room| ExactSum::new(terms, room)) else {
            return Ok(false);
        };
        // SAFETY: the caller vouches for the terms, and all else is of the current context.
        let launch = |kernel, stream| unsafe { sum.add_to(sums, kernel, stream) };
        Ok(self.with_kernel(sum.kernel, launch)?.is_some())
    }

    fn mark(&mut self, queue: Queue) -> Result<Mark> {
        let current = self.enter()?;
        Ok(Mark { queue, number: self.queues[queue as usize].mark(&current)? })
    }

    fn reached(&mut self, Mark { queue, number }: Mark) -> Result<bool> {
        if self.queues[queue as usize].has_seen(number) {
            return Ok(true);
        }
        let current = self.enter()?;
        self.queues[queue as usize].reached(&current, number)
    }

    fn share(&mut self, address: *const u8, peer: &Identity) -> Option<Shared> {
        self.peers.share(&self.enter().ok()?, address, peer)
    }

    fn map(&mut self, shared: &Shared, peer: &Identity) -> Option<*mut u8> {
        self.peers.map(&self.enter().ok()?, shared, peer)
    }

    fn unmap_all(&mut self) {
        if self.peers.has_mappings()
            && let Ok(current) = self.enter()
        {
            self.peers.unmap_all(&current);
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let Ok(current) = self.enter() else { return };
        for queue in mem::take(&mut self.queues) {
            queue.close(&current);
        }
        self.peers.unmap_all(&current);
        for allocation in self.allocations.drain(..) {
            // SAFETY: the queues are empty, and the addresses end with their device.
            unsafe { free(&current, allocation) };
        }
    }
}

fn allocate(_: &Current, space: Space, len: usize) -> std::result::Result<*mut u8, Failure> {
    // SAFETY: each stores an address.
    unsafe {
        Ok(match space {
            Space::Device => cuda!(cuMemAlloc_v2(_, len))? as _,
            Space::Pinned => cuda!(cuMemHostAlloc(_, len, CU_MEMHOSTALLOC_PORTABLE))? as _,
        })
    }
}

/// # Safety
///
/// It must stem from [`allocate`], and never be used again.
unsafe fn free(_: &Current, (address, space): (*mut u8, Space)) {
    // SAFETY: the caller's promises are the ones required.
    let _ = unsafe {
        match space {
            Space::Device => cuda!(cuMemFree_v2(address as _)),
            Space::Pinned => cuda!(cuMemFreeHost(address.cast())),
        }
    };
}
