//! The fold kernel gives the CPU's bits.

use device::{Queue, Space, Stream};
use ring_core::{Host, Memory, Op, Operand, Reduction, Type, Working};

use crate::case::{Case, SEVEN, plain};
use crate::gpu::Gpu;

#[test]
#[ignore = "needs a GPU"]
fn every_op_on_every_type() {
    let mut gpu = Gpu::new();
    for reduction in reductions().map(|(element, op)| plain(element, op)) {
        for merges in [&[0], &[0, 1][..], SEVEN] {
            gpu.check(Case { reduction, merges, count: 20_011, ..Case::PLAIN });
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_short_float_meets_hundreds_of_others() {
    let mut gpu = Gpu::new();
    let all: Vec<u16> = (0..=u16::MAX).collect();
    let twice = all.repeat(2);
    let len = size_of_val(&*all);
    let (input, output) = (gpu.allocate(Space::Device, 2 * len), gpu.allocate(Space::Device, len));
    gpu.write(input, bytemuck::cast_slice(&twice));
    for (element, op) in
        reductions().filter(|(element, _)| matches!(element, Type::F16 | Type::BF16))
    {
        for shift in (0..len).step_by(2 * 251) {
            let pair = |data: *const u8| {
                [Operand { data, merges: 0 }, Operand { data: data.wrapping_add(shift), merges: 1 }]
            };
            let (mut expected, mut working) = (vec![0; len], Working::default());
            let reduction = Reduction::builtin(element, op).ok();
            let mut host = Host::new(reduction.as_ref(), None, &mut working);
            // SAFETY: `twice` holds both operands.
            unsafe { host.fold(&pair(twice.as_ptr().cast()), &[expected.as_mut_ptr()], len) }
                .unwrap();
            gpu.fold(plain(element, op), &pair(input), &[output], len);
            assert!(gpu.read(output, len) == expected, "{op} of {element}, {shift} bytes apart");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_alignment_and_short_length() {
    let mut gpu = Gpu::new();
    let one_of_each_size =
        [Type::I8, Type::F16, Type::F32, Type::I16I32, Type::F64, Type::F64I32, Type::C64];
    let with_op = |element| {
        let other = |&(other, op): &_| other == element && op != Op::Sum;
        plain(element, reductions().find(other).unwrap().1)
    };
    let sums = [Type::F16, Type::BF16, Type::F32, Type::C64].map(|element| plain(element, Op::Sum));
    for reduction in one_of_each_size.map(with_op).into_iter().chain(sums).chain([None]) {
        let merges = if reduction.is_some() { &[0, 1, 1][..] } else { &[0] };
        for offset in (0..=17).chain([40, 120, 127]) {
            for stagger in [0, 1, 2, 4, 8] {
                for count in [0, 1, 2, 3, 7, 16, 17, 1025] {
                    gpu.check(Case { reduction, merges, count, offset, stagger, ..Case::PLAIN });
                }
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn any_tree_in_any_memory_in_place_or_not() {
    let mut gpu = Gpu::new();
    let pairwise = (0..256_u32).map(|index| index.trailing_ones() as u8).collect();
    let chain = [vec![0], vec![1; 200]].concat();
    let deepest = [vec![0; 24], vec![24]].concat();
    for merges in &[pairwise, chain, deepest, SEVEN.into(), vec![0, 0, 1, 0, 3]] {
        for reduction in [(Type::F32, Op::Sum), (Type::C32, Op::Product), (Type::I64, Op::Sum)]
            .map(|(element, op)| plain(element, op))
        {
            for (space, in_place) in
                [(Space::Device, false), (Space::Device, true), (Space::Pinned, true)]
            {
                let targets = merges.len().min(32);
                gpu.check(Case {
                    reduction,
                    merges,
                    targets,
                    in_place,
                    space,
                    stagger: 4,
                    ..Case::PLAIN
                });
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn what_is_too_large_is_declined() {
    let mut gpu = Gpu::new();
    let (sum, data) = (plain(Type::F32, Op::Sum), gpu.allocate(Space::Device, 4));
    let tree = |merges: &[&[u8]]| {
        merges.concat().into_iter().map(|merges| Operand { data, merges }).collect::<Vec<_>>()
    };
    for (operands, targets) in
        [(tree(&[&[0], &[1; 256]]), 1), (tree(&[&[0; 200], &[200]]), 1), (tree(&[&[0]]), 33)]
    {
        // SAFETY: every pointer is valid.
        assert_eq!(unsafe { gpu.device.fold(sum, &operands, &vec![data; targets], 4) }, Ok(false));
    }
    assert_eq!(gpu.device.allocate(Space::Device, 1 << 44), Ok(None));
    assert_eq!(gpu.device.mark(Queue::Main).unwrap().number, 0);
}

#[test]
#[ignore = "needs a GPU"]
fn vectors_beyond_four_gibibytes() {
    let mut gpu = Gpu::new();
    let len = (1 << 32) + 1001;
    let data = gpu.allocate(Space::Device, len + 1);
    cuda!(cuMemsetD8_v2(data as _, 3, len + 1));
    gpu.driver.wait_for(gpu.context, Stream::DEFAULT).unwrap();
    gpu.fold(
        plain(Type::U8, Op::Sum),
        &[0, 1].map(|merges| Operand { data, merges }),
        &[data],
        len,
    );
    assert_eq!(gpu.read(data, 2000), [6; 2000]);
    assert_eq!(gpu.read(data.wrapping_add(len - 2000), 2001), [&[6; 2000][..], &[3]].concat());
}

/// Every op on every type that it suits.
fn reductions() -> impl Iterator<Item = (Type, Op)> {
    let pairs = Type::ALL.into_iter().flat_map(|element| Op::ALL.map(|op| (element, op)));
    pairs.filter(|&(element, op)| op.suits(element))
}
