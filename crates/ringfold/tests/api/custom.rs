//! The caller's own operations.

use proptest::prelude::*;
use ringfold::{Combine, Op, Reduction, Rule, Type};

use crate::support::{assert_bits, cases, counts, grids, on_grid, problem, rules};

/// Neither commutative nor associative, so only the `ordered` tree gives the reference's result.
/// It treats each element as a whole, so one that was cut in two would show as well.
struct Scramble {
    bytes: usize,
}

impl Combine for Scramble {
    fn element_bytes(&self) -> usize {
        self.bytes
    }

    fn combine(&self, left: &mut [u8], right: &mut [u8]) -> Result<(), String> {
        assert!(left.len() == right.len() && left.len().is_multiple_of(self.bytes));
        for (left, right) in left.chunks_mut(self.bytes).zip(right.chunks_mut(self.bytes)) {
            for (left, right) in left.iter().rev().zip(right) {
                *right = left.rotate_left(3).wrapping_add(right.wrapping_mul(5));
            }
            // The left operand is scratch, and an op may spoil it.
            left.fill(0);
        }
        Ok(())
    }
}

struct Refuse;

impl Combine for Refuse {
    fn element_bytes(&self) -> usize {
        1
    }

    fn combine(&self, _: &mut [u8], _: &mut [u8]) -> Result<(), String> {
        Err("out of paper".to_owned())
    }
}

fn scramble(rule: Rule, extents: &[usize], bytes: usize, count: usize) {
    let op = Scramble { bytes };
    let source = problem(Type::U8, Op::Sum, rule, extents, bytes * count);
    let inputs: Vec<_> = (0..extents.iter().product()).map(|rank| source.input(rank)).collect();
    let expected = reference::ordered(extents, &mut inputs.clone(), |mut left, mut right| {
        op.combine(&mut left, &mut right).unwrap();
        right
    });
    on_grid(extents, rule, |mut communicator| {
        let (mut input, mut output) = (inputs[communicator.rank()].clone(), vec![0; bytes * count]);
        communicator.all_reduce(&input, &mut output, Reduction::custom(&op)).unwrap();
        assert_bits(&output, &expected);
        assert_bits(&input, &inputs[communicator.rank()]);
        communicator.all_reduce(ringfold::InPlace, &mut input, Reduction::custom(&op)).unwrap();
        assert_bits(&input, &expected);
    });
}

#[test]
fn elements_larger_than_any_segment() {
    scramble(Rule::Ordered, &[3, 2], (3 << 20) + 1, 1);
    scramble(Rule::Relay, &[3], (2 << 20) + 7, 4);
}

#[test]
fn a_failing_op_fails_every_rank() {
    for count in [1, 1 << 20] {
        let errors = on_grid(&[3], Rule::Ordered, |mut communicator| {
            let outcome = communicator.all_reduce(
                ringfold::InPlace,
                &mut vec![0; count],
                Reduction::custom(&Refuse),
            );
            outcome.unwrap_err().to_string()
        });
        assert!(errors.iter().any(|error| error.contains("out of paper")), "{errors:?}");
    }
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn the_tree_is_ordered_under_every_rule(
        rule in rules(),
        extents in grids(),
        bytes in prop_oneof![1..40_usize, 1000..100_000_usize],
        total in counts(19),
    ) {
        scramble(rule, &extents, bytes, total.div_ceil(bytes));
    }
}
