//! The memory that a thread keeps in one context, and who is using it.

use std::cell::RefCell;
use std::sync::Arc;

use ring_core::{Error, Result};

use crate::{Context, Device, Driver, Mark, Queue, Space};

/// The most device memory that a thread takes. A process switch on a shared GPU costs as much as
/// copying 200 MiB, so segments must be long.
const ARENA_BYTES: usize = 256 << 20;
/// With less than this, staging through the host is as good.
const LEAST_ARENA_BYTES: usize = 16 << 20;
/// Pinned memory that may be kept between calls.
const PINNED_BYTES: usize = 32 << 20;

/// A [`Device`], and its reusable buffers.
pub struct Gpu {
    pub(crate) device: Box<dyn Device>,
    context: Context,
    pinned: Vec<Lease>,
    /// Device memory, taken when first needed.
    arena: Option<Lease>,
    sample: Option<Lease>,
    /// Parts of the arena, by address.
    slots: Vec<Lease>,
    /// Buffers that queued work still reads.
    retiring: Vec<(Mark, Lease)>,
}

/// What a rank keeps in the contexts that it has used last.
#[derive(Default)]
pub struct Gpus(Vec<RefCell<Gpu>>);

impl Gpus {
    /// More contexts than a node has GPUs means that some have been destroyed.
    const CAPACITY: usize = 16;

    /// That of a context, opened on first use.
    pub fn open(&mut self, driver: &dyn Driver, context: Context) -> Result<&RefCell<Gpu>> {
        if let Some(index) = self.0.iter().position(|gpu| gpu.borrow().context() == context) {
            return Ok(&self.0[index]);
        }
        self.0.truncate(Self::CAPACITY - 1);
        self.0.insert(0, RefCell::new(Gpu::open(driver, context)?));
        Ok(&self.0[0])
    }
}

/// A buffer that is not handed out again while a clone of this exists.
#[derive(Clone)]
pub struct Lease(Arc<Extent>);

struct Extent {
    start: usize,
    len: usize,
}

impl Gpu {
    /// Opens a context's queues.
    pub fn open(driver: &dyn Driver, context: Context) -> Result<Self> {
        let device = driver.open(context)?;
        Ok(Self {
            device,
            context,
            pinned: vec![],
            arena: None,
            sample: None,
            slots: vec![],
            retiring: vec![],
        })
    }

    /// The context that it works in.
    pub fn context(&self) -> Context {
        self.context
    }

    /// At least `len` bytes of pinned host memory.
    pub fn pinned(&mut self, len: usize) -> Result<Lease> {
        self.retire()?;
        let len = len.max(64 << 10).next_power_of_two();
        if let Some(lease) = self.pinned.iter().find(|lease| lease.0.len == len && lease.is_idle())
        {
            return Ok(lease.clone());
        }
        if self.pinned.iter().map(|lease| lease.0.len).sum::<usize>() + len > PINNED_BYTES {
            for lease in self.pinned.extract_if(.., |lease| lease.is_idle()) {
                // SAFETY: it was allocated below, and nothing holds it.
                unsafe { self.device.free(lease.data()) };
            }
        }
        let Some(start) = self.device.allocate(Space::Pinned, len)? else {
            return Err(Error::Device(format!("cannot pin {len} bytes of host memory; free some")));
        };
        let lease = Lease::new(start as usize, len);
        self.pinned.push(lease.clone());
        Ok(lease)
    }

    /// Takes as large an arena as the GPU can spare, if there is none yet, and returns its size.
    pub fn reserve_arena(&mut self) -> Result<usize> {
        let mut len = ARENA_BYTES;
        while self.arena.is_none() && len >= LEAST_ARENA_BYTES {
            let start = self.device.allocate(Space::Device, len)?;
            self.arena = start.map(|start| Lease::new(start as usize, len));
            len /= 2;
        }
        Ok(self.arena.as_ref().map_or(0, |arena| arena.0.len))
    }

    /// At least `len` bytes of the arena, if that many are free. Slots are aligned powers of two, so
    /// n slots of up to a size never block a further one in n + 1 times that size.
    pub fn slot(&mut self, len: usize) -> Result<Option<Lease>> {
        self.retire()?;
        let Some(Extent { start: base, len: room }) = self.arena.as_ref().map(|arena| &*arena.0)
        else {
            return Ok(None);
        };
        self.slots.retain(|slot| !slot.is_idle());
        let len = len.max(256).next_power_of_two();
        let (mut index, mut offset) = (0, 0);
        while let Some(slot) =
            self.slots.get(index).filter(|slot| slot.0.start < base + offset + len)
        {
            offset = (slot.0.start + slot.0.len - base).next_multiple_of(len).max(offset);
            index += 1;
        }
        Ok((offset + len <= *room).then(|| {
            self.slots.insert(index, Lease::new(base + offset, len));
            self.slots[index].clone()
        }))
    }

    /// Whether any part of the arena is in use, and so may yet come free.
    pub(crate) fn has_slots_out(&self) -> bool {
        self.slots.iter().any(|slot| !slot.is_idle())
    }

    /// A little device memory for neighbours to try mapping, if there is any.
    pub(crate) fn sample(&mut self) -> Result<Option<*mut u8>> {
        if self.sample.is_none() {
            self.sample =
                self.device.allocate(Space::Device, 1)?.map(|start| Lease::new(start as usize, 1));
        }
        Ok(self.sample.as_ref().map(Lease::data))
    }

    /// Keeps a buffer until all that is now in the main queue has run.
    pub(crate) fn hold_for_queue(&mut self, lease: Lease) -> Result<()> {
        self.retiring.push((self.device.mark(Queue::Main)?, lease));
        Ok(())
    }

    /// Whether all that has been queued has run.
    pub(crate) fn is_idle(&mut self) -> Result<bool> {
        let marks = [self.device.mark(Queue::Main)?, self.device.mark(Queue::Upload)?];
        Ok(self.device.reached(marks[0])? && self.device.reached(marks[1])?)
    }

    /// Waits until all that has been queued has run.
    pub(crate) fn drain(&mut self) -> Result<()> {
        while !self.is_idle()? {
            std::thread::yield_now();
        }
        Ok(())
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

impl Lease {
    fn new(start: usize, len: usize) -> Self {
        Self(Arc::new(Extent { start, len }))
    }

    /// Its first byte.
    pub fn data(&self) -> *mut u8 {
        self.0.start as *mut u8
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
