//! The kinds of memory that hold a call's buffers.

use std::cell::RefCell;
use std::ops::Range;

use ring_core::{Layout, Result};

use crate::{Buffer, Context, Driver, Gpu, Gpus, Location, Mirror, Stream, driver};

/// Where a call's input and output lie, and the stream whose work comes before it.
pub struct Residence {
    pub(crate) sides: [Side; 2],
    driver: Option<&'static dyn Driver>,
    stream: Stream,
}

#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub start: *mut u8,
    /// How many bytes the call touches.
    pub len: usize,
    /// The first of them, and what it lies in.
    first: Option<(*const u8, Location)>,
}

impl Residence {
    /// Asks the driver about both buffers.
    pub fn of(buffers: [Buffer<'_>; 2], stream: Stream) -> Self {
        let (driver, mut last) = (driver(), None);
        let sides = buffers.map(|buffer @ Buffer { start, extent, .. }| {
            let first = buffer.first_byte().zip(driver).map(|(first, driver)| {
                last.filter(|&(known, _)| known == first)
                    .unwrap_or_else(|| (first, driver.locate(first)))
            });
            last = first;
            Side { start, len: extent.iter().map(Range::len).sum(), first }
        });
        Self { sides, driver, stream }
    }

    /// The most bytes that the call touches in either.
    pub fn longest(&self) -> usize {
        self.sides[0].len.max(self.sides[1].len)
    }

    /// The bytes of a dense buffer in pageable memory, if there is one.
    pub fn pageable(&self) -> Range<*const u8> {
        let pageable = |side: &Side| match side.first? {
            (first, Location::Pageable) => Some(first..first.wrapping_add(side.len)),
            _ => None,
        };
        self.sides.iter().find_map(pageable).unwrap_or_default()
    }

    /// The context of a buffer on a GPU, or else of a pinned one.
    pub fn context(&self) -> Option<Context> {
        self.sides.iter().find_map(Side::device).or_else(|| self.contexts().next())
    }

    /// Whether either is on a GPU.
    pub fn is_on_device(&self) -> bool {
        self.sides.iter().any(|side| side.device().is_some())
    }

    /// What the rank keeps in that context. A buffer must be on a GPU.
    pub fn gpu<'a>(&self, gpus: &'a mut Gpus) -> Result<&'a RefCell<Gpu>> {
        let (driver, context) = self.driver.zip(self.context()).expect("a buffer is on a GPU");
        gpus.open(driver, context)
    }

    /// The way to the input or the output from the host, if it is on a GPU.
    pub fn mirror(&self, side: usize, layout: Option<&Layout>) -> Option<Mirror> {
        Some(Mirror::new(self.driver?, self.sides[side].device()?, self.stream, layout))
    }

    /// Whether kernels in [`context`](Self::context) can reach both buffers.
    pub fn suits_kernels(&self) -> bool {
        self.firsts().all(|(_, location)| match location {
            Location::Pageable => false,
            Location::Pinned(_) => true,
            Location::Device(context) => Some(context) == self.context(),
        })
    }

    /// Waits for what the program has queued, which may still be using the buffers.
    pub fn await_work(&self) -> Result<()> {
        let (Some(driver), mut last) = (self.driver, None) else { return Ok(()) };
        let mut distinct =
            self.contexts().filter(|&context| last.replace(context) != Some(context));
        distinct.try_for_each(|context| driver.wait_for(context, self.stream))
    }

    /// The first byte of each buffer that the call touches.
    pub(crate) fn firsts(&self) -> impl Iterator<Item = (*const u8, Location)> {
        self.sides.iter().filter_map(|side| side.first)
    }

    fn contexts(&self) -> impl Iterator<Item = Context> {
        self.firsts().filter_map(|(_, location)| match location {
            Location::Pageable => None,
            Location::Pinned(context) | Location::Device(context) => Some(context),
        })
    }
}

impl Side {
    /// Its context, if it is on a GPU.
    pub fn device(&self) -> Option<Context> {
        let (_, Location::Device(context)) = self.first? else { return None };
        Some(context)
    }
}
