//! One rank's seat in a region, shared by all its threads and communicators.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use super::pool::{GRANULE_BYTES, Pool, Refusal};
use super::queue::{Letter, Reader, Writer};
use super::{Region, Seat};

/// A rank's end of the queues to and from the other ranks of its node. Its locks are held for a few
/// instructions, and never while waiting.
pub struct Mailbox {
    region: Region,
    seat: Seat,
    writers: Box<[Mutex<Writer>]>,
    inboxes: Box<[Mutex<Inbox>]>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Inbox {
    reader: Reader,
    /// Letters that lay in the way of another communicator's.
    set_aside: VecDeque<Letter>,
}

impl Mailbox {
    /// Takes a seat.
    ///
    /// # Safety
    ///
    /// No one else may ever take the same seat, in any mapping of the region.
    pub unsafe fn new(region: Region, seat: usize) -> Self {
        let writers = (0..region.seats()).map(|_| Mutex::default()).collect();
        let inboxes = (0..region.seats()).map(|_| Mutex::default()).collect();
        Self { region, seat, writers, inboxes, pool: Mutex::default() }
    }

    /// Sends a letter, unless the queue is full.
    #[inline]
    pub(super) fn post(&self, to: Seat, letter: &Letter) -> bool {
        // SAFETY: only this seat writes to the lane, and only through this writer.
        unsafe { self.writers[to].lock().write(&self.region.lane(self.seat, to).queue, letter) }
    }

    /// Moves the oldest letter with a tag into `letter`, if there is one.
    #[inline]
    pub(super) fn collect(&self, from: Seat, tag: u32, letter: &mut Letter) -> bool {
        let Inbox { reader, set_aside } = &mut *self.inboxes[from].lock();
        if let Some(index) = set_aside.iter().position(|letter| letter.tag == tag) {
            *letter = set_aside.remove(index).expect("found just above");
            return true;
        }
        // SAFETY: only this seat reads from the lane, and only through this reader.
        while unsafe { reader.read(&self.region.lane(from, self.seat).queue, letter) } {
            if letter.tag == tag {
                return true;
            }
            set_aside.push_back(*letter);
        }
        false
    }

    /// Takes a block of this rank's pool, until each of `readers` has given it back.
    #[inline]
    pub(super) fn lend(
        &self,
        channel: u32,
        readers: impl Iterator<Item = Seat> + Clone,
        len: usize,
    ) -> Result<(u32, *mut u8), Refusal> {
        let returned = |reader: Seat, granule: usize| {
            let flag = &self.region.lane(self.seat, reader).returned[granule];
            flag.load(Acquire).then(|| flag.store(false, Relaxed)).is_some()
        };
        let block = self.pool.lock().lend(channel, readers, len, returned)? as u32;
        Ok((block, self.block(self.seat, block)))
    }

    #[inline]
    pub(super) fn block(&self, owner: Seat, block: u32) -> *mut u8 {
        self.region.pool(owner).wrapping_add(block as usize * GRANULE_BYTES)
    }

    #[inline]
    pub(super) fn give_back(&self, owner: Seat, block: u32) {
        self.region.lane(owner, self.seat).returned[block as usize].store(true, Release);
    }

    /// Whether a rank has left. All that it sent is visible once this says so.
    #[inline]
    pub(super) fn has_departed(&self, seat: Seat) -> bool {
        self.region.home(seat).departed.load(Acquire)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.region.home(self.seat).departed.store(true, Release);
    }
}
