//! The few of the vendor's own collectives that ringfold uses, to set itself up.

use crate::raw::int;
use crate::{Comm, Mpi, Named, NamedOp, Request, Result};

impl Mpi {
    /// Starts a barrier.
    pub fn start_barrier(&self, comm: Comm) -> Result<Request> {
        let mut request = Request(0);
        // SAFETY: it writes one handle.
        unsafe { call!(self, Ibarrier(comm, &mut request)) }?;
        Ok(request)
    }

    /// The greatest of all ranks' values at each place.
    pub fn greatest<const N: usize>(&self, mut values: [u64; N], comm: Comm) -> Result<[u64; N]> {
        self.all_reduce(&mut values, NamedOp::Max, comm).map(|()| values)
    }

    /// Reduces all ranks' `values`, which are below 2^63, at each place.
    pub fn all_reduce(&self, values: &mut [u64], op: NamedOp, comm: Comm) -> Result<()> {
        let word = self.datatype(Named::Uint64).expect("every MPI has MPI_UINT64_T");
        let (from, to, count) =
            (self.abi().in_place(), values.as_mut_ptr().cast(), int("count", values.len())?);
        // SAFETY: the array holds that many words.
        unsafe { call!(self, Allreduce(from, to, count, word, self.op(op), comm)) }
    }

    /// Every rank's bytes, in rank order. All must have as many.
    pub fn all_gather(&self, own: &[u8], comm: Comm) -> Result<Vec<u8>> {
        let byte = self.constants.byte;
        let (mut all, len) = (vec![0; own.len() * self.size(comm)?], int("length", own.len())?);
        // SAFETY: `all` has room for the bytes of every rank.
        unsafe {
            call!(self, Allgather(own.as_ptr(), len, byte, all.as_mut_ptr(), len, byte, comm))
        }?;
        Ok(all)
    }
}
