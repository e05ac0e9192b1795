//! The plans of a thread's latest calls.

use std::ops::Range;

use ring_core::{Collective, Plan, Rule, Schedule};

/// A solver's inner loop has few kinds of call.
const CAPACITY: usize = 16;

#[derive(Default)]
pub(crate) struct Plans {
    entries: Vec<Cached>,
    /// The entry to replace next.
    oldest: usize,
}

/// A schedule, and the last plan that it wrote.
#[derive(Default)]
pub(crate) struct Cached {
    pub windows: usize,
    key: Option<Key>,
    chunks: Vec<Range<usize>>,
    /// Which window `plan` is for.
    written: Option<usize>,
    plan: Plan,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    topology: u64,
    count: usize,
    root: usize,
    element_bytes: usize,
    collective: Collective,
    rule: Rule,
}

impl Plans {
    #[inline]
    pub fn find(&mut self, schedule: &Schedule<'_>) -> &mut Cached {
        let Schedule { topology, count, element_bytes, collective, rule, root, chunks } = *schedule;
        let key =
            Some(Key { topology: topology.id(), count, root, element_bytes, collective, rule });
        match self.entries.iter().position(|entry| entry.key == key && entry.chunks == chunks) {
            Some(index) => &mut self.entries[index],
            None => self.replace(key, schedule),
        }
    }

    fn replace(&mut self, key: Option<Key>, schedule: &Schedule<'_>) -> &mut Cached {
        if self.entries.len() < CAPACITY {
            self.entries.push(Cached::default());
        }
        let entry = &mut self.entries[self.oldest];
        self.oldest = (self.oldest + 1) % CAPACITY;
        (entry.key, entry.windows, entry.written) = (key, schedule.windows(), None);
        schedule.chunks.clone_into(&mut entry.chunks);
        entry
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
