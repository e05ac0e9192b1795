//! The anonymous file behind the memory of a node's processes, which also tells who is alive.
//!
//! It has no name to clean up, and `/dev/shm` plays no part. Each process locks the byte of its local rank.
//! The kernel drops that lock when the process's last thread ends, and a forked child does not inherit
//! it. Closing any descriptor of the file would drop it too, so a process has only one.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, Mode};
use rustix::process::{Resource, getrlimit};

use super::LocalRank;

pub(super) struct SharedFile(File);

impl SharedFile {
    pub fn create(len: usize) -> io::Result<Self> {
        check_size_limit(len)?;
        let file = File::from(rustix::fs::memfd_create("ringfold", MemfdFlags::CLOEXEC)?);
        rustix::fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        file.set_len(len as u64)?;
        Ok(Self(file))
    }

    /// One that another process has created.
    pub fn adopt(descriptor: OwnedFd, len: usize) -> io::Result<Self> {
        let file = File::from(descriptor);
        if file.metadata()?.len() != len as u64 {
            return Err(io::Error::other("it is laid out for another build of ringfold"));
        }
        Ok(Self(file))
    }

    pub fn map(&self, offset: usize, len: usize) -> io::Result<MmapRaw> {
        let memory = MmapOptions::new().offset(offset as u64).len(len).map_raw(&self.0)?;
        // A core dump would otherwise back every page that no rank has touched.
        memory.advise(Advice::DontDump)?;
        Ok(memory)
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        check_size_limit(offset + bytes.len())?;
        self.0.write_all_at(bytes, offset as u64)
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(bytes, offset as u64)
    }

    /// Marks a local rank as this process's, until it ends or closes the file.
    pub fn occupy(&self, local: LocalRank) -> io::Result<()> {
        self.lock(libc::F_SETLK, local).map(drop)
    }

    /// Whether a local rank is known to have no process.
    pub fn is_vacant(&self, local: LocalRank) -> bool {
        // Unlike `F_GETLK`, this also sees the lock of a rank that runs in the same process.
        self.lock(libc::F_OFD_GETLK, local).is_ok_and(|lock| lock.l_type == libc::F_UNLCK as _)
    }

    fn lock(&self, command: c_int, local: LocalRank) -> io::Result<libc::flock> {
        let mut lock = libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: local as _,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the file is open, and both commands take a pointer to one `flock`.
        match unsafe { libc::fcntl(self.0.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock),
        }
    }
}

impl AsFd for SharedFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Reaching past the limit raises a signal, not an error.
fn check_size_limit(end: usize) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if limit < end as u64 => Err(io::Error::other("`ulimit -f` is too low")),
        _ => Ok(()),
    }
}
