//! The report for people.

use std::io::{self, Write};

use itertools::Itertools;
use record::diff::{Cause, Diff, Differences, Excuse, Lead, Tally};
use record::{Gap, Lines, Site};

use super::{Report, gaps};

/// More files that were cut short than this are only counted, and likewise values.
const SHOWN_FILES: usize = 8;
const SHOWN_VALUES: usize = 4;

impl Report<'_> {
    pub(super) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        self.print_summary(out)?;
        self.diff.lead.iter().try_for_each(|lead| self.print_lead(out, lead))?;
        self.print_sites(out)?;
        self.print_advice(out)
    }

    fn print_summary(&self, out: &mut impl Write) -> io::Result<()> {
        let Diff { ranks: [a, b], calls, engines, lead, cut_short, unseen, unmatched, .. } =
            self.diff;
        let verdict = match lead {
            Some(_) => "differ",
            None if !cut_short.is_empty() => "agree as far as they go",
            None if *unmatched > 0 => "agree as far as they can be compared",
            None if self.diff.tallies().next().is_some() => "agree outside the sites set aside",
            None => "agree",
        };
        let scope = match a == b {
            true => format!("{} on {}", some(*calls, "call"), some(*a, "rank")),
            false => format!("{} of {a} and of {b} ranks", some(*calls, "whole-job reduction")),
        };
        writeln!(out, "The records {verdict}: {scope}.")?;
        if lead.is_some() && !self.diff.reductions_differ && self.diff.reductions > 0 {
            let is_excused = self.diff.tallies().any(|tally| tally.excuse.is_some());
            writeln!(
                out,
                "No reduction differs{}.",
                if is_excused { " outside the sites set aside" } else { "" }
            )?;
        }
        if engines[0] != engines[1] {
            self.names
                .iter()
                .zip(engines)
                .try_for_each(|(name, engine)| writeln!(out, "{name} ran on {engine}."))?;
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
        if *unseen > 0 {
            writeln!(
                out,
                "The output of {} is not compared: an earlier release recorded less.",
                some(*unseen, "call")
            )?;
        }
        if *unmatched > 0 {
            writeln!(
                out,
                "Not compared: {} that only one job made.",
                some(*unmatched, "such reduction")
            )?;
        }
        self.unused
            .iter()
            .try_for_each(|pattern| writeln!(out, "No site that differs matches {pattern:?}."))
    }

    fn print_lead(&self, out: &mut impl Write, lead: &Lead) -> io::Result<()> {
        let (mut lines, mut shown) = (Lines::default(), None);
        for (name, call) in
            self.names.iter().zip(&lead.calls).filter_map(|(name, it)| Some((name, it.as_ref()?)))
        {
            if shown.is_none() {
                let (number, entry) = (call.position + 1, call.entry);
                writeln!(
                    out,
                    "\nFirst difference that counts: call {number} of rank {}, which is call {} on communicator {:016x} of {}",
                    lead.rank,
                    entry.sequence + 1,
                    entry.communicator,
                    some(entry.members, "rank")
                )?;
            }
            let is_new = shown
                .replace(call)
                .is_none_or(|it| it.stack != call.stack || it.to_string() != call.to_string());
            if is_new {
                writeln!(out, "  {name}: {call}")?;
                for (depth, site) in call.stack.0.iter().enumerate() {
                    let source = match &lines.of(site)[..] {
                        [] => String::new(),
                        [line] => format!(" {line}"),
                        [inner, .., line] => format!(" {line}, which inlines {inner}"),
                    };
                    writeln!(out, "    {} {site}{source}", if depth == 0 { "at" } else { "from" })?;
                }
            }
        }
        if !matches!(lead.cause, Cause::Split | Cause::Sum | Cause::Size) {
            self.clauses(&lead.differences)
                .iter()
                .try_for_each(|clause| writeln!(out, "  {clause}"))?;
        }
        for (side, gaps) in ["input", "output"].into_iter().zip(gaps(lead)) {
            for Gap { index, values: [x, y], ulps } in gaps.iter().take(SHOWN_VALUES) {
                let ([a, b], ulps) =
                    (&self.names, ulps.map(|it| format!(", {} apart", some(it, "ulp"))));
                writeln!(
                    out,
                    "  {side}[{index}] is {x} in {a} and {y} in {b}{}",
                    ulps.unwrap_or_default()
                )?;
            }
            if gaps.len() > SHOWN_VALUES {
                writeln!(out, "  in all, {} numbers of the {side} differ", gaps.len())?;
            }
        }
        writeln!(out, "{}", self.verdict(lead).1)?;
        if lead.spreads { writeln!(out, "Differences spread from there.") } else { Ok(()) }
    }

    fn print_sites(&self, out: &mut impl Write) -> io::Result<()> {
        for (excuse, title) in [
            (None, "Sites that differ"),
            (Some(Excuse::Baseline), "Sites that differ in the baseline too"),
            (Some(Excuse::Ignored), "Ignored sites"),
        ] {
            for (index, tally) in self.tallies().filter(|it| it.excuse == excuse).enumerate() {
                if index == 0 {
                    writeln!(out, "\n{title}:")?;
                }
                let Tally { example, calls, out_of, differences, .. } = tally;
                let (all, what) = (some(*out_of, "call"), self.clauses(differences).join("; "));
                let site = self.spell(tally, Site::to_string);
                writeln!(out, "  {site}  # {calls} of {all}, {}: {what}", example.operation)?;
            }
        }
        Ok(())
    }

    /// Says how to be rid of differences that start in the program and do not spread.
    fn print_advice(&self, out: &mut impl Write) -> io::Result<()> {
        let is_isolated = |lead: &Lead| lead.cause == Cause::Inputs && !lead.spreads;
        if !self.diff.lead.as_ref().is_some_and(is_isolated) {
            return Ok(());
        }
        let sites = self.tallies().filter(|tally| tally.excuse.is_none());
        writeln!(
            out,
            "\nIf those hold only times, host names or junk, record {} {} and name that with --baseline, or add\n  --ignore '{}'",
            self.names[0],
            if self.has_baseline { "once more" } else { "again" },
            sites.map(|tally| self.spell(tally, Site::place)).join(",")
        )
    }

    /// A site, in as many frames as tell it from all others.
    fn spell(&self, Tally { example, .. }: &Tally, show: fn(&Site) -> String) -> String {
        example.stack.spell(self.diff.telling_frames(&example.stack), show)
    }

    fn clauses(
        &self,
        Differences { only, arguments, inputs, outputs }: &Differences,
    ) -> Vec<String> {
        let clauses = [
            ("arguments differ".into(), arguments),
            ("inputs differ".into(), inputs),
            ("outputs differ".into(), outputs),
            (format!("only in {}", self.names[0]), &only[0]),
            (format!("only in {}", self.names[1]), &only[1]),
        ];
        let clauses = clauses.into_iter().filter(|(_, ranks)| !ranks.is_empty());
        clauses.map(|(what, ranks)| format!("{what} on {ranks}")).collect()
    }
}

fn some(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
