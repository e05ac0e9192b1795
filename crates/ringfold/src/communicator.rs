//! The handle that each rank holds, and how calls are run on it.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use cartesian::Grid;
use ring_core::{Purpose, Rank, Rule, Signature};
use transport::Address;

use crate::call::Turn;
use crate::group::Group;
use crate::request::{Home, Queue};
use crate::site::Site;
use crate::waiting::{block_on, wait_until};
use crate::{Call, Error, Request, Result, Stream};

/// One rank's membership in a group of ranks on a processor grid.
///
/// Every member makes the same collective calls in the same order. A call with bad arguments is
/// refused before it touches anything, and does not count. A call that fails later, as when ranks
/// disagree, leaves its output unspecified and fails the communicator for good, on every member.
///
/// Dropping it waits for its calls in flight. [`abort`](Self::abort) it first to end them at once, as
/// a thread that drives several ranks must if it has started a call on only some of them.
pub struct Communicator {
    pub(crate) group: Arc<Group>,
    /// For the next call.
    pub(crate) turn: Turn,
    /// Present once a call has been started without waiting.
    queue: Option<Arc<Queue>>,
}

/// Lets another thread watch or abort a [`Communicator`] that is busy.
#[derive(Clone)]
pub struct Monitor(std::sync::Weak<Group>);

impl Communicator {
    /// This member's rank.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.group.topology.rank()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.group.topology.size()
    }

    /// The grid on which the members lie, row-major.
    pub fn grid(&self) -> &Grid {
        &self.group.grid
    }

    /// The rule for floating-point sums.
    #[inline]
    pub fn rule(&self) -> Rule {
        self.turn.rule
    }

    /// Changes the rule for later calls. Every member must do the same.
    pub fn set_rule(&mut self, rule: Rule) {
        self.turn.rule = rule;
    }

    /// Names the stream whose work later calls wait for, before they touch buffers on a GPU or in
    /// pinned memory, and returns the one before. At first that is the default stream.
    pub fn set_stream(&mut self, stream: Stream) -> Stream {
        std::mem::replace(&mut self.turn.stream, stream)
    }

    /// Advances calls in flight, looks for news from other members, and returns the error that has
    /// failed the communicator, if one has.
    pub fn poll(&self) -> Result<()> {
        self.queue.as_deref().map(Queue::advance);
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
    #[inline]
    pub unsafe fn run_raw(&mut self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        match unsafe { self.repeat(call) } {
            true => self.group.check(),
            false => self.run_afresh(call),
        }
    }

    #[inline(never)]
    unsafe fn repeat(&mut self, call: &Call<'_>) -> bool {
        let is_plain =
            self.group.journal.is_none() && self.queue.as_deref().is_none_or(Queue::advance);
        // SAFETY: the caller's promise, and no call is in flight.
        let repeated = is_plain && unsafe { self.group.repeat(call, self.turn) };
        self.turn.sequence = self.turn.sequence.wrapping_add(repeated.into());
        repeated
    }

    #[inline(never)]
    fn run_afresh(&mut self, call: &Call<'_>) -> Result<()> {
        call.check(&self.group.topology, self.rule())?;
        self.finish_earlier_calls();
        let turn = self.next_turn();
        if self.group.journal.is_some() {
            return self.run_recorded(call, turn);
        }
        block_on(Some(&self.group.site.endpoint), self.group.perform(call, turn))
    }

    /// Starts a collective on raw pointers.
    ///
    /// # Safety
    ///
    /// The pointers must be as [`Call`] says. They and a custom op must stay valid, for use from
    /// any thread, until the call ends.
    pub unsafe fn start_raw(&mut self, call: &Call<'_>) -> Result<Request<()>> {
        call.check(&self.group.topology, self.rule())?;
        // SAFETY: the caller's promise.
        Ok(unsafe { self.start_checked(call, Home::new(())) })
    }

    /// As [`start_raw`](Self::start_raw), for a call that owns its buffers.
    pub(crate) unsafe fn start_checked<B: Send + 'static>(
        &mut self,
        call: &Call<'_>,
        home: Home<B>,
    ) -> Request<B> {
        let (chunks, entry) = (call.chunks.to_vec(), self.group.begin_entry(call));
        // SAFETY: only the op is borrowed, and the caller keeps that.
        let call = unsafe {
            std::mem::transmute::<Call<'_>, Call<'static>>(Call { chunks: &[], ..*call })
        };
        self.start_with(async move |group, turn| {
            let call = Call { chunks: &chunks, ..call };
            group.perform_recorded(&call, turn, entry).await.map(|()| home.take())
        })
    }

    pub(crate) fn new(group: Group, rule: Rule) -> Self {
        let turn = Turn { sequence: 0, rule, stream: Stream::DEFAULT, purpose: None };
        Self { group: Arc::new(group), turn, queue: None }
    }

    /// The first communicator of a new site, which holds every rank and needs no messages to make.
    pub(crate) fn first(site: Arc<Site>, grid: Grid) -> Result<Self> {
        let members: Vec<_> = (0..grid.ranks()).map(Address::first).collect();
        let (tag, rule) = (site.endpoint.tag()?, site.settings.rule);
        Ok(Self::new(Group::new(site, tag, &members, grid), rule))
    }

    /// Queues `call`, which must make one collective in the turn that it is given.
    pub(crate) fn start_with<T: Send + 'static>(
        &mut self,
        call: impl AsyncFnOnce(&Group, Turn) -> Result<T> + 'static,
    ) -> Request<T> {
        let (group, turn) = (Arc::clone(&self.group), self.next_turn());
        let queue = self.queue.get_or_insert_with(|| Arc::new(Queue::new(&group.site.endpoint)));
        queue.start(async move { call(&group, turn).await })
    }

    /// For set-up, when no other call is in flight: one value from each member, in rank order.
    pub(crate) async fn gather_from_each<T: Pod>(&mut self, own: T) -> Result<Vec<T>> {
        let turn = self.next_turn();
        self.group.gather_from_each(own, turn).await
    }

    /// For set-up, when no other call is in flight.
    pub(crate) async fn perform(&mut self, call: &Call<'_>) -> Result<()> {
        let turn = self.next_turn();
        self.group.perform(call, turn).await
    }

    #[cold]
    #[inline(never)]
    fn run_recorded(&self, call: &Call<'_>, turn: Turn) -> Result<()> {
        let entry = self.group.begin_entry(call);
        block_on(Some(&self.group.site.endpoint), self.group.perform_recorded(call, turn, entry))
    }

    /// Uses up a turn without any message. A member that makes a call in it finds out why it waits.
    pub(crate) fn log_instead_of_a_call(&mut self, purpose: Purpose) {
        let mut signature = Signature::default().with_purpose(purpose);
        signature.renumber(self.next_turn().sequence);
        self.group.channel.log(&signature);
    }

    #[inline]
    pub(crate) fn next_turn(&mut self) -> Turn {
        let turn = self.turn;
        self.turn.sequence = turn.sequence.wrapping_add(1);
        turn
    }

    #[inline]
    pub(crate) fn finish_earlier_calls(&mut self) {
        if let Some(queue) = &self.queue {
            wait_until(Some(&self.group.site.endpoint), || queue.advance().then_some(()));
        }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.group.fail(Error::Panicked);
        }
        self.finish_earlier_calls();
        self.log_instead_of_a_call(Purpose::Farewell);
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

    /// As [`Communicator::abort`]. Under MPI, this thread must be one that may call MPI.
    pub fn abort(&self) {
        if let Some(group) = self.0.upgrade() {
            group.fail(ring_core::Error::Aborted.into());
        }
    }
}
