//! From outlines to nested rings, merged where they are narrow and cut into teams where they are wide.

use std::sync::Arc;

use super::Teams;
use super::ring::{Outline, Ring, RingIndex, pairwise_factors};
use super::roll::Roll;
use crate::{LinkCosts, Tuning};

/// How rings are merged.
#[derive(Clone, Copy)]
pub(super) struct Nesting {
    /// A merged ring may have so many members, even if its links ask for fewer.
    pub widest: usize,
}

impl Nesting {
    /// Rings with the tree of some `outlines`, and then of `later` ones that are merged already.
    pub fn merge(self, here: &RingIndex, outlines: Vec<Outline>, later: &[Outline]) -> Vec<Ring> {
        let mut merged: Vec<Outline> = Vec::new();
        for next in outlines {
            let widest = self.widest.max(next.costs.widest_merge);
            match merged.last_mut() {
                Some(last) if last.costs == next.costs && last.size() * next.size() <= widest => {
                    last.factors.extend(next.factors)
                }
                _ => merged.push(next),
            }
        }
        merged.extend_from_slice(later);

        // A pairwise sum of many terms is the pairwise sum of its teams.
        let mut rings = nest(here, &merged);
        for (level, ring) in rings.iter_mut().enumerate().filter(|(_, ring)| ring.is_wide()) {
            let (roll, later) = (Roll::Consecutive(ring.size), &merged[level + 1..]);
            let (teams, costs) = (roll.teams(), ring.costs);
            let across = |here: &RingIndex| self.merge(here, factored(teams, costs), later);
            ring.teams =
                Some(Teams::new((here, ring), (roll.into(), costs), later.is_empty(), across));
        }
        rings
    }

    /// Rings through so many members, in the teams of each of a placement's `levels`, and then across its nodes.
    pub fn by_node(
        self,
        here: &RingIndex,
        size: usize,
        levels: &[Arc<Roll>],
        tuning: &Tuning,
    ) -> Vec<Ring> {
        let Some((roll, later)) = levels.split_first() else {
            return self.merge(here, factored(size, tuning.far), &[]);
        };
        let mut ring = Ring::through(here, 1, &Outline { factors: vec![size], costs: tuning.far });
        let across = |here: &RingIndex| self.by_node(here, roll.teams(), later, tuning);
        ring.teams = Some(Teams::new((here, &ring), (Arc::clone(roll), tuning.near), true, across));
        vec![ring]
    }
}

/// Rings as they are outlined, each through the members that all earlier ones span.
pub(super) fn nest(here: &RingIndex, outlines: &[Outline]) -> Vec<Ring> {
    let ring = |span: &mut usize, outline: &Outline| {
        Some(Ring::through(here, std::mem::replace(span, *span * outline.size()), outline))
    };
    outlines.iter().scan(1, ring).collect()
}

/// The smallest rings with the tree of one.
fn factored(size: usize, costs: LinkCosts) -> Vec<Outline> {
    pairwise_factors(size).map(|size| Outline { factors: vec![size], costs }).collect()
}
