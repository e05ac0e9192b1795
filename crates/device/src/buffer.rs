//! The bytes of one buffer, wherever it lies.

use std::ops::Range;

use ring_core::{Layout, Result};

use crate::packing::address_in;
use crate::{Location, Stream, driver, mirror};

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
        let gpu = match driver().zip(self.first_byte()) {
            Some((driver, first)) => {
                Location::after_work(driver, stream, first)?.map(|context| (driver, context))
            }
            None => None,
        };
        let dense = gpu.map(|_| Layout::run(usize::MAX));
        let (layout, mut packed) = (layout.or(dense.as_ref()), Vec::new());
        for run in extent {
            let Some(layout) = layout else {
                // SAFETY: the caller's promise, and the bytes are dense and on the host.
                visit(unsafe { std::slice::from_raw_parts(start.add(run.start), run.len()) });
                continue;
            };
            let batch = BATCH_BYTES.next_multiple_of(unit);
            for part in run.clone().step_by(batch).map(|first| first..run.end.min(first + batch)) {
                packed.resize(part.len(), 0);
                // SAFETY: the caller's promise.
                unsafe {
                    match gpu {
                        None => layout.pack(start, part, packed.as_mut_ptr()),
                        Some((driver, context)) => {
                            let copy = |from, to, len| driver.copy(context, stream, from, to, len);
                            mirror::pack((layout, start, part), packed.as_mut_ptr(), copy)?
                        }
                    }
                }
                visit(&packed);
            }
        }
        Ok(())
    }

    /// The [`Fingerprint`](ring_core::Fingerprint) of those bytes, if they lie in one run that a GPU can digest.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read).
    pub unsafe fn fingerprint_on_gpu(&self, stream: Stream) -> Result<Option<u64>> {
        let is_one_run = self.layout.is_none() && self.runs(self.start).count() == 1;
        let Some((driver, first)) = driver().zip(self.first_byte()).filter(|_| is_one_run) else {
            return Ok(None);
        };
        match Location::after_work(driver, stream, first)? {
            // SAFETY: the caller's promise.
            Some(context) => unsafe { driver.fingerprint(context, stream, (first, self.len())) },
            None => Ok(None),
        }
    }

    /// The address of the first byte that the call touches.
    pub fn first_byte(&self) -> Option<*const u8> {
        Some(address_in(self.layout, self.start, self.extent.first()?.start))
    }

    /// The least range of addresses that holds those bytes, if it is dense.
    pub(crate) fn span(&self) -> Range<usize> {
        let (starts, ends) =
            (self.extent.iter().map(|run| run.start), self.extent.iter().map(|run| run.end));
        let [start, end] = [starts.min(), ends.max()]
            .map(|offset| self.start.addr().wrapping_add(offset.unwrap_or(0)));
        start..end
    }

    /// How many bytes the call touches.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.extent.iter().map(Range::len).sum()
    }

    /// Each run of them that follow one another in its stream, and where that lies in a `copy` without gaps.
    pub(crate) fn runs(&self, mut copy: *mut u8) -> impl Iterator<Item = (Range<usize>, *mut u8)> {
        self.extent.chunk_by(|a, b| a.end == b.start).map(move |run| {
            let (part, place) = (run[0].start..run[run.len() - 1].end, copy);
            copy = copy.wrapping_add(part.len());
            (part, place)
        })
    }
}
