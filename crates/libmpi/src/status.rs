//! The statuses that a program passes to a completion call.

use std::ffi::c_int;

use crate::Mpi;

/// An array of `MPI_Status`, which may be ignored.
#[derive(Clone, Copy)]
pub struct Statuses<'a>(pub &'a Mpi, pub *mut u8);

impl Mpi {
    /// `MPI_STATUS_IGNORE`.
    pub fn no_status(&self) -> *mut u8 {
        self.constants.status_ignore().cast()
    }
}

impl Statuses<'_> {
    /// Makes one empty, as that of a collective is.
    ///
    /// # Safety
    /// Unless it is ignored, the array must have that `index`.
    #[inline]
    pub unsafe fn clear(self, index: usize) {
        let (mpi, mut null) = (self.0, crate::Request(self.0.constants.request_null));
        // SAFETY: the caller's promise. A null request is complete, with such a status.
        self.at(index).map(|status| unsafe { (mpi.raw.Test)(&mut null, &mut 0, status.cast()) });
    }

    /// Sets the `MPI_ERROR` of one.
    ///
    /// # Safety
    /// As for [`clear`](Self::clear).
    pub unsafe fn set_error(self, index: usize, code: c_int) {
        let field = self.0.abi().pick(2, 4, 2);
        // SAFETY: the caller's promise.
        self.at(index).inspect(|status| unsafe { status.cast::<c_int>().add(field).write(code) });
    }

    #[inline]
    fn at(self, index: usize) -> Option<*mut u8> {
        let Self(mpi, start) = self;
        let is_wanted = start != mpi.no_status() && !start.is_null();
        is_wanted.then(|| start.wrapping_add(index * mpi.abi().pick(24, 20, 32)))
    }
}
