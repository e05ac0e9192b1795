//! What the stream-ordered calls of one lane have in common.

use std::sync::{Arc, Weak};

use ring_core::{Accumulator, LocalSum, Patch, Result};

use super::{Crossing, Follower, Lane, Signals, Streams};
use crate::{Buffer, Stream};

/// The gates and the pinned memory of a lane. Its calls run one after another, and so all use the same.
///
/// It frees nothing, since that would wait for every stream, gates and all. Once idle, it can serve another lane.
pub struct Station {
    follower: Box<dyn Follower>,
    /// Absent until it has served one.
    lane: Option<Lane>,
    /// That lane's graph, if it has one.
    graph: Weak<()>,
    /// The start and the length of the pinned memory for new calls.
    staging: (usize, usize),
}

/// One block of a kernel copies so much sooner than a copy engine has started.
const IN_KERNEL_BYTES: usize = 32 << 10;

impl Station {
    /// One for the lanes of a context.
    pub fn open(streams: &dyn Streams, lane: Lane, signals: &'static Signals) -> Result<Self> {
        let follower = streams.follower(lane.context, signals)?;
        Ok(Self { follower, lane: None, graph: Weak::new(), staging: (0, 0) })
    }

    /// Whether it is a lane's.
    pub fn serves(&self, lane: Lane) -> bool {
        self.lane == Some(lane)
    }

    /// Whether none of its gates can be reached any more. It fails if the GPU has, or the context has gone.
    pub fn is_idle(&mut self) -> Result<bool> {
        Ok(self.follower.is_idle()? && self.graph.strong_count() == 0)
    }

    /// Makes it that of a stream's `lane`, and gives something that lives as long as the lane's graph.
    pub fn serve(&mut self, lane: Lane, stream: Stream) -> Result<Option<Weak<()>>> {
        self.follower.follow(stream);
        if !self.serves(lane) && lane.capture.is_some() {
            let token = Arc::default();
            self.graph = Arc::downgrade(&token);
            self.follower.leave_with_graph(token)?;
        }
        self.lane = Some(lane);
        Ok(lane.capture.map(|_| self.graph.clone()))
    }

    /// Pinned memory for an input and an output of these lengths.
    pub fn staging(&mut self, [input, output]: [usize; 2]) -> Result<[*mut u8; 2]> {
        let split = input.next_multiple_of(256);
        if split + output > self.staging.1 {
            let len = (split + output).max(64 << 10).next_power_of_two();
            self.staging = (self.follower.pinned(len)? as usize, len);
        }
        Ok([0, split].map(|offset| (self.staging.0 + offset) as *mut u8))
    }

    /// Queues patches that may run at the same time.
    ///
    /// # Safety
    ///
    /// Both arrays must be within the reach of kernels whenever that runs.
    pub unsafe fn patch(&mut self, patches: &[Patch], from: *const u8, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.follower.patch(patches, from, to) }
    }

    /// Queues the exact sum of some terms, as [so many](super::sums_for) parts in its staging memory.
    ///
    /// # Safety
    ///
    /// The terms must be on the device whenever that runs.
    pub unsafe fn sum(&mut self, terms: &LocalSum, to: *mut [Accumulator; 2]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.follower.sum(terms, to) }
    }

    /// Queues the copy of a dense input to its `staging`, the gate with a `number`, and the copy of a dense output from
    /// its own. A kernel `may_wait` only if no rank is another process, and the buffers are on the device.
    ///
    /// # Safety
    ///
    /// The buffers must be valid whenever that runs, and not pageable.
    pub unsafe fn pass(
        &mut self,
        [input, output]: [Buffer<'_>; 2],
        staging: [*mut u8; 2],
        (number, may_wait): (u32, bool),
    ) -> Result<()> {
        let downloads = input.runs(staging[0]).map(|(part, to)| Crossing {
            from: input.start.wrapping_add(part.start),
            to,
            len: part.len(),
        });
        let uploads = output.runs(staging[1]).map(|(part, from)| Crossing {
            from,
            to: output.start.wrapping_add(part.start),
            len: part.len(),
        });
        let mut lists = [Vec::from_iter(downloads), Vec::from_iter(uploads)];
        let in_kernel = lists.each_mut().map(|list| {
            let nothing = Crossing { from: staging[0], to: staging[1], len: 0 };
            list.pop_if(|last| may_wait && last.len <= IN_KERNEL_BYTES).unwrap_or(nothing)
        });
        let follower = &mut self.follower;
        // SAFETY: the caller's promise.
        unsafe {
            lists[0].iter().try_for_each(|&crossing| follower.copy(crossing))?;
            if may_wait {
                follower.gate_in_kernel(number, in_kernel)
            } else {
                follower.gate(number)
            }?;
            lists[1].iter().try_for_each(|&crossing| follower.copy(crossing))
        }
    }

    /// Ends a call.
    pub fn conclude(&mut self) -> Result<()> {
        if self.lane.is_some_and(|lane| lane.capture.is_some()) {
            Ok(())
        } else {
            self.follower.mark()
        }
    }
}
