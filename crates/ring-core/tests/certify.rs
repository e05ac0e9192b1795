//! Exact folds, and random trees of partial sums, against big-integer arithmetic.

use fastrand::Rng;
use num_bigint::{BigInt, Sign};
use ring_core::*;

const FLOATS: [Float; 4] = [
    Float { element: Type::F64, fraction_bits: 52 },
    Float { element: Type::F32, fraction_bits: 23 },
    Float { element: Type::F16, fraction_bits: 10 },
    Float { element: Type::BF16, fraction_bits: 7 },
];
/// No multiple of a vector's length.
const COUNT: usize = 203;

#[test]
fn no_decided_sum_is_wrong() {
    for float in FLOATS {
        let top = float.special() - 1;
        let (middle, step) = (top / 2, u64::from(float.fraction_bits) + 1);
        let windows = [
            0..=2,
            0..=top.min(3 * step),
            middle..=top.min(middle + 3 * step),
            top - 2..=top,
            0..=top,
            0..=top + 1,
        ];
        for window in windows {
            let undecided = float.undecided_share(|rng, terms| {
                let mut column = Vec::<u64>::new();
                let (sparse, cancels) = (rng.bool(), rng.u8(..3));
                for _ in 0..terms {
                    let fraction =
                        if sparse { rng.u64(..2) } else { rng.u64(..1 << float.fraction_bits) };
                    let sign = rng.u64(..2) * float.sign();
                    column.push(match rng.usize(..terms) {
                        6.. if sparse => sign,
                        _ => sign | rng.u64(window.clone()) << float.fraction_bits | fraction,
                    });
                }
                // Nothing cancels, or all, or all but a few terms.
                for index in 0..[0, terms / 2, (terms / 2).saturating_sub(1)][usize::from(cancels)]
                {
                    column[terms - 1 - index] = column[index] ^ float.sign();
                }
                rng.shuffle(&mut column);
                column
            });
            assert!(undecided < 0.9, "{undecided} of {} within {window:?}", float.element);
        }
    }
}

#[test]
fn a_tie_is_broken_rightly_or_left_undecided() {
    for float in FLOATS {
        let undecided = float.undecided_share(|rng, terms| {
            let step = u64::from(float.fraction_bits) + 1;
            let exponent = rng.u64(step + 1..float.special());
            let mut column = vec![
                exponent << float.fraction_bits | rng.u64(..2),
                (exponent - step) << float.fraction_bits,
            ];
            column.extend([0; 3].map(|_| rng.u64(..exponent - step) << float.fraction_bits));
            column.iter_mut().for_each(|term| *term |= rng.u64(..2) * float.sign());
            column.resize(terms, 0);
            rng.shuffle(&mut column);
            column
        });
        assert!(undecided < 0.9, "{undecided} of {}", float.element);
    }
}

#[test]
fn sums_that_lose_nothing_are_all_decided() {
    for float in FLOATS {
        let zeros = |rng: &mut Rng, terms| {
            Vec::from_iter((0..terms).map(|_| u64::from(rng.usize(..2 * terms) > 0) * float.sign()))
        };
        // Their sums often need one bit more than the format has, or cancel.
        let great = f64::from(float.fraction_bits + 1).exp2();
        let integers = |rng: &mut Rng, terms| {
            let mut integer = || {
                f64::from(rng.i8(-3..=3))
                    * if float.element != Type::F16 && rng.bool() { great } else { 1.0 }
            };
            Vec::from_iter((0..terms).map(|_| float.bits(integer())))
        };
        let subnormals = |rng: &mut Rng, terms| {
            Vec::from_iter((0..terms).map(|_| rng.u64(..100) | (rng.u64(..2) * float.sign())))
        };
        let shares = [
            float.undecided_share(zeros),
            float.undecided_share(integers),
            float.undecided_share(subnormals),
        ];
        assert_eq!(shares, [0.0; 3], "{}", float.element);
    }
}

#[test]
fn ordinary_sums_are_nearly_all_decided() {
    for (float, decay) in FLOATS.into_iter().flat_map(|float| [(float, 0.0), (float, 40.0)]) {
        let undecided = float.undecided_share(|rng, terms| {
            let mut term = |rank: usize| {
                let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt()
                    * (std::f64::consts::TAU * rng.f64()).cos();
                float.bits(normal * (-decay * rank as f64 / terms as f64).exp())
            };
            Vec::from_iter((0..terms).map(&mut term))
        });
        let most = if float.element == Type::F64 { 0.0 } else { 2e-3 };
        assert!(undecided <= most, "{undecided} of {} that fall by e^-{decay}", float.element);
    }
}

#[test]
fn undecided_elements_are_found_in_order() {
    let complex =
        [Float { element: Type::C64, ..FLOATS[0] }, Float { element: Type::C32, ..FLOATS[1] }];
    for (float, real) in FLOATS.into_iter().chain(complex).zip(FLOATS.iter().cycle()) {
        let (infinity, parts) =
            (real.special() << real.fraction_bits, float.element.bytes() / real.element.bytes());
        let mut reals = vec![infinity | real.sign(); 5001 * parts];
        let expected = [0, 63, 64, 1024, 5000];
        expected.iter().for_each(|index| reals[(index + 1) * parts - 1] |= 1);
        reals[64 * parts] = infinity | 2;
        let (bytes, mut found) = (real.store(reals), vec![7]);
        let mut find = |bytes: &[u8], most| {
            // SAFETY: the bytes are whole elements.
            float.with_host(|host| unsafe {
                host.find_undecided(bytes.as_ptr(), bytes.len(), most, &mut found)
                    .unwrap()
                    .then(|| found.clone())
            })
        };
        assert_eq!([find(&bytes[1..], 5), find(&bytes[1..], 4)], [Some(expected.to_vec()), None]);
        assert_eq!(
            find(&bytes[1..][float.element.bytes()..63 * float.element.bytes()], 0),
            Some(vec![])
        );
    }
}

/// A format, whose values are given as bits. Their vectors follow one byte of padding, so that none is aligned.
#[derive(Clone, Copy)]
struct Float {
    element: Type,
    fraction_bits: u32,
}

impl Float {
    /// Checks sums of `column`s of terms, in trees of each depth to 10 and in one fold.
    fn undecided_share(self, column: impl Fn(&mut Rng, usize) -> Vec<u64>) -> f64 {
        let (mut rng, mut undecided, mut all) = (Rng::with_seed(1), 0, 0);
        for depth in (1..=10).flat_map(|depth| [depth; 4]) {
            let terms = rng.usize(1..=3 * depth * depth);
            let columns = Vec::from_iter((0..COUNT).map(|_| column(&mut rng, terms)));
            let rows = Vec::from_iter(
                (0..terms).map(|rank| self.store(columns.iter().map(|it| it[rank]))),
            );
            let partials = self.partials(&mut rng, &rows, depth - 1);
            let sums =
                self.certify(Forms { takes_partials: true, gives_partials: false }, &partials);
            let folded = self.fold(&rows);
            for ((column, sum), folded) in
                columns.iter().zip(self.load(&sums)).zip(self.load(&folded))
            {
                assert_eq!(folded, self.true_sum(column), "{} of {column:x?}", self.element);
                if sum & !self.sign() > self.special() << self.fraction_bits {
                    undecided += 1;
                } else {
                    assert_eq!(sum, folded, "{} of {column:x?}", self.element);
                }
                all += 1;
            }
        }
        f64::from(undecided) / f64::from(all)
    }

    /// Some vectors of partial sums that add up to the rows, with at most `depth` levels of partial sums below them.
    fn partials(self, rng: &mut Rng, mut rows: &[Vec<u8>], depth: usize) -> Vec<Vec<u8>> {
        let mut partials = Vec::new();
        while !rows.is_empty() {
            let group = rows.split_off(..rng.usize(1..=rows.len())).unwrap();
            let forms = Forms { takes_partials: depth > 0, gives_partials: true };
            partials.push(match depth {
                0 => self.certify(forms, group),
                _ => self.certify(forms, &self.partials(rng, group, depth - 1)),
            });
        }
        partials
    }

    /// In place, where the forms allow it.
    fn certify(self, forms: Forms, rows: &[Vec<u8>]) -> Vec<u8> {
        let (mut operands, mut results) =
            (operands(rows), vec![0; 1 + COUNT * forms.result_bytes(self.element.bytes())]);
        let in_place = forms.takes_partials && forms.gives_partials;
        if in_place {
            results.copy_from_slice(&rows[0]);
        }
        let to = results[1..].as_mut_ptr();
        if in_place {
            operands[0].data = to;
        }
        // SAFETY: every vector has `COUNT` elements.
        self.with_host(|host| unsafe { host.certify(forms, &operands, to, rows[0].len() - 1) })
            .unwrap();
        results
    }

    fn fold(self, rows: &[Vec<u8>]) -> Vec<u8> {
        let mut sums = rows[0].clone();
        let (to, len) = ([sums[1..].as_mut_ptr()], sums.len() - 1);
        // SAFETY: every row is as long as the sums.
        self.with_host(|host| unsafe { host.fold(&operands(rows), &to, len) }).unwrap();
        sums
    }

    fn with_host<T>(self, work: impl FnOnce(&mut Host) -> T) -> T {
        let sum = Reduction::builtin(self.element, Op::Sum).unwrap().under(Rule::Exact).unwrap();
        work(&mut Host::new(Some(&sum), None, &mut Working::default()))
    }

    /// In units of the least subnormal, rounded by hand.
    fn true_sum(self, terms: &[u64]) -> u64 {
        let (unit, infinity) = (1 << self.fraction_bits, self.special() << self.fraction_bits);
        let mut specials = terms.iter().copied().filter(|term| term & infinity == infinity);
        if let Some(first) = specials.next() {
            let is_infinite = first % unit == 0 && specials.all(|other| other == first);
            return if is_infinite { first } else { infinity | (unit / 2) };
        }
        let integer = |&term: &u64| {
            let (exponent, fraction) = ((term & infinity) / unit, term % unit);
            let magnitude =
                BigInt::from(fraction + unit * exponent.min(1)) << exponent.saturating_sub(1);
            if term < self.sign() { magnitude } else { -magnitude }
        };
        let (sign, total) = terms.iter().map(integer).sum::<BigInt>().into_parts();
        let dropped = total.bits().saturating_sub(u64::from(self.fraction_bits) + 1);
        let kept = u64::try_from(&total >> dropped).unwrap();
        let rounds_up = dropped > 0
            && total.bit(dropped - 1)
            && (kept % 2 == 1 || total.trailing_zeros() < Some(dropped - 1));
        let negative = sign == Sign::Minus || terms.iter().all(|&term| term == self.sign());
        (dropped * unit + kept + u64::from(rounds_up)).min(infinity)
            | (u64::from(negative) * self.sign())
    }

    fn sign(self) -> u64 {
        1 << (8 * self.element.bytes() - 1)
    }

    /// The biased exponent of infinities and NaNs.
    fn special(self) -> u64 {
        (self.sign() >> self.fraction_bits) - 1
    }

    fn bits(self, value: f64) -> u64 {
        match self.element {
            Type::F16 => f16::from_f64(value).to_bits().into(),
            Type::BF16 => bf16::from_f64(value).to_bits().into(),
            Type::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn store(self, values: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let bytes = |value: u64| value.to_le_bytes().into_iter().take(self.element.bytes());
        [0].into_iter().chain(values.into_iter().flat_map(bytes)).collect()
    }

    fn load(self, vector: &[u8]) -> impl Iterator<Item = u64> {
        let value = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        vector[1..].chunks(self.element.bytes()).map(value)
    }
}

fn operands(rows: &[Vec<u8>]) -> Vec<Operand> {
    rows.iter().map(|row| Operand { data: row[1..].as_ptr(), merges: 0 }).collect()
}
