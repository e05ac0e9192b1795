//! Exact sums of terms that may be on a GPU.

use ring_core::{Accumulator, LocalSum, Result};

use crate::{Driver, Gpu, Gpus, Lease, Location, Stream, driver};

/// What comes to the host at once, of each vector, when no kernel can add it.
const BATCH_BYTES: usize = 4 << 20;

impl Gpus {
    /// Adds `terms` to `sums`, wherever they are, after the work on `stream`.
    ///
    /// # Safety
    ///
    /// Its pointers must be valid.
    pub unsafe fn add_exactly(
        &mut self,
        stream: Stream,
        terms: &LocalSum,
        sums: &mut [Accumulator; 2],
    ) -> Result<()> {
        if let Some(driver) = driver().filter(|_| terms.count > 0) {
            let locate = |start| Location::after_work(driver, stream, start);
            let a = locate(terms.a)?;
            let b = terms.b.filter(|&b| b != terms.a).map_or(Ok(a), locate)?;
            if let Some(context) = a.or(b) {
                let gpu = &mut self.open(driver, context)?.borrow_mut();
                // SAFETY: the caller's promise.
                return unsafe { add_on(gpu, (driver, stream), a == b, terms, sums) };
            }
        }
        // SAFETY: the caller's promise, and all is on the host.
        unsafe { terms.add_to(sums) };
        Ok(())
    }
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
    if all && unsafe { gpu.device.add_exactly(terms, sums)? } {
        return Ok(());
    }
    let (size, copies) =
        (terms.element().bytes(), [gpu.pinned(BATCH_BYTES)?, gpu.pinned(BATCH_BYTES)?]);
    for first in (0..terms.count).step_by(BATCH_BYTES / size) {
        let mut batch = *terms;
        batch.count = (BATCH_BYTES / size).min(terms.count - first);
        let fetch = |start: *const u8, copy: &Lease| {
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
