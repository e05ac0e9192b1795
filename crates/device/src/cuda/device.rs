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
use super::kernel::{Kernel, Kernels, Launch, Name};
use super::library::{Failure, cuda};
use super::peers::Peers;
use super::timeline::Timeline;
use super::{copy, patch, pointer};
use crate::ordered::sums_for;
use crate::{Context, Device, Identity, Mark, Queue, Shared, Space};

pub(super) struct Gpu {
    /// An allocation and its id, which vanish with the context. Once they have, every handle here
    /// dangles, the context's included, but an address is always safe to ask about.
    canary: (*mut u8, u64),
    allocations: Vec<(*mut u8, Space)>,
    /// Indexed by [`Queue`].
    queues: [Timeline; 2],
    /// Patches that belong at the end of the main queue, and have not been launched.
    patches: Box<patch::Batch>,
    pub kernels: Kernels,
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
            patches: patch::Batch::EMPTY.into(),
            kernels: Kernels::new(context),
            room: None,
            peers,
        })
    }

    /// Makes one of the program's streams its main queue.
    pub fn follow(&mut self, stream: CUstream) {
        self.queues[Queue::Main as usize].follow(stream);
    }

    pub fn enter(&self) -> Result<Current> {
        let (canary, id) = self.canary;
        if pointer::allocation_id(canary) != id {
            return Err(Error::Device("its context has been reset or destroyed".into()));
        }
        Current::enter(self.peers.own.context)
    }

    pub fn room(&mut self) -> Result<Option<*mut u8>> {
        if self.room.is_none() {
            self.room = self.allocate(Space::Device, size_of::<Sums>())?;
        }
        Ok(self.room)
    }

    /// The stream on which to put more work at the end of a queue.
    pub fn extend(&mut self, current: &Current, queue: Queue) -> Result<CUstream> {
        let stream = self.queues[queue as usize].extend(current)?;
        if queue == Queue::Main && !self.patches.is_empty() {
            let batch = mem::replace(&mut *self.patches, patch::Batch::EMPTY);
            let kernel =
                self.kernels.get(current, patch::KERNEL).expect("it was there for the first");
            // SAFETY: whoever queued each patch has vouched for its pointers.
            unsafe { kernel.launch(batch.grid(), stream, &batch.parameters) }?;
        }
        Ok(stream)
    }

    /// Has `launch` put a kernel in the main queue while the context is current, unless the kernel cannot be loaded.
    pub fn with_kernel<T>(
        &mut self,
        name: Name,
        launch: impl FnOnce(Kernel, CUstream) -> Result<T>,
    ) -> Result<Option<T>> {
        let current = self.enter()?;
        let Some(kernel) = self.kernels.get(&current, name) else { return Ok(None) };
        launch(kernel, self.extend(&current, Queue::Main)?).map(Some)
    }

    /// Puts a launch in the main queue. Returns false if there is none, or its kernel cannot be loaded.
    ///
    /// # Safety
    ///
    /// What its parameters point to must be valid until it has run.
    unsafe fn launch<P>(&mut self, launch: Option<&Launch<P>>) -> Result<bool> {
        let Some(Launch { kernel: name, grid, parameters }) = launch else { return Ok(false) };
        // SAFETY: the caller's promise, and all else is of the current context.
        let queue = |kernel: Kernel, stream| unsafe { kernel.launch(*grid, stream, parameters) };
        Ok(self.with_kernel(*name, queue)?.is_some())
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

    fn spare_bytes(&mut self) -> Result<usize> {
        let _current = self.enter()?;
        // SAFETY: it stores two integers.
        Ok(unsafe { cuda!(cuMemGetInfo_v2(_, &mut 0)) }?)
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
        // SAFETY: the caller vouches for the pointers.
        Ok(unsafe { copy::anywhere(&current, self.extend(&current, queue)?, from, to, len) }?)
    }

    unsafe fn upload(
        &mut self,
        queue: Queue,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let current = self.enter()?;
        // SAFETY: the caller vouches for the pointers.
        Ok(unsafe { copy::upload(&current, self.extend(&current, queue)?, from, to, len) }?)
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<bool> {
        if self.patches.is_empty() && self.kernels.get(&self.enter()?, patch::KERNEL).is_none() {
            return Ok(false);
        }
        if self.patches.add(patch, from, to, &part) {
            return Ok(true);
        }
        self.fence().map(|()| self.patches.add(patch, from, to, &part))
    }

    fn fence(&mut self) -> Result<()> {
        if self.patches.is_empty() {
            Ok(())
        } else {
            self.extend(&self.enter()?, Queue::Main).map(drop)
        }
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
        // SAFETY: the caller vouches for the pointers.
        unsafe { self.launch(Fold::new(reduction, operands, to, len).as_ref()) }
    }

    unsafe fn certify(
        &mut self,
        element: Type,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<bool> {
        // SAFETY: the caller vouches for the pointers.
        unsafe { self.launch(Certification::new(element, forms, operands, to, len).as_ref()) }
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
        let mut parts = vec![Sums::default(); sums_for(terms)];
        // SAFETY: the caller vouches for the terms, the parts outlive the copies, and all else is of the current context.
        let launch = |kernel, stream| unsafe { sum.queue(parts.as_mut_ptr(), kernel, stream) };
        let launched = self.with_kernel(sum.kernel, launch);
        self.finish(Queue::Main)?;
        for part in &parts {
            sums.iter_mut().zip(part).for_each(|(sum, part)| sum.merge(part));
        }
        Ok(launched?.is_some())
    }

    fn last_mark(&self, queue: Queue) -> Option<Mark> {
        let number = self.queues[queue as usize].last_mark()?;
        (queue != Queue::Main || self.patches.is_empty()).then_some(Mark { queue, number })
    }

    fn finish(&mut self, queue: Queue) -> Result<()> {
        self.fence()?;
        if self.queues[queue as usize].is_finished() {
            return Ok(());
        }
        let current = self.enter()?;
        self.queues[queue as usize].finish(&current)
    }

    fn mark(&mut self, queue: Queue) -> Result<Mark> {
        self.fence()?;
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

    unsafe fn unmap(&mut self, start: *mut u8) {
        if let Ok(_current) = self.enter() {
            // SAFETY: the caller's promise.
            let _ = unsafe { cuda!(cuIpcCloseMemHandle(start as _)) };
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let Ok(current) = self.enter() else { return };
        for queue in mem::take(&mut self.queues) {
            queue.close(&current);
        }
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
