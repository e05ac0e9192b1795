//! A lock-free queue of letters from one rank to another.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use bytemuck::{Pod, Zeroable};
use ring_core::Signature;

/// The payload that a letter can carry itself. The first 24 bytes share a cache line with its stamp.
pub const INLINE_BYTES: usize = 88;
const SHORT_BYTES: usize = 24;
const CELLS: u32 = 64;

/// A message's envelope, and perhaps its payload.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Letter {
    /// The receiver's tag for the communicator.
    pub tag: u32,
    /// The length of the whole payload.
    pub len: u32,
    /// Where the payload starts in the sender's pool, or [`Letter::INLINE`].
    pub block: u32,
    signature: [u8; size_of::<Signature>()],
    pub inline: [u8; INLINE_BYTES],
}

/// The shared part of a queue. All zeros is an empty one.
#[repr(C)]
pub struct Queue {
    cells: [Cell; CELLS as usize],
    taken: Taken,
}

/// The writer's private part.
#[derive(Default)]
pub struct Writer {
    written: u32,
    /// The reader's count when last seen; fetching it costs a cache miss.
    taken: u32,
}

/// The reader's private part.
#[derive(Default)]
pub struct Reader {
    taken: u32,
}

#[repr(C, align(128))]
struct Cell {
    /// How many letters had been written, with this one.
    stamp: AtomicU32,
    letter: UnsafeCell<Letter>,
}

#[repr(C, align(128))]
struct Taken(AtomicU32);

const _: () = assert!(size_of::<Cell>() == 128);

// SAFETY: `stamp` hands a cell to the reader, and `taken` hands it back.
unsafe impl Sync for Queue {}

impl Letter {
    /// In `block`: the payload is in this letter, and in as many more as it takes.
    pub const INLINE: u32 = u32::MAX;

    #[inline]
    pub fn signature(&self) -> Signature {
        bytemuck::cast(self.signature)
    }

    #[inline]
    pub fn sign(&mut self, signature: &Signature) {
        self.signature = bytemuck::cast(*signature);
    }

    /// Copies a letter, touching the cell's second cache line only if the payload reaches it.
    #[inline]
    fn assign(&mut self, from: &Self) {
        const FIRST_LINE: usize = size_of::<Letter>() - (INLINE_BYTES - SHORT_BYTES);
        let (ours, theirs) = (bytemuck::bytes_of_mut(self), bytemuck::bytes_of(from));
        if from.block == Self::INLINE && from.len as usize > SHORT_BYTES {
            ours[FIRST_LINE..].copy_from_slice(&theirs[FIRST_LINE..]);
        }
        ours[..FIRST_LINE].copy_from_slice(&theirs[..FIRST_LINE]);
    }
}

impl Writer {
    /// Appends a letter, unless the queue is full.
    ///
    /// # Safety
    ///
    /// This must be the only writer that the queue has ever had.
    #[inline]
    pub unsafe fn write(&mut self, queue: &Queue, letter: &Letter) -> bool {
        if self.written.wrapping_sub(self.taken) == CELLS {
            self.taken = queue.taken.0.load(Acquire);
            if self.written.wrapping_sub(self.taken) == CELLS {
                return false;
            }
        }
        let cell = &queue.cells[(self.written % CELLS) as usize];
        // SAFETY: the reader has taken this cell's last letter, and waits for its new stamp.
        unsafe { (*cell.letter.get()).assign(letter) };
        self.written = self.written.wrapping_add(1);
        cell.stamp.store(self.written, Release);
        true
    }
}

impl Reader {
    /// Moves the oldest letter into `letter`, unless the queue is empty.
    ///
    /// # Safety
    ///
    /// This must be the only reader that the queue has ever had.
    #[inline]
    pub unsafe fn read(&mut self, queue: &Queue, letter: &mut Letter) -> bool {
        let cell = &queue.cells[(self.taken % CELLS) as usize];
        if cell.stamp.load(Acquire) != self.taken.wrapping_add(1) {
            return false;
        }
        // SAFETY: the stamp says that the letter is whole, and the writer waits for `taken`.
        letter.assign(unsafe { &*cell.letter.get() });
        self.taken = self.taken.wrapping_add(1);
        queue.taken.0.store(self.taken, Release);
        true
    }
}
