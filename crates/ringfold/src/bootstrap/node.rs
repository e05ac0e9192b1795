//! The processes of one node find their shared memory, and see how they share its cores.

use cartesian::Grid;
use transport::{Cores, Name, Neighbourhood, Resident};

use super::future::gather_from_each;
use super::sharing::{Setback, Sharing, share};
use crate::engine::group::Group;
use crate::error::Result;
use crate::settings::Settings;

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

/// Collective over `everyone`, which holds the job's ranks.
pub(super) async fn discover(everyone: &Group, settings: &Settings) -> Result<Node> {
    let own = Resident::own();
    let all = gather_from_each(everyone, own).await?;
    let residents =
        Vec::from_iter((0..all.len()).filter(|&rank| own.may_share_a_host_with(&all[rank])));
    let ranks = Vec::from_iter(residents.iter().copied().filter(|&rank| own.can_reach(&all[rank])));
    let (name, grid) = (Name::ROOT.child("node"), Grid::for_ranks(ranks.len()));
    let node = Group::new(&everyone.context, name, &ranks, grid, None);
    let (local_rank, local_size) = node.shape.place;

    let bar = settings.bar_to_sharing();
    let wanted = bar.is_none();
    let (mailbox, obstacle) = match local_size {
        _ if !wanted => (None, bar),
        1 => (None, None),
        _ => match share(&node, &ranks).await {
            Ok(mailbox) => (Some(mailbox), None),
            Err(Setback::Obstacle(obstacle)) => (None, Some(obstacle)),
            Err(Setback::Failure(error)) => return Err(error),
        },
    };
    let apart = "some are in another network namespace, or cannot read /proc";
    let obstacle = obstacle.or_else(|| (local_size < residents.len()).then(|| apart.into()));
    let sharing = Sharing {
        residents: residents.len(),
        sharers: if mailbox.is_some() { local_size } else { 0 },
        is_noteworthy: wanted && local_rank == 0 && obstacle.is_some(),
        obstacle,
    };

    let cores = gather_from_each(&node, Cores::allowed()).await?;
    let (crowded, own_cores) = cores[local_rank].share_among(&cores);
    let quota =
        match all.iter().filter(|other| own.shares_a_kernel_with(other)).count() > local_size {
            true => 1,
            false => std::thread::available_parallelism().map_or(1, std::num::NonZero::get),
        };
    let mailbox = mailbox.map(|mailbox| (mailbox, ranks));
    let is_only_host = Resident::are_together(&all);
    let uses_sockets = !is_only_host && !Resident::has_rdma();
    let neighbourhood = Neighbourhood {
        mailbox,
        residents,
        is_only_host,
        uses_sockets,
        has_enough_cores: !crowded,
    };
    Ok(Node { neighbourhood, sharing, own_cores: own_cores.min(quota) })
}
