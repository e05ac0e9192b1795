//! What a process can tell others of where it runs.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use bytemuck::{Pod, Zeroable};
use rustix::thread::{CpuSet, sched_getaffinity};

/// A process's host.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Resident {
    host_name: u64,
    /// Tells kernels apart. Zero if it cannot be read.
    boot: u64,
    /// The namespace in which abstract sockets are found.
    network: u64,
}

/// A host's name, padded with zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct HostName([u8; 64]);

/// The cores that a process may run on, as a bit for each.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Cores([u64; CpuSet::MAX_CPU / 64]);

impl Resident {
    /// This process.
    pub fn own() -> Self {
        Self {
            host_name: digest(rustix::system::uname().nodename()),
            boot: std::fs::read("/proc/sys/kernel/random/boot_id").map_or(0, digest),
            network: std::fs::read_link("/proc/self/ns/net").map_or(0, digest),
        }
    }

    /// Whether nothing shows that the two are on different hosts.
    pub fn may_share_a_host_with(&self, other: &Self) -> bool {
        self.host_name == other.host_name
            && (self.boot == other.boot || self.boot == 0 || other.boot == 0)
    }

    /// Whether the two surely have the same cores, as containers do whatever their host names.
    pub fn shares_a_kernel_with(&self, other: &Self) -> bool {
        self.boot == other.boot && self.boot != 0
    }

    /// Whether the host has a network card that moves messages by itself: InfiniBand and its kin, or Slingshot.
    pub fn has_rdma() -> bool {
        let cards = ["/sys/class/infiniband", "/sys/class/cxi"].map(std::fs::read_dir);
        cards.into_iter().flatten().flatten().next().is_some()
    }

    /// Whether two of one host find each other's sockets.
    pub fn can_reach(&self, other: &Self) -> bool {
        (self.boot, self.network) == (other.boot, other.network)
    }

    /// Whether `all` are on one host. Each gets the same answer, even if some cannot read their kernel's id.
    pub fn are_together(all: &[Self]) -> bool {
        let witness = all.iter().max_by_key(|resident| resident.boot);
        witness.is_none_or(|witness| all.iter().all(|other| witness.may_share_a_host_with(other)))
    }
}

impl HostName {
    /// This process's.
    pub fn own() -> Self {
        Self::new(rustix::system::uname().nodename().to_bytes())
    }

    /// As much of a `name` as fits, which is all of any that Linux allows.
    pub fn new(name: &[u8]) -> Self {
        Self(std::array::from_fn(|index| name.get(index).copied().unwrap_or(0)))
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(String::from_utf8_lossy(&self.0).trim_end_matches('\0'))
    }
}

impl Cores {
    /// This thread's. None, if the system will not say: the rank then counts as crowded.
    pub fn allowed() -> Self {
        let allowed = sched_getaffinity(None).unwrap_or_default();
        let word = |word: usize| {
            (0..64).map(|bit| u64::from(allowed.is_set(64 * word + bit)) << bit).sum()
        };
        Self(std::array::from_fn(word))
    }

    /// Whether those of `all` that may use these cores outnumber them, and how many threads their owner may
    /// run: one, unless it has them to itself.
    pub fn share_among(&self, all: &[Self]) -> (bool, usize) {
        let overlaps = |other: &&Self| self.0.iter().zip(other.0).any(|(a, b)| a & b != 0);
        let sharers = all.iter().filter(overlaps).count();
        let count = self.0.iter().map(|word| word.count_ones() as usize).sum();
        (count == 0 || sharers > count, if sharers == 1 { count } else { 1 })
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(masks: &[u64]) -> (bool, usize) {
        let cores: Vec<Cores> = masks
            .iter()
            .map(|&mask| Cores(std::array::from_fn(|i| mask * u64::from(i == 1))))
            .collect();
        cores[0].share_among(&cores)
    }

    #[test]
    fn threads_need_cores_that_no_other_rank_may_use() {
        assert_eq!(share(&[0b0011, 0b1100]), (false, 2));
        assert_eq!(share(&[0b1111, 0b1111]), (false, 1));
        assert_eq!(share(&[0b0011, 0b0011, 0b0011, 0b1100]), (true, 1));
        assert_eq!(share(&[0, 0]), (true, 1));
    }
}
