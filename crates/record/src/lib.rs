//! Records of a job's collectives, and where two of them differ.
//!
//! A record is a directory with a file for each rank, laid out as `docs/records.md` says. A rank
//! writes through one [`Journal`] for each communicator, a [`Reader`] streams a file back, and
//! [`diff`] compares two records.

mod data;
pub mod diff;
mod digest;
mod error;
mod format;
mod journal;
mod operation;
mod reader;
mod sink;
mod stack;
mod values;
mod writer;

pub use data::Data;
pub use digest::Digest;
pub use error::{Error, Problem, Result};
pub use format::{Entry, Header, Origin, Site};
pub use journal::Journal;
pub use operation::Operation;
pub use reader::{Call, Reader};
use ring_core::lock;
pub use stack::{Lines, Stack};
pub use values::{Gap, Number, Values};
