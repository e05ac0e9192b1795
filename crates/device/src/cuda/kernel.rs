//! Loads and launches the kernels of `kernels/fold.cu`.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::sys::{CUfunction, CUstream};
use ring_core::{Op, Operand, Result, Type};

use super::context::Current;
use super::library::cuda;
use crate::Context;

const PTX: &str = concat!(include_str!("../../kernels/fold.ptx"), "\0");

const MAX_OPERANDS: usize = 256;
const MAX_TARGETS: usize = 32;

/// The most bytes that one thread takes.
const UNIT_BYTES: usize = 16;
const BLOCK_THREADS: usize = 128;
const CACHE_LINE_BYTES: usize = 128;
/// The shared memory that a block gets on any GPU: enough for the deepest tree of any schedule.
const SHARED_BYTES: usize = 48 << 10;

/// The kernels in one context.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    fold: CUfunction,
    sum_bf16: CUfunction,
}

// SAFETY: the driver's handles work on any thread on which their context is current.
unsafe impl Send for Kernels {}

impl Kernels {
    /// Loads them if no rank has done so in this context. They go when it does.
    pub fn of(_: &Current, context: Context) -> Option<Self> {
        static LOADED: Mutex<BTreeMap<u64, Kernels>> = Mutex::new(BTreeMap::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        match loaded.get(&context.id) {
            Some(&kernels) => Some(kernels),
            None => Self::load().inspect(|&kernels| _ = loaded.insert(context.id, kernels)),
        }
    }

    fn load() -> Option<Self> {
        // SAFETY: it stores a handle, and the text ends in a zero.
        let module = unsafe { cuda!(cuModuleLoadData(_, PTX.as_ptr().cast())) }.ok()?;
        // SAFETY: likewise.
        let kernel =
            |name: &CStr| unsafe { cuda!(cuModuleGetFunction(_, module, name.as_ptr())) }.ok();
        Some(Self { fold: kernel(c"fold")?, sum_bf16: kernel(c"sum_bf16")? })
    }
}

/// One launch.
pub(super) struct Fold {
    blocks: i32,
    shared_bytes: usize,
    parameters: Parameters,
}

/// As in `fold.cu`.
#[repr(C)]
struct Parameters {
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
        reduction: Option<(Type, Op)>,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Option<Self> {
        // On a single operand, this changes no bit.
        let (element, op) = reduction.unwrap_or((Type::U32, Op::BitOr));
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
        let shared_bytes = depth(operands) * BLOCK_THREADS * UNIT_BYTES;
        (shared_bytes <= SHARED_BYTES).then_some(Self { blocks, shared_bytes, parameters })
    }

    /// # Safety
    ///
    /// As for [`Device::fold`](crate::Device::fold). The kernels and the stream must be of the current context.
    pub unsafe fn launch(&self, kernels: &Kernels, stream: CUstream) -> Result<()> {
        let is_bf16_sum =
            (self.parameters.element, self.parameters.op) == (Type::BF16 as _, Op::Sum as _);
        let kernel = if is_bf16_sum { kernels.sum_bf16 } else { kernels.fold };
        let (blocks, threads, shared) =
            (self.blocks as _, BLOCK_THREADS as _, self.shared_bytes as _);
        let mut arguments = [(&raw const self.parameters).cast_mut().cast()];
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the driver copies the parameters, and the caller vouches for what they point to.
        Ok(unsafe {
            cuda!(cuLaunchKernel(
                kernel, blocks, 1, 1, threads, 1, 1, shared, stream, arguments, extra
            ))
        }?)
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
fn padded<T, U: Copy + Default, const N: usize>(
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
        assert!(PTX.contains(&format!("fold_param_0[{}]", size_of::<Parameters>())));
    }
}
