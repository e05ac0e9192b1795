//! The caller's floating-point mode changes no bit, and is left as it was.

use std::arch::asm;

use ringfold::{Accumulator, Op, Reduction, Rule, Type};

use crate::support::{assert_bits, on_grid, problem};

/// Control bits of MXCSR: flush subnormal results and operands, round down, round towards zero.
#[cfg(target_arch = "x86_64")]
const MODES: [u64; 3] = [0x8040, 0x2000, 0x6000];

/// The same bits of FPCR.
#[cfg(target_arch = "aarch64")]
const MODES: [u64; 3] = [1 << 24, 2 << 22, 3 << 22];

/// Inverts bits of this thread's control register, and returns what it held.
fn toggle(bits: u64) -> u64 {
    let mut held = 0_u64;
    // SAFETY: the bits are valid ones, and the test does no arithmetic of its own while they are set.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            asm!("stmxcsr [{}]", in(reg) &raw mut held);
            asm!("ldmxcsr [{}]", in(reg) &(held ^ bits));
        }
        #[cfg(target_arch = "aarch64")]
        {
            asm!("mrs {}, fpcr", inout(reg) held);
            asm!("msr fpcr, {}", in(reg) held ^ bits);
        }
    }
    held
}

fn with_one_rank_in(mode: u64, element: Type, op: Op, rule: Rule, count: usize) {
    let problem = problem(element, op, rule, &[3], count);
    let expected = problem.result(0..count);
    on_grid(&[3], rule, |mut communicator| {
        let mut data = problem.input(communicator.rank());
        let mode = if communicator.rank() == 1 { mode } else { 0 };
        toggle(mode);
        let outcome = communicator.all_reduce(
            ringfold::InPlace,
            &mut data,
            Reduction::builtin(element, op).unwrap(),
        );
        let after = toggle(mode);
        outcome.unwrap();
        assert_eq!(after & (MODES[0] | MODES[2]), mode);
        assert_bits(&data, &expected);
    });
}

#[test]
fn flushing_and_directed_rounding_are_ignored() {
    let kernels = [
        (Type::F64, Op::Sum, Rule::Ordered),
        (Type::F32, Op::Sum, Rule::Relay),
        (Type::F32, Op::Sum, Rule::Exact),
        (Type::C64, Op::Sum, Rule::Exact),
        (Type::C64, Op::Product, Rule::Ordered),
        (Type::F32, Op::Min, Rule::Ordered),
        (Type::F64I32, Op::MaxLoc, Rule::Ordered),
    ];
    for mode in MODES {
        for (element, op, rule) in kernels {
            for count in [1, 2, 5, 100, 50_000] {
                with_one_rank_in(mode, element, op, rule, count);
            }
        }
    }
}

#[test]
fn exact_totals_ignore_them_too() {
    // Subnormal terms with a subnormal sum, and products that need rounding.
    let (small, large) = (vec![f32::from_bits(3); 1001], vec![1.1e30_f32; 1001]);
    let totals = |mode| {
        on_grid(&[3], Rule::Ordered, |mut comm| {
            let (mode, mut own) = (if comm.rank() == 1 { mode } else { 0 }, Accumulator::new());
            toggle(mode);
            own.add(f64::from_bits(1));
            own.add_product(f64::from_bits(5), 0.5);
            let singles = [comm.sum(&small), comm.dot(&small, &large), comm.norm2(&[3e-22_f32])];
            let double = own.round::<f64>();
            assert_eq!(toggle(mode) & (MODES[0] | MODES[2]), mode);
            (singles.map(|total| total.unwrap().to_bits()), double.to_bits())
        })
    };
    let expected = totals(0);
    assert_eq!((expected[0].0[0], expected[0].1), (3 * 3 * 1001, 4));
    for mode in MODES {
        assert_eq!(totals(mode), expected, "mode {mode:#x}");
    }
}
