//! Global sums, dot products and norms, whose bits do not depend on how the data is split.

use std::ops::Range;
use std::thread;

use bytemuck::{bytes_of, cast_slice};
use proptest::collection::vec;
use proptest::prelude::*;
use reference::exact;
use ringfold::{
    Accumulator, Communicator, Complex, ErrorKind, Op, Request, Rule, Settings, Summable, Terms,
    bf16, f16,
};

use crate::support::{assert_bits, cases, counts, on_grid, problem, typed};

/// Two vectors of hostile values. If `finite`, those that would make a total infinite become zeros.
fn vectors<T: Summable>(count: usize, finite: bool) -> [Vec<T>; 2] {
    let wild = |value: &T| {
        !cast_slice::<_, T::Real>(&[*value]).iter().all(|&part| part.into().abs() < 1e15)
    };
    [0, 1].map(|rank| {
        let mut values = typed(&problem(T::TYPE, Op::Sum, Rule::Exact, &[2], count).input(rank));
        values.iter_mut().filter(|value| finite && wild(value)).for_each(|x| *x = T::zeroed());
        values
    })
}

/// The bits of the sum, the dot product and the squared norm.
fn totals<T: Summable>(comm: &mut Communicator, a: &[T], b: &[T]) -> Vec<u8> {
    let (sum, dot, norm2) = (comm.sum(a).unwrap(), comm.dot(a, b).unwrap(), comm.norm2(a).unwrap());
    let all = [bytes_of(&sum), bytes_of(&dot), bytes_of(&norm2)].concat();
    let listed = comm.totals([Terms::sum(a), Terms::dot(a, b), Terms::norm2(a)]).unwrap();
    let (same, imaginary) = cast_slice::<_, u8>(&listed).split_at(all.len());
    assert_bits(same, &all);
    assert!(imaginary.iter().all(|&byte| byte == 0));
    all
}

fn alone<T: Summable>(a: &[T], b: &[T]) -> Vec<u8> {
    on_grid(&[1], Rule::Ordered, |mut comm| totals(&mut comm, a, b)).remove(0)
}

fn share(counts: &[usize], rank: usize) -> Range<usize> {
    counts[..rank].iter().sum()..counts[..=rank].iter().sum()
}

fn split_among_ranks<T: Summable>(counts: &[usize], finite: bool) {
    let [a, b] = vectors::<T>(counts.iter().sum(), finite);
    let expected = alone(&a, &b);
    on_grid(&[counts.len()], Rule::Relay, |mut comm| {
        let own = share(counts, comm.rank());
        assert_bits(&totals(&mut comm, &a[own.clone()], &b[own]), &expected);
    });
}

#[test]
fn totals_are_those_of_the_reference() {
    // Products of singles are exact as doubles.
    let [a, b] = vectors::<Complex<f32>>(20_011, true).map(|values| {
        Vec::from_iter(values.iter().map(|z| Complex::new(z.re.into(), z.im.into())))
    });
    let total = |terms: fn(Complex<f64>, Complex<f64>) -> [f64; 2]| {
        exact(a.iter().zip(&b).flat_map(|(&a, &b)| terms(a, b)))
    };
    let expected = [
        total(|a, _| [a.re, 0.0]),
        total(|a, _| [a.im, 0.0]),
        total(|a, b| [a.re * b.re, a.im * b.im]),
        total(|a, b| [a.re * b.im, -a.im * b.re]),
        total(|a, _| [a.re * a.re, a.im * a.im]),
    ];
    assert_bits(&expected, &alone(&a, &b));
}

#[test]
fn totals_of_short_floats_round_once() {
    // Tiny terms break ties: the first in the dot product and the norm, the second in the sum.
    let a = [1.0, 1.0 / 16.0, 1e-30].map(bf16::from_f32).repeat(32);
    let b = [1.0, 1.0 / 16.0, 1.0].map(bf16::from_f32).repeat(32);
    assert_bits(&[34.0, 32.25, 32.25].map(bf16::from_f32), &alone(&a, &b));
    let a = [32.0, 0.5, -0.5, 0.5, -0.5, 1.0 / 64.0, 1e-7].map(f16::from_f32).repeat(32);
    let totals = alone(&a, &[f16::ONE; 7 * 32]);
    assert_bits(&[1025.0, 1025.0, 32800.0].map(f16::from_f32), &totals);
}

#[test]
fn a_vector_and_its_copy_are_the_same_factor() {
    let a = [Complex::new(f64::INFINITY, 1.0)];
    assert_eq!(alone(&a, &a), alone(&a, &Vec::from(a)));
}

#[test]
fn each_time_slice_has_its_own_totals() {
    let [a, b] = vectors::<Complex<f64>>(6000, true);
    let expected = [0..3000, 3000..6000].map(|slice| alone(&a[slice.clone()], &b[slice]));
    on_grid(&[2, 3], Rule::Ordered, |mut world| {
        let (own, mut slice) = (share(&[1000; 6], world.rank()), world.along(&[1]).unwrap());
        assert_bits(&totals(&mut slice, &a[own.clone()], &b[own]), &expected[world.rank() / 3]);
    });
}

#[test]
fn threads_fill_accumulators_and_ranks_merge_them() {
    let [a, _] = vectors::<f64>(9000, true);
    on_grid(&[3], Rule::Ordered, |mut comm| {
        let (own, mut total) = (&a[share(&[3000; 3], comm.rank())], [Accumulator::new()]);
        let fill = |terms: &[f64]| {
            let mut sum = Accumulator::new();
            sum.add(terms[0]);
            sum.add_slice(&terms[1..]);
            sum
        };
        thread::scope(|scope| {
            let parts = own.chunks(700 * (comm.rank() + 1));
            let threads = Vec::from_iter(parts.map(|part| scope.spawn(move || fill(part))));
            threads.into_iter().for_each(|thread| total[0].merge(&thread.join().unwrap()));
        });
        comm.merge(&mut total).unwrap();
        assert_eq!(total[0].round::<f64>(), exact(a.iter().copied()));
    });
}

#[test]
fn a_refusal_does_not_count() {
    on_grid(&[3], Rule::Exact, |mut comm| {
        assert_eq!(comm.dot(&[1.0, 2.0], &[1.0]).unwrap_err().kind(), ErrorKind::Argument);
        assert_eq!(comm.sum(&[0.5]).unwrap(), 1.5);
    });
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_split_among_ranks_gives_the_same_bits(
        counts in vec(counts(13), 1..10),
        finite in prop::bool::weighted(0.8),
    ) {
        split_among_ranks::<f16>(&counts, finite);
        split_among_ranks::<bf16>(&counts, finite);
        split_among_ranks::<f32>(&counts, finite);
        split_among_ranks::<f64>(&counts, finite);
        split_among_ranks::<Complex<f32>>(&counts, finite);
        split_among_ranks::<Complex<f64>>(&counts, finite);
    }
}

#[test]
fn one_thread_may_start_the_totals_and_merges_of_all_ranks() {
    let (mut totals, mut merges) = (Vec::new(), Vec::new());
    let mut ranks = Communicator::threads(3, &Settings::default()).unwrap();
    for comm in &mut ranks {
        let terms = vec![[1e300, 0.5, -1e300][comm.rank()], 1.0];
        totals.push(comm.start_totals([Terms::sum(&terms), Terms::norm2(&terms[1..])]).unwrap());
        let mut sums = [Accumulator::new(); 2];
        sums[1].add_slice(&terms);
        merges.push(comm.start_merge(sums).unwrap());
    }
    for sums in Request::wait_all(merges).unwrap() {
        assert_eq!(sums.map(|sum| sum.round::<f64>()), [0.0, 3.5]);
    }
    assert_eq!(Request::wait_all(totals).unwrap(), [[3.5, 3.0]; 3]);
}

#[test]
fn ranks_with_other_lists_are_told() {
    for len in [1, 2] {
        on_grid(&[2], Rule::Ordered, |mut comm| {
            let (sum, norm2) = (Terms::sum(&[1.0_f32]), Terms::norm2(&[1.0]));
            let lists = [&[sum, norm2][..], &[norm2, sum][..len]];
            let error = comm.totals(lists[comm.rank()].to_vec()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Mismatch);
            assert!(error.to_string().contains(&format!("exact totals({len} x f32")), "{error}");
        });
    }
    on_grid(&[2], Rule::Ordered, |mut comm| {
        let error = comm.merge(&mut vec![Accumulator::new(); 1 + comm.rank()]).unwrap_err();
        assert!(error.to_string().contains("merge(2 x accumulator)"), "{error}");
    });
}
