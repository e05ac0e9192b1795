//! The plans of a thread's latest calls.

use std::ops::Range;

use ring_core::{Builtin, Plan, Reduction, Result, Rule, Schedule, Signature, Topology};

use crate::Call;

/// A solver's inner loop has few kinds of call.
const CAPACITY: usize = 16;
/// A longer call gains nothing as a repeat, and may need terms for its GPUs or threads.
const LONGEST_REPEAT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Plans {
    entries: Vec<Cached>,
    /// The entry used last.
    latest: usize,
    /// The entry to replace next.
    oldest: usize,
}

/// A call that has passed its checks, and the last plan that its schedule wrote.
#[derive(Default)]
pub(crate) struct Cached {
    pub windows: usize,
    key: Key,
    chunks: Vec<Range<usize>>,
    /// Which window `plan` is for.
    written: Option<usize>,
    plan: Plan,
    repeat: Option<Repeat>,
}

/// With its plan, all that it takes to make a short call again on host buffers.
pub(crate) struct Repeat {
    pub signature: Signature,
    pub kernel: Option<Reduction<'static>>,
}

/// All of a call but its buffers and its chunks, packed so that it compares in a few instructions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key {
    count: usize,
    topology: u64,
    root: usize,
    /// The collective, the rule, and the type and op or else the size of a custom op's element.
    kind: usize,
}

impl Plans {
    /// The entry of a checked call with this `schedule`.
    #[inline]
    pub fn find(&mut self, call: &Call<'_>, schedule: &Schedule<'_>) -> Result<&mut Cached> {
        let key = Key::of(schedule.topology, call, schedule.rule);
        if !self.select(|entry| entry.key == key && entry.chunks == call.chunks) {
            self.replace(key, call, schedule)?;
        }
        Ok(&mut self.entries[self.latest])
    }

    /// What an earlier call has left, if this one is the same and can be repeated.
    #[inline(always)]
    pub fn repeat(
        &mut self,
        topology: &Topology,
        call: &Call<'_>,
        rule: Rule,
    ) -> Option<(&mut Repeat, &Plan)> {
        let key = Key::of(topology, call, rule);
        if !call.chunks.is_empty()
            || !self.select(|entry| entry.key == key && entry.repeat.is_some())
        {
            return None;
        }
        let Cached { repeat, plan, .. } = &mut self.entries[self.latest];
        repeat.as_mut().map(|repeat| (repeat, &*plan))
    }

    /// Makes a `wanted` entry the latest, if there is one.
    #[inline(always)]
    fn select(&mut self, wanted: impl Fn(&Cached) -> bool) -> bool {
        self.entries.get(self.latest).is_some_and(&wanted)
            || self.entries.iter().position(wanted).map(|index| self.latest = index).is_some()
    }

    #[cold]
    fn replace(&mut self, key: Key, call: &Call<'_>, schedule: &Schedule<'_>) -> Result<()> {
        let (windows, repeat) = (schedule.windows(), Repeat::of(call, schedule)?);
        if self.entries.len() < CAPACITY {
            self.entries.push(Cached::default());
        }
        (self.latest, self.oldest) = (self.oldest, (self.oldest + 1) % CAPACITY);
        let entry = &mut self.entries[self.latest];
        (entry.key, entry.windows, entry.written) = (key, windows, None);
        entry.repeat = repeat.filter(|_| windows == 1);
        schedule.chunks.clone_into(&mut entry.chunks);
        entry.plan(schedule, 0);
        Ok(())
    }
}

impl Cached {
    #[inline]
    pub fn plan(&mut self, schedule: &Schedule<'_>, window: usize) -> &Plan {
        if self.written.replace(window) != Some(window) {
            schedule.write(window, &mut self.plan);
        }
        &self.plan
    }
}

impl Repeat {
    /// Calls with listed chunks or a custom op have none.
    fn of(call: &Call<'_>, schedule: &Schedule<'_>) -> Result<Option<Self>> {
        let builtin = call.reduction.and_then(Reduction::as_builtin);
        let short = schedule.common_bytes().is_some_and(|bytes| bytes <= LONGEST_REPEAT_BYTES);
        if !short || !call.chunks.is_empty() || builtin.is_some() != call.reduction.is_some() {
            return Ok(None);
        }
        let kernel =
            builtin.map(|builtin| builtin.reduction()?.under(schedule.rule)).transpose()?;
        Ok(Some(Self { signature: Signature::new(0, schedule, call.reduction), kernel }))
    }
}

impl Key {
    #[inline(always)]
    fn of(topology: &Topology, call: &Call<'_>, rule: Rule) -> Self {
        let reduction = match &call.reduction {
            Some(reduction) => match reduction.as_builtin() {
                Some(Builtin { element, op, .. }) => {
                    1 << 15 | (element as usize) << 8 | op as usize
                }
                None => 1 << 16 | reduction.element_bytes() << 17,
            },
            None => 0,
        };
        let kind = reduction << 14 | (call.collective as usize) << 4 | rule as usize;
        Self { count: call.count, topology: topology.id(), root: call.root, kind }
    }
}
