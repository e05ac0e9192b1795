//! `MPI_Allreduce`.

use std::ffi::c_int;

use libmpi::{Comm, Datatype, Mpi, Op};
use ringfold::{Arithmetic, Call, Reduction};

use crate::call::serve;
use crate::communicators::Served;
use crate::element::{Element, Layout};
use crate::failure::{Failure, Result};
use crate::given::Given;
use crate::local_op::LocalOp;
use crate::process::Process;
use crate::recipe::{Method, Recipe};
use crate::report::Collective;
use crate::scratch::{self, Shelf};
use crate::staging::Access;

/// The packed bytes in one batch, unless a single element has more.
const BATCH_BYTES: usize = 1 << 20;

thread_local! {
    static BATCH: Shelf = const { Shelf::new(None) };
}

/// The program's arguments, with C's special pointers.
pub struct AllReduce {
    pub input: *const u8,
    pub output: *mut u8,
    pub count: i64,
    pub datatype: Given<Datatype>,
    pub op: Given<Op>,
}

/// Checked buffers of `count` elements. They are the same for a call in place.
#[derive(Clone, Copy)]
struct Buffers {
    input: *const u8,
    output: *mut u8,
    count: usize,
}

impl AllReduce {
    /// Gives the code to return, or `None` for a call that the next library must take.
    ///
    /// # Safety
    /// As for `MPI_Allreduce`.
    #[inline]
    pub unsafe fn serve(&self, process: &Process, comm: Given<Comm>) -> Option<c_int> {
        // SAFETY: the caller's promise.
        unsafe {
            serve(process, Collective::AllReduce, comm, |served| Ok(self.run(process.mpi, served)?))
        }
    }

    /// # Safety
    /// As for `MPI_Allreduce`.
    #[inline]
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match Recipe::shortcut(self.datatype, self.op) {
                Some(kernel) => {
                    self.check(mpi, 1, kernel.element_bytes(), true)?.reduce(served, kernel)
                }
                None => self.run_by_recipe(mpi, served),
            }
        }
    }

    /// # Safety
    /// As for `MPI_Allreduce`.
    #[inline(never)]
    unsafe fn run_by_recipe(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        let Recipe { element, per_item, method } =
            Recipe::find(mpi, self.datatype, self.op, served.comm)?;
        // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
        let buffers =
            self.check(mpi, per_item, element.bounds.size, element.bounds.true_lower == 0)?;
        let local;
        let reduction = match method {
            Method::Kernel(kernel) => kernel,
            // A type without data is one on every rank, so none waits for this one.
            Method::Local(_) if element.bounds.size == 0 => return Ok(()),
            Method::Local(arithmetic) => {
                let op = self.op.resolve(mpi);
                local = LocalOp { mpi, comm: served.comm, element, op, arithmetic };
                Reduction::custom(&local)
            }
        };
        // The bits of a floating-point sum may depend on its count, so it is never cut up. Its
        // type is predefined, and so dense on every rank.
        let whole = match method {
            Method::Kernel(_) => element.layout == Layout::Dense,
            Method::Local(arithmetic) => arithmetic == Arithmetic::FloatSum,
        };
        // SAFETY: the caller's promise.
        unsafe {
            match whole || buffers.count == 0 {
                true => buffers.reduce(served, reduction),
                false => buffers.reduce_in_batches(mpi, served, &element, reduction),
            }
        }
    }

    #[inline]
    fn check(
        &self,
        mpi: &Mpi,
        per_item: usize,
        size: usize,
        needs_address: bool,
    ) -> Result<Buffers> {
        let count = usize::try_from(self.count).ok().and_then(|count| count.checked_mul(per_item));
        let fits =
            |count: &usize| count.checked_mul(size).is_some_and(|n| n <= isize::MAX as usize);
        let Some(count) = count.filter(fits) else { return Err(Failure::Count(self.count)) };

        let (in_place, output) = (mpi.abi().in_place(), self.output);
        let input = if self.input == in_place { output } else { self.input };
        match () {
            _ if count == 0 || size == 0 => Ok(Buffers { input, output, count: 0 }),
            _ if output.cast_const() == in_place => Err(Failure::OutputInPlace),
            _ if output.is_null() && needs_address => Err(Failure::NullBuffer("receive")),
            _ if input.is_null() && needs_address => Err(Failure::NullBuffer("send")),
            _ => Ok(Buffers { input, output, count }),
        }
    }
}

impl Buffers {
    /// # Safety
    /// The buffers must hold dense elements of `reduction`.
    #[inline]
    unsafe fn reduce(self, served: &mut Served, reduction: Reduction<'_>) -> Result<()> {
        let call = Call::new(ringfold::Collective::AllReduce, self.input, self.output, self.count);
        // SAFETY: the caller's promise.
        Ok(unsafe { served.engine.run_raw(&Call { reduction: Some(reduction), ..call }) }?)
    }

    /// Ranks may lay the same data out differently, so those whose data is dense cut it up too.
    ///
    /// # Safety
    /// The buffers must hold `element`s, which once packed are those of `reduction`.
    unsafe fn reduce_in_batches(
        self,
        mpi: &Mpi,
        served: &mut Served,
        element: &Element,
        reduction: Reduction<'_>,
    ) -> Result<()> {
        let (size, comm) = (element.bounds.size, served.comm);
        let at_once = (BATCH_BYTES / size).max(1);
        let mut batches = (0..self.count).step_by(at_once).map(|first| Self {
            input: self.input.wrapping_offset(element.offset(first)),
            output: self.output.wrapping_offset(element.offset(first)),
            count: at_once.min(self.count - first),
        });
        if element.layout == Layout::Dense {
            // SAFETY: the caller's promise; each batch lies within the buffers.
            return batches.try_for_each(|batch| unsafe { batch.reduce(served, reduction) });
        }
        let source = Access::new(mpi, comm, *element, self.input)?;
        let target = Access::new(mpi, comm, *element, self.output)?;
        batches.try_for_each(|Self { input, output, count }| {
            // SAFETY: as above, and `packed` holds `count` packed elements.
            scratch::with(&BATCH, count * size, |packed| unsafe {
                source.pack(input, packed)?;
                let start = packed.as_mut_ptr();
                Self { input: start, output: start, count }.reduce(served, reduction)?;
                target.unpack(packed, output)
            })
        })
    }
}
