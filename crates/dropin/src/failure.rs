//! Why a call is not served, and how a failure reaches the program.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libmpi::{Comm, ErrorClass, Mpi, NamedOp};
use ringfold::raw::say;
use ringfold::{EngineError, ErrorKind};

use crate::report::Reason;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone)]
pub enum Stop {
    PassOn(Reason),
    Fail(Failure),
}

/// A [`Stop`] in one word, so that a call that goes on carries nothing for it.
pub struct Halt(pub Box<Stop>);

/// What a user should know about a call that is passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Hazard {
    #[error("the vendor's floating-point reductions are outside the bit contract")]
    FloatingPoint,
    #[error("a buffer is in device memory, which may crash an MPI without GPU support")]
    DevicePointer,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("the count is {0}; it must be 0 or more, and small enough for the data to fit memory")]
    Count(i64),
    #[error("this MPI has no such function; use one that has MPI 4.0")]
    Unsupported,
    #[error("the {0} buffer is null, but the call has data to move; pass its address")]
    NullBuffer(&'static str),
    #[error("the {0} buffer may not be MPI_IN_PLACE on this rank; pass its address")]
    InPlace(&'static str),
    #[error(
        "an array of counts, displacements or types is null; pass one with an entry for each rank"
    )]
    NullList,
    #[error("this rank has {own} bytes, but its place among all has {place}; make them equal")]
    Unequal { own: usize, place: usize },
    #[error("this rank sends {sent} bytes to each rank, but receives {received}; make them equal")]
    Lopsided { sent: usize, received: usize },
    #[error("the communicator has no topology; make it with MPI_Cart_create or as a graph")]
    NoTopology,
    #[error("the communicator has been revoked; shrink it, and use the result")]
    Revoked,
    #[error("the address of the request is null")]
    NullRequest,
    #[error("the collective's request {0}")]
    Request(&'static str),
    #[error("there is no root {root} among {size} ranks; choose from 0 to {}", .size - 1)]
    Root { root: i32, size: usize },
    #[error(
        "RINGFOLD_STRICT forbids passing this call on ({0}), since {1}; unset it to allow that"
    )]
    Strict(Reason, Hazard),
    #[error(
        "RINGFOLD_WATCH only watches the vendor; set RINGFOLD_RECORD to a directory, or RINGFOLD_REPORT=1"
    )]
    NothingToWatch,
    #[error("the datatype is MPI_DATATYPE_NULL; pass one that has not been freed")]
    NullDatatype,
    #[error("the datatype is not committed, or no longer exists; call MPI_Type_commit first")]
    InvalidDatatype,
    #[error("the op is MPI_OP_NULL; pass one that has not been freed")]
    NullOp,
    #[error("{op} does not suit {datatype}; use {choices}an op made by MPI_Op_create")]
    UnsuitableOp { op: NamedOp, datatype: String, choices: String },
    #[error(
        "{0} does not suit a datatype derived other than by MPI_Type_contiguous or MPI_Type_dup; \
         use a predefined one, or an op made by MPI_Op_create"
    )]
    DerivedType(NamedOp),
    /// MPI refused a call on the program's communicator, whose handler has therefore run.
    #[error(transparent)]
    Raised(libmpi::Error),
    #[error(transparent)]
    Mpi(#[from] libmpi::Error),
    #[error(transparent)]
    Engine(#[from] ringfold::Error),
    #[error("ringfold panicked, which is a bug; please report it with the message above")]
    Panic,
}

/// Turns a panic into a failure.
#[inline(always)]
pub fn contain<T, E: From<Failure>>(body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(Failure::Panic.into()))
}

/// Explains a failure of `function`, and gives it to `comm`'s error handler. If that returns, so
/// does this, with the code.
pub fn raise(mpi: &Mpi, function: &str, comm: Comm, failure: &Failure) -> c_int {
    let is_revoked = matches!(failure, Failure::Engine(_)) && mpi.is_revoked(comm);
    let failure = if is_revoked { &Failure::Revoked } else { failure };
    say(format_args!("{function}: {failure}"));
    if let Failure::Raised(libmpi::Error::Call { code, .. }) = failure {
        return *code;
    }
    let code = mpi.abi().error_code(failure.class());
    mpi.raise(comm, code);
    code
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Fail(error.into())
    }
}

impl<E: Into<Stop>> From<E> for Halt {
    #[cold]
    #[inline(never)]
    fn from(stop: E) -> Self {
        Self(Box::new(stop.into()))
    }
}

impl From<EngineError> for Failure {
    fn from(error: EngineError) -> Self {
        Self::Engine(error.into())
    }
}

impl Failure {
    fn class(&self) -> ErrorClass {
        match self {
            Self::Count(_) | Self::Unequal { .. } | Self::Lopsided { .. } => ErrorClass::Count,
            Self::NoTopology => ErrorClass::Topology,
            Self::Revoked => ErrorClass::Revoked,
            Self::Request(_) => ErrorClass::Request,
            Self::Mpi(libmpi::Error::BeyondInt(_)) => ErrorClass::Count,
            Self::Unsupported => ErrorClass::Unsupported,
            Self::NullBuffer(_) | Self::InPlace(_) => ErrorClass::Buffer,
            Self::NullList | Self::NullRequest | Self::NothingToWatch => ErrorClass::Argument,
            Self::Root { .. } => ErrorClass::Root,
            Self::NullDatatype | Self::InvalidDatatype => ErrorClass::Type,
            Self::NullOp | Self::UnsuitableOp { .. } | Self::DerivedType(_) => ErrorClass::Op,
            Self::Raised(_) | Self::Mpi(_) | Self::Strict(..) => ErrorClass::Other,
            Self::Engine(ringfold::Error::Engine(EngineError::NoMemory(_))) => ErrorClass::NoMemory,
            Self::Engine(error) => match error.kind() {
                ErrorKind::Argument | ErrorKind::Setting => ErrorClass::Argument,
                ErrorKind::Op => ErrorClass::Op,
                ErrorKind::Mismatch => ErrorClass::NotSame,
                _ => ErrorClass::Other,
            },
            Self::Panic => ErrorClass::Internal,
        }
    }
}
