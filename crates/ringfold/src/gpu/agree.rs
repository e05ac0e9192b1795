//! The exchange that precedes a long call in a job with GPUs.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use device::{Card, Neighbourhood, Offer, Terms};
use ring_core::{Collective, LinkCosts, Op, Reduction, Result, Rule, Topology, Tuning, Type};

use super::OnGpu;
use super::residence::Residence;
use crate::Call;
use crate::run::Run;
use crate::workspace::HostSpace;

/// What a communicator has learnt of its GPUs, and keeps for later calls.
#[derive(Default)]
pub(crate) struct Knowledge(Mutex<Known>);

#[derive(Default)]
struct Known {
    neighbours: Option<Arc<Neighbourhood>>,
    topologies: Vec<(Tuning, Arc<Topology>)>,
}

pub(super) struct Agreed {
    pub terms: Terms,
    /// Absent if the usual one serves.
    pub topology: Option<Arc<Topology>>,
    pub neighbours: Option<Arc<Neighbourhood>>,
}

/// Collective. `own` is absent on a rank whose buffers are on the host.
pub(super) async fn settle(
    run: &Run<'_>,
    host: &mut HostSpace,
    own: Option<OnGpu<'_>>,
    residence: &Residence,
) -> Result<Agreed> {
    let knowledge = &run.group.gpu;
    loop {
        let neighbours = knowledge.with(|known| known.neighbours.clone());
        let offer =
            own.map_or(Ok(Offer::HOST), |own| offer(run, own, residence, neighbours.as_deref()))?;
        match (least(run, host, offer).await?.terms(), own) {
            (Terms::Survey, Some(own)) => {
                let surveyed = Arc::new(survey(run, host, own).await?);
                knowledge.with(|known| known.neighbours = Some(surveyed));
            }
            (terms, _) => {
                let tuning = tuning(run.group.tuning, terms, neighbours.as_deref());
                let topology =
                    tuning.map(|tuning| knowledge.with(|known| known.topology(run, tuning)));
                return Ok(Agreed { terms, topology, neighbours });
            }
        }
    }
}

fn offer(
    run: &Run<'_>,
    own: OnGpu<'_>,
    residence: &Residence,
    neighbours: Option<&Neighbourhood>,
) -> Result<Offer> {
    let gpu = &mut own.gpu.borrow_mut();
    if run.group.site.settings.cuda_aware {
        gpu.reserve_arena()?;
    }
    let custom = run.call.reduction.is_some_and(|reduction| reduction.as_builtin().is_none());
    Ok(match neighbours.filter(|neighbours| neighbours.is_of(gpu)) {
        _ if custom || !own.kernels => Offer::STAGED,
        None => Offer::SURVEY,
        Some(neighbours) if !neighbours.mappable => Offer::STAGED,
        Some(neighbours) => {
            // Only these schedules send nothing but the caller's own bytes, and need no scratch.
            let bare = run.call.collective == Collective::AllReduce && run.rule != Rule::Relay;
            let bare =
                bare && residence.sides().all(|side| neighbours.can_share(gpu, side.address));
            Offer::mapped((!bare).then(|| gpu.reserve_arena()).transpose()?)
        }
    })
}

async fn survey(run: &Run<'_>, host: &mut HostSpace, own: OnGpu<'_>) -> Result<Neighbourhood> {
    let topology = &run.group.topology;
    let card = Card::of(&mut own.gpu.borrow_mut())?;
    let mut cards = vec![Card::zeroed(); topology.size()];
    let call = &Call::new(
        Collective::AllGather,
        (&raw const card).cast(),
        cards.as_mut_ptr().cast(),
        size_of::<Card>(),
    );
    Run { call, rule: Rule::Ordered, ..*run }.on_host(host, None).await?;

    let (rank, neighbours) = (topology.rank(), run.group.tuning.neighbours);
    let mut found = Neighbourhood::survey(&mut own.gpu.borrow_mut(), &cards, rank, neighbours);
    let everywhere = least(run, host, [found.mappable, found.takes_turns].map(u64::from)).await?;
    [found.mappable, found.takes_turns] = everywhere.map(|flag| flag == 1);
    Ok(found)
}

/// The least of all ranks' values in each `u64` of a `T`.
async fn least<T: Pod>(run: &Run<'_>, host: &mut HostSpace, mut value: T) -> Result<T> {
    let start = (&raw mut value).cast();
    let call = Call::new(Collective::AllReduce, start, start, size_of::<T>() / size_of::<u64>());
    let call = &Call { reduction: Some(Reduction::builtin(Type::U64, Op::Min)?), ..call };
    Run { call, rule: Rule::Ordered, ..*run }.on_host(host, None).await?;
    Ok(value)
}

/// The tuning under `terms`, unless it is the host's.
fn tuning(host: Tuning, terms: Terms, neighbours: Option<&Neighbourhood>) -> Option<Tuning> {
    /// Long enough that a call is a few kernels.
    const UNBOUNDED_BYTES: usize = 1 << 40;
    // Only an exchange of whole vectors sends bytes that it then overwrites, which would take slots.
    let far = LinkCosts { message_bytes: 0, ..host.far };
    match terms {
        Terms::Host | Terms::Survey => None,
        Terms::Staged => Some(host.with_long_segments()),
        Terms::Mapped { arena_bytes } => {
            // Half the arena is for messages, and the other half fits any window.
            let in_flight_bytes = arena_bytes.map_or(UNBOUNDED_BYTES, |bytes| bytes / 2);
            let near = LinkCosts {
                message_bytes: 0,
                segment_bytes: UNBOUNDED_BYTES,
                in_flight_bytes,
                one_owner: neighbours.is_some_and(|neighbours| neighbours.takes_turns),
                ..host.near
            };
            Some(Tuning { near, far, window_bytes: in_flight_bytes / 4 * 3, ..host })
        }
    }
}

impl Knowledge {
    fn with<T>(&self, act: impl FnOnce(&mut Known) -> T) -> T {
        act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Known {
    fn topology(&mut self, run: &Run<'_>, tuning: Tuning) -> Arc<Topology> {
        if let Some((_, topology)) = self.topologies.iter().find(|(known, _)| *known == tuning) {
            return Arc::clone(topology);
        }
        let topology = Arc::new(run.group.grid.rings(run.group.topology.rank(), tuning));
        self.topologies.push((tuning, Arc::clone(&topology)));
        topology
    }
}
