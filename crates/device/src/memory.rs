//! A GPU as a memory space.

use std::cell::RefCell;

use ring_core::{AlignedBytes, Host, Memory, Operand, Reduction, Result};

use crate::{Gpu, Queue};

/// Copies and folds that are queued on a GPU. A [`DeviceLink`](crate::DeviceLink) waits for them.
pub struct DeviceMemory<'a> {
    gpu: &'a RefCell<Gpu>,
    reduction: Option<Reduction<'a>>,
    kernels: bool,
    working: AlignedBytes,
}

/// The operands of a fold that are on the host at once, unless single elements are larger.
const HOST_FOLD_BYTES: usize = 4 << 20;

impl<'a> DeviceMemory<'a> {
    /// The memory space for one call. Unless `kernels` can reach all its buffers, it folds on the host.
    pub fn new(gpu: &'a RefCell<Gpu>, reduction: Option<Reduction<'a>>, kernels: bool) -> Self {
        Self { gpu, reduction, kernels, working: AlignedBytes::default() }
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
                Host::new(self.reduction, None, &mut self.working).fold(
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
