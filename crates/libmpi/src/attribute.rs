//! Notice of a handle's end, through an attribute's delete callback. MPI reuses handles, so
//! whatever is remembered about one must be forgotten then.

use std::ffi::c_int;

use crate::raw::{CreateKey, DeleteAttribute};
use crate::{Comm, Datatype, Mpi, Result};

impl Mpi {
    /// Calls `notify`, which must not panic, as `comm` is freed; not for its duplicates.
    ///
    /// `MPI_Finalize` starts by freeing `MPI_COMM_SELF`, and notifies latest first.
    pub fn when_comm_freed(&self, comm: Comm, notify: fn(Comm)) -> Result<()> {
        unsafe extern "C" fn delete(_: usize, _: c_int, comm: usize, notify: usize) -> c_int {
            // SAFETY: the key's state is the function given below.
            unsafe { std::mem::transmute::<usize, fn(Comm)>(notify)(Comm(comm)) };
            0
        }
        let mut key = self.create_key(self.raw.Comm_create_keyval, delete, notify as usize)?;
        // SAFETY: the second call reads and writes one `int`. The attribute outlives its key.
        unsafe {
            let set = call!(self, Comm_set_attr(comm, key, comm.0));
            set.and(call!(self, Comm_free_keyval(&mut key)))
        }
    }

    /// Calls `notify`, which must not panic, as `datatype` is freed; not for its duplicates.
    pub fn when_datatype_freed(&self, datatype: Datatype, notify: fn(Datatype)) -> Result<()> {
        unsafe extern "C" fn delete(_: usize, _: c_int, datatype: usize, notify: usize) -> c_int {
            // SAFETY: the key's state is the function given below.
            unsafe { std::mem::transmute::<usize, fn(Datatype)>(notify)(Datatype(datatype)) };
            0
        }
        let mut key = self.create_key(self.raw.Type_create_keyval, delete, notify as usize)?;
        // SAFETY: the second call reads and writes one `int`. The attribute outlives its key.
        unsafe {
            let set = call!(self, Type_set_attr(datatype, key, datatype.0));
            set.and(call!(self, Type_free_keyval(&mut key)))
        }
    }

    fn create_key(
        &self,
        create: CreateKey,
        delete: DeleteAttribute,
        state: usize,
    ) -> Result<c_int> {
        // Open MPI refuses a null callback.
        extern "C" fn never_copy(
            _: usize,
            _: c_int,
            _: usize,
            _: usize,
            _: *mut usize,
            copied: &mut c_int,
        ) -> c_int {
            *copied = 0;
            0
        }
        let mut key = 0;
        // SAFETY: it writes one `int`.
        self.check("MPI_Keyval_create", unsafe { create(never_copy, delete, &mut key, state) })?;
        Ok(key)
    }
}
