//! The collectives that only move data: broadcast, all-gather, gather and scatter.
//!
//! Ranks may describe the same data with different datatypes, so all that they share is its length
//! in bytes, and that alone decides which calls the engine gets. A long call is cut into rounds,
//! each of which takes a piece of every chunk, so that a rank that has to pack needs little room.
//! In `MPI_Gatherv` and `MPI_Scatterv` ranks share no length, so those take one round.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use libmpi::{Comm, Datatype, Mpi};
use ringfold::Collective::{self, *};
use ringfold::{Call, Rank};

use crate::call::Arguments;
use crate::communicators::Served;
use crate::counts::Counts;
use crate::datatypes::{self, Shape};
use crate::failure::{Failure, Result};
use crate::footprint::{Footprint, Member, Region};
use crate::given::Given;
use crate::hazard::Exposure;
use crate::packer::Packer;
use crate::scratch::{self, Shelf};

/// About the most that all chunks together have in one round.
const ROUND_BYTES: usize = 8 << 20;
/// Chunks are cut at whole cache lines.
const GRAIN_BYTES: usize = 64;

thread_local! {
    static PACKED: Shelf = const { Shelf::new(None) };
}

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

/// A buffer, its counts and its datatype. On a rank that ignores them, all may be junk.
#[derive(Clone, Copy)]
pub struct Data(pub *mut u8, pub Counts, pub Given<Datatype>);

/// A checked buffer that this rank uses.
#[derive(Clone, Copy)]
struct Side {
    /// If it is dense, that of its first byte.
    address: *mut u8,
    counts: Counts,
    /// The bytes of one item, and of all.
    size: usize,
    bytes: usize,
    /// Its datatype, unless it is dense.
    to_pack: Option<Given<Datatype>>,
}

/// Checked arguments. Whoever makes one vouches for its buffers and arrays.
struct Transfer {
    collective: Collective,
    root: Rank,
    /// Absent in place.
    own: Option<Side>,
    all: Option<Side>,
    displacements: Option<Counts>,
    /// The bytes of this rank's chunk.
    len: usize,
    rounds: usize,
}

impl Arguments for Moving {
    #[inline(always)]
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        // SAFETY: the caller's promise.
        let transfer = unsafe { self.check(mpi, served) }?;
        let is_dense = |side: Option<Side>| side.is_none_or(|side| side.to_pack.is_none());
        if transfer.rounds > 1 || !is_dense(transfer.own) || !is_dense(transfer.all) {
            return transfer.run_in_rounds(mpi, served);
        }
        let all = transfer.locate_chunks(served, 0);
        // SAFETY: the caller's promise.
        unsafe { transfer.exchange(served, transfer.own.map(|own| own.address), all, transfer.len) }
    }

    fn exposure(&self, _: &Mpi) -> Exposure {
        Exposure { buffers: [self.own.0, self.all.unwrap_or(self.own).0], reduced: None }
    }

    unsafe fn footprint(&self, member: &Member) -> Result<Footprint> {
        let Self { collective, displacements, .. } = *self;
        let (rank, root) = (member.rank, member.root(self.root)?);
        // SAFETY: the caller's promise, and only arrays that matter on this rank are read.
        let region =
            |Data(buffer, counts, datatype), places: Option<Counts>, ranks: Range<Rank>| unsafe {
                places.map_or(Ok(()), Counts::check)?;
                let block = |rank| {
                    let len = member.count(counts, rank)?;
                    Ok((
                        places.map_or(rank.wrapping_mul(len) as i64, |list| list.of(rank)) as isize,
                        len,
                    ))
                };
                member.region(buffer, datatype, ranks.map(block).collect::<Result<_>>()?)
            };
        let held = self.all.filter(|_| collective == AllGather || rank == root);
        let all = held.map(|all| region(all, displacements, 0..member.ranks)).transpose()?;
        let (Data(_, counts, datatype), own) = match held {
            Some(all) if self.own.0.cast_const() == member.mpi.abi().in_place() => {
                (all, region(all, displacements, rank..rank + 1)?)
            }
            _ => (self.own, region(self.own, None, 0..1)?),
        };
        let (input, output) = match collective {
            Broadcast if rank == root => (own.clone(), own),
            Broadcast => (Region::default(), own),
            Scatter | ScatterUneven => (all.unwrap_or_default(), own),
            _ => (own, all.unwrap_or_default()),
        };
        // SAFETY: the caller's promise.
        let count = unsafe { member.count(counts, rank) }?;
        let (datatype, root) =
            ((count > 0).then_some(datatype), collective.has_root().then_some(root));
        Ok(Footprint { input, output, count, datatype, op: None, root })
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
        let rounds = shared_bytes.div_ceil(ROUND_BYTES).max(1);
        Ok(Transfer { collective, root, own, all, displacements, len, rounds })
    }
}

impl Side {
    /// # Safety
    /// An array of counts must be null, or have `chunks` entries.
    #[inline(always)]
    unsafe fn of(
        mpi: &Mpi,
        comm: Comm,
        data: Data,
        chunks: usize,
        name: &'static str,
    ) -> Result<Self> {
        let Data(buffer, counts, datatype) = data;
        let (size, first_byte, dense) = match datatypes::dense_size(datatype) {
            Some(size) => (size, 0, true),
            None if matches!(counts, Counts::Same(0)) => (0, 0, true),
            None => {
                let Shape { whole, one_run, .. } = datatypes::shape(mpi, datatype, comm)?;
                let (size, alone) =
                    (whole.bounds.size, chunks == 1 && matches!(counts, Counts::Same(1)));
                let dense = one_run && (alone || whole.bounds.extent == size as isize);
                (size, whole.bounds.true_lower, dense)
            }
        };
        // SAFETY: the caller's promise.
        let bytes = unsafe { counts.total(chunks, size) }? * size;
        let address = buffer.wrapping_offset(if dense { first_byte } else { 0 });
        match () {
            _ if bytes == 0 => Ok(Self { address, counts, size, bytes, to_pack: None }),
            _ if buffer.cast_const() == mpi.abi().in_place() => Err(Failure::InPlace(name)),
            // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
            _ if buffer.is_null() && first_byte == 0 => Err(Failure::NullBuffer(name)),
            _ => Ok(Self { address, counts, size, bytes, to_pack: (!dense).then_some(datatype) }),
        }
    }

    /// The bytes of a rank's chunk.
    #[inline]
    fn len(&self, rank: Rank) -> usize {
        // SAFETY: the counts have been checked, and all callers name a member.
        unsafe { self.counts.of(rank) as usize * self.size }
    }
}

impl Transfer {
    #[inline(never)]
    fn run_in_rounds(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        if self.rounds == 1 {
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
        let whole = Self { rounds: 1, ..*self };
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

        // The first round has the longest pieces.
        let room = |len| self.piece(0, len).len();
        let own_room = own.as_ref().map_or(0, |_| room(self.len));
        let all_room =
            all.as_ref().map_or(0, |_| ranks.map(|rank| room(self.chunk_len(rank))).sum());
        scratch::with(&PACKED, own_room + all_room, |packed| {
            let (all_packed, own_packed) = packed.split_at_mut(all_room);
            (0..self.rounds).try_for_each(|round| {
                let own = own.as_mut().map(|packer| (packer, &mut *own_packed));
                self.round(
                    served,
                    round,
                    own,
                    all.as_mut().map(|packer| (packer, &mut *all_packed)),
                )
            })
        })
    }

    /// Moves the own piece. Each side that is not dense comes with its packer and room to pack in.
    fn round(
        &self,
        served: &mut Served,
        round: usize,
        own: Option<(&mut Packer<'_>, &mut [u8])>,
        all: Option<(&mut Packer<'_>, &mut [u8])>,
    ) -> Result<()> {
        let Range { start, end } = self.piece(round, self.len);
        let Some((packer, room)) = own else {
            let address = self.own.map(|own| own.address.wrapping_add(start));
            return self.round_among_all(served, round, address, all);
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
        self.round_among_all(served, round, Some(packed.as_mut_ptr()), all)?;
        // SAFETY: as above.
        if sends { Ok(()) } else { unsafe { packer.unpack(0, start, packed) } }
    }

    /// The rest of a round, once the `own` piece is dense.
    fn round_among_all(
        &self,
        served: &mut Served,
        round: usize,
        own: Option<*mut u8>,
        all: Option<(&mut Packer<'_>, &mut [u8])>,
    ) -> Result<()> {
        let (me, ranks) = (served.engine.rank(), 0..served.engine.size());
        let (piece, len) =
            (|rank| self.piece(round, self.chunk_len(rank)), self.piece(round, self.len).len());
        let Some((packer, packed)) = all else {
            let all = self.locate_chunks(served, round);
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

    /// Gives the lowest address of the dense chunks, and lists their pieces from there if need be.
    #[inline(always)]
    fn locate_chunks(&self, Served { engine, chunks, .. }: &mut Served, round: usize) -> *mut u8 {
        let Some(all) = self.all else { return null_mut() };
        if !self.is_listed() {
            return all.address;
        }
        let offset = |rank| self.first_item(rank).wrapping_mul(all.size as isize);
        let filled = (0..engine.size()).filter(|&rank| all.len(rank) > 0);
        let lowest = filled.map(offset).min().unwrap_or(0);
        chunks.clear();
        chunks.extend((0..engine.size()).map(|rank| {
            let piece = self.piece(round, all.len(rank));
            let shift = if piece.is_empty() { 0 } else { offset(rank).abs_diff(lowest) };
            shift.saturating_add(piece.start)..shift.saturating_add(piece.end)
        }));
        all.address.wrapping_offset(lowest)
    }

    /// # Safety
    /// `own`, which is absent in place, must hold `len` bytes, and `all` the pieces of the round.
    #[inline(always)]
    unsafe fn exchange(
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

    /// The bytes that a round takes from a chunk of `len`.
    #[inline]
    fn piece(&self, round: usize, len: usize) -> Range<usize> {
        if self.rounds == 1 {
            return 0..len;
        }
        let step = len.div_ceil(self.rounds).next_multiple_of(GRAIN_BYTES);
        len.min(round * step)..len.min((round + 1) * step)
    }

    /// The bytes of a rank's chunk among all, if this rank holds them.
    fn chunk_len(&self, rank: Rank) -> usize {
        self.all.map_or(0, |all| all.len(rank))
    }

    /// The index at which a rank's chunk starts among all, if this rank holds them.
    #[inline]
    fn first_item(&self, rank: Rank) -> isize {
        // SAFETY: the arrays of a rank that holds all chunks have been checked.
        self.all.map_or(0, |all| unsafe {
            self.displacements
                .map_or_else(|| rank as i64 * all.counts.of(rank), |list| list.of(rank))
                as isize
        })
    }

    /// Whether the engine gets a list of chunks from this rank.
    #[inline]
    fn is_listed(&self) -> bool {
        self.all.is_some() && (self.displacements.is_some() || self.rounds > 1)
    }

    #[inline]
    fn scatters(&self) -> bool {
        matches!(self.collective, Scatter | ScatterUneven)
    }
}
