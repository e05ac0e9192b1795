//! The tally behind `RINGFOLD_REPORT`.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use libmpi::Mpi;
use ringfold::raw::{lock, say};
use ringfold::{Settings, Sharing};

/// The C name of an MPI function, which stands for all its bindings.
pub type Function = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Outcome {
    #[error("served")]
    Served,
    #[error("passed on ({0})")]
    PassedOn(Reason),
    #[error("failed")]
    Failed,
}

/// Why a call goes to the next library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
    #[error("non-blocking")]
    NonBlocking,
    #[error("persistent")]
    Persistent,
    #[error("intercommunicator")]
    Intercommunicator,
    #[error("ranks of another job")]
    OtherJob,
    #[error("a communicator that no standard function made")]
    Unseen,
    #[error("no such communicator")]
    NoCommunicator,
    #[error("MPI is starting")]
    Starting,
    #[error("MPI is shutting down")]
    Finalizing,
    #[error("watching the vendor")]
    Watching,
}

/// One process's count of calls.
pub struct Report {
    heading: String,
    world_rank: OnceLock<usize>,
    sharing: OnceLock<Sharing>,
    /// A forked child inherits the counts, and must not print them again.
    process_id: u32,
    calls: Mutex<BTreeMap<(Function, Outcome), u64>>,
}

impl Report {
    pub fn new(mpi: &Mpi, settings: &Settings) -> Self {
        let Settings { rule, transport, .. } = settings;
        Self {
            heading: format!("rule {rule}, transport {transport}, under {}", mpi.version()),
            world_rank: OnceLock::new(),
            sharing: OnceLock::new(),
            process_id: std::process::id(),
            calls: Mutex::default(),
        }
    }

    pub fn set_world_rank(&self, rank: usize) {
        self.world_rank.get_or_init(|| rank);
    }

    pub fn set_sharing(&self, sharing: &Sharing) {
        self.sharing.get_or_init(|| sharing.clone());
    }

    #[cold]
    pub fn count(&self, function: Function, outcome: Outcome) {
        *lock(&self.calls).entry((function, outcome)).or_default() += 1;
    }

    /// Rank 0 speaks for the job. Other ranks speak only if one of their calls was not served,
    /// or for a node that lacks shared memory.
    pub fn print(&self) {
        if std::process::id() != self.process_id {
            return;
        }
        let (calls, rank) = (lock(&self.calls), self.world_rank.get());
        let who =
            rank.map_or(format!("process {}", self.process_id), |rank| format!("rank {rank}"));
        let leads = rank.is_none_or(|&rank| rank == 0);
        if leads {
            say(format_args!("{who}: {}", self.heading));
        }
        if let Some(sharing) = self.sharing.get().filter(|sharing| leads || sharing.is_noteworthy) {
            say(format_args!("{who}: {sharing}"));
        }
        if !leads && calls.keys().all(|&(_, outcome)| outcome == Outcome::Served) {
            return;
        }
        for ((function, outcome), count) in calls.iter() {
            say(format_args!("{who}: {function}: {count} {outcome}"));
        }
        if calls.is_empty() {
            say(format_args!("{who}: no collective reached ringfold"));
        }
    }
}
