//! The `ringfold` command.

mod bench;
mod buffer;
mod check;
mod console;
mod diff;
mod drop_in;
mod gpu;
mod job;
mod kernel;
mod options;
mod part;
mod plan;
mod run;
mod size;
mod tune;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use libmpi::Launch;

/// Fast, bitwise reproducible collectives.
#[derive(Parser)]
#[command(name = "ringfold", version)]
enum Command {
    /// Start a program with ringfold serving its MPI collectives
    Run(run::Run),
    /// Time collectives beside the vendor's
    Bench(bench::Bench),
    /// Compare results bit for bit with a serial reference
    Check(check::Check),
    /// Count the steps and bytes of a call, and model its time, without running it
    Plan(plan::Plan),
    /// Measure the latency and bandwidth between nodes, and print the setting for them
    Tune(tune::Tune),
    /// Show where the records of two jobs first differ
    Diff(diff::Diff),
}

/// The exit status after an error, as for bad usage. Status 1 means a wrong result, or a difference.
const ERROR: u8 = 2;

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(usage) if usage.use_stderr() => return refuse(|| drop(usage.print())),
        Err(help) => {
            if Launch::speaks_for_node() {
                let _ = help.print();
            }
            return ExitCode::SUCCESS;
        }
    };
    let all_right = match command {
        Command::Run(run) => run.execute().map(|never| match never {}),
        Command::Bench(bench) => bench.execute(),
        Command::Check(check) => check.execute(),
        Command::Plan(plan) => plan.execute().map(|()| true),
        Command::Tune(tune) => tune.execute(),
        Command::Diff(diff) => diff.execute(),
    };
    match all_right {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => refuse(|| complain(&error)),
    }
}

/// Ends a process that has not started its work. The ranks of a node all fail alike, so one explains.
fn refuse(explain: impl FnOnce()) -> ExitCode {
    Launch::explain_once(explain);
    ERROR.into()
}

/// Prints an error, unless it is only that the reader of our output has seen enough.
fn complain(error: &anyhow::Error) {
    if error.downcast_ref::<io::Error>().is_none_or(|io| io.kind() != ErrorKind::BrokenPipe) {
        // One write, so that the lines of several ranks do not interleave.
        let _ = io::stderr().write_all(format!("ringfold: {error:#}\n").as_bytes());
    }
}

#[cfg(test)]
mod generated;
