//! How the processes of a job find out about each other, over nothing but a wire.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::Rank;
use transport::{ChecksumWire, Endpoint, HostName, Wire};

use super::future::gather_from_each;
use super::node::{self, Node};
use super::sharing::Sharing;
use super::split::Wish;
use crate::engine::context::Context;
use crate::engine::group::Group;
use crate::error::{Error, Result};
use crate::settings::Settings;

/// What each rank tells all others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Member {
    /// As [`Wire::node`], if it `is_labelled`.
    label: u64,
    is_labelled: u64,
    /// The first rank of those with which it shares memory.
    node: u32,
    cores: u32,
    has_gpu: u32,
    uses_sockets: u32,
}

/// The work of making the group of all ranks on the caller's own transport, and the endpoint on which
/// that waits.
pub(crate) fn over(
    wire: Arc<dyn Wire>,
    (rank, size): (Rank, usize),
    settings: &Settings,
) -> Result<(Arc<Endpoint>, impl Future<Output = Result<Arc<Group>>> + use<>)> {
    Grid::new(vec![size])?;
    if rank >= size {
        return Err(Error::Rank { rank, size });
    }
    let (everyone, settings) =
        (provisional(wire.clone(), (rank, size), settings), settings.clone());
    Ok((Arc::clone(&everyone.context.endpoint), async move {
        let (context, _) = set_up(wire, &everyone, &settings, false).await?;
        settings.fit(size)?;
        context.record((rank, size), 0..size)?;
        Ok(Group::root(&context, settings.procs.grid(size, None)?))
    }))
}

/// Collective over `everyone`, a [`provisional`] group on the wire. They look for neighbours only if they
/// are `processes`.
pub(super) async fn set_up(
    wire: Arc<dyn Wire>,
    everyone: &Group,
    settings: &Settings,
    processes: bool,
) -> Result<(Arc<Context>, Sharing)> {
    let place @ (rank, _) = everyone.shape.place;
    let wishes = gather_from_each(everyone, Wish::new(&settings.shared())).await?;
    if let Some((rank, other)) = wishes[0].first_other(&wishes) {
        return Err(Error::SettingsDiffer {
            rank,
            detail: format!("{other} against {}", wishes[0].text()),
        });
    }
    let mut node =
        if processes { node::discover(everyone, settings).await? } else { Node::default() };
    let wire = if settings.checksum { with_checksums(wire, everyone).await? } else { wire };
    let label = wire.node();
    let own = Member {
        label: label.unwrap_or(0),
        is_labelled: label.is_some().into(),
        node: node.neighbourhood.mailbox.as_ref().map_or(rank, |(_, ranks)| ranks[0]) as u32,
        cores: node.own_cores.max(1) as u32,
        has_gpu: device::driver().is_some().into(),
        uses_sockets: node.neighbourhood.uses_sockets.into(),
    };
    let members = gather_from_each(everyone, own).await?;
    node.neighbourhood.uses_sockets = members.iter().all(|member| member.uses_sockets == 1);
    let is_labelled = members.iter().all(|member| member.is_labelled == 1);
    let mut first_ranks = HashMap::new();
    let node_of = |(member, rank): (&Member, u32)| match is_labelled {
        true => *first_ranks.entry(member.label).or_insert(rank),
        false => member.node,
    };
    // Each rank has read all that was sent to `everyone`, so the new endpoint may use the same tags.
    let context = Context {
        nodes: members.iter().zip(0..).map(node_of).collect(),
        is_all_wire: is_labelled,
        cores: members.iter().fold(own.cores, |fewest, member| fewest.min(member.cores)) as usize,
        has_gpus: members.iter().any(|member| member.has_gpu == 1),
        ..Context::bare(Endpoint::on_wire(place, wire, node.neighbourhood), settings.clone())
    };
    Ok((Arc::new(context), node.sharing))
}

/// A `wire` whose messages are verified. Collective over `everyone`, whose own are not: ranks that differ in
/// this setting must still understand each other.
async fn with_checksums(wire: Arc<dyn Wire>, everyone: &Group) -> Result<Arc<dyn Wire>> {
    let hosts = gather_from_each(everyone, HostName::own()).await?;
    // SAFETY: only an endpoint uses the wire.
    Ok(Arc::new(unsafe { ChecksumWire::around(wire, everyone.shape.place.0, hosts) }))
}

/// A short-lived group, for ranks to settle something before they have a proper one.
/// Of the `settings` it takes only the timeout, since ranks may yet turn out to differ in the rest.
pub(super) fn provisional(
    wire: Arc<dyn Wire>,
    place: (Rank, usize),
    settings: &Settings,
) -> Arc<Group> {
    let settings = Settings { timeout: settings.timeout, ..Settings::default() };
    let context = Context::bare(Endpoint::provisional(place, wire), settings);
    Group::root(&Arc::new(context), Grid::for_ranks(place.1))
}
