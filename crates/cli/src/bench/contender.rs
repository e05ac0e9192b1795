//! The all-reduces that are compared.

use anyhow::Result;
use libmpi::{Named, NamedOp};
use ringfold::{Communicator, Op, Rule, Type};

use crate::job::World;
use crate::options::Kernel;

pub const RINGFOLD: &str = "ringfold";
pub const VENDOR: &str = "vendor";
pub const GRID: &str = "grid";

/// One way to do an all-reduce.
pub trait Contender {
    fn name(&self) -> &'static str;

    /// Sets up calls on `count` elements, outside the timing. `None` if it cannot make them.
    fn prepare(&mut self, kernel: Kernel, count: usize) -> Option<Call<'_>>;
}

/// An all-reduce from an input to an output; in place when there is no input.
pub type Call<'a> = Box<dyn FnMut(Option<&[u8]>, &mut [u8]) -> Result<()> + 'a>;

/// The scheme of the Grid lattice library, over ringfold's transport: copy into a padded working
/// buffer, do a full ring all-reduce along each axis in turn, and copy back.
pub struct GridScheme {
    rings: Vec<Communicator>,
}

impl GridScheme {
    pub fn new(communicator: &mut Communicator) -> Result<Self> {
        let extents = communicator.grid().extents().to_vec();
        let mut rings = Vec::new();
        for axis in (0..extents.len()).filter(|&axis| extents[axis] > 1) {
            let mut ring = communicator.along(&[axis])?;
            ring.set_rule(Rule::Relay);
            rings.push(ring);
        }
        Ok(Self { rings })
    }
}

impl Contender for GridScheme {
    fn name(&self) -> &'static str {
        GRID
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Option<Call<'_>> {
        let padded = move |ring: &Communicator| count.next_multiple_of(ring.size());
        let (reduction, bytes) = (kernel.reduction(), kernel.element.bytes());
        let mut work = vec![0; self.rings.iter().map(padded).max().unwrap_or(count) * bytes];
        Some(Box::new(move |input, output| {
            let (data, padding) = work.split_at_mut(output.len());
            data.copy_from_slice(input.unwrap_or(output));
            padding.fill(0);
            for ring in &mut self.rings {
                ring.all_reduce_bytes(None, &mut work[..padded(ring) * bytes], reduction)?;
            }
            output.copy_from_slice(&work[..output.len()]);
            Ok(())
        }))
    }
}

impl Contender for &mut Communicator {
    fn name(&self) -> &'static str {
        RINGFOLD
    }

    fn prepare(&mut self, kernel: Kernel, _: usize) -> Option<Call<'_>> {
        let reduction = kernel.reduction();
        Some(Box::new(move |input, output| Ok(self.all_reduce_bytes(input, output, reduction)?)))
    }
}

impl Contender for &World {
    fn name(&self) -> &'static str {
        VENDOR
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Option<Call<'_>> {
        i32::try_from(count).ok()?;
        let how = self.vendor_op(mpi_type(kernel.element), mpi_op(kernel.op))?;
        Some(Box::new(move |input, output| self.all_reduce(how, input, output)))
    }
}

fn mpi_type(element: Type) -> Named {
    match element {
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
    }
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
