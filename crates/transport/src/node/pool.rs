//! Which parts of a rank's pool are out on loan.
//!
//! Writing to a cache line that another core read last costs as much as fetching one from it. So a
//! block sent to one peer need not come straight back: it becomes the pair's, and whichever of the
//! two read it last may fill it next. In steady traffic every write then hits the writer's own cache.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ring_core::IN_FLIGHT;

use super::LocalRank;
use super::sizes::{GRANULE_BYTES, KEEPABLE_BYTES, POOL_BYTES, SHORT_DEPTH};
use crate::Name;

pub const GRANULES: usize = POOL_BYTES / GRANULE_BYTES;
const KEEPABLE_GRANULES: usize = KEEPABLE_BYTES / GRANULE_BYTES;

/// The longest message that may go [`SHORT_DEPTH`] deep.
const SHORT_BYTES: usize = 8 << 10;

/// A run of granules in the pool of one of two ranks, as a packet between them names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Block(u32);

/// What has become of a loan. Its reader says so in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Unread,
    /// Read, and kept by the pair.
    Kept,
    Returned,
}

/// The blocks that are out.
pub struct Pool {
    /// Sorted by address. A block with several readers has a loan for each.
    loans: Vec<Loan>,
    /// The loans that were left when they were last looked through.
    lingering: usize,
    granules: usize,
}

struct Loan {
    granules: Range<usize>,
    reader: LocalRank,
    /// The communicator that it counts against, until it has been read.
    channel: Option<Name>,
}

/// Why no block was lent.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The channel is far enough ahead of one of the readers, and must wait for it.
    Ahead,
    /// The channel is owed a message, but others hold the pool.
    Exhausted,
}

impl Block {
    pub const NONE: Self = Self(0);
    const FIELD_BITS: u32 = 15;
    const FIELD: u32 = (1 << Self::FIELD_BITS) - 1;
    const KEEPABLE: u32 = 1 << 30;
    const RECEIVERS: u32 = 1 << 31;

    fn new(granules: &Range<usize>, readers: usize) -> Self {
        const { assert!(GRANULES <= Self::FIELD as usize) };
        let keepable = readers == 1 && granules.end <= KEEPABLE_GRANULES;
        let fields = (granules.len() << Self::FIELD_BITS | granules.start) as u32;
        Self(fields | if keepable { Self::KEEPABLE } else { 0 })
    }

    #[inline]
    pub fn granule(self) -> usize {
        (self.0 & Self::FIELD) as usize
    }

    /// Where it starts in its pool.
    #[inline]
    pub fn offset(self) -> usize {
        self.granule() * GRANULE_BYTES
    }

    #[inline]
    pub fn capacity(self) -> usize {
        (self.0 >> Self::FIELD_BITS & Self::FIELD) as usize * GRANULE_BYTES
    }

    #[inline]
    pub fn is_keepable(self) -> bool {
        self.0 & Self::KEEPABLE != 0
    }

    /// Whether it lies in the pool of the packet's receiver.
    #[inline]
    pub fn is_receivers(self) -> bool {
        self.0 & Self::RECEIVERS != 0
    }

    /// The same block, as a packet in the other direction names it.
    #[inline]
    pub fn reversed(self) -> Self {
        Self(self.0 ^ Self::RECEIVERS)
    }
}

impl Pool {
    /// Loans pile up over several calls, so room for them is taken now, not in a repeated call.
    pub fn new(bytes: usize) -> Self {
        let granules = GRANULES.min(bytes / GRANULE_BYTES);
        Self { loans: Vec::with_capacity(64 * SHORT_DEPTH), lingering: 0, granules }
    }

    /// Lends `len` bytes to `readers`. `fate` tells what a reader has done with the block at a
    /// granule, and is not asked again once it has said that the block is returned.
    pub fn lend(
        &mut self,
        channel: Name,
        readers: impl Iterator<Item = LocalRank> + Clone,
        len: usize,
        mut fate: impl FnMut(LocalRank, usize) -> Fate,
    ) -> Result<Block, Refusal> {
        let untidy = len > SHORT_BYTES || self.loans.len() > 2 * self.lingering + 8 * SHORT_DEPTH;
        let (index, granules) = match self.find(channel, readers.clone(), len) {
            Ok(gap) if !untidy => gap,
            _ => {
                self.loans.retain_mut(|loan| {
                    let fate = fate(loan.reader, loan.granules.start);
                    loan.channel.take_if(|_| fate == Fate::Kept);
                    fate != Fate::Returned
                });
                self.lingering = self.loans.len();
                self.find(channel, readers.clone(), len)?
            }
        };
        for reader in readers.clone() {
            let loan = Loan { granules: granules.clone(), reader, channel: Some(channel) };
            self.loans.insert(index, loan);
        }
        Ok(Block::new(&granules, readers.count()))
    }

    /// The lowest gap that fits, and the index of the first loan above it.
    #[inline]
    fn find(
        &self,
        channel: Name,
        readers: impl Iterator<Item = LocalRank>,
        len: usize,
    ) -> Result<(usize, Range<usize>), Refusal> {
        let held_by = |reader: LocalRank| {
            self.loans
                .iter()
                .filter(|loan| loan.channel == Some(channel) && loan.reader == reader)
                .count()
        };
        let depth = readers.map(held_by).max().unwrap_or(0);
        if depth >= if len > SHORT_BYTES { IN_FLIGHT } else { SHORT_DEPTH } {
            return Err(Refusal::Ahead);
        }
        let granules = len.div_ceil(GRANULE_BYTES);
        let (mut index, mut start) = (0, 0);
        while let Some(loan) = self.loans.get(index).filter(|l| l.granules.start < start + granules)
        {
            (index, start) = (index + 1, loan.granules.end);
        }
        match start + granules {
            end if end <= self.granules => Ok((index, start..end)),
            _ if depth >= IN_FLIGHT => Err(Refusal::Ahead),
            _ => Err(Refusal::Exhausted),
        }
    }
}
