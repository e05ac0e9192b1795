//! A call that is long, or whose data must be packed, as a series of dense ones.

use std::ops::Range;
use std::ptr::null_mut;

use libmpi::Mpi;
use ringfold::Call;
use ringfold::Collective::*;

use super::side::Side;
use super::transfer::Transfer;
use crate::communicators::Served;
use crate::datatypes;
use crate::failure::Result;
use crate::packer::Packer;
use crate::scratch::{self, Shelf};

thread_local! {
    static PACKED: Shelf = const { Shelf::new(None) };
}

impl Transfer {
    #[inline(never)]
    pub fn run_in_batches(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        if self.batches == 1 {
            return self.pack_and_move(mpi, served);
        }
        self.announce(served)?;
        // The pieces of even chunks do not follow one another, so the engine needs their list.
        let collective = match self.collective {
            Gather => GatherUneven,
            Scatter => ScatterUneven,
            same => same,
        };
        Self { collective, ..*self }.pack_and_move(mpi, served)
    }

    /// Has the ranks compare the call as the program made it.
    fn announce(&self, served: &mut Served) -> Result<()> {
        let whole = Self { batches: 1, ..*self };
        whole.locate_chunks(served, 0);
        let chunks = if whole.is_listed() { &served.chunks[..] } else { &[] };
        let call = Call::new(self.collective, null_mut(), null_mut(), self.len);
        Ok(served.engine.announce(&Call { root: self.root, chunks, ..call })?)
    }

    fn pack_and_move(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        let (comm, ranks) = (served.comm, 0..served.engine.size());
        let packer = |side: Option<Side>, used| -> Result<_> {
            let Some(Side { address, to_pack: Some(datatype), .. }) = side else { return Ok(None) };
            Packer::new(mpi, comm, datatypes::shape(mpi, datatype, comm)?.whole, address, used)
                .map(Some)
        };
        let used = ranks.clone().find(|&rank| self.chunk_len(rank) > 0);
        let mut own = packer(self.own, 0)?;
        let mut all = packer(self.all, used.map_or(0, |rank| self.first_item(rank)))?;

        // The first batch has the longest pieces.
        let room = |len| self.piece(0, len).len();
        let own_room = own.as_ref().map_or(0, |_| room(self.len));
        let all_room =
            all.as_ref().map_or(0, |_| ranks.map(|rank| room(self.chunk_len(rank))).sum());
        scratch::with(&PACKED, own_room + all_room, |packed| {
            let (all_packed, own_packed) = packed.split_at_mut(all_room);
            (0..self.batches).try_for_each(|batch| {
                let own = own.as_mut().map(|packer| (packer, &mut *own_packed));
                self.move_batch(
                    served,
                    batch,
                    own,
                    all.as_mut().map(|packer| (packer, &mut *all_packed)),
                )
            })
        })
    }

    /// Moves the own piece. Each side that is not dense comes with its packer and room to pack in.
    fn move_batch(
        &self,
        served: &mut Served,
        batch: usize,
        own: Option<(&mut Packer<'_>, &mut [u8])>,
        all: Option<(&mut Packer<'_>, &mut [u8])>,
    ) -> Result<()> {
        let Range { start, end } = self.piece(batch, self.len);
        let Some((packer, room)) = own else {
            let address = self.own.map(|own| own.address.wrapping_add(start));
            return self.batch_among_all(served, batch, address, all);
        };
        let packed = &mut room[..end - start];
        let sends = match self.collective {
            Broadcast => served.engine.rank() == self.root,
            _ => !self.scatters(),
        };
        if sends {
            // SAFETY: the piece lies within the chunk.
            unsafe { packer.pack(0, start, packed) }?;
        }
        self.batch_among_all(served, batch, Some(packed.as_mut_ptr()), all)?;
        // SAFETY: as above.
        if sends { Ok(()) } else { unsafe { packer.unpack(0, start, packed) } }
    }

    /// The rest of a batch, once the `own` piece is dense.
    fn batch_among_all(
        &self,
        served: &mut Served,
        batch: usize,
        own: Option<*mut u8>,
        all: Option<(&mut Packer<'_>, &mut [u8])>,
    ) -> Result<()> {
        let (me, ranks) = (served.engine.rank(), 0..served.engine.size());
        let (piece, len) =
            (|rank| self.piece(batch, self.chunk_len(rank)), self.piece(batch, self.len).len());
        let Some((packer, packed)) = all else {
            let all = self.locate_chunks(served, batch);
            // SAFETY: each piece lies within its chunk.
            return unsafe { self.exchange(served, own, all, len) };
        };
        served.chunks.clear();
        served.chunks.extend(
            ranks
                .clone()
                .scan(0, |end, rank| Some(std::mem::replace(end, *end + piece(rank).len())..*end)),
        );
        let in_place = |rank| rank == me && own.is_none();
        // SAFETY: each piece lies within its chunk, and has its place in `packed`.
        unsafe {
            for rank in ranks.clone().filter(|&rank| in_place(rank) != self.scatters()) {
                let bytes = &mut packed[served.chunks[rank].clone()];
                packer.pack(self.first_item(rank), piece(rank).start, bytes)?;
            }
            self.exchange(served, own, packed.as_mut_ptr(), len)?;
            for rank in ranks.filter(|&rank| !in_place(rank) && !self.scatters()) {
                let bytes = &packed[served.chunks[rank].clone()];
                packer.unpack(self.first_item(rank), piece(rank).start, bytes)?;
            }
        }
        Ok(())
    }
}
