//! `ringfold run`: becomes a program, with the drop-in preloaded.

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use libmpi::{Launch, StaticMpi};
use ringfold::Settings;

use crate::drop_in::{self, DROP_IN};
use crate::options::Overrides;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    overrides: Overrides,
    /// At the end, list the calls, bytes and time of each collective [variable: RINGFOLD_REPORT]
    #[arg(long)]
    report: bool,
    /// Refuse a call that would be passed on with a warning [variable: RINGFOLD_STRICT]
    #[arg(long)]
    strict: bool,
    /// Write a digest of every call to this directory, for `diff` [variable: RINGFOLD_RECORD]
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Only report or record, and leave every call to the vendor's MPI [variable: RINGFOLD_WATCH]
    #[arg(long)]
    watch: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> Result<Infallible> {
        let mut settings = self.overrides.settings()?;
        settings.strict |= self.strict;
        // Each rank's script may change directory before the program starts.
        let record = self.record.or(settings.record.take()).map(std::path::absolute).transpose()?;
        ensure!(
            record.is_some() || self.report || settings.report || !(self.watch || settings.watch),
            "--watch only watches the vendor's calls; add --report or --record DIR"
        );
        let switches = [
            ("RINGFOLD_REPORT", self.report),
            ("RINGFOLD_STRICT", self.strict),
            ("RINGFOLD_WATCH", self.watch),
        ];
        let program = &self.command[0];
        let mut command = Command::new(program);
        command.args(&self.command[1..]);
        command.envs(self.overrides.variables());
        command.envs(switches.into_iter().filter_map(|(name, on)| on.then_some((name, "1"))));
        command.envs(record.map(|directory| ("RINGFOLD_RECORD", directory)));
        preload(&mut command, &drop_in::directory()?)?;
        look_at(program, &settings)?;
        bail!("cannot start {program:?}: {}; give the path of an executable", command.exec())
    }
}

/// Speaks up for a wholly static MPI program, into which nothing is preloaded. In any other
/// executable that holds its own MPI, the drop-in does.
fn look_at(program: &OsStr, settings: &Settings) -> Result<()> {
    let found = which::which(program).ok().and_then(|path| StaticMpi::find(&path));
    let Some(mpi) = found.filter(|mpi| !mpi.is_dynamic) else { return Ok(()) };
    if let Some(refusal) = settings.refuse_bypass(&mpi) {
        bail!(refusal);
    }
    if Launch::speaks_for_job() {
        crate::complain(&anyhow!(mpi));
    }
    Ok(())
}

/// The loader splits `LD_PRELOAD` at spaces and colons, and `LD_LIBRARY_PATH` at colons and
/// semicolons, with no way to escape them. A library that it cannot find is only a warning.
fn preload(command: &mut Command, directory: &Path) -> Result<()> {
    let has = |separators: &[char]| directory.to_string_lossy().contains(separators);
    if !has(&[' ', ':']) {
        command.env("LD_PRELOAD", preloads_ending_in(&directory.join(DROP_IN)));
        return Ok(());
    }
    ensure!(
        !has(&[':', ';']),
        "the dynamic loader cannot preload from {directory:?}; \
         install ringfold in a directory whose path has no `:` or `;`"
    );
    let rest = env::var_os("LD_LIBRARY_PATH").filter(|rest| !rest.is_empty());
    let path = Vec::from_iter([directory.into()].into_iter().chain(rest));
    command.env("LD_LIBRARY_PATH", path.join(OsStr::new(":")));
    command.env("LD_PRELOAD", preloads_ending_in(DROP_IN.as_ref()));
    Ok(())
}

/// The drop-in comes last, so that profilers see the program's calls, and replaces any other copy.
fn preloads_ending_in(drop_in: &Path) -> OsString {
    let given = env::var_os("LD_PRELOAD").unwrap_or_default();
    let entries = given.as_bytes().split(|byte| b" :".contains(byte)).map(OsStr::from_bytes);
    let others = entries.filter(|entry| !entry.is_empty() && !Path::new(entry).ends_with(DROP_IN));
    Vec::from_iter(others.chain([drop_in.as_os_str()])).join(OsStr::new(":"))
}
