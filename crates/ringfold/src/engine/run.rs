//! A compiled call on its buffers, and how far it has come.

use ring_core::fault::Result;
use ring_core::plan::Buffer;
use ring_core::{
    Buffers, Collective, Executor, Host, MOST_UNDECIDED, Memory, Plan, Reduction, Rule, SendRecv,
    Signature,
};
use transport::{Link, LinkState};

use super::cache::Loan;
use super::compile::{Binding, Compiled, Rings};
use super::group::Group;
use super::workspace::Workspace;
use crate::call::{Addresses, Args, Extent};

/// Whoever makes one vouches for its buffers.
pub(crate) struct Run<'a> {
    pub compiled: Loan,
    pub buffers: Buffers<'a>,
    /// What its folds compute.
    pub kernel: Option<Reduction<'a>>,
    /// The window that is next or under way, and which of the two.
    pub window: usize,
    pub is_under_way: bool,
    /// Whether that has reached its conclusion.
    is_concluding: bool,
}

/// What a call has while it runs.
pub(crate) struct Turn<'a> {
    pub caller: Caller<'a>,
    pub workspace: &'a mut Workspace,
}

/// Who makes a call.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub group: &'a Group,
    /// Marks all its messages, and those of any call that it makes to prepare itself.
    pub signature: &'a Signature,
    /// Whether its thread does nothing but wait for it.
    pub is_awaited: bool,
    /// Its [lengths](Compiled::lengths), while it makes such a call.
    pub lengths: Option<&'a [usize]>,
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
        let (input, output) = (input.wrapping_offset(from), output.wrapping_offset(to));
        let buffers = Buffers { layouts, ..Buffers::new(input, output, std::ptr::null_mut()) };
        Self { compiled, buffers, kernel, window: 0, is_under_way: false, is_concluding: false }
    }

    /// Does all that needs no waiting, on host buffers, and returns whether the call has ended.
    #[inline(never)]
    pub fn on_host(&mut self, turn: &mut Turn<'_>) -> Result<bool> {
        let Workspace { cache, executor, link, plan, spaces, working, stores, .. } = turn.workspace;
        let (caller, kernel) = (turn.caller, self.kernel);
        let helpers = if self.compiled.is_long { caller.group.context.helpers() } else { None };
        // SAFETY: nothing replaces it while this runs.
        let link = &mut caller.link(unsafe { &*std::ptr::from_ref(&*self.compiled) }, link);
        let [_, output, ..] = self.buffers.addresses;
        let vast = output..output.wrapping_add(self.compiled.vast_bytes);
        let memory =
            &mut Host::new(kernel.as_ref(), helpers, working).with_vast_output(vast, stores);
        let follower = Follower { executor, plan, draft: &mut cache.draft };
        self.advance(follower, link, memory, |space, len| Ok(spaces[space].first(len).as_mut_ptr()))
    }

    /// What it reads of its input, and what it writes of its output.
    pub fn extents(&self) -> &[Extent; 2] {
        self.compiled.extents(self.kernel.as_ref())
    }

    /// The same call on other `rings`.
    pub fn retuned(&self, rings: &Rings, turn: &mut Turn<'_>) -> Loan {
        if let Some(moved) = self.compiled.moved_on(rings) {
            return moved.into();
        }
        let args =
            Args { layouts: self.buffers.layouts, ..self.compiled.args(self.kernel.as_ref()) };
        turn.compile(&args, self.compiled.rule, rings)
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
            let is_first = self.window == 0 && !self.is_concluding;
            let plan = if is_first { &self.compiled.plan } else { &*later };
            // SAFETY: the maker of this run vouches for the buffers, and the spaces are the plan's.
            if !unsafe { executor.advance(plan, &self.buffers, link, memory)? } {
                return Ok(false);
            }
            if self.compiled.certifies && !std::mem::replace(&mut self.is_concluding, true) {
                executor.rewind();
                self.conclude([later, draft], memory)?;
                self.provide_for([later.scratch_bytes(), 0, later.bounce_bytes()], &mut provide)?;
            } else if self.window + 1 >= self.compiled.windows {
                return Ok(true);
            } else {
                (self.window, self.is_under_way, self.is_concluding) =
                    (self.window + 1, false, false);
            }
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
        let Compiled { ref plan, ref lowering, windows, certifies, .. } = *self.compiled;
        let schedule = || self.compiled.schedule(self.kernel.as_ref());
        let (plan, mut aside) = match self.window {
            0 => (plan, lowering.aside_bytes()),
            window => {
                lowering.write(&schedule(), (window, windows), later, draft);
                (&*later, 0)
            }
        };
        if certifies {
            let (sums, [input, output, ..]) =
                (schedule().certified(self.window), self.buffers.addresses);
            // An output that can hold the sums, and has no input to keep, saves their copy.
            let is_whole = self.compiled.collective() == Some(Collective::AllReduce);
            aside = if is_whole && !lowering.packs[1] && input != output { 0 } else { sums.len() };
            self.buffers.addresses[Buffer::Aside as usize] = output.wrapping_add(sums.start);
        }
        self.provide_for([plan.scratch_bytes(), aside, plan.bounce_bytes()], provide)
    }

    /// Writes the plan that ends a window whose sums are certified.
    #[inline(never)]
    fn conclude(&self, [plan, draft]: [&mut Plan; 2], memory: &mut impl Memory) -> Result<()> {
        let (schedule, mut found) = (self.compiled.schedule(self.kernel.as_ref()), Vec::new());
        let (sums, len) =
            (self.buffers.addresses[Buffer::Aside as usize], schedule.certified(self.window).len());
        // SAFETY: the window has left so many bytes there.
        let are_few = unsafe { memory.find_undecided(sums, len, MOST_UNDECIDED, &mut found)? };
        let undecided = are_few.then_some(&found[..]);
        self.compiled.lowering.conclude(&schedule, (self.window, undecided), plan, draft);
        Ok(())
    }

    fn provide_for(
        &mut self,
        needs: [usize; 3],
        provide: &mut impl FnMut(usize, usize) -> Result<*mut u8>,
    ) -> Result<()> {
        for (space, len) in needs.into_iter().enumerate().filter(|&(_, len)| len > 0) {
            self.buffers.addresses[Buffer::Scratch as usize + space] = provide(space, len)?;
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// Compiles a call that ringfold has made up, or one that has been accepted in another form.
    pub fn compile(&mut self, args: &Args<'_>, rule: Rule, rings: &Rings) -> Loan {
        // SAFETY: a clone is held.
        let loan = unsafe { self.workspace.cache.lend(args, rule, rings) };
        loan.expect("its arguments are sound").clone()
    }
}

impl<'a> Caller<'a> {
    /// The link of its `call`.
    #[inline(always)]
    pub fn link(self, call: &'a Compiled, state: &'a mut LinkState) -> Link<'a> {
        Link::new(&self.group.channel, self.signature, self.lengths.unwrap_or(&call.lengths), state)
            .lingering(self.is_awaited)
    }
}
