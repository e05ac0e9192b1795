//! One element of a datatype, and the way between its layout in memory and its packed bytes.

use libmpi::{Bounds, Comm, Datatype, Mpi};

use crate::failure::{Failure, Result};

/// The bytes of a pair's index, a C `int`.
const INDEX_BYTES: usize = size_of::<std::ffi::c_int>();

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
    /// The distance from a buffer's address to that of its element `index`.
    pub fn offset(&self, index: usize) -> isize {
        self.bounds.extent.wrapping_mul(index as isize)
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
