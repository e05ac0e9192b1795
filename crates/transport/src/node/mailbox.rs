//! One rank's seat in a region, shared by all its threads and communicators.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::pool::{Block, Fate, Pool, Refusal};
use super::queue::{End, Letter};
use super::sizes::{GRANULE_BYTES, KEPT_BLOCKS};
use super::{Region, Seat};
use crate::Mutex;
use crate::ledger::Ledger;

/// A rank's end of the queues to and from the other ranks of its node. Its locks are held for a few
/// instructions, and never while waiting.
pub struct Mailbox {
    region: Region,
    seat: Seat,
    peers: Box<[Mutex<Correspondence>]>,
    pool: Mutex<Pool>,
}

/// All that concerns one peer.
struct Correspondence {
    end: End,
    /// Letters that lay in the way of another communicator's.
    set_aside: VecDeque<Letter>,
    /// Blocks that this rank read last, oldest first, as its next letter would name them.
    kept: Vec<Block>,
}

impl Mailbox {
    /// Takes a seat.
    ///
    /// # Safety
    ///
    /// No one else may ever take the same seat, in any mapping of the region.
    pub unsafe fn new(region: Region, seat: usize) -> Self {
        let correspondence = |peer| {
            let kept = Vec::with_capacity(KEPT_BLOCKS);
            Mutex::new(Correspondence {
                end: End::new(seat < peer),
                set_aside: VecDeque::new(),
                kept,
            })
        };
        region.home(seat).process.store(std::process::id(), Relaxed);
        let peers = (0..region.seats()).map(correspondence).collect();
        Self { region, seat, peers, pool: Mutex::default() }
    }

    pub(crate) fn seats(&self) -> usize {
        self.peers.len()
    }

    /// That of the rank at a seat, or else this rank's own.
    #[inline]
    pub(crate) fn ledger(&self, seat: Option<Seat>) -> &Ledger {
        &self.region.home(seat.unwrap_or(self.seat)).ledger
    }

    /// Sends a letter, unless the queue is full.
    #[inline]
    pub(super) fn post(&self, to: Seat, letter: &Letter) -> bool {
        let Correspondence { end, set_aside, .. } = &mut *self.peers[to].lock();
        let queues = self.region.queues(self.seat, to);
        // SAFETY: each of the two seats is taken once, and has this one end for the other.
        unsafe {
            end.write(queues, letter) || {
                // The peer's unread letters may hold every cell. Reading one frees it.
                let mut unread = *letter;
                end.read(queues, &mut unread) && {
                    set_aside.push_back(unread);
                    end.write(queues, letter)
                }
            }
        }
    }

    /// Moves the oldest letter with a tag into `letter`, if there is one. It should have `len` bytes.
    #[inline]
    pub(super) fn collect(&self, from: Seat, tag: u32, len: usize, letter: &mut Letter) -> bool {
        let Correspondence { end, set_aside, .. } = &mut *self.peers[from].lock();
        if let Some(index) = set_aside.iter().position(|letter| letter.tag == tag) {
            *letter = set_aside.remove(index).expect("found just above");
            return true;
        }
        let queues = self.region.queues(self.seat, from);
        end.anticipate(queues, len);
        // SAFETY: as for `post`.
        while unsafe { end.read(queues, letter) } {
            if letter.tag == tag {
                return true;
            }
            set_aside.push_back(*letter);
        }
        false
    }

    /// Takes a new block of this rank's pool, for a letter to each of `readers`.
    pub(super) fn lend(
        &self,
        channel: u32,
        readers: impl Iterator<Item = Seat> + Clone,
        len: usize,
    ) -> Result<Block, Refusal> {
        let fate = |reader: Seat, granule: usize| {
            let fate = &self.region.lane(self.seat, reader).fates[granule];
            match fate.load(Acquire) {
                code if code == Fate::Unread as u8 => Fate::Unread,
                code if code == Fate::Kept as u8 => Fate::Kept,
                _ => {
                    fate.store(Fate::Unread as u8, Relaxed);
                    Fate::Returned
                }
            }
        };
        self.pool.lock().lend(channel, readers, len, fate)
    }

    /// Takes the newest block kept for `peer` that holds `len` bytes, if there is one.
    #[inline]
    pub(super) fn take_kept(&self, peer: Seat, len: usize) -> Option<Block> {
        let kept = &mut self.peers[peer].lock().kept;
        kept.iter().rposition(|block| block.capacity() >= len).map(|index| kept.remove(index))
    }

    /// Turns a keepable block that came from `peer` into one that can go there.
    #[inline]
    pub(super) fn turn_round(&self, peer: Seat, block: Block) -> Block {
        if !block.is_receivers() {
            self.seal(peer, block.reversed(), Fate::Kept);
        }
        block.reversed()
    }

    /// Finishes with a block that came from `peer`.
    #[inline]
    pub(super) fn give_back(&self, peer: Seat, block: Block) {
        if !block.is_keepable() {
            return self.seal(peer, block.reversed(), Fate::Returned);
        }
        let kept = &mut self.peers[peer].lock().kept;
        if kept.len() == KEPT_BLOCKS {
            self.seal(peer, kept.remove(0), Fate::Returned);
        }
        kept.push(self.turn_round(peer, block));
    }

    /// The bytes of a block, as a letter to `peer` names it.
    #[inline]
    pub(super) fn address(&self, peer: Seat, block: Block) -> *mut u8 {
        let owner = if block.is_receivers() { peer } else { self.seat };
        self.region.pool(owner).wrapping_add(block.granule() * GRANULE_BYTES)
    }

    /// Tells the owner of a block, named as for [`address`](Self::address), what became of it.
    #[inline]
    fn seal(&self, peer: Seat, block: Block, fate: Fate) {
        let (owner, reader) =
            if block.is_receivers() { (peer, self.seat) } else { (self.seat, peer) };
        self.region.lane(owner, reader).fates[block.granule()].store(fate as u8, Release);
    }

    /// Whether a rank's process has ended without a word.
    pub(crate) fn has_died(&self, seat: Seat) -> bool {
        let home = self.region.home(seat);
        let status = std::fs::read_to_string(format!("/proc/{}/stat", home.process.load(Relaxed)));
        let ended = match status {
            Ok(status) => shows_an_end(&status),
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        };
        // Where `/proc` does not show processes, it does not show this one either.
        ended
            && std::fs::exists(format!("/proc/{}", std::process::id())).unwrap_or(false)
            && !home.departed.load(Acquire)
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

/// Whether a line of `/proc/PID/stat` is that of a process that has ended. One whose first thread has
/// exited also shows as a zombie, while its others run on.
pub(super) fn shows_an_end(status: &str) -> bool {
    let mut fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
    let (state, threads) = (fields.next(), fields.nth(16));
    state == Some("Z") && matches!(threads, Some("0" | "1"))
}
