//! Tells from its plans which schedules a case took, so that retuning cannot leave one untested.

use ring_core::Collective::*;
use ring_core::Rule::{Exact, Ordered, Relay};
use ring_core::plan::Work;
use ring_core::{IN_FLIGHT, Plan, Schedule};

use crate::case::Case;

/// The most of each thing in any one plan of a case.
#[derive(Default)]
pub struct Shape {
    windows: usize,
    rounds: usize,
    /// In one step that receives.
    segments: usize,
    /// In one fold.
    terms: usize,
    /// Messages before they are cut into segments.
    sends: usize,
    receives: usize,
    scratch: bool,
    overwrites: bool,
    splits_elements: bool,
    certifies: bool,
    /// Whether a conclusion summed some elements again, and whether one summed all.
    sums_again: [bool; 2],
    /// Not a maximum: how many ranks add anything in the first window.
    adders: usize,
}

impl Shape {
    pub fn note(&mut self, schedule: &Schedule<'_>, window: usize, plan: &Plan) {
        let (mut sends, mut receives, mut adds) = (0, 0, false);
        for round in plan.rounds() {
            for step in plan.steps(round) {
                self.overwrites |= !step.lends;
                self.certifies |= matches!(step.work, Work::Certify(..));
                sends += plan.receivers(step).len();
                receives += step.receives;
                if step.receives > 0 {
                    self.segments = self.segments.max(round.segments(step));
                    self.splits_elements |= round.segment < schedule.element_bytes;
                }
                if step.work == Work::Fold && step.len > 0 {
                    self.terms = self.terms.max(plan.terms(step).len());
                    adds = true;
                }
            }
        }
        self.windows = self.windows.max(window + 1);
        self.rounds = self.rounds.max(plan.rounds().len());
        self.sends = self.sends.max(sends);
        self.receives = self.receives.max(receives);
        self.scratch |= plan.scratch_bytes() > 0;
        self.adders += usize::from(adds && window == 0);
    }

    pub fn note_conclusion(&mut self, undecided: Option<&[usize]>) {
        self.sums_again[0] |= undecided.is_some_and(|indices| !indices.is_empty());
        self.sums_again[1] |= undecided.is_none();
    }

    /// Every schedule, and whether the case surely took it.
    pub fn schedules(&self, case: &Case) -> impl Iterator<Item = (&'static str, bool)> {
        let all_reduces = self.all_reduces(case).map(|(name, fits)| {
            (name, fits && case.collective == AllReduce && !self.splits_elements)
        });
        all_reduces.into_iter().chain(self.others(case)).chain(self.variants(case))
    }

    fn all_reduces(&self, case: &Case) -> [(&'static str, bool); 14] {
        let Self { rounds, terms, sends, scratch, overwrites, adders, .. } = *self;
        let Landmarks { ranks, log, prime, cube } = Landmarks::of(case);
        let [ordered, relay, exact] = [Ordered, Relay, Exact].map(|rule| case.rule == rule);
        let scatters = !scratch && !overwrites;
        [
            ("exchange", ordered && cube && overwrites && sends == log),
            ("exchange by doubling", ordered && prime && terms == ranks && sends == log),
            ("exchange under relay", relay && cube && scratch && sends == log),
            ("exchange under exact", exact && cube && terms == ranks && sends == log),
            ("exact terms dealt along rings", exact && cube && scratch && sends == 2 * log),
            ("far rings merged", ordered && cube && terms > 2 && case.tuning.neighbours == 1),
            ("nested rings", ordered && cube && scatters && sends == 2 * log),
            ("nested rings under relay", relay && cube && scatters && sends == 2 * log),
            ("rings around an exchange", ordered && cube && overwrites && rounds > log),
            ("merged rings", ordered && cube && terms > 2 && case.tuning.neighbours > 1),
            ("one ring under relay", relay && prime && scatters && terms == 2),
            ("exact terms straight to owners", exact && cube && scatters && terms == ranks),
            ("teams", ordered && prime && (1..ranks).contains(&terms)),
            ("one owner", cube && scatters && adders == 1 && case.count > ranks),
        ]
    }

    fn others(&self, case: &Case) -> [(&'static str, bool); 22] {
        let Self { rounds, terms, sends, receives, scratch, overwrites, adders, .. } = *self;
        let Landmarks { ranks, log, prime, cube } = Landmarks::of(case);
        let is = |collective, rule| (case.collective, case.rule) == (collective, rule);
        let moves = |collective| case.collective == collective;
        let (direct, raw) = (receives >= ranks - 1, receives >= ranks - 1 && terms == ranks);
        [
            ("reduce-scatter on one ring", is(ReduceScatter, Ordered) && prime && !scratch),
            ("nested reduce-scatter", is(ReduceScatter, Ordered) && cube && sends == log),
            ("reduce-scatter of raw chunks", is(ReduceScatter, Relay) && cube && raw),
            ("slice of an all-reduce", is(ReduceScatter, Ordered) && prime && sends == log),
            ("direct all-gather", moves(AllGather) && ranks > 2 && case.count > 0 && !scratch),
            ("nested all-gather", moves(AllGather) && cube && sends == log),
            ("all-gather by doubling", moves(AllGather) && prime && !direct),
            ("reduce on one ring", is(Reduce, Ordered) && prime && rounds == 1),
            ("nested reduce", is(Reduce, Ordered) && cube && adders == ranks && direct),
            ("reduce up a tree", is(Reduce, Ordered) && cube && sends == 1),
            ("reduce of raw chunks", is(Reduce, Relay) && cube && raw),
            ("broadcast down a tree", moves(Broadcast) && prime && receives == 1),
            ("broadcast in chunks", moves(Broadcast) && cube && receives > log),
            ("gather up a tree", moves(Gather) && prime && !direct),
            ("direct gather", moves(Gather) && prime && direct),
            ("scatter down a tree", moves(Scatter) && prime && sends < ranks - 1),
            ("direct scatter", moves(Scatter) && prime && sends == ranks - 1),
            ("direct all-to-all", moves(AllToAll) && prime && direct),
            ("forwarded all-to-all", moves(AllToAll) && prime && scratch && !direct),
            ("repeated edges in several rounds", moves(NeighbourAllToAll) && rounds > 1),
            ("scan by doubling", is(Scan, Ordered) && prime && overwrites),
            ("transposed scan", is(Scan, Ordered) && prime && direct),
        ]
    }

    fn variants(&self, case: &Case) -> [(&'static str, bool); 11] {
        let windowed = |collective| case.collective == collective && self.windows > 1;
        [
            ("more segments than may be in flight", self.segments > IN_FLIGHT),
            ("elements that do not stream", case.collective == AllReduce && self.splits_elements),
            ("all-reduce in windows", windowed(AllReduce)),
            ("reduce-scatter in windows", windowed(ReduceScatter)),
            ("all-gather in windows", windowed(AllGather)),
            ("reduce in windows", windowed(Reduce)),
            ("scan in windows", windowed(Scan)),
            ("certified sums in windows", self.certifies && self.windows > 1),
            ("certified sums in place", self.certifies && case.in_place),
            ("some elements summed again", self.sums_again[0]),
            ("a window summed again", self.sums_again[1]),
        ]
    }
}

/// Schedules are easiest to tell apart on two kinds of grid, of more than 8 ranks.
struct Landmarks {
    ranks: usize,
    /// ⌈log2 ranks⌉.
    log: usize,
    prime: bool,
    /// Whether every extent is 2.
    cube: bool,
}

impl Landmarks {
    fn of(case: &Case) -> Self {
        let ranks = case.ranks();
        Self {
            ranks,
            log: ranks.next_power_of_two().ilog2() as usize,
            prime: ranks > 8 && (2..ranks).all(|divisor| !ranks.is_multiple_of(divisor)),
            cube: ranks > 8 && case.grid.iter().all(|&extent| extent == 2),
        }
    }
}
