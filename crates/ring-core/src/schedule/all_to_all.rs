//! Exchanges: each rank sends chunks of its input to some ranks, and fills its output from some.
//!
//! A chunk travels once, straight between the callers' buffers, and an empty one not at all. Short chunks
//! of equal length are forwarded instead, in ⌈log2 P⌉ steps of N/2 bytes (Bruck's all-to-all).
//!
//! In place, a segment is overwritten only after it was sent.

use std::mem;
use std::ops::Range;

use super::{Block, Collective, Schedule, View, Writer};
use crate::plan::Buffer::Scratch;
use crate::plan::Source;
use crate::{IN_FLIGHT, Indices, Patch, Rank, Strided};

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
const USUAL_NEIGHBOURS: usize = 8;

impl Schedule<'_> {
    fn forwards_chunks(&self) -> bool {
        let (everyone, own) = (&self.topology.everyone, self.count * self.element_bytes);
        let (all, message) = (own * everyone.size, everyone.costs.message_bytes);
        everyone.is_wide()
            && all <= self.topology.window_bytes
            && everyone.doublings().count() * (message + all)
                < (everyone.size - 1) * (message + own)
    }
}

impl Writer<'_> {
    pub(super) fn all_to_all(&mut self) {
        let (call, everyone) = (self.call, &self.call.topology.everyone);
        if call.forwards_chunks() {
            return self.all_to_all_by_doubling();
        }
        let [from, to] =
            [View::INPUT, View::OUTPUT].map(|view| move |rank| call.block(view, &call.chunk(rank)));
        let own = from(everyone.position);
        self.plan.overwriting_round(self.segment(everyone));
        self.plan.set_lock_step(everyone.costs.lock_step);
        self.send_chunks(everyone, from);
        self.plan.copy(own.bytes, own.place).store(to(everyone.position).place);
        self.receive_chunks(everyone, to, 1);
    }

    /// Slot s of the scratch space holds a chunk that has s ranks to go in all. Each round takes one bit of that.
    fn all_to_all_by_doubling(&mut self) {
        let (call, ring) = (self.call, &self.call.topology.everyone);
        let (own, rank, size) = (call.count * call.element_bytes, ring.position, ring.size);
        self.local_round();
        for (run, rotated) in call.rotation(View::INPUT, rank) {
            self.plan.copy(run.bytes, run.place).store(rotated);
        }
        for (bit, _) in ring.doublings() {
            let count = size / (2 * bit) * bit + (size % (2 * bit)).saturating_sub(bit);
            let with_bit = Indices { first: bit, count, block: bit, period: 2 * bit };
            let slots = Strided::new(own, &[size], &[with_bit]);
            let message = Strided::contiguous(0..slots.bytes());
            let pack = Patch { from: slots.clone(), to: message.clone() };
            let (ahead, behind) = (ring.member(rank + bit), ring.member(rank + size - bit));
            self.plan.overwriting_round(ring.segment_bytes(1));
            self.plan.patch([pack], Scratch.at(0).into()).send([ahead]);
            let unpack = Patch { from: message, to: slots };
            self.plan.patch([unpack], Source::Peer(behind)).store(Scratch.at(0)).lag(1);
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
        let segment =
            self.whole_elements(everyone.segment_bytes(match call.collective.has_neighbours() {
                true => USUAL_NEIGHBOURS.min(size - 1),
                false => size - 1,
            }));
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
