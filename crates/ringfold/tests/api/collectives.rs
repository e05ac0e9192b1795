//! Every collective on slices.

use proptest::collection::vec;
use proptest::prelude::*;
use ringfold::{Collective, Complex, InPlace, Op, Rule, Shares};

use crate::support::{cases, counts, grids, on_grid, rules};
use crate::trial::Trial;
use crate::workloads;

#[test]
fn each_method_does_what_it_says() {
    on_grid(&[3], Rule::Ordered, |mut comm| {
        let (rank, own) = (comm.rank(), [comm.rank() as i32 + 1]);
        let (mut one, mut all) = ([0], [0; 3]);
        comm.reduce(&own, &mut one, Op::Sum, 1).unwrap();
        assert_eq!(one[0], [0, 6, 0][rank]);
        comm.scan(&own, &mut one, Op::Product).unwrap();
        assert_eq!(one[0], [1, 2, 6][rank]);
        comm.exclusive_scan(&own, &mut one, Op::Sum).unwrap();
        assert_eq!(one[0], [1, 1, 3][rank]);
        comm.broadcast(&own, &mut one, 2).unwrap();
        assert_eq!(one, [3]);
        comm.gather(&own, &mut all, Shares::Even, 0).unwrap();
        assert_eq!(all, if rank == 0 { [1, 2, 3] } else { [0; 3] });
        comm.scatter(&all, &mut one, Shares::Ranges(&[2..3, 0..1, 0..1]), 0).unwrap();
        assert_eq!(one[0], [3, 1, 1][rank]);
        comm.barrier().unwrap();

        let mut spaced = [own[0], 9, own[0], own[0], 9];
        comm.all_gather(InPlace, &mut spaced, Shares::Ranges(&[3..4, 0..1, 2..3])).unwrap();
        assert_eq!(spaced, [2, 9, 3, 1, 9]);
    });
}

#[test]
fn a_million_floats_on_a_non_blocking_communicator() {
    on_grid(&[2, 2], Rule::Ordered, |mut comm| workloads::a_million_floats::<Vec<_>>(&mut comm));
}

#[test]
fn an_uneven_all_gather_is_zero_fill_plus_sum() {
    workloads::uneven_all_gathers::<Complex<f64>, Vec<_>>();
}

fn grids_with_counts() -> impl Strategy<Value = (Vec<usize>, Vec<usize>, usize)> {
    grids().prop_flat_map(|extents| {
        let ranks = extents.iter().product::<usize>();
        let even = counts(10).prop_map(move |count| vec![count; ranks]);
        (Just(extents), prop_oneof![even, vec(counts(11), ranks)], 0..ranks)
    })
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn every_collective_has_the_bits_of_the_reference(
        (extents, counts, root) in grids_with_counts(),
        rule in rules(),
    ) {
        on_grid(&extents, rule, |mut comm| {
            for collective in Collective::ALL {
                for in_place in [false, true] {
                    let mut trial =
                        Trial::<Vec<_>>::new(&comm, collective, &counts, root, in_place);
                    comm.run(trial.operation()).unwrap();
                    trial.judge();
                }
            }
        });
    }
}
