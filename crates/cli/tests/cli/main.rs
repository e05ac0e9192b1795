//! The `ringfold` command, as a user meets it. `scripts/test` runs it under real launchers too.

mod bench;
mod check;
mod diff;
mod launcher;
mod plan;
mod plot;
mod run;

use std::ffi::OsStr;
use std::process::Command;

const RINGFOLD: &str = env!("CARGO_BIN_EXE_ringfold");

/// The built command, with arguments separated by spaces.
fn ringfold(arguments: &str) -> Command {
    command(RINGFOLD, arguments)
}

/// A command that no setting or launcher of the test's own reaches.
fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).env_clear().env("PATH", "/usr/bin:/bin");
    command
}

/// What a command prints when it succeeds.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Demands status 2, no output, and a message that holds each of `words`.
#[track_caller]
fn refused(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{command:?}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{command:?}: {message}");
    assert!(!message.contains("panicked"), "{command:?}: {message}");
}
