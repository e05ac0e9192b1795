//! Where two records differ.
//!
//! Ranks are compared one after another, so few files are open at a time. A first pass tallies the sites, and a second
//! finds the [`Lead`]. A *site* is here a whole stack.

mod course;
mod files;
mod ignore;
mod lead;
mod pairs;
mod ranks;
mod strands;

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::{Call, Error, Problem, Result, Stack};
use course::Course;
use files::Twins;
pub use ignore::Ignore;
use lead::Findings;
pub use lead::{Cause, Lead};
use pairs::{Pair, Place};
pub use ranks::Ranks;

/// The outcome of a comparison.
#[derive(Debug, Default)]
pub struct Diff {
    /// The size of each job.
    pub ranks: [u32; 2],
    /// The calls of all ranks together or, between different sizes, the whole-job reductions that both jobs made.
    pub calls: u64,
    /// Those of them that are reductions.
    pub reductions: u64,
    /// Those of them whose outputs cannot be compared.
    pub unseen: u64,
    /// Between different sizes, the whole-job reductions that only one job made.
    pub unmatched: u64,
    /// What carried the collectives out in each job.
    pub engines: [String; 2],
    /// The difference that matters most, at a site that is not excused. Without one, the records agree.
    pub lead: Option<Lead>,
    /// Whether any reduction differs at such a site.
    pub reductions_differ: bool,
    /// Every site, with its differences if it has any.
    sites: BTreeMap<Rc<Stack>, Option<Tally>>,
    /// The files that lack their closing mark, and the number of calls in each.
    pub cut_short: Vec<(PathBuf, u64)>,
}

/// The ranks on which calls differ, by what differs.
#[derive(Debug, Default)]
pub struct Differences {
    /// Those whose call only the first record has, and only the second.
    pub only: [Ranks; 2],
    /// Those that made another call.
    pub arguments: Ranks,
    /// Those that gave other data to the same call.
    pub inputs: Ranks,
    /// Those that got other data from the same call.
    pub outputs: Ranks,
}

/// The differences at one site.
#[derive(Debug)]
pub struct Tally {
    /// The first call that differs there, on the first rank that has one.
    pub example: Call,
    /// The most calls that differ there on any one rank.
    pub calls: u64,
    /// All the calls that that rank made there.
    pub out_of: u64,
    /// What differs in them.
    pub differences: Differences,
    /// Why that is expected, if it is.
    pub excuse: Option<Excuse>,
}

/// Why the differences at a site do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// A pattern matches it.
    Ignored,
    /// It also differs between the first job and a repeat of that.
    Baseline,
}

/// Compares the records in two directories. Those in `baselines` are of repeats of the first job.
pub fn compare(directories: [&Path; 2], baselines: &[PathBuf], ignore: &Ignore) -> Result<Diff> {
    let mut repeats = Diff::default();
    for baseline in baselines {
        for twins in files::list([directories[0], baseline])? {
            if let Twins { ranks: [others, ranks], paths: [other, path], .. } = &twins
                && twins.are_unequal()
            {
                let (ranks, other, others) = (*ranks, other.clone(), *others);
                return Err(Error::new(path, Problem::Sizes { ranks, other, others }));
            }
            repeats.add(&twins, &|_| None)?;
        }
    }
    // A call that a job did not live to make shows nothing.
    let varies =
        |Tally { differences: Differences { arguments, inputs, outputs, .. }, .. }: &Tally| {
            repeats.cut_short.is_empty()
                || [arguments, inputs, outputs].iter().any(|it| !it.is_empty())
        };
    let excuse = |stack: &Stack| match repeats.sites.get(stack) {
        _ if ignore.covers(stack) => Some(Excuse::Ignored),
        tally => tally?.as_ref().is_some_and(varies).then_some(Excuse::Baseline),
    };
    let (files, mut diff) = (files::list(directories)?, Diff::default());
    let findings: Vec<_> = files.iter().map(|it| diff.add(it, &excuse)).collect::<Result<_>>()?;
    if diff.calls == 0 && files.iter().any(Twins::are_unequal) {
        return Err(Error::new(directories[1], Problem::Unrelated));
    }
    diff.lead = lead::find(&files, &findings)?;
    diff.cut_short
        .extend(repeats.cut_short.into_iter().filter(|it| !it.0.starts_with(directories[0])));
    Ok(diff)
}

impl Diff {
    /// The sites at which calls differ.
    pub fn tallies(&self) -> impl Iterator<Item = &Tally> + Clone {
        self.sites.values().flatten()
    }

    /// How many frames tell a site from all others.
    pub fn telling_frames(&self, stack: &Stack) -> usize {
        let before = self.sites.range::<Stack, _>(..stack).next_back();
        let after = self.sites.range::<Stack, _>((Excluded(stack), Unbounded)).next();
        let common = before.into_iter().chain(after).map(|(other, _)| stack.common_frames(other));
        common.max().unwrap_or(0) + 1
    }

    /// Tallies one rank's calls.
    fn add(
        &mut self,
        twins: &Twins,
        excuse: &dyn Fn(&Stack) -> Option<Excuse>,
    ) -> Result<Findings> {
        let (mut course, mut unseen) = (Course::default(), None::<Place>);
        let readers = pairs::for_each(twins, pairs::WINDOW, |pair| {
            if twins.are_unequal() && pair.alike().is_none() {
                return self.unmatched += 1;
            }
            let mut is_excused = |call: &Call| course.at(&call.stack, excuse).excuse.is_some();
            // An excused site does not excuse another call that the second job made in its place.
            let call = match (is_excused(pair.either()), &pair.calls) {
                (true, [Some(_), Some(other)]) if pair.alike().is_none() => other,
                _ => pair.either(),
            };
            let (stack, differs) = (&call.stack, pair.gravity() > 0);
            self.reductions_differ |= differs && call.operation.is_reduction && !is_excused(call);
            self.reductions += u64::from(call.operation.is_reduction);
            self.calls += 1;
            if let Some([_, None]) = pair.data() {
                self.unseen += 1;
                unseen = unseen.into_iter().chain([pair.place()]).min();
            }
            course.at(stack, excuse).add(twins.rank, &pair);
        })?;
        // A site that both files name has two entries, of which the first job's comes first.
        let mut sites = Vec::from_iter(course.sites.values());
        sites.sort_by_key(|site| site.onset.as_ref().map(Pair::place));
        for site in sites {
            let tally = self.sites.entry(Rc::clone(&site.stack)).or_default();
            let mut calls = site.onset.iter().flat_map(|pair| pair.calls.iter().flatten());
            let Some(example) = calls.find(|call| call.stack == site.stack) else { continue };
            let (example, differences, excuse) =
                (example.clone(), Differences::default(), site.excuse);
            let tally =
                tally.get_or_insert(Tally { example, calls: 0, out_of: 0, differences, excuse });
            tally.differences.merge(&site.differences);
            if tally.calls < site.differing {
                (tally.calls, tally.out_of) = (site.differing, site.calls);
            }
        }
        for (side, reader) in readers.iter().enumerate() {
            let path = &twins.paths[side];
            self.cut_short.extend((!reader.is_whole()).then(|| (path.clone(), reader.calls())));
            self.engines[side].clone_from(&reader.header.engine);
            self.ranks[side] = self.ranks[side].max(twins.ranks[side]);
        }
        Ok(Findings::new(&course, unseen))
    }
}

impl Differences {
    fn add(&mut self, rank: u32, pair: &Pair) {
        match (&pair.calls, pair.data()) {
            (_, Some(data)) => {
                let sides = [&mut self.inputs, &mut self.outputs].into_iter().zip(data);
                sides
                    .filter(|(_, differs)| *differs == Some(true))
                    .for_each(|(it, _)| it.push(rank));
            }
            ([Some(_), Some(_)], _) => self.arguments.push(rank),
            ([first, _], _) => self.only[usize::from(first.is_none())].push(rank),
        }
    }

    /// Adds those of ranks that are no lower.
    fn merge(&mut self, Self { only: [a, b], arguments, inputs, outputs }: &Self) {
        let Self { only: [own_a, own_b], .. } = self;
        let own = [own_a, own_b, &mut self.arguments, &mut self.inputs, &mut self.outputs];
        for (own, other) in own.into_iter().zip([a, b, arguments, inputs, outputs]) {
            other.iter().for_each(|rank| own.push(rank));
        }
    }
}
