//! A short call runs on pinned copies of the buffers that are on a GPU.

use std::ops::Range;

use device::Lease;
use ring_core::{Collective, Pack, Result};

use super::agree::recompile;
use super::residence::Residence;
use crate::call::{Args, Extent};
use crate::engine::run::{Run, Turn};

pub(super) struct Copies {
    /// Those of the input and the output. They leave out the gaps between chunks.
    leases: [Option<Lease>; 2],
    /// What the call writes of the caller's output.
    written: Extent,
}

impl Copies {
    /// Copies the input to the host, and has the run use the copies.
    pub fn download(run: &mut Run<'_>, residence: &Residence, turn: &mut Turn<'_>) -> Result<Self> {
        let (given, [input, output]) = (run.compiled.clone(), residence.sides);
        let [read, written] = given.extents(run.kernel.as_ref());
        let gpu = residence.gpu(&mut turn.workspace.gpus)?;
        let [from, to] =
            [input, output].map(|side| side.device().map(|_| gpu.borrow_mut().pinned(side.len)));
        let leases = [from.transpose()?, to.transpose()?];
        for (address, lease) in run.buffers.addresses.iter_mut().zip(&leases) {
            *address = lease.as_ref().map_or(*address, Lease::data);
        }

        let args = given.args(run.kernel.as_ref());
        let gathers = matches!(args.collective, Collective::AllGather | Collective::GatherUneven);
        if !args.chunks.is_empty() && leases[usize::from(gathers)].is_some() {
            let next = |end: &mut usize, chunk: &Range<usize>| {
                Some(std::mem::replace(end, *end + chunk.len())..*end)
            };
            let chunks = &Vec::from_iter(args.chunks.iter().scan(0, next));
            run.compiled =
                recompile(&Args { chunks, ..args }, given.rule, &turn.group.shape.rings, turn);
        }
        match residence.mirror(0, None).zip(leases[0].as_ref()) {
            Some((mirror, copy)) => {
                // SAFETY: the call vouches for its input, and the copy has room for all its runs.
                for_each_run(read, copy, |part, to| unsafe { mirror.pack(input.start, part, to) })?
            }
            None => residence.await_work()?,
        }
        Ok(Self { leases, written: written.clone() })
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
    extent: &Extent,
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
