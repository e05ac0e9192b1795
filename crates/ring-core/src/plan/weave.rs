//! Overlap: the rounds of several slices, woven into one.
//!
//! Time goes in ticks. Stage g of slice s sends in tick s + g, and takes what its peers sent one tick later. So
//! each tick has every stage at work on some slice, and every link busy. Each receive waits for a send of the
//! tick before, so the rank that is furthest behind can always go on, provided that
//!
//! - all ranks give a message the same slice and stage;
//! - two ranks exchange at most one message each way in a stage, and in at most three stages: no more
//!   than [`IN_FLIGHT`](crate::IN_FLIGHT) are then under way.
//!
//! Nothing waits for a stage's messages to leave, so bytes that were lent may be overwritten only with data that
//! depends on them.

use super::{Intake, Plan, Round};

/// A round's place in the weave.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cue {
    pub slice: usize,
    /// It grows with each round of a slice.
    pub stage: usize,
}

impl Plan {
    /// Makes one round of all so far. It has one turn, so each step is one message.
    pub(crate) fn weave(&mut self) {
        let stages = self.rounds.iter().map(|round| round.cue.stage + 1).max().unwrap_or(0);
        let mut woven = Round { steps: 0..self.steps.len(), is_woven: true, ..Round::default() };
        for Round { cue: Cue { slice, stage }, steps, intake, longest, .. } in self.rounds.drain(..)
        {
            for step in &mut self.steps[steps] {
                let waits = step.lag.min(1);
                step.lag = ((slice + stage + waits) * stages + stage) * 2 + waits;
            }
            woven.longest = woven.longest.max(longest);
            woven.intake = Intake {
                receives: woven.intake.receives + intake.receives,
                longest: woven.intake.longest.max(intake.longest),
                weight: woven.intake.weight + intake.weight,
            };
        }
        self.steps.sort_unstable_by_key(|step| (step.lag, step.terms.start));
        self.rounds.push(Round { segment: woven.longest.max(1), ..woven });
    }
}
