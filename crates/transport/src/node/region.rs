//! The memory that a node's ranks share, and what lies where in it.
//!
//! Between processes it is an anonymous file that the others open through its creator's `/proc`
//! entry. It has no name to clean up, other users cannot open it, and `/dev/shm` plays no part.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use bytemuck::{Pod, Zeroable};
use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, Mode};

use super::Seat;
use super::pool::GRANULES;
use super::queue::Queues;
use super::sizes::POOL_BYTES;
use crate::ledger::Ledger;

/// A mapping of a node's shared memory.
#[derive(Clone)]
pub struct Region {
    memory: Arc<MmapRaw>,
    seats: usize,
}

/// What another process of the node needs to map a region.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Invitation {
    process: u32,
    descriptor: i32,
    /// With the inode, tells the file from another process's, if process ids are not shared.
    device: u64,
    inode: u64,
}

/// The start of each rank's section. A [`Lane`] from every rank follows it.
#[repr(C, align(4096))]
pub(super) struct Home {
    pool: [AtomicU8; POOL_BYTES],
    /// Set once the rank will send nothing more.
    pub departed: AtomicBool,
    pub process: AtomicU32,
    pub ledger: Ledger,
}

/// What one rank shares with another.
#[repr(C, align(4096))]
pub(super) struct Lane {
    /// Both directions use those of the lane from the lower seat.
    queues: Queues,
    /// The [`Fate`](super::pool::Fate) of the block lent at each granule of the sender's pool.
    pub fates: [AtomicU8; GRANULES],
}

impl Region {
    /// A region for `seats` threads of this process.
    pub fn private(seats: usize) -> io::Result<Self> {
        let memory = MmapOptions::new().len(Self::bytes(seats)).no_reserve_swap().map_anon()?;
        Ok(Self { memory: Arc::new(memory.into()), seats })
    }

    /// A region for `seats` processes. The invitation holds for as long as the file stays open.
    pub fn create(seats: usize) -> io::Result<(Self, Invitation, File)> {
        let file = File::from(rustix::fs::memfd_create("ringfold", MemfdFlags::CLOEXEC)?);
        rustix::fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        // Growing a file past this limit raises a signal, not an error.
        let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
        if limit.is_some_and(|limit| limit < Self::bytes(seats) as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        file.set_len(Self::bytes(seats) as u64)?;
        let metadata = file.metadata()?;
        let invitation = Invitation {
            process: std::process::id(),
            descriptor: file.as_raw_fd(),
            device: metadata.dev(),
            inode: metadata.ino(),
        };
        Ok((Self::map(&file, seats)?, invitation, file))
    }

    /// Maps the region that another process created for `seats`.
    pub fn accept(invitation: &Invitation, seats: usize) -> io::Result<Self> {
        let Invitation { process, descriptor, device, inode } = *invitation;
        let path = format!("/proc/{process}/fd/{descriptor}");
        let found = std::fs::metadata(&path)?;
        if (found.dev(), found.ino(), found.len()) != (device, inode, Self::bytes(seats) as u64) {
            return Err(io::Error::other(format!("{path} is another file here")));
        }
        Self::map(&File::options().read(true).write(true).open(path)?, seats)
    }

    /// How many ranks share it.
    pub fn seats(&self) -> usize {
        self.seats
    }

    #[inline]
    pub(super) fn home(&self, seat: Seat) -> &Home {
        // SAFETY: the section is mapped and aligned, zeros are valid, and all its fields are atomic.
        unsafe { &*self.section(seat).cast() }
    }

    /// The first byte of a rank's pool.
    #[inline]
    pub(super) fn pool(&self, seat: Seat) -> *mut u8 {
        self.section(seat)
    }

    #[inline]
    pub(super) fn lane(&self, from: Seat, to: Seat) -> &Lane {
        assert!(from < self.seats);
        // SAFETY: as for `home`; the queues guard their own cells.
        unsafe { &*self.section(to).add(size_of::<Home>()).cast::<Lane>().add(from) }
    }

    #[inline]
    pub(super) fn queues(&self, a: Seat, b: Seat) -> &Queues {
        &self.lane(a.min(b), a.max(b)).queues
    }

    #[inline]
    fn section(&self, seat: Seat) -> *mut u8 {
        assert!(seat < self.seats);
        self.memory.as_mut_ptr().wrapping_add(seat * Self::section_bytes(self.seats))
    }

    fn map(file: &File, seats: usize) -> io::Result<Self> {
        let memory = MmapRaw::map_raw(file)?;
        // A core dump would otherwise back every page that no rank has touched.
        memory.advise(memmap2::Advice::DontDump)?;
        Ok(Self { memory: Arc::new(memory), seats })
    }

    #[inline]
    fn section_bytes(seats: usize) -> usize {
        size_of::<Home>() + seats * size_of::<Lane>()
    }

    fn bytes(seats: usize) -> usize {
        seats * Self::section_bytes(seats)
    }
}
