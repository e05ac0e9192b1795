//! The one engine that runs every plan.

use std::ops::Range;
use std::ptr::{null, null_mut};

use crate::plan::{Buffer, Place, Plan, Round, Source, Step, Term, Work};
use crate::program::{LEAST_WEIGHT, Lends, Op};
use crate::{Collected, Memory, Operand, Pack, Rank, Result, SendRecv};

/// Runs a plan's ops as far as its peers allow, and resumes where it stopped.
#[derive(Debug)]
pub struct Executor {
    /// The op that is next.
    next: usize,
    /// Whether the link has been told what the whole plan holds.
    foreseen: bool,
    round: usize,
    /// How far into each buffer's place the current segment starts: nowhere but in a round that streams.
    starts: [usize; 5],
    len: usize,
    /// It has room for all that any step has had.
    operands: Vec<Operand>,
    /// The places that get a step's result, while it is worked on.
    targets: Vec<*mut u8>,
    /// The current segment, in a round that streams.
    running: Cursor,
    /// The first segment whose messages have not been announced.
    announced: Cursor,
    /// The weight of the messages that are announced for later segments.
    expected: usize,
}

/// Where a [sprint](Executor::sprint) has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sprint {
    /// At the end of the plan.
    Ended,
    /// At a message that has not come, or has not left.
    Waiting,
    /// At an op that takes [`advance`](Executor::advance).
    Stopped,
}

/// The memory behind a plan's [`Buffer`]s.
#[derive(Clone, Copy, Default)]
pub struct Buffers<'a> {
    /// The address of each, in their order.
    pub addresses: [*mut u8; 5],
    /// What packs the input and the output, if the plan says so.
    pub packers: [Option<&'a dyn Pack>; 2],
}

impl Buffers<'_> {
    /// For a plan that has not been [lowered](crate::Lowering).
    #[inline]
    pub fn new(input: *const u8, output: *mut u8, scratch: *mut u8) -> Self {
        Self {
            addresses: [input.cast_mut(), output, scratch, null_mut(), null_mut()],
            packers: [None; 2],
        }
    }

    /// What packs a place's buffer, that buffer's address, and a segment's part of its stream.
    #[inline(always)]
    fn stream(&self, place: Place, segment: Range<usize>) -> (&dyn Pack, *mut u8, Range<usize>) {
        let buffer = place.buffer as usize;
        let packer = self.packers[buffer].expect("the plan was lowered for these buffers");
        (packer, self.addresses[buffer], place.offset + segment.start..place.offset + segment.end)
    }
}

impl Default for Executor {
    /// Whether a call needs its lists depends on timing, and a repeated call must not allocate.
    fn default() -> Self {
        let (operands, targets) = (vec![NO_OPERAND; 8], Vec::with_capacity(8));
        let (next, foreseen, round, starts, len, running, announced, expected) = Default::default();
        Self { next, foreseen, round, starts, len, operands, targets, running, announced, expected }
    }
}

const NO_OPERAND: Operand = Operand { data: null(), merges: 0 };

impl Executor {
    /// Goes to the start of a plan, wherever it was.
    #[inline]
    pub fn rewind(&mut self) {
        (self.next, self.foreseen, self.starts) = (0, false, [0; 5]);
    }

    /// Enters a plan that [is a sprint](Plan::longest_in_a_sprint), on a link that needs no notice of its first round.
    ///
    /// # Safety
    ///
    /// It must be one. The last plan must have ended or been rewound.
    #[inline(always)]
    pub unsafe fn enter(&mut self, plan: &Plan) {
        let [Op::Brief { len, .. }, _, ..] = plan.ops() else {
            // SAFETY: the caller's promise.
            unsafe { std::hint::unreachable_unchecked() }
        };
        (self.next, self.len) = (1, *len);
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
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe {
            while self.sprint(plan, buffers, link, memory)? != Sprint::Ended {
                if !self.stride(plan, buffers, link, memory)? {
                    // The first wait lets the link prepare for later messages.
                    if link.notice_bytes() > 0
                        && !std::mem::replace(&mut self.foreseen, true)
                        && plan.receives() > 1
                    {
                        foresee(plan, link)?;
                    }
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The inner loop of [`advance`](Self::advance): runs ops for as long as each needs no more of the
    /// link than to post, collect or flush messages.
    ///
    /// # Safety
    ///
    /// As there.
    #[inline(always)]
    pub unsafe fn sprint(
        &mut self,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<Sprint> {
        let Some(op) = plan.ops().get(self.next..).filter(|rest| !rest.is_empty()) else {
            return Ok(Sprint::Ended);
        };
        let mut op = op.as_ptr();
        // SAFETY: the last op is `End`. The caller vouches for the buffers and the link for its own. A
        // schedule's places are equal or disjoint, and its trees are whole.
        unsafe {
            let stop = loop {
                match *op {
                    Op::Brief { round, len, receives, longest }
                        if !link.needs_notice(receives.into(), longest) =>
                    {
                        (self.round, self.len) = (round, len)
                    }
                    Op::Length(len) => self.len = len,
                    Op::Load { merges, index, place } => match self.address(buffers, place) {
                        data if self.set(index, Operand { data, merges }) => {}
                        _ => break Sprint::Stopped,
                    },
                    Op::Receive { ref merges, ref index, peer } if *index < self.operands.len() => {
                        match link.collect(peer, self.len)? {
                            Collected::Message(data) => {
                                *self.operands.get_unchecked_mut(*index) =
                                    Operand { data, merges: *merges }
                            }
                            Collected::Nothing => break Sprint::Waiting,
                            Collected::Unknown => break Sprint::Stopped,
                        }
                    }
                    Op::Post { place, to, .. } => {
                        let from =
                            buffers.addresses[place.buffer as usize].wrapping_add(place.offset);
                        if !link.post(to, from, self.len) {
                            break Sprint::Stopped;
                        }
                    }
                    Op::Move(from, to) => self.copy_to(
                        self.address(buffers, from),
                        self.address(buffers, to),
                        memory,
                    )?,
                    Op::Keep(place) => {
                        self.copy_to(self.operands[0].data, self.address(buffers, place), memory)?;
                        link.release()?;
                    }
                    Op::Reduce(count, place) => {
                        memory.fold(
                            self.operands.get_unchecked(..count),
                            &[self.address(buffers, place)],
                            self.len,
                        )?;
                        link.release()?;
                    }
                    Op::Flush if link.flush()? => {}
                    Op::End if link.flush()? => {
                        self.next = usize::MAX;
                        return Ok(Sprint::Ended);
                    }
                    Op::Flush | Op::End => break Sprint::Waiting,
                    _ => break Sprint::Stopped,
                }
                op = op.add(1);
            };
            self.next = op.offset_from_unsigned(plan.ops().as_ptr());
            Ok(stop)
        }
    }

    /// A value that changes whenever the plan advances: it tells slow progress from none.
    #[inline]
    pub fn position(&self) -> [usize; 2] {
        [self.running.turn, self.next]
    }

    /// Deals with the op at which a sprint has stopped, unless that must wait.
    #[inline]
    unsafe fn stride(
        &mut self,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let mut next = self.next + 1;
        // SAFETY: as for `sprint`.
        let is_done = unsafe {
            match plan.ops()[self.next] {
                Op::Brief { round, len, .. } => {
                    (self.round, self.len) = (round, len);
                    (self.running, self.announced) = (Cursor::END, Cursor::default());
                    self.announce(plan, buffers, link).map(|()| true)?
                }
                Op::Load { index, .. } | Op::Receive { index, .. }
                    if index >= self.operands.len() =>
                {
                    self.operands.resize(index + 1, NO_OPERAND);
                    return Ok(true);
                }
                Op::Receive { merges, index, peer } => link
                    .receive(peer, self.len)?
                    .is_some_and(|data| self.set(index, Operand { data, merges })),
                Op::Post { lends, place, to } => {
                    self.send(self.address(buffers, place), lends, to, link, memory)?
                }
                Op::LoadAll { step } => {
                    let terms = plan.terms(&plan.steps(self.round(plan))[step]);
                    self.operands.resize(self.operands.len().max(terms.len()), NO_OPERAND);
                    terms.iter().enumerate().all(|(index, &Term { source, merges })| {
                        let Source::Local(place) = source else { unreachable!("it receives none") };
                        self.set(index, Operand { data: self.address(buffers, place), merges })
                    })
                }
                Op::Flush | Op::End => false,
                Op::Stream { round } => {
                    (self.running, self.announced, self.expected) = Default::default();
                    self.round = round;
                    true
                }
                Op::Segment { step, next: otherwise } => {
                    if !self.take_up(step, plan, buffers, link)? {
                        next = otherwise;
                    }
                    true
                }
                Op::Turn { first } => {
                    (self.running.turn, self.starts) = (self.running.turn + 1, [0; 5]);
                    if self.running.turn < self.round(plan).turns {
                        next = first;
                    }
                    true
                }
                Op::Work { lends, step } => self.work(
                    lends,
                    &plan.steps(self.round(plan))[step],
                    plan,
                    buffers,
                    link,
                    memory,
                )?,
                op => unreachable!("a sprint does not stop at {op:?}"),
            }
        };
        if is_done {
            self.next = next;
        }
        Ok(is_done)
    }

    #[inline(always)]
    fn round<'a>(&self, plan: &'a Plan) -> &'a Round {
        &plan.rounds()[self.round]
    }

    /// That of the current segment of a place.
    #[inline(always)]
    fn address(&self, buffers: &Buffers<'_>, Place { buffer, offset }: Place) -> *mut u8 {
        buffers.addresses[buffer as usize].wrapping_add(offset + self.starts[buffer as usize])
    }

    /// Sets an operand, if there is room for it.
    #[inline(always)]
    fn set(&mut self, index: usize, operand: Operand) -> bool {
        self.operands.get_mut(index).map(|place| *place = operand).is_some()
    }

    /// A copy may find its bytes already there: in place, or put there by the transport.
    #[inline(always)]
    unsafe fn copy_to(&self, from: *const u8, to: *mut u8, memory: &mut impl Memory) -> Result<()> {
        if from == to || self.len == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { memory.copy(from, &[to], self.len) }
    }

    /// Sends the segment at an address, which the plan perhaps `lends`, unless there is no room yet.
    unsafe fn send(
        &mut self,
        from: *const u8,
        lends: bool,
        to: Rank,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let (len, lent) = (self.len, lends.then_some(from));
        self.targets.clear();
        if !link.reserve(&[to], len, lent, &mut self.targets)? {
            return Ok(false);
        }
        // SAFETY: the caller vouches for the bytes, and the link for its slot.
        unsafe {
            self.targets.iter().try_for_each(|&slot| self.copy_to(from, slot, memory))?;
            link.send(&[to], len, lent).map(|()| true)
        }
    }

    /// Finds a step's targets, does its work and sends the result, unless there is no room yet.
    #[inline]
    unsafe fn work(
        &mut self,
        lends: Lends,
        step: &Step,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<bool> {
        let (terms, to, len) = (plan.terms(step), plan.receivers(step), self.len);
        let (first, segment) = (self.operands[0].data, self.starts[0]..self.starts[0] + len);
        let store = step
            .store
            .filter(|_| step.work != Work::Unpack)
            .map(|place| self.address(buffers, place));
        let lent = match lends {
            Lends::Nothing => None,
            Lends::Operand => Some(first),
            Lends::Store => store.map(<*mut u8>::cast_const),
        };
        self.targets.clear();
        if let Some(store) = store {
            self.targets.push(store);
        }
        if !to.is_empty() && !link.reserve(to, len, lent, &mut self.targets)? {
            return Ok(false);
        }
        if matches!(step.work, Work::Copy | Work::Unpack)
            && self.targets.iter().any(|&target| first == target)
        {
            self.targets.retain(|&target| first != target);
        }

        // SAFETY: the caller's promise, and the work fills the slots.
        unsafe {
            match (step.work, self.targets.as_slice()) {
                _ if len == 0 => {}
                (Work::Unpack, targets) => {
                    if !targets.is_empty() {
                        memory.copy(first, targets, len)?;
                    }
                    let (packer, base, part) =
                        buffers.stream(step.store.expect("it stores"), segment);
                    packer.unpack(first, base, part)?;
                }
                (_, []) => {}
                (Work::Pack, [packed, others @ ..]) => {
                    let Source::Local(place) = terms[0].source else { unreachable!("it is local") };
                    let (packer, base, part) = buffers.stream(place, segment);
                    packer.pack(base, part, *packed)?;
                    if !others.is_empty() {
                        memory.copy(*packed, others, len)?;
                    }
                }
                (Work::Fold, targets) => {
                    memory.fold(&self.operands[..terms.len()], targets, len)?
                }
                (Work::Copy, targets) => memory.copy(first, targets, len)?,
                (Work::Patch, targets) => {
                    // Both pointers are those of the segment, as if it were contiguous.
                    let (from, to) =
                        (first.wrapping_sub(segment.start), targets[0].wrapping_sub(segment.start));
                    plan.patches(step, segment)
                        .try_for_each(|(patch, part)| memory.copy_patch(patch, from, to, part))?;
                }
            }
            if !to.is_empty() {
                link.send(to, len, lent)?;
            }
        }
        link.release().map(|()| true)
    }

    /// Makes this turn's segment of a step the current one, if there is one.
    #[inline]
    unsafe fn take_up(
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
            self.expected -= step.receives * self.len.max(LEAST_WEIGHT);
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
                if self.announced > self.running && self.expected >= link.notice_bytes() {
                    break;
                }
                let into = step
                    .store
                    .filter(|place| step.work == Work::Copy && place.buffer != Buffer::Bounce);
                let into = into.map(|place| {
                    buffers.addresses[place.buffer as usize]
                        .wrapping_add(place.offset + segment.start)
                });
                for peer in plan.terms(step).iter().filter_map(|term| term.source.peer()) {
                    // SAFETY: the caller vouches for the buffers. Within a round, a schedule receives
                    // only into bytes that it has finished with by the time the message can be sent.
                    unsafe { link.expect(peer, segment.len(), into)? };
                }
                self.expected =
                    self.expected.wrapping_add(step.receives * segment.len().max(LEAST_WEIGHT));
            }
            self.announced.step += 1;
        }
        Ok(())
    }
}

#[inline(never)]
fn foresee(plan: &Plan, link: &mut impl SendRecv) -> Result<()> {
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
struct Cursor {
    turn: usize,
    step: usize,
}

impl Cursor {
    const END: Self = Self { turn: usize::MAX, step: 0 };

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
