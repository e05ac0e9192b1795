//! One level of nested rings: how the first ring divides some elements, and the rounds that move those parts.
//!
//! A ring gives each member a part, which the later rings then work on. A ring that goes in teams gives each rail
//! one instead, which moves only within the teams. So 127 ranks take 2 rounds on each level, not 126 steps.

use std::ops::Range;

use super::{Schedule, View, Writer};
use crate::plan::Source;
use crate::topology::{Ring, Teams};

/// A span, in parts for the owners on a ring.
pub(super) struct Cut<'a> {
    /// The ring on which the parts move: the first, or this rank's team.
    pub ring: &'a Ring,
    pub teams: Option<&'a Teams>,
    /// Those after the first.
    pub later: &'a [Ring],
    pub span: Range<usize>,
    /// How many there are, and the length of a full one.
    pub parts: usize,
    pub length: usize,
}

impl Schedule<'_> {
    /// Cuts `span` along the first of some `rings`, perhaps in its `teams`.
    pub(super) fn cut<'a>(
        &self,
        rings: &'a [Ring],
        teams: Option<&'a Teams>,
        span: &Range<usize>,
    ) -> Cut<'a> {
        let (first, bytes) = (&rings[0], span.len() * self.element_bytes);
        let parts = teams.map_or(first.size, |teams| self.owners(first, teams, bytes));
        let ring = teams.map_or(first, |teams| &teams.own);
        let length = first.chunk_length(self.rule, span.len(), parts);
        Cut { ring, teams, later: &rings[1..], span: span.clone(), parts, length }
    }

    /// Among how many rails a ring's teams share `bytes`.
    pub(super) fn owners(&self, ring: &Ring, teams: &Teams, bytes: usize) -> usize {
        // A latency-bound call's parts should be short enough to cross the other rings whole.
        let part_bytes = ring.costs.message_bytes / if self.is_latency_bound() { 2 } else { 1 };
        // A rank that is on several rails takes them in turn, unless they are woven.
        let can_wait = bytes / teams.rails >= self.topology.latency_bound_bytes;
        let doubles_up = (can_wait || self.is_sliced()) && !self.hands_over();
        let most = if doubles_up { teams.rails } else { teams.smallest };
        if ring.costs.one_owner { 1 } else { bytes.div_ceil(part_bytes.max(1)).clamp(1, most) }
    }
}

impl<'a> Cut<'a> {
    /// The elements that a position owns, if it is an owner.
    pub fn held(&self, position: usize) -> Option<Range<usize>> {
        self.of_lanes(self.lanes(position))
    }

    /// What this rank owns, part by part, each with the rings that follow for it.
    pub fn own_parts(&self) -> impl Iterator<Item = (&'a [Ring], Range<usize>)> {
        let rings = |lane| self.teams.map_or(self.later, |teams| teams.along(lane));
        let lanes = self.lanes(self.ring.position);
        lanes.filter_map(move |lane| Some((rings(lane), self.of_lanes(lane..lane + 1)?)))
    }

    /// Rings with the shape of those that follow.
    pub fn inner(&self) -> &'a [Ring] {
        self.teams.map_or(self.later, Teams::across)
    }

    /// Takes a root's index. Gives its index on the rings that follow, and its position on this rank's ring
    /// if it is there.
    pub fn find(&self, root: usize) -> (usize, Option<usize>) {
        let (index, position) = match self.teams {
            Some(teams) => teams.find(root),
            None => (root, self.ring.position_of(root)),
        };
        (index, self.inner().iter().all(|ring| ring.is_at(index)).then_some(position))
    }

    /// The elements of some *lanes*, if they have any parts. Those are the ring's positions, or else its rails.
    pub fn of_lanes(&self, lanes: Range<usize>) -> Option<Range<usize>> {
        let part = |lane: usize| match self.teams {
            Some(teams) => (lane * self.parts).div_ceil(teams.rails),
            None => lane,
        };
        let edge = |part: usize| self.span.end.min(self.span.start + part * self.length);
        let (first, end) = (part(lanes.start), part(lanes.end));
        (first < end).then(|| edge(first)..edge(end))
    }

    fn lanes(&self, position: usize) -> Range<usize> {
        self.teams.map_or(position..position + 1, |teams| teams.rails_of(position))
    }
}

impl Writer<'_> {
    /// Reduces each part at its owner, and gives the view of this rank's sums. They go where
    /// [`home`](Self::home) says.
    pub(super) fn scatter_sums(&mut self, cut: &Cut<'_>, [from, to]: [View; 2]) -> View {
        let (call, ring) = (self.call, cut.ring);
        self.swapping_round(ring);
        self.send_chunks(ring, |position| cut.held(position).map(|part| call.block(from, &part)));
        let Some(part) = cut.held(ring.position) else { return from };
        let sums = self.home([from, to], &part, cut.inner().is_empty());
        let terms = ring.arriving_tree(call.block(from, &part).place);
        self.add([from, sums], &part, terms).lag(1);
        sums
    }

    /// Gives every owner's part to all others on the ring, except a `holder` of all.
    pub(super) fn share(&mut self, cut: &Cut<'_>, view: View, holder: Option<usize>) {
        let (call, ring) = (self.call, cut.ring);
        let part = |position| cut.held(position).map(|part| call.block(view, &part));
        self.swapping_round(ring);
        if let Some(own) = part(ring.position) {
            let lacking = ring.ahead().filter(|&position| Some(position) != holder);
            self.plan.copy(own.bytes, own.place).send(lacking.map(|it| ring.member(it)));
        }
        if holder != Some(ring.position) {
            self.receive_chunks(ring, part, 1);
        }
    }

    /// Gives each owner its part from a `holder` of all.
    pub(super) fn scatter_parts(&mut self, cut: &Cut<'_>, view: View, holder: Option<usize>) {
        let (call, ring) = (self.call, cut.ring);
        let part = |position| cut.held(position).map(|part| call.block(view, &part));
        self.plan.round(self.segment(ring));
        match (holder, part(ring.position)) {
            (Some(holder), _) if holder == ring.position => self.send_chunks(ring, part),
            (Some(holder), Some(own)) => {
                self.plan
                    .copy(own.bytes, Source::Peer(ring.member(holder)))
                    .store(own.place)
                    .lag(1);
            }
            _ => {}
        }
    }

    /// Brings each owner's part to a `collector`, if that is on this rank's ring.
    pub(super) fn collect(&mut self, cut: &Cut<'_>, view: View, collector: Option<usize>) {
        let (call, ring) = (self.call, cut.ring);
        let part = |position| cut.held(position).map(|part| call.block(view, &part));
        self.plan.round(self.segment(ring));
        match collector {
            Some(collector) if collector == ring.position => self.receive_chunks(ring, part, 1),
            Some(collector) => {
                if let Some(own) = part(ring.position) {
                    self.plan.copy(own.bytes, own.place).send([ring.member(collector)]);
                }
            }
            None => {}
        }
    }

    /// Writes what follows for each part that this rank owns, all in the same stages. The rings are gone
    /// through so many `times`: in, and perhaps out again.
    pub(super) fn for_own_parts(
        &mut self,
        cut: &Cut<'_>,
        times: usize,
        mut write: impl FnMut(&mut Self, &[Ring], &Range<usize>),
    ) {
        let first = self.plan.cue.stage;
        for (rings, part) in cut.own_parts() {
            self.plan.cue.stage = first;
            write(self, rings, &part);
        }
        self.plan.cue.stage = first + times * depth(cut.inner());
    }
}

/// The most levels of cuts along some rings.
pub(super) fn depth(rings: &[Ring]) -> usize {
    let Some((first, later)) = rings.split_first() else { return 0 };
    1 + depth(first.teams.as_deref().map_or(later, Teams::across))
}
