//! The vendor's side of a race.

use std::ffi::c_int;

use anyhow::Result;
use libmpi::{Datatype, Named, NamedOp};
use ringfold::{Collective, Op, Type};

use super::Event;
use crate::buffer::Buffer;
use crate::job::{Team, World};
use crate::part::Part;

/// An [`Event`] in MPI's terms.
pub struct Vendor<'a> {
    world: &'a World,
    datatype: Datatype,
    op: libmpi::Op,
    count: usize,
    counts: Vec<c_int>,
    displacements: Vec<c_int>,
}

impl<'a> Vendor<'a> {
    /// `None` if the vendor lacks the type, the type has padding, or an `int` cannot count the vector.
    pub fn new(world: &'a World, event: Event) -> Option<Self> {
        let Event { collective, kernel, count, in_place, .. } = event;
        // MPICH 4.0 reads from the address `MPI_IN_PLACE` in a long reduce to a root other than 0.
        if collective == Collective::Reduce && in_place && world.mpi.version().contains("MPICH") {
            return None;
        }
        let datatype = world.mpi.datatype(mpi_type(kernel.element)?)?;
        let bounds = world.mpi.bounds(datatype).ok()?;
        c_int::try_from(event.whole()).ok()?;
        (bounds.size > 0 && bounds.size.cast_signed() == bounds.extent).then(|| Self {
            world,
            datatype,
            op: world.mpi.op(mpi_op(kernel.op)),
            count,
            counts: vec![count as c_int; event.ranks],
            displacements: (0..event.ranks).map(|rank| (rank * count) as c_int).collect(),
        })
    }

    /// Makes the call on whole vectors on the host, in place when there is no `input`.
    pub fn call(&self, part: &Part, input: Option<&Buffer>, output: &mut Buffer) -> Result<()> {
        use libmpi::Collective::*;
        let Self { world: World { mpi, .. }, datatype, op, count, .. } = *self;
        let (root, counts, displacements) = (part.root, &*self.counts, &*self.displacements);
        let collective = match part.collective {
            Collective::AllReduce => Allreduce { op },
            Collective::ReduceScatter => ReduceScatterBlock { op },
            Collective::AllGather => Allgather,
            Collective::Reduce => Reduce { op, root },
            Collective::Broadcast => Bcast { root },
            Collective::Gather => Gather { root },
            Collective::Scatter => Scatter { root },
            Collective::GatherUneven => Gatherv { root, counts, displacements },
            Collective::ScatterUneven => Scatterv { root, counts, displacements },
            Collective::Scan => Scan { op },
            Collective::ExclusiveScan => Exscan { op },
            Collective::Barrier => Barrier,
        };
        let whole = output.as_mut_ptr();
        let apart = part.call_within(input.map_or(whole, Buffer::as_ptr), whole);
        let is_leaf = part.collective.has_root() && self.world.rank() != root;
        let (from, to) = match (collective, input) {
            _ if is_leaf => (Some(apart.input), Some(apart.output)),
            (Bcast { .. }, _) => (None, Some(apart.input.cast_mut())),
            (_, Some(_)) => (Some(apart.input), Some(apart.output)),
            (Scatter { .. } | Scatterv { .. }, None) => (Some(apart.input), None),
            (_, None) => (None, Some(whole)),
        };
        // Some MPIs refuse aliased buffers even on a rank that uses only one.
        let from = from.map(|from| if part.input.is_empty() { std::ptr::null() } else { from });
        let to = to.map(|to| if part.output.is_empty() { std::ptr::null_mut() } else { to });
        // SAFETY: both buffers are whole vectors, and a broadcast only reads the root's.
        unsafe { mpi.collective(collective, from, to, count, datatype, mpi.world()) }?;
        match (collective, input) {
            (Bcast { .. }, Some(input)) => output.copy_from(input, part.input.clone(), 0),
            _ => Ok(()),
        }
    }

    /// Where a call in place leaves its output: MPI moves a reduced chunk to the front.
    pub fn output_start(part: &Part) -> usize {
        if part.collective == Collective::ReduceScatter { 0 } else { part.output.start }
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
