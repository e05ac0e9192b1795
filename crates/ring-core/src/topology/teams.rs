//! Rings that are cut into teams: a wide one for fewer messages, or all ranks by their nodes.
//!
//! A *rail* goes through one member of each team. Teams may differ in size, so a large one has members on
//! no rail, and those of the smallest may be on several.

use std::ops::Range;
use std::sync::Arc;

use super::ring::{Outline, Ring, RingIndex};
use super::roll::Roll;
use crate::LinkCosts;

/// A ring's teams, as one member sees them.
#[derive(Clone, Debug)]
pub(crate) struct Teams {
    /// This rank's team.
    pub own: Ring,
    /// The sizes of the smallest and the largest.
    pub smallest: usize,
    pub largest: usize,
    pub rails: usize,
    /// For each rail that this rank is on, or else for one that stands for all: the rings across the teams,
    /// and then those that follow the whole ring.
    across: Vec<Vec<Ring>>,
    numbering: Numbering,
}

/// Translates between the indices of a ring and those of its rails, where a team takes the place of a position.
#[derive(Clone, Debug)]
struct Numbering {
    roll: Arc<Roll>,
    rails: usize,
    /// Those of the ring.
    stride: usize,
    size: usize,
}

impl Teams {
    /// Cuts a `ring` that goes through `here`. Teams have links of their own, and `across` gives the rings of a rail.
    pub(super) fn new(
        (here, ring): (&RingIndex, &Ring),
        (roll, costs): (Arc<Roll>, LinkCosts),
        is_last: bool,
        across: impl Fn(&RingIndex) -> Vec<Ring>,
    ) -> Box<Self> {
        // Two ranks that shared several rails could have too many messages in flight. They would if two teams
        // were short of members, or if a later ring joined a short team to its like.
        let [smallest, second, largest] = roll.sizes();
        let rails = if is_last { second } else { smallest };
        let ((team, place), &Ring { stride, size, .. }) = (roll.find(ring.position), ring);
        let members = (0..roll.size(team)).map(|place| ring.member(roll.member(team, place)));
        let members: Vec<_> = members.collect();
        let outline = Outline { factors: vec![members.len()], costs };
        let own = Ring::through(&RingIndex::named(place, move |place| members[place]), 1, &outline);

        let numbering = Numbering { roll, rails, stride, size };
        let mut teams = Self { own, smallest, largest, rails, across: Vec::new(), numbering };
        let (index, served) = (teams.find(here.index).0, teams.rails_of(place));
        for rail in if served.is_empty() { 0..1 } else { served } {
            let (numbering, outer, inner) =
                (teams.numbering.clone(), here.clone(), here.index % stride);
            let rank = move |index| outer.rank(inner + numbering.member(rail, index));
            teams.across.push(across(&RingIndex::named(index, rank)));
        }
        Box::new(teams)
    }

    /// The rails of a place in this rank's team.
    pub fn rails_of(&self, place: usize) -> Range<usize> {
        let edge = |place| self.rails.min(place * self.rails / self.own.size.min(self.rails));
        edge(place)..edge(place + 1)
    }

    /// The rings of one of this rank's rails.
    pub fn along(&self, rail: usize) -> &[Ring] {
        &self.across[rail - self.rails_of(self.own.position).start]
    }

    /// Rings with the shape that all rails have.
    pub fn across(&self) -> &[Ring] {
        &self.across[0]
    }

    /// Takes an index on the ring that was cut. Gives its team's index on the rails, and its place in that team.
    pub fn find(&self, index: usize) -> (usize, usize) {
        let Numbering { ref roll, stride, size, .. } = self.numbering;
        let (team, place) = roll.find(index / stride % size);
        (team + index / stride / size * roll.teams(), place)
    }

    /// Takes an index on a rail, and gives what this ring and later ones add to its member's.
    pub fn member(&self, rail: usize, index: usize) -> usize {
        self.numbering.member(rail, index)
    }
}

impl Numbering {
    fn member(&self, rail: usize, index: usize) -> usize {
        let Self { ref roll, rails, stride, size } = *self;
        let (team, later) = (index % roll.teams(), index / roll.teams());
        let place = ((rail + 1) * roll.size(team).min(rails)).div_ceil(rails) - 1;
        (roll.member(team, place) + later * size) * stride
    }
}
