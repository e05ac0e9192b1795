//! Lock-free queues of letters between two ranks, one each way.
//!
//! Both queues are linked lists in one set of cells: each letter names the cell of the next. A cell
//! belongs to whoever read it last, so in a conversation a rank writes to a line that is already in
//! its own cache, and a message crosses between the cores once instead of twice. A rank that mostly
//! reads puts its surplus cells on a common pile, in batches.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::{Pod, Zeroable};
use ring_core::Signature;

use super::pool::Block;
use super::sizes::CELLS;
use super::sync::{AtomicU64, Cell};

/// The payload that a letter can carry itself.
pub const INLINE_BYTES: usize = 88;
/// The part of that which shares a cache line with the letter's flag.
const SHORT_BYTES: usize = 24;

/// No end keeps more free cells than this, so the other can always get some once its letters are read.
const SURPLUS: u32 = CELLS * 5 / 8;
const BATCH: u32 = CELLS / 4;

/// A message's envelope, and perhaps its payload.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Letter {
    pub signature: Signature,
    /// The receiver's tag for the communicator.
    pub tag: u32,
    /// The length of the whole payload.
    pub len: u32,
    /// Where the payload lies, unless it is in this letter and as many more as it takes.
    pub block: Block,
    /// In a cell, not zero once the letter is whole: one more than the index of the next cell.
    pub flag: u32,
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
    /// The cell in which the peer will look for this end's next letter.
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

impl End {
    /// The end of the rank with the lower seat, or of the other.
    pub fn new(lower: bool) -> Self {
        let (ours, theirs) = if lower { (0, CELLS / 2) } else { (CELLS / 2, 0) };
        let free = ((1 << (CELLS / 2)) - 2) << ours;
        Self { writes: ours, reads: theirs, free, held: CELLS / 2 - 1, warm: ours }
    }

    /// Appends a letter, unless the peer has too many to read.
    ///
    /// # Safety
    ///
    /// The queues must only ever be used with this end and one of the other side.
    #[inline]
    pub unsafe fn write(&mut self, queues: &Queues, letter: &Letter) -> bool {
        if self.free == 0 {
            self.free = queues.pile.0.swap(0, Acquire);
            self.held = self.free.count_ones();
            self.shed(queues);
        }
        let next = match self.free {
            0 => return false,
            free if free >> self.warm & 1 == 1 => self.warm,
            free => free.ilog2(),
        };
        (self.free, self.held) = (self.free ^ 1 << next, self.held - 1);
        let cell = &queues.cells[(std::mem::replace(&mut self.writes, next) % CELLS) as usize];
        // SAFETY: the cell is this end's, and the peer looks only at its flag.
        unsafe { transcribe(letter, cell.as_mut_ptr()) };
        cell.flag().store(next + 1, Release);
        true
    }

    /// Starts fetching all of the next letter, if `len` bytes would reach past its first cache line.
    #[inline]
    pub fn anticipate(&self, queues: &Queues, len: usize) {
        #[cfg(target_arch = "x86_64")]
        if (SHORT_BYTES + 1..=INLINE_BYTES).contains(&len) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let cell = &raw const queues.cells[(self.reads % CELLS) as usize];
            // SAFETY: a prefetch is only a hint.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(cell.cast::<i8>().wrapping_add(64)) };
        }
    }

    /// Moves the oldest letter into `letter`, unless there is none.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    #[inline]
    pub unsafe fn read(&mut self, queues: &Queues, letter: &mut Letter) -> bool {
        let cell = &queues.cells[(self.reads % CELLS) as usize];
        let Some(next) = cell.flag().load(Acquire).checked_sub(1) else { return false };
        // SAFETY: the flag says that the letter is whole, and that the cell is now this end's.
        unsafe { transcribe(cell.as_ptr(), letter) };
        cell.flag().store(0, Relaxed);
        self.warm = std::mem::replace(&mut self.reads, next);
        (self.free, self.held) = (self.free | 1 << self.warm, self.held + 1);
        self.shed(queues);
        true
    }

    #[inline]
    fn shed(&mut self, queues: &Queues) {
        if self.held > SURPLUS {
            let kept = (SURPLUS - BATCH..self.held).fold(self.free, |cells, _| cells & (cells - 1));
            queues.pile.0.fetch_or(self.free ^ kept, Release);
            (self.free, self.held) = (kept, SURPLUS - BATCH);
        }
    }
}

/// Copies all but the flag, touching a second cache line only if the payload reaches it. It goes word
/// by word, as the fields were written, since a wider load would wait for those stores to retire.
#[inline]
unsafe fn transcribe(from: *const Letter, to: *mut Letter) {
    // SAFETY: the caller owns both letters.
    unsafe {
        let (len, block) = ((*from).len, (*from).block);
        let inline = if block == Block::NONE { len as usize } else { 0 };
        let (words, into) =
            ((&raw const (*from).inline).cast::<u64>(), (&raw mut (*to).inline).cast::<u64>());
        if inline > SHORT_BYTES {
            (*to).inline = (*from).inline;
        } else {
            (0..SHORT_BYTES / 8)
                .for_each(|word| into.add(word).write(words.add(word).read_volatile()));
        }
        ((*to).signature, (*to).tag, (*to).len, (*to).block) =
            ((*from).signature, (*from).tag, len, block);
    }
}
