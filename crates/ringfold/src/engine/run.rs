//! A compiled call on its buffers, and how far it has come.

use ring_core::plan::Buffer;
use ring_core::{
    Buffers, Executor, Host, Memory, Pack, Plan, Reduction, Result, SendRecv, Signature, Sprint,
};
use transport::{Link, LinkState};

use super::cache::Loan;
use super::compile::Binding;
use super::group::{Group, Reach};
use super::workspace::Workspace;
use crate::call::{Addresses, Args};

/// Whoever makes one vouches for its buffers.
pub(crate) struct Run<'a> {
    pub compiled: Loan,
    pub buffers: Buffers<'a>,
    /// What its folds compute.
    pub kernel: Option<Reduction<'a>>,
    /// The window that is next or under way, and which of the two.
    pub window: usize,
    pub is_under_way: bool,
}

/// What a call has while it runs.
pub(crate) struct Turn<'a> {
    pub group: &'a Group,
    /// Marks all its messages, and those of any call that it makes to prepare itself.
    pub signature: &'a Signature,
    pub workspace: &'a mut Workspace,
}

/// The parts of a workspace that follow a plan.
pub(crate) struct Follower<'a> {
    pub executor: &'a mut Executor,
    pub plan: &'a mut Plan,
    pub draft: &'a mut Plan,
}

impl<'a> Run<'a> {
    /// The start of a call, whose arguments may be [`lent`](crate::call::Front::lent).
    #[inline(always)]
    pub fn new(compiled: Loan, lent: Option<&Args<'a>>, [input, output]: Addresses) -> Self {
        let Binding { kernel, layouts, offsets: [from, to] } = compiled.bind(lent);
        let packers = layouts.map(|layout| layout.map(|layout| layout as &dyn Pack));
        let (input, output) = (input.wrapping_offset(from), output.wrapping_offset(to));
        let buffers = Buffers { packers, ..Buffers::new(input, output, std::ptr::null_mut()) };
        Self { compiled, buffers, kernel, window: 0, is_under_way: false }
    }

    /// Does all that needs no waiting, on host buffers, and returns whether the call has ended.
    #[inline(never)]
    pub fn on_host(&mut self, turn: &mut Turn<'_>) -> Result<bool> {
        let Workspace { cache, executor, link, plan, spaces, working, .. } = turn.workspace;
        let helpers = if self.compiled.is_threaded { turn.group.context.helpers() } else { None };
        // SAFETY: nothing replaces it while this runs.
        let lengths = unsafe { &*std::ptr::from_ref(&*self.compiled) }.lengths();
        let (link, kernel) =
            (&mut Link::new(&turn.group.channel, turn.signature, lengths, link), self.kernel);
        let memory = &mut Host::new(kernel.as_ref(), helpers, working);
        let follower = Follower { executor, plan, draft: &mut cache.draft };
        self.advance(follower, link, memory, |space, len| Ok(spaces[space].first(len).as_mut_ptr()))
    }

    /// Starts a [sprint](super::compile::Compiled::sprints).
    ///
    /// # Safety
    ///
    /// It must be one, and the workspace's last run must have ended or been rewound.
    #[inline(always)]
    pub unsafe fn enter(&self, Turn { group, signature, workspace }: Turn<'_>, reach: Reach) {
        let announced = reach == Reach::Wire && self.compiled.opens_with_notice;
        // SAFETY: the caller's promise, and the maker of this run vouches for the buffers.
        unsafe {
            let link = &mut self.sprint_link(group, signature, &mut workspace.link, reach);
            workspace.executor.enter(&self.compiled.plan, &self.buffers, link, announced);
        }
    }

    /// The part of [`on_host`](Self::on_host) that such a run needs.
    ///
    /// # Safety
    ///
    /// It must have been [entered](Self::enter).
    #[inline(always)]
    pub unsafe fn sprint(
        &self,
        Turn { group, signature, workspace }: Turn<'_>,
        reach: Reach,
    ) -> Result<Sprint> {
        let memory = &mut Host::new(self.kernel.as_ref(), None, &mut workspace.working);
        // SAFETY: as above.
        unsafe {
            let link = &mut self.sprint_link(group, signature, &mut workspace.link, reach);
            workspace.executor.sprint(&self.compiled.plan, &self.buffers, link, memory)
        }
    }

    /// # Safety
    ///
    /// It must be a sprint within that `reach`.
    #[inline(always)]
    unsafe fn sprint_link<'b>(
        &'b self,
        group: &'b Group,
        signature: &'b Signature,
        state: &'b mut LinkState,
        reach: Reach,
    ) -> Link<'b> {
        let link = Link::new(&group.channel, signature, self.compiled.lengths(), state);
        // SAFETY: that is what a sprint within a node is.
        if reach == Reach::Node { unsafe { link.short_and_near() } } else { link.on_wire() }
    }

    /// As [`on_host`](Self::on_host), anywhere. `provide` gives so many bytes of one of the three
    /// [spaces](Workspace::spaces), which must stay until it is asked for that again.
    #[inline(always)]
    pub fn advance(
        &mut self,
        Follower { executor, plan: later, draft }: Follower<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
        mut provide: impl FnMut(usize, usize) -> Result<*mut u8>,
    ) -> Result<bool> {
        loop {
            if !std::mem::replace(&mut self.is_under_way, true) {
                executor.rewind();
                if !self.compiled.is_self_contained {
                    self.open_window(later, draft, &mut provide)?;
                }
            }
            let plan = if self.window == 0 { &self.compiled.plan } else { &*later };
            // SAFETY: the maker of this run vouches for the buffers, and the spaces are the plan's.
            let has_ended = unsafe { executor.advance(plan, &self.buffers, link, memory)? };
            if !has_ended || self.window + 1 >= self.compiled.windows {
                return Ok(has_ended);
            }
            (self.window, self.is_under_way) = (self.window + 1, false);
        }
    }

    /// Finds the next window's plan, and the space that it takes.
    #[inline(never)]
    fn open_window(
        &mut self,
        later: &mut Plan,
        draft: &mut Plan,
        provide: &mut impl FnMut(usize, usize) -> Result<*mut u8>,
    ) -> Result<()> {
        let (plan, aside) = match self.window {
            0 => (&self.compiled.plan, self.compiled.lowering.aside_bytes()),
            window => {
                self.compiled.write(window, self.kernel.as_ref(), later, draft);
                (&*later, 0)
            }
        };
        let needs = [plan.scratch_bytes(), aside, plan.bounce_bytes()];
        for (space, len) in needs.into_iter().enumerate().filter(|&(_, len)| len > 0) {
            self.buffers.addresses[Buffer::Scratch as usize + space] = provide(space, len)?;
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// The link of a run.
    pub fn link<'b>(&'b mut self, run: &'b Run<'_>) -> Link<'b> {
        Link::new(
            &self.group.channel,
            self.signature,
            run.compiled.lengths(),
            &mut self.workspace.link,
        )
    }
}
