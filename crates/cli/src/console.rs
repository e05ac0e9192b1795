//! What the first rank shows: lines of results, and on a terminal a progress bar below them.
//!
//! No thread animates the bar. It is drawn only by these calls, which come between measurements.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use libmpi::Launch;

use crate::job::{Daemon, Team};

const BAR: &str = "[{bar:20}] {pos}/{len} {elapsed:>3}  {wide_msg}";

/// What the lines of results are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    /// The bar never shares a stream with it.
    Json,
}

/// One rank's way to the user. The bar is erased when it is dropped.
pub struct Console {
    speaks: bool,
    bar: ProgressBar,
}

impl Console {
    /// A console for work of so many steps.
    pub fn new(team: &dyn Team, steps: usize, format: Format) -> Result<Self> {
        let speaks = team.rank() == 0;
        // Either stream hides the bar unless it is a terminal. Under a launcher, only stdout can be.
        let target = match Launch::detect() {
            None if speaks && !stdout_is_relayed() => ProgressDrawTarget::stderr(),
            Some(launch)
                if speaks
                    && format == Format::Table
                    && Daemon::of(&launch).is_some_and(|daemon| daemon.relays_to_terminal()) =>
            {
                ProgressDrawTarget::stdout()
            }
            _ => ProgressDrawTarget::hidden(),
        };
        let bar = ProgressBar::with_draw_target(Some(steps as u64), target);
        let style = ProgressStyle::with_template(BAR)?.progress_chars("=> ");
        Ok(Self { speaks, bar: bar.with_style(style).with_finish(ProgressFinish::AndClear) })
    }

    /// Prints a line on the first rank only.
    pub fn say(&self, line: &str) -> Result<()> {
        if self.speaks {
            self.bar.suspend(|| writeln!(io::stdout(), "{line}"))?;
        }
        Ok(())
    }

    /// Does one step of the work, with its title beside the bar.
    pub fn step<T>(&self, title: impl Display, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.bar.set_message(title.to_string());
        // A limit on the rate of drawing would leave an earlier title up during a long step.
        self.bar.force_draw();
        work().inspect(|_| self.bar.inc(1)).inspect_err(|_| self.bar.finish_and_clear())
    }
}

/// Whether a program such as `tee` reads our lines, and so may print one across the bar.
fn stdout_is_relayed() -> bool {
    let file = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    let stored = file.and_then(|file| file.metadata()).is_ok_and(|file| file.is_file());
    !stored && !io::stdout().is_terminal()
}
