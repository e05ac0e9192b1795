//! A short call runs on pinned copies of the buffers that are on a GPU.

use std::ops::Range;

use ring_core::{Pack, Result};

use crate::{Gpus, Lease, Residence};

/// Those of a call's dense input and output. They leave out the gaps between chunks.
pub struct Copies {
    leases: [Option<Lease>; 2],
    /// What the call writes of the caller's output.
    written: Vec<Range<usize>>,
}

impl Copies {
    /// Copies the input to the host. The call reads and writes so much of its buffers, as for its `residence`.
    ///
    /// # Safety
    ///
    /// The buffers must be valid there until the output has been [uploaded](Self::upload).
    pub unsafe fn download(
        residence: &Residence,
        [read, written]: [&[Range<usize>]; 2],
        gpus: &mut Gpus,
    ) -> Result<Self> {
        let (gpu, input) = (residence.gpu(gpus)?, residence.sides[0].start);
        let [from, to] =
            residence.sides.map(|side| side.device().map(|_| gpu.borrow_mut().pinned(side.len)));
        let leases = [from.transpose()?, to.transpose()?];
        match residence.mirror(0, None).zip(leases[0].as_ref()) {
            Some((mirror, copy)) => {
                // SAFETY: the caller's promise, and the copy has room for all its runs.
                for_each_run(read, copy, |part, to| unsafe { mirror.pack(input, part, to) })?
            }
            None => residence.await_work()?,
        }
        Ok(Self { leases, written: written.to_vec() })
    }

    /// That of each buffer's copy, unless the buffer is on the host.
    pub fn addresses(&self) -> [Option<*mut u8>; 2] {
        self.leases.each_ref().map(|lease| lease.as_ref().map(Lease::data))
    }

    /// Copies the output back.
    pub fn upload(self, residence: &Residence) -> Result<()> {
        let Some((mirror, copy)) = residence.mirror(1, None).zip(self.leases[1].as_ref()) else {
            return Ok(());
        };
        // SAFETY: as above.
        for_each_run(&self.written, copy, |part, from| unsafe {
            mirror.unpack(from, residence.sides[1].start, part)
        })
    }
}

/// Calls `cross` with each run of consecutive bytes in an extent, and its address in their `copy`.
fn for_each_run(
    extent: &[Range<usize>],
    copy: &Lease,
    cross: impl Fn(Range<usize>, *mut u8) -> Result<()>,
) -> Result<()> {
    let mut address = copy.data();
    for run in extent.chunk_by(|a, b| a.end == b.start) {
        let part = run[0].start..run[run.len() - 1].end;
        cross(part.clone(), address)?;
        address = address.wrapping_add(part.len());
    }
    Ok(())
}
