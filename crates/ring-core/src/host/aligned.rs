//! Reusable working memory.

use bytemuck::{Pod, Zeroable};

/// Bytes that start on a cache line, and grow on demand.
#[derive(Debug, Default)]
pub struct AlignedBytes(Vec<Line>);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl AlignedBytes {
    /// The first `len` bytes. Growing loses the contents; otherwise they stay where they are.
    #[inline]
    pub fn first(&mut self, len: usize) -> &mut [u8] {
        if len > self.capacity() {
            self.0 = Vec::new();
            self.0.resize(len.div_ceil(size_of::<Line>()), Line::zeroed());
        }
        &mut bytemuck::cast_slice_mut(&mut self.0)[..len]
    }

    /// Room for `len` bytes that is not touched, and so may be read only where it has been written.
    pub fn unwritten(len: usize) -> Self {
        Self(Vec::with_capacity(len.div_ceil(super::LINE_BYTES)))
    }

    /// Where its bytes start.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    /// The bytes held.
    #[inline]
    pub fn capacity(&self) -> usize {
        // Borrowing them as a slice would conflict with pointers that others still write through.
        self.0.len() * size_of::<Line>()
    }
}
