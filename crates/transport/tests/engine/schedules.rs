//! Every schedule over every mix of transports, with tiny segments and windows.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use reference::{Inputs, Problem, Source};
use ring_core::Collective::{self, *};
use ring_core::{LinkCosts, Op, Placement, Reduction, Rule, Tuning, Type};
use transport::Endpoint;

use crate::job::*;

/// Those with edges have the steps of an all-to-all.
fn collectives() -> Vec<Collective> {
    Collective::ALL.into_iter().filter(|collective| !collective.has_edges()).collect()
}

fn extents() -> impl Strategy<Value = Vec<usize>> {
    let grids =
        vec(1..5_usize, 1..4).prop_filter("few ranks", |e| e.iter().product::<usize>() <= 24);
    prop_oneof![3 => grids, 1 => vec(5..20_usize, 1), 1 => select(vec![vec![11, 2], vec![2, 11], vec![21], vec![23]])]
}

fn costs() -> impl Strategy<Value = LinkCosts> {
    // Segments of 8 bytes cannot hold a complex double, and those of 9000 outgrow a packet.
    (
        select(&[0, 64, 1 << 20]),
        select(&[8, 100, 9000]),
        select(&[1, 4, 8]),
        prop::bool::weighted(0.2),
        prop::bool::ANY,
    )
        .prop_map(|(message_bytes, segment_bytes, widest_merge, one_owner, lock_step)| {
            LinkCosts { message_bytes, segment_bytes, widest_merge, one_owner, lock_step, ..COSTS }
        })
}

fn tunings() -> impl Strategy<Value = Tuning> {
    (1..5_usize, costs(), costs(), select(&[500, 1 << 20]), select(&[0, 64, 500])).prop_map(
        |(neighbours, near, far, window_bytes, slice_bytes)| Tuning {
            neighbours,
            near,
            far,
            window_bytes,
            slice_bytes,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tuning_and_placement_never_change_a_bit(
        extents in extents(),
        tuning in tunings(),
        collective in select(collectives()),
        rule in select(&Rule::ALL),
        element in select(&[Type::F32, Type::C64]),
        counts in vec(prop_oneof![Just(0), 0..4_usize, 0..400_usize], 24),
        shortened in 0..200_usize,
        nodes in vec(0..24_usize, 24),
        node_count in select(&[1, 2, 4, 24]),
        in_place: bool,
        even: bool,
        root in 0..24_usize,
    ) {
        let ranks: usize = extents.iter().product();
        let nodes = Vec::from_iter(nodes[..ranks].iter().map(|node| node % node_count.min(ranks)));
        let mut counts = counts[..ranks].to_vec();
        let count = counts.iter().sum::<usize>() >> shortened.saturating_sub(100).min(9);
        if even && !collective.is_uneven() || matches!(collective, Gather | Scatter | AllToAll) {
            counts.fill(count / ranks);
        }
        let sum = Reduction::builtin(element, Op::Sum).ok().filter(|_| collective.reduces());
        let arguments = Arguments {
            rule: collective.rule(sum, rule),
            count: match collective {
                Barrier => 0,
                _ if collective.has_chunks() => counts.iter().sum(),
                _ => count,
            },
            root: root % ranks,
            chunks: Vec::new(),
            extents,
            tuning,
            placement: Placement::new(nodes.iter().map(|&node| node as u32)),
            collective,
            element,
        };
        check(&arguments, &counts, &endpoints(&nodes), in_place);
    }
}

/// Their receives start early between hosts, and late within one. A term may arrive where its sum will be.
#[test]
fn long_messages_on_a_wire_keep_every_bit() {
    let jobs: [(&[usize], &[usize]); 3] =
        [(&[2], &[0, 1]), (&[3], &[0, 1, 2]), (&[2, 2], &[0, 0, 2, 3])];
    let collectives = collectives().into_iter().filter(|&collective| collective != Barrier);
    for (collective, (extents, nodes)) in
        collectives.flat_map(|collective| jobs.map(|job| (collective, job)))
    {
        for (each, is_only_host, in_place) in [
            (3_000, true, false),
            (6_000, true, true),
            (LinkCosts::SOCKETS.eager_bytes / 4, false, true),
            (50_000, true, false),
            (50_000, false, true),
            (50_000, false, false),
        ] {
            let whole = Arguments::sum(extents, each * nodes.len());
            let arguments = Arguments { collective, element: Type::F32, root: 1, ..whole };
            check(
                &arguments,
                &vec![each; nodes.len()],
                &endpoints_of_a_job(nodes, is_only_host),
                in_place,
            );
        }
    }
}

/// `arguments.count` is the length of the whole vector here.
fn check(arguments: &Arguments, counts: &[usize], endpoints: &[Arc<Endpoint>], in_place: bool) {
    let Arguments { collective, rule, element, count, root, ref extents, .. } = *arguments;
    let problem = Problem {
        reduction: reference::Reduction::named(&element.to_string(), "sum").unwrap(),
        rule: reference::Rule::named(&rule.to_string()).unwrap(),
        extents,
        count,
        inputs: Inputs::Hostile,
        seed: 1,
    };
    let edge = |rank: usize| counts[..rank].iter().sum::<usize>();
    let whole = problem.result(0..count);
    let chunk =
        |rank| whole[edge(rank) * element.bytes()..edge(rank + 1) * element.bytes()].to_vec();
    let prefix = |ranks| problem.values(Source::First(ranks), 0..count);
    let on_root = |rank, bytes: &Vec<u8>| if rank == root { bytes.clone() } else { vec![] };
    // Each rank's input, and the output that it must get.
    let case = |rank| match collective {
        AllReduce | Barrier => (problem.input(rank), whole.clone()),
        ReduceScatter => (problem.input(rank), chunk(rank)),
        AllGather => (chunk(rank), whole.clone()),
        Reduce => (problem.input(rank), on_root(rank, &whole)),
        Broadcast => (on_root(rank, &whole), whole.clone()),
        Gather | GatherUneven => (chunk(rank), on_root(rank, &whole)),
        Scatter | ScatterUneven => (on_root(rank, &whole), chunk(rank)),
        Scan => (problem.input(rank), prefix(rank + 1)),
        ExclusiveScan => (problem.input(rank), if rank > 0 { prefix(rank) } else { vec![] }),
        AllToAll | AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
            let own = |peer| problem.values(Source::Rank(peer), edge(rank)..edge(rank + 1));
            (problem.input(rank), (0..counts.len()).flat_map(own).collect())
        }
    };

    let start = |(rank, channel)| {
        let mut own = arguments.clone();
        if collective.has_chunks() {
            own.count = counts[rank];
            let known = if collective.is_uneven() {
                rank == root
            } else {
                counts.iter().any(|&n| n != counts[0])
            };
            own.chunks
                .extend((0..counts.len()).filter(|_| known).map(|rank| edge(rank)..edge(rank + 1)));
        }
        match case(rank) {
            (input, output)
                if in_place
                    && (collective == AllToAll || !collective.has_chunks())
                    && input.len() == output.len() =>
            {
                own.start(channel, rank, None, input)
            }
            (input, output) => own.start(channel, rank, Some(input), vec![0xaa; output.len()]),
        }
    };
    let mut calls = Vec::from_iter(channels(endpoints).iter().enumerate().map(start));
    finish(&mut calls);
    for (rank, call) in calls.iter().enumerate() {
        assert!(call.output == case(rank).1, "rank {rank} has other bits");
    }
}
