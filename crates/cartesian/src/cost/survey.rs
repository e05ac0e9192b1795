//! Adds up the ranks' tallies: all of them if that is quick, and otherwise a sample.
//!
//! The ranks that differ most lie at the ends. Rank 0 is the root, leads its team and owns the longest
//! chunk; the last node may be partly filled; a ring enters and leaves a node at its first and last
//! ranks. So the ends of the job and of each node stand for themselves, and the others for their like.

use std::ops::Range;

use ring_core::Rank;

use super::machine::Load;
use super::tally::Tally;
use super::{Cost, CostError, Machine};

/// The [work](Tally::work) that a survey aims to stay within.
const BUDGET: usize = 2_000_000;
/// The work of setting up any rank's rings.
const WORK_PER_RANK: usize = 100;
/// Both ends, and one for all between them.
pub(super) const FEWEST: usize = 3;

/// The cost to a job of `ranks`, given a way to `tally` any one.
pub(super) fn survey(
    ranks: usize,
    machine: &Machine,
    mut tally: impl FnMut(Rank) -> Result<Tally, CostError>,
) -> Result<Cost, CostError> {
    let first = tally(0)?;
    let affordable = BUDGET / (WORK_PER_RANK + first.work);
    let mut first = Some(first);
    let (most_nodes, most_members) = if affordable >= ranks {
        (ranks, ranks)
    } else {
        let nodes = machine.nodes(ranks).min(FEWEST);
        let members = machine.ranks_per_node.get().min((affordable / nodes).max(FEWEST));
        ((affordable / members).max(FEWEST), members)
    };

    let (mut cost, mut sent, mut leaving) = (Cost::default(), 0.0, 0.0);
    for (node, like_nodes) in sample(0..machine.nodes(ranks), most_nodes) {
        let mut rounds: Vec<Load> = Vec::new();
        for (rank, like_ranks) in sample(machine.members(node, ranks), most_members) {
            let own = first.take_if(|_| rank == 0).map_or_else(|| tally(rank), Ok)?;
            rounds.resize(rounds.len().max(own.rounds.len()), Load::default());
            rounds
                .iter_mut()
                .zip(&own.rounds)
                .for_each(|(all, own)| all.include(own, like_ranks as f64));
            sent += (like_nodes * like_ranks) as f64 * own.traffic.bytes as f64;
            cost.most = cost.most.max(own.traffic);
            cost.ranks_counted += 1;
        }
        let flows = rounds.iter().filter_map(|load| load.network);
        leaving += like_nodes as f64 * flows.map(|[sent, _]| sent).sum::<f64>();
        let seconds = rounds.iter().fold(0.0, |sum, load| sum + machine.seconds(load));
        cost.seconds = cost.seconds.max(seconds);
    }
    cost.share_leaving_node = if sent > 0.0 { (leaving / sent).min(1.0) } else { 0.0 };
    Ok(cost)
}

/// At `most` so many of `all`, each with how many it stands for.
pub(super) fn sample(all: Range<usize>, most: usize) -> Vec<(usize, usize)> {
    /// Its multiples fall in step with no period of a grid.
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    if all.len() <= most {
        return all.map(|index| (index, 1)).collect();
    }
    let (inner, strata) = (all.len() - 2, most - 2);
    let edge = |stratum: usize| all.start + 1 + stratum * inner / strata;
    let pick = |stratum: usize| {
        let size = edge(stratum + 1) - edge(stratum);
        (
            edge(stratum) + (((stratum + 1) as f64 * GOLDEN_RATIO).fract() * size as f64) as usize,
            size,
        )
    };
    [(all.start, 1), (all.end - 1, 1)].into_iter().chain((0..strata).map(pick)).collect()
}
