//! What every part of the crate, and the drop-in, may need.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No update under these locks can be left half done, so a panic poisons nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes one line to standard error, in one piece, since all ranks of a job share that.
pub fn say(message: std::fmt::Arguments<'_>) {
    std::io::stderr().write_all(format!("ringfold: {message}\n").as_bytes()).ok();
}
