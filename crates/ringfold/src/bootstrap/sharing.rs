//! How the processes of a node come to share memory, or agree not to.

use std::{fmt, io};

use bytemuck::{Pod, Zeroable};
use ring_core::Rank;
use transport::{Invitation, Layout, Listener, Mailbox, Region, room_for_a_region};

use super::future::gather_from_each;
use crate::engine::group::Group;
use crate::error::Error;

/// How many ranks of a node share memory, and why not all. It displays as a sentence.
#[derive(Clone, Debug, Default)]
pub struct Sharing {
    /// The ranks on this rank's node.
    pub residents: usize,
    /// Those in this rank's shared memory. Zero if it has none.
    pub sharers: usize,
    /// Why some are not.
    pub obstacle: Option<String>,
    /// Whether the obstacle was not asked for, and this rank is the first of those that met it.
    pub is_noteworthy: bool,
}

/// Why ranks have no shared memory.
pub(super) enum Setback {
    /// All have agreed to do without, for this reason.
    Obstacle(String),
    Failure(Error),
}

/// What each rank needs of the region.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Needs {
    invitation: Invitation,
    room: usize,
}

/// A rank's part of a step, and the text of its error, padded with zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Vote<T> {
    value: T,
    error: [u8; 96],
}

/// Collective over `node`, whose members have these `ranks` in the job. No rank waits but in a call
/// on `node`, and each step is over on all before the next begins on any.
pub(super) async fn share(node: &Group, ranks: &[Rank]) -> Result<Mailbox, Setback> {
    let local_rank = node.shape.place.0;
    let listener = (local_rank > 0).then(Listener::open).transpose();
    let invitation = listener.iter().flatten().next().map(Listener::invitation);
    let own = Needs { invitation: invitation.unwrap_or_default(), room: room_for_a_region() };
    let (listener, needs) = agree(node, ranks, "open a socket", listener, own).await?;

    let (room, tightest) = needs.iter().map(|needs| needs.room).zip(ranks).min().expect("a rank");
    let layout = Layout::of_processes(ranks.len(), room).ok_or_else(|| {
        Setback::Obstacle(format!(
            "rank {tightest} has too little address space; raise `ulimit -v`"
        ))
    })?;
    let invitations = needs[1..].iter().map(|needs| needs.invitation);
    let created = (local_rank == 0).then(|| Region::create(layout, invitations)).transpose();
    let (created, _) = agree(node, ranks, "create and pass it", created, ()).await?;

    let region = match listener {
        Some(listener) => Region::accept(layout, listener, local_rank),
        None => Ok(created.expect("the first rank has created it")),
    };
    let (region, _) = agree(node, ranks, "map it", region, ()).await?;
    // SAFETY: the region is new, and each process has its own local rank.
    Ok(unsafe { Mailbox::new(region, local_rank) })
}

impl fmt::Display for Sharing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { residents, sharers, obstacle, .. } = self;
        if *residents <= 1 {
            return f.write_str("no other rank is on this node");
        }
        write!(f, "{sharers} of the {residents} ranks on this node share memory")?;
        obstacle.iter().try_for_each(|obstacle| write!(f, ", because {obstacle}"))
    }
}

/// If every rank's `attempt` at a `step` has succeeded, gives this one's, and each one's `value`.
async fn agree<T, V: Pod>(
    node: &Group,
    ranks: &[Rank],
    step: &str,
    attempt: io::Result<T>,
    value: V,
) -> Result<(T, Vec<V>), Setback> {
    let mut own = Vote { value, ..Vote::zeroed() };
    if let Err(error) = &attempt {
        own.error.iter_mut().zip(error.to_string().bytes()).for_each(|(to, byte)| *to = byte);
    }
    let votes = gather_from_each(node, own).await.map_err(Setback::Failure)?;
    if let Some((vote, rank)) = votes.iter().zip(ranks).find(|(vote, _)| vote.error[0] != 0) {
        let error = String::from_utf8_lossy(&vote.error).replace('\0', "");
        return Err(Setback::Obstacle(format!("rank {rank} cannot {step}: {error}")));
    }
    Ok((attempt.expect("an error has a text"), votes.iter().map(|vote| vote.value).collect()))
}
