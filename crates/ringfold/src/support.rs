//! What every part of the crate, and the drop-in, may need.

use std::io::Write;

pub use ring_core::lock;

/// Writes one line to standard error, in one piece, since all ranks of a job share that.
pub fn say(message: std::fmt::Arguments<'_>) {
    std::io::stderr().write_all(format!("ringfold: {message}\n").as_bytes()).ok();
}
