//! An op on packed elements. It expects them as the program lays them out, so they are unpacked a few at a time.

use std::cell::Cell;

use memmap2::{Advice, MmapMut, MmapOptions};
use ring_core::{Error, Layout, Result};

use crate::{Bounds, Datatype, Mpi, Op};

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

/// Elements of a datatype that has holes.
pub struct Packed<'a> {
    /// Their type.
    pub datatype: Datatype,
    /// Its bounds.
    pub bounds: &'a Bounds,
    /// Where the packed bytes of any number of them lie.
    pub stream: &'a Layout,
    /// How many must reach the op together.
    pub together: usize,
}

impl Packed<'_> {
    /// As [`Mpi::reduce_local`].
    ///
    /// # Safety
    /// The bounds and the stream must be the datatype's, and each operand the same whole number of elements.
    #[inline(never)]
    pub unsafe fn reduce(&self, mpi: &Mpi, left: &[u8], right: &mut [u8], op: Op) -> Result<()> {
        let Self { datatype, bounds, stream, together } = *self;
        // Elements may interleave, as the columns of a matrix do, but their data never overlaps.
        let fitting = (OPERAND_BYTES / bounds.extent.unsigned_abs().max(bounds.size)).max(1);
        let at_once = fitting.next_multiple_of(together).min(right.len() / bounds.size);
        let (origin, len) =
            room(bounds, at_once).ok_or(Error::NoMemory(bounds.true_extent as usize))?;

        // The thread's own is gone in a collective called at exit.
        let kept =
            OPERANDS.try_with(Cell::take).ok().flatten().filter(|pages| pages.len() >= 2 * len);
        let mut pages = kept.map_or_else(|| map(KEPT_BYTES.max(2 * len)), Ok)?;
        let spread_left = pages.as_mut_ptr().wrapping_offset(origin);
        let spread_right = spread_left.wrapping_add(len);
        for (left, right) in
            left.chunks(at_once * bounds.size).zip(right.chunks_mut(at_once * bounds.size))
        {
            // SAFETY: each half of the pages has room for `at_once` elements.
            unsafe {
                stream.unpack(left.as_ptr(), spread_left, 0..left.len());
                stream.unpack(right.as_ptr(), spread_right, 0..left.len());
                mpi.reduce_local(spread_left, spread_right, left.len() / bounds.size, datatype, op)
                    .map_err(|error| Error::CustomOp(error.to_string()))?;
                stream.pack(spread_right, 0..left.len(), right.as_mut_ptr());
            }
        }
        OPERANDS
            .try_with(|kept| kept.set(Some(pages).filter(|pages| pages.len() <= KEPT_BYTES)))
            .ok();
        Ok(())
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
        .map_err(|_| Error::NoMemory(len))?;
    // One byte must not cost a huge page. A kernel without any refuses the advice.
    pages.advise(Advice::NoHugePage).ok();
    Ok(pages)
}
