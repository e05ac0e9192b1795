//! Where the drop-in is installed.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub const DROP_IN: &str = "libringfold_mpi.so";

/// The `lib` of an installed prefix, or the executable's own directory in a build tree.
pub fn directory() -> Result<PathBuf> {
    let executable = env::current_exe().context("cannot find the ringfold executable")?;
    let (lib, bin) = executable
        .parent()
        .map(|bin| (bin.with_file_name("lib"), bin.to_owned()))
        .context("the ringfold executable has no directory")?;
    [&lib, &bin].into_iter().find(|place| place.join(DROP_IN).is_file()).cloned().with_context(
        || {
            format!(
                "{DROP_IN} is in neither {} nor {}; `cargo install` leaves it out, so \
                 use bin/ringfold from ringfold's tarball, or run `scripts/install PREFIX` in a \
                 checkout and use PREFIX/bin/ringfold",
                lib.display(),
                bin.display()
            )
        },
    )
}
