//! What the executor needs from the memory that holds the vectors.

use std::ops::Range;

use crate::{Layout, Patch, Result};

/// The layout of a buffer with holes, its address, and a part of its stream.
pub type Packed<'a> = (&'a Layout, *mut u8, Range<usize>);

/// A memory space, and the reduction that a call applies in it.
///
/// Pointers need no alignment. Operations take effect in the order in which they are called.
pub trait Memory: Certify {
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

    /// Does what [`Layout::pack`] does.
    ///
    /// # Safety
    ///
    /// As there. Up to [`PACKET_BYTES`](crate::PACKET_BYTES) may go to the host's memory, wherever the rest is.
    #[inline(always)]
    unsafe fn pack(&mut self, (layout, base, part): Packed<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { layout.pack(base, part, to) };
        Ok(())
    }

    /// Does what [`Layout::unpack`] does.
    ///
    /// # Safety
    ///
    /// As there.
    #[inline(always)]
    unsafe fn unpack(&mut self, from: *const u8, (layout, base, part): Packed<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { layout.unpack(from, base, part) };
        Ok(())
    }

    /// Reduces `len` bytes of each operand, element by element, into each of `to`.
    ///
    /// # Safety
    ///
    /// Every pointer must be valid for `len` bytes, a whole number of elements. A target may equal
    /// an operand, but not overlap it otherwise. The operands must form one whole tree, and there
    /// must be a target.
    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()>;
}

/// Exact sums that nest, in a memory space whose reduction is a built-in floating-point sum.
///
/// A partial sum is an approximation with a proven bound on its error. A correctly rounded sum is unique, so
/// wherever the bound decides it, any tree of partial sums gives the bits of the exact [`fold`](Memory::fold). The
/// bound may double at each level, so trees should be shallow.
pub trait Certify {
    /// Adds up `len` bytes of each operand, element by element, whatever their tree. A result that is not a partial
    /// sum is the true sum rounded once, or else a NaN, which means that it is undecided.
    ///
    /// Results depend only on the operands and their order, and are the same in every memory space.
    ///
    /// # Safety
    ///
    /// There must be from 1 to 2^24 operands, each valid for `len` bytes, a whole number of elements in their form.
    /// `to` must be valid for as many elements in its form. It may equal an operand if both forms are partial, and
    /// must not overlap one otherwise.
    unsafe fn certify(
        &mut self,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<()>;

    /// Replaces `found` with the ascending indices of the elements that hold a NaN, once earlier operations have
    /// ended. Returns false, and leaves anything in `found`, if there are more than `most`.
    ///
    /// # Safety
    ///
    /// `sums` must be valid for `len` bytes, a whole number of elements.
    unsafe fn find_undecided(
        &mut self,
        sums: *const u8,
        len: usize,
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<bool>;
}

/// Which sides of a [`Certify::certify`] are partial sums, and not plain elements. At least one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forms {
    /// Whether all operands are.
    pub takes_partials: bool,
    /// Whether the results are.
    pub gives_partials: bool,
}

impl Forms {
    /// What an element takes in an operand.
    pub const fn operand_bytes(self, element_bytes: usize) -> usize {
        if self.takes_partials { partial_bytes(element_bytes) } else { element_bytes }
    }

    /// What an element takes among the results.
    pub const fn result_bytes(self, element_bytes: usize) -> usize {
        if self.gives_partials { partial_bytes(element_bytes) } else { element_bytes }
    }
}

/// What a partial sum of an element takes: two doubles for a double, and one for a narrower real.
pub const fn partial_bytes(element_bytes: usize) -> usize {
    if element_bytes < 4 { 8 } else { 2 * element_bytes }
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
