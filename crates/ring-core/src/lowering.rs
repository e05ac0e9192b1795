//! Fits a schedule's plan, which takes dense and separate buffers, to the ones that a call has.
//!
//! A copy from or to a packed buffer packs or unpacks straight between it and the transport. A fold
//! needs its terms dense, so they pass through bounce buffers, a segment at a time.

use std::ops::Range;

use crate::Schedule;
use crate::plan::Buffer::{Aside, Bounce, Input, Output};
use crate::plan::{Place, Plan, Round, Source, Step, Term, Work};

/// The longest chunk that is formed aside.
const ASIDE_BYTES: usize = 8 << 20;
/// The longest segment of a round without messages, so that its bounce buffers stay in the cache.
const LOCAL_SEGMENT_BYTES: usize = 256 << 10;

/// What is special about a call's buffers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lowering {
    /// Whether the input, and the output, must be [packed](crate::Memory::pack).
    pub packs: [bool; 2],
    /// How they overlap.
    pub overlap: Overlap,
    /// The bytes of the input that are the rank's own chunk, if the output is at its front.
    pub own: Range<usize>,
}

/// What a plan must know about buffers that overlap. Dense ones in place need no mention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    /// They do not.
    #[default]
    None,
    /// A copy from the input to the output has nothing to do.
    InPlace,
    /// The output holds its result from the start, as on the root of a scatter in place.
    Unchanged,
    /// The output is the front of the input, as in MPI's reduce-scatter in place. The rank's chunk
    /// is formed aside or, if that would be costly, where its own input lies.
    Front,
}

impl Lowering {
    /// Replaces `plan` with that of one of so many windows of a schedule, fitted to the buffers.
    pub fn write(
        &self,
        schedule: &Schedule<'_>,
        (window, windows): (usize, usize),
        plan: &mut Plan,
        draft: &mut Plan,
    ) {
        if *self == Self::default() {
            return schedule.write(window, plan);
        }
        schedule.write(window, draft);
        self.under(schedule).lower(draft, schedule.element_bytes, window + 1 == windows, plan);
    }

    /// Likewise with a window's [conclusion](Schedule::conclude).
    pub fn conclude(
        &self,
        schedule: &Schedule<'_>,
        (window, undecided): (usize, Option<&[usize]>),
        plan: &mut Plan,
        draft: &mut Plan,
    ) {
        schedule.conclude(window, undecided, draft);
        self.under(schedule).lower(draft, schedule.element_bytes, false, plan);
    }

    /// The bytes that a call keeps [aside](Aside) from one window to the next.
    pub fn aside_bytes(&self) -> usize {
        if self.own.len() <= ASIDE_BYTES { self.own.len() } else { 0 }
    }

    /// A conclusion overwrites no input of later windows, so it can write at the front at once.
    fn under(&self, schedule: &Schedule<'_>) -> Self {
        match self.overlap {
            Overlap::Front if schedule.certifies() => Self { packs: self.packs, ..Self::default() },
            _ => self.clone(),
        }
    }

    /// Replaces `lowered` with the form of a window's `plan` that suits the buffers.
    fn lower(&self, plan: &Plan, element_bytes: usize, is_last: bool, lowered: &mut Plan) {
        let local_segment = (LOCAL_SEGMENT_BYTES / element_bytes).max(1) * element_bytes;
        lowered.clear();
        lowered.is_mapped = plan.is_mapped;
        for round @ &Round { segment, lock_step, .. } in plan.rounds() {
            let steps = plan.steps(round);
            let is_local = steps.iter().all(|step| step.receives + plan.receivers(step).len() == 0);
            let segment = if is_local { segment.min(local_segment) } else { segment };
            lowered.round(segment);
            lowered.set_lock_step(lock_step);
            steps.iter().for_each(|step| self.lower_step(plan, step, segment, lowered));
        }
        if self.overlap == Overlap::Front && is_last {
            lowered.round(LOCAL_SEGMENT_BYTES);
            let (from, bounce) = (self.relocate(Output.at(0)), Bounce.at(0));
            self.add_copy(lowered, self.own.len(), from.into(), Some(bounce), &[], 0);
            self.add_copy(lowered, self.own.len(), bounce.into(), Some(Output.at(0)), &[], 0);
        }
        lowered.seal();
    }

    fn lower_step(&self, plan: &Plan, step: &Step, segment: usize, lowered: &mut Plan) {
        let (&Step { len, lag, .. }, receivers) = (step, plan.receivers(step));
        lowered.set_lends(step.lends);
        let relocate = |source| match source {
            Source::Local(place) => Source::Local(self.relocate(place)),
            peer => peer,
        };
        let (terms, first) = (plan.terms(step), relocate(plan.terms(step)[0].source));
        if step.work == Work::Patch {
            // A collective patches only its scratch space.
            let patches = plan.patches(step, 0..len).map(|(patch, _)| patch.clone());
            lowered
                .patch(patches, first)
                .store_if(step.store)
                .send(receivers.iter().copied())
                .lag(lag);
            return;
        }
        let is_needless = |place: &Place| match self.overlap {
            _ if place.buffer != Output || step.work != Work::Copy => false,
            Overlap::InPlace => matches!(first, Source::Local(from) if from.buffer == Input),
            Overlap::Unchanged => true,
            _ => false,
        };
        let store = step.store.map(|place| self.relocate(place));
        let store = store.filter(|place| {
            !is_needless(place) && first != (*place).into() || step.work != Work::Copy
        });
        let packed_store = store.filter(|&place| self.is_packed(place.into()));
        if step.work == Work::Copy && !(self.is_packed(first) && packed_store.is_some()) {
            return self.add_copy(lowered, len, first, store, receivers, lag);
        }

        let bounce = |index: usize| Bounce.at(index * len.min(segment).next_multiple_of(64));
        let dense_store = packed_store.map_or(store, |_| Some(bounce(0)));
        if step.work == Work::Copy {
            self.add_copy(lowered, len, first, dense_store, receivers, lag);
        } else {
            let sources = || terms.iter().map(|term| relocate(term.source));
            for (index, source) in sources().filter(|&source| self.is_packed(source)).enumerate() {
                self.add_copy(lowered, len, source, Some(bounce(index)), &[], lag);
            }
            let mut bounces = (0..).map(bounce);
            let tree = sources().zip(terms).map(|(source, term)| match self.is_packed(source) {
                true => Term { source: bounces.next().expect("endless").into(), ..*term },
                false => Term { source, ..*term },
            });
            let sums = lowered.step(len, step.work, tree).store_if(dense_store);
            sums.send(receivers.iter().copied()).lag(lag);
        }
        if packed_store.is_some() {
            self.add_copy(lowered, len, bounce(0).into(), packed_store, &[], lag);
        }
    }

    /// Adds a copy of which at most one end is packed, unless it would do nothing.
    fn add_copy(
        &self,
        lowered: &mut Plan,
        len: usize,
        source: Source,
        store: Option<Place>,
        receivers: &[usize],
        lag: usize,
    ) {
        let work = match store {
            None if receivers.is_empty() && source.peer().is_none() => return,
            _ if self.is_packed(source) => Work::Pack,
            Some(place) if self.is_packed(place.into()) => Work::Unpack,
            _ => Work::Copy,
        };
        let step = lowered.step(len, work, [Term { source, merges: 0 }]);
        step.store_if(store).send(receivers.iter().copied()).lag(lag);
    }

    /// Where a place of the schedule's lies until the call's last round.
    fn relocate(&self, place: Place) -> Place {
        match self.overlap {
            Overlap::Front if place.buffer == Output && self.aside_bytes() > 0 => {
                Aside.at(place.offset)
            }
            Overlap::Front if place.buffer == Output => Input.at(self.own.start + place.offset),
            _ => place,
        }
    }

    fn is_packed(&self, source: Source) -> bool {
        matches!(source, Source::Local(place) if self.packs.get(place.buffer as usize) == Some(&true))
    }
}
