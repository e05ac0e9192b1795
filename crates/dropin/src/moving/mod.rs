//! The collectives that only move data: broadcast, all-gather, gather and scatter.
//!
//! Ranks may describe the same data with different datatypes, so all that they share is its length
//! in bytes, and that alone decides which calls the engine gets. A long call is cut into batches,
//! each of which takes a piece of every chunk, so that a rank that has to pack needs little room.
//! In `MPI_Gatherv` and `MPI_Scatterv` ranks share no length, so those take one batch.

mod batches;
mod footprint;
mod side;
mod transfer;

use std::ffi::c_int;

use libmpi::Mpi;
use ringfold::Collective::{self, *};

pub use self::side::Data;
use self::side::Side;
use self::transfer::Transfer;
use crate::call::Arguments;
use crate::communicators::Served;
use crate::counts::Counts;
use crate::failure::{Failure, Result};
use crate::hazard::Exposure;

/// About the most that all chunks together have in one batch.
const BATCH_BYTES: usize = 8 << 20;

pub struct Moving {
    collective: Collective,
    /// This rank's chunk, or the vector of a broadcast.
    own: Data,
    /// Every rank's chunk. A broadcast has none.
    all: Option<Data>,
    /// In items. If there are none, chunks follow one another.
    displacements: Option<Counts>,
    /// 0 where there is none.
    root: c_int,
}

impl Arguments for Moving {
    #[inline(always)]
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        // SAFETY: the caller's promise.
        let transfer = unsafe { self.check(mpi, served) }?;
        let is_dense = |side: Option<Side>| side.is_none_or(|side| side.to_pack.is_none());
        if transfer.batches > 1 || !is_dense(transfer.own) || !is_dense(transfer.all) {
            return transfer.run_in_batches(mpi, served);
        }
        let all = transfer.locate_chunks(served, 0);
        // SAFETY: the caller's promise.
        unsafe { transfer.exchange(served, transfer.own.map(|own| own.address), all, transfer.len) }
    }

    fn exposure(&self, _: &Mpi) -> Exposure {
        Exposure { buffers: [self.own.0, self.all.unwrap_or(self.own).0], reduced: None }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (self.collective, self.root)
    }
}

impl Moving {
    #[inline]
    pub fn broadcast(own: Data, root: c_int) -> Self {
        Self { collective: Broadcast, own, all: None, displacements: None, root }
    }

    #[inline]
    pub fn chunks(collective: Collective, own: Data, all: Data, root: c_int) -> Self {
        Self { collective, own, all: Some(all), displacements: None, root }
    }

    #[inline]
    pub fn at(self, displacements: Counts) -> Self {
        Self { displacements: Some(displacements), ..self }
    }

    /// # Safety
    /// As for the MPI function.
    #[inline(always)]
    unsafe fn check(&self, mpi: &Mpi, served: &Served) -> Result<Transfer> {
        let Self { collective, displacements, .. } = *self;
        let (rank, ranks, root) =
            (served.engine.rank(), served.engine.size(), served.root(self.root)?);
        let (own_name, all_name) = match collective {
            Broadcast => ("data", ""),
            Scatter | ScatterUneven => ("receive", "send"),
            _ => ("send", "receive"),
        };
        let (mut own, mut all, mut len) = (None, None, 0);
        if let Some(data) = self.all.filter(|_| collective == AllGather || rank == root) {
            displacements.map_or(Ok(()), Counts::check)?;
            // SAFETY: the caller's promise.
            len =
                all.insert(unsafe { Side::of(mpi, served.comm, data, ranks, all_name) }?).len(rank);
        }
        if all.is_none() || self.own.0.cast_const() != mpi.abi().in_place() {
            // SAFETY: the caller's promise.
            let bytes =
                own.insert(unsafe { Side::of(mpi, served.comm, self.own, 1, own_name) }?).bytes;
            if all.is_some() && bytes != len {
                return Err(Failure::Unequal { own: bytes, place: len });
            }
            len = bytes;
        }

        let shared_bytes = match collective {
            Broadcast => len,
            Gather | Scatter => len.saturating_mul(ranks),
            AllGather => all.map_or(0, |all| all.bytes),
            _ => 0,
        };
        let batches = shared_bytes.div_ceil(BATCH_BYTES).max(1);
        Ok(Transfer { collective, root, own, all, displacements, len, batches })
    }
}
