//! The fold kernel: one pass over any number of operands, in any tree, into any number of targets.
//!
//! It is written once, over arrays as long as a few vector registers, and compiled for each
//! instruction set. Lanes never interact, so the instruction set cannot change a bit.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::Complex;
use pulp::{Arch, Simd, WithSimd};

use super::arithmetic::*;
use super::float_mode::{Standard, Vector};
use crate::{Located, MAX_RANKS, Op, Operand, Type};

/// All that one op on one type takes. Each folds a range of the operands' bytes, under the safety rules
/// of [`Memory::fold`](crate::Memory::fold).
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    /// For at least [`SHORT_BYTES`].
    long: unsafe fn(Arch, &[Operand], &[*mut u8], Range<usize>),
    /// For up to 1, 2, 4 and so on to [`SHORT_BYTES`], on the baseline instruction set.
    short: [Short; 1 + SHORT_BYTES.ilog2() as usize],
}

type Short = unsafe fn(&[Operand], &[*mut u8], Range<usize>);

/// The bytes of each operand that are in registers at once.
const BLOCK_BYTES: usize = 256;
/// For so few, choosing an instruction set would take longer than the arithmetic.
pub(super) const SHORT_BYTES: usize = 64;

/// The most subtrees that can wait for their right halves: each at least doubles the ranks.
pub(super) const MAX_DEPTH: usize = MAX_RANKS.ilog2() as usize;

const PAIRS: usize = Type::ALL.len() * Op::ALL.len();

/// The kernels for each op that suits a type, by [`Type::index_with`].
pub(super) static KERNELS: [Kernels; 1 + PAIRS] = {
    let (mut kernels, mut pair) = ([choose(Type::U8, Op::Sum); 1 + PAIRS], 0);
    while pair < PAIRS {
        let (element, op) = (Type::ALL[pair / Op::ALL.len()], Op::ALL[pair % Op::ALL.len()]);
        if op.suits(element) {
            kernels[element.index_with(op)] = choose(element, op);
        }
        pair += 1;
    }
    kernels
};

impl Kernels {
    /// Takes any range, in the default floating-point mode.
    #[inline(always)]
    pub unsafe fn fold(
        &self,
        arch: Arch,
        operands: &[Operand],
        to: &[*mut u8],
        bytes: Range<usize>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match bytes.end - bytes.start {
                SHORT_BYTES.. => (self.long)(arch, operands, to, bytes),
                1.. => self.fold_short(operands, to, bytes),
                0 => {}
            }
        }
    }

    /// Takes 1 to [`SHORT_BYTES`], in any floating-point mode.
    #[inline(always)]
    pub unsafe fn fold_short(&self, operands: &[Operand], to: &[*mut u8], bytes: Range<usize>) {
        let class = ((2 * (bytes.end - bytes.start - 1)) | 1).ilog2();
        // SAFETY: the caller's promise.
        unsafe { self.short.get_unchecked(class as usize)(operands, to, bytes) }
    }
}

const fn choose(element: Type, op: Op) -> Kernels {
    use Type::*;
    macro_rules! kernel {
        ($op:ty, $element:ty) => {
            kernel!($op, $element, [1 2 4 8 16 32 64])
        };
        ($op:ty, $element:ty, [$($most:literal)*]) => {
            Kernels {
                long: long::<$op, $element, { BLOCK_BYTES / size_of::<$element>() }, { SHORT_BYTES / size_of::<$element>() }>,
                short: [$(short::<$op, $element, { per_end::<$element>($most) }, { ends::<$element>($most) }>),*],
            }
        };
    }
    macro_rules! any_sign {
        ($op:ty) => {
            match element.bytes() {
                1 => kernel!($op, u8),
                2 => kernel!($op, u16),
                4 => kernel!($op, u32),
                _ => kernel!($op, u64),
            }
        };
    }
    macro_rules! extreme {
        ($op:ty) => {
            match element {
                I8 => kernel!($op, i8),
                I16 => kernel!($op, i16),
                I32 => kernel!($op, i32),
                I64 => kernel!($op, i64),
                U8 | U16 | U32 | U64 => any_sign!($op),
                F16 => kernel!($op, f16),
                BF16 => kernel!($op, bf16),
                F32 => kernel!($op, f32),
                F64 => kernel!($op, f64),
                F32I32 => kernel!($op, Located<f32, i32>),
                F64I32 => kernel!($op, Located<f64, i32>),
                I16I32 => kernel!($op, Located<i16, i32>),
                I32I32 => kernel!($op, Located<i32, i32>),
                I64I32 => kernel!($op, Located<i64, i32>),
                F32F32 => kernel!($op, Located<f32, f32>),
                F64F64 => kernel!($op, Located<f64, f64>),
                C32 | C64 => panic!("the op must suit the type"),
            }
        };
    }
    match (op, element) {
        (Op::Sum, F16) => kernel!(Sum, f16),
        (Op::Sum, BF16) => kernel!(Sum, bf16),
        (Op::Sum, F32 | C32) => kernel!(Sum, f32),
        (Op::Sum, F64 | C64) => kernel!(Sum, f64),
        (Op::Sum, _) => any_sign!(Sum),
        (Op::Product, F16) => kernel!(Product, f16),
        (Op::Product, BF16) => kernel!(Product, bf16),
        (Op::Product, F32) => kernel!(Product, f32),
        (Op::Product, F64) => kernel!(Product, f64),
        (Op::Product, C32) => kernel!(Product, Complex<f32>),
        (Op::Product, C64) => kernel!(Product, Complex<f64>),
        (Op::Product, _) => any_sign!(Product),
        (Op::Min | Op::MinLoc, _) => extreme!(Min),
        (Op::Max | Op::MaxLoc, _) => extreme!(Max),
        (Op::LogicalAnd, _) => any_sign!(LogicalAnd),
        (Op::LogicalOr, _) => any_sign!(LogicalOr),
        (Op::LogicalXor, _) => any_sign!(LogicalXor),
        (Op::BitAnd, _) => kernel!(BitAnd, u8),
        (Op::BitOr, _) => kernel!(BitOr, u8),
        (Op::BitXor, _) => kernel!(BitXor, u8),
    }
}

/// How many blocks cover an array of at `most` so many bytes, but more than half as many.
const fn ends<T>(most: usize) -> usize {
    if most < 2 * size_of::<T>() { 1 } else { 2 }
}

/// The elements in each of those.
const fn per_end<T>(most: usize) -> usize {
    if most < size_of::<T>() { 1 } else { (most / size_of::<T>()).div_ceil(2) }
}

/// Takes blocks of `LANES` elements, and then pairs of `FEW`, of which the last may overlap. Never inlined, so
/// that its arithmetic stays inside the caller's floating-point mode.
#[inline(never)]
unsafe fn long<O: Operation<T>, T: Pod, const LANES: usize, const FEW: usize>(
    arch: Arch,
    operands: &[Operand],
    to: &[*mut u8],
    bytes: Range<usize>,
) {
    arch.dispatch(Blocks::<O, T, LANES, FEW>(Fold { operands, to, op: PhantomData }, bytes));
}

/// Takes one pass, with a block of `N` elements at one end or at both. Two may overlap.
#[inline(never)]
unsafe fn short<O: Operation<T>, T: Lane, const N: usize, const ENDS: usize>(
    operands: &[Operand],
    to: &[*mut u8],
    bytes: Range<usize>,
) {
    #[cold]
    #[inline(never)]
    unsafe fn in_standard_mode(
        operands: &[Operand],
        to: &[*mut u8],
        bytes: Range<usize>,
        kernel: Short,
    ) {
        let _mode = Standard::<Vector>::enter();
        // SAFETY: the caller's promise.
        unsafe { kernel(operands, to, bytes) }
    }
    // No load passes this question, and so no arithmetic does.
    if T::HAS_FLOATS && !Standard::<Vector>::is_in_force() {
        // SAFETY: the caller's promise.
        return unsafe { in_standard_mode(operands, to, bytes, short::<O, T, N, ENDS>) };
    }
    let starts = [bytes.start, bytes.end - size_of::<[T; N]>()];
    let fold = Fold::<O, T> { operands, to, op: PhantomData };
    fold.blocks::<N, ENDS>(std::array::from_fn(|end| starts[end]));
}

/// A call of the kernel. Whoever makes one vouches for its pointers.
struct Fold<'a, O, T> {
    operands: &'a [Operand],
    to: &'a [*mut u8],
    op: PhantomData<(O, T)>,
}

/// The same, with the bytes to fold.
struct Blocks<'a, O, T, const LANES: usize, const FEW: usize>(Fold<'a, O, T>, Range<usize>);

impl<O: Operation<T>, T: Pod, const LANES: usize, const FEW: usize> WithSimd
    for Blocks<'_, O, T, LANES, FEW>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (Self(fold, Range { mut start, end }), few) = (self, size_of::<[T; FEW]>());
        // No step leaves less than a short block, unless it leaves nothing.
        let fits = |step: usize, left: usize| left == step || left >= step + few;
        while fits(size_of::<[T; LANES]>(), end - start) {
            fold.blocks::<LANES, 1>([start]);
            start += size_of::<[T; LANES]>();
        }
        while start < end {
            let step = match end - start {
                left if left <= 2 * few => left,
                left if fits(2 * few, left) => 2 * few,
                _ => few,
            };
            fold.blocks::<FEW, 2>([start, start + step - few]);
            start += step;
        }
    }
}

impl<O: Operation<T>, T: Pod> Fold<'_, O, T> {
    /// Folds `N` elements from each of `starts`.
    #[inline(always)]
    fn blocks<const N: usize, const BLOCKS: usize>(&self, starts: [usize; BLOCKS]) {
        let mut stack = [const { MaybeUninit::<[[T; N]; BLOCKS]>::uninit() }; MAX_DEPTH];
        // SAFETY: the blocks lie within the operands, and any bits are a valid `T`.
        let load = |operand: &Operand| unsafe {
            let mut blocks = [[T::zeroed(); N]; BLOCKS];
            for (block, start) in blocks.iter_mut().zip(starts) {
                *block = operand.data.add(start).cast::<[T; N]>().read_unaligned();
            }
            blocks
        };

        // The top of the stack stays in registers, so a chain of additions never leaves them.
        // SAFETY: a tree has a term, and its result has a target.
        let ((first, others), (target, targets)) = unsafe {
            (
                self.operands.split_first().unwrap_unchecked(),
                self.to.split_first().unwrap_unchecked(),
            )
        };
        let (mut top, mut below) = (load(first), 0);
        for operand in others {
            if operand.merges == 0 {
                stack[below].write(top);
                (top, below) = (load(operand), below + 1);
                continue;
            }
            top = Self::apply(top, load(operand));
            for _ in 1..operand.merges {
                below -= 1;
                // SAFETY: every entry under the old `below` has been written.
                top = Self::apply(unsafe { stack[below].assume_init() }, top);
            }
        }

        for lane in top.as_flattened_mut() {
            *lane = O::canonical(*lane);
        }
        let store = |target: &*mut u8| {
            for (block, start) in top.into_iter().zip(starts) {
                // SAFETY: as for `load`. Every operand's blocks have been read, so a target may be one.
                unsafe { target.add(start).cast::<[T; N]>().write_unaligned(block) };
            }
        };
        // Most folds have one target, which then need not pay for an unrolled loop.
        store(target);
        for target in targets {
            store(target);
        }
    }

    #[inline(always)]
    fn apply<const N: usize, const BLOCKS: usize>(
        mut left: [[T; N]; BLOCKS],
        right: [[T; N]; BLOCKS],
    ) -> [[T; N]; BLOCKS] {
        for block in 0..BLOCKS {
            for lane in 0..N {
                left[block][lane] = O::apply(left[block][lane], right[block][lane]);
            }
        }
        left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The portable kernels are what Arm runs. The crate's users test the best ones against the
    /// serial reference.
    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let mut architectures = vec![Arch::new()];
        #[cfg(target_arch = "x86_64")]
        architectures.extend(pulp::x86::V3::try_new().map(Arch::V3));

        // Runs of 0x00, 0x80 and 0xff bytes make zeros of both signs, NaNs and ties common.
        let mut state = 1_u64;
        let mut byte = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            [0, 0, 0x80, 0xff, 0xff, (state >> 40) as u8][(state >> 33) as usize % 6]
        };
        let inputs: [Vec<u8>; 5] = std::array::from_fn(|_| (0..1 << 14).map(|_| byte()).collect());
        let tree = inputs.iter().zip([0, 1, 0, 2, 1]);
        let operands: Vec<_> =
            tree.map(|(input, merges)| Operand { data: input.as_ptr(), merges }).collect();

        for element in Type::ALL {
            for op in Op::ALL.into_iter().filter(|op| op.suits(element)) {
                let run = |arch| {
                    let mut result = vec![0; 1007 * element.bytes()];
                    let to = &[result.as_mut_ptr()];
                    // SAFETY: the inputs are longer than the result.
                    unsafe { choose(element, op).fold(arch, &operands, to, 0..result.len()) };
                    result
                };
                for &arch in &architectures {
                    assert!(run(arch) == run(Arch::Scalar), "{op} of {element} on {arch:?}");
                }
            }
        }
    }
}
