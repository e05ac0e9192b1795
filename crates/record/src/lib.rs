//! Records of a job's collectives, and where two of them differ.
//!
//! A record is a directory with a file for each rank, laid out as `docs/records.md` says. A rank
//! writes through one [`Journal`] for each communicator, a [`Reader`] streams a file back, and
//! [`diff`] compares two records.

mod caller;
pub mod diff;
mod digest;
mod error;
mod format;
mod journal;
mod reader;
mod writer;

pub use digest::Digest;
pub use error::{Error, Problem, Result};
pub use format::{Entry, Header, Site};
pub use journal::Journal;
pub use reader::{Call, Reader};
use ring_core::lock;
