//! Reusable buffers for messages that cannot use the caller's memory.

use std::mem;
use std::ptr::NonNull;

use ring_core::{AlignedBytes, LINE_BYTES};

/// Buffers in sizes that are powers of two. Each is held by any number of transfers.
#[derive(Default)]
pub struct Staging {
    buffers: Vec<(NonNull<u8>, AlignedBytes)>,
    /// The buffers that no one holds, by their class.
    free: [Vec<Held>; CLASSES],
    bytes: usize,
    /// What the first call since the last trim took. A repeat of it must find that still here.
    floor: usize,
}

/// One hold on a buffer. The line before its bytes starts with its [`Tally`], and has room for a header.
pub struct Held(NonNull<u8>);

struct Tally {
    holders: usize,
    class: usize,
}

/// The size of the first class.
const LEAST_BYTES: usize = 128;
const CLASSES: usize = 32;

/// What calls of unlike shapes may add before all is freed.
const SLACK_BYTES: usize = 3 << 20;

impl Held {
    #[inline]
    pub fn data(&self) -> *mut u8 {
        self.0.as_ptr()
    }

    #[inline]
    fn tally(&self) -> *mut Tally {
        self.data().wrapping_sub(LINE_BYTES).cast()
    }
}

impl Staging {
    #[inline]
    pub fn take(&mut self, len: usize) -> Held {
        let class = class_of(len);
        self.free[class].pop().unwrap_or_else(|| self.grow(class))
    }

    #[inline]
    pub fn share(&mut self, held: &Held) -> Held {
        // SAFETY: a buffer that is held is one of these, and no transfer touches its tally.
        unsafe { (*held.tally()).holders += 1 };
        Held(held.0)
    }

    #[inline]
    pub fn give_back(&mut self, held: Held) {
        // SAFETY: as above.
        match unsafe { &mut *held.tally() } {
            Tally { holders: 1, class } => self.free[*class].push(held),
            Tally { holders, .. } => *holders -= 1,
        }
    }

    /// Whether it has any buffers.
    pub fn is_used(&self) -> bool {
        self.bytes > 0
    }

    /// Sees that so many of the shortest buffers are free.
    pub fn reserve_shortest(&mut self, count: usize) {
        for _ in self.free[0].len()..count {
            let held = self.grow(0);
            self.give_back(held);
        }
    }

    /// Frees everything if too much has piled up. No buffer may be held.
    #[inline]
    pub fn trim(&mut self) {
        if self.floor == 0 {
            self.floor = self.bytes;
        } else if self.bytes > self.floor + SLACK_BYTES {
            *self = Self::default();
        }
    }

    /// Never frees a buffer, for the sake of transfers that cannot be stopped.
    pub fn leak(&mut self, held: Held) {
        self.buffers.extract_if(.., |(data, _)| *data == held.0).for_each(mem::forget);
    }

    #[cold]
    fn grow(&mut self, class: usize) -> Held {
        let (mut bytes, size) = (AlignedBytes::default(), LINE_BYTES + (LEAST_BYTES << class));
        // SAFETY: the bytes start with an aligned line.
        let held = unsafe {
            let line = NonNull::from(bytes.first(size)).cast::<u8>();
            line.cast().write(Tally { holders: 1, class });
            Held(line.add(LINE_BYTES))
        };
        self.buffers.push((held.0, bytes));
        self.free[class].reserve(self.buffers.len());
        self.bytes += size;
        held
    }
}

#[inline(always)]
fn class_of(len: usize) -> usize {
    if len <= LEAST_BYTES { 0 } else { ((len - 1) / (LEAST_BYTES / 2)).ilog2() as usize }
}
