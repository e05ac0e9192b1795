//! A collective with checked arguments, and how it runs.

use std::ops::Range;

use ring_core::{
    Buffers, Collective, Executor, Host, Memory, Reduction, Result, Rule, Schedule, SendRecv,
    Signature, Topology,
};
use transport::Link;

use crate::group::Group;
use crate::plans::Plans;
use crate::site::THREADED_BYTES;
use crate::waiting::suspend;
use crate::workspace::{HostSpace, Workspace};
use crate::{Stream, gpu};

/// Whoever makes one vouches for its pointers, for all that its collective and counts imply, until
/// it has run.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub collective: Collective,
    pub reduction: Option<Reduction<'a>>,
    pub element_bytes: usize,
    /// The elements in the whole vector.
    pub count: usize,
    /// Where each rank's share of them lies, if it has one.
    pub chunks: &'a [Range<usize>],
    pub input: *const u8,
    pub output: *mut u8,
}

/// A call's place in its communicator's order, and the settings in force there.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub sequence: u32,
    pub rule: Rule,
    pub stream: Stream,
}

/// A call that is about to run.
pub(crate) struct Run<'a> {
    pub group: &'a Group,
    pub call: &'a Call<'a>,
    pub rule: Rule,
    /// Marks all its messages, and those of any call that it makes to prepare itself.
    pub signature: &'a Signature,
}

impl Group {
    /// Runs a call, once all earlier ones have ended.
    #[inline]
    pub async fn perform(&self, call: &Call<'_>, turn: Turn) -> crate::Result<()> {
        self.check()?;
        let rule = call.reduction.map_or(Rule::Ordered, |reduction| reduction.rule(turn.rule));
        let signature =
            &Signature::new(turn.sequence, &call.schedule(&self.topology, rule), call.reduction);
        let run = Run { group: self, call, rule, signature };
        let mut workspace = Workspace::borrow();
        let outcome = match self.site.has_gpus {
            false => run.on_host(&mut workspace.host, None).await,
            true => gpu::perform(&run, &mut workspace, turn.stream).await,
        };
        outcome.map_err(|error| self.fail(error.into()))
    }
}

impl Call<'_> {
    #[inline]
    pub fn schedule<'a>(&'a self, topology: &'a Topology, rule: Rule) -> Schedule<'a> {
        let Self { collective, element_bytes, count, chunks, .. } = *self;
        Schedule { topology, collective, rule, element_bytes, count, chunks }
    }

    /// The length of the whole vector.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.count * self.element_bytes
    }
}

impl Run<'_> {
    /// Runs it on host buffers, with a `topology` that ranks have agreed on or else the usual one.
    #[inline]
    pub async fn on_host(&self, space: &mut HostSpace, topology: Option<&Topology>) -> Result<()> {
        let Self { group, call, .. } = *self;
        let threaded = group.threaded.as_deref().filter(|_| call.bytes() >= THREADED_BYTES);
        let schedule = call.schedule(topology.or(threaded).unwrap_or(&group.topology), self.rule);
        let helpers = threaded.and_then(|_| group.site.helpers());
        let HostSpace { plans, executor, link, scratch, working } = space;
        let memory = &mut Host::new(call.reduction, helpers, working);
        let mut link = Link::begin(&group.channel, self.signature, link);
        let scratch = |len| Ok(scratch.first(len).as_mut_ptr());
        self.execute(&schedule, (plans, executor), &mut link, memory, scratch).await?;
        link.suspend();
        Ok(())
    }

    /// Runs each window of `schedule`, with space from `scratch`.
    #[inline]
    pub async fn execute(
        &self,
        schedule: &Schedule<'_>,
        (plans, executor): (&mut Plans, &mut Executor),
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
        mut scratch: impl FnMut(usize) -> Result<*mut u8>,
    ) -> Result<()> {
        let cached = plans.find(schedule);
        for window in 0..cached.windows {
            let plan = cached.plan(schedule, window);
            let Call { input, output, .. } = *self.call;
            let buffers = Buffers { input, output, scratch: scratch(plan.scratch_bytes())? };
            executor.rewind();
            let mut before = executor.position();
            // SAFETY: the call vouches for its buffers, and the scratch space is the plan's size.
            while !unsafe { executor.advance(plan, &buffers, link, memory)? } {
                let now = executor.position();
                suspend(std::mem::replace(&mut before, now) != now).await;
            }
        }
        Ok(())
    }
}
