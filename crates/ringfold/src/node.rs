//! The processes of one node find their shared memory, and see how they share its cores.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::Rank;
use rustix::thread::{CpuSet, sched_getaffinity};
use transport::{Address, Mailbox};

use crate::group::Group;
use crate::sharing::{Setback, Sharing, share};
use crate::{Communicator, Result, Transport};

/// What a rank has learnt of its node.
pub(crate) struct Node {
    /// With the job's ranks that share it. Absent on all of them if any could not map it.
    pub mailbox: Option<(Mailbox, Vec<Rank>)>,
    pub sharing: Sharing,
    /// Whether there are more ranks than cores for them.
    pub crowded: bool,
    /// The cores that no other rank may run on, if this rank's are all such; otherwise 1.
    pub own_cores: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Resident {
    host_name: u64,
    /// Tells kernels apart. Zero if it cannot be read.
    boot: u64,
    /// The namespace in which abstract sockets are found.
    network: u64,
    address: Address,
}

/// The cores that a process may run on, as a bit for each.
type Cores = [u64; CpuSet::MAX_CPU / 64];

impl Node {
    /// For ranks that might be anywhere. Yielding a core that is free costs little.
    pub fn unknown() -> Self {
        Self { mailbox: None, sharing: Sharing::default(), crowded: true, own_cores: 1 }
    }
}

/// Collective over `everyone`, which holds the job's ranks.
pub(crate) async fn discover(everyone: &mut Communicator, transport: Transport) -> Result<Node> {
    let site = Arc::clone(&everyone.group.site);
    let tag = site.endpoint.tag()?;
    let own = Resident::new(tag.address());
    let mut residents = everyone.gather_from_each(own).await?;
    residents.retain(|other| own.may_share_a_host_with(other));
    let members: Vec<_> = residents
        .iter()
        .filter(|other| (other.boot, other.network) == (own.boot, own.network))
        .map(|other| other.address)
        .collect();
    let ranks: Vec<_> = members.iter().map(|member| member.rank as Rank).collect();
    let mut node = Communicator::new(
        Group::new(site, tag, &members, Grid::for_ranks(members.len())),
        everyone.rule(),
    );
    let (seat, seats) = (node.rank(), node.size());

    let wanted = transport == Transport::Auto;
    let (mailbox, obstacle) = match seats {
        _ if !wanted => (None, Some(format!("RINGFOLD_TRANSPORT is {transport}"))),
        1 => (None, None),
        _ => match share(&mut node, &ranks).await {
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

    let cores = node.gather_from_each(allowed_cores()).await?;
    let (crowded, own_cores) = share_of_cores(cores.iter(), seat);
    let quota = std::thread::available_parallelism().map_or(1, std::num::NonZero::get);
    Ok(Node {
        mailbox: mailbox.map(|mailbox| (mailbox, ranks)),
        sharing,
        crowded,
        own_cores: own_cores.min(quota),
    })
}

impl Resident {
    fn new(address: Address) -> Self {
        Self {
            host_name: digest(rustix::system::uname().nodename()),
            boot: std::fs::read("/proc/sys/kernel/random/boot_id").map_or(0, digest),
            network: std::fs::read_link("/proc/self/ns/net").map_or(0, digest),
            address,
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

/// [`Node::crowded`] and [`Node::own_cores`] for one of the seats with these `cores`.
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
