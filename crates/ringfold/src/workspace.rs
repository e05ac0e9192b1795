//! Running a call: its plan, its scratch space and its messages in flight.
//!
//! All of that belongs to the calling thread, not to the communicator, so a repeated call allocates
//! nothing and a thousand communicators need no more memory than one.

use std::cell::Cell;
use std::ops::Range;

use ring_core::{
    AlignedBytes, Buffers, Collective, Executor, Host, Plan, Reduction, Rule, Schedule, Signature,
};
use transport::{Link, LinkState, Waiting};

use crate::site::THREADED_BYTES;
use crate::{Communicator, Result};

/// A collective with checked arguments.
pub(crate) struct Call<'a> {
    pub collective: Collective,
    pub reduction: Option<Reduction<'a>>,
    pub element_bytes: usize,
    /// The elements in the whole vector.
    pub count: usize,
    /// Each rank's share of them, if it has one.
    pub counts: &'a [usize],
    pub input: *const u8,
    pub output: *mut u8,
}

#[derive(Default)]
struct Workspace {
    plans: Plans,
    chunks: Vec<Range<usize>>,
    executor: Executor,
    link: LinkState,
    scratch: AlignedBytes,
    working: AlignedBytes,
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Communicator {
    /// Runs a call to its end.
    ///
    /// # Safety
    ///
    /// Its pointers must be valid for what its collective and counts imply.
    #[inline]
    pub(crate) unsafe fn run(&mut self, call: &Call<'_>) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        // Exit handlers still make calls when the thread's own storage is gone.
        let mut workspace = WORKSPACE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        // SAFETY: the caller's promise.
        let outcome = unsafe { workspace.run(self, call) };
        WORKSPACE.try_with(|kept| kept.set(Some(workspace))).ok();
        self.calls = self.calls.wrapping_add(1);
        outcome.map_err(|error| {
            self.channel.retire();
            self.failure.insert(error.into()).clone()
        })
    }
}

impl Workspace {
    #[inline]
    unsafe fn run(&mut self, comm: &Communicator, call: &Call<'_>) -> ring_core::Result<()> {
        let Call { collective, reduction, element_bytes, count, input, output, .. } = *call;
        self.chunks.clear();
        self.chunks.extend(call.counts.iter().scan(0, |start, &count| {
            *start += count;
            Some(*start - count..*start)
        }));
        let threaded = comm.threaded.as_deref().filter(|_| count * element_bytes >= THREADED_BYTES);
        let helpers = threaded.and_then(|_| comm.site.helpers());
        let schedule = Schedule {
            topology: threaded.unwrap_or(&comm.topology),
            rule: reduction.map_or(Rule::Ordered, |reduction| reduction.rule(comm.rule())),
            chunks: &self.chunks,
            collective,
            element_bytes,
            count,
        };
        let signature = Signature::new(comm.calls, &schedule, reduction);
        let cached = self.plans.find(comm.id, &schedule);
        let memory = &mut Host::new(reduction, helpers, &mut self.working);
        self.link.begin(&comm.channel);
        let mut link = Link::new(&comm.channel, &signature, &mut self.link);

        for window in 0..cached.windows {
            let plan = cached.plan(&schedule, window);
            let scratch = self.scratch.first(plan.scratch_bytes()).as_mut_ptr();
            let buffers = Buffers { input, output, scratch };
            self.executor.rewind();
            let (mut waiting, mut stuck_at) = (Waiting::default(), self.executor.position());
            // SAFETY: the caller vouches for its buffers, and the scratch space is the plan's size.
            while !unsafe { self.executor.advance(plan, &buffers, &mut link, memory)? } {
                if self.executor.position() != stuck_at {
                    (waiting, stuck_at) = (Waiting::default(), self.executor.position());
                }
                waiting.pause(&comm.site.endpoint)?;
            }
        }
        link.suspend();
        Ok(())
    }
}

/// The plans of a thread's latest calls.
#[derive(Default)]
struct Plans {
    entries: Vec<Cached>,
    /// The entry to replace next.
    oldest: usize,
}

#[derive(Default)]
struct Cached {
    key: Option<Key>,
    chunks: Vec<Range<usize>>,
    windows: usize,
    /// Which window `plan` is for.
    written: Option<usize>,
    plan: Plan,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    count: usize,
    communicator: u64,
    element_bytes: usize,
    collective: Collective,
    rule: Rule,
}

impl Plans {
    /// A solver's inner loop has few kinds of call.
    const CAPACITY: usize = 16;

    #[inline]
    fn find(&mut self, communicator: u64, schedule: &Schedule<'_>) -> &mut Cached {
        let Schedule { count, element_bytes, collective, rule, chunks, .. } = *schedule;
        let key = Some(Key { count, communicator, element_bytes, collective, rule });
        match self.entries.iter().position(|entry| entry.key == key && entry.chunks == chunks) {
            Some(index) => &mut self.entries[index],
            None => self.replace(key, schedule),
        }
    }

    fn replace(&mut self, key: Option<Key>, schedule: &Schedule<'_>) -> &mut Cached {
        if self.entries.len() < Self::CAPACITY {
            self.entries.push(Cached::default());
        }
        let entry = &mut self.entries[self.oldest];
        self.oldest = (self.oldest + 1) % Self::CAPACITY;
        (entry.key, entry.windows, entry.written) = (key, schedule.windows(), None);
        schedule.chunks.clone_into(&mut entry.chunks);
        entry
    }
}

impl Cached {
    #[inline]
    fn plan(&mut self, schedule: &Schedule<'_>, window: usize) -> &Plan {
        if self.written.replace(window) != Some(window) {
            schedule.write(window, &mut self.plan);
        }
        &self.plan
    }
}
