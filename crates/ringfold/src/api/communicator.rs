//! The handle that each rank holds, and how calls are run on it.

use std::fmt;
use std::sync::Arc;

use cartesian::Grid;
use device::Stream;
use ring_core::{Purpose, Rank, Rule};

use super::call::Call;
use crate::call::{Addresses, Front};
use crate::engine::gpu::enqueue;
use crate::engine::group::Group;
use crate::engine::request::Request;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};

/// One rank's membership in a group of ranks on a processor grid.
///
/// Every member makes the same collective calls in the same order. A call with bad arguments is
/// refused before it touches anything, and does not count. A call that fails later, as when ranks
/// disagree, leaves its output unspecified and fails the communicator for good, on every member.
///
/// Dropping it waits for its calls in flight. [`abort`](Self::abort) it first to end them at once, as
/// a thread that drives several ranks must if it has started a call on only some of them.
pub struct Communicator {
    pub(super) group: Arc<Group>,
    /// For the next call.
    pub(super) mode: Mode,
}

/// Lets another thread watch or abort a [`Communicator`] that is busy.
#[derive(Clone)]
pub struct Monitor(std::sync::Weak<Group>);

impl Communicator {
    /// This member's rank.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.group.shape.place.0
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.group.shape.place.1
    }

    /// The grid on which the members lie, row-major.
    pub fn grid(&self) -> &Grid {
        &self.group.shape.grid
    }

    /// The rule for floating-point sums.
    #[inline]
    pub fn rule(&self) -> Rule {
        self.mode.rule
    }

    /// Changes the rule for later calls. Every member must do the same.
    pub fn set_rule(&mut self, rule: Rule) {
        self.mode.rule = rule;
    }

    /// Names the stream whose work later calls wait for, before they touch buffers on a GPU or in
    /// pinned memory, and returns the one before. At first that is the default stream.
    pub fn set_stream(&mut self, stream: Stream) -> Stream {
        std::mem::replace(&mut self.mode.stream, stream)
    }

    /// Advances calls in flight, looks for news from other members, and returns the error that has
    /// failed the communicator, if one has.
    pub fn poll(&self) -> Result<()> {
        if self.group.is_busy() {
            self.group.queue().advance();
        }
        self.group.check()?;
        self.group.channel.read_notices().map_err(|error| self.group.fail(error.into()))
    }

    /// Fails the communicator. Its calls in flight end with an error, and so do other members'.
    pub fn abort(&self) {
        self.monitor().abort();
    }

    /// A handle for another thread.
    pub fn monitor(&self) -> Monitor {
        Monitor(Arc::downgrade(&self.group))
    }

    /// Runs a collective on raw pointers, to its end.
    ///
    /// # Safety
    ///
    /// The pointers must be as [`Call`] says.
    #[inline(always)]
    pub unsafe fn run_raw(&mut self, call: &Call<'_>) -> Result<()> {
        let (args, addresses) = call.parts();
        // SAFETY: the caller's promise.
        unsafe { self.execute(&args, addresses) }
    }

    /// Starts a collective on raw pointers.
    ///
    /// # Safety
    ///
    /// The pointers must be as [`Call`] says. They and a custom op must stay valid, for use from
    /// any thread, until the call ends.
    #[inline(always)]
    pub unsafe fn start_raw(&mut self, call: &Call<'_>) -> Result<Request<()>> {
        let (args, addresses) = call.parts();
        // SAFETY: the caller's promise.
        unsafe { self.launch(&args, addresses) }
    }

    /// As [`run_raw`](Self::run_raw).
    ///
    /// # Safety
    ///
    /// As there. Unless there is only one rank, no other thread may be making a call on it.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn execute<'a, F: Front<'a>>(
        &'a self,
        call: &F,
        addresses: Addresses,
    ) -> Result<(), F::Error> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.task(call, addresses) }?.wait()?)
    }

    /// As [`start_raw`](Self::start_raw).
    ///
    /// # Safety
    ///
    /// As there, and as for [`execute`](Self::execute). Layouts must stay valid as the pointers do.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn launch<'a, F: Front<'a>>(
        &'a self,
        call: &F,
        addresses: Addresses,
    ) -> Result<Request<()>, F::Error> {
        // SAFETY: the caller's promise.
        unsafe { Ok(self.task(call, addresses)?.start(&self.group, || Ok(()))) }
    }

    /// Counts a call that this member has refused, so that its next is not mistaken for that one.
    ///
    /// If all members refuse it they can go on. Otherwise they disagree.
    pub fn forgo(&self) {
        if !self.group.has_failed() {
            self.group.log_instead_of_a_call(Purpose::Refusal);
        }
    }

    pub(super) fn new(group: Arc<Group>, rule: Rule) -> Self {
        Self { group, mode: Mode { rule, is_recorded: true, ..Mode::PLAIN } }
    }

    /// One under the rule of the settings.
    pub(super) fn first(group: Arc<Group>) -> Self {
        let rule = group.context.settings.rule;
        Self::new(group, rule)
    }

    /// Its next call, unless that is refused.
    ///
    /// # Safety
    ///
    /// As for [`Task::new`].
    #[inline(always)]
    pub(super) unsafe fn task<'a, F: Front<'a>>(
        &'a self,
        call: &F,
        addresses: Addresses,
    ) -> Result<Task<'a>, F::Error> {
        // SAFETY: the caller's promise.
        unsafe { Task::new(&self.group, call, addresses, &self.mode) }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.group.fail(Error::Panicked);
        }
        self.group.finish_earlier_calls();
        enqueue::finish(&self.group);
        self.group.log_instead_of_a_call(Purpose::Farewell);
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of the grid {} under the rule {}", self.rank(), self.grid(), self.rule())
    }
}

impl Monitor {
    /// The error that has failed the communicator, as far as its own calls have found.
    pub fn check(&self) -> Result<()> {
        self.0.upgrade().map_or(Ok(()), |group| group.check())
    }

    /// Whether it has calls in flight that were started without waiting.
    pub fn is_busy(&self) -> bool {
        self.0.upgrade().is_some_and(|group| group.is_busy())
    }

    /// As [`Communicator::abort`]. Under MPI, this thread must be one that may call MPI.
    pub fn abort(&self) {
        if let Some(group) = self.0.upgrade() {
            group.fail(ring_core::Error::Aborted.into());
        }
    }
}
