//! The statuses that a program passes to a completion call.

use std::ffi::c_int;

use crate::Mpi;

/// Room for an `MPI_Status` of any ABI. The default is not [empty](Mpi::is_empty_status).
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Status([c_int; 8]);

/// An array of `MPI_Status`, which may be ignored.
#[derive(Clone, Copy)]
pub struct Statuses<'a>(pub &'a Mpi, pub *mut u8);

impl Mpi {
    /// `MPI_STATUS_IGNORE`.
    pub fn no_status(&self) -> *mut u8 {
        self.constants.status_ignore().cast()
    }

    /// Whether a status names no sender, as that of an inactive request does not.
    pub fn is_empty_status(&self, status: &Status) -> bool {
        status.0[self.abi().pick(0, 2, 0)] == self.constants.any_source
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

    /// Makes one a copy of a `status`.
    ///
    /// # Safety
    /// As for [`clear`](Self::clear).
    pub unsafe fn set(self, index: usize, status: &Status) {
        let from = std::ptr::from_ref(status).cast();
        // SAFETY: the caller's promise.
        self.at(index).inspect(|to| unsafe { to.copy_from(from, self.stride()) });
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
        is_wanted.then(|| start.wrapping_add(index * self.stride()))
    }

    #[inline]
    fn stride(self) -> usize {
        self.0.abi().pick(24, 20, 32)
    }
}
