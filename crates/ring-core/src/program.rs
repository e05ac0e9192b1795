//! A plan as the executor reads it: a flat list of ops, with every choice already made.
//!
//! Ops work on a current segment and a list of operands. A step's first ops fill that list, and the
//! next does its work. A message of a few bytes, or one for a single peer, is posted from where it lies.

use crate::plan::{Buffer, Intake, Place, Plan, Source, Step, Work};
use crate::{PACKET_BYTES, Rank};

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Op {
    /// Starts a round that has one turn and few messages, with a segment of `len` bytes. It
    /// receives so many, and none longer than `longest`.
    Brief { receives: u8, longest: usize, round: usize, len: usize },
    /// Gives the segment another length, in such a round.
    Length(usize),
    /// Starts a round that is not brief.
    Stream { round: usize },
    /// Takes up this turn's segment of the round's `step`. If it has none, goes on at op `next`.
    Segment { step: usize, next: usize },
    /// Starts the next turn at op `first`, if there is one.
    Turn { first: usize },
    /// Does all the work of one of the round's steps, into its store and the slots of its receivers.
    Work { lends: Lends, step: usize },
    /// Sets all the operands of one of the round's steps, which receives none.
    LoadAll { step: usize },
    /// Sets an operand.
    Load { merges: u8, index: usize, place: Place },
    /// Waits for an operand.
    Receive { merges: u8, index: usize, peer: Rank },
    /// Waits for a message, and copies it to a place.
    Deliver(Rank, Place),
    /// Sends one peer the bytes at a place, in a brief round.
    Post { lends: Lends, place: Place, to: Rank },
    /// Packs a few bytes at a place, and makes them the operand.
    Pack(Place),
    /// Sends one peer the operand's few bytes.
    Forward(Rank),
    /// Unpacks the operand to a place.
    Unpack(Place),
    /// Gives the link a turn, before a long piece of local work.
    Attend,
    /// Copies from one place to another.
    Move(Place, Place),
    /// The same, and meanwhile gives the link turns for as long as it needs them.
    MoveInParts(Place, Place),
    /// Copies the operand to a place.
    Keep(Place),
    /// Folds so many operands into a place.
    Reduce(usize, Place),
    /// Waits until all that a round has sent has left.
    Flush,
    /// The same, after the last round.
    End,
}

/// Where a transport may read a message, instead of from a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lends {
    Nothing,
    Operand,
    /// The operand, unless the call is in place: only then can it be overwritten.
    Input,
    Store,
}

/// A round whose messages weigh no more announces them all at its start.
const BRIEF_WEIGHT: usize = 2 << 20;

/// Local work on more bytes than this takes longer than a message does.
const LONG_WORK_BYTES: usize = 32 << 10;

/// The operands that an executor always has room for.
pub(crate) const SPRINT_TERMS: usize = 64;

/// Steps may share a list of local terms, so an op for each term could take far more room than the plan.
const MOST_LOADS: usize = 16;

/// What a message of `len` bytes weighs against a link's notice: even an empty one takes resources.
#[inline]
pub(crate) fn weight(len: usize) -> usize {
    len.max(32 << 10)
}

/// Adds the ops of a plan to `ops`. Returns whether it has steps, and a sprint knows all their ops.
pub(crate) fn assemble(plan: &Plan, ops: &mut Vec<Op>) -> bool {
    let mut is_sprint = true;
    for (index, round) in plan.rounds().iter().enumerate() {
        let (steps, Intake { receives, longest, weight }) = (plan.steps(round), round.intake);
        let Some(&Step { mut len, .. }) = steps.first() else { continue };
        let is_brief = round.turns == 1 && weight <= BRIEF_WEIGHT;
        ops.push(match is_brief {
            true => Op::Brief { round: index, len, receives: receives as u8, longest },
            false => Op::Stream { round: index },
        });
        let first = ops.len();
        for (number, step) in steps.iter().enumerate() {
            let at = ops.len();
            if !is_brief {
                ops.push(Op::Segment { step: number, next: at });
            } else if std::mem::replace(&mut len, step.len) != step.len {
                ops.push(Op::Length(len));
            }
            is_sprint &= add_step(plan, (number, step), is_brief, ops) && is_brief;
            if !is_brief {
                ops[at] = Op::Segment { step: number, next: ops.len() };
            }
        }
        if !is_brief {
            ops.push(Op::Turn { first });
        }
        ops.push(Op::Flush);
    }
    ops.pop();
    ops.push(Op::End);
    is_sprint && ops.len() > 1
}

/// Adds one of a round's steps, given with its index. Returns whether a sprint knows all its ops.
#[inline(always)]
fn add_step(
    plan: &Plan,
    (number, step): (usize, &Step),
    is_brief: bool,
    ops: &mut Vec<Op>,
) -> bool {
    let (terms, receivers) = (plan.terms(step), plan.receivers(step));
    let lends = match (step.work, terms[0].source, step.store) {
        (Work::Copy, Source::Local(Place { buffer: Buffer::Input, .. }), _) if !step.lends => {
            Lends::Input
        }
        _ if !step.lends => Lends::Nothing,
        (Work::Copy, Source::Local(_), _) => Lends::Operand,
        (work, _, Some(place)) if work != Work::Unpack && place.buffer != Buffer::Bounce => {
            Lends::Store
        }
        _ => Lends::Nothing,
    };
    let post = |ops: &mut Vec<Op>, place| {
        receivers.iter().for_each(|&to| ops.push(Op::Post { lends, place, to }))
    };
    let forwards = receivers.iter().map(|&to| Op::Forward(to));
    let is_long = step.len > LONG_WORK_BYTES;
    let packet_bytes = if plan.is_mapped { 0 } else { PACKET_BYTES };
    let needs_no_slot = is_brief && step.len <= packet_bytes || receivers.is_empty();
    let is_packet = is_brief && (1..=packet_bytes).contains(&step.len);
    match (step.work, terms[0].source, step.store) {
        (Work::Copy, Source::Local(from), store)
            if needs_no_slot || is_brief && receivers.len() == 1 =>
        {
            post(ops, from);
            if let Some(to) = store.filter(|_| step.len > 0) {
                ops.push(if is_long { Op::MoveInParts(from, to) } else { Op::Move(from, to) });
            }
        }
        (Work::Copy, Source::Peer(peer), Some(place)) if needs_no_slot => {
            ops.push(Op::Deliver(peer, place));
            post(ops, place);
        }
        (Work::Pack, Source::Local(from), store) if is_packet => {
            ops.extend([Op::Pack(from)].into_iter().chain(forwards).chain(store.map(Op::Keep)));
        }
        (work, _, store) => {
            if is_long && step.receives == 0 && receivers.is_empty() {
                ops.push(Op::Attend);
            }
            let loads_all = step.receives == 0 && terms.len() > MOST_LOADS;
            if loads_all {
                ops.push(Op::LoadAll { step: number });
            } else {
                ops.extend(terms.iter().enumerate().map(|(index, term)| match term.source {
                    Source::Local(place) => Op::Load { merges: term.merges, index, place },
                    Source::Peer(peer) => Op::Receive { merges: term.merges, index, peer },
                }));
            }
            match (work, store) {
                (Work::Fold, Some(place)) if needs_no_slot => {
                    ops.push(if step.len == 0 {
                        Op::Keep(place)
                    } else {
                        Op::Reduce(terms.len(), place)
                    });
                    post(ops, place);
                }
                (Work::Unpack, Some(place)) if is_packet => {
                    ops.extend(forwards.chain([Op::Unpack(place)]))
                }
                // An empty message leaves nothing to keep, so any place will do.
                (Work::Copy, None) if needs_no_slot && step.len == 0 => {
                    ops.push(Op::Keep(Buffer::Output.at(0)));
                    post(ops, Buffer::Output.at(0));
                }
                _ => {
                    ops.push(Op::Work { lends, step: number });
                    return false;
                }
            }
            return !loads_all;
        }
    }
    true
}
