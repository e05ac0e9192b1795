//! A file whose bytes the kernel has as soon as they are added, even if the process is killed next.
//!
//! Storing to a mapping takes no system call, but a full disk would answer it with `SIGBUS`. So room is first written as
//! zeros, and mapped only on file systems that will then overwrite it in place.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::compiler_fence;

use memmap2::{Advice, MmapMut, MmapOptions};
use rustix::process::{Resource, getrlimit};

use crate::format::LENGTH_BYTES;

/// The magic numbers of ext4, XFS, tmpfs, Lustre and GPFS.
const IN_PLACE: [u32; 5] = [0xef53, 0x5846_5342, 0x0102_1994, 0x0bd0_0bd0, 0x4750_4653];

/// Room is as long as the file so far, up to this.
const MOST_ROOM: u64 = 256 << 10;

pub struct Sink {
    file: File,
    len: u64,
    may_map: bool,
    /// The room at the end of the file, and how much of it has been used.
    room: Option<(MmapMut, usize)>,
}

impl Sink {
    /// The file must be new, and open for reading too.
    pub fn new(file: File) -> Self {
        let kind = rustix::fs::fstatfs(&file).map(|system| system.f_type as u32);
        Self { file, len: 0, may_map: kind.is_ok_and(|it| IN_PLACE.contains(&it)), room: None }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Adds a frame. Its length goes in last, so that a reader sees all of it or nothing.
    pub fn add(&mut self, frame: &[u8]) -> io::Result<()> {
        if self.room.as_ref().is_none_or(|(room, used)| room.len() - used < frame.len()) {
            self.make_room(frame.len() as u64)?;
        }
        match &mut self.room {
            Some((room, used)) => {
                let (length, rest) = room[*used..][..frame.len()].split_at_mut(LENGTH_BYTES);
                rest.copy_from_slice(&frame[LENGTH_BYTES..]);
                compiler_fence(Release);
                length.copy_from_slice(&frame[..LENGTH_BYTES]);
                *used += frame.len();
            }
            None => self.file.write_all_at(frame, self.len)?,
        }
        self.len += frame.len() as u64;
        Ok(())
    }

    /// Gives unused room back.
    pub fn trim(&mut self) -> io::Result<()> {
        self.room = None;
        self.file.set_len(self.len)
    }

    #[cold]
    fn make_room(&mut self, least: u64) -> io::Result<()> {
        self.room = None;
        // Writing past the limit raises `SIGXFSZ`, and a program may lower it at any time.
        let most = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX).saturating_sub(self.len);
        if most < least {
            return Err(ErrorKind::FileTooLarge.into());
        }
        // The signature is written, so that no reader finds zeros in its place.
        if self.may_map && self.len > 0 {
            let len = self.len.min(MOST_ROOM).clamp(least, most) as usize;
            self.file.write_all_at(&vec![0; len], self.len)?;
            // SAFETY: the file is this process's own.
            let room = unsafe { MmapOptions::new().offset(self.len).len(len).map_mut(&self.file) };
            // One fault for all pages is cheaper, where the kernel knows how.
            self.room = room.ok().inspect(|it| _ = it.advise(Advice::PopulateWrite)).zip(Some(0));
            self.may_map = self.room.is_some();
        }
        Ok(())
    }
}
