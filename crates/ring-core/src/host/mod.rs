//! The CPU's memory space.

mod aligned;
mod arithmetic;
mod copy;
mod custom;
mod float_mode;
mod kernel;
mod short_float;

use std::ops::Range;
use std::ptr;

use pulp::Arch;
use rayon::ThreadPool;
use rayon::prelude::*;

pub use aligned::AlignedBytes;
pub use copy::{copy_bytes, copy_short, prefetch};
pub use custom::Working;
use float_mode::{Standard, Vector};
use kernel::{KERNELS, Kernels, SHORT_BYTES};

use crate::reduction::Kind;
use crate::{Builtin, Memory, Operand, Patch, Reduction, Result, Type, exact};

/// Ordinary memory, and the CPU's kernels.
pub struct Host<'a> {
    reduction: Option<&'a Reduction<'a>>,
    threads: Option<&'a ThreadPool>,
    working: &'a mut Working,
}

/// The least reading and writing that repays handing it to another thread.
const BYTES_PER_TASK: usize = 128 << 10;

impl<'a> Host<'a> {
    /// The memory space for one call, which has no `reduction` if it only moves data. Long segments
    /// are shared among `threads`. A custom op gets its operands in `working`.
    #[inline]
    pub fn new(
        reduction: Option<&'a Reduction<'a>>,
        threads: Option<&'a ThreadPool>,
        working: &'a mut Working,
    ) -> Self {
        Self { reduction, threads, working }
    }
}

impl Memory for Host<'_> {
    #[inline(always)]
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            match to {
                [only] if self.threads.is_none() => {
                    copy_bytes(ptr::slice_from_raw_parts(from, len), *only)
                }
                _ => copy_to_all(self.threads, from, to, len),
            }
        }
        Ok(())
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { patch.copy(from, to, part) };
        Ok(())
    }

    #[inline(always)]
    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        let reduction = self.reduction.expect("only reductions have schedules that fold");
        // SAFETY: the caller's promises are the ones required.
        unsafe {
            match (KERNELS.get(reduction.index()), len) {
                (Some(kernels), 1..=SHORT_BYTES) => {
                    kernels.fold_short(operands, to, 0..len);
                    Ok(())
                }
                (Some(kernels), _) if self.threads.is_none() => {
                    fold_alone(kernels, operands, to, 0..len);
                    Ok(())
                }
                _ => fold_anything(reduction, operands, to, len, self.threads, self.working),
            }
        }
    }
}

#[inline(never)]
unsafe fn copy_to_all(threads: Option<&ThreadPool>, from: *const u8, to: &[*mut u8], len: usize) {
    // SAFETY: the caller vouches for the pointers, and each run touches only its own bytes.
    unsafe {
        share_out(threads, len, 1 + to.len(), 1, |start, len| {
            let bytes = ptr::slice_from_raw_parts(from.add(start), len);
            to.iter().for_each(|to| copy_bytes(bytes, to.add(start)));
        });
    }
}

#[inline(always)]
unsafe fn fold_anything(
    reduction: &Reduction<'_>,
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    threads: Option<&ThreadPool>,
    working: &mut Working,
) -> Result<()> {
    // SAFETY: the caller's promises are the ones required.
    unsafe {
        match reduction.kind() {
            Kind::Builtin(builtin) => fold_long(builtin, operands, to, len, threads),
            Kind::Custom(op, bytes, arithmetic) => {
                custom::fold((op, bytes, arithmetic), operands, to, len, working)?
            }
        }
    }
    Ok(())
}

#[inline(never)]
unsafe fn fold_alone(kernels: &Kernels, operands: &[Operand], to: &[*mut u8], bytes: Range<usize>) {
    let _mode = Standard::<Vector>::enter();
    // SAFETY: the caller's promise.
    unsafe { kernels.fold(Arch::new(), operands, to, bytes) };
}

#[inline(never)]
unsafe fn fold_long(
    Builtin { element, op, exact }: Builtin,
    operands: &[Operand],
    to: &[*mut u8],
    len: usize,
    threads: Option<&ThreadPool>,
) {
    // SAFETY: as for `copy_to_all`; runs are whole elements.
    unsafe {
        share_out(threads, len, operands.len() + to.len(), element.bytes(), |start, len| {
            let bytes = start..start + len;
            if !exact {
                return fold_alone(&KERNELS[element.index_with(op)], operands, to, bytes);
            }
            let _mode = Standard::<Vector>::enter();
            match element {
                Type::F32 | Type::C32 => exact::fold::fold::<f32>(&Arch::new, operands, to, bytes),
                _ => exact::fold::fold::<f64>(&Arch::new, operands, to, bytes),
            }
        });
    }
}

/// Calls `work(start, len)` on runs of whole `unit`s that make up `len` bytes of each of `streams`.
///
/// # Safety
///
/// `work` must be safe to call from several threads at once, on disjoint runs.
#[inline]
unsafe fn share_out(
    threads: Option<&ThreadPool>,
    len: usize,
    streams: usize,
    unit: usize,
    work: impl Fn(usize, usize),
) {
    match threads {
        Some(threads) if len * streams >= 2 * BYTES_PER_TASK => {
            let (run, work) =
                ((BYTES_PER_TASK / streams).next_multiple_of(64 * unit), &AssertSync(work));
            let task = |index: usize| work.get()(index * run, run.min(len - index * run));
            threads.install(|| (0..len.div_ceil(run)).into_par_iter().for_each(task));
        }
        _ => work(0, len),
    }
}

/// Does arithmetic in the default floating-point mode, whatever the caller's.
#[inline]
pub(crate) fn in_standard_mode<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(work())
    }
    let _mode = Standard::<Vector>::enter();
    apart(work)
}

struct AssertSync<T>(T);

// SAFETY: only `share_out` makes one, and its caller promises this.
unsafe impl<T> Sync for AssertSync<T> {}

impl<T> AssertSync<T> {
    fn get(&self) -> &T {
        &self.0
    }
}
