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

/// What one process has of a shared file.
struct Tenancy {
    file: SharedFile,
    local: LocalRank,
    /// The pair that it forms with each local rank.
    pairs: Vec<Arc<MmapRaw>>,
    _claim: Claim,
}

impl Region {
    /// A region for `ranks` threads of this process.
    pub fn private(ranks: usize) -> io::Result<Self> {
        let layout = Layout::of_threads(ranks, room_for_a_region());
        let memory = MmapOptions::new().len(layout.spill_start()).no_reserve_swap().map_anon()?;
        Ok(Self { layout, memory: Arc::new(memory.into()), tenancy: None })
    }

    /// A region for processes, of which this one is local rank 0, and the others have sent
    /// these `invitations`.
    pub fn create(
        layout: Layout,
        invitations: impl IntoIterator<Item = Invitation>,
    ) -> io::Result<Self> {
        let file = SharedFile::create(layout.file_bytes())?;
        invitations.into_iter().try_for_each(|invitation| invitation.send(file.as_fd()))?;
        Self::map(file, layout, 0)
    }

    /// The region that another process has created, for a `local` rank.
    pub fn accept(layout: Layout, listener: Listener, local: usize) -> io::Result<Self> {
        Self::map(SharedFile::adopt(listener.receive()?, layout.file_bytes())?, layout, local)
    }

    /// How many ranks share it.
    pub fn ranks(&self) -> usize {
        self.layout.ranks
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
    pub(super) fn home(&self, local: LocalRank) -> &Home {
        // SAFETY: the section is mapped and aligned, zeros are valid, and all its fields are atomic.
        unsafe { &*self.section(local).cast() }
    }

    /// The first byte of a rank's pool.
    #[inline]
    pub(super) fn pool(&self, local: LocalRank) -> *mut u8 {
        self.section(local).wrapping_add(size_of::<Home>())
    }

    /// What a `local` rank of this process shares with a `peer`.
    pub(super) fn pair(&self, local: LocalRank, peer: LocalRank) -> MappedPair {
        assert!(local.max(peer) < self.ranks());
        let (memory, offset) = match &self.tenancy {
            None => (&self.memory, self.layout.pair(local, peer)),
            Some(tenancy) => {
                assert_eq!(local, tenancy.local);
                (&tenancy.pairs[peer], 0)
            }
        };
        let pair = memory.as_ptr().wrapping_add(offset).cast();
        MappedPair { pair, _memory: Arc::clone(memory) }
    }

    /// Writes to a part of a rank's pool that is not mapped.
    pub(super) fn spill(&self, local: LocalRank, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file()?.write(self.layout.spill_area(local) + offset, bytes)
    }

    /// Reads what was [spilt](Self::spill).
    pub(super) fn fetch(
        &self,
        local: LocalRank,
        offset: usize,
        bytes: &mut [u8],
    ) -> io::Result<()> {
        self.file()?.read(self.layout.spill_area(local) + offset, bytes)
    }

    /// Whether a local rank's process has ended, or has let go of the region.
    pub(super) fn is_vacant(&self, local: LocalRank) -> bool {
        self.file().is_ok_and(|file| file.is_vacant(local))
    }

    #[inline]
    fn section(&self, local: LocalRank) -> *mut u8 {
        assert!(local < self.ranks());
        self.memory.as_mut_ptr().wrapping_add(self.layout.section(local))
    }

    fn file(&self) -> io::Result<&SharedFile> {
        Ok(&self.tenancy.as_ref().ok_or(io::ErrorKind::Unsupported)?.file)
    }

    fn map(file: SharedFile, layout: Layout, local: LocalRank) -> io::Result<Self> {
        let _claim = Claim::new(layout.process_bytes())?;
        file.occupy(local)?;
        let map = |offset, len| file.map(offset, len).map(Arc::new);
        let memory = map(0, layout.pairs_start())?;
        let pairs = (0..layout.ranks).map(|peer| map(layout.pair(local, peer), size_of::<Pair>()));
        let pairs = pairs.collect::<io::Result<_>>()?;
        Ok(Self { layout, memory, tenancy: Some(Arc::new(Tenancy { file, local, pairs, _claim })) })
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
