//! Moving parts of arrays between ranks: halo exchange, and scattering or gathering an array.
//!
//! All that goes to one peer is one step. Its bytes are picked out of the input straight into the
//! transport's buffers, a segment at a time, and out of those straight into the output. So there is no
//! packed copy, and a part that is contiguous anyway travels like any other message.

use std::ops::Range;

use crate::plan::Buffer::{Input, Output};
use crate::plan::Source;
use crate::{Patch, Plan, Rank, Strided, Topology, named_enum};

named_enum! {
    /// What a [`Movement`] is for.
    pub enum Transit: "a way to move an array" {
        /// Each rank gets the elements around its part.
        Halo = "halo-exchange",
        /// Each rank gets its part of the root's array.
        Scatter = "array-scatter",
        /// The root gets the whole array.
        Gather = "array-gather",
    }
}

/// One rank's part in such a call. What one rank sends to another, that one receives, in the same order.
#[derive(Clone, Debug, Default)]
pub struct Movement {
    /// The parts of the input that go to each peer.
    pub sends: Vec<(Rank, Vec<Strided>)>,
    /// The parts of the output that come from each peer.
    pub receives: Vec<(Rank, Vec<Strided>)>,
    /// What goes from the input to the output on this rank.
    pub keeps: Vec<Patch>,
    /// About the most peers that any rank has; the same on all ranks.
    pub most_peers: usize,
}

impl Movement {
    /// The one that puts everything back.
    pub fn reversed(self) -> Self {
        let keeps = self.keeps.into_iter().map(|Patch { from, to }| Patch { from: to, to: from });
        Self { sends: self.receives, receives: self.sends, keeps: keeps.collect(), ..self }
    }

    /// The bytes of the input that it reads and those of the output that it writes, each ascending.
    pub fn footprint(&self) -> [Vec<Range<usize>>; 2] {
        let [sent, received] =
            [&self.sends, &self.receives].map(|peers| peers.iter().flat_map(|(_, parts)| parts));
        [
            union(sent.chain(self.keeps.iter().map(|patch| &patch.from))),
            union(received.chain(self.keeps.iter().map(|patch| &patch.to))),
        ]
    }

    /// The same in three parts: the patches that pack all that it sends, the movement of that to a second packed
    /// buffer, and the patches that unpack it from there. None of them keeps anything.
    pub fn packed(&self) -> (Vec<Patch>, Self, Vec<Patch>) {
        let [(packs, sends), (unpacks, receives)] = [&self.sends, &self.receives].map(|peers| {
            let parts = Vec::from_iter(peers.iter().flat_map(|(_, parts)| parts.iter().cloned()));
            let messages = peers.iter().scan(0, |end, (peer, parts)| {
                let len: usize = parts.iter().map(Strided::bytes).sum();
                let start = std::mem::replace(end, *end + len);
                Some((*peer, vec![Strided::contiguous(start..*end)]))
            });
            (Vec::from_iter(in_a_row(&parts)), messages.collect())
        });
        (
            packs.into_iter().map(|(from, to)| Patch { from, to }).collect(),
            Self { sends, receives, keeps: Vec::new(), most_peers: self.most_peers },
            unpacks.into_iter().map(|(to, from)| Patch { from, to }).collect(),
        )
    }

    /// Its plan, which needs no scratch space.
    pub fn plan(&self, topology: &Topology) -> Plan {
        let mut plan = Plan::default();
        plan.round(topology.everyone.segment_bytes(self.most_peers));
        for (peer, parts) in &self.sends {
            let step = match &parts[..] {
                [part] if part.is_contiguous() => plan.copy(part.bytes(), Input.at(part.start())),
                _ => plan.patch(
                    in_a_row(parts).map(|(from, to)| Patch { from, to }),
                    Input.at(0).into(),
                ),
            };
            step.send([*peer]);
        }
        plan.patch(self.keeps.iter().cloned(), Input.at(0).into()).store(Output.at(0));
        for (peer, parts) in &self.receives {
            let source = Source::Peer(*peer);
            let step = match &parts[..] {
                [part] if part.is_contiguous() => {
                    plan.copy(part.bytes(), source).store(Output.at(part.start()))
                }
                _ => plan
                    .patch(in_a_row(parts).map(|(to, from)| Patch { from, to }), source)
                    .store(Output.at(0)),
            };
            step.lag(1);
        }
        plan.seal();
        plan
    }
}

/// The fewest ranges that hold the bytes of some parts.
fn union<'a>(parts: impl Iterator<Item = &'a Strided>) -> Vec<Range<usize>> {
    let mut ranges = Vec::from_iter(parts.flat_map(Strided::ranges));
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start <= last.end;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    ranges.shrink_to_fit();
    ranges
}

/// Each part, with its place in a message that holds them all.
fn in_a_row(parts: &[Strided]) -> impl Iterator<Item = (Strided, Strided)> {
    parts.iter().scan(0, |end, part| {
        let start = std::mem::replace(end, *end + part.bytes());
        Some((part.clone(), Strided::contiguous(start..*end)))
    })
}
