//! One element of a datatype, and the way between its layout in memory and its packed bytes.

use libmpi::{Bounds, Comm, Datatype, Mpi};

use crate::failure::{Failure, Result};

/// The bytes of a pair's index, a C `int`.
const INDEX_BYTES: usize = size_of::<std::ffi::c_int>();

/// Enough for any C type.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy)]
pub struct Element {
    pub datatype: Datatype,
    pub bounds: Bounds,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Memory holds the packed bytes.
    Dense,
    /// A C struct of a value and an `int`, such as `MPI_DOUBLE_INT`, with padding.
    PaddedPair,
    /// Only MPI knows.
    General,
}

impl Element {
    /// The address of a buffer's element `index`, which a displacement may make negative.
    pub fn address(&self, buffer: *mut u8, index: isize) -> *mut u8 {
        buffer.wrapping_offset(self.bounds.extent.wrapping_mul(index))
    }

    /// The distance from a buffer's address to that of its element `index`.
    pub fn offset(&self, index: usize) -> isize {
        self.bounds.extent.wrapping_mul(index as isize)
    }

    /// How many elements span about `bytes` of memory; at least one.
    pub fn fitting(&self, bytes: usize) -> usize {
        // Elements may interleave, as the columns of a matrix do, but their data never overlaps.
        (bytes / self.bounds.extent.unsigned_abs().max(self.bounds.size)).max(1)
    }

    /// The aligned block that `count` elements need: the offset in it of their buffer's address,
    /// which may lie outside it, and its length. An op may assign whole structs, so padding is
    /// covered too.
    pub fn room(&self, count: usize) -> Result<(isize, usize)> {
        let Bounds { lower, extent, true_lower, true_extent, .. } = self.bounds;
        let block = || {
            let (upper, true_upper) =
                (lower.checked_add(extent)?, true_lower.checked_add(true_extent)?);
            let edges = [lower, upper, true_lower, true_upper];
            let last = extent.checked_mul(count as isize - 1)?;
            let start = edges.into_iter().min()?.checked_add(last.min(0))? & -(ALIGNMENT as isize);
            let end = edges.into_iter().max()?.checked_add(last.max(0))?;
            let len = end.abs_diff(start).checked_next_multiple_of(ALIGNMENT)?;
            (len <= isize::MAX as usize / 2).then_some((start.checked_neg()?, len))
        };
        block().ok_or(Failure::NoMemory(true_extent as usize))
    }

    /// Fills `packed` from the elements at `buffer`.
    ///
    /// # Safety
    /// `buffer` must hold as many elements as `packed` does, outside it.
    pub unsafe fn pack(
        &self,
        mpi: &Mpi,
        comm: Comm,
        buffer: *const u8,
        packed: &mut [u8],
    ) -> Result<()> {
        let (to, count) = (packed.as_mut_ptr(), packed.len() / self.bounds.size);
        // SAFETY: the caller's promise; each run is data of one of `count` elements.
        unsafe {
            if self.layout == Layout::General {
                return mpi.pack(buffer, count, self.datatype, packed, comm).map_err(on_comm);
            }
            self.for_each_run(count, |spread, tight, len| {
                buffer.add(spread).copy_to_nonoverlapping(to.add(tight), len);
            });
        }
        Ok(())
    }

    /// Writes `packed` to the elements at `buffer`, leaving holes and padding untouched.
    ///
    /// # Safety
    /// `buffer` must have room for as many elements as `packed` holds, outside it.
    pub unsafe fn unpack(
        &self,
        mpi: &Mpi,
        comm: Comm,
        packed: &[u8],
        buffer: *mut u8,
    ) -> Result<()> {
        let (from, count) = (packed.as_ptr(), packed.len() / self.bounds.size);
        // SAFETY: the caller's promise; each run is data of one of `count` elements.
        unsafe {
            if self.layout == Layout::General {
                return mpi.unpack(packed, buffer, count, self.datatype, comm).map_err(on_comm);
            }
            self.for_each_run(count, |spread, tight, len| {
                from.add(tight).copy_to_nonoverlapping(buffer.add(spread), len);
            });
        }
        Ok(())
    }

    /// Calls `copy` with each run of data: its offset in memory, its packed offset, its length.
    #[inline]
    fn for_each_run(&self, count: usize, copy: impl Fn(usize, usize, usize)) {
        let (size, extent) = (self.bounds.size, self.bounds.extent as usize);
        if self.layout == Layout::Dense {
            return copy(0, 0, count * size);
        }
        let value = size - INDEX_BYTES;
        let index = value.next_multiple_of(INDEX_BYTES);
        for pair in 0..count {
            copy(pair * extent, pair * size, value);
            copy(pair * extent + index, pair * size + value, INDEX_BYTES);
        }
    }
}

fn on_comm(error: libmpi::Error) -> Failure {
    match error {
        libmpi::Error::Call { .. } => Failure::Raised(error),
        _ => Failure::Mpi(error),
    }
}
