//! What the executor needs from the memory that holds the vectors.

use std::ops::Range;

use crate::{Patch, Result};

/// A memory space, and the reduction that a call applies in it.
///
/// Pointers need no alignment. Operations take effect in the order in which they are called.
pub trait Memory {
    /// Copies `len` bytes to each of `to`.
    ///
    /// # Safety
    ///
    /// Every pointer must be valid for `len` bytes, and no two may overlap.
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()>;

    /// The same, past the caches if it can.
    ///
    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    unsafe fn stream(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(from, to, len) }
    }

    /// Does what [`Patch::copy`] does.
    ///
    /// # Safety
    ///
    /// As there.
    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<()>;

    /// Reduces `len` bytes of each operand, element by element, into each of `to`.
    ///
    /// # Safety
    ///
    /// Every pointer must be valid for `len` bytes, a whole number of elements. A target may equal
    /// an operand, but not overlap it otherwise. The operands must form one whole tree, and there
    /// must be a target.
    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()>;
}

/// One input of a fold.
///
/// A list of operands is a tree in postfix form: push each on a stack, then combine the top two
/// `merges` times. So `(a + b) + (c + d)` has the merges 0, 1, 0, 2.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Its elements.
    pub data: *const u8,
    /// The subtrees that it completes.
    pub merges: u8,
}
