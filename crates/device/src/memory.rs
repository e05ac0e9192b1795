//! A GPU as a memory space.

use std::cell::RefCell;
use std::ops::Range;

use ring_core::{Error, Host, Memory, Operand, Patch, Reduction, Result, Strided, Working};

use crate::{Gpu, Queue};

/// Copies and folds that are queued on a GPU. A [`DeviceLink`](crate::DeviceLink) waits for them.
pub struct DeviceMemory<'a> {
    gpu: &'a RefCell<Gpu>,
    reduction: Option<Reduction<'a>>,
    kernels: bool,
    /// An array that patches may name, though kernels cannot reach it.
    pageable: Range<*const u8>,
    working: Working,
}

/// The operands of a fold that are on the host at once, unless single elements are larger.
const HOST_FOLD_BYTES: usize = 4 << 20;

impl<'a> DeviceMemory<'a> {
    /// The memory space for one call. Unless `kernels` can reach all its buffers, it folds on the host.
    pub fn new(gpu: &'a RefCell<Gpu>, reduction: Option<Reduction<'a>>, kernels: bool) -> Self {
        Self { gpu, reduction, kernels, pageable: Range::default(), working: Working::default() }
    }

    /// For a call that only moves data, with perhaps one of its arrays in `pageable` memory.
    pub fn beside(gpu: &'a RefCell<Gpu>, pageable: Range<*const u8>) -> Self {
        Self { pageable, ..Self::new(gpu, None, false) }
    }

    /// For what no kernel can do: the operands come to the host, and the result goes back.
    unsafe fn fold_on_host(
        &mut self,
        operands: &[Operand],
        to: &[*mut u8],
        len: usize,
    ) -> Result<()> {
        let gpu = &mut *self.gpu.borrow_mut();
        let element = self.reduction.map_or(1, Reduction::element_bytes);
        let batch = len.min((HOST_FOLD_BYTES / operands.len() / element).max(1) * element);
        let copies = gpu.pinned(operands.len() * batch)?;
        let copy_of = |index: usize| copies.data().wrapping_add(index * batch);
        let on_host =
            |(index, operand): (usize, &Operand)| Operand { data: copy_of(index), ..*operand };
        let on_host: Vec<_> = operands.iter().enumerate().map(on_host).collect();

        for start in (0..len).step_by(batch) {
            let len = batch.min(len - start);
            // SAFETY: the caller vouches for operands and targets, `copies` holds a batch of each
            // operand, and the CPU touches it only while the queue is empty.
            unsafe {
                for (index, operand) in operands.iter().enumerate() {
                    gpu.device.copy(
                        Queue::Main,
                        operand.data.wrapping_add(start),
                        copy_of(index),
                        len,
                    )?;
                }
                gpu.drain()?;
                Host::new(self.reduction.as_ref(), None, &mut self.working).fold(
                    &on_host,
                    &[copy_of(0)],
                    len,
                )?;
                for target in to {
                    gpu.device.copy(Queue::Main, copy_of(0), target.wrapping_add(start), len)?;
                }
            }
        }
        gpu.hold_for_queue(copies)
    }
}

impl Memory for DeviceMemory<'_> {
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        let device = &mut self.gpu.borrow_mut().device;
        let source = [Operand { data: from, merges: 0 }];
        // SAFETY: the caller's promise; the link keeps its buffers until the queue has passed this.
        unsafe {
            // A kernel reads once for all targets, but only a plain copy can use the copy engines.
            if self.kernels && to.len() > 1 && device.fold(None, &source, to, len)? {
                return Ok(());
            }
            to.iter().try_for_each(|&target| device.copy(Queue::Main, from, target, len))
        }
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<()> {
        let gpu = &mut *self.gpu.borrow_mut();
        let is_pageable = |array: *const u8, side: &Strided| {
            self.pageable.contains(&array.wrapping_add(side.offset(part.start)))
        };
        // SAFETY: as for `copy`. The halves of a patch use its own offsets, and those of this part in a
        // buffer that holds it. The CPU touches that buffer only while no queued work does.
        let queue = |gpu: &mut Gpu, patch, from, to| match unsafe {
            gpu.device.copy_patch(patch, from, to, part.clone())?
        } {
            true => Ok(()),
            false => Err(Error::Device(
                "its driver cannot load the kernels; CUDA 12.0 is the oldest that can".into(),
            )),
        };
        let (reads_pageable, writes_pageable) =
            (is_pageable(from, &patch.from), is_pageable(to, &patch.to));
        if !reads_pageable && !writes_pageable {
            return queue(gpu, patch, from, to);
        }

        let (packed, in_a_row) = (gpu.pinned(part.len())?, Strided::contiguous(0..patch.bytes()));
        let pack = Patch { from: patch.from.clone(), to: in_a_row.clone() };
        let unpack = Patch { from: in_a_row, to: patch.to.clone() };
        let between = packed.data().wrapping_sub(part.start);
        if reads_pageable {
            // SAFETY: as above.
            unsafe { pack.copy(from, between, part.clone()) };
            queue(gpu, &unpack, between, to)?;
            return gpu.hold_for_queue(packed);
        }
        queue(gpu, &pack, from, between)?;
        gpu.drain()?;
        // SAFETY: as above.
        unsafe { unpack.copy(between, to, part) };
        Ok(())
    }

    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        let kernel = self.reduction.and_then(Reduction::as_builtin).filter(|_| self.kernels);
        // SAFETY: as for `copy`.
        unsafe {
            if kernel.is_some() && self.gpu.borrow_mut().device.fold(kernel, operands, to, len)? {
                return Ok(());
            }
            self.fold_on_host(operands, to, len)
        }
    }
}
