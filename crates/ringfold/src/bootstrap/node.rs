//! The processes of one node find their shared memory, and see how they share its cores.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::Rank;
use rustix::thread::{CpuSet, sched_getaffinity};
use transport::{Name, Neighbourhood};

use super::future::gather_from_each;
use super::sharing::{Setback, Sharing, share};
use crate::engine::group::Group;
use crate::error::Result;
use crate::settings::Transport;

/// What a rank has learnt of its node. By default ranks might be anywhere: yielding a core that is
/// free costs little.
#[derive(Default)]
pub(super) struct Node {
    /// It has a mailbox on all ranks of the node, or on none.
    pub neighbourhood: Neighbourhood,
    pub sharing: Sharing,
    /// The cores that no other rank may run on, if this rank's are all such.
    pub own_cores: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Resident {
    host_name: u64,
    /// Tells kernels apart. Zero if it cannot be read.
    boot: u64,
    /// The namespace in which abstract sockets are found.
    network: u64,
}

/// The cores that a process may run on, as a bit for each.
type Cores = [u64; CpuSet::MAX_CPU / 64];

/// Collective over `everyone`, which holds the job's ranks.
pub(super) async fn discover(everyone: &Group, transport: Transport) -> Result<Node> {
    let own = Resident::new();
    let all = gather_from_each(everyone, own).await?;
    let residents =
        Vec::from_iter((0..all.len()).filter(|&rank| own.may_share_a_host_with(&all[rank])));
    let is_within_reach =
        |&rank: &Rank| (all[rank].boot, all[rank].network) == (own.boot, own.network);
    let ranks = Vec::from_iter(residents.iter().copied().filter(is_within_reach));
    let node = Group::new(
        &everyone.context,
        Name::ROOT.child("node"),
        &ranks,
        Grid::for_ranks(ranks.len()),
        None,
    );
    let (seat, seats) = node.shape.place;

    let wanted = transport == Transport::Auto;
    let (mailbox, obstacle) = match seats {
        _ if !wanted => (None, Some(format!("RINGFOLD_TRANSPORT is {transport}"))),
        1 => (None, None),
        _ => match share(&node, &ranks).await {
            Ok(mailbox) => (Some(mailbox), None),
            Err(Setback::Obstacle(obstacle)) => (None, Some(obstacle)),
            Err(Setback::Failure(error)) => return Err(error),
        },
    };
    let apart = "some are in another network namespace, or cannot read /proc";
    let obstacle = obstacle.or_else(|| (seats < residents.len()).then(|| apart.into()));
    let sharing = Sharing {
        residents: residents.len(),
        sharers: if mailbox.is_some() { seats } else { 0 },
        is_noteworthy: wanted && seat == 0 && obstacle.is_some(),
        obstacle,
    };

    let cores = gather_from_each(&node, allowed_cores()).await?;
    let (crowded, own_cores) = share_of_cores(cores.iter(), seat);
    let quota = std::thread::available_parallelism().map_or(1, std::num::NonZero::get);
    let mailbox = mailbox.map(|mailbox| (mailbox, ranks));
    // Ranks that cannot read their kernel's id may differ on who the residents are.
    let witness = all.iter().max_by_key(|resident| resident.boot).unwrap_or(&own);
    let is_only_host = all.iter().all(|other| witness.may_share_a_host_with(other));
    let neighbourhood =
        Neighbourhood { mailbox, residents, is_only_host, has_enough_cores: !crowded };
    Ok(Node { neighbourhood, sharing, own_cores: own_cores.min(quota) })
}

impl Resident {
    fn new() -> Self {
        Self {
            host_name: digest(rustix::system::uname().nodename()),
            boot: std::fs::read("/proc/sys/kernel/random/boot_id").map_or(0, digest),
            network: std::fs::read_link("/proc/self/ns/net").map_or(0, digest),
        }
    }

    fn may_share_a_host_with(&self, other: &Self) -> bool {
        self.host_name == other.host_name
            && (self.boot == other.boot || self.boot == 0 || other.boot == 0)
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// None, if the system will not say: the rank then counts as crowded.
fn allowed_cores() -> Cores {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    let word =
        |word: usize| (0..64).map(|bit| u64::from(allowed.is_set(64 * word + bit)) << bit).sum();
    std::array::from_fn(word)
}

/// Whether ranks outnumber their cores, and [`Node::own_cores`], for one of the seats with these `cores`.
fn share_of_cores<'a>(
    cores: impl Iterator<Item = &'a Cores> + Clone,
    seat: usize,
) -> (bool, usize) {
    let own = cores.clone().nth(seat).expect("every seat has its cores");
    let overlaps = |other: &&Cores| own.iter().zip(*other).any(|(a, b)| a & b != 0);
    let sharers = cores.filter(overlaps).count();
    let count = own.iter().map(|word| word.count_ones() as usize).sum();
    (count == 0 || sharers > count, if sharers == 1 { count } else { 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(masks: &[u64]) -> (bool, usize) {
        let cores: Vec<Cores> =
            masks.iter().map(|&mask| std::array::from_fn(|i| mask * u64::from(i == 1))).collect();
        share_of_cores(cores.iter(), 0)
    }

    #[test]
    fn threads_need_cores_that_no_other_rank_may_use() {
        assert_eq!(share(&[0b0011, 0b1100]), (false, 2));
        assert_eq!(share(&[0b1111, 0b1111]), (false, 1));
        assert_eq!(share(&[0b0011, 0b0011, 0b0011, 0b1100]), (true, 1));
        assert_eq!(share(&[0, 0]), (true, 1));
    }
}
