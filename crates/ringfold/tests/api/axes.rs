//! Sums over some of a grid's axes.

use proptest::prelude::*;
use proptest::sample::subsequence;
use ringfold::{Op, Rule, Type};

use crate::support::{assert_bits, cases, counts, grids, on_grid, problem, rules, typed};

fn grids_with_axes() -> impl Strategy<Value = (Vec<usize>, Vec<usize>)> {
    grids().prop_flat_map(|extents| {
        let axes = subsequence(Vec::from_iter(0..extents.len()), 0..=extents.len());
        (Just(extents), axes)
    })
}

#[test]
fn a_sum_for_each_time_slice() {
    let sums = on_grid(&[2, 2, 3], Rule::Ordered, |mut world| {
        let mut sum = [world.rank() as u32];
        world.along(&[0, 1]).unwrap().all_reduce_in_place(&mut sum, Op::Sum).unwrap();
        sum[0]
    });
    assert_eq!(sums, [18, 22, 26].repeat(4));
}

#[test]
fn a_part_has_parts_and_outlives_the_whole() {
    let sums = on_grid(&[2, 2, 2], Rule::Ordered, |mut world| {
        let mut sum = [1_u8 << world.rank()];
        let mut line = world.along(&[0, 2]).unwrap().along(&[0]).unwrap();
        drop(world);
        line.all_reduce_in_place(&mut sum, Op::BitOr).unwrap();
        sum[0]
    });
    assert_eq!(sums, [0x11, 0x22, 0x44, 0x88].repeat(2));
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn a_sum_over_axes_is_the_rule_on_that_grid(
        (extents, axes) in grids_with_axes(),
        rule in rules(),
        count in counts(15),
    ) {
        let kept: Vec<_> = axes.iter().map(|&axis| extents[axis]).collect();
        on_grid(&extents, rule, |mut world| {
            let mut part = world.along(&axes).unwrap();
            let here = world.grid().coordinates(world.rank());
            let rank = axes.iter().fold(0, |rank, &axis| rank * extents[axis] + here[axis]);
            assert_eq!((part.rank(), part.size()), (rank, kept.iter().product()));

            // Each sub-grid has inputs of its own, so that a message from another would show.
            let mut problem = problem(Type::F64, Op::Sum, rule, &kept, count);
            let others = (0..extents.len()).filter(|axis| !axes.contains(axis));
            problem.seed = others.fold(0, |seed, axis| seed * 32 + here[axis] as u64);
            let mut data = typed::<f64>(&problem.input(rank));
            part.all_reduce_in_place(&mut data, Op::Sum).unwrap();
            assert_bits(&data, &problem.result(0..count));
        });
    }
}
