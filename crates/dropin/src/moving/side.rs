//! One of a call's two buffers: as the program gave it, and checked.

use libmpi::{Comm, Datatype, Mpi};
use ringfold::Rank;

use crate::counts::Counts;
use crate::datatypes::{self, Shape};
use crate::failure::{Failure, Result};

/// A buffer, its counts and its datatype. On a rank that ignores them, all may be junk.
#[derive(Clone, Copy)]
pub struct Data(pub *mut u8, pub Counts, pub Datatype);

/// A checked buffer that this rank uses.
#[derive(Clone, Copy)]
pub struct Side {
    /// If it is dense, that of its first byte.
    pub address: *mut u8,
    pub counts: Counts,
    /// The bytes of one item, and of all.
    pub size: usize,
    pub bytes: usize,
    /// Its datatype, unless it is dense.
    pub to_pack: Option<Datatype>,
}

impl Side {
    /// # Safety
    /// An array of counts must be null, or have `chunks` entries.
    #[inline(always)]
    pub unsafe fn of(
        mpi: &Mpi,
        comm: Comm,
        data: Data,
        chunks: usize,
        name: &'static str,
    ) -> Result<Self> {
        let Data(buffer, counts, datatype) = data;
        let (size, first_byte, dense) = match datatypes::dense_size(datatype) {
            Some(size) => (size, 0, true),
            None if matches!(counts, Counts::Same(0)) => (0, 0, true),
            None => {
                let Shape { whole, one_run, .. } = datatypes::shape(mpi, datatype, comm)?;
                let (size, alone) =
                    (whole.bounds.size, chunks == 1 && matches!(counts, Counts::Same(1)));
                let dense = one_run && (alone || whole.bounds.extent == size as isize);
                (size, whole.bounds.true_lower, dense)
            }
        };
        // SAFETY: the caller's promise.
        let bytes = unsafe { counts.total(chunks, size) }? * size;
        let address = buffer.wrapping_offset(if dense { first_byte } else { 0 });
        match () {
            _ if bytes == 0 => Ok(Self { address, counts, size, bytes, to_pack: None }),
            _ if buffer.cast_const() == mpi.abi().in_place() => Err(Failure::InPlace(name)),
            // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
            _ if buffer.is_null() && first_byte == 0 => Err(Failure::NullBuffer(name)),
            _ => Ok(Self { address, counts, size, bytes, to_pack: (!dense).then_some(datatype) }),
        }
    }

    /// The bytes of a rank's chunk.
    #[inline]
    pub fn len(&self, rank: Rank) -> usize {
        // SAFETY: the counts have been checked, and all callers name a member.
        unsafe { self.counts.of(rank) as usize * self.size }
    }
}
