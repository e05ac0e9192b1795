//! One rank's seat in a region, shared by all its threads and communicators.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::pool::{Block, Fate, Pool, Refusal};
use super::queue::{End, Letter};
use super::region::MappedPair;
use super::sizes::KEPT_BLOCKS;
use super::{Region, Seat};
use crate::Mutex;
use crate::ledger::Ledger;

/// A rank's end of the queues to and from the other ranks of its node. Its locks are held for a few
/// instructions, and never while waiting.
pub struct Mailbox {
    region: Region,
    seat: Seat,
    peers: Box<[Neighbour]>,
    pool: Mutex<Pool>,
}

/// All that concerns one peer.
struct Neighbour {
    pair: MappedPair,
    correspondence: Mutex<Correspondence>,
}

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
        let neighbour = |peer| Neighbour {
            pair: region.pair(seat, peer),
            correspondence: Mutex::new(Correspondence {
                end: End::new(seat < peer),
                set_aside: VecDeque::new(),
                kept: Vec::with_capacity(KEPT_BLOCKS),
            }),
        };
        let peers = (0..region.seats()).map(neighbour).collect();
        let pool = Mutex::new(Pool::new(region.pool_bytes()));
        Self { region, seat, peers, pool }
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
        let Correspondence { end, set_aside, .. } = &mut *self.peers[to].correspondence.lock();
        let queues = &self.peers[to].pair.queues;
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
        let Correspondence { end, set_aside, .. } = &mut *self.peers[from].correspondence.lock();
        if let Some(index) = set_aside.iter().position(|letter| letter.tag == tag) {
            *letter = set_aside.remove(index).expect("found just above");
            return true;
        }
        let queues = &self.peers[from].pair.queues;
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
            let fate = &self.peers[reader].pair.fates[usize::from(self.seat < reader)][granule];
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
        let kept = &mut self.peers[peer].correspondence.lock().kept;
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
        let kept = &mut self.peers[peer].correspondence.lock().kept;
        if kept.len() == KEPT_BLOCKS {
            self.seal(peer, kept.remove(0), Fate::Returned);
        }
        kept.push(self.turn_round(peer, block));
    }

    /// Whether a block has an [`address`](Self::address). If not, it is copied in and out.
    #[inline]
    pub(super) fn is_mapped(&self, block: Block) -> bool {
        block.offset() + block.capacity() <= self.region.mapped_bytes()
    }

    /// Fills a block that was just lent to `readers` and is not mapped, or else takes it back.
    pub(super) fn spill(
        &self,
        block: Block,
        readers: impl Iterator<Item = Seat>,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.region
            .spill(self.seat, block.offset(), bytes)
            .inspect_err(|_| readers.for_each(|reader| self.seal(reader, block, Fate::Returned)))
    }

    /// Copies out a block that came from `peer` and is not mapped, and gives it back.
    pub(super) fn fetch(&self, peer: Seat, block: Block, bytes: &mut [u8]) -> io::Result<()> {
        let outcome = self.region.fetch(peer, block.offset(), bytes);
        self.give_back(peer, block);
        outcome
    }

    /// The bytes of a block, as a letter to `peer` names it.
    #[inline]
    pub(super) fn address(&self, peer: Seat, block: Block) -> *mut u8 {
        let owner = if block.is_receivers() { peer } else { self.seat };
        self.region.pool(owner).wrapping_add(block.offset())
    }

    /// Tells the owner of a block, named as for [`address`](Self::address), what became of it.
    #[inline]
    fn seal(&self, peer: Seat, block: Block, fate: Fate) {
        let (owner, reader) =
            if block.is_receivers() { (peer, self.seat) } else { (self.seat, peer) };
        let fates = &self.peers[peer].pair.fates[usize::from(owner < reader)];
        fates[block.granule()].store(fate as u8, Release);
    }

    /// Whether a rank's process has ended without a word.
    pub(crate) fn has_died(&self, seat: Seat) -> bool {
        self.region.is_vacant(seat) && !self.has_departed(seat)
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
