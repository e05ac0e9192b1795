//! A call in flight: the one way in which any call runs.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use device::Stream;
use ring_core::{Host, Purpose, Rule, SendRecv, Signature, Sprint};
use transport::known::{Known, KnownWire, Near, NearAndShort, Wired};
use transport::{MpiWire, Wire};

use super::cache::Loan;
use super::compile::{Compiled, Reach, Track};
use super::gpu::GpuPath;
use super::group::Group;
use super::progress::wait_until;
use super::record::Recorded;
use super::request::Request;
use super::run::{Caller, Run, Turn};
use super::workspace::Workspace;
use crate::call::{Addresses, Args, Front};
use crate::error::{Error, Result};

/// It has a place in its group's order, and so must be advanced to its end once all earlier ones have
/// been. Dropping it before that fails the group, whose messages are then out of step.
pub(crate) struct Task<'a> {
    group: &'a Group,
    signature: Signature,
    run: Run<'a>,
    stage: Stage,
    /// Unless that is none, it has a workspace, and is waiting or sprinting.
    track: Track,
    /// Absent while it waits for its turn.
    workspace: ManuallyDrop<Option<Box<Workspace>>>,
    /// Those that found nothing to do.
    polls: u32,
    /// Whether its thread waits for it.
    is_awaited: bool,
    extras: ManuallyDrop<Option<Box<Extras>>>,
}

/// What few calls have.
#[derive(Default)]
struct Extras {
    /// Present if buffers on a GPU, this rank's or another's, may matter.
    gpu: Option<Box<GpuPath>>,
    recorded: Option<Recorded>,
    failed_at: Option<Instant>,
}

/// The settings in force for a call.
#[derive(Clone, Copy)]
pub(crate) struct Mode {
    pub rule: Rule,
    pub stream: Stream,
    /// Whether it gets an entry in its group's journal, if that has one.
    pub is_recorded: bool,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Stage {
    Waiting,
    /// It has needed only the executor's inner loop so far.
    Sprinting,
    Running,
    /// It has failed, and the wire may still be reading its buffers.
    Draining,
    Succeeded,
    Failed,
}

impl Mode {
    /// For the calls that ringfold makes by itself.
    pub const PLAIN: Self =
        Self { rule: Rule::Ordered, stream: Stream::DEFAULT, is_recorded: false };
}

impl<'a> Task<'a> {
    /// A group's next call, unless it is refused.
    ///
    /// # Safety
    ///
    /// The addresses must be as [`Call`](crate::Call) says until the task has ended.
    #[inline(always)]
    pub unsafe fn new<F: Front<'a>>(
        group: &'a Group,
        call: &F,
        addresses: Addresses,
        mode: &Mode,
    ) -> Result<Self, F::Error> {
        let mut workspace = group.workspaces.take();
        // SAFETY: the task holds the loan before it gives up the workspace, or makes any call of its own.
        match unsafe { workspace.cache.lend(call, mode.rule, &group.shape.rings) } {
            Ok(compiled) => {
                Ok(Self::of(group, compiled, workspace, (call.lent(), addresses), mode))
            }
            Err(error) => {
                group.workspaces.give_back(workspace);
                Err(error)
            }
        }
    }

    /// As [`new`](Self::new), for a call that its caller has compiled.
    #[inline(always)]
    pub unsafe fn compiled(
        group: &'a Group,
        compiled: Arc<Compiled>,
        addresses: Addresses,
        mode: &Mode,
    ) -> Self {
        Self::of(group, compiled.into(), group.workspaces.take(), (None, addresses), mode)
    }

    /// Has it digest its data, and write an entry if it succeeds.
    pub fn record(&mut self, recorded: Recorded) {
        self.extras.get_or_insert_default().recorded = Some(recorded);
    }

    /// Makes it stand for a call that ringfold makes on the program's behalf.
    pub fn made_for(mut self, purpose: Purpose) -> Self {
        self.signature = self.signature.with_purpose(purpose);
        if let (Some(extras), Some(element)) = (&mut *self.extras, purpose.rounding()) {
            extras.recorded.iter_mut().for_each(|recorded| recorded.round_to(element));
        }
        self
    }

    /// Its number on its communicator.
    pub fn sequence(&self) -> u32 {
        self.signature.sequence()
    }

    /// Runs it to its end.
    #[inline(always)]
    pub fn wait(mut self) -> Result<()> {
        self.is_awaited = true;
        self.group.finish_earlier_calls();
        self.advance();
        if !self.has_succeeded() {
            self.await_success()?;
        }
        self.retire();
        Ok(())
    }

    #[inline(never)]
    fn await_success(&mut self) -> Result<()> {
        wait_until(Some(&self.group.context.endpoint), || self.advance().then_some(()));
        self.outcome()
    }

    /// Drops one that has succeeded.
    #[inline(always)]
    fn retire(self) {
        let mut this = ManuallyDrop::new(self);
        this.give_back_workspace();
        // SAFETY: nothing else in it needs dropping, and it is not used again.
        drop(unsafe { std::ptr::read(&this.run.compiled) });
    }

    #[inline(always)]
    fn give_back_workspace(&mut self) {
        if let Some(workspace) = self.workspace.take() {
            self.group.workspaces.give_back(workspace);
        }
    }

    /// Starts it. If it succeeds, its request ends with what `conclude` gives.
    ///
    /// # Safety
    ///
    /// `group` must be its own. All else that it borrows must last until it ends, as that which
    /// `conclude` owns does, and be fit for use from any thread.
    #[inline(always)]
    pub unsafe fn start<T: Send + 'static>(
        mut self,
        group: &Arc<Group>,
        conclude: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Request<T> {
        if !group.is_busy() && self.advance_or_abandon() {
            if !self.has_succeeded() {
                return Request::ended(self.outcome().and_then(|()| conclude()));
            }
            self.retire();
            return Request::ended(conclude());
        }
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(group, conclude) }
    }

    /// Does all that needs no waiting, and returns whether the call has ended. Earlier ones must have.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        // The commonest is spared a jump through a table.
        if self.track == Track::Packets {
            self.sprint_in_packets()
        } else {
            self.advance_on_track()
        }
    }

    #[inline(never)]
    fn advance_on_track(&mut self) -> bool {
        match self.track {
            Track::Packets => self.sprint_in_packets(),
            Track::Mpi => self.sprint_over::<MpiWire>(),
            Track::Wire => self.sprint_over::<dyn Wire>(),
            Track::Blocks => self.sprint_in_blocks(),
            Track::None => self.advance_anywhere(),
        }
    }

    #[inline(never)]
    fn sprint_in_packets(&mut self) -> bool {
        self.sprint::<NearAndShort>()
    }

    #[inline(never)]
    fn sprint_in_blocks(&mut self) -> bool {
        self.sprint::<Near>()
    }

    #[inline(never)]
    fn sprint_over<W: KnownWire + ?Sized>(&mut self) -> bool {
        self.sprint::<Wired<W>>()
    }

    /// As [`advance`](Self::advance), in the executor's inner loop. That is compiled for what is known on each track.
    #[inline(always)]
    fn sprint<K: Known>(&mut self) -> bool {
        let (group, Run { compiled, buffers, kernel, .. }) = (self.group, &self.run);
        // SAFETY: it is on a track.
        let Workspace { executor, link, working, is_tidy, .. } =
            unsafe { self.workspace.as_deref_mut().unwrap_unchecked() };
        let is_new = self.stage == Stage::Waiting;
        if is_new && group.has_failed() {
            return self.advance_anywhere();
        }
        let is_far = K::USES_WIRE == Some(true);
        if is_far && !compiled.is_light {
            *is_tidy = false;
        }
        let caller = Caller {
            group,
            signature: &self.signature,
            is_awaited: is_far && self.is_awaited,
            lengths: None,
        };
        // SAFETY: it is a sprint on that track, and a task that fails rewinds the executor.
        let sprint = unsafe {
            let link = &mut caller.link(compiled, link).knowing::<K>();
            let next = if is_new {
                self.stage = Stage::Sprinting;
                let next = executor.enter(
                    &compiled.plan,
                    buffers,
                    link,
                    is_far && compiled.opens_with_notice,
                );
                group.channel.log(&self.signature);
                next
            } else {
                Ok(executor.next())
            };
            let memory = &mut Host::new(kernel.as_ref(), None, working);
            match next {
                Ok(next) => executor.sprint(next, &compiled.plan, buffers, link, memory),
                Err(fault) => Err(fault),
            }
        };
        match sprint {
            Ok(Sprint::Ended) => self.settle(true),
            Ok(Sprint::Waiting) if !self.is_due() => false,
            Ok(_) => self.advance_anywhere(),
            Err(fault) => self.fail(fault.into()),
        }
    }

    #[inline(never)]
    fn advance_anywhere(&mut self) -> bool {
        self.track = Track::None;
        match self.stage {
            Stage::Waiting if self.group.has_failed() => self.stage = Stage::Failed,
            Stage::Waiting => {
                self.group.channel.log(&self.signature);
                let workspace = self.workspace.get_or_insert_with(|| self.group.workspaces.take());
                workspace.is_tidy &= self.run.compiled.is_light;
                self.stage = Stage::Running;
            }
            Stage::Sprinting => (self.stage, self.run.is_under_way) = (Stage::Running, true),
            _ => {}
        }
        if self.stage != Stage::Running {
            return self.has_ended();
        }
        let advanced = match self.parts() {
            (run, mut turn, None) => run.on_host(&mut turn).map_err(Error::from),
            // SAFETY: the maker of the task vouches for its addresses.
            (run, mut turn, Some(extras)) => unsafe { extras.advance(run, &mut turn) },
        };
        match advanced {
            Ok(has_ended) => {
                self.extras.take_if(|_| has_ended);
                self.settle(has_ended)
            }
            Err(error) => self.fail(error),
        }
    }

    /// Takes note of whether its work `has_ended`, and returns whether the call has.
    #[inline(always)]
    fn settle(&mut self, has_ended: bool) -> bool {
        if !has_ended {
            return self.is_due() && self.look_around().is_err_and(|error| self.fail(error));
        }
        // A rank that never waits must still learn of failures, and answer questions while its log
        // holds their calls.
        if self.signature.sequence() % 256 == 255
            && self.group.channel.size() > 1
            && let Err(error) = self.group.channel.read_notices()
        {
            return self.fail(error.into());
        }
        (self.stage, self.track) = (Stage::Succeeded, Track::None);
        true
    }

    /// How a call that has ended did so.
    #[inline]
    pub fn outcome(&self) -> Result<()> {
        if self.has_succeeded() { Ok(()) } else { self.group.check() }
    }

    #[inline(always)]
    fn of(
        group: &'a Group,
        compiled: Loan,
        workspace: Box<Workspace>,
        (lent, addresses): (Option<&Args<'a>>, Addresses),
        mode: &Mode,
    ) -> Self {
        let (compiled, extras) = match group.reach {
            Reach::Extras => {
                Extras::of(group, compiled, lent.copied(), addresses[0], addresses[1], *mode)
            }
            _ => (compiled, None),
        };
        let (workspace, extras) = (ManuallyDrop::new(Some(workspace)), ManuallyDrop::new(extras));
        let mut signature: Signature = bytemuck::cast(compiled.signature.words());
        signature.renumber(group.next_sequence());
        let track = compiled.tracks[group.reach as usize];
        let (run, stage) = (Run::new(compiled, lent, addresses), Stage::Waiting);
        Self { group, signature, run, stage, track, workspace, polls: 0, is_awaited: false, extras }
    }

    /// Those of one that is under way.
    #[inline(always)]
    fn parts(&mut self) -> (&mut Run<'a>, Turn<'_>, Option<&mut Extras>) {
        let caller = Caller {
            group: self.group,
            signature: &self.signature,
            is_awaited: self.is_awaited,
            lengths: None,
        };
        let workspace = self.workspace.as_deref_mut().expect("it has one while it runs");
        (&mut self.run, Turn { caller, workspace }, self.extras.as_deref_mut())
    }

    #[inline(always)]
    fn has_succeeded(&self) -> bool {
        matches!(self.stage, Stage::Succeeded)
    }

    /// As [`advance`](Self::advance), where a panic would drop the buffers before the task.
    #[inline(always)]
    fn advance_or_abandon(&mut self) -> bool {
        struct Guard<'a, 'b>(&'a mut Task<'b>);
        impl Drop for Guard<'_, '_> {
            fn drop(&mut self) {
                self.0.give_up();
            }
        }
        let guard = Guard(self);
        let has_ended = guard.0.advance();
        std::mem::forget(guard);
        has_ended
    }

    #[inline(never)]
    unsafe fn enqueue<T: Send + 'static, F: FnOnce() -> Result<T> + Send + 'static>(
        mut self,
        group: &Arc<Group>,
        conclude: F,
    ) -> Request<T> {
        /// Its fields are dropped in this order.
        struct Queued<F>(Task<'static>, Option<F>, #[expect(dead_code)] Arc<Group>);
        let is_behind = self.stage == Stage::Waiting;
        if is_behind {
            self.track = Track::None;
            self.run.compiled.hold();
            self.give_back_workspace();
        }
        // SAFETY: the caller's promise, and the group is kept beside it.
        let task = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(self) };
        let mut queued = Queued(task, Some(conclude), Arc::clone(group));
        let advance = move |is_awaited| {
            let Queued(task, conclude, _) = &mut *{ &mut queued };
            if !task.group.channel.is_within_node() && transport::is_off_wire() {
                return None;
            }
            task.is_awaited = is_awaited;
            task.advance()
                .then(|| task.outcome().and_then(|()| conclude.take().expect("it ends once")()))
        };
        // SAFETY: the caller's promise.
        let request =
            unsafe { Request::enqueue((&group.context.progress, group.queue()), advance) };
        if is_behind {
            group.queue().advance();
        }
        request
    }

    /// Counts a poll that found nothing to do, and returns whether it is time to look around.
    #[inline]
    fn is_due(&mut self) -> bool {
        /// About a microsecond.
        const POLLS_PER_LOOK: u32 = 32;
        self.polls = self.polls.wrapping_add(1);
        self.polls.is_multiple_of(POLLS_PER_LOOK)
            || self.group.context.endpoint.is_crowded()
            || self.group.has_failed()
    }

    #[cold]
    #[inline(never)]
    fn look_around(&mut self) -> Result<()> {
        self.group.check()?;
        let (run, Turn { caller, workspace }, extras) = self.parts();
        let gpu = extras.and_then(|extras| extras.gpu.as_deref());
        let caller = Caller { lengths: gpu.and_then(GpuPath::lengths), ..caller };
        let link = &mut caller.link(&run.compiled, &mut workspace.link);
        let peer = gpu.and_then(GpuPath::awaited).or(link.awaited());
        let (call, at) = (
            (&caller.group.channel, caller.signature),
            (run.window, workspace.executor.position()),
        );
        Ok(workspace.stall.look_around(call, link, (at, peer), caller.group.context.patience)?)
    }

    /// Returns whether the call has ended already.
    #[cold]
    #[inline(never)]
    fn fail(&mut self, mut error: Error) -> bool {
        // A wire knows nothing of calls.
        if let Error::Engine(ring_core::Error::Corrupt(corruption)) = &mut error {
            corruption.call.get_or_insert(self.signature);
        }
        if matches!(self.stage, Stage::Sprinting | Stage::Running) {
            let (run, mut turn, extras) = self.parts();
            turn.workspace.is_tidy = false;
            turn.workspace.executor.rewind();
            if let Some(gpu) = extras.and_then(|extras| extras.gpu.as_mut()) {
                gpu.abandon(run, &mut turn);
            }
            turn.caller.link(&run.compiled, &mut turn.workspace.link).abandon();
        }
        self.group.fail(error);
        (self.stage, self.track) = (Stage::Draining, Track::None);
        self.extras.get_or_insert_default().failed_at = Some(Instant::now());
        self.has_ended()
    }

    /// Whether it has. One that failed ends once the wire has finished with what it lent.
    ///
    /// The receives have been promised, so only a peer that has frozen delays that. A timeout must still end
    /// such a job, and then no safe way is left but to end the process.
    #[cold]
    #[inline(never)]
    fn has_ended(&mut self) -> bool {
        const LEAST_PATIENCE: Duration = Duration::from_secs(10);
        if let (Stage::Draining, Some(since)) =
            (self.stage, self.extras.as_ref().and_then(|extras| extras.failed_at))
        {
            let patience =
                self.group.context.patience.timeout.map(|limit| limit.max(LEAST_PATIENCE));
            if self.group.channel.has_drained() {
                self.stage = Stage::Failed;
            } else if patience.is_some_and(|limit| since.elapsed() > limit) {
                let cause = self.group.fail(Error::Panicked);
                crate::say(format_args!(
                    "{cause}; a peer has stopped in the middle of a message from the call's buffer, so \
                     the call cannot return, and this process ends"
                ));
                std::process::abort();
            }
        }
        matches!(self.stage, Stage::Succeeded | Stage::Failed)
    }

    /// Ends a call that will not be advanced again.
    #[cold]
    fn give_up(&mut self) {
        if matches!(self.stage, Stage::Waiting | Stage::Sprinting | Stage::Running) {
            self.fail(Error::Panicked);
        }
        while !self.has_ended() {
            std::thread::yield_now();
        }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.give_up();
        *self.extras = None;
        self.give_back_workspace();
    }
}

impl Extras {
    /// Those of a call, if it has any. Its entry starts here, while the program's frame is on the stack.
    /// It takes nothing of the task's by reference, which would cost every call 30 instructions.
    #[inline(never)]
    fn of(
        group: &Group,
        compiled: Loan,
        lent: Option<Args<'_>>,
        input: *mut u8,
        output: *mut u8,
        mode: Mode,
    ) -> (Loan, Option<Box<Self>>) {
        let mut run = Run::new(compiled, lent.as_ref(), [input, output]);
        let gpu = group.context.has_gpus.then(|| GpuPath::of(&run, group, mode.stream));
        let gpu = gpu.flatten().inspect(|_| run.compiled.hold());
        let journal = group.journal.as_ref().filter(|_| mode.is_recorded);
        let recorded = journal.and_then(|journal| Recorded::of_run(journal, &run, mode.stream));
        let has_any = gpu.is_some() || recorded.is_some();
        (run.compiled, has_any.then(|| Box::new(Self { gpu, recorded, failed_at: None })))
    }

    /// As [`Run::on_host`], wherever the buffers are, with any entry around it.
    unsafe fn advance(&mut self, run: &mut Run<'_>, turn: &mut Turn<'_>) -> Result<bool> {
        if let Some(recorded) = &mut self.recorded {
            // SAFETY: the caller vouches for the addresses.
            unsafe { recorded.begin() }?;
        }
        let has_ended = match &mut self.gpu {
            None => run.on_host(turn)?,
            Some(gpu) => gpu.advance(run, turn)?,
        };
        if let Some(mut recorded) = self.recorded.take_if(|_| has_ended) {
            // SAFETY: as above.
            unsafe { recorded.end() }?;
        }
        Ok(has_ended)
    }
}
