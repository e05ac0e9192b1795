//! An op that MPI applies: the program's own, or a built-in one on a type without a kernel.

use std::cell::Cell;

use libmpi::{Bounds, Mpi, Op};
use memmap2::{Advice, MmapMut, MmapOptions};
use ringfold::raw::Pack;
use ringfold::{Arithmetic, Combine};

use crate::datatypes::Type;
use crate::failure::{Failure, Result};

/// How much memory the unpacked elements of one operand may span, unless one alone spans more.
const OPERAND_BYTES: usize = 256 << 10;
/// The room for operands that a thread keeps. Only the pages that are touched exist, which suits a
/// datatype whose few bytes lie far apart.
const KEPT_BYTES: usize = 16 << 20;
/// Enough for any C type.
const ALIGNMENT: usize = 64;

thread_local! {
    static OPERANDS: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct LocalOp<'a> {
    pub mpi: &'a Mpi,
    pub element: &'a Type,
    /// How many elements must reach the op together. To the engine they are one.
    pub together: usize,
    pub op: Op,
    pub namesake: Option<ringfold::Op>,
    pub arithmetic: Arithmetic,
}

impl Combine for LocalOp<'_> {
    #[inline]
    fn element_bytes(&self) -> usize {
        // The engine refuses empty elements. A type without data makes a call that has none.
        (self.together * self.element.bounds.size).max(1)
    }

    #[inline]
    fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }

    #[inline]
    fn op(&self) -> Option<ringfold::Op> {
        self.namesake
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
        self.combine_in_place(left, right).expect("they are aligned")
    }

    fn combine_in_place(&self, left: &[u8], right: &mut [u8]) -> Option<Result<(), String>> {
        let Some(misalignment) = self.element.misalignment else {
            return Some(self.combine_unpacked(left, right));
        };
        if (left.as_ptr().addr() | right.as_ptr().addr()) & misalignment != 0 {
            return None;
        }
        // SAFETY: each slice holds so many dense elements.
        Some(unsafe { self.apply(left.as_ptr(), right.as_mut_ptr(), right.len()) }.map_err(explain))
    }
}

#[cold]
#[inline(never)]
fn explain(failure: impl ToString) -> String {
    failure.to_string()
}

impl LocalOp<'_> {
    /// The op expects elements as the program lays them out, so they are unpacked a few at a time.
    #[inline(never)]
    fn combine_unpacked(&self, left: &[u8], right: &mut [u8]) -> Result<(), String> {
        let Type { bounds, stream, .. } = self.element;
        // Elements may interleave, as the columns of a matrix do, but their data never overlaps.
        let fitting = (OPERAND_BYTES / bounds.extent.unsigned_abs().max(bounds.size)).max(1);
        let at_once = fitting.next_multiple_of(self.together).min(right.len() / bounds.size);
        let (origin, len) = room(bounds, at_once)
            .ok_or(Failure::NoMemory(bounds.true_extent as usize))
            .map_err(explain)?;

        // The thread's own is gone in a collective called at exit.
        let kept =
            OPERANDS.try_with(Cell::take).ok().flatten().filter(|pages| pages.len() >= 2 * len);
        let mut pages = kept.map_or_else(|| map(KEPT_BYTES.max(2 * len)), Ok).map_err(explain)?;
        let spread_left = pages.as_mut_ptr().wrapping_offset(origin);
        let spread_right = spread_left.wrapping_add(len);
        for (left, right) in
            left.chunks(at_once * bounds.size).zip(right.chunks_mut(at_once * bounds.size))
        {
            // SAFETY: each half of the pages has room for `at_once` elements.
            unsafe {
                stream.unpack(left.as_ptr(), spread_left, 0..left.len()).map_err(explain)?;
                stream.unpack(right.as_ptr(), spread_right, 0..left.len()).map_err(explain)?;
                self.apply(spread_left, spread_right, left.len()).map_err(explain)?;
                stream.pack(spread_right, 0..left.len(), right.as_mut_ptr()).map_err(explain)?;
            }
        }
        OPERANDS
            .try_with(|kept| kept.set(Some(pages).filter(|pages| pages.len() <= KEPT_BYTES)))
            .ok();
        Ok(())
    }

    /// # Safety
    /// As for [`Mpi::reduce_local`], on the elements that pack into `len` bytes.
    #[inline]
    unsafe fn apply(&self, left: *const u8, right: *mut u8, len: usize) -> libmpi::Result<()> {
        let Type { handle, bounds, .. } = *self.element;
        // SAFETY: the caller's promise.
        unsafe { self.mpi.reduce_local(left, right, len / bounds.size, handle, self.op) }
    }
}

/// The aligned block that `count` elements need: the offset in it of their buffer's address, which may
/// lie outside it, and its length. An op may assign whole structs, so padding is covered too.
fn room(
    &Bounds { lower, extent, true_lower, true_extent, .. }: &Bounds,
    count: usize,
) -> Option<(isize, usize)> {
    let edges =
        [lower, lower.checked_add(extent)?, true_lower, true_lower.checked_add(true_extent)?];
    let last = extent.checked_mul(count as isize - 1)?;
    let start = edges.into_iter().min()?.checked_add(last.min(0))? & -(ALIGNMENT as isize);
    let end = edges.into_iter().max()?.checked_add(last.max(0))?;
    let len = end.abs_diff(start).checked_next_multiple_of(ALIGNMENT)?;
    (len <= isize::MAX as usize / 2).then_some((start.checked_neg()?, len))
}

fn map(len: usize) -> Result<MmapMut> {
    let pages = MmapOptions::new()
        .len(len)
        .no_reserve_swap()
        .map_anon()
        .map_err(|_| Failure::NoMemory(len))?;
    // One byte must not cost a huge page. A kernel without any refuses the advice.
    pages.advise(Advice::NoHugePage).ok();
    Ok(pages)
}
