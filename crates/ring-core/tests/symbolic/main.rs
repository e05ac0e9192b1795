//! Every collective, rule and schedule, run on symbols in place of numbers.
//!
//! The real executor runs every rank's plans over a [`network`] that buffers nothing, in a
//! [`memory`] that records which additions made each byte. A case passes if all ranks end, no
//! message is left over, no access strays, and each output has the tree of the [`contract`].
//!
//! Every call runs at every rank count, on cases that are drawn with fixed seeds. `--ignored` draws
//! many more, which takes minutes.

mod case;
mod contract;
mod draw;
mod job;
mod memory;
mod network;
mod shape;
mod symbol;
mod tape;

use std::collections::BTreeMap;

use fastrand::Rng;
use ring_core::Collective::{AllReduce, AllToAll};
use ring_core::Rule;

use draw::Regime::{self, FreeMessages, Long, Short, Single};
use draw::{Call, calls, default_grid};

#[test]
fn every_count_up_to_64_ranks() {
    for ranks in 1..=64 {
        // A case can cost a message between every two ranks, so large counts share out the regimes.
        let regimes = match ranks {
            ..=12 => Regime::ALL.repeat(3),
            13..=24 => Regime::ALL.to_vec(),
            _ => Regime::ALL.into_iter().cycle().skip(3 * ranks).take(2).collect(),
        };
        sweep(ranks, calls(), &regimes, |random| draw::grid(ranks, random));
    }
}

#[test]
fn a_prime_ring_of_127_ranks() {
    sweep(127, calls(), &[Short, Long, FreeMessages], |_| vec![127]);
}

#[test]
fn grids_of_288_ranks() {
    sweep(288, calls(), &[Long], |_| vec![3, 6, 4, 4]);
    sweep(288, [(AllToAll, Rule::Ordered)].into_iter(), &[Single], |_| vec![288]);
    sweep(288, calls().filter(nests), &[Single, Short, Long], |_| default_grid(288));
}

#[test]
fn the_default_grid_of_1024_ranks() {
    sweep(1024, calls().filter(|call| call.0 != AllToAll), &[Single], |_| default_grid(1024));
    sweep(1024, calls().filter(nests), &[Long], |_| default_grid(1024));
}

#[test]
#[ignore = "takes minutes"]
fn every_regime_at_every_count() {
    for ranks in (1..=64).chain([127, 288, 1024]) {
        let regimes = Regime::ALL.repeat(if ranks <= 64 { 5 } else { 1 });
        sweep(ranks, calls(), &regimes, |random| draw::grid(ranks, random));
    }
}

#[test]
fn the_regimes_reach_every_schedule() {
    let random = &mut Rng::with_seed(0);
    let mut reached = BTreeMap::<_, bool>::new();
    // A few are rare, so it draws until it has met them all.
    for (turn, ranks) in [5, 11, 16].repeat(200).into_iter().enumerate() {
        if turn >= 24 && reached.values().all(|&taken| taken) {
            break;
        }
        for (call, regime) in calls().flat_map(|call| Regime::ALL.map(|regime| (call, regime))) {
            let case = draw::case(call, default_grid(ranks), regime, random);
            for (schedule, taken) in job::run(&case).schedules(&case) {
                *reached.entry(schedule).or_default() |= taken;
            }
        }
    }
    reached.retain(|_, taken| !*taken);
    assert!(reached.is_empty(), "no case took {:?}", reached.keys());
}

/// Runs each call in each regime.
fn sweep(
    ranks: usize,
    calls: impl Iterator<Item = Call>,
    regimes: &[Regime],
    grid: impl Fn(&mut Rng) -> Vec<usize>,
) {
    let random = &mut Rng::with_seed(ranks as u64);
    for call in calls {
        for &regime in regimes {
            job::run(&draw::case(call, grid(random), regime, random));
        }
    }
}

/// Whether a call uses the grid's rings. The others send a long vector between every two ranks.
fn nests(&(collective, rule): &Call) -> bool {
    rule == Rule::Ordered && collective != AllToAll || collective == AllReduce
}
