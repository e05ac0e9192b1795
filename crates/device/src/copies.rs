//! A short call runs on pinned copies of the buffers that are on a GPU.

use std::ops::Range;

use ring_core::{Layout, Result};

use crate::packing::Way;
use crate::{Buffer, Gpu, Lease, Queue, Residence};

/// Those of a call's input and output. They are dense, and leave out the gaps between chunks.
pub struct Copies {
    _memory: Lease,
    addresses: [Option<*mut u8>; 2],
    /// The caller's output, and what the call writes of it.
    output: (*mut u8, Option<Layout>, Vec<Range<usize>>),
}

impl Copies {
    /// Copies the input to the host if it `is_read`, after the program's work on the `buffers`. If the call has a
    /// buffer of all chunks, `own` may give which that is and where the other lies in its copy, which saves a move.
    ///
    /// # Safety
    ///
    /// They must be valid until the output has been [uploaded](Self::upload). Unless they
    /// [suit kernels](Residence::suits_kernels), that work must have been awaited.
    pub unsafe fn download(
        residence: &mut Residence,
        buffers @ [input, output]: [Buffer<'_>; 2],
        is_read: bool,
        own: Option<(usize, usize)>,
        gpu: &mut Gpu,
    ) -> Result<Self> {
        let is_copied = residence.sides.each_ref().map(|side| side.device().is_some());
        let lens = [0, 1].map(|side| if is_copied[side] { buffers[side].len() } else { 0 });
        let offsets = match own.filter(|&(whole, _)| is_copied == [true; 2] && lens[whole] > 0) {
            Some((whole, start)) => [0, 1].map(|side| if side == whole { 0 } else { start }),
            None => [0, lens[0].next_multiple_of(256)],
        };
        let memory = gpu.pinned((offsets[0] + lens[0]).max(offsets[1] + lens[1]))?;
        let addresses =
            [0, 1].map(|side| is_copied[side].then(|| memory.data().wrapping_add(offsets[side])));
        for (part, to) in addresses[0].filter(|_| is_read).into_iter().flat_map(|it| input.runs(it))
        {
            let first = input.start.wrapping_add(part.start);
            // SAFETY: the caller's promise, and the copy has room for all its runs.
            unsafe {
                if input.layout.is_some() || !residence.copy_behind_work(first, to, part.len())? {
                    residence.await_work()?;
                    gpu.cross(Way::Pack, (input.layout, input.start, part), to)?;
                }
            }
        }
        residence.await_work().and(gpu.drain())?;
        let output = (output.start, output.layout.cloned(), output.extent.to_vec());
        Ok(Self { _memory: memory, addresses, output })
    }

    /// That of each buffer's copy, unless the buffer is on the host.
    pub fn addresses(&self) -> [Option<*mut u8>; 2] {
        self.addresses
    }

    /// Copies the output back.
    pub fn upload(&self, gpu: &mut Gpu) -> Result<()> {
        let (Some(copy), &(start, ref layout, ref extent)) = (self.addresses[1], &self.output)
        else {
            return Ok(());
        };
        let layout = layout.as_ref();
        // SAFETY: as above.
        let queued =
            Buffer { start, layout, extent }.runs(copy).try_for_each(|(part, from)| unsafe {
                match layout {
                    Some(_) => gpu.cross(Way::Unpack, (layout, start, part), from),
                    None => gpu.device.upload(Queue::Main, from, start.add(part.start), part.len()),
                }
            });
        gpu.drain().and(queued)
    }
}
