//! One rank's part of a region, shared by all its threads and communicators.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::Zeroable;
use ring_core::Collected;

use super::pool::{Block, Fate, Pool, Refusal};
use super::queue::{End, Packet};
use super::region::MappedPair;
use super::sizes::KEPT_BLOCKS;
use super::{LocalRank, Region};
use crate::call_log::CallLog;
use crate::packet::{Header, Unexpected};
use crate::{Mutex, Name};

/// A rank's end of the queues to and from the other ranks of its node. Its locks are held for a few
/// instructions, and never while waiting.
pub struct Mailbox {
    region: Region,
    local: LocalRank,
    peers: Box<[Neighbour]>,
    pool: Mutex<Pool>,
}

/// All that concerns one peer.
pub(crate) struct Neighbour {
    pair: MappedPair,
    correspondence: Mutex<Correspondence>,
}

struct Correspondence {
    end: End,
    unexpected: Unexpected<Packet>,
    /// Blocks that this rank read last, oldest first, as its next packet would name them.
    kept: Vec<Block>,
    /// How many of those lie in its own pool, and in the peer's.
    counts: [usize; 2],
}

/// How a search for a packet has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    Found,
    /// Every packet that has come was read.
    Exhausted,
    /// Too many of other communicators' are waiting.
    Blocked,
}

impl Mailbox {
    /// That of a `local` rank.
    ///
    /// # Safety
    ///
    /// No one else may ever take the same local rank, in any mapping of the region.
    pub unsafe fn new(region: Region, local: usize) -> Self {
        let neighbour = |peer| Neighbour {
            pair: region.pair(local, peer),
            correspondence: Mutex::new(Correspondence {
                end: End::new(local < peer),
                unexpected: Unexpected::with_capacity(0),
                kept: Vec::with_capacity(2 * KEPT_BLOCKS),
                counts: [0; 2],
            }),
        };
        let peers = (0..region.ranks()).map(neighbour).collect();
        let pool = Mutex::new(Pool::new(region.pool_bytes()));
        Self { region, local, peers, pool }
    }

    /// That of a `local` rank, or else this rank's own.
    #[inline]
    pub(crate) fn log(&self, local: Option<LocalRank>) -> &CallLog {
        &self.region.home(local.unwrap_or(self.local)).log
    }

    /// Its queues to and from each local rank.
    pub(crate) fn neighbours(&self) -> &[Neighbour] {
        &self.peers
    }

    /// As [`Unexpected::make_room`].
    pub(crate) fn make_room(&self, peer: LocalRank) {
        self.peers[peer].correspondence.lock().unexpected.make_room();
    }

    /// Takes a new block of this rank's pool, for a packet to each of `readers`.
    pub(super) fn lend(
        &self,
        channel: Name,
        readers: impl Iterator<Item = LocalRank> + Clone,
        len: usize,
    ) -> Result<Block, Refusal> {
        let fate = |reader: LocalRank, granule: usize| {
            let fate = &self.peers[reader].pair.fates[usize::from(self.local < reader)][granule];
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
    pub(super) fn take_kept(&self, peer: LocalRank, len: usize) -> Option<Block> {
        let Correspondence { kept, counts, .. } = &mut *self.peers[peer].correspondence.lock();
        let fits = |block: &Block| block.capacity() >= len;
        let block = kept
            .pop_if(|newest| fits(newest))
            .or_else(|| Some(kept.remove(kept.iter().rposition(fits)?)))?;
        counts[usize::from(block.is_receivers())] -= 1;
        Some(block)
    }

    /// Turns a keepable block that came from `peer` into one that can go there.
    #[inline]
    pub(super) fn turn_round(&self, peer: LocalRank, block: Block) -> Block {
        if !block.is_receivers() {
            self.seal(peer, block.reversed(), Fate::Kept);
        }
        block.reversed()
    }

    /// Finishes with a block that came from `peer`.
    #[inline]
    pub(super) fn give_back(&self, peer: LocalRank, block: Block) {
        if !block.is_keepable() {
            return self.seal(peer, block.reversed(), Fate::Returned);
        }
        let Correspondence { kept, counts, .. } = &mut *self.peers[peer].correspondence.lock();
        let block = self.turn_round(peer, block);
        match &mut counts[usize::from(block.is_receivers())] {
            &mut KEPT_BLOCKS => {
                let oldest =
                    kept.iter().position(|other| other.is_receivers() == block.is_receivers());
                self.seal(peer, kept.remove(oldest.expect("there are some")), Fate::Returned);
            }
            count => *count += 1,
        }
        kept.push(block);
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
        readers: impl Iterator<Item = LocalRank>,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.region
            .spill(self.local, block.offset(), bytes)
            .inspect_err(|_| readers.for_each(|reader| self.seal(reader, block, Fate::Returned)))
    }

    /// Copies out a block that came from `peer` and is not mapped, and gives it back.
    pub(super) fn fetch(&self, peer: LocalRank, block: Block, bytes: &mut [u8]) -> io::Result<()> {
        let outcome = self.region.fetch(peer, block.offset(), bytes);
        self.give_back(peer, block);
        outcome
    }

    /// The bytes of a block, as a packet to `peer` names it.
    #[inline]
    pub(super) fn address(&self, peer: LocalRank, block: Block) -> *mut u8 {
        let owner = if block.is_receivers() { peer } else { self.local };
        self.region.pool(owner).wrapping_add(block.offset())
    }

    /// Tells the owner of a block, named as for [`address`](Self::address), what became of it.
    #[inline]
    fn seal(&self, peer: LocalRank, block: Block, fate: Fate) {
        let (owner, reader) =
            if block.is_receivers() { (peer, self.local) } else { (self.local, peer) };
        let fates = &self.peers[peer].pair.fates[usize::from(owner < reader)];
        fates[block.granule()].store(fate as u8, Release);
    }

    /// Whether a rank's process has ended without a word.
    pub(crate) fn has_died(&self, local: LocalRank) -> bool {
        self.region.is_vacant(local) && !self.has_departed(local)
    }

    /// Whether a rank has left. All that it sent is visible once this says so.
    #[inline]
    pub(crate) fn has_departed(&self, local: LocalRank) -> bool {
        self.region.home(local).departed.load(Acquire)
    }
}

impl Neighbour {
    /// Sends a packet, unless the queue is full.
    ///
    /// # Safety
    ///
    /// As for [`End::write`].
    #[inline(always)]
    pub(super) unsafe fn post(&self, header: impl FnOnce() -> Header, inline: *const [u8]) -> bool {
        // SAFETY: each of the two local ranks is taken once, and has this one end for the other.
        unsafe { self.correspondence.lock().end.write(&self.pair.queues, header, inline) }
    }

    /// The peer's unread packets may hold every cell. This frees one by reading it, if there is one.
    pub(super) fn free_a_cell(&self) -> bool {
        let (Correspondence { end, unexpected, .. }, mut unread) =
            (&mut *self.correspondence.lock(), Packet::zeroed());
        // SAFETY: as for `post`.
        let has_read = unsafe { end.read(&self.pair.queues, &mut unread) };
        if has_read {
            unexpected.push(unread.header.name, unread);
        }
        has_read
    }

    /// As [`End::read_expected`]. An unexpected packet comes first, and is never the one.
    #[inline(always)]
    pub(super) fn collect(
        &self,
        len: usize,
        header: impl FnOnce() -> Header,
        read: impl FnOnce(*const Packet) -> *const u8,
    ) -> Collected {
        let Correspondence { end, unexpected, .. } = &mut *self.correspondence.lock();
        if unexpected.len() > 0 {
            return Collected::Unknown;
        }
        // SAFETY: as for `post`.
        unsafe { end.read_expected(&self.pair.queues, len, header, read) }
    }

    /// Moves the oldest packet with a name into `packet`, if there is one, and keeps others as unexpected.
    pub(super) fn search(&self, name: Name, packet: &mut Packet) -> Search {
        let Correspondence { end, unexpected, .. } = &mut *self.correspondence.lock();
        if unexpected.len() > 0
            && let Some(earlier) = unexpected.take(name)
        {
            *packet = earlier;
            return Search::Found;
        }
        while !unexpected.is_full() {
            // SAFETY: as for `post`.
            if !unsafe { end.read(&self.pair.queues, packet) } {
                return Search::Exhausted;
            }
            if packet.header.name == name {
                return Search::Found;
            }
            unexpected.push(packet.header.name, *packet);
        }
        Search::Blocked
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.region.home(self.local).departed.store(true, Release);
    }
}
