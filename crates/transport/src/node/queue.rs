//! Lock-free queues of packets between two ranks, one each way.
//!
//! Both queues are linked lists in one set of cells: each packet names a cell for the next. A cell
//! belongs to whoever read it last, and a rank that mostly reads puts its surplus on a common pile, in batches.
//!
//! But a rank that has read a packet since it last wrote answers in that very cell. The line is then in its own cache,
//! and its peer has yet to poll it, so a message crosses between the cores once instead of twice. Each packet says
//! how many its writer has read, which tells the peer the second cell to watch.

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

/// One of these bits for each end.
const MARKS: u64 = 0xc0;
const READ_SHIFT: u32 = 8;
/// No cell's index.
const NONE: u8 = u8::MAX;

/// No end keeps more free cells than this, so the other can always get some once its packets are read.
const SURPLUS: u32 = CELLS * 5 / 8 - 1;
const BATCH: u32 = CELLS / 4;

/// A message's header, and perhaps its payload.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Packet {
    /// Its place is the [`Block`] of the payload, unless that is in this packet and as many more as it
    /// takes.
    pub header: Header,
    /// In a cell, once the packet is whole: its writer's [`MARKS`], the cell that that names next, and, from
    /// [`READ_SHIFT`] up, how many packets it has read.
    pub flag: u64,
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
#[repr(C)]
pub struct End {
    /// The flag of its next packet, if that is an answer. It names the cell of the next that is not.
    flag: u64,
    /// The low byte of the peer's, likewise.
    reads: u8,
    /// The cell of its last packet.
    wrote: u8,
    /// The cell in which the peer would answer, or `reads` if it has nothing to answer.
    watches: u8,
    /// The first cell that it has read since it last wrote, or [`NONE`].
    answers: u8,
    /// Its other cells, as a bit for each.
    free: u64,
    /// How many those are; counting bits is slow on the baseline instruction set.
    held: u32,
    /// Packets that it has written, and how many of those the peer is known to have read.
    written: u64,
    acknowledged: u64,
    /// For each cell, how many it had written after its last packet there.
    numbers: [u64; CELLS as usize],
}

#[repr(C, align(128))]
pub struct Pile(pub AtomicU64);

// SAFETY: each cell belongs to one end at a time, and its flag or the pile hands it over.
unsafe impl Sync for Queues {}

impl Queues {
    #[inline(always)]
    fn cell(&self, index: u8) -> &Cell {
        &self.cells[wrap(index)]
    }
}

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
    /// The end of the lower local rank, or of the other.
    pub fn new(lower: bool) -> Self {
        let half = CELLS as u8 / 2;
        let (writes, reads) = if lower { (0x40, 0x80 | half) } else { (0x80 | half, 0x40) };
        Self {
            flag: writes.into(),
            reads,
            wrote: writes,
            watches: reads,
            answers: NONE,
            free: ((1 << half) - 2) << wrap(writes),
            held: CELLS / 2 - 1,
            written: 0,
            acknowledged: 0,
            numbers: [0; _],
        }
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
        let index = match std::mem::replace(&mut self.answers, NONE) {
            NONE if self.free == 0 && !self.take_pile(queues) => return false,
            NONE => {
                let (named, next) = (wrap(self.flag as u8) as u8, self.free.ilog2());
                (self.free, self.held) = (self.free ^ 1 << next, self.held - 1);
                self.flag ^= u64::from(named ^ next as u8);
                named
            }
            index => index,
        };
        let cell = queues.cell(index);
        // SAFETY: the cell is this end's, and the peer looks only at its flag.
        unsafe {
            let packet = cell.as_mut_ptr();
            (*packet).header = header();
            copy_short(inline, (&raw mut (*packet).inline).cast());
        }
        cell.flag().store(self.flag, Release);
        if self.acknowledged == self.written {
            self.watches = index;
        }
        (self.wrote, self.written) = (index, self.written + 1);
        self.numbers[wrap(index)] = self.written;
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
        unsafe { self.read_with(queues, take) }.is_some()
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
        #[cfg(target_arch = "x86_64")]
        if len > SHORT_BYTES {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let cell = queues.cell(self.watches);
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

    /// Shows the oldest packet to `take`, if there is one, and frees its cell if that says so.
    #[inline(always)]
    unsafe fn read_with(
        &mut self,
        queues: &Queues,
        take: impl FnOnce(*const Packet) -> bool,
    ) -> Option<bool> {
        // The peer's mark says that a packet is whole, and that its cell is now this end's. An answer is the oldest if it
        // names the same cell as the last did, and the packet in that cell is if the peer had nothing to answer.
        let (mut index, mut flag) = (self.watches, queues.cell(self.watches).flag().load(Acquire));
        if flag as u8 != self.reads {
            (index, flag) = (self.reads, queues.cell(self.reads).flag().load(Acquire));
            if flag & MARKS == 0 || flag >> READ_SHIFT != self.acknowledged {
                return None;
            }
        }
        let cell = queues.cell(index);
        if !take(cell.as_ptr()) {
            return Some(false);
        }
        (self.reads, self.acknowledged) = (flag as u8, flag >> READ_SHIFT);
        self.flag += 1 << READ_SHIFT;
        self.watches = match self.written - self.acknowledged {
            0 => self.reads,
            1 => self.wrote,
            _ => self.first_unacknowledged(),
        };
        if self.answers == NONE {
            self.answers = index;
            return Some(true);
        }
        cell.flag().store(0, Relaxed);
        (self.free, self.held) = (self.free | 1 << wrap(index), self.held + 1);
        if self.held > SURPLUS {
            self.shed(queues);
        }
        Some(true)
    }

    /// The cell of that packet. The peer keeps it for an answer, so it has not been written again.
    #[cold]
    fn first_unacknowledged(&self) -> u8 {
        let cell = self.numbers.iter().position(|&number| number == self.acknowledged + 1);
        cell.expect("each packet has had a cell") as u8
    }

    /// Returns whether it had any cells.
    #[cold]
    fn take_pile(&mut self, queues: &Queues) -> bool {
        self.free = queues.pile.0.swap(0, Acquire);
        self.held = self.free.count_ones();
        self.shed(queues);
        self.free != 0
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

/// The cell that a byte stands for, whatever its marks.
#[inline(always)]
fn wrap(index: u8) -> usize {
    usize::from(index) % CELLS as usize
}
