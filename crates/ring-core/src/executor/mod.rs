//! The one engine that runs every plan.

mod notice;
mod work;

use std::ops::Range;
use std::ptr::{null, null_mut};

use crate::fault::Result;
use crate::plan::{Place, Plan, Round, Source, Term};
use crate::program::{Lends, Op, SPRINT_TERMS};
use crate::{Collected, Layout, Memory, Operand, PACKET_BYTES, Packed, SendRecv};
use notice::{Cursor, foresee};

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
    /// How much of it has been copied out of a message that is still being written.
    delivered: usize,
    /// It has room for all that any step has had.
    operands: Vec<Operand>,
    /// Room for a few packed bytes.
    packed: Vec<u8>,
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

/// The memory behind a plan's [`Buffer`](crate::plan::Buffer)s.
#[derive(Clone, Copy, Default)]
pub struct Buffers<'a> {
    /// The address of each, in their order.
    pub addresses: [*mut u8; 5],
    /// Those of the input and the output, if the plan packs them.
    pub layouts: [Option<&'a Layout>; 2],
}

impl Buffers<'_> {
    /// For a plan that has not been [lowered](crate::Lowering).
    #[inline]
    pub fn new(input: *const u8, output: *mut u8, scratch: *mut u8) -> Self {
        Self {
            addresses: [input.cast_mut(), output, scratch, null_mut(), null_mut()],
            layouts: [None; 2],
        }
    }

    #[inline(always)]
    fn address(&self, Place { buffer, offset }: Place) -> *mut u8 {
        self.addresses[buffer as usize].wrapping_add(offset)
    }

    /// Whether something is lent, with these addresses.
    #[inline(always)]
    fn allow(&self, lends: Lends) -> bool {
        lends != Lends::Nothing && (lends != Lends::Input || !self.are_in_place())
    }

    #[inline(always)]
    fn are_in_place(&self) -> bool {
        let [input, output, ..] = self.addresses;
        input == output
    }

    /// A segment's part of the stream of a place's buffer.
    #[inline(always)]
    fn stream(&self, place: Place, segment: Range<usize>) -> Packed<'_> {
        let buffer = place.buffer as usize;
        let layout = self.layouts[buffer].expect("the plan was lowered for these buffers");
        (layout, self.addresses[buffer], place.offset + segment.start..place.offset + segment.end)
    }
}

impl Default for Executor {
    /// Whether a call needs its lists depends on timing, and a repeated call must not allocate.
    fn default() -> Self {
        Self {
            next: 0,
            foreseen: false,
            round: 0,
            starts: [0; 5],
            len: 0,
            delivered: 0,
            operands: vec![NO_OPERAND; SPRINT_TERMS],
            packed: vec![0; PACKET_BYTES],
            targets: Vec::with_capacity(8),
            running: Cursor::default(),
            announced: Cursor::default(),
            expected: 0,
        }
    }
}

const NO_OPERAND: Operand = Operand { data: null(), merges: 0 };

impl Executor {
    /// Goes to the start of a plan, wherever it was.
    #[inline]
    pub fn rewind(&mut self) {
        (self.next, self.foreseen, self.starts, self.delivered) = (0, false, [0; 5], 0);
    }

    /// As [`rewind`](Self::rewind), for a link that is to have the plan's first messages `announced` or not.
    /// A peer may be waiting, so if the plan starts with a message that can leave, it does at once. Gives
    /// the op at which a [sprint](Self::sprint) must go on.
    ///
    /// # Safety
    ///
    /// The plan must [be a sprint](Plan::longest_in_a_sprint), and the buffers as for
    /// [`advance`](Self::advance). The last plan must have ended or been rewound.
    #[inline(always)]
    pub unsafe fn enter(
        &mut self,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        announced: bool,
    ) -> Result<usize> {
        // SAFETY: the caller's promise.
        unsafe {
            let &[Op::Brief { len, .. }, ref first, ..] = plan.ops() else {
                std::hint::unreachable_unchecked()
            };
            let next = match *first {
                _ if announced => 0,
                Op::Post { place, to, .. } if link.post(to, buffers.address(place), len)? => 2,
                _ => 1,
            };
            (self.len, self.foreseen) = (len, false);
            Ok(next)
        }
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
        if self.operands.len() < plan.most_terms() {
            self.operands.resize(plan.most_terms(), NO_OPERAND);
        }
        // SAFETY: the caller's promise, and there is room for every operand.
        unsafe {
            while self.next < plan.ops().len()
                && self.sprint(self.next, plan, buffers, link, memory)? != Sprint::Ended
            {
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

    /// The inner loop of [`advance`](Self::advance): runs ops, from the `next` on, for as long as each
    /// needs no slot of the link's, and no part of a message.
    ///
    /// # Safety
    ///
    /// As there. Unless that has been called, the plan must [be a sprint](Plan::longest_in_a_sprint). It
    /// must not have ended.
    #[inline(always)]
    pub unsafe fn sprint(
        &mut self,
        next: usize,
        plan: &Plan,
        buffers: &Buffers<'_>,
        link: &mut impl SendRecv,
        memory: &mut impl Memory,
    ) -> Result<Sprint> {
        let mut op = plan.ops().as_ptr().wrapping_add(next);
        // SAFETY: the last op is `End`. The caller vouches for the buffers and the link for its own. A
        // schedule's places are equal or disjoint, and its trees are whole.
        unsafe {
            let stop = loop {
                // No arm is a wildcard, so that the jump needs no check of its range.
                match *op {
                    Op::Brief { round, len, receives, longest } => {
                        (self.round, self.len) = (round, len);
                        if link.needs_notice(receives.into(), longest) {
                            self.announce_round(plan, buffers, link)?;
                        }
                    }
                    Op::Length(len) => self.len = len,
                    Op::Load { merges, index, place } => {
                        self.set(index, self.address(buffers, place), merges)
                    }
                    Op::Receive { ref merges, ref index, peer } => {
                        match link.collect(peer, self.len, None)? {
                            Collected::Message(data) => self.set(*index, data, *merges),
                            Collected::Nothing => break Sprint::Waiting,
                            Collected::Unknown => break Sprint::Stopped,
                        }
                    }
                    Op::Deliver(peer, place) => {
                        match link.collect(peer, self.len, Some(self.address(buffers, place)))? {
                            Collected::Message(_) => {}
                            Collected::Nothing => break Sprint::Waiting,
                            Collected::Unknown => break Sprint::Stopped,
                        }
                    }
                    Op::Post { ref lends, place, to } => {
                        let data = buffers.address(place);
                        if !(link.post(to, data, self.len)?
                            || buffers.allow(*lends) && link.lend(to, data, self.len)?)
                        {
                            break Sprint::Stopped;
                        }
                    }
                    Op::Pack(place) => {
                        let packed = self.packed.as_mut_ptr();
                        memory.pack(buffers.stream(place, 0..self.len), packed)?;
                        self.set(0, packed, 0);
                    }
                    Op::Forward(to) => {
                        if !link.post(to, self.operands.get_unchecked(0).data, self.len)? {
                            break Sprint::Stopped;
                        }
                    }
                    Op::Unpack(place) => {
                        let packed = self.operands.get_unchecked(0).data;
                        memory.unpack(packed, buffers.stream(place, 0..self.len))?;
                        link.release()?;
                    }
                    Op::Move(from, to) => self.copy_to(
                        self.address(buffers, from),
                        self.address(buffers, to),
                        memory,
                    )?,
                    Op::MoveInParts(from, to) => {
                        let (from, to) = (self.address(buffers, from), self.address(buffers, to));
                        self.move_in_parts(from, to, link, memory)?
                    }
                    Op::Attend => self.attend(link)?,
                    Op::Keep(place) => {
                        let from = self.operands.get_unchecked(0).data;
                        self.copy_to(from, self.address(buffers, place), memory)?;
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
                    Op::Flush => {
                        if !link.flush()? {
                            break Sprint::Waiting;
                        }
                    }
                    Op::End => {
                        if !link.flush()? {
                            break Sprint::Waiting;
                        }
                        self.next = usize::MAX;
                        return Ok(Sprint::Ended);
                    }
                    Op::Stream { .. }
                    | Op::Segment { .. }
                    | Op::Turn { .. }
                    | Op::Work { .. }
                    | Op::LoadAll { .. } => break Sprint::Stopped,
                }
                op = op.add(1);
            };
            self.next = op.offset_from_unsigned(plan.ops().as_ptr());
            Ok(stop)
        }
    }

    /// The op at which the last sprint has stopped.
    #[inline(always)]
    pub fn next(&self) -> usize {
        self.next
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
                Op::Receive { merges, index, peer } => link
                    .receive(peer, self.len)?
                    .map(|data| self.set(index, data, merges))
                    .is_some(),
                Op::Deliver(peer, place) => {
                    self.deliver(peer, self.address(buffers, place), link, memory)?
                }
                Op::Post { lends, place, to } => {
                    self.send(self.address(buffers, place), buffers.allow(lends), to, link, memory)?
                }
                Op::Forward(to) => self.send(self.operands[0].data, false, to, link, memory)?,
                Op::LoadAll { step } => {
                    let terms = plan.terms(&plan.steps(self.round(plan))[step]);
                    for (index, &Term { source, merges }) in terms.iter().enumerate() {
                        let Source::Local(place) = source else { unreachable!("it receives none") };
                        self.set(index, self.address(buffers, place), merges);
                    }
                    true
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
    fn address(&self, buffers: &Buffers<'_>, place: Place) -> *mut u8 {
        buffers.address(place + self.starts[place.buffer as usize])
    }

    /// Sets one of a step's operands, for which there must be room.
    #[inline(always)]
    unsafe fn set(&mut self, index: usize, data: *const u8, merges: u8) {
        // SAFETY: the caller's promise.
        *unsafe { self.operands.get_unchecked_mut(index) } = Operand { data, merges };
    }

    /// A copy may find its bytes already there: in place, or put there by the transport.
    #[inline(always)]
    unsafe fn copy_to(&self, from: *const u8, to: *mut u8, memory: &mut impl Memory) -> Result<()> {
        if from == to || self.len == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { memory.copy(from, &[to], self.len) }?)
    }
}
