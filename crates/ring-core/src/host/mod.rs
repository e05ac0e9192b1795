//! The CPU's memory space.

mod aligned;
mod arithmetic;
mod copy;
mod custom;
mod float_mode;
mod kernel;
mod short_float;
mod stores;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, slice};

use pulp::Arch;
use rayon::ThreadPool;
use rayon::prelude::*;

pub use aligned::AlignedBytes;
pub use copy::{LINE_BYTES, copy_bytes, copy_short, prefetch, stream_bytes};
pub use custom::Working;
use float_mode::{Standard, Vector};
use kernel::{KERNELS, Kernels, SHORT_BYTES};
pub(crate) use short_float::ShortFloat;
pub use stores::Stores;

use crate::exact::{self, with_format};
use crate::reduction::Kind;
use crate::{Builtin, Certify, Forms, Memory, Operand, Patch, Reduction, Result, Type};

/// Ordinary memory, and the CPU's kernels.
pub struct Host<'a> {
    reduction: Option<&'a Reduction<'a>>,
    threads: Option<&'a ThreadPool>,
    working: &'a mut Working,
    /// Copies to these bytes may be streamed.
    vast: Option<(Range<*mut u8>, &'a mut VastStores)>,
}

/// What is known of copies to an output that is longer than caches hold.
pub type VastStores = Stores<1, { 4 << 20 }>;

const ANYWHERE: Range<*mut u8> = ptr::null_mut()..ptr::without_provenance_mut(usize::MAX);
/// The least reading and writing that repays handing it to another thread.
const BYTES_PER_TASK: usize = 128 << 10;
/// The shortest fold that repays an extra pass to align it.
const ALIGNED_BYTES: usize = 2 << 10;

impl<'a> Host<'a> {
    /// The memory space for one call, which has no `reduction` if it only moves data. Long segments
    /// are shared among `threads`. A custom op gets its operands in `working`.
    #[inline]
    pub fn new(
        reduction: Option<&'a Reduction<'a>>,
        threads: Option<&'a ThreadPool>,
        working: &'a mut Working,
    ) -> Self {
        Self { reduction, threads, working, vast: None }
    }

    /// The same, for a call that writes more of these bytes than caches hold, if there are any.
    #[inline]
    pub fn with_vast_output(self, bytes: Range<*mut u8>, stores: &'a mut VastStores) -> Self {
        Self { vast: (!bytes.is_empty()).then_some((bytes, stores)), ..self }
    }

    fn summed_type(&self) -> Type {
        let sum = self.reduction.and_then(|reduction| reduction.as_builtin());
        sum.expect("only exact sums have schedules that certify").element
    }

    #[inline(never)]
    unsafe fn copy_anyhow(&mut self, from: *const u8, to: &[*mut u8], len: usize) {
        let vast = self.vast.as_mut().filter(|(bytes, _)| to.iter().any(|to| bytes.contains(to)));
        // SAFETY: the caller vouches for the pointers.
        let copy = |streamed| unsafe { copy_to_all(self.threads, (from, len), to, streamed) };
        let Some((bytes, stores)) = vast else { return copy(Range::default()) };
        let attempt = stores.begin(len);
        copy(if attempt.streams { bytes.clone() } else { Range::default() });
        stores.end(attempt, len);
    }
}

impl Memory for Host<'_> {
    #[inline(always)]
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            match to {
                [only] if self.threads.is_none() && self.vast.is_none() => {
                    copy_bytes(ptr::slice_from_raw_parts(from, len), *only)
                }
                _ => self.copy_anyhow(from, to, len),
            }
        }
        Ok(())
    }

    unsafe fn stream(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { copy_to_all(self.threads, (from, len), to, ANYWHERE) };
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
                    fold_alone((kernels, reduction.element_bytes()), operands, to, 0..len);
                    Ok(())
                }
                _ => fold_anything(reduction, operands, to, len, self.threads, self.working),
            }
        }
    }
}

impl Certify for Host<'_> {
    unsafe fn certify(
        &mut self,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        with_format!(self.summed_type(), |T| {
            let unit = forms.operand_bytes(size_of::<T>());
            // SAFETY: the caller vouches for the pointers, and each run touches only its own reals.
            unsafe {
                share_out(self.threads, len, operands.len() + 1, unit, |start, len| {
                    let (_mode, reals) =
                        (Standard::<Vector>::enter(), start / unit..(start + len) / unit);
                    exact::certify::certify::<T>(Arch::new(), forms, operands, to, reals);
                })
            }
        });
        Ok(())
    }

    unsafe fn find_undecided(
        &mut self,
        sums: *const u8,
        len: usize,
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<bool> {
        let element = self.summed_type();
        // SAFETY: the caller's promise.
        let sums = if len == 0 { &[] } else { unsafe { slice::from_raw_parts(sums, len) } };
        Ok(with_format!(element, |T| exact::certify::find_undecided::<T>(
            sums,
            element.bytes(),
            most,
            found
        )))
    }
}

/// It streams to the targets that lie in `streamed`.
#[inline(never)]
unsafe fn copy_to_all(
    threads: Option<&ThreadPool>,
    (from, len): (*const u8, usize),
    to: &[*mut u8],
    streamed: Range<*mut u8>,
) {
    // SAFETY: the caller vouches for the pointers, and each run touches only its own bytes.
    unsafe {
        share_out(threads, len, 1 + to.len(), 1, |start, len| {
            let bytes = ptr::slice_from_raw_parts(from.add(start), len);
            for to in to {
                let copy = if streamed.contains(to) { stream_bytes } else { copy_bytes };
                copy(bytes, to.add(start));
            }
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

#[inline(always)]
unsafe fn fold_alone(
    kernels: (&Kernels, usize),
    operands: &[Operand],
    to: &[*mut u8],
    bytes: Range<usize>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match (operands, to) {
            _ if bytes.end - bytes.start < ALIGNED_BYTES => {
                fold_in_standard_mode(kernels.0, operands, to, bytes)
            }
            ([only], &[target]) if only.data == target => canonicalize(kernels, target, bytes),
            _ => fold_aligned(kernels, operands, to, bytes),
        }
    }
}

#[inline(always)]
unsafe fn fold_in_standard_mode(
    kernels: &Kernels,
    operands: &[Operand],
    to: &[*mut u8],
    bytes: Range<usize>,
) {
    let _mode = Standard::<Vector>::enter();
    // SAFETY: the caller's promise.
    unsafe { kernels.fold(Arch::new(), operands, to, bytes) };
}

/// Operands mostly start where the target does in a cache line. Then no vector need straddle two lines.
#[inline(never)]
unsafe fn fold_aligned(
    (kernels, element_bytes): (&Kernels, usize),
    operands: &[Operand],
    to: &[*mut u8],
    mut bytes: Range<usize>,
) {
    let head = to[0].wrapping_add(bytes.start).addr().wrapping_neg() % SHORT_BYTES;
    // SAFETY: the caller's promise, and the head is whole elements.
    unsafe {
        if head > 0 && head.is_multiple_of(element_bytes) {
            kernels.fold_short(operands, to, bytes.start..bytes.start + head);
            bytes.start += head;
        }
        fold_in_standard_mode(kernels, operands, to, bytes);
    }
}

/// The fold of one operand onto itself. That seldom changes a byte, and writing any would take its line away
/// from the cores that have read it.
#[inline(never)]
unsafe fn canonicalize(
    (kernels, element_bytes): (&Kernels, usize),
    data: *mut u8,
    bytes: Range<usize>,
) {
    let mut room = [MaybeUninit::<u8>::uninit(); 4 << 10];
    let (copy, batch) =
        (room.as_mut_ptr().cast::<u8>(), room.len() / element_bytes * element_bytes);
    for start in bytes.clone().step_by(batch) {
        let len = batch.min(bytes.end - start);
        // SAFETY: the caller vouches for the data, and the kernel fills that much of the room.
        unsafe {
            let part = data.add(start);
            fold_in_standard_mode(kernels, &[Operand { data: part, merges: 0 }], &[copy], 0..len);
            if slice::from_raw_parts(part, len) != slice::from_raw_parts(copy, len) {
                part.copy_from_nonoverlapping(copy, len);
            }
        }
    }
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
                return fold_alone(
                    (&KERNELS[element.index_with(op)], element.bytes()),
                    operands,
                    to,
                    bytes,
                );
            }
            let _mode = Standard::<Vector>::enter();
            with_format!(element, |T| exact::fold::fold::<T>(Arch::new(), operands, to, bytes))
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
