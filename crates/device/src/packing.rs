//! Moving a buffer's stream of packed bytes, whatever memory it lies in.

use std::ops::Range;

use ring_core::{Layout, Packed, Patch, Result, Runs, Strided};

use crate::{Device, Gpu, Queue, mirror};

/// Which way bytes go between a buffer and a run of consecutive ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Pack,
    Unpack,
}

/// As [`Packed`], of a buffer that is dense if it has no layout.
pub(crate) type Part<'a> = (Option<&'a Layout>, *mut u8, Range<usize>);

impl Way {
    /// The source and the target.
    pub fn order<T>(self, buffer: T, run: T) -> (T, T) {
        if self == Self::Pack { (buffer, run) } else { (run, buffer) }
    }
}

/// Queues kernels that pack or unpack. Returns false, having done nothing, if there are none.
///
/// # Safety
///
/// Both must be valid for the part until those have run, and within their reach.
pub(crate) unsafe fn by_kernels(
    device: &mut dyn Device,
    way: Way,
    (layout, base, part): Packed<'_>,
    run: *mut u8,
) -> Result<bool> {
    let mut outcome = device.fence().map(|()| true);
    layout.for_each(part, |Runs { len, count, offset, stride, place, pitch }| {
        let ((from, source), (to, target)) = way.order(
            (Strided::spaced(len, count, stride), base.wrapping_offset(offset)),
            (Strided::spaced(len, count, pitch as isize), run.wrapping_add(place)),
        );
        if outcome == Ok(true) && len * count > 0 {
            // SAFETY: the caller's promise.
            outcome =
                unsafe { device.copy_patch(&Patch { from, to }, source, target, 0..len * count) };
        }
    });
    device.fence().and(outcome)
}

/// The address of the byte at a `position` in a buffer's stream.
pub(crate) fn address_in(layout: Option<&Layout>, base: *mut u8, position: usize) -> *mut u8 {
    let mut offset = position as isize;
    layout.inspect(|layout| layout.for_each(position..position + 1, |runs| offset = runs.offset));
    base.wrapping_offset(offset)
}

impl Gpu {
    /// Copies between a part of any buffer and `pinned` memory, in the order of the main queue. No kernel touches the
    /// program's memory on the host, of which only some may be pinned.
    ///
    /// # Safety
    ///
    /// Both must be valid for that part until the queue has passed this.
    pub(crate) unsafe fn cross(
        &mut self,
        way: Way,
        (layout, base, part): Part<'_>,
        pinned: *mut u8,
    ) -> Result<()> {
        let (first, own) = (address_in(layout, base, part.start), self.context());
        let device = &mut *self.device;
        // SAFETY: the caller's promise, and the CPU touches neither while the queue may.
        unsafe {
            let Some(layout) = layout else {
                let (from, to) = way.order(first, pinned);
                return device.copy(Queue::Main, from, to, part.len());
            };
            let (packed, context) =
                ((layout, base, part.clone()), self.driver.locate(first).on_device());
            if context == Some(own) && by_kernels(device, way, packed.clone(), pinned)? {
                return Ok(());
            }
            device.finish(Queue::Main)?;
            let copy = |from, to, len| {
                device.copy(Queue::Main, from, to, len).and_then(|()| device.finish(Queue::Main))
            };
            match (way, context) {
                (Way::Pack, Some(_)) => mirror::pack(packed, pinned, copy)?,
                (Way::Unpack, Some(_)) => mirror::unpack(pinned, packed, copy)?,
                (Way::Pack, None) => layout.pack(base, part, pinned),
                (Way::Unpack, None) => layout.unpack(pinned, base, part),
            }
        }
        Ok(())
    }

    /// Copies between parts of any two buffers by way of pinned memory, in the order of the main queue.
    ///
    /// # Safety
    ///
    /// As for [`cross`](Self::cross).
    pub(crate) unsafe fn relay(&mut self, from: Part<'_>, to: Part<'_>) -> Result<()> {
        const BATCH_BYTES: usize = 4 << 20;
        let len = from.2.len();
        let between = self.pinned(len.min(BATCH_BYTES))?;
        for done in (0..len).step_by(BATCH_BYTES) {
            for (way, (layout, base, part)) in [(Way::Pack, &from), (Way::Unpack, &to)] {
                let batch = part.start + done..part.end.min(part.start + done + BATCH_BYTES);
                // SAFETY: the caller's promise, and the lease outlasts the queue's use.
                unsafe { self.cross(way, (*layout, *base, batch), between.data()) }?;
            }
        }
        self.hold_for_queue(between)
    }
}
