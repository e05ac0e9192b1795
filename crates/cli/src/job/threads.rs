//! Ranks as threads of this process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Once};
use std::{panic, process, thread};

use anyhow::{Error, Result};
use ringfold::Communicator;

use super::{Job, Team, Work};

pub fn run(job: &Job, work: &impl Work) -> Result<bool> {
    let mut communicators = Communicator::threads(job.ranks, &job.settings)?;
    let slots = (0..job.ranks).map(|_| Mutex::default()).collect();
    let shared = &Shared { arrivals: AtomicUsize::new(0), slots };

    // A rank that unwound would leave the others at a barrier.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(crate::ERROR.into());
    }));

    Ok(thread::scope(|scope| {
        let start = |(rank, communicator)| {
            let body = move || {
                job.link(communicator, "threads")
                    .and_then(|link| work.on_rank(&ThreadRank { rank, shared }, link))
                    .unwrap_or_else(|error| abort(rank, error))
            };
            let thread = thread::Builder::new().name(format!("rank {rank}"));
            thread.spawn_scoped(scope, body).unwrap_or_else(|error| abort(rank, error.into()))
        };
        let threads: Vec<_> = communicators.iter_mut().enumerate().map(start).collect();
        threads.into_iter().all(|thread| thread.join().unwrap_or(false))
    }))
}

/// Ends the process with the first error of any rank.
fn abort(rank: usize, error: Error) -> ! {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| crate::complain(&error.context(format!("rank {rank}"))));
    process::exit(crate::ERROR.into())
}

struct Shared {
    /// Arrivals at all barriers so far.
    arrivals: AtomicUsize,
    slots: Vec<Mutex<Vec<u8>>>,
}

struct ThreadRank<'a> {
    rank: usize,
    shared: &'a Shared,
}

impl Team for ThreadRank<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    /// Polls, because waking from `std::sync::Barrier` takes longer than a short all-reduce.
    fn barrier(&self) -> Result<()> {
        let Shared { arrivals, slots } = self.shared;
        let everyone = (arrivals.fetch_add(1, Ordering::AcqRel) + 1).next_multiple_of(slots.len());
        while arrivals.load(Ordering::Acquire) < everyone {
            thread::yield_now();
        }
        Ok(())
    }

    fn gather_bytes(&self, own: &[u8]) -> Result<Vec<u8>> {
        let slot = |rank: usize| self.shared.slots[rank].lock().expect("a panic ends the process");
        own.clone_into(&mut slot(self.rank));
        self.barrier()?;
        let mut all = Vec::new();
        (0..self.shared.slots.len()).for_each(|rank| all.extend_from_slice(&slot(rank)));
        self.barrier()?;
        Ok(all)
    }
}
