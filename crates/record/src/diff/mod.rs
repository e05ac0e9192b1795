//! Where two records differ.
//!
//! Ranks are compared one after another, so two files are open at a time. A first pass tallies the
//! sites and finds each rank's first difference. A second gathers what every rank did in those few
//! calls, since one rank's input changes the output of all.

mod files;
mod ignore;
mod pairs;
mod ranks;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::{Call, Result, Site};
use files::Twins;
pub use ignore::Ignore;
use pairs::{Key, Pair};
pub use ranks::Ranks;

/// The outcome of a comparison.
#[derive(Debug, Default)]
pub struct Diff {
    /// The size of the jobs.
    pub ranks: u32,
    /// The calls of all ranks together.
    pub calls: u64,
    /// Those of them that are reductions.
    pub reductions: u64,
    /// Those of them whose output no record holds.
    pub without_output: u64,
    /// What carried the collectives out in each job.
    pub engines: [String; 2],
    /// The first call that differs at a site that is not ignored. Without one, the records agree.
    pub first: Option<First>,
    /// Whether any reduction differs at such a site.
    pub reductions_differ: bool,
    /// Each site at which calls differ.
    pub sites: BTreeMap<Rc<Site>, Tally>,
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

/// The call at which two jobs part.
#[derive(Debug)]
pub struct First {
    /// A rank that shows the cause.
    pub rank: u32,
    /// Its call in each record.
    pub calls: [Option<Call>; 2],
    /// What differs on all ranks.
    pub differences: Differences,
    /// Whether the records have the call of every member of the communicator.
    pub complete: bool,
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
    /// Whether the user expects that.
    pub ignored: bool,
}

/// A call that is the first to differ on some rank.
#[derive(Default)]
struct Suspect {
    differences: Differences,
    members_seen: u32,
    /// The rank on which it differs most tellingly.
    witness: Option<(u32, Pair)>,
    /// Whether one of its ranks has differed before, which rules it out whatever the clocks say.
    preceded: bool,
    /// When it first ended. Whatever it has affected ended later.
    time: u64,
}

/// Compares the records in two directories.
pub fn compare(directories: [&Path; 2], ignore: &Ignore) -> Result<Diff> {
    let (files, mut diff) = (files::list(directories)?, Diff::default());
    let onsets: Vec<_> =
        files.iter().map(|twins| diff.add(twins, ignore)).collect::<Result<_>>()?;
    if onsets.iter().any(Option::is_some) {
        diff.first = trace(&files, &onsets)?;
    }
    Ok(diff)
}

impl Diff {
    /// Tallies one rank's calls, and gives the first that differs and is not ignored.
    fn add(&mut self, twins: &Twins, ignore: &Ignore) -> Result<Option<Pair>> {
        let (mut onset, mut counts) = (None::<Pair>, HashMap::new());
        let readers = pairs::for_each(twins, pairs::WINDOW, |pair| {
            self.calls += 1;
            let call = pair.telling(ignore);
            self.reductions += u64::from(call.is_reduction());
            self.without_output += u64::from(call.lacks_output());
            let site = &call.site;
            let [differing, all] = counts.entry(Rc::clone(site)).or_insert([0_u64; 2]);
            *all += 1;
            if pair.gravity() == 0 {
                return;
            }
            *differing += 1;
            let tally = self.sites.entry(Rc::clone(site)).or_insert_with(|| Tally {
                example: call.clone(),
                calls: 0,
                out_of: 0,
                differences: Differences::default(),
                ignored: ignore.covers(site),
            });
            self.reductions_differ |= !tally.ignored && call.is_reduction();
            tally.differences.add(twins.rank, &pair);
            if !tally.ignored && onset.as_ref().is_none_or(|onset| pair.place() < onset.place()) {
                onset = Some(pair);
            }
        })?;
        for (site, [differing, all]) in counts {
            if let Some(tally) = self.sites.get_mut(&site).filter(|tally| tally.calls < differing) {
                (tally.calls, tally.out_of) = (differing, all);
            }
        }
        for ((reader, path), engine) in readers.iter().zip(&twins.paths).zip(&mut self.engines) {
            self.cut_short.extend((!reader.is_whole()).then(|| (path.clone(), reader.calls())));
            engine.clone_from(&reader.header.engine);
        }
        self.ranks = self.ranks.max(twins.ranks);
        Ok(onset)
    }
}

impl Differences {
    fn add(&mut self, rank: u32, pair: &Pair) {
        match &pair.0 {
            [Some(a), Some(b)] if pair.is_same_call() => {
                if a.entry.input != b.entry.input {
                    self.inputs.push(rank);
                }
                if a.entry.output != b.entry.output {
                    self.outputs.push(rank);
                }
            }
            [Some(_), Some(_)] => self.arguments.push(rank),
            [Some(_), None] => self.only[0].push(rank),
            [None, _] => self.only[1].push(rank),
        }
    }
}

/// Picks the earliest among the first difference of each file.
fn trace(files: &[Twins], onsets: &[Option<Pair>]) -> Result<Option<First>> {
    let mut suspects = BTreeMap::<Key, Suspect>::new();
    for onset in onsets.iter().flatten() {
        let new = Suspect { time: u64::MAX, ..Suspect::default() };
        let suspect = suspects.entry(onset.key()).or_insert(new);
        suspect.time = suspect.time.min(onset.place().time);
    }
    for (twins, onset) in files.iter().zip(onsets) {
        pairs::for_each(twins, pairs::WINDOW, |pair| {
            let Some(suspect) = suspects.get_mut(&pair.key()) else { return };
            suspect.members_seen += 1;
            suspect.differences.add(twins.rank, &pair);
            suspect.preceded |= onset.as_ref().is_some_and(|onset| onset.place() < pair.place());
            if pair.gravity() > suspect.witness.as_ref().map_or(0, |(_, pair)| pair.gravity()) {
                suspect.witness = Some((twins.rank, pair));
            }
        })?;
    }
    let first = suspects.into_values().min_by_key(|suspect| (suspect.preceded, suspect.time));
    Ok(first.and_then(|Suspect { differences, members_seen, witness, .. }| {
        let (rank, pair) = witness?;
        let complete = members_seen >= pair.either().entry.members;
        Some(First { rank, calls: pair.0, differences, complete })
    }))
}
