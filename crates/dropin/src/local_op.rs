//! An op that MPI applies: the program's own, or a built-in one on a type without a kernel.

use libmpi::{Mpi, Op, Packed};
use ringfold::{Arithmetic, Combine, EngineError};

use crate::datatypes::Type;

#[derive(Clone, Copy)]
pub struct LocalOp<'a> {
    pub mpi: &'a Mpi,
    pub element: &'a Type,
    /// How many elements must reach the op together. To the engine they are one.
    pub together: usize,
    pub op: Op,
    pub namesake: Option<ringfold::Op>,
    pub arithmetic: Arithmetic,
}

impl Combine for LocalOp<'_> {
    #[inline]
    fn element_bytes(&self) -> usize {
        // The engine refuses empty elements. A type without data makes a call that has none.
        (self.together * self.element.bounds.size).max(1)
    }

    #[inline]
    fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }

    #[inline]
    fn op(&self) -> Option<ringfold::Op> {
        self.namesake
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
        let combined = self.combine_in_place(left, right).expect("they are aligned");
        combined.map_err(|error| match error {
            EngineError::CustomOp(problem) => problem,
            error => error.to_string(),
        })
    }

    fn combine_in_place(&self, left: &[u8], right: &mut [u8]) -> Option<Result<(), EngineError>> {
        let Type { handle: datatype, ref bounds, ref stream, misalignment, .. } = *self.element;
        let Self { mpi, together, op, .. } = *self;
        let Some(misalignment) = misalignment else {
            let packed = Packed { datatype, bounds, stream, together };
            // SAFETY: all three are that type's.
            return Some(unsafe { packed.reduce(mpi, left, right, op) });
        };
        let (count, left, right) = (left.len() / bounds.size, left.as_ptr(), right.as_mut_ptr());
        // SAFETY: each slice holds so many dense elements.
        let apply = || unsafe { mpi.reduce_local(left, right, count, datatype, op) };
        ((left.addr() | right.addr()) & misalignment == 0).then(|| apply().map_err(explain))
    }
}

#[cold]
#[inline(never)]
fn explain(error: libmpi::Error) -> EngineError {
    EngineError::CustomOp(error.to_string())
}
