//! Counts the messages in one rank's plans.

use ring_core::{Plan, Rank, Schedule};

use super::machine::Load;
use super::survey::{FEWEST, sample};

/// The [work](Tally::work) that one rank's windows should stay within, and the most of them that are counted.
const BUDGET: usize = 200_000;
const MOST_WINDOWS: usize = 128;

/// What one rank sends and needs in a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The messages that it sends, before they are cut into segments.
    pub steps: usize,
    /// Their bytes.
    pub bytes: usize,
    /// The scratch space of its largest window, in bytes.
    pub scratch: usize,
}

/// A rank's traffic, and how that falls on rounds and links.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub traffic: Traffic,
    /// Each with all its repeats in the windows that it stands for.
    pub rounds: Vec<Load>,
    /// About how many steps and terms were written to find this out.
    pub work: usize,
}

/// The last round of a tally, while its messages are counted in the order of the plan.
struct Round<'a, F> {
    traffic: &'a mut Traffic,
    load: &'a mut Load,
    repeats: usize,
    is_far: F,
    /// Whether the next message to arrive travels at the same time as the one before.
    is_waiting: bool,
}

impl Traffic {
    /// The greater of the two in each respect.
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            steps: self.steps.max(other.steps),
            bytes: self.bytes.max(other.bytes),
            scratch: self.scratch.max(other.scratch),
        }
    }
}

impl Tally {
    /// Counts all windows if that is quick, and otherwise a sample. No exact sum is taken to be undecided.
    pub fn add_schedule(
        &mut self,
        schedule: &Schedule<'_>,
        plan: &mut Plan,
        is_far: impl Fn(Rank) -> bool,
    ) {
        assert!(schedule.chunks.is_empty(), "only equal chunks can be counted");
        // Laying out chunks visits every rank's, even those that lead to no step.
        let layout = if schedule.collective.has_chunks() { schedule.topology.size() } else { 0 };
        schedule.write(0, plan);
        let most = (BUDGET / (1 + layout + plan.size())).clamp(FEWEST, MOST_WINDOWS);
        for (window, repeats) in sample(0..schedule.windows(), most) {
            if window > 0 {
                schedule.write(window, plan);
            }
            self.add_plan(plan, repeats, &is_far);
            let scratch = plan.scratch_bytes() + schedule.certified(window).len();
            (self.traffic.scratch, self.work) =
                (self.traffic.scratch.max(scratch), self.work + layout);
        }
    }

    pub fn add_plan(&mut self, plan: &Plan, repeats: usize, is_far: impl Fn(Rank) -> bool) {
        self.traffic.scratch = self.traffic.scratch.max(plan.scratch_bytes());
        self.work += plan.size();
        for (steps, overlaps) in plan.rounds().iter().map(|it| (plan.steps(it), it.is_woven)) {
            let mut round = self.round(repeats, &is_far);
            round.load.overlaps = overlaps;
            for step in steps {
                let senders = plan.terms(step).iter().filter_map(|term| term.source.peer());
                senders.take(step.receives).for_each(|peer| round.receive(peer, step.len));
                plan.receivers(step).iter().for_each(|&peer| round.send(peer, step.len));
            }
        }
    }

    fn round<F>(&mut self, repeats: usize, is_far: F) -> Round<'_, F> {
        let index = self.rounds.len();
        self.rounds.push(Load::default());
        let (traffic, load) = (&mut self.traffic, &mut self.rounds[index]);
        Round { traffic, load, repeats, is_far, is_waiting: false }
    }
}

impl<F: Fn(Rank) -> bool> Round<'_, F> {
    fn send(&mut self, peer: Rank, bytes: usize) {
        self.traffic.steps += self.repeats;
        self.traffic.bytes += self.repeats * bytes;
        self.is_waiting = false;
        self.carry(peer, [bytes, 0]);
    }

    fn receive(&mut self, peer: Rank, bytes: usize) {
        if !std::mem::replace(&mut self.is_waiting, true) {
            self.load.waits += self.repeats as f64;
        }
        self.carry(peer, [0, bytes]);
    }

    fn carry(&mut self, peer: Rank, [sent, received]: [usize; 2]) {
        let link = if (self.is_far)(peer) { &mut self.load.network } else { &mut self.load.memory };
        let flow = link.get_or_insert_default();
        flow[0] += (self.repeats * sent) as f64;
        flow[1] += (self.repeats * received) as f64;
        self.load.messages += self.repeats as f64;
    }
}
