//! The device memory that a rank shares with its neighbours, and what it has mapped of theirs.
//!
//! Mapping an allocation can take milliseconds, unmapping it waits for all of a process's streams, and meanwhile its
//! owner cannot get the memory back. So ranks map each other's arenas once, and the program's own buffers only for as
//! long as it has asked them to.

use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use ring_core::{Result, lock};

use crate::lease::Lease;
use crate::{Context, Device, Driver, Identity, Shared, Space};

/// A process switch on a shared GPU costs as much as copying 200 MiB, so segments must be long.
const MOST_ARENA_BYTES: usize = 256 << 20;
/// With less than this, staging through the host is as good.
const LEAST_ARENA_BYTES: usize = 16 << 20;
/// An arena takes no more than one part in so many of what is free.
const ARENA_SHARE: usize = 32;
/// Further calls that run at the same time go through the host.
const MOST_ARENAS: usize = 2;

/// A rank's depot in each of the contexts that it has used last.
#[derive(Default)]
pub struct Depots(Mutex<Vec<Arc<Depot>>>);

/// What all of a rank's calls in one context have in common.
pub(crate) struct Depot {
    pub identity: Identity,
    /// It owns the memory and the mappings, and queues nothing.
    device: Arc<Mutex<Box<dyn Device>>>,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    arenas: Vec<Lease>,
    /// A little device memory for neighbours to try mapping.
    sample: Option<Lease>,
    registered: Vec<Weak<Range<usize>>>,
    mappings: Vec<Weak<Mapping>>,
    /// Those of memory that lasts as long as its context.
    lasting: Vec<Arc<Mapping>>,
}

/// An allocation of another process, which kernels here can use until this is dropped.
pub(crate) struct Mapping {
    device: Arc<Mutex<Box<dyn Device>>>,
    owner: Identity,
    allocation: u64,
    start: usize,
}

/// While it lives, a buffer is lent to other processes where it lies, and theirs stay mapped.
#[derive(Default)]
pub struct Registered {
    pub(crate) _own: Option<Arc<Range<usize>>>,
    pub(crate) theirs: Vec<Arc<Mapping>>,
}

impl Depots {
    /// More contexts than a node has GPUs means that some have been destroyed.
    pub(crate) const CAPACITY: usize = 16;

    /// That of a context, opened on first use.
    pub(crate) fn open(&self, driver: &dyn Driver, context: Context) -> Result<Arc<Depot>> {
        let depots = &mut *lock(&self.0);
        if let Some(depot) = depots.iter().find(|depot| depot.identity.context == context) {
            return Ok(Arc::clone(depot));
        }
        let device = driver.open(context)?;
        let (identity, stock) = (device.identity(), Mutex::default());
        depots.truncate(Self::CAPACITY - 1);
        depots.insert(0, Arc::new(Depot { identity, device: Arc::new(device.into()), stock }));
        Ok(Arc::clone(&depots[0]))
    }
}

impl Depot {
    /// An arena that no other call is using, unless the GPU cannot spare one. Its length is a power of two.
    pub fn arena(&self) -> Result<Option<Lease>> {
        let arenas = &mut lock(&self.stock).arenas;
        let idle = arenas.iter().find(|arena| arena.is_idle());
        if idle.is_some() || arenas.len() == MOST_ARENAS {
            return Ok(idle.cloned());
        }
        let device = &mut lock(&self.device);
        let share = (device.spare_bytes()? / ARENA_SHARE).min(MOST_ARENA_BYTES);
        if share < LEAST_ARENA_BYTES {
            return Ok(None);
        }
        let arena = Lease::allocate(&mut ***device, Space::Device, 1 << share.ilog2())?;
        arenas.extend(arena.clone());
        Ok(arena)
    }

    pub fn sample(&self) -> Result<Option<*mut u8>> {
        let sample = &mut lock(&self.stock).sample;
        if sample.is_none() {
            *sample = Lease::allocate(&mut **lock(&self.device), Space::Device, 1)?;
        }
        Ok(sample.as_ref().map(Lease::data))
    }

    /// Whether an address is in its own memory.
    pub fn owns(&self, address: *const u8) -> bool {
        let Stock { arenas, sample, .. } = &*lock(&self.stock);
        arenas.iter().chain(sample).any(|lease| lease.addresses().contains(&address.addr()))
    }

    pub fn register(&self, addresses: Range<usize>) -> Arc<Range<usize>> {
        let (registered, addresses) = (&mut lock(&self.stock).registered, Arc::new(addresses));
        registered.retain(|other| other.strong_count() > 0);
        registered.push(Arc::downgrade(&addresses));
        addresses
    }

    pub fn is_registered(&self, span: Range<usize>) -> bool {
        let registered = &lock(&self.stock).registered;
        registered
            .iter()
            .filter_map(Weak::upgrade)
            .any(|range| range.start <= span.start && span.end <= range.end)
    }

    /// The mapping of what another process has shared, unless kernels here cannot use that.
    pub fn map(&self, shared: &Shared, owner: &Identity) -> Option<Arc<Mapping>> {
        let Stock { mappings, lasting, .. } = &mut *lock(&self.stock);
        let is_same = |it: &Arc<Mapping>| it.allocation == shared.allocation && it.owner == *owner;
        let mapping = mappings.iter().filter_map(Weak::upgrade).find(is_same).or_else(|| {
            // A process that has changed its context may well have destroyed the last.
            lasting.retain(|it| it.owner.process != owner.process || it.owner == *owner);
            let start = lock(&self.device).map(shared, owner)?.addr() - shared.offset;
            let (device, allocation) = (Arc::clone(&self.device), shared.allocation);
            let mapping = Arc::new(Mapping { device, owner: *owner, allocation, start });
            mappings.retain(|other| other.strong_count() > 0);
            mappings.push(Arc::downgrade(&mapping));
            Some(mapping)
        })?;
        if shared.is_lasting == 1 && !lasting.iter().any(is_same) {
            lasting.push(Arc::clone(&mapping));
        }
        Some(mapping)
    }
}

impl Mapping {
    /// That of what was `shared`, in this allocation.
    pub fn address(&self, shared: &Shared) -> *mut u8 {
        (self.start + shared.offset) as *mut u8
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: a call holds each mapping that it uses, until its queues are empty.
        unsafe { lock(&self.device).unmap(self.start as *mut u8) };
    }
}
