//! Exact folds and local sums give the CPU's bits.

use std::hash::{DefaultHasher, Hash, Hasher};

use device::{Space, Stream};
use ring_core::{Accumulator, Builtin, LocalSum, Op, Type};

use crate::case::{Case, SEVEN};
use crate::gpu::Gpu;

pub const TYPES: [Type; 6] = [Type::F16, Type::BF16, Type::F32, Type::F64, Type::C32, Type::C64];

/// Where the exponents of some random reals lie.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Values {
    Ordinary,
    /// With two significant bits, so that ties and total cancellation abound.
    Sparse,
    Tiny,
    Huge,
    Finite,
    Special,
    NegativeZeros,
    Zeros,
}
use Values::*;
pub const VALUES: [Values; 8] =
    [Ordinary, Sparse, Tiny, Huge, Finite, Special, NegativeZeros, Zeros];

#[test]
#[ignore = "needs a GPU"]
fn folds_of_hostile_values_at_any_alignment() {
    let mut gpu = Gpu::new();
    let widest = [vec![0], vec![1; 255]].concat();
    for reduction in TYPES.map(exact) {
        for merges in [&[0], &[0, 1][..], &[0, 1, 1], SEVEN, &widest] {
            for (offset, stagger, count) in [(0, 0, 3001), (8, 4, 1025), (3, 1, 17), (4, 0, 1)] {
                let (in_place, targets) = (stagger > 0, merges.len().min(2));
                let placed = Case { offset, stagger, count, in_place, targets, ..Case::PLAIN };
                gpu.check(Case { reduction, merges, ..placed });
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn folds_over_the_whole_range() {
    let mut gpu = Gpu::new();
    for (element, values) in TYPES.into_iter().flat_map(|element| VALUES.map(|it| (element, it))) {
        for merges in [&[0, 1, 1][..], SEVEN] {
            let case = Case { reduction: exact(element), merges, count: 20_011, ..Case::PLAIN };
            let len = case.start(merges.len() + case.targets);
            gpu.check_from(case, bytemuck::cast_slice(&values.words(element, len, 0)));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sums_dots_and_norms_over_the_whole_range() {
    const LEN: usize = 20 << 20;
    let mut gpu = Gpu::new();
    let device = [0; 2].map(|_| gpu.allocate(Space::Device, LEN));
    let unlike = [(Tiny, Huge), (Zeros, Special), (NegativeZeros, Sparse)];
    for element in TYPES {
        for (a, b) in VALUES.map(|values| (values, values)).into_iter().chain(unlike) {
            // Only a long vector gives each thread whole batches.
            let len = LEN / 8 * element.alignment();
            let host = [a.words(element, len, 1), b.words(element, len, 2)];
            device.iter().zip(&host).for_each(|(&to, it)| gpu.write(to, bytemuck::cast_slice(it)));
            for count in [0, 1, 2, 33, len / element.bytes() - 1] {
                for second in [None, Some(0), Some(1)] {
                    let terms = |vectors: [*const u8; 2]| {
                        let vectors = vectors.map(|start| start.wrapping_add(element.bytes()));
                        LocalSum::new(element, count, vectors[0], second.map(|it| vectors[it]))
                    };
                    let on_host = terms([0, 1].map(|it| host[it].as_ptr().cast())).unwrap();
                    let mut expected = Default::default();
                    // SAFETY: the vectors are one element longer.
                    unsafe { on_host.add_to(&mut expected) };
                    let got = add(&mut gpu, terms(device.map(|it| it.cast_const())).unwrap());
                    let name = format!("{count} {element}, {a:?} and {b:?}, by {second:?}");
                    assert_eq!(got.map(essence), expected.map(essence), "{name}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sums_beyond_four_gibibytes() {
    let mut gpu = Gpu::new();
    let count = (1 << 30) + 1001;
    let data = gpu.allocate(Space::Device, 4 * count);
    cuda!(cuMemsetD32_v2(data as _, 3_f32.to_bits(), count));
    gpu.driver.wait_for(gpu.context, Stream::DEFAULT).unwrap();
    gpu.write(data.wrapping_add(4 * (count - 1)), &4_f32.to_ne_bytes());
    let [sum, _] = add(&mut gpu, LocalSum::new(Type::F32, count, data, None).unwrap());
    assert_eq!(sum.round::<f64>(), (3 * count + 1) as f64);
}

pub fn exact(element: Type) -> Option<Builtin> {
    Some(Builtin { element, op: Op::Sum, exact: true })
}

fn add(gpu: &mut Gpu, terms: LocalSum) -> [Accumulator; 2] {
    let mut sums = Default::default();
    // SAFETY: the tests pass memory that they have allocated.
    assert_eq!(unsafe { gpu.device.add_exactly(&terms, &mut sums) }, Ok(true));
    sums
}

/// The rounded bits, and every digit of a sum of finite terms.
fn essence(mut sum: Accumulator) -> (u64, Option<Vec<i64>>) {
    let (digits, kinds) = sum.words().split_at(Accumulator::DIGITS);
    let digits = (kinds[..3] == [0; 3]).then(|| digits.to_vec());
    (sum.round::<f64>().to_bits(), digits)
}

impl Values {
    /// At least `len` bytes of reals.
    pub fn words(self, element: Type, len: usize, seed: u8) -> Vec<u64> {
        let random = |index: usize| {
            let mut hasher = DefaultHasher::new();
            (self, seed, index).hash(&mut hasher);
            hasher.finish()
        };
        let (exponent_bits, fraction_bits) = match element {
            Type::F16 => (5, 10),
            Type::BF16 => (8, 7),
            Type::F32 | Type::C32 => (8, 23),
            _ => (11, 52),
        };
        let word = |index| {
            let shifts = (0..64).step_by(1 + exponent_bits + fraction_bits);
            let real = |shift| {
                self.real(random(64 * index + shift), exponent_bits as _, fraction_bits as _)
                    << shift
            };
            shifts.map(real).sum()
        };
        (0..len.div_ceil(8)).map(word).collect()
    }

    fn real(self, random: u64, exponent_bits: u32, fraction_bits: u32) -> u64 {
        let (special, roll) = ((1_u64 << exponent_bits) - 1, random >> 52);
        let fraction = random >> 1 & ((1 << fraction_bits) - 1);
        let (exponent, fraction) = match self {
            Ordinary => ((special / 2).saturating_sub(roll % 20), fraction),
            Sparse => {
                let step = u64::from(fraction_bits) + 1;
                ((special / 2).saturating_sub(roll % 5 * step), fraction & 1)
            }
            Tiny => (roll % 3, fraction),
            Huge => (special - 1 - roll % 3, fraction),
            Finite => (roll % special, fraction),
            Special => (special - roll % 8, if fraction & 7 == 0 { fraction } else { 0 }),
            NegativeZeros | Zeros => (0, 0),
        };
        let sign = if matches!(self, NegativeZeros) { 1 } else { random & 1 };
        (sign << exponent_bits | exponent) << fraction_bits | fraction
    }
}
