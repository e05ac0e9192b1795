//! What exactness costs: `cargo bench -p ringfold-core`.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd, c64};
use ring_core::*;
use xsum::{Xsum, XsumLarge, XsumSmall};

/// Kinds of input, from the common case to the worst.
const INPUTS: [(&str, i32); 3] = [("normal", 0), ("within 2^±40", 40), ("any exponent", 1000)];

fn main() {
    println!(
        "fold of 64 KiB segments, in ns an element\n{:>16} {:>4} {:>6} {:>7} {:>7} {:>6}",
        "inputs", "type", "terms", "plain", "exact", "ratio"
    );
    for (name, spread) in INPUTS {
        for terms in [3, 4, 8] {
            let rows = Vec::from_iter((0..terms).map(|_| values(8192, spread)));
            folds(name, &rows);
            // Singles have less range.
            let narrow =
                |_| values(16_384, spread.min(120)).iter().map(|&value| value as f32).collect();
            folds::<f32>(name, &Vec::from_iter((0..terms).map(narrow)));
        }
    }
    // The worst case: all but the least term cancel, so every element is summed in fixed point.
    let scaled =
        |exponent| Vec::from_iter(values(8192, 0).iter().map(|it| it * 2_f64.powi(exponent)));
    let mut rows = Vec::from([900, 300, -300, -900].map(scaled));
    for index in 0..3 {
        rows.push(rows[index].iter().map(|value| -value).collect());
    }
    folds("cancelling", &rows);
    partial_sums();

    println!(
        "\nsum of a million doubles, in ns an element\n{:>16} {:>7} {:>7} {:>6} {:>7} {:>9}",
        "inputs", "plain", "exact", "ratio", "xsum", "exact dot"
    );
    for (name, spread) in INPUTS {
        let (terms, others) = (values(1_000_000, spread), values(1_000_000, 0));
        let exactly = |add: &dyn Fn(&mut Accumulator)| {
            let mut sum = Accumulator::new();
            add(&mut sum);
            sum.round::<f64>()
        };
        let peer = || {
            let mut sum = XsumLarge::new();
            sum.add_list(&terms);
            sum.sum()
        };
        // xsum 0.1.6's fast accumulator, which is the one to beat, gets some long sums wrong.
        let mut witness = XsumSmall::new();
        witness.add_list(&terms);
        assert_eq!(exactly(&|sum| sum.add_slice(&terms)), witness.sum());
        let [plain, exact, xsum, dot] = race(
            terms.len(),
            [
                &mut || _ = black_box(plain_sum(black_box(&terms))),
                &mut || _ = black_box(exactly(&|sum| sum.add_slice(&terms))),
                &mut || _ = black_box(peer()),
                &mut || _ = black_box(exactly(&|sum| sum.add_products(&terms, &others))),
            ],
        );
        println!("{name:>16} {plain:7.3} {exact:7.3} {:6.2} {xsum:7.3} {dot:9.3}", exact / plain);
    }

    println!(
        "\ncomplex dot of 8^4 spinors, in ns an element\n{:>16} {:>7} {:>7} {:>6}",
        "field", "plain", "exact", "ratio"
    );
    complex_dot("normal", 0.0);
    complex_dot("falls by e^-40", 10.0);
}

/// The fields fall by a factor of e^`decay` along each axis, as a propagator does.
fn complex_dot(name: &str, decay: f64) {
    const SPINOR: usize = 24;
    let scale = |index: usize| {
        let distance: usize = (0..4).map(|axis| (index / SPINOR) >> (3 * axis) & 7).sum();
        (-decay * distance as f64 / 7.0).exp()
    };
    let field = |()| {
        Vec::from_iter(
            values(SPINOR << 12, 0).iter().zip(0..).map(|(value, index)| value * scale(index)),
        )
    };
    let [a, b] = [(); 2].map(field);
    let dot =
        LocalSum::new(Type::C64, a.len() / 2, a.as_ptr().cast(), Some(b.as_ptr().cast())).unwrap();
    let [plain, exact] = race(
        dot.count,
        [&mut || _ = black_box(plain_complex_dot(black_box(&a), &b)), &mut || {
            let mut sums = [Accumulator::new(); 2];
            // SAFETY: both fields are that long.
            unsafe { dot.add_to(&mut sums) };
            black_box(sums.map(|sum| sum.round::<f64>()));
        }],
    );
    println!("{name:>16} {plain:7.3} {exact:7.3} {:6.2}", exact / plain);
}

fn plain_complex_dot(a: &[f64], b: &[f64]) -> [f64; 2] {
    struct Dot<'a>(&'a [c64], &'a [c64]);
    impl WithSimd for Dot<'_> {
        type Output = c64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> c64 {
            let [a, b] = [self.0, self.1].map(|all| S::as_simd_c64s(all).0.as_chunks::<4>().0);
            let mut sums = [simd.splat_c64s(c64::default()); 4];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..4 {
                    sums[lane] = simd.conj_mul_add_e_c64s(a[lane], b[lane], sums[lane]);
                }
            }
            sums.into_iter().map(|sum| simd.reduce_sum_c64s(sum)).sum()
        }
    }
    bytemuck::cast(Arch::new().dispatch(Dot(bytemuck::cast_slice(a), bytemuck::cast_slice(b))))
}

fn folds<T: Element>(name: &str, rows: &[Vec<T>]) {
    let last = rows.len() - 1;
    let merges =
        |index: usize| if index == last { index.count_ones() } else { index.trailing_ones() } as u8;
    let operand = |(index, row): (usize, &Vec<T>)| Operand {
        data: row.as_ptr().cast(),
        merges: merges(index),
    };
    let operands = &Vec::from_iter(rows.iter().enumerate().map(operand));
    let fold = |rule| {
        let (mut sums, mut working) = (rows[0].clone(), Working::default());
        let sum = Reduction::builtin(T::TYPE, Op::Sum).and_then(|sum| sum.under(rule)).ok();
        move || {
            let (to, len) = ([sums.as_mut_ptr().cast()], size_of_val(&sums[..]));
            // SAFETY: every row is as long as the sums.
            unsafe {
                Host::new(sum.as_ref(), None, &mut working).fold(operands, &to, len).unwrap()
            };
        }
    };
    let [plain, exact] = race(rows[0].len(), [&mut fold(Rule::Ordered), &mut fold(Rule::Exact)]);
    println!(
        "{name:>16} {:>4} {:>6} {plain:7.3} {exact:7.3} {:6.2}",
        T::TYPE,
        rows.len(),
        exact / plain
    );
}

/// Each step of an exact sum of doubles among nodes, over a plain fold of as many elements.
fn partial_sums() {
    const TERMS: usize = 8;
    const LEN: usize = 8192;
    let rows = Vec::from_iter((0..TERMS).map(|_| values(LEN, 1000)));
    let operands = |rows: &[Vec<f64>]| {
        let operand = |(index, row): (usize, &Vec<f64>)| Operand {
            data: row.as_ptr().cast(),
            merges: (index > 0).into(),
        };
        Vec::from_iter(rows.iter().enumerate().map(operand))
    };
    let sum = Reduction::builtin(Type::F64, Op::Sum).ok();
    let add = |forms: Option<Forms>, operands: &[Operand], to: &mut [f64]| {
        let (working, to) = (&mut Working::default(), to.as_mut_ptr().cast());
        let mut host = Host::new(sum.as_ref(), None, working);
        // SAFETY: every row has as many elements in its form, and there is room for either.
        unsafe {
            match forms {
                Some(forms) => host.certify(forms, operands, to, LEN * forms.operand_bytes(8)),
                None => host.fold(operands, &[to], LEN * 8),
            }
        }
        .unwrap()
    };
    let forms = |takes_partials, gives_partials| Some(Forms { takes_partials, gives_partials });
    let (terms, mut partials) = (operands(&rows), vec![vec![0.0; 2 * LEN]; TERMS]);
    (0..TERMS).for_each(|index| add(forms(false, true), &terms[index..], &mut partials[index]));
    let contender = |forms, operands: Vec<Operand>| {
        let mut sums = vec![0.0; 2 * LEN];
        move || add(forms, &operands, &mut sums)
    };
    let [plain, times @ ..] = race(
        LEN,
        [
            &mut contender(None, terms.clone()),
            &mut contender(forms(false, true), terms.clone()),
            &mut contender(forms(true, true), operands(&partials)),
            &mut contender(forms(true, false), operands(&partials)),
        ],
    );
    println!("\npartial sums of {TERMS} doubles of any exponent, over a plain fold");
    for (name, time) in
        ["terms to a partial sum", "partial sums to another", "partial sums to the result"]
            .iter()
            .zip(times)
    {
        println!("{name:>28} {:6.2}", time / plain);
    }
}

/// The median time of each contender for one of `len` elements. They take turns.
fn race<const N: usize>(len: usize, mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..41 {
        for (run, times) in contenders.iter_mut().zip(&mut times) {
            run();
            let start = Instant::now();
            run();
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| times.select_nth_unstable(20).1.as_nanos() as f64 / len as f64)
}

fn plain_sum(terms: &[f64]) -> f64 {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            let (rows, rest) = terms.as_chunks::<64>();
            let mut sums = [0.0; 64];
            for row in rows {
                for lane in 0..64 {
                    sums[lane] += row[lane];
                }
            }
            sums.iter().chain(rest).sum()
        },
    )
}

/// Normally distributed values, each scaled by a power of two within `spread`.
fn values(len: usize, spread: i32) -> Vec<f64> {
    let normal = || {
        (-2.0 * (1.0 - fastrand::f64()).ln()).sqrt()
            * (std::f64::consts::TAU * fastrand::f64()).cos()
    };
    (0..len).map(|_| normal() * 2_f64.powi(fastrand::i32(-spread..=spread))).collect()
}
