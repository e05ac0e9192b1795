//! Ops, and the vendor's arithmetic on one rank.

use crate::raw::int;
use crate::{Bounds, Datatype, Mpi, Op, Result};

impl Mpi {
    /// Whether `op` is `MPI_OP_NULL` or zero.
    pub fn is_null_op(&self, op: Op) -> bool {
        op == self.constants.op_null || op.0 == 0
    }

    /// `MPI_OP_NULL` and `MPI_DATATYPE_NULL`.
    pub fn nulls(&self) -> (Op, Datatype) {
        (self.constants.op_null, self.constants.datatype_null)
    }

    /// `MPI_Op_free`.
    ///
    /// # Safety
    /// No copy of the handle may be used afterwards.
    pub unsafe fn free_op(&self, mut op: Op) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Op_free(&mut op)) }
    }

    /// `MPI_Type_free`.
    ///
    /// # Safety
    /// As for [`free_op`](Self::free_op).
    pub unsafe fn free_datatype(&self, mut datatype: Datatype) -> Result<()> {
        // SAFETY: it reads and writes one handle.
        unsafe { call!(self, Type_free(&mut datatype)) }
    }

    /// Sets `right` to `left op right`, without communicating.
    ///
    /// # Safety
    /// Each buffer must hold `count` elements of `datatype`, and they must not overlap.
    pub unsafe fn reduce_local(
        &self,
        left: *const u8,
        right: *mut u8,
        count: usize,
        datatype: Datatype,
        op: Op,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(self, Reduce_local(left, right, int("count", count)?, datatype, op)) }
    }

    /// Asks whether [`Mpi::reduce_local`] accepts `op` on a predefined `datatype`, without ending
    /// the job if it does not.
    ///
    /// It has no communicator, so it raises errors on `MPI_COMM_WORLD` (MPI 3) or `MPI_COMM_SELF`
    /// (MPI 4). Their handlers are set aside for the moment, which other threads could observe:
    /// remember the answer.
    pub fn check_reduce_local(&self, datatype: Datatype, op: Op) -> Result<()> {
        // With no element at all, MPICH does not look at the op.
        let Bounds { true_lower, true_extent, .. } = self.bounds(datatype)?;
        let words = true_extent as usize / size_of::<u128>() + 1;
        let mut zeros = [(); 2].map(|()| vec![0_u128; words]);
        let [left, right] = zeros
            .each_mut()
            .map(|zeros| zeros.as_mut_ptr().cast::<u8>().wrapping_offset(-true_lower));
        // SAFETY: each buffer holds the data of one element.
        let ask = || unsafe { self.reduce_local(left, right, 1, datatype, op) };
        if !self.is_running() {
            return ask();
        }
        self.quietly(&[self.world(), self.comm_self()], ask)
    }
}
