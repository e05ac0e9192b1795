//! The implementations that are compared.

use anyhow::Result;
use ringfold::{Collective, Communicator, Rule};

use super::Event;
use super::mpi_call::MpiCall;
use crate::buffer::{Buffer, Kind};
use crate::gpu::Gpu;
use crate::job::{Exports, Front, World};
use crate::part::Part;

pub const RINGFOLD: &str = "ringfold";
pub const VENDOR: &str = "vendor";
pub const HOST_COPY: &str = "host copy";
pub const GRID: &str = "Grid's scheme";

/// One way to do collectives.
pub trait Contender {
    fn name(&self) -> &'static str;

    /// The way into ringfold that it times, if it is ringfold.
    fn front(&self) -> Option<Front> {
        None
    }

    /// Sets up the calls of an event, outside the timing. `None` if it cannot make them.
    fn prepare(&mut self, event: Event) -> Result<Option<Call<'_>>>;

    /// The byte at which a call in place leaves its output.
    fn output_start(&self) -> fn(&Part) -> usize {
        |part| part.output.start
    }
}

/// A collective from an input to an output, both whole vectors; in place when there is no input.
pub type Call<'a> = Box<dyn FnMut(&Part, Option<&Buffer>, &mut Buffer) -> Result<()> + 'a>;

/// The all-reduce of the Grid lattice library, over ringfold's transport: copy into a padded working
/// buffer, do a full ring all-reduce along each axis in turn, and copy back.
pub struct GridScheme {
    rings: Vec<Communicator>,
    gpu: Option<Gpu>,
}

/// Ringfold, as an MPI program gets it.
pub struct DropIn<'a>(pub &'a World, pub &'a Exports);

pub struct Vendor<'a>(pub &'a World, pub &'a Exports);

/// The usual way round an MPI that cannot take device buffers: copy to pinned host memory, call the
/// vendor, and copy back.
pub struct HostCopy<'a> {
    pub vendor: Vendor<'a>,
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

    fn prepare(&mut self, event: Event) -> Result<Option<Call<'_>>> {
        let Event { collective: Collective::AllReduce, kernel, count, .. } = event else {
            return Ok(None);
        };
        let padded = move |ring: &Communicator| count.next_multiple_of(ring.size());
        let longest = self.rings.iter().map(padded).max().unwrap_or(count);
        let mut work = Buffer::new(self.gpu.as_ref(), longest * kernel.element.bytes())?;
        Ok(Some(Box::new(move |part, input, output| {
            work.copy_from(input.unwrap_or(output), 0..output.len(), 0)?;
            work.tile(output.len()..work.len(), &[0; 256])?;
            for ring in &mut self.rings {
                let (count, start) = (padded(ring), work.as_mut_ptr());
                // SAFETY: the working buffer is long enough for every ring.
                unsafe { ring.run_raw(&ringfold::Call { count, ..part.call(start, start) }) }?;
            }
            output.copy_from(&work, 0..output.len(), 0)
        })))
    }
}

impl Contender for &mut Communicator {
    fn name(&self) -> &'static str {
        RINGFOLD
    }

    fn front(&self) -> Option<Front> {
        Some(Front::RustApi)
    }

    fn prepare(&mut self, _: Event) -> Result<Option<Call<'_>>> {
        Ok(Some(Box::new(move |part, input, output| {
            let to = output.as_mut_ptr();
            // SAFETY: both buffers are whole vectors, and a `&mut` overlaps nothing.
            Ok(unsafe { self.run_raw(&part.call_within(input.map_or(to, Buffer::as_ptr), to)) }?)
        })))
    }
}

impl Contender for DropIn<'_> {
    fn name(&self) -> &'static str {
        RINGFOLD
    }

    fn front(&self) -> Option<Front> {
        Some(Front::DropIn)
    }

    fn prepare(&mut self, event: Event) -> Result<Option<Call<'_>>> {
        Ok(MpiCall::new(self.0, self.1, event).map(boxed))
    }

    fn output_start(&self) -> fn(&Part) -> usize {
        MpiCall::output_start
    }
}

impl Contender for Vendor<'_> {
    fn name(&self) -> &'static str {
        VENDOR
    }

    fn prepare(&mut self, event: Event) -> Result<Option<Call<'_>>> {
        Ok(MpiCall::to_vendor(self.0, self.1, event).map(boxed))
    }

    fn output_start(&self) -> fn(&Part) -> usize {
        MpiCall::output_start
    }
}

impl Contender for HostCopy<'_> {
    fn name(&self) -> &'static str {
        HOST_COPY
    }

    fn prepare(&mut self, event: Event) -> Result<Option<Call<'_>>> {
        let Vendor(world, library) = self.vendor;
        let Some(vendor) = MpiCall::to_vendor(world, library, Event { in_place: true, ..event })
        else {
            return Ok(None);
        };
        let mut host = self.gpu.buffer(Kind::Pinned, event.bytes())?;
        Ok(Some(Box::new(move |part, input, output| {
            host.copy_from(input.unwrap_or(output), part.input.clone(), part.input.start)?;
            vendor.call(part, None, &mut host)?;
            let start = MpiCall::output_start(part);
            output.copy_from(&host, start..start + part.output.len(), part.output.start)
        })))
    }
}

fn boxed(call: MpiCall<'_>) -> Call<'_> {
    Box::new(move |part, input, output| call.call(part, input, output))
}
