//! Work in the program's own streams.
//!
//! A stream-ordered call copies its input to pinned memory, stops at a *gate* until the host has turned that into its
//! output, and copies this back. A gate is the same whenever it runs, so a graph can replay it.

mod station;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ring_core::{Accumulator, LocalSum, Patch, Result};

use crate::{Context, Driver, Stream};
pub use station::Station;

/// A family of GPUs whose streams can be stopped.
pub trait Streams: Driver {
    /// This thread's context.
    fn current(&self) -> Option<Context>;

    /// Where the work goes that is put on a stream now.
    fn lane(&self, context: Context, stream: Stream) -> Result<Lane>;

    /// Something to put it there, whose gates use these `signals`.
    fn follower(&self, context: Context, signals: &'static Signals) -> Result<Box<dyn Follower>>;
}

/// Queues work on one of the program's streams. What the pointers name must be valid whenever that runs.
#[expect(clippy::missing_safety_doc, reason = "that holds for all")]
pub trait Follower: Send {
    /// Turns to a stream, once [idle](Self::is_idle) or if it has the same lane.
    fn follow(&mut self, stream: Stream);

    /// Allocates pinned memory, for good.
    fn pinned(&mut self, len: usize) -> Result<*mut u8>;

    /// Queues a copy.
    unsafe fn copy(&mut self, crossing: Crossing) -> Result<()>;

    /// Queues patches that may run at the same time.
    unsafe fn patch(&mut self, patches: &[Patch], from: *const u8, to: *mut u8) -> Result<()>;

    /// Queues the exact sum of terms on the device, as so many [`sums_for`] them in pinned memory.
    unsafe fn sum(&mut self, terms: &LocalSum, to: *mut [Accumulator; 2]) -> Result<()>;

    /// Queues a gate with a `number` other than 0, at which the stream waits without running a kernel.
    fn gate(&mut self, number: u32) -> Result<()>;

    /// The same as one kernel, which is quicker but holds the GPU. It also makes a copy before, and another after.
    unsafe fn gate_in_kernel(&mut self, number: u32, crossings: [Crossing; 2]) -> Result<()>;

    /// Has the graph that is being captured keep a `token`, until it can no longer be launched or be running.
    fn leave_with_graph(&mut self, token: Arc<()>) -> Result<()>;

    /// Notes how far the stream has been filled, unless it is being captured.
    fn mark(&mut self) -> Result<()>;

    /// Whether all before that has run.
    fn is_idle(&mut self) -> Result<bool>;
}

/// A stream, or its part of one graph. What is put there runs in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// That of the stream.
    pub context: Context,
    /// Tells it from the others of its context or graph.
    pub stream: u64,
    /// Tells the graph from all others.
    pub capture: Option<u64>,
}

/// A copy to or from pinned memory.
#[derive(Clone, Copy)]
#[repr(C)]
#[expect(missing_docs, reason = "they are those of any copy")]
pub struct Crossing {
    pub from: *const u8,
    pub to: *mut u8,
    pub len: usize,
}

/// What a lane's gates and the host tell each other. It fills a page of the process's own, which outlives any context.
#[derive(Default)]
#[repr(C, align(4096))]
pub struct Signals {
    /// The number of the gate at which the stream waits. The host clears it.
    pub(crate) reached: Line,
    /// Whether it may go on. The stream clears it.
    pub(crate) opened: Line,
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Line(pub AtomicU32);

/// The most reals that go into one of the [`sums_for`] some terms. A kernel carries nothing, and so many cannot
/// overflow a digit.
pub(crate) const MOST_REALS: usize = 1 << 28;

/// The number of parts in which a GPU gives the sum of some terms.
pub fn sums_for(terms: &LocalSum) -> usize {
    terms.squares().count.div_ceil(MOST_REALS)
}

/// The driver of this machine's GPUs, if they take stream-ordered calls.
pub fn streams() -> Option<&'static dyn Streams> {
    #[cfg(feature = "stand-in")]
    if crate::stand_in::is_installed() {
        return Some(&crate::stand_in::StandIn);
    }
    crate::cuda::streams()
}

impl Signals {
    /// The number of a gate that has been reached since this was last called.
    pub fn arrival(&self) -> Option<u32> {
        let number = self.reached.0.load(Acquire);
        (number != 0).then(|| self.reached.0.store(0, Relaxed)).map(|()| number)
    }

    /// Lets the stream go on from there.
    pub fn open(&self) {
        self.opened.0.store(1, Release);
    }
}
