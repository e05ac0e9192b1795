//! The memory that a node's ranks share, as one process maps it.

use std::io;
use std::ops::Deref;
use std::os::fd::AsFd;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};

use super::LocalRank;
use super::allowance::{Claim, room_for_a_region};
use super::file::SharedFile;
use super::handover::{Invitation, Listener};
use super::layout::{Home, Layout, Pair};
use super::sizes::POOL_BYTES;

/// A mapping of a node's shared memory.
#[derive(Clone)]
pub struct Region {
    layout: Layout,
    /// The sections and, among threads, the pairs.
    memory: Arc<MmapRaw>,
    /// Absent among threads.
    tenancy: Option<Arc<Tenancy>>,
}

/// A [`Pair`], which stays mapped for as long as this lives.
pub(super) struct MappedPair {
    pair: *const Pair,
    _memory: Arc<MmapRaw>,
}

/// What the process at one seat has of a shared file.
struct Tenancy {
    file: SharedFile,
    seat: LocalRank,
    /// The pair that it forms with each seat.
    pairs: Vec<Arc<MmapRaw>>,
    _claim: Claim,
}

impl Region {
    /// A region for `seats` threads of this process.
    pub fn private(seats: usize) -> io::Result<Self> {
        let layout = Layout::of_threads(seats, room_for_a_region());
        let memory = MmapOptions::new().len(layout.spill_start()).no_reserve_swap().map_anon()?;
        Ok(Self { layout, memory: Arc::new(memory.into()), tenancy: None })
    }

    /// A region for processes, of which this one has the first seat, and the others have sent
    /// these `invitations`.
    pub fn create(
        layout: Layout,
        invitations: impl IntoIterator<Item = Invitation>,
    ) -> io::Result<Self> {
        let file = SharedFile::create(layout.file_bytes())?;
        invitations.into_iter().try_for_each(|invitation| invitation.send(file.as_fd()))?;
        Self::map(file, layout, 0)
    }

    /// The region that another process has created, for the one at `seat`.
    pub fn accept(layout: Layout, listener: Listener, seat: usize) -> io::Result<Self> {
        Self::map(SharedFile::adopt(listener.receive()?, layout.file_bytes())?, layout, seat)
    }

    /// How many ranks share it.
    pub fn seats(&self) -> usize {
        self.layout.seats
    }

    /// How much of a pool can be lent.
    pub(super) fn pool_bytes(&self) -> usize {
        if self.tenancy.is_some() { POOL_BYTES } else { self.mapped_bytes() }
    }

    /// How much of a pool has an address.
    #[inline]
    pub(super) fn mapped_bytes(&self) -> usize {
        self.layout.mapped_bytes
    }

    #[inline]
    pub(super) fn home(&self, seat: LocalRank) -> &Home {
        // SAFETY: the section is mapped and aligned, zeros are valid, and all its fields are atomic.
        unsafe { &*self.section(seat).cast() }
    }

    /// The first byte of a rank's pool.
    #[inline]
    pub(super) fn pool(&self, seat: LocalRank) -> *mut u8 {
        self.section(seat).wrapping_add(size_of::<Home>())
    }

    /// What a `seat` of this process shares with a `peer`.
    pub(super) fn pair(&self, seat: LocalRank, peer: LocalRank) -> MappedPair {
        assert!(seat.max(peer) < self.seats());
        let (memory, offset) = match &self.tenancy {
            None => (&self.memory, self.layout.pair(seat, peer)),
            Some(tenancy) => {
                assert_eq!(seat, tenancy.seat);
                (&tenancy.pairs[peer], 0)
            }
        };
        let pair = memory.as_ptr().wrapping_add(offset).cast();
        MappedPair { pair, _memory: Arc::clone(memory) }
    }

    /// Writes to a part of a rank's pool that is not mapped.
    pub(super) fn spill(&self, seat: LocalRank, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file()?.write(self.layout.spill_area(seat) + offset, bytes)
    }

    /// Reads what was [spilt](Self::spill).
    pub(super) fn fetch(&self, seat: LocalRank, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.file()?.read(self.layout.spill_area(seat) + offset, bytes)
    }

    /// Whether the process at a seat has ended, or has let go of the region.
    pub(super) fn is_vacant(&self, seat: LocalRank) -> bool {
        self.file().is_ok_and(|file| file.is_vacant(seat))
    }

    #[inline]
    fn section(&self, seat: LocalRank) -> *mut u8 {
        assert!(seat < self.seats());
        self.memory.as_mut_ptr().wrapping_add(self.layout.section(seat))
    }

    fn file(&self) -> io::Result<&SharedFile> {
        Ok(&self.tenancy.as_ref().ok_or(io::ErrorKind::Unsupported)?.file)
    }

    fn map(file: SharedFile, layout: Layout, seat: LocalRank) -> io::Result<Self> {
        let _claim = Claim::new(layout.process_bytes())?;
        file.occupy(seat)?;
        let map = |offset, len| file.map(offset, len).map(Arc::new);
        let memory = map(0, layout.pairs_start())?;
        let pairs = (0..layout.seats).map(|peer| map(layout.pair(seat, peer), size_of::<Pair>()));
        let pairs = pairs.collect::<io::Result<_>>()?;
        Ok(Self { layout, memory, tenancy: Some(Arc::new(Tenancy { file, seat, pairs, _claim })) })
    }
}

impl Deref for MappedPair {
    type Target = Pair;

    #[inline]
    fn deref(&self) -> &Pair {
        // SAFETY: it is mapped and aligned, zeros are valid, and the queues guard their own cells.
        unsafe { &*self.pair }
    }
}

// SAFETY: it is a shared reference to a `Pair`, which is `Sync`.
unsafe impl Send for MappedPair {}
// SAFETY: likewise.
unsafe impl Sync for MappedPair {}
