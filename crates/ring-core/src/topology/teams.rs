//! Wide rings, cut into teams.

use super::ring::{Ring, Widest, merged, pairwise_factors};
use crate::Rank;

/// A ring of odd size, cut into teams of consecutive members.
#[derive(Clone, Debug)]
pub(crate) struct Teams {
    /// This rank's team.
    pub own: Ring,
    /// The size of the last team.
    pub smallest: usize,
    /// The rings through the members that have this rank's place in each team, and then those that
    /// follow the whole ring.
    pub across: Vec<Ring>,
}

impl Teams {
    pub const SIZE: usize = 8;

    /// Gives each wide ring its teams.
    pub(super) fn form(rings: &mut [Ring], rank: Rank, widest: Widest<'_>) {
        for index in (0..rings.len()).rev() {
            let (wide, later) = (&rings[index], &rings[index + 1..]);
            if !wide.is_wide() {
                continue;
            }
            let part = |size, position, stride| {
                Ring::through(rank, position, stride, vec![size], wide.costs)
            };
            let (team, place) = (wide.position / Self::SIZE, wide.position % Self::SIZE);
            let mut across = Vec::new();
            let mut span = 1;
            for size in pairwise_factors(wide.size.div_ceil(Self::SIZE)) {
                across.push(part(size, team / span % size, wide.stride * Self::SIZE * span));
                span *= size;
            }
            let mut across = merged(across, widest);
            across.extend_from_slice(later);
            Self::form(&mut across, rank, widest);
            let own = part(Self::SIZE.min(wide.size - team * Self::SIZE), place, wide.stride);
            rings[index].teams =
                Some(Box::new(Self { own, smallest: wide.size % Self::SIZE, across }));
        }
    }
}
