//! Reusable buffers for messages that cannot use the caller's memory.

use std::mem;

use ring_core::AlignedBytes;

/// Buffers in sizes that are powers of two, after a line for a header. Each is held by any number of transfers.
#[derive(Default)]
pub struct Staging {
    buffers: Vec<Buffer>,
    /// The buffers that no one holds, by the logarithm of their size.
    free: Vec<Vec<Held>>,
    bytes: usize,
    /// What the first call since the last trim took. A repeat of it must find that still here.
    floor: usize,
}

/// One hold on a buffer.
pub struct Held {
    index: usize,
    pub data: *mut u8,
}

struct Buffer {
    bytes: AlignedBytes,
    holders: usize,
}

const LINE_BYTES: usize = 64;

/// What calls of unlike shapes may add before all is freed.
const SLACK_BYTES: usize = 3 << 20;

impl Staging {
    #[inline]
    pub fn take(&mut self, len: usize) -> Held {
        let size = len.max(2 * LINE_BYTES).next_power_of_two() + LINE_BYTES;
        let held = self.free.get_mut(size.ilog2() as usize).and_then(Vec::pop);
        let held = held.unwrap_or_else(|| self.grow(size));
        self.buffers[held.index].holders = 1;
        held
    }

    #[inline]
    pub fn share(&mut self, held: &Held) -> Held {
        self.buffers[held.index].holders += 1;
        Held { ..*held }
    }

    #[inline]
    pub fn give_back(&mut self, held: Held) {
        let buffer = &mut self.buffers[held.index];
        buffer.holders -= 1;
        if buffer.holders == 0 {
            self.free[buffer.bytes.capacity().ilog2() as usize].push(held);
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
        mem::forget(mem::take(&mut self.buffers[held.index].bytes));
    }

    #[cold]
    fn grow(&mut self, size: usize) -> Held {
        let mut bytes = AlignedBytes::default();
        let data = bytes.first(size).as_mut_ptr().wrapping_add(LINE_BYTES);
        self.buffers.push(Buffer { bytes, holders: 0 });
        self.bytes += size;
        self.free.resize_with(self.free.len().max(size.ilog2() as usize + 1), Vec::new);
        Held { index: self.buffers.len() - 1, data }
    }
}
