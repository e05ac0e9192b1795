//! A node's shared memory. Loom's types have a layout of their own, so it lies on the heap.

use std::cell::Cell;
use std::rc::Rc;
use std::{array, io, iter};

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, AtomicU8};

use super::pool::GRANULES;
use super::queue::{Pile, Queues};
use super::sizes::{GRANULE_BYTES, KEEPABLE_BYTES, POOL_BYTES};
use super::{LocalRank, sync};
use crate::call_log::CallLog;

/// Loom runs all of a model's threads on one of the system's, so they can share an `Rc`.
#[derive(Clone)]
pub struct Region {
    homes: Rc<[Home]>,
    pairs: Rc<[MappedPair]>,
    mapped_bytes: usize,
    can_spill: bool,
}

pub struct Home {
    pool: Cell<[u8; POOL_BYTES]>,
    /// Each stands for the bytes of one granule of the pool.
    granules: [UnsafeCell<()>; GRANULES],
    pub departed: AtomicBool,
    pub log: CallLog,
}

pub type MappedPair = Rc<Pair>;

pub struct Pair {
    pub queues: Queues,
    pub fates: [[AtomicU8; GRANULES]; 2],
}

impl Region {
    pub fn new(ranks: usize) -> Self {
        let home = || Home {
            pool: Cell::new([0; POOL_BYTES]),
            granules: Default::default(),
            departed: AtomicBool::new(false),
            log: CallLog,
        };
        let queues = || Queues {
            cells: array::from_fn(|_| sync::Cell::new()),
            pile: Pile(Default::default()),
        };
        let pair = || Rc::new(Pair { queues: queues(), fates: Default::default() });
        Self {
            homes: iter::repeat_with(home).take(ranks).collect(),
            pairs: iter::repeat_with(pair).take(pairs(ranks)).collect(),
            mapped_bytes: POOL_BYTES,
            can_spill: false,
        }
    }

    /// One that maps only what pairs may keep.
    pub fn partly_mapped(ranks: usize, can_spill: bool) -> Self {
        Self { mapped_bytes: KEEPABLE_BYTES, can_spill, ..Self::new(ranks) }
    }

    /// Copies out a payload. If it lies in a pool, loom checks that no write races with this.
    ///
    /// # Safety
    ///
    /// The bytes must be readable.
    pub unsafe fn read(&self, payload: *const u8, len: usize) -> Vec<u8> {
        self.granules(payload, len).for_each(|granule| granule.with(|_| ()));
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(payload, len) }.to_vec()
    }

    /// Fills a slot. If it lies in a pool, loom checks that no access races with this.
    ///
    /// # Safety
    ///
    /// The bytes must be writable.
    pub unsafe fn write(&self, slot: *mut u8, bytes: &[u8]) {
        self.granules(slot, bytes.len()).for_each(|granule| granule.with_mut(|_| ()));
        // SAFETY: the caller's promise.
        unsafe { slot.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn ranks(&self) -> usize {
        self.homes.len()
    }

    pub fn home(&self, local: LocalRank) -> &Home {
        &self.homes[local]
    }

    pub fn pool(&self, local: LocalRank) -> *mut u8 {
        self.homes[local].pool.as_ptr().cast()
    }

    pub fn pool_bytes(&self) -> usize {
        POOL_BYTES
    }

    pub fn mapped_bytes(&self) -> usize {
        self.mapped_bytes
    }

    pub fn pair(&self, a: LocalRank, b: LocalRank) -> MappedPair {
        Rc::clone(&self.pairs[pairs(a.max(b)) + a.min(b)])
    }

    pub fn spill(&self, local: LocalRank, offset: usize, bytes: &[u8]) -> io::Result<()> {
        if !self.can_spill {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // SAFETY: a block lies within its pool.
        unsafe { self.write(self.pool(local).add(offset), bytes) };
        Ok(())
    }

    pub fn fetch(&self, local: LocalRank, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        // SAFETY: as for `spill`.
        bytes.copy_from_slice(&unsafe { self.read(self.pool(local).add(offset), bytes.len()) });
        Ok(())
    }

    pub fn is_vacant(&self, _local: LocalRank) -> bool {
        false
    }

    fn granules(&self, start: *const u8, len: usize) -> impl Iterator<Item = &UnsafeCell<()>> {
        self.homes.iter().flat_map(move |home| {
            match start.addr().wrapping_sub(home.pool.as_ptr().addr()) {
                offset @ ..POOL_BYTES => {
                    &home.granules[offset / GRANULE_BYTES..(offset + len).div_ceil(GRANULE_BYTES)]
                }
                _ => &[],
            }
        })
    }
}

/// A rank also forms one with itself.
fn pairs(ranks: usize) -> usize {
    ranks * (ranks + 1) / 2
}
