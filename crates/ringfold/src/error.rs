//! What can go wrong.

use cartesian::{GridError, PartitionError};
use ring_core::{Collective, Rank, Transit};

/// The most ranks that can be threads.
pub const MAX_THREADS: usize = 1024;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that was refused, with no buffer touched, or that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The engine refused an op, or a collective failed.
    #[error(transparent)]
    Engine(#[from] ring_core::Error),

    /// A grid or axes that do not fit.
    #[error(transparent)]
    Grid(#[from] GridError),

    /// A partition or a halo that cannot be.
    #[error(transparent)]
    Partition(#[from] PartitionError),

    /// An MPI call failed during set-up.
    #[error(transparent)]
    Mpi(#[from] libmpi::Error),

    /// A buffer of the wrong length.
    #[error("the {buffer} has length {len}, but {because} {needed}; make them equal")]
    Length {
        /// Which argument.
        buffer: &'static str,
        /// Its length.
        len: usize,
        /// What determines the right length, such as "the input has".
        because: &'static str,
        /// The right length.
        needed: usize,
    },

    /// Bytes that are not whole elements.
    #[error("{bytes} bytes are not whole elements of {element_bytes} bytes; pass a multiple")]
    PartialElement {
        /// The length of the buffer.
        bytes: usize,
        /// The size of an element.
        element_bytes: usize,
    },

    /// A vector that no memory could hold.
    #[error("{count} elements of {element_bytes} bytes exceed the address space; check the count")]
    TooLong {
        /// The number of elements.
        count: usize,
        /// The size of each.
        element_bytes: usize,
    },

    /// A root that is no member.
    #[error("there is no root {root} among {size} ranks; choose from 0 to {}", .size - 1)]
    Root {
        /// What was asked for.
        root: Rank,
        /// The number of ranks.
        size: usize,
    },

    /// A rank that is no member.
    #[error("there is no rank {rank} among {size} ranks; number them from 0 to {}", .size - 1)]
    Rank {
        /// What was given.
        rank: Rank,
        /// The number of ranks.
        size: usize,
    },

    /// Arguments that do not go with the collective.
    #[error("a call of {collective} {problem}")]
    Arguments {
        /// The collective.
        collective: Collective,
        /// What it needs.
        problem: &'static str,
    },

    /// Buffers or a communicator that do not go with a [`Transfer`](crate::Transfer).
    #[error("a call of {transit} {problem}")]
    Transfer {
        /// What it does.
        transit: Transit,
        /// What it needs.
        problem: &'static str,
    },

    /// Ranks asked for different grids, or axes of one.
    #[error(
        "ranks disagree: this rank asked for {ours}, but rank {peer} for {theirs}; all must give the same"
    )]
    AxesDiffer {
        /// The first such rank.
        peer: Rank,
        /// What this rank asked for.
        ours: String,
        /// What that one did.
        theirs: String,
    },

    /// This rank panicked in the middle of a call, or while it held the communicator.
    #[error("a panic left the communicator out of step with its peers; make a new one")]
    Panicked,

    /// A number of threads that cannot be ranks.
    #[error("cannot run {0} ranks as threads; choose from 1 to {MAX_THREADS}")]
    Threads(usize),

    /// A call that cannot be put in a stream.
    #[error("a stream-ordered call {0}")]
    Enqueue(&'static str),

    /// A setting whose value cannot be used.
    #[error("{name}: {problem}")]
    Setting {
        /// The environment variable.
        name: String,
        /// What is wrong, and the cure.
        problem: String,
    },

    /// Some rank has not come to a set-up.
    #[error("set-up has waited {seconds} s for the other ranks; {advice}")]
    Absent {
        /// For how long.
        seconds: u64,
        /// The likely cause, and its cure.
        advice: &'static str,
    },

    /// Ranks of one job with different settings.
    #[error("rank {rank} has other settings than rank 0 ({detail}); give all ranks the same")]
    SettingsDiffer {
        /// The first such rank.
        rank: Rank,
        /// Its settings and rank 0's.
        detail: String,
    },
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A buffer, a count, a grid or axes.
    Argument,
    /// An op that does not suit the type, or a custom op that failed.
    Op,
    /// The settings.
    Setting,
    /// Ranks made different calls.
    Mismatch,
    /// Messages could not be moved or were corrupted, or a peer has gone.
    Transport,
    /// A GPU or its driver.
    Device,
    /// A wait outlasted `RINGFOLD_TIMEOUT`.
    Timeout,
    /// This rank aborted the communicator, or panicked.
    Aborted,
}

impl From<ring_core::fault::Fault> for Error {
    fn from(fault: ring_core::fault::Fault) -> Self {
        Self::Engine(fault.into())
    }
}

impl From<record::Error> for Error {
    fn from(error: record::Error) -> Self {
        Self::Setting { name: "RINGFOLD_RECORD".into(), problem: error.to_string() }
    }
}

impl Error {
    /// Refuses a `buffer` whose length is not the one `needed`.
    pub(crate) fn unless_equal(
        buffer: &'static str,
        len: usize,
        because: &'static str,
        needed: usize,
    ) -> Result<()> {
        if len == needed { Ok(()) } else { Err(Self::Length { buffer, len, because, needed }) }
    }

    /// Its broad cause.
    pub fn kind(&self) -> ErrorKind {
        use ring_core::Error as Engine;
        match self {
            Self::Engine(
                Engine::UnsuitableOp { .. }
                | Engine::NotExact(_)
                | Engine::CustomOp(_)
                | Engine::NoMemory(_),
            ) => ErrorKind::Op,
            Self::Engine(Engine::Mismatch { .. } | Engine::Length { .. }) => ErrorKind::Mismatch,
            Self::Engine(Engine::Device(_)) => ErrorKind::Device,
            Self::AxesDiffer { .. } => ErrorKind::Mismatch,
            Self::Engine(Engine::Timeout { .. }) | Self::Absent { .. } => ErrorKind::Timeout,
            Self::Engine(Engine::Aborted) | Self::Panicked => ErrorKind::Aborted,
            Self::Engine(_) | Self::Mpi(_) => ErrorKind::Transport,
            Self::Setting { .. } | Self::SettingsDiffer { .. } => ErrorKind::Setting,
            Self::Grid(_)
            | Self::Partition(_)
            | Self::Transfer { .. }
            | Self::Length { .. }
            | Self::PartialElement { .. }
            | Self::TooLong { .. }
            | Self::Root { .. }
            | Self::Rank { .. }
            | Self::Arguments { .. }
            | Self::Enqueue(_)
            | Self::Threads(_) => ErrorKind::Argument,
        }
    }
}
