//! What the program's arguments to any collective must tell.

use std::ffi::c_int;
use std::ops::Range;

use libmpi::{Comm, Datatype, Mpi, Op};
use ringfold::raw::{Addresses, Args, Front, Keepsake, Key};
use ringfold::{Collective, Rank};
use smallvec::SmallVec;

use crate::communicators::Known;
use crate::datatypes::{Type, is_special};
use crate::failure::{Failure, Halt, Result};
use crate::local_op::LocalOp;

/// The program's arguments to a collective, with C's special pointers.
pub trait Arguments: Copy {
    /// Gives `then` all that [`lower`](Self::lower) goes by, and the buffers that the input and the output lie in.
    ///
    /// # Safety
    /// As for the MPI function.
    unsafe fn key<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(Key<'_>, Addresses) -> Result<T, Halt>,
    ) -> Result<T, Halt>;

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

    /// The handles that MPI is given while the call runs, if there are any.
    fn applied(&self, _: &Mpi) -> Option<(Datatype, Op)> {
        None
    }
}

/// A rank's place in a communicator.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub mpi: &'a Mpi,
    pub comm: Comm,
    pub known: &'a Known,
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
    /// What its reduction refers to, if that lasts only as long as this.
    pub local_op: Option<LocalOp<'a>>,
}

/// A call as the engine takes it: its key, and what gives the rest, which is seldom needed. Whoever makes one
/// vouches for the arguments.
#[derive(Clone, Copy)]
pub struct Call<'a, F>(pub Key<'a>, pub F);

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

// SAFETY: a key has every handle and number that a call is lowered from. What an op knows of a datatype lasts
// until that is freed, and then no later call has the same key.
unsafe impl<'a, A: Arguments, F: Fn() -> (A, Member<'a>) + Copy> Front<'a> for Call<'_, F> {
    type Error = Halt;

    #[inline(always)]
    fn key(&self) -> Key<'_> {
        self.0
    }

    fn lower(
        self,
        compile: impl FnOnce(&Args<'_>, Keepsake) -> ringfold::Result<()>,
    ) -> Result<(), Halt> {
        // SAFETY: the maker's promise, and the op is used only by calls with this key.
        unsafe {
            let (arguments, member) = self.1();
            let buffers = arguments.key(&member, |_, buffers| Ok(buffers))?;
            arguments.lower(&member, |&Lowered { ref args, addresses, types, local_op, .. }| {
                let offsets = [0, 1].map(|side| match types[side] {
                    Some(_) => addresses[side].addr().wrapping_sub(buffers[side].addr()) as isize,
                    None => 0,
                });
                let op = local_op.map(|op| {
                    Box::new(std::mem::transmute::<LocalOp<'_>, LocalOp<'static>>(op)) as _
                });
                Ok(compile(args, Keepsake { offsets, op })?)
            })
        }
    }
}

impl Member<'_> {
    /// Four bits that say which of two buffers are null or `MPI_IN_PLACE`, and whether the first is the latter.
    #[inline(always)]
    pub fn specials(&self, first: *const u8, second: *const u8) -> (u32, bool) {
        if !is_special(first) && !is_special(second) {
            return (0, false);
        }
        let bits = |buffer: *const u8| {
            u32::from(buffer.is_null()) << 1 | u32::from(self.mpi.is_in_place(buffer))
        };
        (bits(second) << 2 | bits(first), self.mpi.is_in_place(first))
    }

    /// The rank that the program names as `root`.
    #[inline]
    pub fn root(&self, root: c_int) -> Result<Rank> {
        let size = self.ranks;
        if (root as usize) < size { Ok(root as usize) } else { Err(Failure::Root { root, size }) }
    }
}
