//! The plans of a thread's latest calls.

use std::ops::Range;

use ring_core::{Plan, Schedule};

/// A solver's inner loop has few kinds of call.
const CAPACITY: usize = 16;

#[derive(Default)]
pub(crate) struct Plans {
    entries: Vec<Cached>,
    /// The entry used last.
    latest: usize,
    /// The entry to replace next.
    oldest: usize,
}

/// A schedule, and the last plan that it wrote.
#[derive(Default)]
pub(crate) struct Cached {
    pub windows: usize,
    key: Key,
    /// How many schedules the entry has held.
    generation: u64,
    chunks: Vec<Range<usize>>,
    /// Which window `plan` is for.
    written: Option<usize>,
    plan: Plan,
}

/// All of a schedule but its chunks, packed so that it compares in a few instructions.
type Key = [u64; 4];

/// Finds a plan again, for as long as it is kept.
#[derive(Clone, Copy)]
pub(crate) struct Bookmark {
    index: usize,
    generation: u64,
}

impl Plans {
    #[inline]
    pub fn find(&mut self, schedule: &Schedule<'_>) -> &mut Cached {
        let Schedule { topology, count, element_bytes, collective, rule, root, chunks } = *schedule;
        let kind = (root as u64) << 16 | (collective as u64) << 8 | rule as u64;
        let key = [count as u64, topology.id(), element_bytes as u64, kind];
        let matches = |entry: &Cached| entry.key == key && entry.chunks == chunks;
        if !self.entries.get(self.latest).is_some_and(matches) {
            self.latest = self
                .entries
                .iter()
                .position(matches)
                .unwrap_or_else(|| self.replace(key, schedule));
        }
        &mut self.entries[self.latest]
    }

    /// For the schedule found last, if it has only one plan.
    pub fn bookmark(&self) -> Option<Bookmark> {
        let entry = self.entries.get(self.latest).filter(|entry| entry.windows == 1)?;
        Some(Bookmark { index: self.latest, generation: entry.generation })
    }

    #[inline]
    pub fn at(&self, Bookmark { index, generation }: Bookmark) -> Option<&Plan> {
        self.entries
            .get(index)
            .filter(|entry| entry.generation == generation)
            .map(|entry| &entry.plan)
    }

    #[cold]
    fn replace(&mut self, key: Key, schedule: &Schedule<'_>) -> usize {
        if self.entries.len() < CAPACITY {
            self.entries.push(Cached::default());
        }
        let index = self.oldest;
        let entry = &mut self.entries[index];
        self.oldest = (index + 1) % CAPACITY;
        (entry.key, entry.windows, entry.written) = (key, schedule.windows(), None);
        entry.generation += 1;
        schedule.chunks.clone_into(&mut entry.chunks);
        index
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
