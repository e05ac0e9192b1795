//! Where a payload lies in its block.
//!
//! A long one starts at the same place in a cache line as its source, if that is known, and so most likely as
//! its target. Copies are fastest then. Before it lies a count of its bytes that have been written. With that, a
//! reader can follow close behind the writer, at less cost than a packet for each part would have.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use bytemuck::{Pod, Zeroable};
use ring_core::LINE_BYTES;

/// It travels in the packet that names the block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Frame {
    offset: u8,
    /// 1 if the packet left before the payload was whole.
    is_counted: u8,
}

/// Payloads of up to this length start where their blocks do.
const SHORT_BYTES: usize = 8 << 10;

impl Frame {
    /// One for `len` bytes, which may be known to come from a `source`, and the size of a block that fits any such.
    #[inline]
    pub fn new(len: usize, source: Option<*const u8>) -> (Self, usize) {
        if len <= SHORT_BYTES {
            return (Self::zeroed(), len);
        }
        let offset = LINE_BYTES + source.map_or(0, |source| source.addr() % LINE_BYTES);
        (Self { offset: offset as u8, is_counted: 0 }, len + 2 * LINE_BYTES)
    }

    /// The one that a packet's own `bytes` start with.
    #[inline]
    pub fn in_packet(bytes: &[u8]) -> Self {
        bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()])
    }

    /// The same, for a payload that `is_counted` or not.
    #[inline]
    pub fn counted(self, is_counted: bool) -> Self {
        Self { is_counted: is_counted.into(), ..self }
    }

    #[inline]
    pub fn payload(self, block: *mut u8) -> *mut u8 {
        block.wrapping_add(self.offset.into())
    }

    /// Tells the readers of a block that so many `bytes` of its payload are there.
    ///
    /// # Safety
    ///
    /// The block must be on loan to them, for a payload that is not short.
    #[inline]
    pub unsafe fn publish(block: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise, and a block is aligned.
        unsafe { AtomicUsize::from_ptr(block.cast()) }.store(bytes, Release);
    }

    /// How much of a payload of `len` bytes is there.
    ///
    /// # Safety
    ///
    /// The frame must have come with the block, which must still be held.
    #[inline]
    pub unsafe fn written(self, block: *mut u8, len: usize) -> usize {
        // SAFETY: as above.
        let count = || unsafe { AtomicUsize::from_ptr(block.cast()) }.load(Acquire);
        if self.is_counted == 1 { count() } else { len }
    }
}
