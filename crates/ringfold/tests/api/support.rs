//! Runs ranks, and poses them problems.

use std::thread;

use bytemuck::{Pod, cast_slice_mut};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reference::{Inputs, Problem};
use ringfold::{Communicator, Grid, Op, Procs, Rule, Settings, Type};

/// Runs `body` on every rank of a grid, and returns what each made.
pub fn on_grid<T: Send>(
    extents: &[usize],
    rule: Rule,
    body: impl Fn(Communicator) -> T + Sync,
) -> Vec<T> {
    let grid = Grid::new(extents.to_vec()).unwrap();
    let ranks = grid.ranks();
    let settings = Settings { rule, procs: Procs::Grid(grid), ..Settings::default() };
    let communicators = Communicator::threads(ranks, &settings).unwrap();
    thread::scope(|scope| {
        let start = |communicator| scope.spawn(|| body(communicator));
        let threads: Vec<_> = communicators.into_iter().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// An all-reduce of hostile values.
pub fn problem(element: Type, op: Op, rule: Rule, extents: &[usize], count: usize) -> Problem<'_> {
    Problem {
        reduction: reference::Reduction::named(&element.to_string(), &op.to_string()).unwrap(),
        rule: reference::Rule::named(&rule.to_string()).unwrap(),
        extents,
        count,
        inputs: Inputs::Hostile,
        seed: count as u64,
    }
}

pub fn typed<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
    cast_slice_mut(&mut values).copy_from_slice(bytes);
    values
}

/// Like `assert_eq!` on the bits, without printing megabytes.
#[track_caller]
pub fn assert_bits<T: Pod>(got: &[T], expected: &[u8]) {
    let got: &[u8] = bytemuck::cast_slice(got);
    assert_eq!(got.len(), expected.len());
    assert_eq!(got.iter().zip(expected).position(|(a, b)| a != b), None, "first wrong byte");
}

/// The same cases on every run, unless `PROPTEST_RNG_SEED` asks for others.
pub fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    let config =
        ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() };
    proptest::test_runner::contextualize_config(ProptestConfig { max_shrink_iters: 64, ..config })
}

/// Flat rings, and grids of up to four axes.
pub fn grids() -> impl Strategy<Value = Vec<usize>> {
    let small = |extents: &Vec<usize>| extents.iter().product::<usize>() <= 24;
    prop_oneof![vec(1..=17_usize, 1), vec(1..=4_usize, 2..=4).prop_filter("too many ranks", small)]
}

pub fn rules() -> impl Strategy<Value = Rule> {
    prop::sample::select(&Rule::ALL)
}

/// Numbers below `2^bits`, as often of one magnitude as of another, so that every schedule is met.
pub fn counts(bits: u32) -> impl Strategy<Value = usize> {
    (0..=bits).prop_flat_map(|bits| (1_usize << bits) / 2..1 << bits)
}
