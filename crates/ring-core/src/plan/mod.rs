//! One rank's part in one window of a collective, as plain data.
//!
//! A plan is a list of rounds, and a round is a list of steps. Every step has one form: take the
//! same number of bytes from each of some sources, fold them if there are several, then store the
//! result, send it, or both.
//!
//! A round streams. It is run in turns, and in turn `t` each step, in order, handles its segment
//! `t - lag`. A step that consumes what peers send in the same round lags one turn behind them, so
//! that its data travels while the rank works on other steps.

mod weave;

use std::ops::{Add, Range};

use crate::program::{Op, SPRINT_TERMS, assemble, weight};
use crate::{Forms, Patch, Rank};
pub(crate) use weave::Cue;

/// Rounds that run one after another. Writing a plan into one that has held as much allocates
/// nothing.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    rounds: Vec<Round>,
    steps: Vec<Step>,
    terms: Vec<Term>,
    receivers: Vec<Rank>,
    /// Each with the bytes of its step that it stands for.
    patches: Vec<(Range<usize>, Patch)>,
    ops: Vec<Op>,
    /// As [`longest_in_a_sprint`](Self::longest_in_a_sprint).
    longest_in_a_sprint: Option<usize>,
    receives: usize,
    most_terms: usize,
    scratch_bytes: usize,
    bounce_bytes: usize,
    /// Whether its links are [mapped](crate::LinkCosts::is_mapped), and so carry no message as a packet.
    pub(crate) is_mapped: bool,
    /// That of the next round.
    pub(crate) cue: Cue,
    /// Lent to a schedule while it writes, so that it need not allocate either.
    pub(crate) spare: Vec<usize>,
}

/// Steps that stream together. A round ends when all that it sent has left.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// The length of every message but a step's last.
    pub segment: usize,
    /// How many turns it takes.
    pub turns: usize,
    /// Whether each turn ends before anything of the next begins. Then no step lags.
    pub lock_step: bool,
    /// Whether it is several slices' rounds in one, so that their waits and transfers overlap.
    pub is_woven: bool,
    pub(crate) intake: Intake,
    /// What its next step [lends](Step::lends).
    lends: bool,
    cue: Cue,
    /// The length of its longest step.
    longest: usize,
    steps: Range<usize>,
}

/// What the steps of a round receive.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Intake {
    /// How many of their sources are peers.
    pub receives: usize,
    /// The most bytes that one of those gives.
    pub longest: usize,
    /// What all of them [weigh](weight) together.
    pub weight: usize,
}

/// One copy or fold.
#[derive(Clone, Debug)]
pub struct Step {
    /// Bytes taken from each source. An empty step still sends and receives one empty message.
    pub len: usize,
    /// What it does with them.
    pub work: Work,
    /// Where the result is kept.
    pub store: Option<Place>,
    /// How many of its sources are peers.
    pub receives: usize,
    /// The turn in which it handles its first segment.
    pub lag: usize,
    /// Whether a transport may read what is sent where it lies, at any time during the round.
    pub lends: bool,
    terms: Range<usize>,
    receivers: Range<usize>,
    patches: Range<usize>,
}

/// What a step does with its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Moves the bytes of its one source.
    Copy,
    /// Applies the reduction. A fold of one term puts that term in canonical form.
    Fold,
    /// Adds exactly, from or to partial sums that are so many times as long as elements. It only stores.
    Certify(Forms, u8),
    /// Copies its [patches](Plan::patches) from its one source to its one target.
    Patch,
    /// As a copy, from a buffer that must be [packed](crate::Memory::pack).
    Pack,
    /// As a copy, whose result is stored in such a buffer.
    Unpack,
}

/// A source, and its part in the step's tree: see [`Operand`](crate::Operand).
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Where its bytes come from.
    pub source: Source,
    /// The subtrees that it completes.
    pub merges: u8,
}

/// Where a step's bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// This rank's memory.
    Local(Place),
    /// The next messages from a rank.
    Peer(Rank),
}

/// A byte in one of the call's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Which buffer.
    pub buffer: Buffer,
    /// Bytes from its start.
    pub offset: usize,
}

/// The memory that a plan can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// The caller's input, which is only read. It may be the output too.
    Input,
    /// The caller's output.
    Output,
    /// Working space, which keeps nothing from one window to the next.
    Scratch,
    /// Working space that keeps its bytes from one plan to the next.
    Aside,
    /// Working space for one segment, which the next one reuses.
    Bounce,
}

impl Plan {
    /// The rounds, in order.
    #[inline]
    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    /// A round's steps, in order.
    #[inline]
    pub fn steps(&self, round: &Round) -> &[Step] {
        &self.steps[round.steps.clone()]
    }

    /// A step's sources, as a tree in postfix form.
    #[inline]
    pub fn terms(&self, step: &Step) -> &[Term] {
        &self.terms[step.terms.clone()]
    }

    /// The ranks that get a step's result.
    #[inline]
    pub fn receivers(&self, step: &Step) -> &[Rank] {
        &self.receivers[step.receivers.clone()]
    }

    /// The patches that a segment of a step takes bytes of, and which of their bytes.
    pub fn patches(
        &self,
        step: &Step,
        segment: Range<usize>,
    ) -> impl Iterator<Item = (&Patch, Range<usize>)> {
        let all = &self.patches[step.patches.clone()];
        let onward = &all[all.partition_point(|(bytes, _)| bytes.end <= segment.start)..];
        onward.iter().take_while(move |(bytes, _)| bytes.start < segment.end).map(
            move |(bytes, patch)| {
                (
                    patch,
                    segment.start.saturating_sub(bytes.start)
                        ..segment.end.min(bytes.end) - bytes.start,
                )
            },
        )
    }

    /// Its steps and their sources together: about how much work it was to write.
    pub fn size(&self) -> usize {
        self.steps.len() + self.terms.len()
    }

    /// The length of its longest step, if [`sprint`](crate::Executor::sprint) knows all its ops.
    pub fn longest_in_a_sprint(&self) -> Option<usize> {
        self.longest_in_a_sprint
    }

    /// How many messages its first round receives, and the length of the longest, if that is brief.
    pub fn first_receives(&self) -> Option<(usize, usize)> {
        let &Op::Brief { receives, longest, .. } = self.ops.first()? else { return None };
        Some((receives.into(), longest))
    }

    /// The scratch space that the plan uses.
    #[inline]
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    /// The bounce buffers that it uses, together.
    #[inline]
    pub fn bounce_bytes(&self) -> usize {
        self.bounce_bytes
    }

    /// Whether it needs no memory but the caller's, among ranks that can all use each other's: a sum goes straight to
    /// where its receiver stores it, and any other message is read where it lies.
    pub fn is_bare(&self, is_in_place: bool) -> bool {
        let is_direct = |step: &Step| match (step.work, self.terms(step)[0].source) {
            (Work::Copy, Source::Local(Place { buffer: Buffer::Input, .. })) if !is_in_place => {
                true
            }
            (Work::Copy, Source::Local(_)) | (Work::Fold, _) => step.lends,
            (Work::Copy, Source::Peer(_)) => step.lends && step.store.is_some(),
            _ => false,
        };
        let steps = self.rounds().iter().flat_map(|round| self.steps(round));
        let mut sends = steps.filter(|step| step.len > 0 && !self.receivers(step).is_empty());
        self.scratch_bytes() | self.bounce_bytes() == 0 && sends.all(is_direct)
    }

    /// Whether all that it does with bytes is to copy runs of them.
    pub fn only_copies(&self) -> bool {
        self.steps.iter().all(|step| step.work == Work::Copy || step.len == 0)
    }

    /// How many sources of all its steps are peers.
    #[inline]
    pub(crate) fn receives(&self) -> usize {
        self.receives
    }

    /// The most sources that one step has.
    #[inline]
    pub(crate) fn most_terms(&self) -> usize {
        self.most_terms
    }

    #[inline(always)]
    pub(crate) fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub(crate) fn clear(&mut self) {
        self.ops.clear();
        self.longest_in_a_sprint = None;
        self.rounds.clear();
        self.steps.clear();
        self.terms.clear();
        self.receivers.clear();
        self.patches.clear();
        self.cue = Cue::default();
        (self.receives, self.most_terms, self.scratch_bytes, self.bounce_bytes) = (0, 0, 0, 0);
    }

    /// Works out each round's turns and the ops, once all is written.
    pub(crate) fn seal(&mut self) {
        let mut longest = 0;
        for round in &mut self.rounds {
            let steps = &mut self.steps[round.steps.clone()];
            // With one segment each there is nothing to overlap, and steps are in order of lag.
            round.turns = if round.longest <= round.segment {
                steps.iter_mut().for_each(|step| step.lag = 0);
                steps.len().min(1)
            } else if round.lock_step {
                steps.iter_mut().for_each(|step| step.lag = 0);
                round.longest.div_ceil(round.segment)
            } else {
                steps.iter().fold(0, |turns, step| turns.max(step.lag + round.segments(step)))
            };
            longest = round.longest.max(longest);
        }
        let mut ops = std::mem::take(&mut self.ops);
        let is_sprint = assemble(self, &mut ops) && self.most_terms <= SPRINT_TERMS;
        (self.ops, self.longest_in_a_sprint) = (ops, is_sprint.then_some(longest));
    }

    /// Starts a round. It may overwrite bytes that it sent only with data that depends on them.
    pub(crate) fn round(&mut self, segment: usize) {
        let steps = self.steps.len()..self.steps.len();
        self.rounds.push(Round { segment, lends: true, cue: self.cue, steps, ..Round::default() });
        self.cue.stage += 1;
    }

    /// Says whether the round that has just been started goes in [lock step](Round::lock_step).
    pub(crate) fn set_lock_step(&mut self, lock_step: bool) {
        self.last_round().lock_step = lock_step;
    }

    /// Starts a round that may overwrite a segment as soon as it has sent it.
    pub(crate) fn overwriting_round(&mut self, segment: usize) {
        self.round(segment);
        self.set_lends(false);
    }

    /// Says whether the steps that follow in this round [lend](Step::lends).
    pub(crate) fn set_lends(&mut self, lends: bool) {
        self.last_round().lends = lends;
    }

    /// Adds a step that moves `len` bytes.
    pub(crate) fn copy(&mut self, len: usize, source: impl Into<Source>) -> NewStep<'_> {
        self.step(len, Work::Copy, [Term { source: source.into(), merges: 0 }])
    }

    /// Adds a step that reduces `len` bytes of each term.
    pub(crate) fn fold(&mut self, len: usize, tree: impl IntoIterator<Item = Term>) -> NewStep<'_> {
        self.step(len, Work::Fold, tree)
    }

    /// Adds a step like the last, a fold of local terms from left to right, without its last term. The
    /// two share their list of terms.
    pub(crate) fn fold_one_fewer(&mut self) -> NewStep<'_> {
        let Step { len, terms, .. } = self.last_step().clone();
        let step = self.fold(len, []);
        step.0.last_step().terms = terms.start..terms.end - 1;
        step
    }

    /// Adds a step that copies patches.
    pub(crate) fn patch(
        &mut self,
        patches: impl IntoIterator<Item = Patch>,
        source: Source,
    ) -> NewStep<'_> {
        let (first, mut len) = (self.patches.len(), 0);
        for patch in patches.into_iter().filter(|patch| patch.bytes() > 0) {
            len += patch.bytes();
            self.patches.push((len - patch.bytes()..len, patch));
        }
        let patches = first..self.patches.len();
        let step = self.step(len, Work::Patch, [Term { source, merges: 0 }]);
        step.0.last_step().patches = patches;
        step
    }

    pub(crate) fn step(
        &mut self,
        len: usize,
        work: Work,
        terms: impl IntoIterator<Item = Term>,
    ) -> NewStep<'_> {
        let (first_term, mut receives) = (self.terms.len(), 0);
        for term in terms {
            receives += usize::from(term.source.peer().is_some());
            self.terms.push(term);
        }
        let terms = first_term..self.terms.len();
        let receivers = self.receivers.len()..self.receivers.len();
        (self.receives, self.most_terms) =
            (self.receives + receives, self.most_terms.max(terms.len()));
        let lends = self.last_round().lends;
        self.steps.push(Step {
            len,
            work,
            store: None,
            receives,
            lag: 0,
            lends,
            terms,
            receivers,
            patches: 0..0,
        });
        let Round { intake, longest, steps, .. } = self.last_round();
        (*longest, steps.end) = (len.max(*longest), steps.end + 1);
        if receives > 0 {
            intake.receives += receives;
            intake.longest = len.max(intake.longest);
            intake.weight += receives * weight(len);
        }
        NewStep(self)
    }

    fn last_round(&mut self) -> &mut Round {
        self.rounds.last_mut().expect("a schedule starts a round before its first step")
    }

    fn last_step(&mut self) -> &mut Step {
        self.steps.last_mut().expect("a NewStep exists only once its step does")
    }
}

impl Round {
    /// The bytes of a step that a turn handles, if it handles any.
    #[inline]
    pub fn segment_of(&self, step: &Step, turn: usize) -> Option<Range<usize>> {
        let start = turn.checked_sub(step.lag)? * self.segment;
        (start < step.len || start == 0).then(|| start..step.len.min(start + self.segment))
    }

    /// How many segments a step has.
    pub fn segments(&self, step: &Step) -> usize {
        step.len.div_ceil(self.segment).max(1)
    }
}

impl Work {
    /// The bytes that it makes of so many from each source.
    #[inline]
    pub fn yields(self, len: usize) -> usize {
        let Self::Certify(forms, swell) = self else { return len };
        let factor = |is_partial| if is_partial { usize::from(swell) } else { 1 };
        len / factor(forms.takes_partials) * factor(forms.gives_partials)
    }
}

impl Source {
    /// The rank that it comes from, unless it is local.
    #[inline]
    pub fn peer(self) -> Option<Rank> {
        match self {
            Self::Peer(peer) => Some(peer),
            Self::Local(_) => None,
        }
    }

    /// Where it lies, if it is local.
    #[inline]
    pub fn place(self) -> Option<Place> {
        match self {
            Self::Local(place) => Some(place),
            Self::Peer(_) => None,
        }
    }
}

impl Buffer {
    pub(crate) const fn at(self, offset: usize) -> Place {
        Place { buffer: self, offset }
    }
}

impl Add<usize> for Place {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        self.buffer.at(self.offset + bytes)
    }
}

impl From<Place> for Source {
    fn from(place: Place) -> Self {
        Self::Local(place)
    }
}

/// The step added last, while a schedule says what becomes of its result.
pub(crate) struct NewStep<'a>(&'a mut Plan);

impl NewStep<'_> {
    pub(crate) fn store(self, place: Place) -> Self {
        let step = self.0.last_step();
        step.store = Some(place);
        let (end, segment) =
            (place.offset + step.work.yields(step.len), self.0.last_round().segment);
        let Plan { scratch_bytes, bounce_bytes, .. } = self.0;
        match place.buffer {
            Buffer::Scratch => *scratch_bytes = end.max(*scratch_bytes),
            Buffer::Bounce => *bounce_bytes = end.min(place.offset + segment).max(*bounce_bytes),
            _ => {}
        }
        self
    }

    pub(crate) fn store_if(self, place: Option<Place>) -> Self {
        place.into_iter().fold(self, Self::store)
    }

    pub(crate) fn send(self, receivers: impl IntoIterator<Item = Rank>) -> Self {
        receivers.into_iter().for_each(|rank| self.0.receivers.push(rank));
        self.0.last_step().receivers.end = self.0.receivers.len();
        self
    }

    pub(crate) fn lag(self, turns: usize) -> Self {
        self.0.last_step().lag = turns;
        self
    }
}
