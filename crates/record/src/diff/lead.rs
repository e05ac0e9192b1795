//! The one difference that matters most, and what it shows.
//!
//! The suspects are each site's first difference on each rank. A second pass gathers what every rank did in those few
//! calls, since one rank's input changes the output of all.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use super::Differences;
use super::course::Course;
use super::files::Twins;
use super::pairs::{self, Pair, Place};
use super::strands::Key;
use crate::{Call, Result};

/// The call at which two jobs part.
#[derive(Debug)]
pub struct Lead {
    /// A rank that shows the cause.
    pub rank: u32,
    /// Its call in each record.
    pub calls: [Option<Call>; 2],
    /// What differs on all ranks.
    pub differences: Differences,
    /// Whether later calls go on to differ, unlike after a timer's.
    pub spreads: bool,
    /// What it shows.
    pub cause: Cause,
}

/// Why a call differs, as far as the records tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Some rank made another call.
    Calls,
    /// Some rank gave other data.
    Inputs,
    /// Either, but after a call whose output could not be compared.
    Unseen,
    /// Some rank's call is in one record only.
    Path,
    /// The outputs differ, and not all inputs could be compared.
    Incomplete,
    /// All ranks gave the same data, and some got other data.
    Collective,
    /// The jobs differ in size, and a floating-point sum in its rounding.
    Split,
    /// They differ in size, and so does a sum whose real values the records lack.
    Sum,
    /// They differ in size, and a result in more than that.
    Size,
}

/// What the first pass has found on a rank.
pub struct Findings {
    onsets: Vec<Onset>,
    /// The first call whose output could not be compared.
    unseen: Option<Place>,
}

struct Onset {
    key: Key,
    /// Whether differences spread on its rank, and it may be where they start.
    spreads: bool,
}

#[derive(Default)]
struct Suspect {
    differences: Differences,
    /// The ranks whose inputs were compared.
    inputs_seen: u32,
    /// The rank on which it differs most tellingly.
    witness: Option<(u32, Pair)>,
    spreads: bool,
    follows_unseen: bool,
    /// Its place in each file that has it, by the file's index.
    places: Vec<(usize, Place)>,
}

impl Findings {
    pub fn new(course: &Course, unseen: Option<Place>) -> Self {
        let (spread, sites) =
            (course.spread(), course.sites.values().filter(|it| it.excuse.is_none()));
        let onset = |pair: &Pair| Onset {
            key: pair.key,
            spreads: spread.as_ref().is_some_and(|start| start.contains(&pair.place())),
        };
        let onsets =
            sites.flat_map(|site| [&site.onset, &site.parting]).flatten().map(onset).collect();
        Self { onsets, unseen }
    }
}

/// The earliest of the weightiest suspects, if there are any.
pub fn find(files: &[Twins], findings: &[Findings]) -> Result<Option<Lead>> {
    let suspects = gather(files, findings)?;
    let is_resized = files.iter().any(Twins::are_unequal);
    let weights = Vec::from_iter(suspects.iter().map(|suspect| suspect.weight(is_resized)));
    let most = weights.iter().copied().max();
    let rivals = suspects.into_iter().zip(weights).filter(|&(_, weight)| Some(weight) == most);
    let (rivals, mut firsts) = (Vec::from_iter(rivals.map(|(it, _)| it)), BTreeMap::new());
    for &(file, place) in rivals.iter().flat_map(|suspect| &suspect.places) {
        firsts
            .entry(file)
            .and_modify(|first: &mut Place| *first = place.min(*first))
            .or_insert(place);
    }
    // Another that comes first on one of its ranks rules it out, whatever the clocks say.
    let is_preceded = |it: &Suspect| it.places.iter().any(|(file, place)| firsts[file] < *place);
    let first = rivals.into_iter().min_by_key(|suspect| (is_preceded(suspect), suspect.time()));
    Ok(first.and_then(|suspect| {
        let cause = suspect.cause(is_resized)?;
        let Suspect { differences, witness, spreads, .. } = suspect;
        witness.map(|(rank, pair)| Lead { rank, calls: pair.calls, differences, spreads, cause })
    }))
}

fn gather(files: &[Twins], findings: &[Findings]) -> Result<Vec<Suspect>> {
    let mut suspects = BTreeMap::<Key, Suspect>::new();
    for onset in findings.iter().flat_map(|findings| &findings.onsets) {
        suspects.entry(onset.key).or_default().spreads |= onset.spreads;
    }
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let first_unseen = findings.iter().filter_map(|it| Some(it.unseen?.time)).min();
    for (file, twins) in files.iter().enumerate() {
        pairs::for_each(twins, pairs::WINDOW, |pair| {
            let Some(suspect) = suspects.get_mut(&pair.key) else { return };
            let place = pair.place();
            suspect.inputs_seen += u32::from(matches!(pair.data(), Some([Some(_), _])));
            suspect.differences.add(twins.rank, &pair);
            suspect.places.push((file, place));
            suspect.follows_unseen |= findings[file].unseen.is_some_and(|unseen| unseen < place)
                || first_unseen.is_some_and(|time| time < place.time);
            if pair.gravity() > suspect.witness.as_ref().map_or(0, |(_, pair)| pair.gravity()) {
                suspect.witness = Some((twins.rank, pair));
            }
        })?;
    }
    Ok(suspects.into_values().collect())
}

impl Suspect {
    /// When it first ended. Whatever it has affected ended later.
    fn time(&self) -> Option<u64> {
        self.places.iter().map(|(_, place)| place.time).min()
    }

    fn cause(&self, is_resized: bool) -> Option<Cause> {
        let (Differences { only, arguments, inputs, .. }, (_, pair)) =
            (&self.differences, self.witness.as_ref()?);
        Some(match () {
            _ if is_resized => between_sizes(pair.alike()?),
            _ if self.follows_unseen && !(arguments.is_empty() && inputs.is_empty()) => {
                Cause::Unseen
            }
            _ if !arguments.is_empty() => Cause::Calls,
            _ if !inputs.is_empty() => Cause::Inputs,
            _ if only.iter().any(|ranks| !ranks.is_empty()) => Cause::Path,
            _ if self.inputs_seen < pair.either().entry.members => Cause::Incomplete,
            _ => Cause::Collective,
        })
    }

    /// Highest is what is proven, then what spreads, then a reduction that does not, then data that only moves.
    fn weight(&self, is_resized: bool) -> u8 {
        let Some((_, pair)) = &self.witness else { return 0 };
        let matters = pair.either().operation.is_reduction || pair.alike().is_none();
        match self.cause(is_resized) {
            Some(Cause::Collective | Cause::Split) => 4,
            Some(Cause::Sum) => 3,
            Some(Cause::Size) => 1 + u8::from(self.spreads),
            _ if matters => 2 + u8::from(self.spreads),
            _ => 1,
        }
    }
}

fn between_sizes([a, b]: [&Call; 2]) -> Cause {
    let results = a.data[1].values.as_ref().zip(b.data[1].values.as_ref());
    match results.and_then(|(x, y)| x.is_near(y, a.data[0].values.as_ref())) {
        Some(true) if a.operation.rounds => Cause::Split,
        None if a.operation.rounds => Cause::Sum,
        _ => Cause::Size,
    }
}
