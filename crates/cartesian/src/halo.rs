//! The rim of other ranks' elements around each part of an array.
//!
//! Along each dimension, a padded part is a row of stretches, each of which one rank owns. A choice of
//! one stretch along every dimension is a box, and it comes straight from its owner, however far away.

use std::collections::BTreeMap;
use std::ops::Range;

use ring_core::{Indices, Movement, Patch, Rank, Strided};

use crate::partition::{Dimension, addressable, one_each};
use crate::{Partition, PartitionError};

/// The elements beyond its own part that each rank wants copies of.
///
/// A *padded* part is a row-major array with a rank's part in the middle, and the halo's width on
/// both sides along each dimension. Where the array ends and is not periodic, nothing fills it.
///
/// ```
/// use cartesian::{Halo, Partition};
///
/// let partition = Partition::blocked("2.1".parse()?, &[7, 4])?;
/// let halo = Halo::new(partition, &[1, 2], &[false, true])?;
/// assert_eq!(halo.padded_extents(0), [6, 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Halo {
    partition: Partition,
    rims: Vec<Rim>,
    corners: bool,
}

/// The halo along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Rim {
    along: Dimension,
    width: usize,
    periodic: bool,
}

/// Consecutive elements along one dimension, which one rank owns and another's padded part has.
#[derive(Clone, Debug)]
struct Stretch {
    /// What the other rank's coordinate adds to its rank.
    peer: Rank,
    /// Where they lie in the owner's part.
    owned: Range<usize>,
    /// Where they start in the padded part.
    padded: usize,
    in_halo: bool,
}

/// A halo with more boxes than this is taken for a mistake: listing them would exhaust memory.
const MAX_BOXES: usize = 1 << 20;

impl Halo {
    /// A halo for a stencil that reaches `widths` along each dimension, one dimension at a time. A
    /// width may exceed the neighbour's part, and even the array. A cyclic dimension has none.
    pub fn new(
        partition: Partition,
        widths: &[usize],
        periodic: &[bool],
    ) -> Result<Self, PartitionError> {
        let dimensions = &partition.dimensions;
        one_each("widths", widths, dimensions.len())?;
        one_each("flags for periodic", periodic, dimensions.len())?;
        let rim = |index: usize| Rim {
            along: dimensions[index],
            width: widths[index],
            periodic: periodic[index],
        };
        let rims = Vec::from_iter((0..dimensions.len()).map(rim));
        if let Some(dimension) =
            rims.iter().position(|rim| rim.width > 0 && rim.along.block.is_some())
        {
            let problem = "is cyclic, so it has no halo; block it, or give it the width 0".into();
            return Err(PartitionError::Dimension { dimension, problem });
        }
        Self { partition, rims, corners: false }.checked()
    }

    /// The same with edges and corners too, for a stencil that reaches diagonally.
    pub fn with_corners(self) -> Result<Self, PartitionError> {
        Self { corners: true, ..self }.checked()
    }

    /// The array that it belongs to.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Those of a rank's padded part. If its part is empty, all are 0.
    ///
    /// # Panics
    ///
    /// If the grid has no such rank. So do the other methods that take one.
    pub fn padded_extents(&self, rank: Rank) -> Vec<usize> {
        let part = self.partition.part(rank);
        let pad = |(extent, rim): (usize, &Rim)| match part.count() {
            0 => 0,
            _ => extent.saturating_add(rim.width.saturating_mul(2)),
        };
        part.extents().into_iter().zip(&self.rims).map(pad).collect()
    }

    /// How many elements a rank's padded part has.
    pub fn padded_count(&self, rank: Rank) -> usize {
        self.padded_extents(rank).iter().product()
    }

    /// What `rank` does to fill its padded part: from the middle of that if `in_place`, and otherwise
    /// from a plain part, which it also copies into the middle.
    pub fn exchange(
        &self,
        rank: Rank,
        element_bytes: usize,
        in_place: bool,
    ) -> Result<Movement, PartitionError> {
        addressable(&self.padded_extents(0), element_bytes)?;
        let most_peers = self.most_boxes().min(self.partition.grid().ranks());
        let mut movement = Movement { most_peers, ..Movement::default() };
        let (part, padded) = (self.partition.part(rank), self.padded_extents(rank));
        if part.count() == 0 {
            return Ok(movement);
        }
        let extents = if in_place { padded.clone() } else { part.extents() };
        let from = |stretches: &[Stretch]| {
            let indices = stretches.iter().zip(&self.rims).map(|(stretch, rim)| {
                let margin = if in_place { rim.width } else { 0 };
                Indices::of(stretch.owned.start + margin..stretch.owned.end + margin)
            });
            Strided::new(element_bytes, &extents, &Vec::from_iter(indices))
        };
        let to = |stretches: &[Stretch]| {
            let indices =
                stretches.iter().map(|it| Indices::of(it.padded..it.padded + it.owned.len()));
            Strided::new(element_bytes, &padded, &Vec::from_iter(indices))
        };

        for (owner, boxes) in self.boxes(|rim| rim.wanted_by(rim.along.coordinate(rank))) {
            if owner == rank {
                let lacking = boxes.iter().filter(|it| !in_place || it.iter().any(|it| it.in_halo));
                movement.keeps.extend(lacking.map(|it| Patch { from: from(it), to: to(it) }));
            } else {
                movement.receives.push((owner, boxes.iter().map(|it| to(it)).collect()));
            }
        }
        for (reader, boxes) in self.boxes(|rim| rim.wanted_from(rim.along.coordinate(rank))) {
            if reader != rank {
                movement.sends.push((reader, boxes.iter().map(|it| from(it)).collect()));
            }
        }
        Ok(movement)
    }

    /// The boxes that some stretches along each dimension form, by peer. Two ranks list those between
    /// them in the same order.
    fn boxes(&self, stretches: impl Fn(&Rim) -> Vec<Stretch>) -> BTreeMap<Rank, Vec<Vec<Stretch>>> {
        let mut boxes: Vec<Vec<Stretch>> = vec![Vec::new()];
        for row in self.rims.iter().map(stretches) {
            let (mut longer, inner) =
                (Vec::new(), Vec::from_iter(row.iter().filter(|it| !it.in_halo).cloned()));
            for so_far in &boxes {
                let may_leave = self.corners || so_far.iter().all(|stretch| !stretch.in_halo);
                let choices = if may_leave { &row } else { &inner };
                longer.extend(
                    choices.iter().map(|next| [so_far, std::slice::from_ref(next)].concat()),
                );
            }
            boxes = longer;
        }
        let mut by_peer = BTreeMap::<Rank, Vec<_>>::new();
        for stretches in boxes {
            by_peer
                .entry(stretches.iter().map(|stretch| stretch.peer).sum())
                .or_default()
                .push(stretches);
        }
        by_peer
    }

    /// At least as many boxes as any rank's halo has.
    fn most_boxes(&self) -> usize {
        let stretches = self.rims.iter().map(Rim::most_stretches);
        match self.corners {
            true => {
                stretches.fold(1_usize, |boxes, more| boxes.saturating_mul(more.saturating_add(1)))
                    - 1
            }
            false => stretches.fold(0, usize::saturating_add),
        }
    }

    fn checked(self) -> Result<Self, PartitionError> {
        if self.most_boxes() > MAX_BOXES {
            return Err(PartitionError::TooWide(self.rims.iter().map(|rim| rim.width).collect()));
        }
        // No part is longer than the first along any dimension.
        addressable(&self.padded_extents(0), 1).map(|()| self)
    }
}

impl Rim {
    /// The stretches of the padded part at `coordinate`, in order. Their peers are their owners.
    fn wanted_by(&self, coordinate: usize) -> Vec<Stretch> {
        let Self { along, width, periodic } = *self;
        let Indices { first, count, .. } = along.indices(coordinate);
        let middle = Stretch {
            peer: coordinate * along.stride,
            owned: 0..count,
            padded: width,
            in_halo: false,
        };
        if count == 0 {
            return Vec::new();
        }
        let side = |mut padded: Range<usize>| {
            if !periodic {
                padded = padded.start.max(width.saturating_sub(first))
                    ..padded.end.min(width + along.extent - first);
            }
            std::iter::from_fn(move || {
                let start = (!padded.is_empty()).then_some(padded.start)?;
                let index = ((first + start) % along.extent
                    + (along.extent - width % along.extent))
                    % along.extent;
                let (owner, position) = along.locate(index);
                let len = padded.len().min(along.indices(owner).count - position);
                padded.start += len;
                let owned = position..position + len;
                Some(Stretch { peer: owner * along.stride, owned, padded: start, in_halo: true })
            })
        };
        side(0..width).chain([middle]).chain(side(width + count..2 * width + count)).collect()
    }

    /// The stretches of any padded part that the rank at `coordinate` owns. Their peers want them.
    fn wanted_from(&self, coordinate: usize) -> Vec<Stretch> {
        let Dimension { extent, ranks, stride, .. } = self.along;
        // Only the first ranks have parts, if there are more ranks than indices.
        let (holders, reach) = (ranks.min(extent), self.most_stretches() / 2);
        let is_near = |other: &usize| {
            other.abs_diff(coordinate).min(holders - other.abs_diff(coordinate)) <= reach
        };
        let wanted = |other: usize| {
            let ours = self
                .wanted_by(other)
                .into_iter()
                .filter(|stretch| stretch.peer == coordinate * stride);
            ours.map(move |stretch| Stretch { peer: other * stride, ..stretch })
        };
        (0..holders).filter(is_near).flat_map(wanted).collect()
    }

    /// At least as many stretches as any part has in its halo, on both sides together.
    fn most_stretches(&self) -> usize {
        let Dimension { extent, ranks, .. } = self.along;
        let parts = self.width.div_ceil((extent / ranks).max(1));
        if self.periodic { parts } else { parts.min(ranks - 1) }.saturating_mul(2)
    }
}
