//! Where the chunks of a checked call lie, and the engine's call that moves them once dense.

use std::ops::Range;
use std::ptr::null_mut;

use ringfold::Collective::{self, *};
use ringfold::{Call, Rank};

use super::side::Side;
use crate::communicators::Served;
use crate::counts::Counts;
use crate::failure::Result;

/// Chunks are cut at whole cache lines.
const GRAIN_BYTES: usize = 64;

/// Checked arguments. Whoever makes one vouches for its buffers and arrays.
pub struct Transfer {
    pub collective: Collective,
    pub root: Rank,
    /// Absent in place.
    pub own: Option<Side>,
    pub all: Option<Side>,
    pub displacements: Option<Counts>,
    /// The bytes of this rank's chunk.
    pub len: usize,
    pub batches: usize,
}

impl Transfer {
    /// Gives the lowest address of the dense chunks, and lists their pieces from there if need be.
    #[inline(always)]
    pub fn locate_chunks(
        &self,
        Served { engine, chunks, .. }: &mut Served,
        batch: usize,
    ) -> *mut u8 {
        let Some(all) = self.all else { return null_mut() };
        if !self.is_listed() {
            return all.address;
        }
        let offset = |rank| self.first_item(rank).wrapping_mul(all.size as isize);
        let filled = (0..engine.size()).filter(|&rank| all.len(rank) > 0);
        let lowest = filled.map(offset).min().unwrap_or(0);
        chunks.clear();
        chunks.extend((0..engine.size()).map(|rank| {
            let piece = self.piece(batch, all.len(rank));
            let shift = if piece.is_empty() { 0 } else { offset(rank).abs_diff(lowest) };
            shift.saturating_add(piece.start)..shift.saturating_add(piece.end)
        }));
        all.address.wrapping_offset(lowest)
    }

    /// # Safety
    /// `own`, which is absent in place, must hold `len` bytes, and `all` the pieces of the batch.
    #[inline(always)]
    pub unsafe fn exchange(
        &self,
        Served { engine, chunks, .. }: &mut Served,
        own: Option<*mut u8>,
        all: *mut u8,
        len: usize,
    ) -> Result<()> {
        let (rank, chunks) = (engine.rank(), if self.is_listed() { &chunks[..] } else { &[] });
        let in_place =
            || all.wrapping_add(chunks.get(rank).map_or(rank * len, |chunk| chunk.start));
        let own = own.unwrap_or_else(in_place);
        let (input, output) = match self.collective {
            Broadcast => (own, own),
            _ if self.scatters() => (all, own),
            _ => (own, all),
        };
        let call =
            Call { root: self.root, chunks, ..Call::new(self.collective, input, output, len) };
        // SAFETY: the caller's promise.
        Ok(unsafe { engine.run_raw(&call) }?)
    }

    /// The bytes that a batch takes from a chunk of `len`.
    #[inline]
    pub fn piece(&self, batch: usize, len: usize) -> Range<usize> {
        if self.batches == 1 {
            return 0..len;
        }
        let step = len.div_ceil(self.batches).next_multiple_of(GRAIN_BYTES);
        len.min(batch * step)..len.min((batch + 1) * step)
    }

    /// The bytes of a rank's chunk among all, if this rank holds them.
    pub fn chunk_len(&self, rank: Rank) -> usize {
        self.all.map_or(0, |all| all.len(rank))
    }

    /// The index at which a rank's chunk starts among all, if this rank holds them.
    #[inline]
    pub fn first_item(&self, rank: Rank) -> isize {
        // SAFETY: the arrays of a rank that holds all chunks have been checked.
        self.all.map_or(0, |all| unsafe {
            self.displacements
                .map_or_else(|| rank as i64 * all.counts.of(rank), |list| list.of(rank))
                as isize
        })
    }

    /// Whether the engine gets a list of chunks from this rank.
    #[inline]
    pub fn is_listed(&self) -> bool {
        self.all.is_some() && (self.displacements.is_some() || self.batches > 1)
    }

    #[inline]
    pub fn scatters(&self) -> bool {
        matches!(self.collective, Scatter | ScatterUneven)
    }
}
