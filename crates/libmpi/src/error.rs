//! What can go wrong in binding or calling MPI.

/// The result of an MPI call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to bind or call MPI.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An MPI function returned an error code.
    #[error("{function} failed with code {code}: {text}")]
    Call {
        /// The function's name.
        function: &'static str,
        /// What it returned.
        code: i32,
        /// MPI's description of the code.
        text: String,
    },
    /// The process holds no MPI library.
    #[error("no MPI library is loaded; link the program to one, or name one to open")]
    NotLoaded,
    /// The dynamic linker refused a library, for the reason given.
    #[error("cannot load the MPI library: {0}")]
    Open(String),
    /// The library lacks the named part of MPI 3.0.
    #[error("the MPI library has no {0}; use one that implements MPI 3.0 or later")]
    MissingSymbol(&'static str),
    /// The library, whose version is given, has none of the three known ABIs.
    #[error("the ABI of {0:?} is unknown; use Open MPI, an MPICH derivative or the standard ABI")]
    UnknownAbi(String),
    /// A datatype was made in a way that MPI 5.0 does not know.
    #[error("a datatype has the unknown combiner {0}; make it with MPI's standard constructors")]
    UnknownConstructor(i32),
    /// A large count, for a library that has only the ordinary form of the function.
    #[error(
        "this MPI takes no count or displacement of {0} in this call; use one that has MPI 4.0"
    )]
    BeyondInt(i64),
    /// A number does not fit the `int` that MPI takes.
    #[error("a {what} of {value} is beyond MPI's limit of {}", i32::MAX)]
    TooLarge {
        /// What the number measures.
        what: &'static str,
        /// The number.
        value: usize,
    },
}

/// The standard's error classes, as far as ringfold raises them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// `MPI_ERR_BUFFER`
    Buffer,
    /// `MPI_ERR_COUNT`
    Count,
    /// `MPI_ERR_TYPE`
    Type,
    /// `MPI_ERR_ROOT`
    Root,
    /// `MPI_ERR_OP`
    Op,
    /// `MPI_ERR_REQUEST`
    Request,
    /// `MPI_ERR_TOPOLOGY`
    Topology,
    /// `MPI_ERR_IN_STATUS`
    InStatus,
    /// `MPI_ERR_PENDING`
    Pending,
    /// `MPI_ERR_ARG`
    Argument,
    /// `MPI_ERR_OTHER`
    Other,
    /// `MPI_ERR_INTERN`
    Internal,
    /// `MPI_ERR_NO_MEM`
    NoMemory,
    /// `MPI_ERR_NOT_SAME`
    NotSame,
    /// `MPI_ERR_UNSUPPORTED_OPERATION`
    Unsupported,
    /// `MPIX_ERR_REVOKED`, or `MPI_ERR_OTHER` in an ABI that lacks it
    Revoked,
}
