//! What lies where in a node's shared memory, and how much of it a process maps.
//!
//! | Part | One for each | Mapped by |
//! |---|---|---|
//! | section: a [`Home`], then the start of a pool | rank | all ranks |
//! | [`Pair`] | two ranks | those two |
//! | spill area: the rest of a pool | rank | none |
//!
//! So a process's address space grows only in proportion to the ranks of its node.

use std::sync::atomic::{AtomicBool, AtomicU8};

use super::LocalRank;
use super::pool::GRANULES;
use super::queue::Queues;
use super::sizes::{KEEPABLE_BYTES, POOL_BYTES};
use crate::call_log::CallLog;

const MIB: usize = 1 << 20;
/// The least that is mapped of a pool. Kept blocks are always used in place.
const LEAST_MAPPED: usize = KEEPABLE_BYTES + MIB;

/// The sizes of a region, on which all its ranks must agree.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub(super) ranks: usize,
    /// How much of each pool is mapped.
    pub(super) mapped_bytes: usize,
}

/// What a rank shows to all others.
#[repr(C, align(4096))]
pub(super) struct Home {
    /// Set once the rank will send nothing more.
    pub departed: AtomicBool,
    pub log: CallLog,
}

/// What two ranks share.
#[repr(C, align(4096))]
pub(super) struct Pair {
    pub queues: Queues,
    /// For each one's pool, the [`Fate`](super::pool::Fate) of the block lent at each granule.
    pub fates: [[AtomicU8; GRANULES]; 2],
}

impl Layout {
    /// For `ranks` processes, unless that would take more than `room` bytes of address space in each.
    ///
    /// A long call has 1 MiB in flight, or 4 MiB if ranks have several cores each, and so are few.
    pub fn of_processes(ranks: usize, room: usize) -> Option<Self> {
        let ample = (256 * MIB / ranks).clamp(8 * MIB, 32 * MIB);
        let fitting = (room / ranks).saturating_sub(size_of::<Home>() + size_of::<Pair>());
        let mapped_bytes = ample.min(fitting) / MIB * MIB;
        (mapped_bytes >= LEAST_MAPPED).then_some(Self { ranks, mapped_bytes })
    }

    /// Threads have no file to spill to, so they map as much of their pools as fits in `room`.
    pub(super) fn of_threads(ranks: usize, room: usize) -> Self {
        let mapped_bytes = (room / ranks.max(1) / MIB * MIB).clamp(LEAST_MAPPED, POOL_BYTES);
        Self { ranks, mapped_bytes }
    }

    /// The address space that each of its processes needs.
    pub(super) fn process_bytes(self) -> usize {
        self.pairs_start() + self.ranks * size_of::<Pair>()
    }

    #[inline]
    pub(super) fn section(self, local: LocalRank) -> usize {
        local * (size_of::<Home>() + self.mapped_bytes)
    }

    pub(super) fn pairs_start(self) -> usize {
        self.section(self.ranks)
    }

    pub(super) fn pair(self, a: LocalRank, b: LocalRank) -> usize {
        let (low, high) = (a.min(b), a.max(b));
        self.pairs_start() + (high * (high + 1) / 2 + low) * size_of::<Pair>()
    }

    pub(super) fn spill_start(self) -> usize {
        self.pair(0, self.ranks)
    }

    /// It is as long as a whole pool, so a block has the same offset in either.
    pub(super) fn spill_area(self, local: LocalRank) -> usize {
        self.spill_start() + local * POOL_BYTES
    }

    pub(super) fn file_bytes(self) -> usize {
        self.spill_area(self.ranks)
    }
}
