//! A race's calls as a C program makes them, the same to the drop-in as to the vendor.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::{NonNull, null, null_mut};

use anyhow::{Result, ensure};
use libmpi::{Comm, Datatype, Named, NamedOp};
use ringfold::{Collective, Op, Type};

use super::Event;
use crate::buffer::Buffer;
use crate::job::{Exports, Team, World};
use crate::part::Part;

/// An [`Event`] in MPI's terms, and one library's function for it.
pub struct MpiCall<'a> {
    world: &'a World,
    library: &'a Exports,
    collective: Collective,
    function: NonNull<c_void>,
    comm: Comm,
    datatype: Datatype,
    op: libmpi::Op,
    count: c_int,
    counts: Vec<c_int>,
    displacements: Vec<c_int>,
}

impl<'a> MpiCall<'a> {
    /// `None` if MPI lacks or pads the type, `library` lacks the function, or an `int` cannot count
    /// the vector.
    pub fn new(world: &'a World, library: &'a Exports, event: Event) -> Option<Self> {
        let Event { collective, kernel, grid, .. } = event;
        let (ranks, turn) = (grid.ranks(), if collective.has_edges() { world.rank() } else { 0 });
        let datatype = world.mpi.datatype(mpi_type(kernel.element)?)?;
        let bounds = world.mpi.bounds(datatype).ok()?;
        let count = c_int::try_from(event.whole()).and(event.count.try_into()).ok()?;
        (bounds.size > 0 && bounds.size.cast_signed() == bounds.extent).then_some(Self {
            world,
            library,
            collective,
            function: library.find(mpi_function(collective))?,
            comm: match collective {
                _ if collective.has_neighbours() => {
                    world.torus(grid).filter(|_| !event.in_place)?
                }
                _ => world.mpi.world(),
            },
            datatype,
            op: world.mpi.op(mpi_op(kernel.op)),
            count,
            counts: vec![count; ranks],
            displacements: (0..ranks)
                .map(|rank| ((rank + turn) % ranks * event.count) as c_int)
                .collect(),
        })
    }

    /// As [`Self::new`], and also `None` for a call that may crash the vendor.
    pub fn to_vendor(world: &'a World, library: &'a Exports, event: Event) -> Option<Self> {
        // MPICH 4.0 reads from the address `MPI_IN_PLACE` in a long reduce to a root other than 0.
        let crashes = event.collective == Collective::Reduce
            && event.in_place
            && world.mpi.version().contains("MPICH");
        Self::new(world, library, event).filter(|_| !crashes)
    }

    /// Makes the call on whole vectors, in place when there is no `input`.
    pub fn call(&self, part: &Part, input: Option<&Buffer>, output: &mut Buffer) -> Result<()> {
        use Collective::*;
        let whole = output.as_mut_ptr();
        let apart = part.call_within(input.map_or(whole, Buffer::as_ptr), whole);
        let is_leaf = self.collective.has_root() && self.world.rank() != part.root;
        let (from, to) = match (self.collective, input) {
            _ if is_leaf => (Some(apart.input), Some(apart.output)),
            (Broadcast, _) => (None, Some(apart.input.cast_mut())),
            (_, Some(_)) => (Some(apart.input), Some(apart.output)),
            (Scatter | ScatterUneven, None) => (Some(apart.input), None),
            (_, None) => (None, Some(whole)),
        };
        // Some MPIs refuse aliased buffers even on a rank that uses only one.
        let in_place = self.world.mpi.abi().in_place();
        let from = from.map_or(in_place, |from| if part.input.is_empty() { null() } else { from });
        let to = to.map(|to| if part.output.is_empty() { null_mut() } else { to });
        // SAFETY: both buffers are whole vectors, and a broadcast only reads the root's.
        let code =
            unsafe { self.enter(from, to.unwrap_or(in_place.cast_mut()), part.root as c_int) };
        ensure!(
            code == 0,
            "MPI_{} of {} failed with code {code}",
            mpi_function(self.collective),
            self.library.path.display()
        );
        match (self.collective, input) {
            (Broadcast, Some(input)) => output.copy_from(input, part.input.clone(), 0),
            _ => Ok(()),
        }
    }

    /// Where a call in place leaves its output: MPI moves a reduced chunk to the front.
    pub fn output_start(part: &Part) -> usize {
        if part.collective == Collective::ReduceScatter { 0 } else { part.output.start }
    }

    /// Calls the function on all ranks, and returns its code.
    ///
    /// # Safety
    /// The buffers must be as the MPI standard demands for it.
    unsafe fn enter(&self, from: *const u8, to: *mut u8, root: c_int) -> c_int {
        use Collective::*;
        let Self { function, comm: world, count: n, datatype: of, op, .. } = *self;
        let (counts, starts) = (self.counts.as_ptr(), self.displacements.as_ptr());
        macro_rules! with {
            ($($argument:ident),*) => {
                transmute::<NonNull<c_void>, unsafe extern "C" fn($($argument: _),*) -> c_int>(
                    function,
                )($($argument),*)
            };
        }
        // SAFETY: the caller's promise, and the arguments have the types of the standard's prototypes.
        unsafe {
            match self.collective {
                AllReduce | ReduceScatter | Scan | ExclusiveScan => {
                    with!(from, to, n, of, op, world)
                }
                Reduce => with!(from, to, n, of, op, root, world),
                AllGather | AllToAll | NeighbourAllGather | NeighbourAllToAll => {
                    with!(from, n, of, to, n, of, world)
                }
                Broadcast => with!(to, n, of, root, world),
                Gather | Scatter => with!(from, n, of, to, n, of, root, world),
                GatherUneven => with!(from, n, of, to, counts, starts, of, root, world),
                ScatterUneven => with!(from, counts, starts, of, to, n, of, root, world),
                AllToAllUneven => with!(from, counts, starts, of, to, counts, starts, of, world),
                Barrier => with!(world),
            }
        }
    }
}

fn mpi_function(collective: Collective) -> &'static str {
    match collective {
        Collective::AllReduce => "Allreduce",
        Collective::ReduceScatter => "Reduce_scatter_block",
        Collective::AllGather => "Allgather",
        Collective::Reduce => "Reduce",
        Collective::Broadcast => "Bcast",
        Collective::Gather => "Gather",
        Collective::Scatter => "Scatter",
        Collective::GatherUneven => "Gatherv",
        Collective::ScatterUneven => "Scatterv",
        Collective::Scan => "Scan",
        Collective::ExclusiveScan => "Exscan",
        Collective::Barrier => "Barrier",
        Collective::AllToAll => "Alltoall",
        Collective::AllToAllUneven => "Alltoallv",
        Collective::NeighbourAllToAll => "Neighbor_alltoall",
        Collective::NeighbourAllGather => "Neighbor_allgather",
    }
}

fn mpi_type(element: Type) -> Option<Named> {
    Some(match element {
        Type::I8 => Named::Int8,
        Type::I16 => Named::Int16,
        Type::I32 => Named::Int32,
        Type::I64 => Named::Int64,
        Type::U8 => Named::Uint8,
        Type::U16 => Named::Uint16,
        Type::U32 => Named::Uint32,
        Type::U64 => Named::Uint64,
        Type::F32 => Named::Float,
        Type::F64 => Named::Double,
        Type::C32 => Named::CFloatComplex,
        Type::C64 => Named::CDoubleComplex,
        Type::F32I32 => Named::FloatInt,
        Type::F64I32 => Named::DoubleInt,
        Type::I16I32 => Named::ShortInt,
        Type::I32I32 => Named::TwoInt,
        Type::I64I32 => Named::LongInt,
        Type::F32F32 => Named::TwoReal,
        Type::F64F64 => Named::TwoDoublePrecision,
        // Only some MPIs have these, and to ask one that does not can end the job.
        Type::F16 | Type::BF16 => return None,
    })
}

fn mpi_op(op: Op) -> NamedOp {
    match op {
        Op::Sum => NamedOp::Sum,
        Op::Product => NamedOp::Product,
        Op::Min => NamedOp::Min,
        Op::Max => NamedOp::Max,
        Op::LogicalAnd => NamedOp::LogicalAnd,
        Op::LogicalOr => NamedOp::LogicalOr,
        Op::LogicalXor => NamedOp::LogicalXor,
        Op::BitAnd => NamedOp::BitAnd,
        Op::BitOr => NamedOp::BitOr,
        Op::BitXor => NamedOp::BitXor,
        Op::MinLoc => NamedOp::MinLoc,
        Op::MaxLoc => NamedOp::MaxLoc,
    }
}
