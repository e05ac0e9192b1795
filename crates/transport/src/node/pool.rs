//! Which parts of a rank's pool hold payloads that a peer has yet to read.

use std::ops::Range;

use ring_core::IN_FLIGHT;

use super::Seat;

/// The size of a pool. Blocks go first where addresses are lowest, so few calls touch it all.
pub const POOL_BYTES: usize = 6 << 20;
/// Blocks start at multiples of this.
pub const GRANULE_BYTES: usize = 2 << 10;
pub const GRANULES: usize = POOL_BYTES / GRANULE_BYTES;

/// Learning which blocks are back costs a cache miss, so short messages go this deep before asking.
const SHORT_DEPTH: usize = 16;
const SHORT_BYTES: usize = 8 << 10;

/// The blocks that are out.
pub struct Pool {
    /// Sorted by address. A block with several readers has a loan for each.
    loans: Vec<Loan>,
    /// The loans that were left when they were last looked through.
    lingering: usize,
}

struct Loan {
    granules: Range<usize>,
    reader: Seat,
    channel: u32,
}

/// Why no block was lent.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The channel is far enough ahead of one of the readers, and must wait for it.
    Ahead,
    /// The channel is owed a message, but others hold the pool.
    Exhausted,
}

impl Default for Pool {
    /// Loans pile up over several calls, so room for them is taken now, not in a repeated call.
    fn default() -> Self {
        Self { loans: Vec::with_capacity(64 * SHORT_DEPTH), lingering: 0 }
    }
}

impl Pool {
    /// Lends `len` bytes to `readers`, and returns their first granule. `returned` tells, once,
    /// that a reader has finished with the block at a granule.
    #[inline]
    pub fn lend(
        &mut self,
        channel: u32,
        readers: impl Iterator<Item = Seat> + Clone,
        len: usize,
        mut returned: impl FnMut(Seat, usize) -> bool,
    ) -> Result<usize, Refusal> {
        let untidy = len > SHORT_BYTES || self.loans.len() > 2 * self.lingering + 8 * SHORT_DEPTH;
        let mut gap = if untidy { None } else { self.find(channel, readers.clone(), len).ok() };
        if gap.is_none() {
            self.loans.retain(|loan| !returned(loan.reader, loan.granules.start));
            self.lingering = self.loans.len();
            gap = Some(self.find(channel, readers.clone(), len)?);
        }
        let (index, granules) = gap.expect("found just above");
        for reader in readers {
            self.loans.insert(index, Loan { granules: granules.clone(), reader, channel });
        }
        Ok(granules.start)
    }

    /// The lowest gap that fits, and the index of the first loan above it.
    #[inline]
    fn find(
        &self,
        channel: u32,
        readers: impl Iterator<Item = Seat>,
        len: usize,
    ) -> Result<(usize, Range<usize>), Refusal> {
        let held_by = |reader: Seat| {
            self.loans
                .iter()
                .filter(|loan| loan.channel == channel && loan.reader == reader)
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
            end @ ..=GRANULES => Ok((index, start..end)),
            _ if depth >= IN_FLIGHT => Err(Refusal::Ahead),
            _ => Err(Refusal::Exhausted),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn a_block_is_reused_once_all_its_readers_are_done() {
        let mut pool = Pool::default();
        assert_eq!(pool.lend(1, 1..3, MIB, |_, _| false), Ok(0));
        assert_eq!(pool.lend(1, 1..2, MIB, |reader, _| reader == 1), Ok(MIB / GRANULE_BYTES));
        assert_eq!(pool.lend(1, 1..2, MIB, |reader, _| reader == 2), Ok(0));
    }

    #[test]
    fn a_channel_waits_for_its_own_reader_but_not_for_another_channel() {
        let mut pool = Pool::default();
        let mut lend = |channel| pool.lend(channel, 1..2, MIB, |_, _| false).map(|_| ());
        assert_eq!([1; 5].map(&mut lend)[3..], [Ok(()), Err(Refusal::Ahead)]);
        assert_eq!([2; 3].map(&mut lend)[1..], [Ok(()), Err(Refusal::Exhausted)]);
    }
}
