//! What the drop-in tells the user: messages, and the tally behind `RINGFOLD_REPORT`.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use libmpi::Mpi;
use ringfold::{Settings, Sharing};

use crate::lock;

/// The C name of an MPI function, which stands for all its bindings.
pub type Function = &'static str;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Served,
    PassedOn(Reason),
    Failed,
}

/// Why a call goes to the next library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NonBlocking,
    Persistent,
    Intercommunicator,
    OtherJob,
    Unseen,
    NoCommunicator,
    Starting,
    Finalizing,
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

/// Writes a line to stderr in one piece, so that ranks do not interleave, and never panics.
pub fn say(message: fmt::Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("ringfold: {message}\n").as_bytes());
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Served => f.write_str("served"),
            Self::PassedOn(reason) => write!(f, "passed on ({reason})"),
            Self::Failed => f.write_str("failed"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NonBlocking => "non-blocking",
            Self::Persistent => "persistent",
            Self::Intercommunicator => "intercommunicator",
            Self::OtherJob => "ranks of another job",
            Self::Unseen => "a communicator that no standard function made",
            Self::Starting => "MPI is starting",
            Self::NoCommunicator => "no such communicator",
            Self::Finalizing => "MPI is shutting down",
            Self::Watching => "watching the vendor",
        })
    }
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
