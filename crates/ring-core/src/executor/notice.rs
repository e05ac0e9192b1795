//! Telling a link of the messages that are to come, so that they can travel during other work.

use std::ops::Range;

use super::{Buffers, Executor};
use crate::SendRecv;
use crate::fault::Result;
use crate::plan::{Buffer, Place, Plan, Round, Step, Term, Work};
use crate::program::weight;

impl Executor {
    /// Announces all the messages of a round that has one turn.
    #[inline(never)]
    pub(super) unsafe fn announce_round(
        &self,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
    ) -> Result<()> {
        let round = self.round(plan);
        for step in plan.steps(round).iter().filter(|step| step.receives > 0) {
            // SAFETY: the caller vouches for the buffers.
            unsafe { expect(plan, (step, 0..step.len), buffers, link) }?;
        }
        link.end_notice()
    }

    /// Makes this turn's segment of a step the current one, if there is one.
    #[inline]
    pub(super) unsafe fn take_up(
        &mut self,
        step: usize,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
    ) -> Result<bool> {
        let round = self.round(plan);
        self.running.step = step;
        let step = &plan.steps(round)[step];
        let Some(segment) = round.segment_of(step, self.running.turn) else { return Ok(false) };
        (self.starts, self.len) = ([segment.start; 5], segment.len());
        self.starts[Buffer::Bounce as usize] = 0;
        if link.notice_bytes() > 0 {
            // SAFETY: the caller vouches for the buffers.
            unsafe { self.announce(plan, buffers, link)? };
            self.expected -= step.receives * weight(self.len);
        }
        Ok(true)
    }

    /// Announces the messages of the round up to the running segment, and as many later ones as fit.
    /// So receives start before any send, and no peer's answer finds this rank unprepared.
    #[inline]
    unsafe fn announce(
        &mut self,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
    ) -> Result<()> {
        let round = self.round(plan);
        while let Some((step, segment)) = self.announced.seek(round, plan.steps(round)) {
            if step.receives > 0 {
                // Beyond the next turn, less notice is enough, and more would evict what is needed sooner.
                let notice = match self.announced.turn.saturating_sub(self.running.turn) {
                    1.. if round.lock_step => 0,
                    2.. => link.notice_bytes() / 2,
                    _ => link.notice_bytes(),
                };
                if self.announced > self.running && self.expected >= notice {
                    break;
                }
                self.expected += step.receives * weight(segment.len());
                // SAFETY: the caller vouches for the buffers.
                unsafe { expect(plan, (step, segment), buffers, link) }?;
            }
            self.announced.step += 1;
        }
        link.end_notice()
    }
}

/// Announces the messages of one segment of a step.
#[inline(always)]
unsafe fn expect(
    plan: &Plan,
    (step, segment): (&Step, Range<usize>),
    buffers: &Buffers<'_>,
    link: &mut impl SendRecv,
) -> Result<()> {
    let terms = plan.terms(step);
    let is_free = |&place: &Place| match step.work {
        // The bytes there may have yet to be sent.
        Work::Copy if !step.lends && buffers.are_in_place() => false,
        Work::Copy => place.buffer != Buffer::Bounce,
        Work::Fold => link.saves_buffers() && may_take_a_term(place, terms, buffers),
        _ => false,
    };
    let into = step.store.filter(is_free).map(|place| buffers.address(place + segment.start));
    // A custom op forms its result where its last term is.
    let places = (1..=step.receives).map(|number| into.filter(|_| number == step.receives));
    let mut senders = terms.iter().filter_map(|term| term.source.peer()).zip(places);
    // SAFETY: the caller vouches for the buffers. Within a round, a schedule receives only into bytes
    // that it has finished with by the time the message can be sent.
    senders.try_for_each(|(peer, into)| unsafe { link.expect(peer, segment.len(), into) })
}

/// Whether one of a fold's `terms` may arrive at the place of its `sum`: if that is the first to be written
/// there, and the call is not in place. Then the rank's own term is part of the input, and lies elsewhere.
#[inline(never)]
fn may_take_a_term(sum: Place, terms: &[Term], buffers: &Buffers<'_>) -> bool {
    let mut local = terms.iter().filter_map(|term| term.source.place());
    let (Some(own), None) = (local.next(), local.next()) else { return false };
    (own.buffer, sum.buffer) == (Buffer::Input, Buffer::Output)
        && buffers.address(own) != buffers.address(sum)
        && !buffers.are_in_place()
}

/// Tells of the first message that each step receives from each peer.
#[inline(never)]
pub(super) fn foresee(plan: &Plan, link: &mut impl SendRecv) -> Result<()> {
    for round in plan.rounds() {
        for step in plan.steps(round) {
            let len = step.len.min(round.segment);
            let mut senders = plan.terms(step).iter().filter_map(|term| term.source.peer());
            senders.try_for_each(|peer| link.foresee(peer, len))?;
        }
    }
    Ok(())
}

/// A point in a round. Cursors compare in the order of execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cursor {
    pub turn: usize,
    step: usize,
}

impl Cursor {
    /// Moves to the first step at or after this point that has a segment to handle.
    #[inline]
    fn seek<'a>(&mut self, round: &Round, steps: &'a [Step]) -> Option<(&'a Step, Range<usize>)> {
        while self.turn < round.turns {
            while let Some(step) = steps.get(self.step) {
                if let Some(segment) = round.segment_of(step, self.turn) {
                    return Some((step, segment));
                }
                self.step += 1;
            }
            *self = Self { turn: self.turn + 1, step: 0 };
        }
        None
    }
}
