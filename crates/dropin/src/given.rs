//! Handles as the program gave them.

use std::ffi::c_int;
use std::marker::PhantomData;

use libmpi::{Abi, Comm, Datatype, Mpi, Op};

/// A C or Fortran handle of an `H`. Converting the latter is an MPI call, so caches are keyed by
/// this, and only a miss converts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Given<H>(usize, PhantomData<H>);

/// Set in no C handle, which is an `int` or an address in user space.
const FORTRAN: usize = 1 << 63;

impl<H> Given<H> {
    #[inline]
    pub fn c(abi: Abi, word: usize) -> Self {
        Self(abi.handle(word), PhantomData)
    }

    #[inline]
    pub fn fortran(handle: c_int) -> Self {
        Self(FORTRAN | handle as u32 as usize, PhantomData)
    }

    fn convert(self, from_c: fn(usize) -> H, from_fortran: impl FnOnce(c_int) -> H) -> H {
        if self.0 & FORTRAN == 0 { from_c(self.0) } else { from_fortran(self.0 as c_int) }
    }
}

impl Given<Comm> {
    pub fn resolve(self, mpi: &Mpi) -> Comm {
        self.convert(Comm, |handle| mpi.comm_from_fortran(handle))
    }
}

impl Given<Datatype> {
    pub fn resolve(self, mpi: &Mpi) -> Datatype {
        self.convert(Datatype, |handle| mpi.datatype_from_fortran(handle))
    }
}

impl Given<Op> {
    pub fn resolve(self, mpi: &Mpi) -> Op {
        self.convert(Op, |handle| mpi.op_from_fortran(handle))
    }
}
