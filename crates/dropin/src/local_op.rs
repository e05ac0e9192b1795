//! An op that MPI applies: the program's own, or a built-in one on a type without a kernel.

use libmpi::{Comm, Mpi, Op};
use ringfold::{Arithmetic, Combine};

use crate::element::{Element, Layout};
use crate::failure::Result;
use crate::recipe;
use crate::scratch::{self, Shelf};

/// How much memory the unpacked elements of one operand may span, unless one alone spans more.
const OPERAND_BYTES: usize = 256 << 10;

thread_local! {
    static OPERANDS: Shelf = const { Shelf::new(None) };
}

pub struct LocalOp<'a> {
    pub mpi: &'a Mpi,
    pub comm: Comm,
    pub element: Element,
    /// How many elements must reach the op together. To the engine they are one.
    pub together: usize,
    pub op: Op,
    pub arithmetic: Arithmetic,
}

impl Combine for LocalOp<'_> {
    fn element_bytes(&self) -> usize {
        // The engine refuses empty elements. A type without data makes a call that has none.
        (self.together * self.element.bounds.size).max(1)
    }

    fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }

    fn op(&self) -> Option<ringfold::Op> {
        self.mpi.op_name(self.op).and_then(recipe::namesake)
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
        let count = right.len() / self.element.bounds.size;
        let result = match self.element.layout {
            // SAFETY: each slice holds `count` dense elements.
            Layout::Dense => unsafe { self.apply(left.as_mut_ptr(), right.as_mut_ptr(), count) },
            Layout::PaddedPair | Layout::General => self.combine_unpacked(left, right, count),
        };
        result.map_err(|failure| failure.to_string())
    }
}

impl LocalOp<'_> {
    /// The op expects elements as the program lays them out, so they are unpacked a few at a time.
    fn combine_unpacked(&self, left: &[u8], right: &mut [u8], count: usize) -> Result<()> {
        let Self { mpi, comm, element, .. } = *self;
        let size = element.bounds.size;
        let at_once =
            element.fitting(OPERAND_BYTES).next_multiple_of(self.together).min(count.max(1));
        let (origin, len) = element.room(at_once)?;

        scratch::with(&OPERANDS, 2 * len, |operands| {
            let spread_left = operands.as_mut_ptr().wrapping_offset(origin);
            let spread_right = spread_left.wrapping_add(len);
            for (left, right) in left.chunks(at_once * size).zip(right.chunks_mut(at_once * size)) {
                // SAFETY: each half of the scratch space has room for `at_once` elements.
                unsafe {
                    element.unpack(mpi, comm, left, spread_left)?;
                    element.unpack(mpi, comm, right, spread_right)?;
                    self.apply(spread_left, spread_right, right.len() / size)?;
                    element.pack(mpi, comm, spread_right, right)?;
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`Mpi::reduce_local`].
    unsafe fn apply(&self, left: *mut u8, right: *mut u8, count: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.mpi.reduce_local(left, right, count, self.element.datatype, self.op) }?)
    }
}
