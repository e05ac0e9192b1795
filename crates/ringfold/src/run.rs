//! Running a call whose turn has come.

use bytemuck::{Pod, Zeroable};
use ring_core::{
    Buffers, Collective, Executor, Host, Memory, Plan, Reduction, Result, Rule, Schedule, SendRecv,
    Signature, Topology,
};
use transport::Link;

use crate::call::Turn;
use crate::group::Group;
use crate::site::THREADED_BYTES;
use crate::waiting::{block_on, suspend};
use crate::watch::Watch;
use crate::workspace::{Engine, HostSpace, Workspace};
use crate::{Call, Error, gpu};

/// A call that is about to run. Whoever makes one vouches for its pointers.
pub(crate) struct Run<'a> {
    pub group: &'a Group,
    pub call: &'a Call<'a>,
    pub rule: Rule,
    /// Marks all its messages, and those of any call that it makes to prepare itself.
    pub signature: &'a Signature,
}

/// Fails a group whose call never ends in the ordinary way, since its messages are then out of step.
pub(crate) struct Unfinished<'a>(&'a Group);

impl Group {
    /// Runs a checked call, once all earlier ones have ended.
    #[inline]
    pub async fn perform(&self, call: &Call<'_>, turn: Turn) -> crate::Result<()> {
        let rule = call.collective.rule(call.reduction, turn.rule);
        let signature =
            Signature::new(turn.sequence, &call.schedule(&self.topology, rule), call.reduction);
        let signature = &turn.purpose.map_or(signature, |purpose| signature.with_purpose(purpose));
        let run = Run { group: self, call, rule, signature };
        self.conduct(signature, async |workspace| match self.site.has_gpus {
            false => run.on_host(&mut workspace.host, None).await,
            true => gpu::perform(&run, workspace, turn.stream).await,
        })
        .await
    }

    /// Runs the `body` of the call with this signature. Any failure is the group's.
    #[inline]
    pub async fn conduct(
        &self,
        signature: &Signature,
        body: impl AsyncFnOnce(&mut Workspace) -> Result<()>,
    ) -> crate::Result<()> {
        self.check()?;
        let workspace = &mut *Workspace::borrow();
        let unfinished = Unfinished::begin(self, signature);
        if let Err(error) = body(workspace).await {
            let error = self.fail(error.into());
            self.drain().await;
            return Err(error);
        }
        if unfinished.end(signature.sequence()) { Ok(()) } else { self.check() }
    }

    /// One value from each member, in rank order.
    pub async fn gather_from_each<T: Pod>(&self, own: T, turn: Turn) -> crate::Result<Vec<T>> {
        let mut all: Vec<T> = vec![Zeroable::zeroed(); self.topology.size()];
        let call = Call::new(
            Collective::AllGather,
            (&raw const own).cast(),
            all.as_mut_ptr().cast(),
            size_of::<T>(),
        );
        self.perform(&call, turn).await.map(|()| all)
    }
}

impl<'a> Unfinished<'a> {
    #[inline]
    pub fn begin(group: &'a Group, signature: &Signature) -> Self {
        group.channel.log(signature);
        Self(group)
    }

    /// Ends call number `sequence`, whose messages have all moved. Returns false if it fails even so.
    #[inline]
    pub fn end(self, sequence: u32) -> bool {
        let group = std::mem::ManuallyDrop::new(self).0;
        // A rank that never waits must still learn of failures, and answer questions while its
        // ledger holds their calls.
        let looks_up = sequence % 256 == 255;
        !looks_up || group.channel.read_notices().map_err(|error| group.fail(error.into())).is_ok()
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.fail(Error::Panicked);
        block_on(Some(&self.0.site.endpoint), self.0.drain());
    }
}

impl<'a> Run<'a> {
    /// Its schedule, with a `topology` that ranks have agreed on or else the usual one.
    #[inline]
    pub fn schedule(&self, topology: Option<&'a Topology>) -> Schedule<'a> {
        self.call.schedule(topology.unwrap_or(&self.group.topology), self.rule)
    }

    /// What its folds compute.
    #[inline]
    pub fn kernel(&self) -> Result<Option<Reduction<'a>>> {
        self.call.reduction.map(|reduction| reduction.under(self.rule)).transpose()
    }

    /// Starts its messages.
    #[inline]
    pub fn link<'b>(&'b self, state: &'b mut transport::LinkState) -> Link<'b> {
        let link = Link::begin(&self.group.channel, self.signature, state);
        match self.call.collective.is_uneven() && self.call.root == self.group.topology.rank() {
            true => link.with_lengths(self.call.chunks),
            false => link,
        }
    }

    /// Runs it on host buffers.
    #[inline]
    pub async fn on_host(
        &self,
        space: &mut HostSpace,
        topology: Option<&'a Topology>,
    ) -> Result<()> {
        let group = self.group;
        let long = || self.schedule(None).common_bytes() >= Some(THREADED_BYTES);
        let threaded = group.threaded.as_deref().filter(|_| long());
        let schedule = self.schedule(topology.or(threaded));
        let HostSpace { engine, link, scratch, working } = space;
        let memory =
            &mut Host::new(self.kernel()?, threaded.and_then(|_| group.site.helpers()), working);
        let mut link = self.link(link);
        let watch = &mut Watch::new(group, self.signature);
        self.execute(&schedule, engine, &mut link, memory, watch, |len| {
            Ok(scratch.first(len).as_mut_ptr())
        })
        .await?;
        link.finish();
        Ok(())
    }

    /// Runs each window of `schedule`, with space from `scratch`.
    #[inline]
    pub async fn execute(
        &self,
        schedule: &Schedule<'_>,
        Engine { plans, executor }: &mut Engine,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
        watch: &mut Watch<'_>,
        mut scratch: impl FnMut(usize) -> Result<*mut u8>,
    ) -> Result<()> {
        let cached = plans.find(self.call, schedule)?;
        for window in 0..cached.windows {
            let plan = cached.plan(schedule, window);
            let Call { input, output, .. } = *self.call;
            let buffers = Buffers { input, output, scratch: scratch(plan.scratch_bytes())? };
            follow(plan, &buffers, executor, link, memory, watch).await?;
        }
        Ok(())
    }
}

/// Runs a plan to its end. Whoever calls this vouches for the buffers.
#[inline]
pub(crate) async fn follow(
    plan: &Plan,
    buffers: &Buffers,
    executor: &mut Executor,
    link: &mut impl SendRecv,
    memory: &mut impl Memory,
    watch: &mut Watch<'_>,
) -> Result<()> {
    executor.rewind();
    // SAFETY: the caller vouches for the buffers.
    while !unsafe { advance(plan, buffers, executor, link, memory, watch)? } {
        suspend().await;
    }
    Ok(())
}

/// As [`Executor::advance`], with an error if the call must wait and should not.
#[inline(always)]
pub(crate) unsafe fn advance(
    plan: &Plan,
    buffers: &Buffers,
    executor: &mut Executor,
    link: &mut impl SendRecv,
    memory: &mut impl Memory,
    watch: &mut Watch<'_>,
) -> Result<bool> {
    let before = executor.position();
    // SAFETY: the caller's promise.
    if unsafe { executor.advance(plan, buffers, link, memory)? } {
        return Ok(true);
    }
    watch.allow(executor.position() != before, link.awaited()).map(|()| false)
}
