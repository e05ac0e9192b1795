//! What the program's arguments to any collective must tell.

use std::ffi::c_int;
use std::ops::Range;

use libmpi::{Comm, Datatype, Mpi, Op};
use ringfold::raw::{Addresses, Args};
use ringfold::{Collective, Rank};
use smallvec::SmallVec;

use crate::datatypes::Type;
use crate::failure::{Failure, Halt, Result};

/// The program's arguments to a collective, with C's special pointers.
pub trait Arguments {
    /// Checks what only MPI's rules forbid, and gives `then` the call in the engine's terms.
    ///
    /// # Safety
    /// As for the MPI function.
    unsafe fn lower<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(&Lowered<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt>;

    /// What the vendor would be handed.
    fn exposure(&self, mpi: &Mpi) -> Exposure;

    /// The collective, and its root if it has one.
    fn rooted(&self) -> (Collective, c_int);
}

/// A rank's place in a communicator.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub mpi: &'a Mpi,
    pub comm: Comm,
    pub rank: Rank,
    pub ranks: usize,
}

/// A call in the engine's terms, and what a record says about it besides.
pub struct Lowered<'a> {
    pub args: Args<'a>,
    pub addresses: Addresses,
    /// Those of the input and the output, where they have data.
    pub types: [Option<&'a Type>; 2],
    /// The items in the vector or, where each rank has a chunk, in this rank's.
    pub items: usize,
    /// Theirs, unless it may be junk.
    pub datatype: Option<Datatype>,
    pub op: Option<Op>,
}

/// What a call would hand to the vendor.
#[derive(Clone, Copy)]
pub struct Exposure {
    /// Either may be junk.
    pub buffers: [*const u8; 2],
    /// The datatype, if this rank takes part in a reduction.
    pub reduced: Option<Datatype>,
}

/// Each rank's chunk. Among more ranks than it holds in place, an allocation is lost in the messages.
pub type Chunks = SmallVec<[Range<usize>; 16]>;

impl Member<'_> {
    /// The rank that the program names as `root`.
    #[inline]
    pub fn root(&self, root: c_int) -> Result<Rank> {
        let size = self.ranks;
        if (root as usize) < size { Ok(root as usize) } else { Err(Failure::Root { root, size }) }
    }
}
