//! `ringfold diff`: where the records of two jobs part.

mod json;
mod text;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use record::diff::{self, Cause, Ignore, Lead, Tally};
use record::{Call, Gap};

#[derive(Args)]
#[command(after_help = "The status is 0 if the records agree, 1 if they differ, 2 on an error.")]
pub struct Diff {
    /// The directory that one job recorded to
    a: PathBuf,
    /// That of the other job, which may have another number of ranks
    b: PathBuf,
    /// Set aside the sites that differ between A and this repeat of it
    #[arg(long, value_name = "A2")]
    baseline: Vec<PathBuf>,
    /// Expect differences at these sites: MODULE+0xOFFSET, a function or a module, with * for anything
    #[arg(long, value_name = "SITES")]
    ignore: Vec<String>,
    /// Expect differences at the sites in this file, one on a line
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// All that a report is made from.
struct Report<'a> {
    /// Those of the two records.
    names: [String; 2],
    diff: &'a diff::Diff,
    /// The patterns that match no site that differs.
    unused: Vec<&'a str>,
    has_baseline: bool,
}

impl Diff {
    /// Whether the records agree.
    pub fn execute(self) -> Result<bool> {
        let mut ignore = Ignore::default();
        self.ignore.iter().for_each(|sites| ignore.add(sites));
        self.ignore_file.iter().try_for_each(|path| ignore.add_file(path))?;
        let diff = &diff::compare([&self.a, &self.b], &self.baseline, &ignore)?;
        let report = Report {
            names: [&self.a, &self.b].map(|path| path.display().to_string()),
            diff,
            unused: ignore.unused(diff.tallies().map(|tally| &*tally.example.stack)),
            has_baseline: !self.baseline.is_empty(),
        };
        let out = &mut io::stdout().lock();
        match if self.json { writeln!(out, "{:#}", report.json()) } else { report.print(out) } {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(diff.lead.is_none()),
        }
    }
}

impl Report<'_> {
    /// In the order of their first differences.
    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.diff.tallies().sorted_by_key(|tally| tally.example.entry.time)
    }

    /// A name for what the lead shows, and the same in words.
    fn verdict(&self, Lead { cause, spreads, calls, .. }: &Lead) -> (&'static str, &'static str) {
        let [one, other] = &self.diff.engines;
        let may_round = one != other && calls.iter().flatten().any(|it| it.operation.rounds);
        match cause {
            Cause::Calls => ("calls", "The jobs made different calls: look at the application."),
            Cause::Inputs if *spreads => {
                ("inputs", "The inputs already differed: the application or a node is at fault.")
            }
            Cause::Inputs => (
                "isolated",
                "The inputs already differed, but no sum that had agreed goes on to differ. It may be a timer, or a partly unset buffer.",
            ),
            Cause::Unseen => (
                "unseen",
                "It follows a call whose output was not compared, so the cause may lie there.",
            ),
            Cause::Path => {
                ("path", "One record ends before this call, or its job took another path.")
            }
            Cause::Incomplete => ("incomplete", "The inputs of some ranks could not be compared."),
            Cause::Collective if may_round => (
                "order",
                "Equal inputs gave other outputs, as they may if the jobs sum in different orders.",
            ),
            Cause::Collective => (
                "collective",
                "Equal inputs gave other outputs: the collective or the network is at fault.",
            ),
            Cause::Split => (
                "split",
                "This is the first sum that is seen to depend on the split. Each rank rounds its own part before the call, so no\n\
                rule can mend it. Make it an exact total of the terms themselves: ringfold_exact_sum or _dot, or in Rust comm.sum or comm.dot.",
            ),
            Cause::Sum => (
                "sum",
                "The record lacks this sum's values. If they differ by rounding, an exact total of the terms themselves cures that.",
            ),
            Cause::Size => (
                "size",
                "No sum differs by rounding alone. This result may just count the ranks, or measure their parts or their time.",
            ),
        }
    }
}

/// Where the inputs of the lead differ, and where its outputs do, if the records hold their values.
fn gaps(Lead { calls, differences, .. }: &Lead) -> [Vec<Gap>; 2] {
    let gaps = |side: usize| {
        let values = |call: &'_ Option<Call>| call.as_ref()?.data[side].values.clone();
        let differs = ![&differences.inputs, &differences.outputs][side].is_empty();
        Some(values(&calls[0])?.gaps(&values(&calls[1])?)).filter(|_| differs)
    };
    [0, 1].map(|side| gaps(side).unwrap_or_default())
}
