//! Exchanges: each rank sends chunks of its input to some ranks, and fills its output from some.
//!
//! A chunk travels once, straight between the callers' buffers, and an empty one not at all. Short chunks
//! of equal length are forwarded instead, in ⌈log_r P⌉ rounds of r - 1 steps (Bruck's all-to-all, with the
//! cheapest radix r).
//!
//! In place, a segment is overwritten only after it was sent.

use std::iter::successors;
use std::mem;
use std::ops::Range;

use super::{Block, Collective, Schedule, View, Writer};
use crate::plan::Buffer::Scratch;
use crate::plan::Source;
use crate::{IN_FLIGHT, Indices, Patch, Plan, Rank, Strided};

/// A chunk that goes to a peer, or comes from it. The chunks that one rank lists for another fill those
/// that the other lists for it, in order. Empty ones do not count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// It may be the rank itself.
    pub peer: Rank,
    /// Where it lies in the input or the output.
    pub chunk: Range<usize>,
}

/// The chunks for one peer that share a round. Each has two segments in flight.
const ABREAST: usize = IN_FLIGHT / 2;
/// Both ends must cut a chunk alike, and neither knows how many neighbours the other has. A lattice has so many.
/// Between GPUs, all that is in flight must fit an arena, so a guess will not do.
const USUAL_NEIGHBOURS: usize = 8;
/// An all-to-all has messages under way to no more, which keeps a network fed without flooding it.
const PEERS_AT_ONCE: usize = 16;
/// Greater ones are not worth the time that it takes to weigh them.
const MOST_RADIX: usize = 33;

impl Schedule<'_> {
    /// The radix in which to forward chunks, unless it is cheaper to send each straight to its rank.
    fn radix(&self) -> Option<usize> {
        let (everyone, own) = (&self.topology.everyone, self.count * self.element_bytes);
        let (size, message) = (everyone.size, everyone.costs.message_bytes);
        if !everyone.is_wide() || own * size > self.topology.window_bytes {
            return None;
        }
        // A round waits for the one before, which between nodes takes as long as several messages.
        let wait = if self.topology.is_within_node(size) { message } else { 4 * message };
        // Forwarded chunks are also packed and unpacked.
        let digit = |slots: Indices| message + 2 * slots.count * own;
        let cost = |&radix: &usize| -> usize {
            units(size, radix)
                .map(|unit| wait + digits(size, radix, unit).map(digit).sum::<usize>())
                .sum()
        };
        let direct = wait + (size - 1) * (message + own);
        (2..=MOST_RADIX.min(size.isqrt() + 1)).min_by_key(cost).filter(|radix| cost(radix) < direct)
    }
}

/// What a digit is worth in each place of the numbers below `size`.
fn units(size: usize, radix: usize) -> impl Iterator<Item = usize> {
    successors(Some(1), move |unit| Some(unit * radix)).take_while(move |&unit| unit < size)
}

/// For each digit but 0, those of the numbers that have it in the place of a `unit`.
fn digits(size: usize, radix: usize, unit: usize) -> impl Iterator<Item = Indices> {
    let period = radix * unit;
    (unit..period.min(size)).step_by(unit).map(move |first| {
        let count = size / period * unit + (size % period).saturating_sub(first).min(unit);
        Indices { first, count, block: unit, period }
    })
}

/// The numbers below `size` in bit-reversed order. The peers of any moment then lie all over the network, so that no
/// node's link is crowded while another's is idle.
fn spread(size: usize) -> impl Iterator<Item = usize> {
    let whole = size.next_power_of_two();
    let reversed = move |number: usize| number.reverse_bits().rotate_left(whole.ilog2());
    (0..whole).map(reversed).filter(move |&number| number < size)
}

impl Writer<'_> {
    pub(super) fn all_to_all(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        if let Some(radix) = call.radix() {
            return self.all_to_all_by_forwarding(radix);
        }
        let [from, to] =
            [View::INPUT, View::OUTPUT].map(|view| move |rank| call.block(view, &call.chunk(rank)));
        let (rank, size) = (everyone.position, everyone.size);
        // Ranks meet in pairs, as in a tournament, so a chunk has been sent by the time that its place is filled.
        let peers = || {
            spread(size).map(|meeting| (meeting + size - rank) % size).filter(|&peer| peer != rank)
        };
        let (mut awaited, is_crowded) = (peers(), size > PEERS_AT_ONCE);
        let receive = |plan: &mut Plan, peer| {
            let Block { place, bytes } = to(peer);
            plan.copy(bytes, Source::Peer(peer)).store(place).lag(usize::from(!is_crowded));
        };
        self.plan.overwriting_round(
            self.whole_elements(everyone.segment_bytes(PEERS_AT_ONCE.min(size - 1))),
        );
        self.plan.set_lock_step(everyone.costs.lock_step);
        for (sent, peer) in (1..).zip(peers()) {
            self.plan.copy(from(peer).bytes, from(peer).place).send([peer]);
            if sent >= PEERS_AT_ONCE {
                awaited.next().into_iter().for_each(|peer| receive(self.plan, peer));
            }
        }
        self.plan.copy(from(rank).bytes, from(rank).place).store(to(rank).place);
        awaited.for_each(|peer| receive(self.plan, peer));
    }

    /// Slot s of the scratch space holds a chunk that has s ranks to go in all. Each round takes one digit of that.
    fn all_to_all_by_forwarding(&mut self, radix: usize) {
        let (call, ring) = (self.call, &self.call.topology.everyone);
        let (own, rank, size) = (call.count * call.element_bytes, ring.position, ring.size);
        self.local_round();
        for (run, rotated) in call.rotation(View::INPUT, rank) {
            self.plan.copy(run.bytes, run.place).store(rotated);
        }
        for unit in units(size, radix) {
            let patches = || {
                digits(size, radix, unit).map(|indices| {
                    let slots = Strided::new(own, &[size], &[indices]);
                    (indices.first, Strided::contiguous(0..slots.bytes()), slots)
                })
            };
            self.plan.overwriting_round(ring.segment_bytes(radix - 1));
            for (hops, to, from) in patches() {
                self.plan
                    .patch([Patch { from, to }], Scratch.at(0).into())
                    .send([ring.member(rank + hops)]);
            }
            for (hops, from, to) in patches() {
                let behind = Source::Peer(ring.member(rank + size - hops));
                self.plan.patch([Patch { from, to }], behind).store(Scratch.at(0)).lag(1);
            }
        }
        self.local_round();
        for slot in 0..size {
            let chunk = call.block(View::OUTPUT, &call.chunk(ring.member(rank + size - slot)));
            self.plan.copy(own, Scratch.at(slot * own)).store(chunk.place);
        }
    }

    pub(super) fn exchange_along_edges(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        let ([sent, received], rank, size) = (call.edges, everyone.position, everyone.size);
        let segment = self.whole_elements(everyone.segment_bytes(
            match call.collective.has_neighbours() && !everyone.costs.is_mapped {
                true => USUAL_NEIGHBOURS.min(size - 1),
                false => size - 1,
            },
        ));
        // As round a ring, so that no rank is everyone's first peer. This rank's own edges come first.
        let mut order = mem::take(&mut self.plan.spare);
        order.clear();
        let split = sort_into(&mut order, sent, |peer| (peer + size - rank) % size);
        sort_into(&mut order, received, |peer| (rank + size - peer) % size);
        let (sends, receives) = order.split_at(split);
        let own = sends.iter().take_while(|&&index| sent[index].peer == rank).count();

        let block = |view, edge: &Edge| call.block(view, &edge.chunk);
        let gathers = call.collective == Collective::NeighbourAllGather;
        let (rounds, abreast) = if gathers { (1, 1) } else { (usize::MAX, ABREAST) };
        for round in 0..rounds {
            let turn = round * abreast..(round + 1) * abreast;
            let mut sends_now = share(sent, &sends[own..], turn.clone()).peekable();
            let mut receives_now = share(received, &receives[own..], turn).peekable();
            if round > 0 && sends_now.peek().is_none() && receives_now.peek().is_none() {
                break;
            }
            match sent == received {
                true => self.plan.overwriting_round(segment),
                false => self.plan.round(segment),
            }
            self.plan.set_lock_step(everyone.costs.lock_step);
            for edge in sends_now {
                let Block { place, bytes } = block(View::INPUT, edge);
                self.plan.copy(bytes, place).send([edge.peer]);
            }
            for (&from, &to) in sends.iter().zip(receives).take(if round == 0 { own } else { 0 }) {
                let Block { place, bytes } = block(View::INPUT, &sent[from]);
                self.plan.copy(bytes, place).store(block(View::OUTPUT, &received[to]).place);
            }
            for edge in receives_now {
                let Block { place, bytes } = block(View::OUTPUT, edge);
                self.plan.copy(bytes, Source::Peer(edge.peer)).store(place).lag(1);
            }
        }
        // All that a peer gives an all-gather is the same, so it has travelled once.
        let repeats = by_peer(received, &receives[own..]).filter(|all| gathers && all.len() > 1);
        for all in repeats {
            let first = block(View::OUTPUT, &received[all[0]]);
            self.local_round();
            for Block { place, bytes } in
                all[1..].iter().map(|&it| block(View::OUTPUT, &received[it]))
            {
                self.plan.copy(bytes.min(first.bytes), first.place).store(place);
            }
        }
        self.plan.spare = order;
    }
}

/// Adds the indices of those `edges` that are not empty, by their peer's `distance`, and gives the new length.
fn sort_into(order: &mut Vec<usize>, edges: &[Edge], distance: impl Fn(Rank) -> usize) -> usize {
    let start = order.len();
    order.extend((0..edges.len()).filter(|&index| !edges[index].chunk.is_empty()));
    order[start..].sort_unstable_by_key(|&index| (distance(edges[index].peer), index));
    order.len()
}

/// The indices of each peer's `edges`, if they are in such an `order`.
fn by_peer<'a>(edges: &[Edge], order: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    order.chunk_by(|&a, &b| edges[a].peer == edges[b].peer)
}

/// Those of each peer's whose `turn` it is.
fn share<'a>(
    edges: &'a [Edge],
    order: &[usize],
    turn: Range<usize>,
) -> impl Iterator<Item = &'a Edge> {
    let indices =
        by_peer(edges, order).flat_map(move |all| all.iter().take(turn.end).skip(turn.start));
    indices.map(|&index| &edges[index])
}
