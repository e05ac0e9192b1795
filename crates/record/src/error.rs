//! What can be wrong with a record.

use std::io;
use std::path::{Path, PathBuf};

use crate::format::VERSION;

/// The result of using a record.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A problem, and the file or directory that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", .path.display())]
pub struct Error {
    /// Where.
    pub path: PathBuf,
    /// What.
    pub problem: Problem,
}

/// What is wrong with a file or directory.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a record is already there; remove it, or choose another directory")]
    Exists,
    #[error("no record is there; give a directory that RINGFOLD_RECORD named")]
    NoRecord,
    #[error("this is not a file of a ringfold record")]
    Foreign,
    #[error("its format has version {0}, and this ringfold reads up to {VERSION}; use a newer one")]
    Version(u32),
    #[error("it ends before its header does; its job was killed, or had no room to write")]
    Headless,
    #[error("it is damaged at byte {0}")]
    Damaged(u64),
    #[error("it is from rank {rank} of {ranks}, so it belongs to another record or was renamed")]
    Misplaced { rank: u32, ranks: u32 },
    #[error(
        "its job had another size, and no whole-job reduction with the same callers; use one build for both"
    )]
    Unrelated,
    #[error("its job had {ranks} ranks, but that of {} had {others}; a baseline must repeat it", .other.display())]
    Sizes { ranks: u32, other: PathBuf, others: u32 },
}

impl Error {
    pub(crate) fn new(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.into(), problem: problem.into() }
    }
}
