//! The all-reduces that are compared.

use anyhow::Result;
use libmpi::{Named, NamedOp};
use ringfold::{Communicator, Op, Reduction, Rule, Type};

use crate::buffer::{Buffer, Kind};
use crate::gpu::Gpu;
use crate::job::{VendorOp, World};
use crate::options::Kernel;

pub const RINGFOLD: &str = "ringfold";
pub const VENDOR: &str = "vendor";
pub const HOST_COPY: &str = "host copy";
pub const GRID: &str = "grid";

/// One way to do an all-reduce.
pub trait Contender {
    fn name(&self) -> &'static str;

    /// Sets up calls on `count` elements, outside the timing. `None` if it cannot make them.
    fn prepare(&mut self, kernel: Kernel, count: usize) -> Result<Option<Call<'_>>>;
}

/// An all-reduce from an input to an output; in place when there is no input.
pub type Call<'a> = Box<dyn FnMut(Option<&Buffer>, &mut Buffer) -> Result<()> + 'a>;

/// The scheme of the Grid lattice library, over ringfold's transport: copy into a padded working
/// buffer, do a full ring all-reduce along each axis in turn, and copy back.
pub struct GridScheme {
    rings: Vec<Communicator>,
    gpu: Option<Gpu>,
}

/// The usual way round an MPI that cannot take device buffers: copy to pinned host memory, call the
/// vendor, and copy back.
pub struct HostCopy<'a> {
    pub world: &'a World,
    pub gpu: Gpu,
}

impl GridScheme {
    pub fn new(communicator: &mut Communicator, gpu: Option<Gpu>) -> Result<Self> {
        let extents = communicator.grid().extents().to_vec();
        let mut rings = Vec::new();
        for axis in (0..extents.len()).filter(|&axis| extents[axis] > 1) {
            let mut ring = communicator.along(&[axis])?;
            ring.set_rule(Rule::Relay);
            rings.push(ring);
        }
        Ok(Self { rings, gpu })
    }
}

impl Contender for GridScheme {
    fn name(&self) -> &'static str {
        GRID
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Result<Option<Call<'_>>> {
        let padded = move |ring: &Communicator| count.next_multiple_of(ring.size());
        let (reduction, longest) = (kernel.reduction(), self.rings.iter().map(padded).max());
        let mut work =
            Buffer::new(self.gpu.as_ref(), longest.unwrap_or(count) * kernel.element.bytes())?;
        Ok(Some(Box::new(move |input, output| {
            work.copy_from(input.unwrap_or(output), output.len())?;
            work.tile(output.len(), &[0; 256])?;
            for ring in &mut self.rings {
                all_reduce(ring, None, &mut work, padded(ring), reduction)?;
            }
            output.copy_from(&work, output.len())
        })))
    }
}

impl Contender for &mut Communicator {
    fn name(&self) -> &'static str {
        RINGFOLD
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Result<Option<Call<'_>>> {
        let reduction = kernel.reduction();
        Ok(Some(Box::new(move |input, output| all_reduce(self, input, output, count, reduction))))
    }
}

impl Contender for &World {
    fn name(&self) -> &'static str {
        VENDOR
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Result<Option<Call<'_>>> {
        let Some(how) = vendor_op(self, kernel, count) else { return Ok(None) };
        Ok(Some(Box::new(move |input, output| {
            self.all_reduce(how, input.map(Buffer::on_host), output.on_host_mut())
        })))
    }
}

impl Contender for HostCopy<'_> {
    fn name(&self) -> &'static str {
        HOST_COPY
    }

    fn prepare(&mut self, kernel: Kernel, count: usize) -> Result<Option<Call<'_>>> {
        let Some(how) = vendor_op(self.world, kernel, count) else { return Ok(None) };
        let mut host = self.gpu.buffer(Kind::Pinned, count * kernel.element.bytes())?;
        Ok(Some(Box::new(move |input, output| {
            host.copy_from(input.unwrap_or(output), output.len())?;
            self.world.all_reduce(how, None, host.on_host_mut())?;
            output.copy_from(&host, host.len())
        })))
    }
}

/// Ringfold's all-reduce of the first `count` elements.
fn all_reduce(
    communicator: &mut Communicator,
    input: Option<&Buffer>,
    output: &mut Buffer,
    count: usize,
    reduction: Reduction,
) -> Result<()> {
    let to = output.as_mut_ptr();
    let (from, len) = input.map_or((to.cast_const(), output.len()), |it| (it.as_ptr(), it.len()));
    assert!(count * reduction.element_bytes() <= len.min(output.len()));
    // SAFETY: both buffers hold that many elements, and a `&mut` overlaps nothing.
    Ok(unsafe {
        communicator.run_raw(&ringfold::Call {
            reduction: Some(reduction),
            ..ringfold::Call::new(ringfold::Collective::AllReduce, from, to, count)
        })
    }?)
}

fn vendor_op(world: &World, kernel: Kernel, count: usize) -> Option<VendorOp> {
    i32::try_from(count).ok()?;
    world.vendor_op(mpi_type(kernel.element)?, mpi_op(kernel.op))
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
