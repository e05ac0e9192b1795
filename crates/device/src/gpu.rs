//! The queues and memory that a running call has in one context.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use ring_core::Result;

use crate::depot::{Depot, Mapping};
use crate::{Context, Depots, Device, Driver, Identity, Lease, Mark, Queue, Shared};

/// Pinned memory that may be kept between calls. Freeing any waits for all of the process's streams.
const PINNED_BYTES: usize = 96 << 20;

/// A [`Device`], and its reusable buffers.
pub struct Gpu {
    pub(crate) device: Box<dyn Device>,
    pub(crate) driver: &'static dyn Driver,
    pub(crate) depot: Arc<Depot>,
    pinned: Vec<Lease>,
    /// Device memory for the call. Its first half is for messages, and the rest for [`space`](Self::space)s.
    arena: Option<Lease>,
    /// Parts of that half, by address.
    slots: Vec<Lease>,
    /// Buffers that queued work still reads.
    retiring: Vec<(Mark, Lease)>,
}

/// Those of the contexts that a workspace has been used in last.
#[derive(Default)]
pub struct Gpus {
    depots: Arc<Depots>,
    open: Vec<RefCell<Gpu>>,
}

/// Which of the program's buffers other processes may map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lending {
    /// Those that are registered.
    Registered,
    /// Any, for as long as they keep a persistent request.
    Persistent,
    /// Any, for good.
    Lasting,
}

impl Gpus {
    /// For a rank with these `depots`.
    pub fn new(depots: Arc<Depots>) -> Self {
        Self { depots, open: Vec::new() }
    }

    /// That of a context, opened on first use.
    pub fn open(&mut self, driver: &'static dyn Driver, context: Context) -> Result<&RefCell<Gpu>> {
        if let Some(index) = self.open.iter().position(|gpu| gpu.borrow().context() == context) {
            return Ok(&self.open[index]);
        }
        let (device, depot) = (driver.open(context)?, self.depots.open(driver, context)?);
        let (pinned, arena, slots, retiring) = Default::default();
        self.open.truncate(Depots::CAPACITY - 1);
        self.open.insert(0, Gpu { device, driver, depot, pinned, arena, slots, retiring }.into());
        Ok(&self.open[0])
    }

    /// Gives back the arena of a call that has ended.
    pub fn end_call(&mut self) {
        for gpu in self.open.iter_mut().map(RefCell::get_mut) {
            gpu.arena = None;
            gpu.slots.clear();
        }
    }
}

impl Gpu {
    /// The context that it works in.
    pub fn context(&self) -> Context {
        self.depot.identity.context
    }

    /// At least `len` bytes of pinned host memory.
    pub fn pinned(&mut self, len: usize) -> Result<Lease> {
        self.retire()?;
        let len = len.max(64 << 10).next_power_of_two();
        if let Some(lease) = self.pinned.iter().find(|lease| lease.len() == len && lease.is_idle())
        {
            return Ok(lease.clone());
        }
        if self.pinned.iter().map(Lease::len).sum::<usize>() + len > PINNED_BYTES {
            for lease in self.pinned.extract_if(.., |lease| lease.is_idle()) {
                // SAFETY: it was allocated below, and nothing holds it.
                unsafe { self.device.free(lease.data()) };
            }
        }
        let lease = Lease::pin(&mut *self.device, len)?;
        self.pinned.push(lease.clone());
        Ok(lease)
    }

    /// Takes an arena for the call if there is one to spare, and returns its size.
    pub fn reserve_arena(&mut self) -> Result<usize> {
        if self.arena.is_none() {
            self.arena = self.depot.arena()?;
        }
        Ok(self.arena.as_ref().map_or(0, Lease::len))
    }

    /// The arena's room for `len` bytes of the scratch space, the space aside or the bounce buffers, by `index`. The
    /// first has a quarter of it, and each other an eighth.
    pub fn space(&self, index: usize, len: usize) -> Option<*mut u8> {
        let (arena, eighths) = (self.arena.as_ref()?, [4..6, 6..7, 7..8][index].clone());
        let eighth = arena.len() / 8;
        (len <= eighths.len() * eighth).then(|| arena.data().wrapping_add(eighths.start * eighth))
    }

    /// At least `len` bytes of the arena, if that many are free. Slots are aligned powers of two, so
    /// n slots of up to a size never block a further one in n + 1 times that size.
    pub(crate) fn slot(&mut self, len: usize) -> Result<Option<Lease>> {
        self.retire()?;
        let Some(arena) = &self.arena else { return Ok(None) };
        self.slots.retain(|slot| !slot.is_idle());
        let (base, len) = (arena.addresses().start, len.max(256).next_power_of_two());
        let (mut index, mut offset) = (0, 0);
        while let Some(slot) =
            self.slots.get(index).map(Lease::addresses).filter(|it| it.start < base + offset + len)
        {
            offset = (slot.end - base).next_multiple_of(len).max(offset);
            index += 1;
        }
        Ok((offset + len <= arena.len() / 2).then(|| {
            self.slots.insert(index, Lease::new(base + offset..base + offset + len));
            self.slots[index].clone()
        }))
    }

    /// Whether any part of the arena is in use, and so may yet come free.
    pub(crate) fn has_slots_out(&self) -> bool {
        self.slots.iter().any(|slot| !slot.is_idle())
    }

    /// A name for the start of a `span` under which `peer` can [`map`](Self::map) it, if it can and may.
    pub(crate) fn share(
        &mut self,
        span: Range<usize>,
        peer: &Identity,
        lending: Lending,
    ) -> Option<Shared> {
        let address = span.start as *const u8;
        // Threads would queue for the driver's locks to learn what is known: ranks share only what kernels can reach.
        if *peer == self.depot.identity {
            return Some(Shared { address: address.addr(), ..Shared::zeroed() });
        }
        if peer.process == self.depot.identity.process {
            return self.device.share(address, peer);
        }
        let is_lasting = lending == Lending::Lasting || self.depot.owns(address);
        let may = is_lasting || lending == Lending::Persistent || self.depot.is_registered(span);
        let shared = may.then(|| self.device.share(address, peer))??;
        Some(Shared { is_lasting: is_lasting.into(), ..shared })
    }

    /// The address at which kernels can use what `peer` has shared, for as long as `held` is kept.
    pub(crate) fn map(
        &mut self,
        shared: &Shared,
        peer: &Identity,
        held: &mut Vec<Arc<Mapping>>,
    ) -> Option<*mut u8> {
        if *peer == self.depot.identity {
            return Some(shared.address as *mut u8);
        }
        if peer.process == self.depot.identity.process {
            return self.device.map(shared, peer);
        }
        let mapping = self.depot.map(shared, peer)?;
        let address = mapping.address(shared);
        if !held.iter().any(|other| Arc::ptr_eq(other, &mapping)) {
            held.push(mapping);
        }
        Some(address)
    }

    /// The end of what is in a queue now.
    pub(crate) fn mark(&mut self, queue: Queue) -> Result<Mark> {
        self.device.last_mark(queue).map_or_else(|| self.device.mark(queue), Ok)
    }

    /// Keeps a buffer until all that is now in the main queue has run.
    pub(crate) fn hold_for_queue(&mut self, lease: Lease) -> Result<()> {
        let mark = self.mark(Queue::Main)?;
        self.retiring.push((mark, lease));
        Ok(())
    }

    /// Whether all that has been queued has run.
    pub(crate) fn is_idle(&mut self) -> Result<bool> {
        let marks = [self.mark(Queue::Main)?, self.mark(Queue::Upload)?];
        Ok(self.device.reached(marks[0])? && self.device.reached(marks[1])?)
    }

    /// Waits until all that has been queued has run.
    pub(crate) fn drain(&mut self) -> Result<()> {
        self.device.finish(Queue::Main).and(self.device.finish(Queue::Upload))
    }

    fn retire(&mut self) -> Result<()> {
        while let Some(&(mark, _)) = self.retiring.first() {
            if !self.device.reached(mark)? {
                break;
            }
            self.retiring.remove(0);
        }
        Ok(())
    }
}
