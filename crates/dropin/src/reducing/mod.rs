//! The collectives that reduce: all-reduce, reduce, reduce-scatter and the scans.
//!
//! Each takes a vector from every rank, and gives a rank all, a part or none of a result.

mod footprint;
mod vector;

use std::ffi::c_int;

use libmpi::{Datatype, Mpi, Op};
use ringfold::{Arithmetic, Collective, Reduction};

use self::vector::Vector;
use crate::call::Arguments;
use crate::communicators::Served;
use crate::counts::Counts;
use crate::element::Layout;
use crate::failure::{Failure, Result};
use crate::hazard::Exposure;
use crate::local_op::LocalOp;
use crate::recipe::{Method, Recipe};

/// The packed bytes in one batch, unless a single element has more.
const BATCH_BYTES: usize = 1 << 20;

pub struct Reducing {
    pub collective: Collective,
    pub input: *mut u8,
    pub output: *mut u8,
    /// The length of the vector or, in a reduce-scatter, of each rank's chunk.
    pub counts: Counts,
    pub datatype: Datatype,
    pub op: Op,
    /// 0 where there is none.
    pub root: c_int,
}

impl Arguments for Reducing {
    #[inline(always)]
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(kernel) = Recipe::shortcut(self.datatype, self.op) else {
                return self.run_by_recipe(mpi, served);
            };
            let vector = self.check(mpi, served, 1, kernel.element_bytes(), true)?;
            vector.reduce_dense(served, kernel, std::iter::once(0..vector.len))
        }
    }

    fn exposure(&self, mpi: &Mpi) -> Exposure {
        let reduced = (self.root != mpi.abi().proc_null()).then_some(self.datatype);
        Exposure { buffers: [self.input, self.output], reduced }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (self.collective, self.root)
    }
}

impl Reducing {
    /// # Safety
    /// As for the MPI function.
    #[inline(never)]
    unsafe fn run_by_recipe(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        let Recipe { element, per_item, may_hide_records, method } =
            Recipe::find(mpi, self.datatype, self.op, served.comm)?;
        // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
        let (size, needs_address) = (element.bounds.size, element.bounds.true_lower == 0);
        // SAFETY: the caller's promise.
        let mut vector = unsafe { self.check(mpi, served, per_item, size, needs_address) }?;
        if may_hide_records {
            vector.keep_chunks_whole(served.engine.size());
        }
        let local;
        let reduction = match method {
            Method::Kernel(kernel) => kernel,
            Method::Local(arithmetic) => {
                let (op, together) = (self.op, vector.together);
                local = LocalOp { mpi, comm: served.comm, element, together, op, arithmetic };
                Reduction::custom(&local)
            }
        };
        // The bits of a floating-point sum may depend on its count, so it is never cut up. Its
        // type is predefined, and so dense on every rank. With other types, ranks may lay the same
        // data out differently, so those whose data is dense cut it up too.
        let whole = match method {
            Method::Kernel(_) => element.layout == Layout::Dense,
            Method::Local(arithmetic) => arithmetic == Arithmetic::FloatSum,
        };
        let fitting = (BATCH_BYTES / reduction.element_bytes()).max(1) * vector.together;
        let (len, at_once) = (vector.len, if whole { usize::MAX } else { fitting });
        if len > at_once {
            let Served { engine, chunks, .. } = served;
            engine.announce(&vector.call(engine.size(), chunks, reduction, 0..len))?;
        }
        let batches =
            (0..len.max(1)).step_by(at_once).map(|first| first..first + at_once.min(len - first));
        // SAFETY: the caller's promise; each batch lies within the vector.
        unsafe {
            if element.layout != Layout::Dense && len > 0 {
                return vector.reduce_packed(mpi, served, element, reduction, batches);
            }
            vector.reduce_dense(served, reduction, batches)
        }
    }

    /// # Safety
    /// As for the MPI function.
    #[inline(always)]
    unsafe fn check(
        &self,
        mpi: &Mpi,
        served: &Served,
        per_item: usize,
        size: usize,
        needs_address: bool,
    ) -> Result<Vector> {
        let Self { collective, output, counts, .. } = *self;
        let (rank, root) = (served.engine.rank(), served.root(self.root)?);
        // SAFETY: the caller's promise.
        let first =
            |ranks| unsafe { counts.total(ranks, per_item * size) }.map(|items| items * per_item);
        let len = first(if collective.has_chunks() { served.engine.size() } else { 1 })?;
        let own = match collective {
            Collective::ReduceScatter => first(rank)?..first(rank + 1)?,
            Collective::Reduce if rank != root => 0..0,
            Collective::ExclusiveScan if rank == 0 => 0..0,
            _ => 0..len,
        };

        let in_place = mpi.abi().in_place().cast_mut();
        let may_be_in_place = collective != Collective::Reduce || rank == root;
        let input = if self.input == in_place && may_be_in_place { output } else { self.input };
        for (name, buffer, len) in [("receive", output, own.len()), ("send", input, len)] {
            match () {
                _ if len == 0 || size == 0 => {}
                _ if buffer == in_place => return Err(Failure::InPlace(name)),
                _ if buffer.is_null() && needs_address => return Err(Failure::NullBuffer(name)),
                _ => {}
            }
        }
        Ok(Vector {
            collective,
            root,
            input,
            output,
            len,
            own,
            counts,
            per_item,
            size,
            together: 1,
        })
    }
}
