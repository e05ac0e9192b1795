//! Lock-free queues of packets between two ranks, one each way.
//!
//! Both queues are linked lists in one set of cells: each packet names the cell of the next. A cell
//! belongs to whoever read it last, so in a conversation a rank writes to a line that is already in
//! its own cache, and a message crosses between the cores once instead of twice. A rank that mostly
//! reads puts its surplus cells on a common pile, in batches.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::{Pod, Zeroable};
use ring_core::{Collected, copy_short};

use super::pool::Block;
use super::sizes::CELLS;
use super::sync::{AtomicU64, Cell};
use crate::packet::Header;

/// The payload that a packet can carry itself.
pub const INLINE_BYTES: usize = ring_core::PACKET_BYTES;
/// The part of that which shares a cache line with the packet's flag.
const SHORT_BYTES: usize = 16;

/// No end keeps more free cells than this, so the other can always get some once its packets are read.
const SURPLUS: u32 = CELLS * 5 / 8;
const BATCH: u32 = CELLS / 4;

/// A message's header, and perhaps its payload.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Packet {
    /// Its place is the [`Block`] of the payload, unless that is in this packet and as many more as it
    /// takes.
    pub header: Header,
    /// In a cell, not zero once the packet is whole: one more than the index of the next cell.
    pub flag: u32,
    _padding: u32,
    pub inline: [u8; INLINE_BYTES],
}

/// What the two ranks share. All zeros is a pair of empty queues.
#[repr(C)]
pub struct Queues {
    pub cells: [Cell; CELLS as usize],
    /// The cells that neither end has, as a bit for each.
    pub pile: Pile,
}

/// One rank's private part.
pub struct End {
    /// The cell in which the peer will look for this end's next packet.
    writes: u32,
    /// The cell in which the peer will put its own.
    reads: u32,
    /// This end's other cells, as a bit for each.
    free: u64,
    /// How many those are; counting bits is slow on the baseline instruction set.
    held: u32,
    /// The cell read last. If it is free, it is the best to use next.
    warm: u32,
}

#[repr(C, align(128))]
pub struct Pile(pub AtomicU64);

// SAFETY: each cell belongs to one end at a time, and its flag or the pile hands it over.
unsafe impl Sync for Queues {}

impl Packet {
    #[inline]
    pub fn block(&self) -> Block {
        bytemuck::cast(self.header.place)
    }

    /// Gives it another block, and returns the one before.
    #[inline]
    pub fn replace_block(&mut self, block: Block) -> Block {
        bytemuck::cast(std::mem::replace(&mut self.header.place, bytemuck::cast(block)))
    }
}

impl End {
    /// The end of the rank with the lower seat, or of the other.
    pub fn new(lower: bool) -> Self {
        let (ours, theirs) = if lower { (0, CELLS / 2) } else { (CELLS / 2, 0) };
        let free = ((1 << (CELLS / 2)) - 2) << ours;
        Self { writes: ours, reads: theirs, free, held: CELLS / 2 - 1, warm: ours }
    }

    /// Appends a packet, unless the peer has too many to read.
    ///
    /// # Safety
    ///
    /// The payload must fit, and be readable unless it is empty. The queues must only ever be used with
    /// this end and one of the other side.
    #[inline(always)]
    pub unsafe fn write(
        &mut self,
        queues: &Queues,
        header: impl FnOnce() -> Header,
        inline: *const [u8],
    ) -> bool {
        debug_assert!(inline.len() <= INLINE_BYTES);
        if self.free == 0 {
            self.take_pile(queues);
        }
        let next = match self.free {
            0 => return false,
            free if free >> self.warm & 1 == 1 => self.warm,
            free => free.ilog2(),
        };
        (self.free, self.held) = (self.free ^ 1 << next, self.held - 1);
        let cell = &queues.cells[(std::mem::replace(&mut self.writes, next) % CELLS) as usize];
        // SAFETY: the cell is this end's, and the peer looks only at its flag.
        unsafe {
            let packet = cell.as_mut_ptr();
            (*packet).header = header();
            copy_short(inline, (&raw mut (*packet).inline).cast());
        }
        cell.flag().store(next + 1, Release);
        true
    }

    /// Moves the oldest packet into `packet`, unless there is none.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    #[inline]
    pub unsafe fn read(&mut self, queues: &Queues, packet: &mut Packet) -> bool {
        let take = |cell: *const Packet| {
            // SAFETY: the cell is this end's.
            unsafe {
                packet.header = (*cell).header;
                // The first bytes are always copied, and a block's frame lies in those.
                let len = if packet.header.place == 0 { packet.header.len as usize } else { 0 };
                transcribe(cell, &mut packet.inline, len);
            }
            true
        };
        // SAFETY: the caller's promise.
        unsafe { self.read_with(queues, self.oldest(queues), take) }.is_some()
    }

    /// Takes the oldest packet if it has just this header. Then `read` copies its payload, and says where to.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    #[inline(always)]
    pub unsafe fn read_expected(
        &mut self,
        queues: &Queues,
        len: usize,
        header: impl FnOnce() -> Header,
        read: impl FnOnce(*const Packet) -> *const u8,
    ) -> Collected {
        let cell = self.oldest(queues);
        #[cfg(target_arch = "x86_64")]
        if len > SHORT_BYTES {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch is only a hint.
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(cell).cast::<i8>().wrapping_add(64))
            };
        }
        let mut collected = Collected::Nothing;
        // SAFETY: the caller's promise, and the cell is then this end's.
        unsafe {
            self.read_with(
                queues,
                cell,
                #[inline(always)]
                |cell| {
                    let is_expected = (*cell).header == header();
                    collected = if is_expected {
                        Collected::Message(read(cell))
                    } else {
                        Collected::Unknown
                    };
                    is_expected
                },
            )
        };
        collected
    }

    /// The cell of the oldest packet, or else of the next to come.
    #[inline(always)]
    fn oldest<'a>(&self, queues: &'a Queues) -> &'a Cell {
        &queues.cells[(self.reads % CELLS) as usize]
    }

    /// Shows the packet in that `cell` to `take`, if there is one, and frees the cell if that says so.
    #[inline(always)]
    unsafe fn read_with(
        &mut self,
        queues: &Queues,
        cell: &Cell,
        take: impl FnOnce(*const Packet) -> bool,
    ) -> Option<bool> {
        // The flag says that the packet is whole, and that the cell is now this end's.
        let next = cell.flag().load(Acquire).checked_sub(1)?;
        if !take(cell.as_ptr()) {
            return Some(false);
        }
        cell.flag().store(0, Relaxed);
        self.warm = std::mem::replace(&mut self.reads, next);
        (self.free, self.held) = (self.free | 1 << self.warm, self.held + 1);
        if self.held > SURPLUS {
            self.shed(queues);
        }
        Some(true)
    }

    #[cold]
    fn take_pile(&mut self, queues: &Queues) {
        self.free = queues.pile.0.swap(0, Acquire);
        self.held = self.free.count_ones();
        self.shed(queues);
    }

    #[cold]
    fn shed(&mut self, queues: &Queues) {
        if self.held > SURPLUS {
            let kept = (SURPLUS - BATCH..self.held).fold(self.free, |cells, _| cells & (cells - 1));
            queues.pile.0.fetch_or(self.free ^ kept, Release);
            (self.free, self.held) = (kept, SURPLUS - BATCH);
        }
    }
}

/// Copies a payload of `len` bytes out of a cell, touching its second cache line only if it reaches that.
#[inline(always)]
pub unsafe fn transcribe(cell: *const Packet, to: &mut [u8; INLINE_BYTES], len: usize) {
    // SAFETY: the caller owns the cell.
    unsafe {
        let (from, to) = ((&raw const (*cell).inline).cast::<u8>(), to.as_mut_ptr());
        to.copy_from_nonoverlapping(from, SHORT_BYTES);
        if len > SHORT_BYTES {
            to.add(SHORT_BYTES)
                .copy_from_nonoverlapping(from.add(SHORT_BYTES), INLINE_BYTES - SHORT_BYTES);
        }
    }
}
