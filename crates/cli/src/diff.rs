//! `ringfold diff`: where the records of two jobs first differ.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use record::Call;
use record::diff::{self, Differences, First, Ignore, Tally};

/// More files that were cut short than this are only counted.
const SHOWN_FILES: usize = 8;

#[derive(Args)]
#[command(after_help = "The status is 0 if the records agree, 1 if they differ, 2 on an error.")]
pub struct Diff {
    /// The directory that one job recorded to
    a: PathBuf,
    /// That of the other job
    b: PathBuf,
    /// Expect differences at these sites: MODULE+0xOFFSET, a function or a module, with * for anything
    #[arg(long, value_name = "SITES")]
    ignore: Vec<String>,
    /// Expect differences at the sites in this file, one on a line
    #[arg(long, value_name = "FILE")]
    ignore_file: Vec<PathBuf>,
}

impl Diff {
    /// Whether the records agree.
    pub fn execute(self) -> Result<bool> {
        let mut ignore = Ignore::default();
        self.ignore.iter().for_each(|sites| ignore.add(sites));
        self.ignore_file.iter().try_for_each(|path| ignore.add_file(path))?;
        let diff = diff::compare([&self.a, &self.b], &ignore)?;
        match self.print(&mut io::stdout().lock(), &diff, &ignore) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(diff.first.is_none()),
        }
    }

    fn print(&self, out: &mut impl Write, diff: &diff::Diff, ignore: &Ignore) -> io::Result<()> {
        let diff::Diff { ranks, calls, engines, first, sites, cut_short, without_output, .. } =
            diff;
        let verdict = match first {
            Some(_) => "differ",
            None if !cut_short.is_empty() => "agree as far as they go",
            None if !sites.is_empty() => "agree outside the ignored sites",
            None => "agree",
        };
        writeln!(
            out,
            "The records {verdict}: {} on {}.",
            some(*calls, "call"),
            some(*ranks, "rank")
        )?;
        if engines[0] != engines[1] {
            writeln!(out, "{} ran on {}.", self.a.display(), engines[0])?;
            writeln!(out, "{} ran on {}.", self.b.display(), engines[1])?;
        }
        for (path, calls) in cut_short.iter().take(SHOWN_FILES) {
            let (path, calls) = (path.display(), some(*calls, "call"));
            writeln!(
                out,
                "{path} is cut short after {calls}: its job was killed, or had no room."
            )?;
        }
        if cut_short.len() > SHOWN_FILES {
            writeln!(out, "In all, {} files are cut short.", cut_short.len())?;
        }
        if *without_output > 0 {
            let calls = some(*without_output, "non-blocking call");
            writeln!(
                out,
                "Of {calls} only the input is compared: an earlier release left out the output."
            )?;
        }
        for pattern in ignore.unused(sites.keys().map(|site| &**site)) {
            writeln!(out, "No site that differs matches {pattern:?}.")?;
        }
        if let Some(first) = first {
            self.print_first(out, first, engines[0] == engines[1])?;
        }
        self.print_sites(out, diff)?;
        print_advice(out, diff)
    }

    fn print_sites(&self, out: &mut impl Write, diff: &diff::Diff) -> io::Result<()> {
        for (ignored, title) in [(false, "Sites that differ"), (true, "Ignored sites")] {
            let tallies = diff.sites.values().filter(|tally| tally.ignored == ignored);
            let tallies = tallies.sorted_by_key(|tally| tally.example.entry.time);
            if tallies.len() > 0 {
                writeln!(out, "\n{title}:")?;
            }
            for Tally { example, calls, out_of, differences, .. } in tallies {
                let (all, what) = (some(*out_of, "call"), self.clauses(differences).join("; "));
                let Call { site, operation, .. } = example;
                writeln!(out, "  {site}  # {calls} of {all}, {operation}: {what}")?;
            }
        }
        Ok(())
    }

    fn print_first(&self, out: &mut impl Write, first: &First, one_engine: bool) -> io::Result<()> {
        let First { rank, calls, differences, complete } = first;
        let present = [&self.a, &self.b].into_iter().zip(calls);
        let present = present.filter_map(|(record, call)| Some((record, call.as_ref()?)));
        for (index, (record, call)) in present.enumerate() {
            if index == 0 {
                let (number, entry) = (call.position + 1, call.entry);
                writeln!(
                    out,
                    "\nFirst difference: call {number} of rank {rank}, which is call {} on \
                     communicator {:016x} of {}",
                    entry.sequence + 1,
                    entry.communicator,
                    some(entry.members, "rank")
                )?;
            }
            writeln!(out, "  {}: {call}, at {}", record.display(), call.site)?;
        }
        self.clauses(differences).iter().try_for_each(|clause| writeln!(out, "  {clause}"))?;
        let Differences { only, arguments, inputs, .. } = differences;
        let verdict = match () {
            _ if !arguments.is_empty() => "The jobs made different calls: look at the application.",
            _ if !inputs.is_empty() => {
                "The inputs already differed: the application or a node is at fault."
            }
            _ if only.iter().any(|ranks| !ranks.is_empty()) => {
                "One record ends before this call, or its job took another path."
            }
            _ if !complete => "Some ranks did not record this call, so their inputs are unknown.",
            _ if !one_engine && calls.iter().flatten().any(Call::is_reduction) => {
                "Equal inputs gave other outputs, as they may if the jobs sum in different orders."
            }
            _ => "Equal inputs gave other outputs: the collective or the network is at fault.",
        };
        writeln!(out, "{verdict}")
    }

    fn clauses(
        &self,
        Differences { only, arguments, inputs, outputs }: &Differences,
    ) -> Vec<String> {
        let clauses = [
            ("arguments differ".into(), arguments),
            ("inputs differ".into(), inputs),
            ("outputs differ".into(), outputs),
            (format!("only in {}", self.a.display()), &only[0]),
            (format!("only in {}", self.b.display()), &only[1]),
        ];
        let clauses = clauses.into_iter().filter(|(_, ranks)| !ranks.is_empty());
        clauses.map(|(what, ranks)| format!("{what} on {ranks}")).collect()
    }
}

/// Points out differences that start in data that is only moved, and never reach a reduction.
fn print_advice(out: &mut impl Write, diff: &diff::Diff) -> io::Result<()> {
    let tallies = diff.sites.values().filter(|tally| !tally.ignored);
    let only_data = tallies.clone().all(|Tally { differences, .. }| {
        let Differences { only: [a, b], arguments, inputs, .. } = differences;
        a.is_empty() && b.is_empty() && arguments.is_empty() && !inputs.is_empty()
    });
    let from_inputs = diff.first.as_ref().is_some_and(|first| !first.differences.inputs.is_empty());
    if !(only_data && from_inputs) || diff.reductions == 0 || diff.reductions_differ {
        return Ok(());
    }
    writeln!(
        out,
        "\nNo reduction differs{}; only data that the program moves does. Such a buffer\n\
         may be partly uninitialised, or hold a time or a host name. If that is so here, add\n  \
         --ignore '{}'\nwhich excuses every call at those sites.",
        if diff.sites.values().any(|tally| tally.ignored) {
            " outside the ignored sites"
        } else {
            ""
        },
        tallies.map(|tally| tally.example.site.place()).join(",")
    )
}

fn some(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
