//! The kinds of memory that hold a call's buffers.

use std::cell::RefCell;
use std::ops::Range;

use ring_core::Result;

use crate::{Buffer, Context, Driver, Gpu, Gpus, Location, Stream, driver};

/// Where a call's input and output lie, and the stream whose work comes before it.
pub struct Residence {
    pub(crate) sides: [Side; 2],
    driver: Option<&'static dyn Driver>,
    stream: Stream,
    is_awaited: bool,
}

pub(crate) struct Side {
    /// How many bytes the call touches.
    pub len: usize,
    /// As [`Buffer::span`].
    pub span: Range<usize>,
    /// The first of them, and what it lies in.
    first: Option<(*const u8, Location)>,
}

impl Residence {
    /// Asks the driver about both buffers.
    pub fn of(buffers: [Buffer<'_>; 2], stream: Stream) -> Self {
        let (driver, mut last) = (driver(), None);
        let sides = buffers.map(|buffer| {
            let first = buffer.first_byte().zip(driver).map(|(first, driver)| {
                last.filter(|&(known, _)| known == first)
                    .unwrap_or_else(|| (first, driver.locate(first)))
            });
            last = first;
            Side { len: buffer.len(), span: buffer.span(), first }
        });
        Self { sides, driver, stream, is_awaited: false }
    }

    /// The most bytes that the call touches in either.
    pub fn longest(&self) -> usize {
        self.sides[0].len.max(self.sides[1].len)
    }

    /// The context of a buffer on a GPU, or else of a pinned one whose work is awaited.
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

    /// Whether both are in the device memory of [`context`](Self::context). Kernels touch no buffer on the host, of
    /// which only the start may be pinned.
    pub fn suits_kernels(&self) -> bool {
        self.locations().all(|location| Some(location) == self.context().map(Location::Device))
    }

    /// Waits for what the program has queued, which may still be using the buffers, or moving them if they are managed.
    pub fn await_work(&mut self) -> Result<()> {
        let is_due = !std::mem::replace(&mut self.is_awaited, true);
        let (Some(driver), mut last) = (self.driver.filter(|_| is_due), None) else {
            return Ok(());
        };
        let distinct = self.contexts().filter(|&context| last.replace(context) != Some(context));
        { distinct }.try_for_each(|context| driver.wait_for(context, self.stream))?;
        for (first, location) in self.sides.iter_mut().filter_map(|side| side.first.as_mut()) {
            *location = location.settled(*first);
        }
        Ok(())
    }

    /// Makes a copy that follows that work in its stream, and so saves the wait. Returns false instead if that is over.
    ///
    /// # Safety
    ///
    /// As for [`Driver::copy`], and the buffers must [suit kernels](Self::suits_kernels) unless it is.
    pub(crate) unsafe fn copy_behind_work(
        &mut self,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<bool> {
        let is_due = !std::mem::replace(&mut self.is_awaited, true);
        let Some((driver, context)) = self.driver.zip(self.context()).filter(|_| is_due) else {
            return Ok(false);
        };
        // SAFETY: the caller's promise.
        unsafe { driver.copy(context, self.stream, from, to, len) }.map(|()| true)
    }

    fn locations(&self) -> impl Iterator<Item = Location> {
        self.sides.iter().filter_map(|side| Some(side.first?.1))
    }

    fn contexts(&self) -> impl Iterator<Item = Context> {
        self.locations().filter_map(|location| location.awaited(self.stream))
    }
}

impl Side {
    /// Its context, if it is on a GPU.
    pub fn device(&self) -> Option<Context> {
        self.first?.1.on_device()
    }
}
