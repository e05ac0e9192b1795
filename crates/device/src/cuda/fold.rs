//! Describes a fold to the kernels of `kernels/fold.cu` and `kernels/exact_fold.cu`.

use std::ffi::CStr;

use ring_core::{Builtin, Op, Operand, Type};

use super::kernel::{Grid, Launch, Source, for_format};

pub(super) const MAX_OPERANDS: usize = 256;
const MAX_TARGETS: usize = 32;

/// The most bytes that one thread takes.
pub(super) const UNIT_BYTES: usize = 16;
const BLOCK_THREADS: usize = 128;
const CACHE_LINE_BYTES: usize = 128;
/// The shared memory that a block gets on any GPU: enough for the deepest tree of any schedule.
const SHARED_BYTES: usize = 48 << 10;

pub(super) type Fold = Launch<Parameters>;

/// As in `fold.cuh`.
#[repr(C)]
pub(super) struct Parameters {
    element: u32,
    op: u32,
    len: usize,
    /// The whole elements that fit a thread's registers.
    unit_bytes: u32,
    /// How far before the vectors the first unit starts, so that stores fill whole cache lines.
    skew: u32,
    operand_count: u32,
    target_count: u32,
    targets: [*mut u8; MAX_TARGETS],
    operands: [*const u8; MAX_OPERANDS],
    merges: [u8; MAX_OPERANDS],
}

impl Fold {
    /// `None` if it is too large for one launch.
    pub fn new(
        reduction: Option<Builtin>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Option<Self> {
        // On a single operand, this changes no bit.
        const COPY: Builtin = Builtin { element: Type::U32, op: Op::BitOr, exact: false };
        const EXACT_FOLDS: [&CStr; 4] =
            [c"exact_fold_f16", c"exact_fold_bf16", c"exact_fold_f32", c"exact_fold_f64"];
        let Builtin { element, op, exact } = reduction.unwrap_or(COPY);
        let kernel = match (element, op) {
            _ if exact => (Source::ExactFold, for_format(element, EXACT_FOLDS)),
            (Type::BF16, Op::Sum) => (Source::Fold, c"sum_bf16"),
            _ => (Source::Fold, c"fold"),
        };
        let size = reduction.map_or(1, |_| element.bytes());
        let unit_bytes = UNIT_BYTES - UNIT_BYTES % size;
        let skew = *to.first()? as usize % CACHE_LINE_BYTES;
        let skew = skew - skew % size;
        let parameters = Parameters {
            element: element as u32,
            op: op as u32,
            len,
            unit_bytes: unit_bytes as u32,
            skew: skew as u32,
            operand_count: operands.len() as u32,
            target_count: to.len() as u32,
            targets: padded(to, |&target| target)?,
            operands: padded(operands, |operand| operand.data)?,
            merges: padded(operands, |operand| operand.merges)?,
        };

        let blocks = (skew + len).div_ceil(BLOCK_THREADS * unit_bytes).try_into().ok()?;
        let shared_bytes = if exact { 0 } else { depth(operands) * BLOCK_THREADS * UNIT_BYTES };
        let grid = Grid { blocks, threads: BLOCK_THREADS as _, shared_bytes };
        (shared_bytes <= SHARED_BYTES).then_some(Self { kernel, grid, parameters })
    }
}

/// The most subtrees that wait for their right halves at once.
fn depth(operands: &[Operand]) -> usize {
    let waiting = operands.iter().scan(0, |subtrees, operand| {
        let before = *subtrees;
        *subtrees = before + 1 - usize::from(operand.merges);
        Some(before)
    });
    waiting.max().unwrap_or(0)
}

/// A field of each item and then defaults, if there is room.
pub(super) fn padded<T, U: Copy + Default, const N: usize>(
    items: &[T],
    field: impl Fn(&T) -> U,
) -> Option<[U; N]> {
    let mut array = [U::default(); N];
    for (slot, item) in array.get_mut(..items.len())?.iter_mut().zip(items) {
        *slot = field(item);
    }
    Some(array)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_number_types_and_ops_alike() {
        let compact = |text: &str| text.replace([' ', '\n', '[', ']'], "");
        let source = compact(include_str!("../../kernels/reduction.cuh"));
        for list in [format!("{{{:?},}}", Type::ALL), format!("{{{:?},}}", Op::ALL)] {
            assert!(source.contains(&compact(&list)), "reduction.cuh lacks {list}");
        }
    }

    #[test]
    fn the_kernels_take_parameters_of_this_size() {
        let declaration = format!("_param_0[{}]", size_of::<Parameters>());
        assert!(Source::Fold.ptx().contains(&declaration));
        assert!(Source::ExactFold.ptx().contains(&declaration));
    }
}
