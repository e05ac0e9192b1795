//! A short call runs on pinned copies of the buffers that are on a GPU.

use std::ops::Range;

use ring_core::{Layout, Result};

use crate::packing::Way;
use crate::{Buffer, Gpu, Lease, Queue, Residence};

/// Those of a call's input and output. They are dense, and leave out the gaps between chunks.
pub struct Copies {
    leases: [Option<Lease>; 2],
    /// The caller's output, and what the call writes of it.
    output: (*mut u8, Option<Layout>, Vec<Range<usize>>),
}

impl Copies {
    /// Copies the input to the host, once the program's work on the `buffers` has been awaited.
    ///
    /// # Safety
    ///
    /// They must be valid until the output has been [uploaded](Self::upload).
    pub unsafe fn download(
        residence: &Residence,
        [input, output]: [Buffer<'_>; 2],
        gpu: &mut Gpu,
    ) -> Result<Self> {
        let [from, to] = [(0, input), (1, output)]
            .map(|(side, buffer)| residence.sides[side].device().map(|_| gpu.pinned(buffer.len())));
        let leases = [from.transpose()?, to.transpose()?];
        if let Some(copy) = &leases[0] {
            for (part, to) in input.runs(copy.data()) {
                // SAFETY: the caller's promise, and the copy has room for all its runs.
                unsafe { gpu.cross(Way::Pack, (input.layout, input.start, part), to) }?;
            }
            gpu.drain()?;
        }
        Ok(Self { leases, output: (output.start, output.layout.cloned(), output.extent.to_vec()) })
    }

    /// That of each buffer's copy, unless the buffer is on the host.
    pub fn addresses(&self) -> [Option<*mut u8>; 2] {
        self.leases.each_ref().map(|lease| lease.as_ref().map(Lease::data))
    }

    /// Copies the output back.
    pub fn upload(&self, gpu: &mut Gpu) -> Result<()> {
        let (Some(copy), &(start, ref layout, ref extent)) = (&self.leases[1], &self.output) else {
            return Ok(());
        };
        let layout = layout.as_ref();
        // SAFETY: as above.
        let queued = Buffer { start, layout, extent }.runs(copy.data()).try_for_each(
            |(part, from)| unsafe {
                match layout {
                    Some(_) => gpu.cross(Way::Unpack, (layout, start, part), from),
                    None => gpu.device.upload(Queue::Main, from, start.add(part.start), part.len()),
                }
            },
        );
        gpu.drain().and(queued)
    }
}
