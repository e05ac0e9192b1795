//! All-reduce of short vectors: ranks exchange whole vectors, and each evaluates the rule's tree.
//!
//! A small ring does so in one round. A large one, of any size, doubles what each rank holds in
//! each of ⌈log2 k⌉ rounds (Bruck's all-gather). Either way a rank sends N(k - 1) bytes.

use std::ops::Range;
use std::slice;

use super::{Block, Writer, relay};
use crate::Rule;
use crate::plan::Buffer::{self, Output, Scratch};
use crate::plan::Source;
use crate::topology::Ring;

/// The largest ring in which every rank sends its vector straight to every other.
const WIDEST_DIRECT: usize = 8;

/// The messages that a rank sends to exchange vectors within a ring.
pub(super) fn steps(ring: &Ring) -> usize {
    match ring.size {
        ..=WIDEST_DIRECT => ring.size - 1,
        size => size.next_power_of_two().ilog2() as usize,
    }
}

impl Writer<'_> {
    /// Reduces `part` along each of `rings`, which share `span` among them, into the output.
    pub(super) fn exchange(
        &mut self,
        rings: &[Ring],
        mut from: Buffer,
        span: &Range<usize>,
        part: &Range<usize>,
    ) {
        for (level, ring) in rings.iter().enumerate() {
            let own = self.call.block(from, part);
            match self.call.rule {
                Rule::Ordered if ring.size <= WIDEST_DIRECT && self.call.streams(ring) => {
                    self.fold_on_arrival(ring, own, part);
                }
                Rule::Ordered => {
                    self.gather_vectors(ring, own);
                    let tree = ring.tree(|position| gathered(ring, own, position, 0));
                    self.plan.fold(own.bytes, tree).store(self.call.block(Output, part).place);
                }
                Rule::Relay => {
                    self.gather_vectors(ring, own);
                    for (piece, origin) in relay::pieces(&rings[..=level], span, part) {
                        let Block { place, bytes } = self.call.block(Output, &piece);
                        let skip = place.offset - own.place.offset;
                        let source = |distance| gathered(ring, own, distance / ring.stride, skip);
                        let tree = relay::tree(slice::from_ref(ring), origin, source);
                        self.plan.fold(bytes, tree).store(place);
                    }
                }
            }
            from = Output;
        }
    }

    fn fold_on_arrival(&mut self, ring: &Ring, own: Block, part: &Range<usize>) {
        let result = self.call.block(Output, part).place;
        let tree = ring.tree(|position| ring.source(position, own.place));
        self.plan.overwriting_round(self.whole_elements(ring.segment_bytes(ring.size - 1)));
        self.plan.copy(own.bytes, own.place).send(ring.peers());
        self.plan.fold(own.bytes, tree).store(result).lag(1);
    }

    /// Lays the ring's vectors out in scratch space, this rank's first, and starts a local round.
    fn gather_vectors(&mut self, ring: &Ring, own: Block) {
        for held in (0..).map(|round| 1 << round).take_while(|&held| held < ring.size) {
            let bytes = held.min(ring.size - held) * own.bytes;
            let from = if held == 1 { own.place } else { Scratch.at(0) };
            let behind = ring.member(ring.position + ring.size - held);
            let ahead = Source::Peer(ring.member(ring.position + held));
            self.plan.round(ring.segment_bytes(1));
            self.plan.copy(bytes, from).store(Scratch.at(0)).send([behind]);
            self.plan.copy(bytes, ahead).store(Scratch.at(held * own.bytes)).lag(1);
        }
        self.local_round();
    }
}

/// Where `gather_vectors` put a position's vector, less its first `skip` bytes.
fn gathered(ring: &Ring, own: Block, position: usize, skip: usize) -> Source {
    Scratch.at((position + ring.size - ring.position) % ring.size * own.bytes + skip).into()
}
