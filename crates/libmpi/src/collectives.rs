//! The vendor's own collectives, for comparison with ringfold's.

use std::ffi::c_int;

use crate::raw::int;
use crate::{Comm, Datatype, Mpi, Op, Result};

/// One of MPI's collectives, with the arguments that are peculiar to it.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names are MPI's")]
pub enum Collective<'a> {
    Allgather,
    Allreduce { op: Op },
    Barrier,
    Bcast { root: usize },
    Exscan { op: Op },
    Gather { root: usize },
    Gatherv { root: usize, counts: &'a [c_int], displacements: &'a [c_int] },
    Reduce { op: Op, root: usize },
    ReduceScatterBlock { op: Op },
    Scan { op: Op },
    Scatter { root: usize },
    Scatterv { root: usize, counts: &'a [c_int], displacements: &'a [c_int] },
}

impl Mpi {
    /// Calls the vendor, with one `count` and `datatype` for both buffers. A buffer that is `None`
    /// is `MPI_IN_PLACE`. A broadcast uses only `output`.
    ///
    /// # Safety
    /// The buffers and lists must be as the MPI standard demands for that collective.
    #[inline]
    pub unsafe fn collective(
        &self,
        collective: Collective<'_>,
        input: Option<*const u8>,
        output: Option<*mut u8>,
        count: usize,
        datatype: Datatype,
        comm: Comm,
    ) -> Result<()> {
        use Collective::*;
        let in_place = self.abi().in_place();
        let (from, to) = (input.unwrap_or(in_place), output.unwrap_or(in_place.cast_mut()));
        let (n, of, rank) = (int("count", count)?, datatype, |root| int("root", root));
        // SAFETY: the caller's promise.
        unsafe {
            match collective {
                Allgather => call!(self, Allgather(from, n, of, to, n, of, comm)),
                Allreduce { op } => call!(self, Allreduce(from, to, n, of, op, comm)),
                Barrier => call!(self, Barrier(comm)),
                Bcast { root } => call!(self, Bcast(to, n, of, rank(root)?, comm)),
                Exscan { op } => call!(self, Exscan(from, to, n, of, op, comm)),
                Gather { root } => call!(self, Gather(from, n, of, to, n, of, rank(root)?, comm)),
                Gatherv { root, counts, displacements } => {
                    let (counts, starts) = (counts.as_ptr(), displacements.as_ptr());
                    call!(self, Gatherv(from, n, of, to, counts, starts, of, rank(root)?, comm))
                }
                Reduce { op, root } => call!(self, Reduce(from, to, n, of, op, rank(root)?, comm)),
                ReduceScatterBlock { op } => {
                    call!(self, Reduce_scatter_block(from, to, n, of, op, comm))
                }
                Scan { op } => call!(self, Scan(from, to, n, of, op, comm)),
                Scatter { root } => call!(self, Scatter(from, n, of, to, n, of, rank(root)?, comm)),
                Scatterv { root, counts, displacements } => {
                    let (counts, starts) = (counts.as_ptr(), displacements.as_ptr());
                    call!(self, Scatterv(from, counts, starts, of, to, n, of, rank(root)?, comm))
                }
            }
        }
    }
}
