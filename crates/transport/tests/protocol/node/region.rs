//! A node's shared memory. Loom's types have a layout of their own, so it lies on the heap.

use std::cell::Cell;
use std::rc::Rc;
use std::{array, iter};

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use super::pool::GRANULES;
use super::queue::{Pile, Queues};
use super::sizes::{GRANULE_BYTES, POOL_BYTES};
use super::{Seat, sync};
use crate::ledger::Ledger;

/// Loom runs all of a model's threads on one of the system's, so they can share an `Rc`.
#[derive(Clone)]
pub struct Region {
    homes: Rc<[Home]>,
    lanes: Rc<[Lane]>,
    /// One for each pair.
    queues: Rc<[Queues]>,
}

pub struct Home {
    pool: Cell<[u8; POOL_BYTES]>,
    /// Each stands for the bytes of one granule of the pool.
    granules: [UnsafeCell<()>; GRANULES],
    pub departed: AtomicBool,
    pub process: AtomicU32,
    pub ledger: Ledger,
}

#[derive(Default)]
pub struct Lane {
    pub fates: [AtomicU8; GRANULES],
}

impl Region {
    pub fn new(seats: usize) -> Self {
        let home = || Home {
            pool: Cell::new([0; POOL_BYTES]),
            granules: Default::default(),
            departed: AtomicBool::new(false),
            process: AtomicU32::new(0),
            ledger: Ledger,
        };
        let queues = || Queues {
            cells: array::from_fn(|_| sync::Cell::new()),
            pile: Pile(Default::default()),
        };
        Self {
            homes: iter::repeat_with(home).take(seats).collect(),
            lanes: iter::repeat_with(Lane::default).take(seats * seats).collect(),
            queues: iter::repeat_with(queues).take(pairs(seats)).collect(),
        }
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

    pub fn seats(&self) -> usize {
        self.homes.len()
    }

    pub fn home(&self, seat: Seat) -> &Home {
        &self.homes[seat]
    }

    pub fn pool(&self, seat: Seat) -> *mut u8 {
        self.homes[seat].pool.as_ptr().cast()
    }

    pub fn lane(&self, from: Seat, to: Seat) -> &Lane {
        &self.lanes[from * self.seats() + to]
    }

    pub fn queues(&self, a: Seat, b: Seat) -> &Queues {
        &self.queues[pairs(a.max(b)) + a.min(b)]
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

fn pairs(seats: usize) -> usize {
    seats * seats.saturating_sub(1) / 2
}
