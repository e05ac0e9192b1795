//! Exact sums against big-integer arithmetic, on hostile values.

use num_bigint::{BigInt, Sign};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ring_core::*;

/// Every product of two doubles is a whole multiple of 2^-SCALE.
const SCALE: u64 = 2 * 1074;

/// A finite double, times 2^1074.
fn integer(value: f64) -> BigInt {
    let (exponent, fraction) = (value.to_bits() >> 52 & 0x7ff, value.to_bits() % (1 << 52));
    let magnitude = if exponent == 0 {
        fraction.into()
    } else {
        BigInt::from(fraction + (1 << 52)) << (exponent - 1)
    };
    if value.is_sign_negative() { -magnitude } else { magnitude }
}

/// The exact sum of products, written out in decimal and rounded by the standard library's parser.
fn decimal(pairs: &[(f64, f64)]) -> String {
    let kind = |x: f64| if x.is_finite() && x != 0.0 { x.signum() } else { x };
    let kinds = pairs.iter().map(|&(a, b)| kind(a) * kind(b));
    let special: f64 = kinds.clone().filter(|kind| !kind.is_finite()).sum();
    if special != 0.0 {
        return special.to_string();
    }
    let total: BigInt = pairs.iter().map(|&(a, b)| integer(a) * integer(b)).sum();
    if total.sign() == Sign::NoSign
        && !pairs.is_empty()
        && kinds.into_iter().all(f64::is_sign_negative)
    {
        return "-0".into();
    }
    format!("{}e-{SCALE}", total * BigInt::from(5).pow(SCALE as u32))
}

fn rounded(pairs: &[(f64, f64)]) -> (u64, u32) {
    let text = decimal(pairs);
    (text.parse::<f64>().unwrap().to_bits(), text.parse::<f32>().unwrap().to_bits())
}

fn bits(sum: &Accumulator) -> (u64, u32) {
    (sum.round::<f64>().to_bits(), sum.round::<f32>().to_bits())
}

fn alone(terms: impl IntoIterator<Item = f64>) -> Vec<(f64, f64)> {
    terms.into_iter().map(|term| (term, 1.0)).collect()
}

/// Doubles whose exponents lie in one window, often with few bits so that ties and cancellation
/// are common, and in some cases the edges of the range.
fn values(len: impl Strategy<Value = usize>) -> impl Strategy<Value = Vec<f64>> {
    const EDGES: [f64; 9] = [
        0.0,
        f64::MAX,
        f64::MIN_POSITIVE,
        5e-324,
        f32::MAX as f64,
        1e-45,
        1.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let window = (
        select(&[0_u64, 40, 480, 860, 1000, 1130, 1530, 2030]),
        select(&[1_u64, 26, 32, 52, 110, 400, 2046]),
    );
    (len, window, select(&[0, 0, 1, 7, 9]), any::<u64>()).prop_map(
        |(len, (low, width), edges, mut state)| {
            let mut next = move || {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                state ^ state >> 29
            };
            let (mut values, negative) = (Vec::<f64>::new(), next() % 4 == 0);
            for _ in 0..len {
                let fraction =
                    [next() >> 12, 0, 1, (1 << 52) - 1, 1 << 28, next() >> 12][next() as usize % 6];
                let value = match next() % 8 {
                    0 if !values.is_empty() => values[next() as usize % values.len()].abs(),
                    1 if edges > 0 => EDGES[next() as usize % edges],
                    _ if edges == 1 && negative => 0.0,
                    _ => f64::from_bits((low + next() % width).min(2046) << 52 | fraction),
                };
                values.push(if negative || next() % 2 == 0 { -value } else { value });
            }
            values
        },
    )
}

fn fold<T: Element + Real>(rows: &[&[T]]) -> Vec<T> {
    let operands =
        Vec::from_iter(rows.iter().map(|row| Operand { data: row.as_ptr().cast(), merges: 0 }));
    let sum = Reduction::builtin(T::TYPE, Op::Sum).unwrap().under(Rule::Exact).unwrap();
    let (mut sums, mut working) = (rows[0].to_vec(), Working::default());
    let mut host = Host::new(Some(&sum), None, &mut working);
    // SAFETY: every row is as long as the sums.
    unsafe { host.fold(&operands, &[sums.as_mut_ptr().cast()], size_of_val(rows[0])).unwrap() };
    sums
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_fold_rounds_each_true_sum_once(values in values(select(&[1, 2, 3, 4, 8, 33]).prop_map(|rows| rows * 35))) {
        let singles = Vec::from_iter(values.iter().map(|&value| value as f32));
        let sums = (fold(&Vec::from_iter(values.chunks(35))), fold(&Vec::from_iter(singles.chunks(35))));
        for index in 0..35 {
            let column = values[index..].iter().step_by(35).copied();
            prop_assert_eq!(sums.0[index].to_bits(), rounded(&alone(column.clone())).0);
            prop_assert_eq!(sums.1[index].to_bits(), rounded(&alone(column.map(|value| value as f32 as f64))).1);
        }
    }

    #[test]
    fn a_sum_does_not_depend_on_how_it_is_shared(values in values(0..5000_usize), cuts in vec(0..5000_usize, 2)) {
        let [first, second] = [cuts[0].min(cuts[1]), cuts[0].max(cuts[1])].map(|cut| cut.min(values.len()));
        let [mut whole, mut head, mut tail, mut singles] = [Accumulator::new(); 4];
        whole.add_slice(&values);
        tail.add_slice(&values[second..]);
        values[first..second].iter().for_each(|&value| tail.add(value));
        head.add_slice(&values[..first]);
        head.merge(&tail);
        singles.add_slice(&Vec::from_iter(values.iter().map(|&value| value as f32)));

        let expected = rounded(&alone(values.iter().copied()));
        prop_assert_eq!([bits(&whole), bits(&head)], [expected; 2]);
        prop_assert_eq!(bits(&singles), rounded(&alone(values.iter().map(|&value| value as f32 as f64))));
    }

    #[test]
    fn products_are_exact(a in values(0..1200_usize), b in values(Just(1200)), single: bool) {
        let narrow = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| value as f32));
        let [mut straight, mut crossed] = [Accumulator::new(); 2];
        if single {
            straight.add_products(&narrow(&a), &narrow(&b));
            crossed.add_cross_products(&narrow(&a), &narrow(&b));
        } else {
            straight.add_products(&a, &b);
            crossed.add_cross_products(&a, &b);
        }
        let given = |value: &f64| if single { *value as f32 as f64 } else { *value };
        let pairs = Vec::from_iter(a.iter().map(given).zip(b.iter().map(given)));
        let cross = pairs.chunks_exact(2).flat_map(|z| [(z[0].0, z[1].1), (-z[1].0, z[0].1)]);
        prop_assert_eq!(bits(&straight), rounded(&pairs));
        prop_assert_eq!(bits(&crossed), rounded(&Vec::from_iter(cross)));
    }
}

/// Blocks in which every term is as great as can be, but for one whose last bit lies at each depth in turn.
#[test]
fn the_last_bit_of_a_block_counts_at_any_depth() {
    let full = 2.0 - f64::EPSILON;
    for (depth, top) in (0..460).flat_map(|depth| [(depth, 0), (depth, -500)]) {
        let (great, small) = (full * 2_f64.powi(top), full * 2_f64.powi(top - depth));
        let mut terms = vec![great; 2048];
        terms[depth as usize] = small;
        let [mut sum, mut dot] = [Accumulator::new(); 2];
        sum.add_slice(&terms);
        dot.add_products(&terms, &[full; 2048]);
        sum.add_product(great, -2047.0);
        (0..2047).for_each(|_| dot.add_product(great, -full));
        dot.add(-small * full);
        assert_eq!(
            [sum, dot].map(|it| it.round::<f64>()),
            [small, small.mul_add(full, -small * full)],
            "{depth}"
        );
    }
}

/// Two terms make a tie, and others, too small for a sum and its error to hold, decide it or cancel.
#[test]
fn a_tie_is_broken_by_terms_however_small() {
    for (odd, sign, depth) in (0..4).flat_map(|case| {
        (55..1070).step_by(13).map(move |depth| (case % 2, 1 - case / 2 * 2, depth))
    }) {
        let (head, tiny) = (
            1.0 + f64::from(odd) * f64::EPSILON,
            f64::from(sign) * 2_f64.powi(-depth / 2) * 2_f64.powi(-depth / 2),
        );
        for rest in [[tiny, 0.0], [tiny, -tiny], [tiny * 1.5, -tiny]] {
            let terms = [head, f64::EPSILON / 2.0, rest[0], rest[1]];
            let rows = terms.map(|term| [term; 33]);
            let sums = fold(&rows.each_ref().map(|row| &row[..]));
            let expected = rounded(&alone(terms)).0;
            assert!(sums.iter().all(|sum| sum.to_bits() == expected), "{terms:?}");
        }
    }
}

#[test]
fn the_edges_of_the_range() {
    const MAX: f64 = f64::MAX;
    let half_ulp = 2_f64.powi(970);
    for (terms, sum) in [
        (&[MAX, MAX, -MAX][..], MAX),
        (&[MAX, half_ulp], f64::INFINITY),
        (&[MAX, half_ulp, -5e-324], MAX),
        (&[MAX, MAX, f64::NEG_INFINITY], f64::NEG_INFINITY),
        (&[1e300, 5e-324, -1e300], 5e-324),
        (&[1.0, f64::EPSILON / 2.0, 5e-324], 1.0 + f64::EPSILON),
        (&[-0.0, -0.0, -0.0], -0.0),
        (&[-0.0, 1.0, -1.0], 0.0),
    ] {
        let mut accumulator = Accumulator::new();
        accumulator.add_slice(terms);
        let folded = fold(&Vec::from_iter(terms.chunks(1)))[0];
        assert_eq!(
            [accumulator.round::<f64>(), folded].map(f64::to_bits),
            [sum.to_bits(); 2],
            "{terms:?}"
        );
    }
}
