//! Exact sums of terms that may be on a GPU.

use std::cell::RefCell;

use device::{Driver, Gpu, Location, Stream};
use ring_core::{Accumulator, LocalSum, Result};

use crate::engine::context::Context;

/// What comes to the host at once, of each vector, when no kernel can add it.
const BATCH_BYTES: usize = 4 << 20;

/// Adds `terms` to `sums`, wherever they are, after the work on `stream`.
///
/// # Safety
///
/// Its pointers must be valid.
pub(crate) unsafe fn add_exactly(
    Context { driver, workspaces, .. }: &Context,
    stream: Stream,
    terms: &LocalSum,
    sums: &mut [Accumulator; 2],
) -> Result<()> {
    let mut locations = [Location::Pageable; 2];
    if let Some(driver) = driver.filter(|_| terms.count > 0) {
        locations = [terms.a, terms.b.unwrap_or(terms.a)].map(|start| driver.locate(start));
        for location in locations {
            if let Location::Pinned(context) | Location::Device(context) = location {
                driver.wait_for(context, stream)?;
            }
        }
    }
    let (Some(driver), [Location::Device(context), _] | [_, Location::Device(context)]) =
        (*driver, locations)
    else {
        // SAFETY: the caller's promise, and all is on the host.
        unsafe { terms.add_to(sums) };
        return Ok(());
    };

    let mut workspace = workspaces.take();
    let add = |gpu: &RefCell<Gpu>| {
        // SAFETY: the caller's promise.
        unsafe {
            add_on(
                &mut gpu.borrow_mut(),
                (driver, stream),
                locations[0] == locations[1],
                terms,
                sums,
            )
        }
    };
    let outcome = workspace.gpus.open(driver, context).and_then(add);
    workspaces.give_back(workspace);
    outcome
}

/// The same, for terms of which some are on a `gpu`, or `all`.
unsafe fn add_on(
    gpu: &mut Gpu,
    (driver, stream): (&dyn Driver, Stream),
    all: bool,
    terms: &LocalSum,
    sums: &mut [Accumulator; 2],
) -> Result<()> {
    let context = gpu.context();
    // SAFETY: the caller's promise, and kernels can reach both vectors.
    if all && unsafe { gpu.add_exactly(terms, sums)? } {
        return Ok(());
    }
    let (size, copies) =
        (terms.element().bytes(), [gpu.pinned(BATCH_BYTES)?, gpu.pinned(BATCH_BYTES)?]);
    for first in (0..terms.count).step_by(BATCH_BYTES / size) {
        let mut batch = *terms;
        batch.count = (BATCH_BYTES / size).min(terms.count - first);
        let fetch = |start: *const u8, copy: &device::Lease| {
            // SAFETY: the batch lies within the vector, and fits the copy.
            let copied = unsafe {
                driver.copy(
                    context,
                    stream,
                    start.add(first * size),
                    copy.data(),
                    batch.count * size,
                )
            };
            copied.map(|()| copy.data().cast_const())
        };
        let a = fetch(terms.a, &copies[0])?;
        let b =
            terms.b.map(|b| if b == terms.a { Ok(a) } else { fetch(b, &copies[1]) }).transpose()?;
        (batch.a, batch.b) = (a, b);
        // SAFETY: the copies are on the host, and aligned.
        unsafe { batch.add_to(sums) };
    }
    Ok(())
}
