//! Every schedule over every mix of transports, with tiny segments and windows.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use reference::{Inputs, Problem};
use ring_core::{Collective, LinkCosts, Rule, Tuning, Type};

use crate::job::*;

fn extents() -> impl Strategy<Value = Vec<usize>> {
    let grids =
        vec(1..5_usize, 1..4).prop_filter("few ranks", |e| e.iter().product::<usize>() <= 24);
    prop_oneof![3 => grids, 1 => vec(5..20_usize, 1), 1 => Just(vec![11, 2])]
}

fn costs() -> impl Strategy<Value = LinkCosts> {
    // Segments of 8 bytes cannot hold a complex double, and those of 5000 outgrow a greeting.
    (
        select(&[0, 64, 1 << 20]),
        select(&[8, 100, 5000]),
        select(&[1, 4, 8]),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(message_bytes, segment_bytes, widest_merge, one_owner)| LinkCosts {
            message_bytes,
            segment_bytes,
            widest_merge,
            one_owner,
            ..COSTS
        })
}

fn tunings() -> impl Strategy<Value = Tuning> {
    (1..5_usize, costs(), costs(), select(&[500, 1 << 20])).prop_map(
        |(neighbours, near, far, window_bytes)| Tuning { neighbours, near, far, window_bytes },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tuning_and_placement_never_change_a_bit(
        extents in extents(),
        tuning in tunings(),
        collective in select(&Collective::ALL),
        rule in select(&Rule::ALL),
        element in select(&[Type::F32, Type::C64]),
        counts in vec(prop_oneof![Just(0), 0..4_usize, 0..400_usize], 24),
        shortened in 0..200_usize,
        nodes in vec(0..24_usize, 24),
        node_count in select(&[1, 2, 24]),
        in_place: bool,
    ) {
        let ranks: usize = extents.iter().product();
        let nodes = Vec::from_iter(nodes[..ranks].iter().map(|node| node % node_count.min(ranks)));
        let edge = |rank: usize| counts[..rank].iter().sum::<usize>();
        let (count, chunks) = match collective {
            Collective::AllReduce => (edge(ranks) >> shortened.saturating_sub(100).min(9), vec![]),
            _ => (edge(ranks), Vec::from_iter((0..ranks).map(|rank| edge(rank)..edge(rank + 1)))),
        };
        let problem = Problem {
            reduction: reference::Reduction::named(&element.to_string(), "sum").unwrap(),
            rule: match rule {
                Rule::Ordered => reference::Rule::Ordered,
                Rule::Relay => reference::Rule::Relay,
            },
            extents: &extents,
            count,
            inputs: Inputs::Hostile,
            seed: 1,
        };
        let whole = problem.result(0..count);
        let chunk = |rank: usize| whole[edge(rank) * element.bytes()..edge(rank + 1) * element.bytes()].to_vec();
        let expected = |rank| if collective == Collective::ReduceScatter { chunk(rank) } else { whole.clone() };

        let arguments = Arguments { extents: extents.clone(), tuning, collective, rule, element, count, chunks };
        let start = |(rank, channel)| {
            let poison = vec![0xaa; expected(rank).len()];
            match collective {
                Collective::AllReduce if in_place => arguments.start(channel, rank, None, problem.input(rank)),
                Collective::AllGather => arguments.start(channel, rank, Some(chunk(rank)), poison),
                _ => arguments.start(channel, rank, Some(problem.input(rank)), poison),
            }
        };
        let mut calls = Vec::from_iter(channels(&endpoints(&nodes)).iter().enumerate().map(start));
        finish(&mut calls);
        for (rank, call) in calls.iter().enumerate() {
            prop_assert!(call.output == expected(rank), "rank {rank} has other bits");
        }
    }
}
