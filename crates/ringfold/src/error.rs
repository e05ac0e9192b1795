//! What can go wrong.

use cartesian::GridError;
use ring_core::Rank;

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

    /// A number of threads that cannot be ranks.
    #[error("cannot run {0} ranks as threads; choose from 1 to {max}", max = crate::MAX_THREADS)]
    Threads(usize),

    /// A setting whose value cannot be used.
    #[error("{name}: {problem}")]
    Setting {
        /// The environment variable.
        name: String,
        /// What is wrong, and the cure.
        problem: String,
    },

    /// Ranks of one job with different settings.
    #[error("rank {rank} has other settings than rank 0 ({detail}); give all ranks the same")]
    SettingsDiffer {
        /// The first such rank that this one knows of.
        rank: Rank,
        /// Both sides, as far as this rank knows them.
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
    /// Messages could not be moved, or a peer has gone.
    Transport,
    /// A GPU or its driver.
    Device,
}

impl Error {
    /// Its broad cause.
    pub fn kind(&self) -> ErrorKind {
        use ring_core::Error as Engine;
        match self {
            Self::Engine(Engine::UnsuitableOp { .. } | Engine::CustomOp(_)) => ErrorKind::Op,
            Self::Engine(Engine::Mismatch { .. } | Engine::Length { .. }) => ErrorKind::Mismatch,
            Self::Engine(Engine::Device(_)) => ErrorKind::Device,
            Self::Engine(_) | Self::Mpi(_) => ErrorKind::Transport,
            Self::Setting { .. } | Self::SettingsDiffer { .. } => ErrorKind::Setting,
            Self::Grid(_)
            | Self::Length { .. }
            | Self::PartialElement { .. }
            | Self::TooLong { .. }
            | Self::Threads(_) => ErrorKind::Argument,
        }
    }
}
