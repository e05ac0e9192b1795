//! All-reduce on a wide ring of odd size under `ordered`, in about 2 log2 k rounds.
//!
//! A pairwise sum of k terms is the pairwise sum of its teams of 8, the last of which is short. Each
//! team reduces onto its first few members: no more than the last team has, so that those with the
//! same place in each team form an ordinary ring, an eighth as wide. That ring is taken like any
//! other, and its members then hand the result round their teams.

use std::ops::Range;

use super::{Schedule, View, Writer};
use crate::plan::Source;
use crate::topology::{Ring, Teams};

impl Schedule<'_> {
    /// Among how many members each team shares `bytes`.
    pub(super) fn owners(&self, ring: &Ring, teams: &Teams, bytes: usize) -> usize {
        // A latency-bound call's parts should be short enough to cross the other rings whole.
        let part_bytes = ring.costs.message_bytes / if self.is_latency_bound() { 2 } else { 1 };
        match ring.costs.one_owner {
            true => 1,
            false => bytes.div_ceil(part_bytes.max(1)).clamp(1, teams.smallest),
        }
    }
}

impl Writer<'_> {
    /// Reduces `span` along `ring` and the rings after it, into the output.
    pub(super) fn in_teams(&mut self, ring: &Ring, teams: &Teams, from: View, span: &Range<usize>) {
        let (call, team) = (self.call, &teams.own);
        let owners = call.owners(ring, teams, span.len() * call.element_bytes);
        let length = span.len().div_ceil(owners).next_multiple_of(16);
        let edge = |position: usize| span.end.min(span.start + position * length);
        let part = |position| edge(position)..edge(position + 1);
        let other_owners = || team.ahead().filter(|&position| position < owners);
        let segment = self.whole_elements(ring.segment_bytes(Teams::SIZE - 1));

        self.plan.round(segment);
        for position in other_owners() {
            let theirs = call.block(from, &part(position));
            self.plan.copy(theirs.bytes, theirs.place).send([team.member(position)]);
        }
        let sums = call.block(View::OUTPUT, &part(team.position));
        if team.position < owners {
            let own = call.block(from, &part(team.position)).place;
            self.plan.fold(sums.bytes, team.arriving_tree(own)).store(sums.place).lag(1);
            self.nested(&teams.across, View::OUTPUT, part(team.position));
        }

        self.plan.round(segment);
        if team.position < owners {
            self.plan.copy(sums.bytes, sums.place).send(team.peers());
        }
        for position in other_owners() {
            let theirs = call.block(View::OUTPUT, &part(position));
            self.plan
                .copy(theirs.bytes, Source::Peer(team.member(position)))
                .store(theirs.place)
                .lag(1);
        }
    }
}
