//! One rank's queues, kernels and memory in a context.

use std::mem;

use cudarc::driver::sys::CU_MEMHOSTALLOC_PORTABLE;
use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use ring_core::{Error, Operand, Result};

use super::context::Current;
use super::kernel::{Fold, Kernels};
use super::library::{Failure, cuda};
use super::peers::Peers;
use super::pointer;
use super::timeline::Timeline;
use crate::{Context, Device, Identity, Mark, Queue, Shared, Space};

pub(super) struct Gpu {
    /// An allocation and its id, which vanish with the context. Once they have, every handle here
    /// dangles, the context's included, but an address is always safe to ask about.
    canary: (*mut u8, u64),
    allocations: Vec<(*mut u8, Space)>,
    /// Indexed by [`Queue`].
    queues: [Timeline; 2],
    /// `None` before the first fold, and `Some(None)` if they could not be loaded then.
    kernels: Option<Option<Kernels>>,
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
            kernels: None,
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

    unsafe fn fold(
        &mut self,
        reduction: Option<ring_core::Builtin>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Result<bool> {
        if reduction.is_some_and(|reduction| reduction.exact) {
            return Ok(false);
        }
        let reduction = reduction.map(|reduction| (reduction.element, reduction.op));
        if len == 0 || to.is_empty() {
            return Ok(true);
        }
        let Some(fold) = Fold::new(reduction, operands, to, len) else { return Ok(false) };
        let (current, context) = (self.enter()?, self.peers.own.context);
        let Some(kernels) = self.kernels.get_or_insert_with(|| Kernels::of(&current, context))
        else {
            return Ok(false);
        };
        let stream = self.queues[Queue::Main as usize].extend(&current)?;
        // SAFETY: the caller vouches for the pointers, and all else is of the current context.
        unsafe { fold.launch(kernels, stream) }?;
        Ok(true)
    }

    unsafe fn add_exactly(
        &mut self,
        _: &ring_core::LocalSum,
        _: &mut [ring_core::Accumulator; 2],
    ) -> Result<bool> {
        Ok(false)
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
