//! Whether a datatype's packed bytes are its bytes in memory, judged from its constructors.

use std::ffi::c_int;

use crate::{Bounds, Datatype, Mpi, Result};

/// How a constructor places its blocks of items.
#[derive(Clone, Copy)]
enum Constructor {
    /// One item, with the same or other bounds.
    Single,
    /// Items of one array, in ascending order.
    Ascending,
    /// Arguments: a count, a block length, a stride.
    Strided(Unit),
    /// Arguments: a count, a block length, each displacement.
    EvenBlocks(Unit),
    /// Arguments: a count, each block length, each displacement.
    Blocks(Unit),
}

/// What a stride or displacement counts.
#[derive(Clone, Copy)]
enum Unit {
    Items,
    Bytes,
}

/// With their combiners in Open MPI, MPICH and the standard ABI.
const CONSTRUCTORS: [(Constructor, [c_int; 3]); 11] = {
    use {Constructor::*, Unit::*};
    [
        (Single, [1, 2, 102]),              // dup
        (Single, [17, 18, 116]),            // resized
        (Ascending, [2, 3, 103]),           // contiguous
        (Ascending, [12, 13, 111]),         // subarray
        (Strided(Items), [3, 4, 104]),      // vector
        (Strided(Bytes), [5, 6, 105]),      // hvector
        (EvenBlocks(Items), [9, 10, 108]),  // indexed_block
        (EvenBlocks(Bytes), [18, 19, 109]), // hindexed_block
        (Blocks(Items), [6, 7, 106]),       // indexed
        (Blocks(Bytes), [8, 9, 107]),       // hindexed
        (Blocks(Bytes), [11, 12, 110]),     // struct
    ]
};

impl Mpi {
    /// Whether packing one element copies the bytes from its true lower bound on, in order. It
    /// may say no for a type that does, but never the reverse.
    pub fn is_one_run(&self, datatype: Datatype) -> Result<bool> {
        let Bounds { size, true_extent, .. } = self.bounds(datatype)?;
        if size == 0 || size as isize != true_extent {
            return Ok(size == 0);
        }
        let (combiner, lengths) = self.envelope(datatype)?;
        let known =
            CONSTRUCTORS.iter().find(|(_, [a, b, c])| *self.abi().pick(a, b, c) == combiner);
        let Some(&(constructor, _)) = known else {
            return Ok(self.predefined_family(combiner).is_some());
        };
        let run = |inner| self.is_one_run(inner)?.then(|| self.bounds(inner)).transpose();
        let (numbers, runs) = self.inspect(datatype, lengths, run)?;
        Ok(Option::<Vec<_>>::from_iter(runs).is_some_and(|runs| constructor.joins(&numbers, &runs)))
    }

    /// Whether all the data of an element is one item of a predefined type, however it is placed.
    pub fn is_one_item(&self, datatype: Datatype) -> Result<bool> {
        let (size, (combiner, lengths)) = (self.bounds(datatype)?.size, self.envelope(datatype)?);
        if self.predefined_family(combiner).is_some() {
            return Ok(true);
        }
        let is_all = |inner| Ok(self.bounds(inner)?.size == size && self.is_one_item(inner)?);
        let (_, verdicts) = self.inspect(datatype, lengths, is_all)?;
        Ok(verdicts == [true])
    }

    /// The numbers given to a derived type's constructor, and what `look` makes of each type given.
    fn inspect<T>(
        &self,
        datatype: Datatype,
        lengths: [i64; 4],
        look: impl Fn(Datatype) -> Result<T>,
    ) -> Result<(Vec<isize>, Vec<T>)> {
        let (numbers, inner) = self.contents(datatype, lengths)?;
        let seen: Result<_> = inner.iter().copied().map(look).collect();
        // SAFETY: they came from `contents`, and are not used again.
        inner.into_iter().try_for_each(|inner| unsafe { self.release(inner) })?;
        Ok((numbers, seen?))
    }
}

impl Constructor {
    /// Whether each item starts where the last one ends. There is one `inner` type, or one a block.
    fn joins(self, numbers: &[isize], inner: &[Bounds]) -> bool {
        let item = |block: usize| inner[block % inner.len()];
        let in_bytes = |unit, number: isize| match unit {
            Unit::Items => number.wrapping_mul(inner[0].extent),
            Unit::Bytes => number,
        };
        match (self, numbers) {
            (Self::Single, _) => true,
            (Self::Ascending, _) => inner[0].extent == inner[0].size as isize,
            (Self::Strided(unit), &[count, len, stride]) => {
                abut((0..count.min(2)).map(|block| (in_bytes(unit, block * stride), len, inner[0])))
            }
            (Self::EvenBlocks(unit), &[_, len, ref places @ ..]) => {
                abut(places.iter().map(|&place| (in_bytes(unit, place), len, inner[0])))
            }
            (Self::Blocks(unit), [_, lists @ ..]) => {
                let (lens, places) = lists.split_at(lists.len() / 2);
                abut((0..lens.len()).map(|b| (in_bytes(unit, places[b]), lens[b], item(b))))
            }
            _ => false,
        }
    }
}

/// Whether blocks, each of an offset, a length and an item that is one run, are one run together.
fn abut(blocks: impl Iterator<Item = (isize, isize, Bounds)>) -> bool {
    let mut end = None;
    blocks.filter(|(_, len, item)| *len > 0 && item.size > 0).all(|(offset, len, item)| {
        let (start, size) = (offset + item.true_lower, item.size as isize);
        (len == 1 || item.extent == size)
            && end.replace(start + len * size).is_none_or(|end| end == start)
    })
}
