//! The CPU's memory space.

mod aligned;
mod arithmetic;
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
use float_mode::{Standard, Vector};

use crate::reduction::Kind;
use crate::{Builtin, Memory, Operand, Patch, Reduction, Result, Type, exact};

/// Ordinary memory, and the CPU's kernels.
pub struct Host<'a> {
    reduction: Option<Reduction<'a>>,
    threads: Option<&'a ThreadPool>,
    working: &'a mut AlignedBytes,
}

/// The least reading and writing that repays handing it to another thread.
const BYTES_PER_TASK: usize = 128 << 10;

impl<'a> Host<'a> {
    /// The memory space for one call, which has no `reduction` if it only moves data. Long segments
    /// are shared among `threads`. A custom op gets its operands in `working`.
    #[inline]
    pub fn new(
        reduction: Option<Reduction<'a>>,
        threads: Option<&'a ThreadPool>,
        working: &'a mut AlignedBytes,
    ) -> Self {
        Self { reduction, threads, working }
    }

    /// Calls `work(start, len)` on runs of whole `unit`s that make up `len` bytes of each of `streams`.
    ///
    /// # Safety
    ///
    /// `work` must be safe to call from several threads at once, on disjoint runs.
    #[inline]
    unsafe fn share_out(
        &self,
        len: usize,
        streams: usize,
        unit: usize,
        work: impl Fn(usize, usize),
    ) {
        match self.threads {
            Some(threads) if len * streams >= 2 * BYTES_PER_TASK => {
                let (run, work) =
                    ((BYTES_PER_TASK / streams).next_multiple_of(64 * unit), &AssertSync(work));
                let task = |index: usize| work.get()(index * run, run.min(len - index * run));
                threads.install(|| (0..len.div_ceil(run)).into_par_iter().for_each(task));
            }
            _ => work(0, len),
        }
    }
}

impl Memory for Host<'_> {
    #[inline]
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        // SAFETY: the caller vouches for the pointers, and each run touches only its own bytes.
        unsafe {
            self.share_out(len, 1 + to.len(), 1, |start, len| {
                for target in to {
                    ptr::copy_nonoverlapping(from.add(start), target.add(start), len);
                }
            });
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

    #[inline]
    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        match self.reduction.expect("only reductions have schedules that fold").0 {
            Kind::Builtin(Builtin { element, op, exact }) => {
                let kernel = match element {
                    _ if !exact => kernel::select(element, op),
                    Type::F32 | Type::C32 => exact::fold::fold::<f32>,
                    _ => exact::fold::fold::<f64>,
                };
                // SAFETY: as for `copy`; runs are whole elements.
                unsafe {
                    self.share_out(
                        len,
                        operands.len() + to.len(),
                        element.bytes(),
                        |start, len| {
                            let _mode = Standard::<Vector>::enter();
                            kernel(&Arch::new, operands, to, start..start + len);
                        },
                    );
                }
                Ok(())
            }
            // SAFETY: the caller's promises are the ones required.
            Kind::Custom(op, bytes, arithmetic) => unsafe {
                custom::fold((op, bytes, arithmetic), operands, to, len, self.working)
            },
        }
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
