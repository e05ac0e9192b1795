//! The short cuts against the sum over all windows and ranks, and the model against a simulation.

mod schedules;

use std::num::NonZero;

use ring_core::{Collective, Plan, Rule, Schedule, Topology, Tuning, Type};

use super::{Call, Machine, Scheme, Tally, Traffic};

fn machine(ranks_per_node: usize) -> Machine {
    Machine { ranks_per_node: NonZero::new(ranks_per_node).unwrap(), ..Machine::default() }
}

fn calls() -> impl Iterator<Item = (Collective, Rule)> {
    let rules = |collective: Collective| match collective {
        Collective::Scan | Collective::ExclusiveScan => &[Rule::Ordered, Rule::Exact][..],
        _ if collective.reduces() => &Rule::ALL,
        _ => &[Rule::Ordered],
    };
    let with_data =
        Collective::ALL.into_iter().filter(|&it| it != Collective::Barrier && !it.has_edges());
    with_data.flat_map(move |it| rules(it).iter().map(move |&rule| (it, rule)))
}

/// A rank's traffic, as a survey counts it.
fn tallied(schedule: &Schedule<'_>) -> Traffic {
    let mut tally = Tally::default();
    tally.add_schedule(schedule, &mut Plan::default(), |_| false);
    tally.traffic
}

/// A rank's traffic from every one of its plans, and the bytes that leave its node.
fn in_full(schedule: &Schedule<'_>, ranks_per_node: usize) -> (Traffic, usize) {
    let (mut traffic, mut leaving, mut plan) = (Traffic::default(), 0, Plan::default());
    let node = schedule.topology.rank() / ranks_per_node;
    for window in 0..schedule.windows() {
        schedule.write(window, &mut plan);
        traffic.scratch =
            traffic.scratch.max(plan.scratch_bytes() + schedule.certified(window).len());
        for step in plan.rounds().iter().flat_map(|round| plan.steps(round)) {
            for peer in plan.receivers(step) {
                traffic.steps += 1;
                traffic.bytes += step.len;
                leaving += if peer / ranks_per_node == node { 0 } else { step.len };
            }
        }
    }
    (traffic, leaving)
}

fn doubles(
    topology: &Topology,
    (collective, rule): (Collective, Rule),
    count: usize,
) -> Schedule<'_> {
    let count = if collective.has_chunks() { count.div_ceil(topology.size()) } else { count };
    Schedule {
        topology,
        collective,
        rule,
        commutes: false,
        element_bytes: 8,
        count,
        root: 0,
        chunks: &[],
        edges: [&[]; 2],
    }
}

/// The job's most traffic and its share that leaves a node: as surveyed, and from every plan.
fn both_ways(
    extents: &[usize],
    ranks_per_node: usize,
    call: (Collective, Rule),
    count: usize,
) -> [(Traffic, f64); 2] {
    let (grid, machine) = (crate::Grid::new(extents.to_vec()).unwrap(), machine(ranks_per_node));
    let (mut most, mut sent, mut leaving) = (Traffic::default(), 0, 0);
    let (tuning, placement) = (machine.tuning(grid.ranks()), machine.placement(grid.ranks()));
    for rank in 0..grid.ranks() {
        let (own, far) =
            in_full(&doubles(&grid.rings(rank, tuning, &placement), call, count), ranks_per_node);
        (most, sent, leaving) = (most.max(own), sent + own.bytes, leaving + far);
    }
    let call = Call::new(grid, call.0, call.1, Type::F64, 8 * count).unwrap();
    let cost = call.cost(Scheme::Ringfold, &machine).unwrap();
    [(cost.most, cost.share_leaving_node), (most, leaving as f64 / sent.max(1) as f64)]
}

#[test]
fn a_few_windows_are_counted_exactly() {
    let tuning = Tuning { window_bytes: 64 << 10, ..Tuning::host(1) };
    for (extents, rank) in [(&[3, 4][..], 0), (&[3, 4], 7), (&[67], 0), (&[67], 66), (&[7, 10], 9)]
    {
        let topology = Topology::new(extents, rank, tuning, &Default::default());
        for call in calls() {
            for count in [0, 5, 8192, 50_001] {
                let schedule = doubles(&topology, call, count);
                let context = format!("{call:?} of {count} on rank {rank} of {extents:?}");
                assert_eq!(tallied(&schedule), in_full(&schedule, 1).0, "{context}");
            }
        }
    }
}

#[test]
fn a_small_job_is_counted_exactly() {
    for (extents, ranks_per_node) in [(&[1][..], 8), (&[3, 4], 4), (&[3, 4], 5), (&[19], 8)] {
        for call in calls() {
            for count in [0, 3, 1_300_001] {
                let [surveyed, full] = both_ways(extents, ranks_per_node, call, count);
                assert_eq!(surveyed, full, "{call:?} of {count} on {extents:?}");
            }
        }
    }
}

#[test]
fn a_sample_comes_close_to_all_ranks() {
    for (extents, rule) in [(&[1009][..], Rule::Relay), (&[25, 25, 25], Rule::Ordered)] {
        let [(sampled, share), (most, true_share)] =
            both_ways(extents, 12, (Collective::AllReduce, rule), 1_300_001);
        assert_eq!(sampled.steps, most.steps, "{extents:?}");
        assert!(sampled.bytes >= most.bytes / 100 * 99, "{extents:?}: {sampled:?}, {most:?}");
        assert!((share - true_share).abs() < 0.01, "{extents:?}: {share}, {true_share}");
    }
}

#[test]
fn an_exchange_sends_each_chunk_once() {
    let grid: crate::Grid = "3.2.1.4".parse().unwrap();
    // Chunks of 8,000 bytes: a rank keeps one of its 24, or both faces of the axis of one rank.
    for (collective, chunks, steps) in [
        (Collective::AllToAll, 24, 23),
        (Collective::AllToAllUneven, 24, 23),
        (Collective::NeighbourAllToAll, 8, 6),
        (Collective::NeighbourAllGather, 8, 5),
    ] {
        let call = Call::new(grid.clone(), collective, Rule::Ordered, Type::F64, 8000 * chunks);
        let most = call.unwrap().cost(Scheme::Ringfold, &machine(8)).unwrap().most;
        assert_eq!(most, Traffic { steps, bytes: 8000 * steps, scratch: 0 }, "{collective}");
    }
}

#[test]
fn neighbours_divide_every_node() {
    let neighbours = |(ranks, ranks_per_node)| machine(ranks_per_node).tuning(ranks).neighbours;
    assert_eq!([(288, 8), (12, 8), (6, 8), (127, 8)].map(neighbours), [8, 4, 6, 1]);
}

/// The microseconds are SimGrid's, for 36 nodes of 8 ranks with the default links.
#[test]
fn the_model_agrees_with_a_simulation() {
    for (scheme, bytes, simulated) in [
        (Scheme::FlatRing, 8, 1493.0),
        (Scheme::FlatRing, 13_000_000, 1752.0),
        (Scheme::RingPerAxis, 8, 59.0),
        (Scheme::RingPerAxis, 64 << 10, 72.0),
        (Scheme::RingPerAxis, 13_000_000, 4341.0),
        (Scheme::Ringfold, 13_000_000, 760.0),
    ] {
        let grid = "3.6.4.4".parse().unwrap();
        let call = Call::new(grid, Collective::AllReduce, Rule::Relay, Type::F64, bytes).unwrap();
        let modelled = 1e6 * call.cost(scheme, &machine(8)).unwrap().seconds;
        assert!((modelled / simulated - 1.0).abs() < 0.15, "{scheme:?}, {bytes}: {modelled}");
    }
    for (rule, simulated) in [(Rule::Ordered, 481.0), (Rule::Exact, 530.0)] {
        let call = Call::new(
            crate::Grid::for_ranks(288),
            Collective::AllReduce,
            rule,
            Type::F64,
            13_000_000,
        );
        let modelled = 1e6 * call.unwrap().cost(Scheme::Ringfold, &machine(8)).unwrap().seconds;
        assert!((modelled / simulated - 1.0).abs() < 0.15, "{rule}: {modelled}");
    }
}

#[test]
fn an_exact_sum_sends_half_as_much_again_off_its_nodes() {
    for ranks in [127, 256, 288] {
        let (grid, machine) = (crate::Grid::for_ranks(ranks), machine(8));
        let (tuning, placement) = (machine.tuning(ranks), machine.placement(ranks));
        let [exact, ordered] = [Rule::Exact, Rule::Ordered].map(|rule| {
            let leaving = |rank| {
                let rings = grid.rings(rank, tuning, &placement);
                in_full(&doubles(&rings, (Collective::AllReduce, rule), 1_625_000), 8).1
            };
            (0..ranks).map(leaving).sum::<usize>()
        });
        assert!(10 * exact < 16 * ordered, "{ranks} ranks: {exact} against {ordered}");
    }
}
