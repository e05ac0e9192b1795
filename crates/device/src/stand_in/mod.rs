//! A memory space that behaves like a GPU where it matters, for tests on machines without one.
//!
//! The CPU cannot touch its memory: a device address has a high bit set, so a stray access faults.
//! Queued work runs late, and only when asked about; patches that may run together do so backwards. Memory of another
//! rank is out of reach unless it is mapped.

mod stream;

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytemuck::Zeroable;
use ring_core::{
    Accumulator, Builtin, Certify, Forms, Host, LocalSum, Memory, Op, Operand, Patch, Result, Type,
    Working,
};

use crate::{Context, Device, Driver, Identity, Location, Mark, Queue, Shared, Space, Stream};
pub use stream::{Graph, TestStream};

/// The driver.
pub struct StandIn;

/// A process on a GPU, as a test describes it.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    context: Context,
}

/// What a [`Machine`] is like.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Which GPU it uses.
    pub gpu: u8,
    /// The device memory that is free.
    pub spare_bytes: usize,
    /// Whether it can map other processes' memory.
    pub maps: bool,
    /// Whether its kernels load.
    pub kernels: bool,
}

/// Device memory that a test owns.
pub struct Buffer(*mut u8);

struct Allocation {
    bytes: Vec<u8>,
    location: Location,
    shareable: bool,
    id: u64,
    /// The contexts that have mapped it.
    mappings: Vec<Context>,
    /// If so, it goes with the last of those.
    is_freed: bool,
}

const ON_DEVICE: usize = 1 << 55;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
static MACHINES: Mutex<BTreeMap<u64, Traits>> = Mutex::new(BTreeMap::new());
static ALLOCATIONS: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

thread_local! {
    static CROSSED: Cell<usize> = const { Cell::new(0) };
    static COPIES: Cell<usize> = const { Cell::new(0) };
    static MAPPED: Cell<usize> = const { Cell::new(0) };
    static QUEUED: Cell<usize> = const { Cell::new(0) };
}

/// Makes this the process's [driver](crate::driver), for the jobs that it starts from now on.
pub fn install() {
    IS_INSTALLED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_installed() -> bool {
    IS_INSTALLED.load(Ordering::Relaxed)
}

/// The bytes that have crossed between host and device on this thread, since it last asked.
pub fn bytes_crossed() -> usize {
    CROSSED.take()
}

/// The copies that this thread has waited for, since it last asked.
pub fn copies_awaited() -> usize {
    COPIES.take()
}

/// The folds and copies that this thread has queued, since it last asked.
pub fn work_queued() -> usize {
    QUEUED.take()
}

/// The allocations that this thread has mapped, since it last asked.
pub fn mappings_made() -> usize {
    MAPPED.take()
}

/// The address at which the CPU can reach any memory, as a GPU-aware network would.
pub fn behind(address: *const u8) -> *mut u8 {
    (address as usize & !ON_DEVICE) as *mut u8
}

impl Machine {
    /// A new process.
    pub fn new(traits: Traits) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        MACHINES.lock().unwrap().insert(id, traits);
        Self { context: Context { handle: 1, id } }
    }

    /// Puts `bytes` on its GPU, in memory that other processes can map or cannot.
    pub fn upload(self, bytes: &[u8], shareable: bool) -> Buffer {
        Buffer(allocate(self.context, Space::Device, bytes.to_vec(), shareable))
    }
}

impl Buffer {
    /// Its device address.
    pub fn address(&self) -> *mut u8 {
        self.0
    }

    /// Whether another process has mapped it, and so would keep it from being freed.
    pub fn is_mapped(&self) -> bool {
        with_allocation(self.0, |_, allocation| !allocation.mappings.is_empty()).unwrap()
    }

    /// Its contents.
    pub fn download(&self) -> Vec<u8> {
        with_allocation(self.0, |_, allocation| {
            allocation.bytes[..allocation.bytes.len() - 1].to_vec()
        })
        .unwrap()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        assert!(!self.is_mapped() || std::thread::panicking(), "freed while mapped");
        free(self.0);
    }
}

impl Driver for StandIn {
    fn locate(&self, address: *const u8) -> Location {
        with_allocation(address, |_, allocation| allocation.location).unwrap_or(Location::Pageable)
    }

    fn wait_for(&self, _: Context, _: Stream) -> Result<()> {
        Ok(())
    }

    unsafe fn copy(
        &self,
        _: Context,
        _: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        COPIES.set(COPIES.get() + 1);
        Work::copy(from as usize, to as usize, len).run()
    }

    unsafe fn fingerprint(
        &self,
        _: Context,
        _: Stream,
        (start, len): (*const u8, usize),
    ) -> Result<Option<u64>> {
        let mut fingerprint = ring_core::Fingerprint::default();
        // SAFETY: the caller's promise.
        fingerprint.add(unsafe { std::slice::from_raw_parts(behind(start), len) });
        Ok(Some(fingerprint.value()))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        let traits = MACHINES.lock().unwrap()[&context.id];
        let queues = Default::default();
        Ok(Box::new(Queues {
            context,
            traits,
            queues,
            patches: vec![],
            marked: [0; 2],
            owned: vec![],
        }))
    }
}

struct Queues {
    context: Context,
    traits: Traits,
    /// For each queue, how much has run and what has not.
    queues: [(u64, VecDeque<Work>); 2],
    /// What belongs at the end of the main queue, in any order.
    patches: Vec<Work>,
    /// Each queue's latest mark.
    marked: [u64; 2],
    owned: Vec<usize>,
}

struct Work {
    reduction: Option<Builtin>,
    /// Those of the reduction, if it certifies.
    forms: Option<Forms>,
    /// Present if it copies a part of that.
    patch: Option<(Patch, Range<usize>)>,
    operands: Vec<(usize, u8)>,
    to: Vec<usize>,
    len: usize,
}

impl Device for Queues {
    fn identity(&self) -> Identity {
        Identity { gpu: [self.traits.gpu; 16], process: self.context.id, context: self.context }
    }

    fn allocate(&mut self, space: Space, len: usize) -> Result<Option<*mut u8>> {
        let fits = space == Space::Pinned || len <= self.traits.spare_bytes;
        let address =
            fits.then(|| allocate(self.context, space, vec![0; len], space == Space::Device));
        self.owned.extend(address.map(|address| address as usize));
        Ok(address)
    }

    fn spare_bytes(&mut self) -> Result<usize> {
        Ok(self.traits.spare_bytes)
    }

    unsafe fn free(&mut self, address: *mut u8) {
        self.owned.retain(|&owned| owned != address as usize);
        free(address);
    }

    unsafe fn copy(
        &mut self,
        queue: Queue,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        self.push(queue, Work::copy(from as usize, to as usize, len), false);
        Ok(())
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<bool> {
        if self.traits.kernels {
            for (array, base) in [(&patch.from, from.addr()), (&patch.to, to.addr())] {
                let ends =
                    [part.start, part.end - 1].map(|end| base.wrapping_add(array.run_at(end).0));
                ends.into_iter().for_each(|address| self.assert_reaches(address, 1, true));
            }
            let work = Work::copy(from.addr(), to.addr(), part.len());
            self.patches.push(Work { patch: Some((patch.clone(), part)), ..work });
        }
        Ok(self.traits.kernels)
    }

    fn fence(&mut self) -> Result<()> {
        self.queues[Queue::Main as usize].1.extend(self.patches.drain(..).rev());
        Ok(())
    }

    unsafe fn fold(
        &mut self,
        reduction: Option<Builtin>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Result<bool> {
        if self.traits.kernels {
            self.push(Queue::Main, Work::fold(reduction, operands, to, len), true);
        }
        Ok(self.traits.kernels)
    }

    unsafe fn certify(
        &mut self,
        element: Type,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<bool> {
        if self.traits.kernels {
            let sum = Work::fold(Some(exact_sum(element)), operands, &[to], len);
            self.push(Queue::Main, Work { forms: Some(forms), ..sum }, true);
        }
        Ok(self.traits.kernels)
    }

    unsafe fn find_undecided(
        &mut self,
        element: Type,
        sums: *const u8,
        len: usize,
        found: *mut [usize],
    ) -> Result<Option<usize>> {
        if !self.traits.kernels {
            return Ok(None);
        }
        self.assert_reaches(sums as usize, len, true);
        self.finish(Queue::Main)?;
        let (sum, mut all) = (exact_sum(element).reduction()?, Vec::new());
        // SAFETY: the caller's promises.
        unsafe {
            Host::new(Some(&sum), None, &mut Working::default()).find_undecided(
                behind(sums),
                len,
                usize::MAX,
                &mut all,
            )?;
            for (place, &index) in all.iter().rev().take(found.len()).enumerate() {
                found.cast::<usize>().add(place).write_unaligned(index);
            }
        }
        Ok(Some(all.len()))
    }

    unsafe fn add_exactly(
        &mut self,
        terms: &LocalSum,
        sums: &mut [Accumulator; 2],
    ) -> Result<bool> {
        let mut terms = *terms;
        (terms.a, terms.b) = (behind(terms.a), terms.b.map(|b| behind(b).cast_const()));
        if self.traits.kernels {
            // SAFETY: the caller's promise.
            unsafe { terms.add_to(sums) };
        }
        Ok(self.traits.kernels)
    }

    fn mark(&mut self, queue: Queue) -> Result<Mark> {
        self.fence()?;
        self.marked[queue as usize] = self.end(queue);
        Ok(Mark { queue, number: self.end(queue) })
    }

    fn last_mark(&self, queue: Queue) -> Option<Mark> {
        let number = self.marked[queue as usize];
        (number == self.end(queue)).then_some(Mark { queue, number })
    }

    fn reached(&mut self, mark: Mark) -> Result<bool> {
        let (done, waiting) = &mut self.queues[mark.queue as usize];
        if *done >= mark.number {
            return Ok(true);
        }
        *done += 1;
        waiting.pop_front().unwrap().run().map(|()| false)
    }

    fn share(&mut self, address: *const u8, peer: &Identity) -> Option<Shared> {
        with_allocation(address, |start, allocation| {
            let (address, allowed) =
                (address as usize, allocation.shareable || peer.context == self.context);
            let (offset, allocation) = (address - start, allocation.id);
            allowed.then(|| Shared { address, offset, allocation, ..Shared::zeroed() })
        })?
    }

    fn map(&mut self, shared: &Shared, peer: &Identity) -> Option<*mut u8> {
        let address = shared.address as *mut u8;
        if peer.context != self.context {
            self.traits.maps.then_some(())?;
            MAPPED.set(MAPPED.get() + 1);
            let mapped =
                with_allocation(address, |_, allocation| allocation.mappings.push(self.context));
            mapped.expect("mapped after it was freed");
        }
        Some(address)
    }

    unsafe fn unmap(&mut self, start: *mut u8) {
        release(start, |Allocation { mappings, .. }| {
            mappings
                .remove(mappings.iter().position(|&it| it == self.context).expect("not mapped"));
        });
    }
}

impl Queues {
    fn end(&self, queue: Queue) -> u64 {
        let (done, waiting) = &self.queues[queue as usize];
        done + (waiting.len() + if queue == Queue::Main { self.patches.len() } else { 0 }) as u64
    }

    fn push(&mut self, queue: Queue, work: Work, kernel: bool) {
        work.vectors().for_each(|(address, len)| self.assert_reaches(address, len, kernel));
        self.fence().unwrap();
        QUEUED.set(QUEUED.get() + 1);
        self.queues[queue as usize].1.push_back(work);
    }

    fn assert_reaches(&self, address: usize, len: usize, kernel: bool) {
        let reachable = with_allocation(address as *const u8, |start, allocation| {
            assert!(address + len < start + allocation.bytes.len(), "out of bounds");
            matches!(allocation.location, Location::Pinned(_))
                || allocation.location == Location::Device(self.context)
                || allocation.mappings.contains(&self.context)
        });
        assert!(reachable.unwrap_or(!kernel), "{address:#x} is out of the GPU's reach");
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        self.owned.iter().for_each(|&address| free(address as *mut u8));
    }
}

impl Work {
    fn copy(from: usize, to: usize, len: usize) -> Self {
        Self {
            reduction: None,
            forms: None,
            patch: None,
            operands: vec![(from, 0)],
            to: vec![to],
            len,
        }
    }

    fn fold(reduction: Option<Builtin>, operands: &[Operand], to: &[*mut u8], len: usize) -> Self {
        let operands =
            operands.iter().map(|operand| (operand.data as usize, operand.merges)).collect();
        Self {
            reduction,
            forms: None,
            patch: None,
            operands,
            to: to.iter().map(|&target| target as usize).collect(),
            len,
        }
    }

    /// The address and the length of each operand and target.
    fn vectors(&self) -> impl Iterator<Item = (usize, usize)> {
        let written = self.forms.zip(self.reduction).map_or(self.len, |(forms, sum)| {
            self.len / forms.operand_bytes(sum.element.bytes())
                * forms.result_bytes(sum.element.bytes())
        });
        let operands = self.operands.iter().map(|&(address, _)| (address, self.len));
        operands.chain(self.to.iter().map(move |&address| (address, written)))
    }

    fn run(self) -> Result<()> {
        let on_host = self.vectors().filter(|(address, _)| address & ON_DEVICE == 0);
        CROSSED.set(CROSSED.get() + on_host.map(|(_, len)| len).sum::<usize>());
        let operand = |&(address, merges)| Operand { data: behind(address as *const u8), merges };
        let operands: Vec<_> = self.operands.iter().map(operand).collect();
        let to: Vec<_> = self.to.iter().map(|&address| behind(address as *const u8)).collect();
        let reduction = self.reduction.map(Builtin::reduction).transpose()?;
        let working = &mut Working::default();
        let mut host = Host::new(reduction.as_ref(), None, working);
        // SAFETY: whoever queued the work vouched for its pointers until now.
        unsafe {
            match (reduction, self.forms) {
                (_, Some(forms)) => host.certify(forms, &operands, to[0], self.len),
                (Some(_), None) => host.fold(&operands, &to, self.len),
                (None, None) => match self.patch {
                    Some((patch, part)) => host.copy_patch(&patch, operands[0].data, to[0], part),
                    None => host.copy(operands[0].data, &to, self.len),
                },
            }
        }
    }
}

fn exact_sum(element: Type) -> Builtin {
    Builtin { element, op: Op::Sum, exact: true }
}

fn allocate(context: Context, space: Space, mut bytes: Vec<u8>, shareable: bool) -> *mut u8 {
    // One more byte gives even an empty allocation an address of its own.
    bytes.push(0);
    let (start, location) = match space {
        Space::Device => (bytes.as_mut_ptr() as usize | ON_DEVICE, Location::Device(context)),
        Space::Pinned => (bytes.as_mut_ptr() as usize, Location::Pinned(context)),
    };
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let id = NEXT.fetch_add(1, Ordering::Relaxed);
    let allocation =
        Allocation { bytes, location, shareable, id, mappings: vec![], is_freed: false };
    ALLOCATIONS.lock().unwrap().insert(start, allocation);
    start as *mut u8
}

fn free(address: *mut u8) {
    release(address, |allocation| allocation.is_freed = true);
}

/// Gives up some claim to the allocation that starts at an address. It goes with the last.
fn release(start: *mut u8, give_up: impl FnOnce(&mut Allocation)) {
    let mut allocations = ring_core::lock(&ALLOCATIONS);
    let allocation = allocations.get_mut(&start.addr()).unwrap();
    give_up(allocation);
    if allocation.is_freed && allocation.mappings.is_empty() {
        allocations.remove(&start.addr());
    }
}

fn with_allocation<T>(
    address: *const u8,
    act: impl FnOnce(usize, &mut Allocation) -> T,
) -> Option<T> {
    let mut allocations = ring_core::lock(&ALLOCATIONS);
    let (&start, allocation) = allocations.range_mut(..=address as usize).next_back()?;
    ((address as usize) < start + allocation.bytes.len()).then(|| act(start, allocation))
}
