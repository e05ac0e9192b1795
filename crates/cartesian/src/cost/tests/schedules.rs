//! The steps and bytes that schedules take, counted from their plans.

use ring_core::{Collective, LinkCosts, Rule, Schedule, Topology, Tuning};

use super::{Traffic, tallied};

const LINK: LinkCosts = LinkCosts {
    message_bytes: 8 << 10,
    segment_bytes: 512 << 10,
    in_flight_bytes: 2 << 20,
    widest_merge: 1,
    eager_bytes: usize::MAX,
    one_owner: false,
    is_mapped: false,
    lock_step: false,
};
const NETWORK: Tuning =
    Tuning { neighbours: 1, near: LINK, far: LINK, window_bytes: 4 << 20, slice_bytes: 0 };
const DEFAULT_288: [usize; 7] = [3, 3, 2, 2, 2, 2, 2];

/// What a rank sends in a collective on `count` doubles.
fn cost(
    extents: &[usize],
    rank: usize,
    collective: Collective,
    rule: Rule,
    count: usize,
) -> Traffic {
    let topology = &Topology::new(extents, rank, NETWORK, &Default::default());
    let count = if collective.has_chunks() { count / topology.size() } else { count };
    let schedule = Schedule {
        topology,
        collective,
        rule,
        commutes: false,
        element_bytes: 8,
        count,
        root: 7 % topology.size(),
        chunks: &[],
        edges: [&[]; 2],
    };
    tallied(&schedule)
}

#[test]
fn each_of_288_ranks_sends_the_least_possible() {
    let count = 288 * 5760;
    let bytes = 2 * (8 * count) * 287 / 288;
    for (extents, rule, steps) in [
        (&DEFAULT_288[..], Rule::Ordered, 18),
        (&DEFAULT_288[..], Rule::Relay, 18),
        // The pairwise tree lets rings of 4 and 6 split; `relay` must go round them.
        (&[3, 6, 4, 4][..], Rule::Ordered, 18),
        (&[3, 6, 4, 4][..], Rule::Relay, 26),
        (&[288][..], Rule::Relay, 574),
    ] {
        for rank in 0..288 {
            let cost = cost(extents, rank, Collective::AllReduce, rule, count);
            assert_eq!(
                cost,
                Traffic { steps, bytes, scratch: 0 },
                "{extents:?}, {rule}, rank {rank}"
            );
        }
    }
}

/// Partial sums are twice as long as elements, and travel only between the first ring and the last sums.
#[test]
fn a_long_exact_sum_sends_little_more_than_an_ordered_one() {
    for (extents, percent) in
        [(&[3][..], 100), (&[2, 2], 100), (&[2, 2, 2], 100), (&DEFAULT_288, 125)]
    {
        for rank in 0..extents.iter().product() {
            let [exact, ordered] = [Rule::Exact, Rule::Ordered]
                .map(|rule| cost(extents, rank, Collective::AllReduce, rule, 288 * 5760));
            assert!(
                exact.bytes <= ordered.bytes * percent / 100,
                "{extents:?}: {exact:?}, {ordered:?}"
            );
            assert!(exact.scratch <= 5 * NETWORK.window_bytes, "{extents:?}: {exact:?}");
        }
    }
}

/// A rank's own chunk may have to be handed over, besides.
#[test]
fn each_half_alone_sends_half_as_much() {
    let count = 288 * 5760;
    for collective in [Collective::ReduceScatter, Collective::AllGather] {
        for rule in [Rule::Ordered, Rule::Relay] {
            let cost = cost(&DEFAULT_288, 100, collective, rule, count);
            assert!(
                (8 * count * 287 / 288..=8 * count).contains(&cost.bytes),
                "{collective}, {rule}: {cost:?}"
            );
            assert!(cost.scratch <= NETWORK.window_bytes, "{collective}, {rule}: {cost:?}");
        }
    }
}

#[test]
fn a_short_vector_takes_about_log_p_steps() {
    for (extents, steps) in [(&DEFAULT_288[..], 9), (&[1024], 10)] {
        for rule in [Rule::Ordered, Rule::Relay] {
            let cost = cost(extents, 5, Collective::AllReduce, rule, 1);
            assert_eq!(cost.steps, steps, "{extents:?}, {rule}");
        }
    }
}

/// Whether a prime ring doubles or goes in teams, no rank sends to more than a few of its members.
#[test]
fn a_short_vector_takes_few_steps_on_a_prime_ring() {
    for (ranks, doublings) in [(127, 7), (1021, 10)] {
        for rank in 0..ranks {
            let steps = |rule| cost(&[ranks], rank, Collective::AllReduce, rule, 1).steps;
            assert_eq!(steps(Rule::Relay), doublings);
            assert!(steps(Rule::Ordered) <= 2 * doublings, "rank {rank} of {ranks}");
        }
    }
}

#[test]
fn a_count_beyond_32_bits_needs_no_scratch_space() {
    let count = 6 << 32;
    let cost = cost(&[3, 2], 4, Collective::AllReduce, Rule::Ordered, count);
    assert_eq!(cost, Traffic { steps: 6, bytes: 2 * 8 * count / 6 * 5, scratch: 0 });
}

#[test]
fn every_short_call_takes_about_log_p_steps() {
    for extents in [&DEFAULT_288[..], &[127], &[1021]] {
        let ranks: usize = extents.iter().product();
        for collective in
            Collective::ALL.into_iter().filter(|it| !it.is_uneven() && !it.has_edges())
        {
            let count = match collective {
                Collective::Barrier => 0,
                _ if collective.has_chunks() && ranks < 1000 => ranks,
                _ => usize::from(!collective.has_chunks()),
            };
            for rank in [0, 7, 8, ranks - 1] {
                let steps = cost(extents, rank, collective, Rule::Ordered, count).steps;
                assert!(
                    steps <= 2 * ranks.next_power_of_two().ilog2() as usize,
                    "{collective} on {extents:?}: {steps}"
                );
            }
        }
    }
}

#[test]
fn long_calls_move_no_more_than_they_must() {
    let count = 288 * 5760;
    let all_ranks = |collective| {
        (0..288).map(move |rank| cost(&DEFAULT_288, rank, collective, Rule::Ordered, count))
    };
    let sent = |collective| all_ranks(collective).map(|cost| cost.bytes).sum::<usize>();
    let most = |collective| all_ranks(collective).map(|cost| cost.bytes).max().unwrap();
    assert_eq!(sent(Collective::Broadcast), 287 * 8 * count);
    assert!(most(Collective::Broadcast) < 2 * 8 * count);
    assert_eq!(sent(Collective::Gather), 287 * 8 * count / 288);
    assert_eq!(sent(Collective::Scatter), 287 * 8 * count / 288);
    // The sums go back to the root along the same rings, half of them on each ring of two.
    assert!(sent(Collective::Reduce) <= (287 + 4) * 8 * count);
    assert!(most(Collective::Reduce) <= 8 * count * 3 / 2);
}
