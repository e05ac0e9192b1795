//! The collectives that only move data: broadcast, all-gather, gather and scatter, and the barrier, which has none.
//!
//! Ranks may describe the same data with different datatypes, so the engine counts its packed bytes.

use std::ffi::c_int;
use std::ptr::null_mut;

use libmpi::{Datatype, Mpi};
use ringfold::Collective::{self, *};
use ringfold::raw::{Addresses, Args, Key, Layout, Overlap};

use crate::arguments::{Arguments, Chunks, Exposure, Lowered, Member};
use crate::counts::Counts;
use crate::datatypes::{self, Type, is_special};
use crate::failure::{Failure, Halt, Result};

#[derive(Clone, Copy)]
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
pub struct Data(pub *mut u8, pub Counts, pub Datatype);

/// A checked buffer.
#[derive(Clone, Copy)]
struct Side<'a> {
    buffer: *mut u8,
    /// Absent if it has no data.
    datatype: Option<&'a Type>,
    /// The items in this rank's chunk.
    items: usize,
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

    #[inline(always)]
    fn scatters(&self) -> bool {
        matches!(self.collective, Scatter | ScatterUneven)
    }

    #[inline(always)]
    fn all_unless_ignored(&self, member: &Member<'_>) -> Option<Data> {
        self.all.filter(|_| self.collective == AllGather || member.rank == self.root as usize)
    }
}

impl Arguments for Moving {
    #[inline(always)]
    unsafe fn key<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(Key<'_>, Addresses) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (Self { collective, own: Data(own, count, own_type), root, .. }, ranks) =
            (*self, member.ranks);
        // SAFETY: the caller's promise, for all but what this rank ignores.
        let (count, own_type) = (unsafe { count.key(1) }?.0, own_type.into_raw() as u64);
        let root = datatypes::dated(root);
        let Some(Data(all, counts, all_type)) = self.all_unless_ignored(member) else {
            let form = member.specials(own, own).0;
            return then(
                Key::new(collective, form, [count, own_type, 0, root, 0], [&[]; 2]),
                [own; 2],
            );
        };
        let (specials, is_in_place) = member.specials(own, all);
        // SAFETY: as above.
        let ((each, counts), places) = unsafe {
            (counts.key(ranks)?, self.displacements.unwrap_or(Counts::Same(0)).key(ranks)?.1)
        };
        let (own, count, own_type) = if is_in_place { (all, 0, 0) } else { (own, count, own_type) };
        let form = 1 << 5 | u32::from(self.displacements.is_some()) << 4 | specials;
        let key = Key::new(
            collective,
            form,
            [count, own_type, all_type.into_raw() as u64, root, each],
            [counts, places],
        );
        then(key, if self.scatters() { [all, own] } else { [own, all] })
    }

    unsafe fn lower<T>(
        &self,
        member: &Member<'_>,
        then: impl FnOnce(&Lowered<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (collective, Member { mpi, rank, ranks, .. }) = (self.collective, *member);
        let root = if collective.has_root() { member.root(self.root)? } else { 0 };
        let scatters = self.scatters();
        let (own_name, all_name) = match collective {
            Broadcast => ("data", ""),
            _ if scatters => ("receive", "send"),
            _ => ("send", "receive"),
        };
        let (mut chunks, mut all, mut within) = (Chunks::new(), Side::UNUSED, None);
        if let Some(data) = self.all_unless_ignored(member) {
            self.displacements.map_or(Ok(()), Counts::check)?;
            // SAFETY: the caller's promise, and the lists have been checked.
            unsafe {
                all = Side::of(member, data, (rank, ranks), all_name)?;
                let mut first = (rank * all.items) as isize;
                if let Some(displacements) = self.displacements {
                    let lowest = list(&mut chunks, ranks, (data.1, displacements), all.size());
                    (all, first) = (
                        all.shifted(lowest),
                        (displacements.of(rank) as isize).wrapping_sub(lowest),
                    );
                }
                within = Some(all.shifted(first));
            }
        }
        let in_place = within.filter(|_| mpi.is_in_place(self.own.0));
        // SAFETY: the caller's promise.
        let own =
            in_place.map_or_else(|| unsafe { Side::of(member, self.own, (0, 1), own_name) }, Ok)?;
        let count = own.items * own.size();
        if within.is_some() && count != all.items * all.size() {
            return Err(Failure::Unequal { own: count, place: all.items * all.size() }.into());
        }

        let [input, output] = match collective {
            Broadcast => [own; 2],
            _ if scatters => [all, own],
            _ => [own, all],
        };
        let ((from, reads), (to, writes)) = (input.locate(), output.locate());
        let overlap = match collective {
            Broadcast if writes.is_some() => Overlap::InPlace,
            _ if in_place.is_some() && scatters => Overlap::Unchanged,
            _ if in_place.is_some() && writes.is_some() => Overlap::InPlace,
            _ => Overlap::None,
        };
        let named = in_place.and(self.all).unwrap_or(self.own).2;
        then(&Lowered {
            args: Args {
                root,
                chunks: &chunks,
                layouts: [reads, writes],
                overlap,
                ..Args::new(collective, count)
            },
            addresses: [from, to],
            types: [input.datatype, output.datatype],
            items: own.items,
            datatype: (own.items > 0).then_some(named),
            op: None,
            local_op: None,
        })
    }

    fn exposure(&self, _: &Mpi) -> Exposure {
        Exposure { buffers: [self.own.0, self.all.unwrap_or(self.own).0], reduced: None }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (self.collective, self.root)
    }
}

#[derive(Clone, Copy)]
pub struct Nothing;

impl Arguments for Nothing {
    #[inline(always)]
    unsafe fn key<T>(
        &self,
        _: &Member<'_>,
        then: impl FnOnce(Key<'_>, Addresses) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        then(Key::new(Barrier, 0, [0; 5], [&[]; 2]), [null_mut(); 2])
    }

    unsafe fn lower<T>(
        &self,
        _: &Member<'_>,
        then: impl FnOnce(&Lowered<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let (args, addresses, types) = (Args::new(Barrier, 0), [null_mut(); 2], [None; 2]);
        then(&Lowered {
            args,
            addresses,
            types,
            items: 0,
            datatype: None,
            op: None,
            local_op: None,
        })
    }

    fn exposure(&self, _: &Mpi) -> Exposure {
        Exposure { buffers: [std::ptr::null(); 2], reduced: None }
    }

    fn rooted(&self) -> (Collective, c_int) {
        (Barrier, 0)
    }
}

impl<'a> Side<'a> {
    const UNUSED: Self = Self { buffer: null_mut(), datatype: None, items: 0 };

    /// A buffer of some chunks, given after the index of this rank's.
    ///
    /// # Safety
    /// As for the MPI function.
    #[inline(always)]
    unsafe fn of(
        member: &Member<'_>,
        Data(buffer, counts, datatype): Data,
        (own, chunks): (usize, usize),
        name: &'static str,
    ) -> Result<Self> {
        if matches!(counts, Counts::Same(0)) {
            return Ok(Self::UNUSED);
        }
        // SAFETY: the caller's promise, and the total checks any list.
        unsafe {
            let datatype = datatypes::find(member.mpi, datatype, member.comm)?;
            let has_data =
                counts.total(chunks, datatype.most_items)? > 0 && datatype.bounds.size > 0;
            if has_data && is_special(buffer) {
                datatype.check_address(member.mpi, buffer, name)?;
            }
            Ok(Self {
                buffer,
                datatype: has_data.then_some(datatype),
                items: counts.of(own) as usize,
            })
        }
    }

    /// The packed bytes of one item.
    #[inline]
    fn size(&self) -> usize {
        self.datatype.map_or(0, |datatype| datatype.bounds.size)
    }

    /// The same, from the item with some index on.
    #[inline]
    fn shifted(self, index: isize) -> Self {
        let extent = self.datatype.map_or(0, |datatype| datatype.bounds.extent);
        Self { buffer: self.buffer.wrapping_offset(extent.wrapping_mul(index)), ..self }
    }

    #[inline]
    fn locate(self) -> (*mut u8, Option<&'a Layout>) {
        let (offset, layout) =
            self.datatype.map_or((0, None), |datatype| datatype.locate(usize::MAX));
        (self.buffer.wrapping_offset(offset), layout)
    }
}

/// Lists each rank's chunk of packed bytes, from the lowest item that has any, and gives that index.
///
/// # Safety
/// Both lists must have an entry for each rank, and no count may be negative.
#[inline(always)]
unsafe fn list(
    chunks: &mut Chunks,
    ranks: usize,
    (counts, displacements): (Counts, Counts),
    size: usize,
) -> isize {
    // SAFETY: the caller's promise.
    let block = |rank| unsafe { (displacements.of(rank) as isize, counts.of(rank) as usize) };
    let blocks = (0..ranks).map(block);
    let lowest = blocks.clone().filter(|&(_, items)| items > 0).fold(0, |low, it| it.0.min(low));
    chunks.extend(blocks.map(|(first, items)| {
        let start = (first.wrapping_sub(lowest) as usize).saturating_mul(size);
        if items > 0 { start..start.saturating_add(items * size) } else { 0..0 }
    }));
    lowest
}
