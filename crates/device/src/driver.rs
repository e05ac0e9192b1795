//! What ringfold needs from a GPU's driver. CUDA, HIP and Level Zero provide it, and so does the tests' stand-in.
//!
//! All memory shares one address space, so a pointer is a pointer wherever it points.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use ring_core::{Accumulator, Builtin, Forms, LocalSum, Operand, Patch, Result, Type};

/// From this length on, a call is worth doing on the GPUs, whatever its ranks must first agree on.
pub const LONG_BYTES: usize = 1 << 20;

/// A family of GPUs.
pub trait Driver: Sync {
    /// What an address points to. It must be quick, and start nothing that the program has not.
    fn locate(&self, address: *const u8) -> Location;

    /// Waits for all that the program has queued on `stream`.
    fn wait_for(&self, context: Context, stream: Stream) -> Result<()>;

    /// Copies `len` bytes after all that the program has queued on `stream`, and waits for that.
    ///
    /// # Safety
    ///
    /// Both pointers must be valid for `len` bytes, in memory of any kind, and not overlap.
    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()>;

    /// The [`Fingerprint`](ring_core::Fingerprint) of so many bytes of device memory, after all that the program has
    /// queued on a stream, if a kernel can form it.
    ///
    /// # Safety
    ///
    /// They must be readable.
    unsafe fn fingerprint(
        &self,
        _: Context,
        _: Stream,
        _: (*const u8, usize),
    ) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Opens private queues in a context.
    fn open(&self, context: Context) -> Result<Box<dyn Device>>;
}

/// The kind of memory at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Ordinary memory, which a GPU can copy but not compute on.
    Pageable,
    /// Host memory that queued GPU work may be using.
    Pinned(Context),
    /// Memory that moves to whichever processor touches it, and of which the kernel knows whether it is on the host.
    Managed(Context),
    /// Memory that the CPU does not touch: plain, pool or virtual, or the managed memory of other makers than NVIDIA.
    Device(Context),
}

impl Location {
    /// Its context, unless it is on the host.
    pub fn on_device(self) -> Option<Context> {
        let (Self::Device(context) | Self::Managed(context)) = self else { return None };
        Some(context)
    }

    /// The context whose work on a `stream` a call waits for, before it touches such memory.
    pub(crate) fn awaited(self, stream: Stream) -> Option<Context> {
        match self {
            Self::Pinned(context) if stream.covers_pinned => Some(context),
            other => other.on_device(),
        }
    }

    /// How the call treats it after that, if it is that of an `address`. Managed memory is used where it then is.
    pub(crate) fn settled(self, address: *const u8) -> Self {
        match self {
            Self::Managed(context) if is_resident(address) => Self::Pinned(context),
            Self::Managed(context) => Self::Device(context),
            other => other,
        }
    }

    /// Waits for the work on a `stream` that may be using an address, and gives its context if it is on a GPU.
    pub(crate) fn after_work(
        driver: &dyn Driver,
        stream: Stream,
        address: *const u8,
    ) -> Result<Option<Context>> {
        let location = driver.locate(address);
        location.awaited(stream).map(|context| driver.wait_for(context, stream)).transpose()?;
        Ok(location.settled(address).on_device())
    }
}

/// Whether the page at an address is in the host's memory.
fn is_resident(address: *const u8) -> bool {
    let mut state = 0;
    // SAFETY: the first only gives a number, and the second stores one byte for the one page.
    unsafe {
        let page = address.addr() & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
        libc::mincore(page as _, 1, &mut state) == 0 && state & 1 == 1
    }
}

/// The part of a GPU that one process uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Context {
    /// The driver's handle.
    pub handle: usize,
    /// Never reused in this process, unlike the handle.
    pub id: u64,
}

/// A stream of the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) handle: usize,
    /// Whether its work is awaited before pinned memory is touched, too.
    covers_pinned: bool,
}

impl Default for Stream {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Stream {
    /// The default stream.
    pub const DEFAULT: Self = Self { handle: 0, covers_pinned: true };

    /// The same for MPI's calls, to which pinned memory is like any other on the host.
    #[doc(hidden)]
    pub const OF_MPI: Self = Self { handle: 0, covers_pinned: false };

    /// The stream with one of the driver's handles.
    ///
    /// # Safety
    ///
    /// It must stay alive for as long as calls are made with it.
    pub unsafe fn from_raw(handle: usize) -> Self {
        Self { handle, ..Self::DEFAULT }
    }
}

/// Private queues, kernels and memory in one context. Dropping it frees all that it has allocated,
/// unless the context has gone first.
///
/// One that keeps the default methods has no kernels and shares nothing, so all its data passes through the host.
pub trait Device: Send {
    /// Who this is.
    fn identity(&self) -> Identity;

    /// Allocates `len` bytes that kernels can use, or returns `None` if there is no room.
    fn allocate(&mut self, space: Space, len: usize) -> Result<Option<*mut u8>>;

    /// How much device memory is free.
    fn spare_bytes(&mut self) -> Result<usize> {
        Ok(0)
    }

    /// Frees an allocation.
    ///
    /// # Safety
    ///
    /// It must stem from [`allocate`](Self::allocate), and no queue or peer may still use it.
    unsafe fn free(&mut self, address: *mut u8);

    /// Queues a copy between memory of any kinds.
    ///
    /// # Safety
    ///
    /// Both pointers must be valid for `len` bytes until it has run, and not overlap.
    unsafe fn copy(&mut self, queue: Queue, from: *const u8, to: *mut u8, len: usize)
    -> Result<()>;

    /// The same from pinned memory to the device's, for a caller that is about to wait for it.
    ///
    /// # Safety
    ///
    /// As there.
    unsafe fn upload(
        &mut self,
        queue: Queue,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(queue, from, to, len) }
    }

    /// Queues on [`Queue::Main`] what [`Patch::copy`] does, for a part that is not empty. Returns false,
    /// having done nothing, if the kernels cannot be loaded. Patches with no other work, mark or
    /// [`fence`](Self::fence) between them may run at the same time.
    ///
    /// # Safety
    ///
    /// As for that method, until it has run. Neither array may be in pageable memory.
    unsafe fn copy_patch(
        &mut self,
        _patch: &Patch,
        _from: *const u8,
        _to: *mut u8,
        _part: Range<usize>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Has later patches follow those that have been queued.
    fn fence(&mut self) -> Result<()> {
        Ok(())
    }

    /// Queues on [`Queue::Main`] what [`Memory::fold`](ring_core::Memory::fold) does, with the CPU's
    /// bits. Without a `reduction`, it copies its one operand. Returns false, having done nothing, if
    /// the fold is too wide for a kernel or the kernels cannot be loaded.
    ///
    /// # Safety
    ///
    /// As for that method, until it has run. No pointer may be to pageable memory.
    unsafe fn fold(
        &mut self,
        _reduction: Option<Builtin>,
        _operands: &[Operand],
        _to: &[*mut u8],
        _len: usize,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Queues on [`Queue::Main`] what [`Certify::certify`](ring_core::Certify::certify) does, with the CPU's bits.
    /// Returns false as [`fold`](Self::fold) does.
    ///
    /// # Safety
    ///
    /// As for that method, until it has run. No pointer may be to pageable memory.
    unsafe fn certify(
        &mut self,
        _element: Type,
        _forms: Forms,
        _operands: &[Operand],
        _to: *mut u8,
        _len: usize,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Waits for [`Queue::Main`], and counts the floating-point elements among `len` bytes that hold a NaN. As many of
    /// their indices as fit go to `found`, in any order. Returns `None` if the kernels cannot be loaded or have no
    /// memory to work in.
    ///
    /// # Safety
    ///
    /// `sums` must be valid for that many bytes of whole elements, and not pageable. `found` must be pinned.
    unsafe fn find_undecided(
        &mut self,
        _element: Type,
        _sums: *const u8,
        _len: usize,
        _found: *mut [usize],
    ) -> Result<Option<usize>> {
        Ok(None)
    }

    /// Does what [`LocalSum::add_to`] does, and waits for that. Returns false, having done nothing, if
    /// the kernels cannot be loaded or have no memory to work in.
    ///
    /// # Safety
    ///
    /// The terms must be in this context's device memory.
    unsafe fn add_exactly(
        &mut self,
        _terms: &LocalSum,
        _sums: &mut [Accumulator; 2],
    ) -> Result<bool> {
        Ok(false)
    }

    /// The end of what is in a queue now. If nothing has been queued since the last mark, the GPU is
    /// not touched, because another process may have its turn on it.
    fn mark(&mut self, queue: Queue) -> Result<Mark>;

    /// The same, if that is so.
    fn last_mark(&self, queue: Queue) -> Option<Mark>;

    /// Waits for all that is in a queue.
    fn finish(&mut self, queue: Queue) -> Result<()> {
        let end = self.mark(queue)?;
        while !self.reached(end)? {
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Whether all before a mark has run, and can be seen by the CPU and by peers.
    fn reached(&mut self, mark: Mark) -> Result<bool>;

    /// A name for `address` under which `peer`, on this node, can [`map`](Self::map) it and the rest
    /// of its allocation. `None` for memory that cannot be shared with that peer.
    fn share(&mut self, _address: *const u8, _peer: &Identity) -> Option<Shared> {
        None
    }

    /// The address at which kernels here can use memory that `peer` has shared, or `None` if they cannot. That of
    /// another process must be [unmapped](Self::unmap) again.
    fn map(&mut self, _shared: &Shared, _peer: &Identity) -> Option<*mut u8> {
        None
    }

    /// Lets go of the allocation that has been mapped from `start` on.
    ///
    /// # Safety
    ///
    /// No queue may still use it.
    unsafe fn unmap(&mut self, _start: *mut u8) {}
}

/// Where an allocation lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// On the GPU. It can be shared with any peer that can map memory at all.
    Device,
    /// On the host.
    Pinned,
}

/// One of a device's queues. Each runs in order, and they run independently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// Kernels, and copies that the plan asks for.
    Main,
    /// Copies of messages that have arrived on the host.
    Upload,
}

/// A point in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// Which queue.
    pub queue: Queue,
    /// It grows with each mark that follows new work. Zero is always reached.
    pub number: u64,
}

/// Tells how two ranks of a node are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Identity {
    /// The physical GPU.
    pub gpu: [u8; 16],
    /// A random number that the threads of a process have in common.
    pub process: u64,
    /// The context in that process.
    pub context: Context,
}

impl Identity {
    /// That number. Process ids repeat across containers.
    pub(crate) fn this_process() -> u64 {
        static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
        *PROCESS
    }
}

/// An address in a form that can be sent to a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Shared {
    /// The address in its owner's process.
    pub address: usize,
    /// Its distance from the start of its allocation.
    pub offset: usize,
    /// A number that no other allocation of its owner's ever has, for another process.
    pub allocation: u64,
    /// 1 if that process may keep it mapped.
    pub is_lasting: u64,
    /// The driver's name for the allocation, likewise.
    pub handle: [u8; 64],
}
