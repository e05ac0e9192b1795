//! The bytes of one buffer, wherever it lies.

use std::ops::Range;

use ring_core::{Layout, Pack, Result};

use crate::{Location, Mirror, Stream, driver};

/// The packed bytes that are read at once.
const BATCH_BYTES: usize = 256 << 10;

/// One of a call's buffers.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    /// Its address, which may be junk if the call touches nothing.
    pub start: *mut u8,
    /// Absent if it is dense.
    pub layout: Option<&'a Layout>,
    /// The runs of its packed bytes that the call touches. None is empty.
    pub extent: &'a [Range<usize>],
}

impl Buffer<'_> {
    /// Gives `visit` those bytes on the host, some whole `unit`s at a time, after the work on `stream`.
    ///
    /// # Safety
    ///
    /// They must be readable.
    pub unsafe fn read(
        &self,
        stream: Stream,
        unit: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let Self { start, layout, extent } = *self;
        let mirror = match driver()
            .zip(self.first_byte())
            .map(|(driver, first)| (driver, driver.locate(first)))
        {
            Some((driver, Location::Device(context))) => {
                Some(Mirror::new(driver, context, stream, layout))
            }
            Some((driver, Location::Pinned(context))) => {
                driver.wait_for(context, stream).map(|()| None)?
            }
            _ => None,
        };
        let packer = mirror.as_ref().map(|mirror| mirror as &dyn Pack).or(layout.map(|it| it as _));
        let (batch, mut packed) = (BATCH_BYTES.next_multiple_of(unit), Vec::new());
        for run in extent {
            for part in run.clone().step_by(batch).map(|first| first..run.end.min(first + batch)) {
                let Some(packer) = packer else {
                    // SAFETY: the caller's promise, and the bytes are dense and on the host.
                    visit(unsafe { std::slice::from_raw_parts(start.add(part.start), part.len()) });
                    continue;
                };
                packed.resize(part.len(), 0);
                // SAFETY: the caller's promise.
                unsafe { packer.pack(start, part, packed.as_mut_ptr()) }?;
                visit(&packed);
            }
        }
        Ok(())
    }

    /// The address of the first byte that the call touches.
    pub(crate) fn first_byte(&self) -> Option<*const u8> {
        let position = self.extent.first()?.start;
        let mut offset = position as isize;
        self.layout
            .inspect(|layout| layout.for_each(position..position + 1, |runs| offset = runs.offset));
        Some(self.start.wrapping_offset(offset))
    }
}
