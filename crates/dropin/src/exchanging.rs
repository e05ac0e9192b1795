//! The collectives that trade a block with each peer: the all-to-alls, among all ranks or among neighbours.
//!
//! As in [`moving`](crate::moving), the engine counts packed bytes. If any block of a buffer has holes, they
//! all form one stream.

use std::ffi::c_int;

use libmpi::{Datatype, Mpi, Neighbours};
use ringfold::Collective::{self, AllToAll};
use ringfold::Edge;
use ringfold::raw::{Addresses, Args, Key, Layout, Overlap};
use smallvec::SmallVec;

use crate::arguments::{Arguments, Exposure, Lowered, Member};
use crate::counts::Counts;
use crate::datatypes::{self, Type, is_special};
use crate::failure::{Failure, Halt, Result};

/// A collective, what it sends, and what it receives.
#[derive(Clone, Copy)]
pub struct Exchanging(pub Collective, pub Blocks, pub Blocks);

/// A buffer, its counts, and how its blocks lie.
#[derive(Clone, Copy)]
pub struct Blocks(pub *mut u8, pub Counts, pub Places);

#[derive(Clone, Copy)]
pub enum Places {
    /// One goes to every peer.
    Same(Datatype),
    Consecutive(Datatype),
    /// Displacements in items.
    Items(Counts, Datatype),
    /// Displacements in bytes, and an array of datatypes.
    Bytes(Counts, *const u8),
}

/// A block that has data.
struct Block<'a> {
    index: usize,
    datatype: &'a Type,
    items: usize,
    /// From the buffer's address, in bytes.
    offset: isize,
}

/// A checked buffer.
struct Side<'a> {
    address: *mut u8,
    layout: Option<Layout>,
    edges: SmallVec<[Edge; 16]>,
    /// The datatype and the items of its first block that has data.
    first: Option<(&'a Type, usize)>,
}

impl Exchanging {
    /// What it really sends and receives, and whether those are the same because it is in place.
    #[inline(always)]
    fn sides(&self, mpi: &Mpi) -> ([Blocks; 2], bool) {
        let Self(collective, sent, received) = *self;
        let is_in_place = !collective.has_neighbours() && mpi.is_in_place(sent.0);
        ([if is_in_place { received } else { sent }, received], is_in_place)
    }

    #[inline(always)]
    fn neighbours<'a>(&self, member: &Member<'a>) -> Result<Option<&'a (u32, Neighbours)>> {
        self.0.has_neighbours().then(|| member.known.neighbours(member.mpi)).transpose()
    }
}

impl Arguments for Exchanging {
    #[inline(always)]
    unsafe fn key<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(Key<'_>, Addresses) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (([sent, received], _), neighbours) =
            (self.sides(member.mpi), self.neighbours(member)?);
        let degree = |side: usize| neighbours.map_or(member.ranks, |(_, it)| it.peers[side].len());
        let mut listed = SmallVec::<[u64; 64]>::new();
        // SAFETY: the caller's promise.
        let ((count, from), (each, to)) = unsafe {
            (
                sent.key(member.mpi, degree(0), &mut listed)?,
                received.key(member.mpi, degree(1), &mut listed)?,
            )
        };
        let form =
            sent.2.kind() << 6 | received.2.kind() << 4 | member.specials(self.1.0, received.0).0;
        let graph = datatypes::dated(neighbours.map_or(0, |&(number, _)| number as c_int));
        let key = Key::new(
            self.0,
            form,
            [count, from, to, graph, each],
            [bytemuck::cast_slice(&listed), &[]],
        );
        then(key, [sent.0, received.0])
    }

    unsafe fn lower<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(&Lowered<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (collective, (sides, is_in_place)) = (self.0, self.sides(member.mpi));
        let neighbours = self.neighbours(member)?.map(|(_, neighbours)| neighbours);
        let side = |side: usize| {
            let peers = neighbours.map(|neighbours| &neighbours.peers[side]);
            let peer = |index: usize| peers.map_or(Some(index), |peers| peers[index]);
            let crossing = usize::from(side == 1 && neighbours.is_some_and(|it| it.is_cartesian));
            let degree = peers.map_or(member.ranks, Vec::len);
            let indices =
                (0..degree).map(|index| index ^ crossing).filter(|&it| peer(it).is_some());
            // SAFETY: the caller's promise.
            let blocks =
                unsafe { sides[side].checked(member, degree, indices, ["send", "receive"][side]) }?;
            Result::<_>::Ok(Side::of(sides[side].0, &blocks, collective == AllToAll, peer))
        };
        let (output, input) = (side(1)?, side(0)?);
        let layouts = [input.layout.as_ref(), output.layout.as_ref()];
        let overlap =
            if is_in_place && layouts[1].is_some() { Overlap::InPlace } else { Overlap::None };
        let args =
            match [&input, &output].map(|side| side.edges.first().map_or(0, |it| it.chunk.len())) {
                _ if collective.has_edges() => {
                    Args { edges: [&input.edges, &output.edges], ..Args::new(collective, 0) }
                }
                [sent, received] if sent != received => {
                    return Err(Failure::Lopsided { sent, received }.into());
                }
                [bytes, _] => Args::new(collective, bytes),
            };
        then(&Lowered {
            args: Args { layouts, overlap, ..args },
            addresses: [input.address, output.address],
            types: [input.first, output.first].map(|first| first.map(|(datatype, _)| datatype)),
            items: input.first.map_or(0, |(_, items)| items),
            datatype: input.first.map(|(datatype, _)| datatype.handle),
            op: None,
            local_op: None,
        })
    }

    fn exposure(&self, _: &Mpi) -> Exposure {
        Exposure { buffers: [self.1.0, self.2.0], reduced: None }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (self.0, 0)
    }
}

impl Blocks {
    /// For a key: its count and its datatype. If it has arrays, of so many entries, those are added to `listed`,
    /// and a digest stands for the count.
    #[inline(always)]
    unsafe fn key(
        self,
        mpi: &Mpi,
        degree: usize,
        listed: &mut SmallVec<[u64; 64]>,
    ) -> Result<(u64, u64)> {
        let Self(_, counts, places) = self;
        let (displacements, datatype) = match places {
            Places::Same(datatype) | Places::Consecutive(datatype) => {
                // SAFETY: the caller's promise.
                return Ok((unsafe { counts.of(0) } as u64, datatype.into_raw() as u64));
            }
            Places::Items(displacements, datatype) => (displacements, datatype.into_raw() as u64),
            Places::Bytes(displacements, _) => (displacements, 0),
        };
        self.check_arrays(degree)?;
        let mut digest = 0_u64;
        let mut add = |word: u64| {
            digest = digest.wrapping_mul(1021).wrapping_add(word);
            listed.push(word)
        };
        for index in 0..degree {
            // SAFETY: the caller's promise.
            unsafe {
                add(counts.of(index) as u64);
                add(displacements.of(index) as u64);
                if let Places::Bytes(..) = places {
                    add(places.datatype(mpi, index).into_raw() as u64);
                }
            }
        }
        Ok((digest, datatype))
    }

    #[inline(always)]
    fn check_arrays(self, degree: usize) -> Result<()> {
        match self.2 {
            Places::Bytes(_, types) if degree > 0 && types.is_null() => Err(Failure::NullList),
            Places::Items(list, _) | Places::Bytes(list, _) if degree > 0 => {
                self.1.check().and(list.check())
            }
            _ => Ok(()),
        }
    }

    /// Those with these `indices` that have data.
    unsafe fn checked<'a>(
        self,
        &Member { mpi, comm, .. }: &Member<'_>,
        degree: usize,
        indices: impl Iterator<Item = usize>,
        name: &'static str,
    ) -> Result<SmallVec<[Block<'a>; 16]>> {
        let (Self(buffer, counts, places), mut blocks) = (self, SmallVec::new());
        self.check_arrays(degree)?;
        // SAFETY: the caller's promise, and the arrays have been checked.
        unsafe {
            for (index, count) in
                indices.map(|it| (it, counts.of(it))).filter(|&(_, count)| count != 0)
            {
                let datatype = datatypes::find(mpi, places.datatype(mpi, index), comm)?;
                let items = Counts::Same(count).total(1, datatype.most_items / degree)?;
                let in_items = |place: usize| (place as isize).wrapping_mul(datatype.bounds.extent);
                let offset = match places {
                    Places::Same(_) => 0,
                    Places::Consecutive(_) => in_items(index * items),
                    Places::Items(displacements, _) => in_items(displacements.of(index) as usize),
                    Places::Bytes(displacements, _) => displacements.of(index) as isize,
                };
                if datatype.bounds.size == 0 {
                    continue;
                }
                // From `MPI_BOTTOM`, a displacement may be an address.
                if is_special(buffer)
                    && !(buffer.is_null() && offset != 0 && matches!(places, Places::Bytes(..)))
                {
                    datatype.check_address(mpi, buffer, name)?;
                }
                blocks.push(Block { index, datatype, items, offset });
            }
        }
        Ok(blocks)
    }
}

impl Places {
    #[inline(always)]
    fn kind(self) -> u32 {
        match self {
            Self::Same(_) => 0,
            Self::Consecutive(_) => 1,
            Self::Items(..) => 2,
            Self::Bytes(..) => 3,
        }
    }

    /// That of a block, which an array must have.
    #[inline(always)]
    unsafe fn datatype(self, mpi: &Mpi, index: usize) -> Datatype {
        match self {
            Self::Same(datatype) | Self::Consecutive(datatype) | Self::Items(_, datatype) => {
                datatype
            }
            // SAFETY: the caller's promise.
            Self::Bytes(_, all) => unsafe { Datatype::from_raw(mpi.abi().handle_at(all, index)) },
        }
    }
}

impl<'a> Side<'a> {
    /// That of some `blocks` of a `buffer`. If it `is_even`, their chunks must follow one another.
    fn of(
        buffer: *mut u8,
        blocks: &[Block<'a>],
        is_even: bool,
        peer: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let needed = |block: &Block<'_>| if is_even { usize::MAX } else { block.items };
        let is_dense = blocks.iter().all(|block| needed(block) <= block.datatype.dense_items);
        let start = |block: &Block<'_>| block.offset.wrapping_add(block.datatype.dense_from);
        let lowest = blocks.iter().map(start).min().filter(|_| is_dense).unwrap_or(0);
        let mut end = 0;
        let edge = |block: &Block<'_>| {
            let first = if is_dense { start(block).wrapping_sub(lowest) as usize } else { end };
            end = first.saturating_add(block.items * block.datatype.bounds.size);
            Some(Edge { peer: peer(block.index)?, chunk: first..end })
        };
        let part = |&Block { datatype: Type { item, bounds, .. }, items, offset, .. }: &Block<
            '_,
        >| { item.clone().repeated(items, bounds.extent).shifted(offset) };
        Self {
            address: buffer.wrapping_offset(lowest),
            layout: (!is_dense).then(|| Layout::list(blocks.iter().map(part))),
            edges: blocks.iter().filter_map(edge).collect(),
            first: blocks.first().map(|block| (block.datatype, block.items)),
        }
    }
}
