//! Where a datatype's data lies, worked out from its constructors.

use std::ffi::c_int;

use crate::{Bounds, Datatype, Error, Family, Mpi, Result};

/// A datatype, taken apart.
#[derive(Debug)]
pub struct TypeMap {
    /// Those of one element.
    pub bounds: Bounds,
    /// How it places its parts.
    pub(crate) placement: Placement,
    /// The types that it was made from.
    pub(crate) parts: Vec<TypeMap>,
}

/// What all of MPI's constructors come down to. Offsets are in bytes.
#[derive(Debug)]
pub(crate) enum Placement {
    /// MPI defines it. The family is known for [`Named`](crate::Named) and Fortran 90 types.
    Predefined(Datatype, Family),
    /// So many items of its one part, by `MPI_Type_contiguous` or `MPI_Type_dup`.
    Contiguous(usize),
    /// Items of its one part along these axes, innermost first.
    Grid(Vec<Axis>),
    /// Blocks, each with an offset and a number of items: of its one part, or of one part each.
    Blocks(Vec<(isize, usize)>),
}

/// `count` items from an offset on: in blocks that are `jump` apart, and within those `stride` apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub offset: isize,
    pub count: usize,
    pub block: usize,
    pub stride: isize,
    pub jump: isize,
}

#[derive(Clone, Copy)]
enum Constructor {
    Contiguous,
    Resized,
    /// Arguments: a count, a block length, a stride.
    Strided(Unit),
    /// Arguments: a count, a block length, each displacement.
    EvenBlocks(Unit),
    /// Arguments: a count, each block length, each displacement.
    Blocks(Unit),
    Subarray,
    Distributed,
}

/// What a stride or displacement counts.
#[derive(Clone, Copy)]
enum Unit {
    Items,
    Bytes,
}

/// With their combiners in Open MPI, MPICH and the standard ABI. The last three are those of MPI 1.
const CONSTRUCTORS: [(Constructor, [c_int; 3]); 15] = {
    use {Constructor::*, Unit::*};
    [
        (Contiguous, [1, 2, 102]),          // dup
        (Contiguous, [2, 3, 103]),          // contiguous
        (Resized, [17, 18, 116]),           // resized
        (Strided(Items), [3, 4, 104]),      // vector
        (Strided(Bytes), [5, 6, 105]),      // hvector
        (EvenBlocks(Items), [9, 10, 108]),  // indexed_block
        (EvenBlocks(Bytes), [18, 19, 109]), // hindexed_block
        (Blocks(Items), [6, 7, 106]),       // indexed
        (Blocks(Bytes), [8, 9, 107]),       // hindexed
        (Blocks(Bytes), [11, 12, 110]),     // struct
        (Subarray, [12, 13, 111]),          // subarray
        (Distributed, [13, 14, 112]),       // darray
        (Strided(Bytes), [4, 5, -1]),       // hvector_integer
        (Blocks(Bytes), [7, 8, -1]),        // hindexed_integer
        (Blocks(Bytes), [10, 11, -1]),      // struct_integer
    ]
};

impl Mpi {
    /// Takes `datatype` apart.
    pub fn type_map(&self, datatype: Datatype) -> Result<TypeMap> {
        let bounds = self.bounds(datatype)?;
        let predefined = |family| TypeMap {
            bounds,
            placement: Placement::Predefined(datatype, family),
            parts: vec![],
        };
        if let Some(name) = self.datatype_name(datatype) {
            return Ok(predefined(name.family()));
        }
        let (combiner, lengths) = self.envelope(datatype)?;
        if combiner == self.constants.combiner_named {
            return Ok(predefined(Family::Opaque));
        }
        let (numbers, inner) = self.contents(datatype, lengths)?;
        let parts: Result<Vec<_>> = inner.iter().map(|&inner| self.type_map(inner)).collect();
        // SAFETY: they came from `contents`, and are not used again unless they are predefined.
        inner.into_iter().try_for_each(|inner| unsafe { self.release(inner) })?;
        let parts = parts?;
        if let Some(family) = self.predefined_family(combiner, &numbers) {
            return Ok(TypeMap { parts, ..predefined(family) });
        }
        let known =
            CONSTRUCTORS.iter().find(|(_, [a, b, c])| *self.abi().pick(a, b, c) == combiner);
        let placement = known.and_then(|&(constructor, _)| {
            let extent = parts.first().map_or(0, |part| part.bounds.extent);
            self.placement(constructor, &numbers, lengths[2] > 0, extent)
        });
        Ok(TypeMap {
            bounds,
            placement: placement.ok_or(Error::UnknownConstructor(combiner))?,
            parts,
        })
    }

    /// The `numbers` of a constructor for large counts list those last. `extent` is that of its first part.
    fn placement(
        &self,
        constructor: Constructor,
        numbers: &[isize],
        is_large: bool,
        extent: isize,
    ) -> Option<Placement> {
        let in_bytes = |unit, number: isize| match unit {
            Unit::Items => number.wrapping_mul(extent),
            Unit::Bytes => number,
        };
        let block = |unit, place: isize, len: isize| (in_bytes(unit, place), len as usize);
        Some(match (constructor, numbers) {
            (Constructor::Contiguous, _) => {
                Placement::Contiguous(numbers.first().map_or(1, |&count| count as usize))
            }
            (Constructor::Resized, _) => Placement::Grid(vec![]),
            (Constructor::Strided(unit), &[count, len, stride]) => {
                let (count, block) = ((count * len) as usize, len as usize);
                Placement::Grid(vec![Axis {
                    offset: 0,
                    count,
                    block,
                    stride: extent,
                    jump: in_bytes(unit, stride),
                }])
            }
            (Constructor::EvenBlocks(unit), &[_, len, ref places @ ..]) => {
                Placement::Blocks(places.iter().map(|&place| block(unit, place, len)).collect())
            }
            (Constructor::Blocks(unit), [_, lists @ ..]) => {
                let (lens, places) = lists.split_at(lists.len() / 2);
                Placement::Blocks(
                    places.iter().zip(lens).map(|(&place, &len)| block(unit, place, len)).collect(),
                )
            }
            (Constructor::Subarray, &[_, order, ref lists @ ..]) if is_large => {
                self.subarray(lists, order, extent)
            }
            (Constructor::Subarray, &[_, ref lists @ .., order]) => {
                self.subarray(lists, order, extent)
            }
            (Constructor::Distributed, &[_, rank, axes, ref rest @ ..]) => {
                let axes = axes as usize;
                let (sizes, rest) = match is_large {
                    true => (&rest[3 * axes + 1..], rest),
                    false => rest.split_at(axes),
                };
                self.distributed(rank, sizes, &rest[..3 * axes], rest[3 * axes], extent)
            }
            _ => return None,
        })
    }

    /// `lists` has each size, each subsize and each start.
    fn subarray(&self, lists: &[isize], order: isize, extent: isize) -> Placement {
        let axes = lists.len() / 3;
        let share = |axis: usize| {
            let [size, count, first] = [0, 1, 2].map(|list| lists[list * axes + axis]);
            (size, [first, count, count, 0])
        };
        self.array((0..axes).map(share).collect(), order, extent)
    }

    /// `lists` has each distribution, each block size and each number of processes.
    fn distributed(
        &self,
        mut rank: isize,
        sizes: &[isize],
        lists: &[isize],
        order: isize,
        extent: isize,
    ) -> Placement {
        let [blocked, cyclic, default] =
            self.abi().pick([0, 1, -1], [121, 122, -49767], [17, 18, 19]);
        let share = |axis: usize| {
            let [kind, asked, ranks] = [0, 1, 2].map(|list| lists[list * sizes.len() + axis]);
            let (size, position) = (sizes[axis], rank % ranks);
            rank /= ranks;
            let block = match kind {
                _ if kind != blocked && kind != cyclic => size,
                _ if asked != default => asked,
                _ if kind == blocked => (size + ranks - 1) / ranks,
                _ => 1,
            };
            let (first, period) = (position * block, (ranks * block).max(1));
            let onward = (size - first).max(0);
            (size, [first, onward / period * block + (onward % period).min(block), block, period])
        };
        // Processes are numbered row-major, whatever the array's order.
        let mut shares = Vec::from_iter((0..sizes.len()).rev().map(share));
        shares.reverse();
        self.array(shares, order, extent)
    }

    /// Each axis has its size, and a share's first index, count, block and period.
    fn array(
        &self,
        mut axes: Vec<(isize, [isize; 4])>,
        order: isize,
        mut stride: isize,
    ) -> Placement {
        if order == self.abi().pick(0, 56, 12) {
            axes.reverse();
        }
        let in_bytes = |(size, [first, count, block, period]): (isize, [isize; 4])| {
            let (count, block) = (count as usize, block as usize);
            let axis = Axis { offset: first * stride, count, block, stride, jump: period * stride };
            stride = stride.wrapping_mul(size);
            axis
        };
        Placement::Grid(axes.into_iter().map(in_bytes).collect())
    }
}

impl TypeMap {
    /// Whether MPI defines it.
    pub fn is_predefined(&self) -> bool {
        matches!(self.placement, Placement::Predefined(..))
    }

    /// If it is an array of a predefined type: that type, its family and their number.
    pub fn as_array(&self) -> Option<(Datatype, Family, usize)> {
        match self.placement {
            Placement::Predefined(datatype, family) => Some((datatype, family, 1)),
            Placement::Contiguous(count) => self.parts[0]
                .as_array()
                .map(|(datatype, family, len)| (datatype, family, len * count)),
            _ => None,
        }
    }

    /// Whether all the data of an element is one item of a predefined type, however it is placed.
    pub fn is_one_item(&self) -> bool {
        match &self.parts[..] {
            _ if self.is_predefined() => true,
            [part] => part.bounds.size == self.bounds.size && part.is_one_item(),
            _ => false,
        }
    }
}
