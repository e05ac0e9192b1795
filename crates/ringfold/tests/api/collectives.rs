//! Every collective on slices.

use proptest::collection::vec;
use proptest::prelude::*;
use ringfold::{Collective, Complex, InPlace, Op, Operation, Rule, Shares};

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
        let tens = [1, 2, 3].map(|digit| 10 * own[0] + digit);
        comm.all_to_all(&tens, &mut all, Shares::Even, Shares::Even).unwrap();
        assert_eq!(all, [10, 20, 30].map(|ten| ten + own[0]));
        let mut some = vec![0; 3 * rank];
        comm.all_to_all(&tens, &mut some, &[0, 1, 2], Shares::Even).unwrap();
        assert_eq!(some, [&[][..], &[11, 21, 31], &[12, 13, 22, 23, 32, 33]][rank]);

        let mut spaced = [own[0], 9, own[0], own[0], 9];
        comm.all_gather(InPlace, &mut spaced, Shares::Ranges(&[3..4, 0..1, 2..3])).unwrap();
        assert_eq!(spaced, [2, 9, 3, 1, 9]);
    });
}

#[test]
fn a_persistent_call_reads_its_buffers_each_time() {
    on_grid(&[3], Rule::Ordered, |mut comm| {
        let (rank, mut all) = (comm.rank(), vec![0; 3]);
        let gather = comm.prepare(Operation::all_gather(InPlace, &mut all, Shares::Even)).unwrap();
        let sum = comm.prepare(Operation::all_reduce(&[0_u64], &mut [0], Op::Sum)).unwrap();
        for round in 0..3 {
            all[rank] = 10 * round + rank as u64;
            let request = gather.start(&mut comm, all, |all| (InPlace.into(), all.into()));
            let mut total = [0];
            sum.run(&mut comm, &[round], &mut total).unwrap();
            all = request.unwrap().wait().unwrap();
            assert_eq!(
                (&all[..], total),
                (&[0, 1, 2].map(|rank| 10 * round + rank)[..], [3 * round])
            );
        }
        let refusal = |outcome: ringfold::Result<()>| outcome.unwrap_err().to_string();
        assert!(refusal(sum.run(&mut comm, &all, &mut [0; 3])).contains("buffers like those"));
        assert!(refusal(sum.run(&mut comm, InPlace, &mut [0_u64])).contains("buffers like those"));
        let mut alone = comm.along(&[]).unwrap();
        assert!(refusal(sum.run(&mut alone, &[0_u64], &mut [0])).contains("the communicator that"));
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
