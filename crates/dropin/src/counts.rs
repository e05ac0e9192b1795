//! The program's counts and displacements, in either width.

use std::ffi::c_int;

use ringfold::Rank;

use crate::failure::{Failure, Result};

/// A number for each rank. A rank that ignores an array may be given junk for it.
#[derive(Clone, Copy)]
pub enum Counts {
    Same(i64),
    Ints(*const c_int),
    Large(*const i64),
}

impl Counts {
    #[inline]
    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Same(_))
    }

    /// For a key: the number that all `ranks` have, or else the array's bytes.
    ///
    /// # Safety
    /// An array must be null, or have that many entries.
    #[inline(always)]
    pub unsafe fn key<'a>(self, ranks: usize) -> Result<(u64, &'a [u8])> {
        self.check()?;
        let (list, width) = match self {
            Self::Same(count) => return Ok((count as u64, &[])),
            Self::Ints(list) => (list.cast::<u8>(), size_of::<c_int>()),
            Self::Large(list) => (list.cast(), size_of::<i64>()),
        };
        // SAFETY: the caller's promise, and no communicator is empty.
        unsafe {
            std::hint::assert_unchecked(ranks * width >= width);
            Ok((0, std::slice::from_raw_parts(list, ranks * width)))
        }
    }

    /// Refuses an array that is null.
    #[inline]
    pub fn check(self) -> Result<()> {
        match self {
            Self::Ints(list) if list.is_null() => Err(Failure::NullList),
            Self::Large(list) if list.is_null() => Err(Failure::NullList),
            _ => Ok(()),
        }
    }

    /// # Safety
    /// An array must have an entry for `rank`.
    #[inline]
    pub unsafe fn of(self, rank: Rank) -> i64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Same(count) => count,
                Self::Ints(list) => list.add(rank).read_unaligned().into(),
                Self::Large(list) => list.add(rank).read_unaligned(),
            }
        }
    }

    /// The sum over `ranks`, if no count is negative and that is no more than the `most` that fit memory.
    ///
    /// # Safety
    /// An array must be null, or have that many entries.
    #[inline(always)]
    pub unsafe fn total(self, ranks: usize, most: usize) -> Result<usize> {
        let add = |total: usize, count: i64, times| {
            let total = total.saturating_add((count as usize).saturating_mul(times));
            if total <= most { Ok(total) } else { Err(Failure::Count(count)) }
        };
        if let Self::Same(count) = self {
            return add(0, count, ranks);
        }
        self.check()?;
        // SAFETY: the caller's promise.
        (0..ranks).try_fold(0, |total, rank| add(total, unsafe { self.of(rank) }, 1))
    }
}
