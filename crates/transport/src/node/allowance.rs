//! How much of a process's address space and descriptors its regions may take, all together.

use std::io;

use rustix::process::{Resource, getrlimit};

use crate::Mutex;

/// Under a limit, regions take one part in this many of the address space that is free.
const SHARE: usize = 16;
/// Each holds a descriptor, and a mapping for each of its ranks.
const MOST_FILES: usize = 64;

static CLAIMED: Mutex<Claimed> = Mutex::new(Claimed { files: 0, bytes: 0 });

/// One shared file's part of the allowance, until this is dropped.
pub(super) struct Claim {
    bytes: usize,
}

struct Claimed {
    files: usize,
    bytes: usize,
}

/// The bytes of address space that a new region may take.
pub fn room_for_a_region() -> usize {
    let Some(limit) = getrlimit(Resource::As).current else { return usize::MAX };
    let free = (limit as usize).saturating_sub(address_space().unwrap_or(0));
    (free / SHARE).saturating_sub(CLAIMED.lock().bytes)
}

impl Claim {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let mut claimed = CLAIMED.lock();
        if claimed.files == MOST_FILES {
            return Err(io::Error::other(format!("it has {MOST_FILES} shared files already")));
        }
        (claimed.files, claimed.bytes) = (claimed.files + 1, claimed.bytes + bytes);
        Ok(Self { bytes })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = CLAIMED.lock();
        (claimed.files, claimed.bytes) = (claimed.files - 1, claimed.bytes - self.bytes);
    }
}

fn address_space() -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(sizes.split(' ').next()?.parse::<usize>().ok()? * rustix::param::page_size())
}
