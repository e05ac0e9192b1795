//! What can go wrong in the engine.

use std::fmt;

use crate::{Op, Rank, Signature, Type};

/// The engine's result.
pub type Result<T> = std::result::Result<T, Error>;

/// A refused or failed collective.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An op that has no meaning on a type.
    #[error("the op {op} does not suit the type {element}; use one of {}", ops_of(*.element))]
    UnsuitableOp {
        /// The type of the elements.
        element: Type,
        /// The op that was asked for.
        op: Op,
    },

    /// A type that has no exact sum.
    #[error(
        "an exact total, or the rule exact, cannot sum {0}; use f16, bf16, f32, f64, c32 or c64"
    )]
    NotExact(String),

    /// A custom reduction reported a failure.
    #[error("the custom op failed: {0}")]
    CustomOp(String),

    /// So many bytes could not be had for the operands of a custom reduction.
    #[error("no memory for {0} bytes of scratch space; use a datatype with smaller elements")]
    NoMemory(usize),

    /// Two ranks made different calls.
    #[error(
        "ranks disagree: this rank's call is {ours}, but rank {peer}'s is {theirs}; \
         every rank must make the same calls in the same order"
    )]
    Mismatch {
        /// The other rank.
        peer: Rank,
        /// This rank's call.
        ours: Signature,
        /// The other rank's call.
        theirs: Signature,
    },

    /// Two ranks have different counts for the data between them.
    #[error(
        "ranks disagree: rank {peer} sent {got} bytes where this rank expected {expected}; \
         both must give the same counts"
    )]
    Length {
        /// The sender.
        peer: Rank,
        /// What this rank's counts call for.
        expected: usize,
        /// What came.
        got: usize,
    },

    /// A rank that this one depends on will never answer.
    #[error("rank {peer} failed or left while this rank still needed it; look for its error")]
    PeerGone {
        /// The other rank.
        peer: Rank,
    },

    /// A wait lasted longer than allowed.
    #[error(
        "waited {seconds} s for rank {peer} in call {call}; \
         see what that rank is doing, or raise RINGFOLD_TIMEOUT"
    )]
    Timeout {
        /// This rank's call.
        call: Signature,
        /// The rank that it was waiting for.
        peer: Rank,
        /// For how long.
        seconds: u64,
    },

    /// This rank gave up on the communicator.
    #[error("the communicator was aborted; make a new one")]
    Aborted,

    /// A GPU or its driver failed, or is missing.
    #[error("the GPU failed: {0}")]
    Device(String),

    /// Messages could not be moved.
    #[error("the transport failed: {0}")]
    Transport(String),

    /// A message did not match its checksum.
    #[error("{0}; check those hosts and the network between them")]
    Corrupt(Box<Corruption>),
}

/// Where a message was corrupted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Corruption {
    /// The receiver's call that failed for it, if it was in one.
    pub call: Option<Signature>,
    /// Absent if the message could have come from any rank.
    pub sender: Option<Site>,
    /// The rank that found it.
    pub receiver: Site,
}

/// One end of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its rank in the job, rather than in a communicator.
    pub rank: Rank,
    /// The name of its host.
    pub host: String,
}

impl From<Corruption> for Error {
    fn from(corruption: Corruption) -> Self {
        Self::Corrupt(Box::new(corruption))
    }
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { call, sender, receiver } = self;
        f.write_str("wrong checksum")?;
        call.iter().try_for_each(|call| write!(f, " in call {call}"))?;
        let sender = sender.as_ref().map_or("an unknown rank".into(), Site::to_string);
        write!(f, ": a message from {sender} to {receiver} was corrupted")
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} on {}", self.rank, self.host)
    }
}

fn ops_of(element: Type) -> String {
    let suitable = Op::ALL.iter().filter(|op| op.suits(element));
    suitable.map(Op::to_string).collect::<Vec<_>>().join(", ")
}
