//! A short call runs on pinned copies of the buffers that are on a GPU.

use std::cell::RefCell;
use std::ops::Range;

use device::{Driver, Gpu, Lease};
use ring_core::{Extent, Result};

use super::residence::{Residence, Side};
use crate::run::Run;
use crate::workspace::HostSpace;
use crate::{Call, Stream};

pub(super) async fn through_host(
    run: &Run<'_>,
    host: &mut HostSpace,
    residence: &Residence,
    gpu: &RefCell<Gpu>,
    (driver, stream): (&dyn Driver, Stream),
) -> Result<()> {
    let (Residence { input, output }, given) = (residence, run.call);
    let copy_of =
        |side: &Side| side.device().map(|_| gpu.borrow_mut().pinned(side.len)).transpose();
    let (input_copy, output_copy) = (copy_of(input)?, copy_of(output)?);
    // A copy leaves out the gaps between chunks.
    let packs =
        [input, output].iter().any(|side| side.extent == Extent::Chunks && side.device().is_some());
    let packed = if packs { packed(given.chunks) } else { Vec::new() };
    let call = &Call {
        input: input_copy.as_ref().map_or(given.input, |copy| copy.data()),
        output: output_copy.as_ref().map_or(given.output, Lease::data),
        chunks: if packs { &packed } else { given.chunks },
        ..*given
    };

    match input.device() {
        // SAFETY: the call vouches for its input, and the copy has room for all its runs.
        Some(context) => for_each_run(given, input, |spread, tight, len| unsafe {
            driver.copy(
                context,
                stream,
                given.input.add(spread),
                call.input.add(tight).cast_mut(),
                len,
            )
        })?,
        None => residence.await_work(driver, stream)?,
    }
    Run { call, ..*run }.on_host(host, None).await?;
    let Some(context) = output.device() else { return Ok(()) };
    // SAFETY: as above.
    for_each_run(given, output, |spread, tight, len| unsafe {
        driver.copy(context, stream, call.output.add(tight), given.output.add(spread), len)
    })
}

fn packed(chunks: &[Range<usize>]) -> Vec<Range<usize>> {
    let next = |end: &mut usize, chunk: &Range<usize>| {
        Some(std::mem::replace(end, *end + chunk.len())..*end)
    };
    chunks.iter().scan(0, next).collect()
}

/// Calls `copy` with each run of bytes: its offset in the caller's buffer and in the copy, and its length.
fn for_each_run(
    call: &Call<'_>,
    side: &Side,
    copy: impl Fn(usize, usize, usize) -> Result<()>,
) -> Result<()> {
    if side.extent != Extent::Chunks {
        return copy(0, 0, side.len);
    }
    let (size, mut tight) = (call.element_bytes(), 0);
    for run in call.chunks.chunk_by(|a, b| a.end == b.start) {
        let len = (run[run.len() - 1].end - run[0].start) * size;
        if len > 0 {
            copy(run[0].start * size, tight, len)?;
        }
        tight += len;
    }
    Ok(())
}
