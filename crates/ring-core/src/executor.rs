//! The one engine that runs every plan.

use std::ops::Range;

use crate::plan::{Buffer, Place, Plan, Round, Source, Step, Work};
use crate::{Memory, Operand, Result, SendRecv};

/// Runs a plan as far as its peers allow, and resumes where it stopped.
#[derive(Debug, Default)]
pub struct Executor {
    round: usize,
    /// Whether the link has been told what the whole plan holds.
    foreseen: bool,
    /// The next segment to handle.
    running: Cursor,
    /// The first segment whose messages have not been announced.
    announced: Cursor,
    /// The weight of the messages that are announced but not yet handled.
    expected: usize,
    /// The sources found so far for the segment at `running`.
    operands: Vec<Operand>,
    /// The places that get its result.
    targets: Vec<*mut u8>,
}

/// The addresses behind a plan's [`Buffer`]s.
#[derive(Clone, Copy, Debug)]
pub struct Buffers {
    /// The caller's input.
    pub input: *const u8,
    /// The caller's output.
    pub output: *mut u8,
    /// At least [`Plan::scratch_bytes`] of working space.
    pub scratch: *mut u8,
}

/// What a message weighs at least against a link's notice: even an empty one takes resources.
const LEAST_WEIGHT: usize = 32 << 10;

impl Executor {
    /// Goes to the start of a plan.
    #[inline]
    pub fn rewind(&mut self) {
        self.enter(0);
        (self.expected, self.foreseen) = (0, false);
        self.operands.clear();
    }

    /// Does all that needs no waiting, and returns whether the plan has ended.
    ///
    /// # Safety
    ///
    /// `buffers` must be valid in `memory` wherever the plan names them, and left alone until the
    /// plan ends. Every call between two rewinds must pass the same plan, buffers and link.
    #[inline]
    pub unsafe fn advance(
        &mut self,
        plan: &Plan,
        buffers: &Buffers,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        while let Some(round) = plan.rounds().get(self.round) {
            let scene = Scene { plan, round, steps: plan.steps(round), buffers };
            while let Some((step, segment)) = self.running.seek(&scene) {
                // SAFETY: the caller vouches for the buffers.
                if !unsafe { self.run(&scene, step, segment, link, memory)? } {
                    return self.wait(plan, link);
                }
                self.running.step += 1;
            }
            if !link.flush()? {
                return self.wait(plan, link);
            }
            self.enter(self.round + 1);
        }
        Ok(true)
    }

    /// A value that changes whenever the plan advances: it tells slow progress from none.
    #[inline]
    pub fn position(&self) -> impl Copy + Eq + use<> {
        (self.round, self.running)
    }

    /// Says that the plan has not ended. The first wait lets the link prepare for later rounds.
    #[inline]
    fn wait(&mut self, plan: &Plan, link: &mut impl SendRecv) -> Result<bool> {
        if link.notice_bytes() > 0 && !std::mem::replace(&mut self.foreseen, true) {
            foresee(plan, link)?;
        }
        Ok(false)
    }

    #[inline]
    fn enter(&mut self, round: usize) {
        (self.round, self.running, self.announced) = (round, Cursor::default(), Cursor::default());
    }

    /// Handles one segment of a step, or returns false if a message or a slot is not there yet.
    #[inline]
    unsafe fn run(
        &mut self,
        scene: &Scene<'_>,
        step: &Step,
        segment: Range<usize>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let (start, len) = (segment.start, segment.len());
        // Sends go first where they can, since peers are waiting for them.
        let receives = if link.notice_bytes() > 0 { step.receives } else { 0 };
        if receives > 0 {
            // SAFETY: the caller vouches for the buffers.
            unsafe { self.announce(scene, link)? };
        }
        let terms = scene.plan.terms(step);
        for term in &terms[self.operands.len()..] {
            let data = match term.source {
                Source::Local(place) => scene.address(place, start).cast_const(),
                Source::Peer(peer) => match link.receive(peer, len)? {
                    Some(data) => data,
                    None => return Ok(false),
                },
            };
            self.operands.push(Operand { data, merges: term.merges });
        }

        let first = self.operands[0].data;
        let store = step.store.map(|place| scene.address(place, start));
        let receivers = scene.plan.receivers(step);
        let kept = match (step.work, terms[0].source) {
            (Work::Copy, Source::Local(_)) => Some(first),
            _ => store.map(<*mut u8>::cast_const),
        };
        let lent = kept.filter(|_| scene.round.lends);
        self.targets.clear();
        if let Some(store) = store {
            self.targets.push(store);
        }
        if !receivers.is_empty() && !link.reserve(receivers, len, lent, &mut self.targets)? {
            if link.notice_bytes() > 0 {
                // SAFETY: as above.
                unsafe { self.announce(scene, link)? };
            }
            return Ok(false);
        }
        // A copy may find its bytes already there: in place, or put there by the transport.
        if step.work == Work::Copy && self.targets.contains(&first.cast_mut()) {
            self.targets.retain(|target| target.cast_const() != first);
        }

        // SAFETY: the caller vouches for the buffers and the link for its own. A schedule's places
        // are equal or disjoint, and its trees are whole.
        unsafe {
            match (step.work, self.targets.as_slice()) {
                (_, targets) if len == 0 || targets.is_empty() => {}
                (Work::Fold, targets) => memory.fold(&self.operands, targets, len)?,
                (Work::Copy, targets) => memory.copy(first, targets, len)?,
                (Work::Patch, targets) => {
                    copy_patches(scene.plan, step, segment, first, targets[0], memory)?
                }
            }
            if !receivers.is_empty() {
                link.send(receivers, len, lent)?;
            }
        }
        if step.receives > 0 {
            link.release()?;
        }
        self.operands.clear();
        self.expected -= receives * len.max(LEAST_WEIGHT);
        Ok(true)
    }

    /// Announces the running segment's messages, and as many of the round's later ones as fit.
    unsafe fn announce(&mut self, scene: &Scene<'_>, link: &mut impl SendRecv) -> Result<()> {
        while let Some((step, segment)) = self.announced.seek(scene) {
            if step.receives > 0
                && self.announced > self.running
                && self.expected >= link.notice_bytes()
            {
                break;
            }
            let into = step.store.filter(|_| step.work == Work::Copy);
            let into = into.map(|place| scene.address(place, segment.start));
            for peer in scene.plan.terms(step).iter().filter_map(|term| term.source.peer()) {
                // SAFETY: the caller vouches for the buffers. Within a round, a schedule receives
                // only into bytes that it has finished with by the time the message can be sent.
                unsafe { link.expect(peer, segment.len(), into)? };
                self.expected += segment.len().max(LEAST_WEIGHT);
            }
            self.announced.step += 1;
        }
        Ok(())
    }
}

/// Handles a segment of a step with patches. The pointers are those of that segment, as if it were
/// contiguous.
#[inline(never)]
unsafe fn copy_patches(
    plan: &Plan,
    step: &Step,
    segment: Range<usize>,
    from: *const u8,
    to: *mut u8,
    memory: &mut impl Memory,
) -> Result<()> {
    let (from, to) = (from.wrapping_sub(segment.start), to.wrapping_sub(segment.start));
    // SAFETY: the caller vouches for the buffers, and in a message these parts lie in this segment.
    plan.patches(step, segment)
        .try_for_each(|(patch, part)| unsafe { memory.copy_patch(patch, from, to, part) })
}

fn foresee(plan: &Plan, link: &mut impl SendRecv) -> Result<()> {
    for round in plan.rounds().iter().filter(|_| plan.rounds().len() > 1) {
        for step in plan.steps(round) {
            let len = step.len.min(round.segment);
            let mut senders = plan.terms(step).iter().filter_map(|term| term.source.peer());
            senders.try_for_each(|peer| link.foresee(Some(peer), &[], len))?;
            link.foresee(None, plan.receivers(step), len)?;
        }
    }
    Ok(())
}

/// The round being run.
struct Scene<'a> {
    plan: &'a Plan,
    round: &'a Round,
    steps: &'a [Step],
    buffers: &'a Buffers,
}

impl Scene<'_> {
    #[inline]
    fn address(&self, place: Place, start: usize) -> *mut u8 {
        let base = match place.buffer {
            Buffer::Input => self.buffers.input.cast_mut(),
            Buffer::Output => self.buffers.output,
            Buffer::Scratch => self.buffers.scratch,
        };
        base.wrapping_add(place.offset + start)
    }
}

/// A point in a round. Cursors compare in the order of execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    turn: usize,
    step: usize,
}

impl Cursor {
    /// Moves to the first step at or after this point that has a segment to handle.
    #[inline]
    fn seek<'a>(&mut self, scene: &Scene<'a>) -> Option<(&'a Step, Range<usize>)> {
        if scene.round.turns == 1 {
            return scene.steps.get(self.step).map(|step| (step, 0..step.len));
        }
        while self.turn < scene.round.turns {
            while let Some(step) = scene.steps.get(self.step) {
                if let Some(segment) = scene.round.segment_of(step, self.turn) {
                    return Some((step, segment));
                }
                self.step += 1;
            }
            *self = Self { turn: self.turn + 1, step: 0 };
        }
        None
    }
}
