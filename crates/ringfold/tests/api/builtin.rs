//! Built-in types and operations.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use reference::Problem;
use ringfold::{Complex, Element, Located, Op, Reduction, Rule, Type};

use crate::support::{assert_bits, cases, counts, grids, on_grid, problem, rules, typed};

fn kernels() -> Vec<(Type, Op)> {
    let pairs = Type::ALL.into_iter().flat_map(|element| Op::ALL.map(|op| (element, op)));
    pairs.filter(|&(element, op)| op.suits(element)).collect()
}

/// Out of place and then in place, with each rank's buffers at another offset from alignment.
fn all_reduce(element: Type, op: Op, rule: Rule, extents: &[usize], count: usize, offset: usize) {
    let problem = problem(element, op, rule, extents, count);
    let expected = problem.result(0..count);
    on_grid(extents, rule, |mut communicator| {
        let reduction = Reduction::builtin(element, op).unwrap();
        let margin = vec![0xa5; offset * (communicator.rank() + 1) % 64];
        let framed = |bytes: &[u8]| [&margin, bytes, &margin].concat();
        let inside = margin.len()..margin.len() + expected.len();
        let mut input = framed(&problem.input(communicator.rank()));
        let mut output = framed(&vec![0xa5; expected.len()]);

        let source = &input[inside.clone()];
        communicator.all_reduce(source, &mut output[inside.clone()], reduction).unwrap();
        assert_bits(&output, &framed(&expected));
        communicator.all_reduce(ringfold::InPlace, &mut input[inside], reduction).unwrap();
        assert_bits(&input, &framed(&expected));
    });
}

/// A reduce-scatter, the all-gather that completes it, and the all-reduce that they equal.
fn scatter_and_gather<T: Element>(op: Op, rule: Rule, extents: &[usize], counts: &[usize]) {
    let count = counts.iter().sum();
    let problem = problem(T::TYPE, op, rule, extents, count);
    let expected = problem.result(0..count);
    on_grid(extents, rule, |mut communicator| {
        let rank = communicator.rank();
        let first: usize = counts[..rank].iter().sum();
        let input = typed::<T>(&problem.input(rank));
        let mut part = input[..counts[rank]].to_vec();
        communicator.reduce_scatter(&input, &mut part, counts, op).unwrap();
        assert_bits(&part, &expected[first * size_of::<T>()..][..size_of_val(&*part)]);

        let mut whole = input.clone();
        communicator.all_gather(&part, &mut whole, counts).unwrap();
        assert_bits(&whole, &expected);

        whole.fill(T::zeroed());
        communicator.all_reduce(&input, &mut whole, op).unwrap();
        assert_bits(&whole, &expected);
    });
}

fn uneven_grids() -> impl Strategy<Value = (Vec<usize>, Vec<usize>)> {
    (grids(), 0..=15_u32).prop_flat_map(|(extents, bits)| {
        let ranks: usize = extents.iter().product();
        (Just(extents), vec(prop_oneof![Just(0), counts(bits), Just(1 << bits >> 1)], ranks))
    })
}

#[test]
fn the_engine_and_the_reference_take_the_same_pairs() {
    for (element, op) in Type::ALL.into_iter().flat_map(|element| Op::ALL.map(|op| (element, op))) {
        let known = reference::Reduction::named(&element.to_string(), &op.to_string());
        assert_eq!(Reduction::builtin(element, op).is_ok(), known.is_some(), "{op} of {element}");
    }
}

#[test]
fn every_op_on_every_type() {
    for (element, op) in kernels() {
        for (extents, count) in [(&[1][..], 300), (&[1], 5001), (&[5], 301), (&[3, 2], 9001)] {
            all_reduce(element, op, Rule::Ordered, extents, count, 0);
        }
    }
}

#[test]
fn vectors_of_several_megabytes() {
    for rule in Rule::ALL {
        all_reduce(Type::F64, Op::Sum, rule, &[3], 1_000_003, 0);
        all_reduce(Type::C32, Op::Sum, rule, &[2, 3], 400_009, 0);
        scatter_and_gather::<f64>(Op::Sum, rule, &[2, 2], &[0, 500_001, 3, 170_000]);
    }
}

#[test]
fn one_communicator_changes_size_and_rule_between_calls() {
    let extents = [3, 2];
    on_grid(&extents, Rule::Ordered, |mut communicator| {
        for count in [5, 5, 20_000, 0, 5, 20_000] {
            for rule in Rule::ALL {
                communicator.set_rule(rule);
                let problem = problem(Type::F32, Op::Sum, rule, &extents, count);
                let mut data = typed::<f32>(&problem.input(communicator.rank()));
                communicator.all_reduce_in_place(&mut data, Op::Sum).unwrap();
                assert_bits(&data, &problem.result(0..count));
            }
        }
    });
}

#[test]
fn an_all_gather_keeps_every_bit() {
    let problem = problem(Type::F64, Op::Sum, Rule::Ordered, &[3], 0);
    let counts = [500, 0, 40_000];
    let parts = [0, 1, 2].map(|rank| Problem { count: counts[rank], ..problem }.input(rank));
    on_grid(&[3], Rule::Ordered, |mut communicator| {
        let (part, mut whole) = (typed::<f64>(&parts[communicator.rank()]), vec![0.0; 40_500]);
        communicator.all_gather(&part, &mut whole, &counts).unwrap();
        assert_bits(&whole, &parts.concat());
    });
}

proptest! {
    #![proptest_config(cases(96))]

    #[test]
    fn sums_follow_the_rule(
        element in select(&[Type::F16, Type::BF16, Type::F32, Type::F64, Type::C32, Type::C64]),
        rule in rules(),
        extents in grids(),
        count in counts(17),
    ) {
        all_reduce(element, Op::Sum, rule, &extents, count, 0);
    }

    #[test]
    fn any_reduction_at_any_alignment(
        (element, op) in select(kernels()),
        rule in rules(),
        extents in grids(),
        count in counts(16),
        offset in 0..64_usize,
    ) {
        all_reduce(element, op, rule, &extents, count, offset);
    }

    #[test]
    fn uneven_parts_are_slices_of_the_all_reduce(
        (extents, counts) in uneven_grids(),
        rule in rules(),
    ) {
        scatter_and_gather::<Complex<f32>>(Op::Sum, rule, &extents, &counts);
        scatter_and_gather::<Located<i16, i32>>(Op::MaxLoc, rule, &extents, &counts);
    }
}
