//! A device that only copies, for GPUs on which ringfold has no kernels. All its data passes through the host.

use std::collections::VecDeque;

use ring_core::Result;

use crate::{Context, Device, Identity, Mark, Queue, Space};

/// What a maker's runtime does on one GPU, from any thread. Dropping a stream or an event destroys it.
pub(crate) trait Runtime: Send {
    /// It runs its work in order, and waits for none of the program's.
    type Stream: Send;
    type Event: Send;

    /// Allocates pinned host memory, or returns `None` if there is no room.
    fn pin(&self, len: usize) -> Result<Option<*mut u8>>;

    /// # Safety
    ///
    /// It must stem from [`pin`](Self::pin), and never be used again.
    unsafe fn free(&self, address: *mut u8);

    fn stream(&self) -> Result<Self::Stream>;

    fn event(&self) -> Result<Self::Event>;

    /// # Safety
    ///
    /// As for [`Device::copy`].
    unsafe fn copy(
        &self,
        stream: &mut Self::Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()>;

    /// Has an event, which is new or has happened, happen once the CPU can see all that is in a stream now.
    fn record(&self, stream: &mut Self::Stream, event: &mut Self::Event) -> Result<()>;

    fn has_happened(&self, event: &Self::Event) -> Result<bool>;
}

pub(crate) struct Copier<R: Runtime> {
    runtime: R,
    context: Context,
    pinned: Vec<usize>,
    /// Indexed by [`Queue`], and made on first use.
    queues: [Option<Timeline<R>>; 2],
}

/// A stream, and the events that tell how far it has got.
struct Timeline<R: Runtime> {
    stream: R::Stream,
    /// Whether work has been queued since the last mark.
    unmarked: bool,
    /// The latest mark that is known to be reached.
    reached: u64,
    /// An event for each later mark, in order.
    pending: VecDeque<R::Event>,
    spare: Vec<R::Event>,
}

impl<R: Runtime> Copier<R> {
    pub fn new(runtime: R, context: Context) -> Self {
        Self { runtime, context, pinned: Vec::new(), queues: [None, None] }
    }
}

impl<R: Runtime> Device for Copier<R> {
    /// Which ranks share a GPU matters only to kernels, so each context passes for a GPU of its own.
    fn identity(&self) -> Identity {
        let (process, context) = (Identity::this_process(), self.context);
        Identity { gpu: bytemuck::cast([process, context.handle as u64]), process, context }
    }

    fn allocate(&mut self, space: Space, len: usize) -> Result<Option<*mut u8>> {
        let address = match space {
            Space::Device => None,
            Space::Pinned => self.runtime.pin(len.max(1))?,
        };
        self.pinned.extend(address.map(|address| address as usize));
        Ok(address)
    }

    unsafe fn free(&mut self, address: *mut u8) {
        self.pinned.retain(|&other| other != address as usize);
        // SAFETY: the caller's promise.
        unsafe { self.runtime.free(address) };
    }

    unsafe fn copy(
        &mut self,
        queue: Queue,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let timeline = match &mut self.queues[queue as usize] {
            Some(timeline) => timeline,
            none => none.insert(Timeline::new(self.runtime.stream()?)),
        };
        timeline.unmarked = true;
        // SAFETY: the caller's promise.
        unsafe { self.runtime.copy(&mut timeline.stream, from, to, len) }
    }

    fn mark(&mut self, queue: Queue) -> Result<Mark> {
        let timeline = self.queues[queue as usize].as_mut();
        Ok(Mark { queue, number: timeline.map_or(Ok(0), |it| it.mark(&self.runtime))? })
    }

    fn last_mark(&self, queue: Queue) -> Option<Mark> {
        let timeline = self.queues[queue as usize].as_ref();
        let number = timeline.map_or(Some(0), |it| (!it.unmarked).then(|| it.latest()))?;
        Some(Mark { queue, number })
    }

    fn reached(&mut self, Mark { queue, number }: Mark) -> Result<bool> {
        let timeline = self.queues[queue as usize].as_mut();
        timeline.map_or(Ok(true), |it| it.reached(&self.runtime, number))
    }
}

impl<R: Runtime> Drop for Copier<R> {
    fn drop(&mut self) {
        if self.finish(Queue::Main).and(self.finish(Queue::Upload)).is_err() {
            // A copy may still be using any of it.
            return std::mem::forget(std::mem::take(&mut self.queues));
        }
        for &address in &self.pinned {
            // SAFETY: the queues are empty, and the addresses end with their device.
            unsafe { self.runtime.free(address as *mut u8) };
        }
    }
}

impl<R: Runtime> Timeline<R> {
    fn new(stream: R::Stream) -> Self {
        Self { stream, unmarked: false, reached: 0, pending: VecDeque::new(), spare: Vec::new() }
    }

    fn latest(&self) -> u64 {
        self.reached + self.pending.len() as u64
    }

    fn mark(&mut self, runtime: &R) -> Result<u64> {
        if self.unmarked {
            let mut event = self.spare.pop().map_or_else(|| runtime.event(), Ok)?;
            runtime.record(&mut self.stream, &mut event)?;
            self.pending.push_back(event);
            self.unmarked = false;
        }
        Ok(self.latest())
    }

    fn reached(&mut self, runtime: &R, mark: u64) -> Result<bool> {
        while self.reached < mark
            && let Some(event) = self.pending.front()
            && runtime.has_happened(event)?
        {
            self.spare.extend(self.pending.pop_front());
            self.reached += 1;
        }
        Ok(self.reached >= mark)
    }
}
