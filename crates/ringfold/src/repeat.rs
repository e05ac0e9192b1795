//! A short blocking call that the thread has just made before.
//!
//! Most calls are such, and checking one and looking up its plan would take longer than its messages
//! do. So all that is kept, and a repeat goes straight to the executor.

use device::Location;
use ring_core::{Buffers, Host, Reduction, Result, SendRecv, Signature};
use transport::Link;

use crate::Call;
use crate::call::Turn;
use crate::group::Group;
use crate::plans::Bookmark;
use crate::run::{Run, Unfinished};
use crate::waiting::{note_progress, wait_until};
use crate::watch::Watch;
use crate::workspace::{Engine, HostSpace, Workspace};

const CAPACITY: usize = 16;
/// A longer call gains nothing, and may need terms for its GPUs or threads.
const LONGEST_BYTES: usize = 64 << 10;

/// The calls that a thread can repeat.
#[derive(Default)]
pub(crate) struct Repeats {
    entries: Vec<Repeat>,
    /// The entry to replace next.
    oldest: usize,
}

struct Repeat {
    key: Key,
    signature: Signature,
    kernel: Option<Reduction<'static>>,
    plan: Bookmark,
}

/// All of a call but its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    group: u64,
    count: usize,
    /// The root, the collective, the rule, the type and the op.
    kind: u64,
}

impl Key {
    /// Totals, and calls with listed chunks or a custom op, have none.
    #[inline(always)]
    fn of(group: &Group, call: &Call<'_>, turn: Turn) -> Option<Self> {
        let reduction = match &call.reduction {
            Some(reduction) => reduction
                .as_builtin()
                .map(|op| 1 << 15 | (op.element as u64) << 8 | op.op as u64)?,
            None => 0,
        };
        let root = u64::from(u32::try_from(call.root).ok()?);
        let kind =
            root << 32 | (call.collective as u64) << 24 | (turn.rule as u64) << 16 | reduction;
        (call.chunks.is_empty() && turn.total.is_none()).then_some(Self {
            group: group.topology.id(),
            count: call.count,
            kind,
        })
    }
}

impl Repeats {
    /// Notes a call that has just run on the host by the plan that `engine` used last.
    pub fn remember(&mut self, run: &Run<'_>, turn: Turn, engine: &Engine) -> Result<()> {
        let short = run.schedule(None).common_bytes().is_some_and(|bytes| bytes <= LONGEST_BYTES);
        let (true, Some(key), Some(plan)) =
            (short, Key::of(run.group, run.call, turn), engine.plans.bookmark())
        else {
            return Ok(());
        };
        let kernel = run
            .kernel()?
            .and_then(Reduction::as_builtin)
            .map(|builtin| builtin.reduction())
            .transpose()?;
        let repeat = Repeat { key, signature: *run.signature, kernel, plan };
        match self.entries.iter().position(|entry| entry.key == key) {
            Some(index) => self.entries[index] = repeat,
            None if self.entries.len() < CAPACITY => self.entries.push(repeat),
            None => {
                self.entries[self.oldest] = repeat;
                self.oldest = (self.oldest + 1) % CAPACITY;
            }
        }
        Ok(())
    }
}

impl Group {
    /// Runs a call to its end if it is a repeat, and returns whether it was. Any failure is the group's.
    ///
    /// # Safety
    ///
    /// The pointers must be as [`Call`] says, and all earlier calls must have ended.
    #[inline(always)]
    pub unsafe fn repeat(&self, call: &Call<'_>, turn: Turn) -> bool {
        let Some(key) = Key::of(self, call, turn) else { return false };
        let Workspace { host, repeats, .. } = &mut *Workspace::borrow();
        let HostSpace { engine: Engine { plans, executor }, history, link, scratch, working } =
            host;
        let Some(repeat) = repeats.entries.iter_mut().find(|entry| entry.key == key) else {
            return false;
        };
        let Some(plan) = plans.at(repeat.plan) else { return false };
        let pageable = |driver: &dyn device::Driver| {
            [call.input, call.output]
                .iter()
                .all(|&start| driver.locate(start) == Location::Pageable)
        };
        if self.has_failed() || !self.site.driver.is_none_or(pageable) {
            return false;
        }

        let unfinished = Unfinished(self);
        repeat.signature.renumber(turn.sequence);
        let signature = &repeat.signature;
        let buffers = Buffers {
            input: call.input,
            output: call.output,
            scratch: scratch.first(plan.scratch_bytes()).as_mut_ptr(),
        };
        let memory = &mut Host::new(repeat.kernel, None, working);
        let look_up = history.add(self, signature);
        let mut watch = Watch::new(self, history, signature);
        let mut messages = Link::begin(&self.channel, signature, link);
        executor.rewind();
        let mut before = executor.position();
        let mut poll = || -> Result<bool> {
            // SAFETY: the caller vouches for its buffers, and the scratch space is the plan's size.
            if unsafe { executor.advance(plan, &buffers, &mut messages, memory)? } {
                return Ok(true);
            }
            let moved = std::mem::replace(&mut before, executor.position()) != executor.position();
            note_progress(moved);
            watch.tick(moved, messages.awaited()).map(|()| false)
        };
        let ended = wait_until(Some(&self.site.endpoint), || match poll() {
            Ok(ended) => ended.then_some(true),
            Err(error) => {
                self.fail(error.into());
                Some(false)
            }
        });
        if ended {
            messages.suspend();
        } else {
            drop(messages);
        }
        if ended
            && (look_up | link.read_lent_bytes())
            && let Err(error) = history.read_notices(self, turn.sequence)
        {
            self.fail(error.into());
        }
        std::mem::forget(unfinished);
        true
    }
}
