//! The processes of one node find their shared memory, and see how they share its cores.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::Rank;
use rustix::thread::{CpuSet, sched_getaffinity};
use transport::{Address, Invitation, Mailbox, Region};

use crate::group::Group;
use crate::{Communicator, Result, Transport};

/// What a rank has learnt of its node.
pub(crate) struct Node {
    /// With the job's ranks that share it. Absent on all of them if any could not map it.
    pub mailbox: Option<(Mailbox, Vec<Rank>)>,
    /// Whether there are more ranks than cores for them.
    pub crowded: bool,
    /// The cores that no other rank may run on, if this rank's are all such; otherwise 1.
    pub own_cores: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Resident {
    host: u64,
    address: Address,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Neighbour {
    /// Only the first seat's counts.
    invitation: Invitation,
    cores: Cores,
}

/// The cores that a process may run on, as a bit for each.
type Cores = [u64; CpuSet::MAX_CPU / 64];

impl Node {
    /// For ranks that might be anywhere. Yielding a core that is free costs little.
    pub const UNKNOWN: Self = Self { mailbox: None, crowded: true, own_cores: 1 };
}

/// Collective over `everyone`, which holds the job's ranks.
pub(crate) async fn discover(everyone: &mut Communicator, transport: Transport) -> Result<Node> {
    let site = Arc::clone(&everyone.group.site);
    let tag = site.endpoint.tag()?;
    let own = Resident { host: host(), address: tag.address() };
    let residents = everyone.gather_from_each(own).await?;
    let members: Vec<_> = residents
        .iter()
        .filter(|other| other.host == own.host)
        .map(|other| other.address)
        .collect();
    let ranks = members.iter().map(|member| member.rank as Rank).collect();
    let mut node = Communicator::new(
        Group::new(site, tag, &members, Grid::for_ranks(members.len())),
        everyone.rule(),
    );
    let (seat, seats) = (node.rank(), node.size());

    let wanted = transport == Transport::Auto && seats > 1;
    let created = (wanted && seat == 0).then(|| Region::create(seats).ok()).flatten();
    let invitation = created.as_ref().map(|(_, invitation, _)| *invitation).unwrap_or_default();
    let neighbours =
        node.gather_from_each(Neighbour { invitation, cores: allowed_cores() }).await?;
    let region = match &created {
        Some((region, ..)) => Some(region.clone()),
        None => Region::accept(&neighbours[0].invitation, seats).ok(),
    };
    let all_mapped = !node.gather_from_each(u8::from(region.is_some())).await?.contains(&0);
    // SAFETY: the region is new, and each process takes the seat of its rank on the node.
    let mailbox = region.filter(|_| all_mapped).map(|region| unsafe { Mailbox::new(region, seat) });

    let (crowded, own_cores) = share_of_cores(neighbours.iter().map(|other| &other.cores), seat);
    let quota = std::thread::available_parallelism().map_or(1, std::num::NonZero::get);
    Ok(Node {
        mailbox: mailbox.map(|mailbox| (mailbox, ranks)),
        crowded,
        own_cores: own_cores.min(quota),
    })
}

/// A number that processes have in common if they run on one kernel, under one name, in one network.
fn host() -> u64 {
    let mut hasher = DefaultHasher::new();
    std::fs::read("/proc/sys/kernel/random/boot_id").ok().hash(&mut hasher);
    rustix::system::uname().nodename().hash(&mut hasher);
    std::fs::read_link("/proc/self/ns/net").ok().hash(&mut hasher);
    hasher.finish()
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
