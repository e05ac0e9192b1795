//! The kinds of memory that hold a call's buffers.

use std::ops::Range;

use device::{Context, Driver, Location};
use ring_core::{Extent, Result};

use crate::Stream;
use crate::buffer::Span;
use crate::run::Run;

pub(super) struct Residence {
    pub input: Side,
    pub output: Side,
}

/// One buffer.
pub(super) struct Side {
    /// The first byte that the call touches.
    pub address: *const u8,
    /// How many it touches.
    pub len: usize,
    pub extent: Extent,
    /// Absent for a buffer that the call does not touch, whose address may be junk.
    location: Option<Location>,
}

impl Residence {
    #[inline]
    pub fn of(run: &Run<'_>) -> Self {
        let (call, driver) = (run.call, run.group.site.driver);
        let side = |start: *const u8, extent: Extent| {
            let (skipped, len) = match extent {
                Extent::Bytes(len) => (0, len),
                Extent::Chunks => {
                    let first = call
                        .chunks
                        .iter()
                        .find(|chunk| !chunk.is_empty())
                        .map_or(0, |chunk| chunk.start);
                    let count: usize = call.chunks.iter().map(|chunk| chunk.len()).sum();
                    (first * call.element_bytes(), count * call.element_bytes())
                }
            };
            let address = start.wrapping_add(skipped);
            let location = driver.filter(|_| len > 0).map(|driver| driver.locate(address));
            Side { address, len, extent, location }
        };
        let [reads, writes] = run.schedule(None).extents();
        let input = side(call.input, reads);
        let output = if (call.input, reads) == (call.output, writes) {
            Side { ..input }
        } else {
            side(call.output, writes)
        };
        Self { input, output }
    }

    /// That of an input and an output which a call may touch anywhere.
    pub fn of_spans(driver: &dyn Driver, spans: [Span; 2]) -> Self {
        let [input, output] = spans.map(|Span { start, bytes: len, .. }| {
            let location = (len > 0).then(|| driver.locate(start));
            Side { address: start, len, extent: Extent::Bytes(len), location }
        });
        Self { input, output }
    }

    /// The bytes of a buffer in pageable memory, if there is one.
    pub fn pageable(&self) -> Range<*const u8> {
        let side = self.sides().find(|side| side.location == Some(Location::Pageable));
        side.map_or_else(Range::default, |side| side.address..side.address.wrapping_add(side.len))
    }

    /// The context of a buffer on a GPU, or else of a pinned one.
    #[inline]
    pub fn context(&self) -> Option<Context> {
        self.input.device().or(self.output.device()).or_else(|| self.contexts().next())
    }

    #[inline]
    pub fn is_on_device(&self) -> bool {
        self.input.device().or(self.output.device()).is_some()
    }

    /// Whether kernels in [`context`](Self::context) can reach both buffers.
    pub fn suits_kernels(&self) -> bool {
        self.locations().all(|location| match location {
            Location::Pageable => false,
            Location::Pinned(_) => true,
            Location::Device(context) => Some(context) == self.context(),
        })
    }

    /// Waits for what the program has queued, which may still be using the buffers.
    pub fn await_work(&self, driver: &dyn Driver, stream: Stream) -> Result<()> {
        let mut last = None;
        let mut distinct =
            self.contexts().filter(|&context| last.replace(context) != Some(context));
        distinct.try_for_each(|context| driver.wait_for(context, stream))
    }

    /// The buffers that the call touches.
    pub fn sides(&self) -> impl Iterator<Item = &Side> {
        [&self.input, &self.output].into_iter().filter(|side| side.len > 0)
    }

    fn locations(&self) -> impl Iterator<Item = Location> {
        self.sides().filter_map(|side| side.location)
    }

    fn contexts(&self) -> impl Iterator<Item = Context> {
        self.locations().filter_map(|location| match location {
            Location::Pageable => None,
            Location::Pinned(context) | Location::Device(context) => Some(context),
        })
    }
}

impl Side {
    /// Its context, if it is on a GPU.
    #[inline]
    pub fn device(&self) -> Option<Context> {
        let Some(Location::Device(context)) = self.location else { return None };
        Some(context)
    }
}
