//! An error in one word, for the executor and its links.
//!
//! Results then travel in registers, and the code that passes one on takes a few bytes. A long call runs
//! with cold caches, where that shows.

use crate::Error;

/// The result of a step of a call.
pub type Result<T> = std::result::Result<T, Fault>;

/// A boxed [`Error`].
#[derive(Debug, PartialEq)]
pub struct Fault(Box<Error>);

impl From<Error> for Fault {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self(Box::new(error))
    }
}

impl From<Fault> for Error {
    #[cold]
    #[inline(never)]
    fn from(fault: Fault) -> Self {
        *fault.0
    }
}
