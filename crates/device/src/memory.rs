//! A GPU as a memory space.

use std::cell::RefCell;
use std::ops::Range;
use std::ptr;

use ring_core::{
    Builtin, Certify, Forms, Host, Layout, Memory, Operand, PACKET_BYTES, Packed, Patch, Reduction,
    Result, Type, Working,
};

use crate::packing::{Way, by_kernels};
use crate::{Gpu, Queue};

/// Copies and folds that are queued on a GPU. A [`DeviceLink`](crate::DeviceLink) waits for them.
pub struct DeviceMemory<'a> {
    gpu: &'a RefCell<Gpu>,
    reduction: Option<Reduction<'a>>,
    kernels: bool,
    /// Whether copies within the GPU go by way of the host.
    detours: bool,
    working: Working,
}

/// The operands of a fold that are on the host at once, unless single elements are larger.
const HOST_FOLD_BYTES: usize = 4 << 20;

impl<'a> DeviceMemory<'a> {
    /// The memory space for one call. Unless `kernels` can reach all its buffers, it folds on the host.
    pub fn new(gpu: &'a RefCell<Gpu>, reduction: Option<Reduction<'a>>, kernels: bool) -> Self {
        Self { gpu, reduction, kernels, detours: false, working: Working::default() }
    }

    /// The same for a rank that [`detours`](crate::Neighbourhood::detours) or not.
    pub fn with_detours(self, detours: bool) -> Self {
        Self { detours, ..self }
    }

    /// The reduction, if kernels may do it.
    fn kernel(&self) -> Option<Builtin> {
        self.reduction.and_then(Reduction::as_builtin).filter(|_| self.kernels)
    }

    /// Does what [`Certify::find_undecided`] does, if a kernel can.
    unsafe fn search(
        &self,
        element: Type,
        (sums, len): (*const u8, usize),
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<Option<bool>> {
        let (gpu, room) = (&mut *self.gpu.borrow_mut(), most.min(len / element.bytes()));
        let lease = gpu.pinned(room * size_of::<usize>())?;
        let list = ptr::slice_from_raw_parts_mut(lease.data().cast::<usize>(), room);
        // SAFETY: the caller vouches for the sums, and the list is pinned.
        let count = unsafe { gpu.device.find_undecided(element, sums, len, list) }?;
        if let Some(count) = count.filter(|&count| count <= room) {
            // SAFETY: the kernel has ended, and has written that many.
            let read = |place| unsafe { list.cast::<usize>().add(place).read_unaligned() };
            found.extend((0..count).map(read));
            found.sort_unstable();
        }
        Ok(count.map(|count| count <= room))
    }

    /// Packs or unpacks. The executor keeps a packet's bytes on the host.
    unsafe fn convert(&self, way: Way, packed: Packed<'_>, run: *mut u8) -> Result<()> {
        let (gpu, (layout, base, part)) = (&mut *self.gpu.borrow_mut(), packed.clone());
        let (len, may_be_on_host) = (part.len(), way == Way::Pack && part.len() <= PACKET_BYTES);
        // SAFETY: the caller's promise.
        unsafe {
            if self.kernels && !may_be_on_host && by_kernels(&mut *gpu.device, way, packed, run)? {
                return Ok(());
            }
            let (from, to) = way.order((Some(layout), base, part), (None, run, 0..len));
            gpu.relay(from, to)?;
        }
        if may_be_on_host { gpu.drain() } else { Ok(()) }
    }

    fn element_bytes(&self) -> usize {
        self.reduction.map_or(1, Reduction::element_bytes)
    }

    /// For what no kernel can do: `len` bytes of the operands come to the host in batches, and the results of `work` go
    /// back. An element takes the first of two sizes in an operand, and the second in a target.
    unsafe fn on_host(
        &mut self,
        (operands, to, len): (&[Operand], &[*mut u8], usize),
        [taken, given]: [usize; 2],
        mut work: impl FnMut(&mut Host, &[Operand], *mut u8, usize) -> Result<()>,
    ) -> Result<()> {
        let (gpu, count) = (&mut *self.gpu.borrow_mut(), len / taken);
        let batch = count.min(HOST_FOLD_BYTES / (operands.len() * taken + given)).max(1);
        let copies = gpu.pinned(batch * (operands.len() * taken + given))?;
        let copy_of = |index: usize| copies.data().wrapping_add(index * batch * taken);
        let driver = gpu.driver;
        let is_on_host = |address: *const u8| driver.locate(address).on_device().is_none();
        let mut on_host = operands.to_vec();
        let (results, mut host) =
            (copy_of(operands.len()), Host::new(self.reduction.as_ref(), None, &mut self.working));

        for first in (0..count).step_by(batch) {
            let count = batch.min(count - first);
            // SAFETY: the caller vouches for operands and targets, `copies` holds a batch of each
            // operand and of the results, and the CPU touches it only while the queue is empty.
            unsafe {
                for (index, operand) in operands.iter().enumerate() {
                    let from = operand.data.wrapping_add(first * taken);
                    on_host[index].data = if is_on_host(from) { from } else { copy_of(index) };
                    if on_host[index].data != from {
                        gpu.device.copy(Queue::Main, from, copy_of(index), count * taken)?;
                    }
                }
                gpu.drain()?;
                work(&mut host, &on_host, results, count * taken)?;
                for target in to.iter().map(|target| target.wrapping_add(first * given)) {
                    match is_on_host(target) {
                        true => target.copy_from_nonoverlapping(results, count * given),
                        false => gpu.device.copy(Queue::Main, results, target, count * given)?,
                    }
                }
            }
        }
        gpu.hold_for_queue(copies)
    }
}

impl Memory for DeviceMemory<'_> {
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        let gpu = &mut *self.gpu.borrow_mut();
        let source = [Operand { data: from, merges: 0 }];
        let driver = gpu.driver;
        let is_on_device = |address| driver.locate(address).on_device().is_some();
        let detours = self.detours && is_on_device(from);
        // SAFETY: the caller's promise; the link keeps its buffers until the queue has passed this.
        unsafe {
            // A kernel reads once for all targets, but only a plain copy can use the copy engines.
            if self.kernels
                && !detours
                && to.len() > 1
                && gpu.device.fold(None, &source, to, len)?
            {
                return Ok(());
            }
            to.iter().try_for_each(|&target| match detours && is_on_device(target) {
                true => gpu.relay((None, from.cast_mut(), 0..len), (None, target, 0..len)),
                false => gpu.device.copy(Queue::Main, from, target, len),
            })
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
        // SAFETY: as for `copy`.
        unsafe {
            if self.kernels && gpu.device.copy_patch(patch, from, to, part.clone())? {
                return Ok(());
            }
            let [source, target] = [&patch.from, &patch.to].map(Layout::from);
            gpu.relay((Some(&source), from.cast_mut(), part.clone()), (Some(&target), to, part))
        }
    }

    unsafe fn pack(&mut self, from: Packed<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: as for `copy`.
        unsafe { self.convert(Way::Pack, from, to) }
    }

    unsafe fn unpack(&mut self, from: *const u8, to: Packed<'_>) -> Result<()> {
        // SAFETY: as for `copy`.
        unsafe { self.convert(Way::Unpack, to, from.cast_mut()) }
    }

    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        let kernel = self.kernel();
        // SAFETY: as for `copy`.
        unsafe {
            if kernel.is_some() && self.gpu.borrow_mut().device.fold(kernel, operands, to, len)? {
                return Ok(());
            }
            self.on_host(
                (operands, to, len),
                [self.element_bytes(); 2],
                |host, operands, to, len| host.fold(operands, &[to], len),
            )
        }
    }
}

impl Certify for DeviceMemory<'_> {
    unsafe fn certify(
        &mut self,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        let sizes =
            [Forms::operand_bytes, Forms::result_bytes].map(|of| of(forms, self.element_bytes()));
        // SAFETY: as for `copy`.
        unsafe {
            if let Some(Builtin { element, .. }) = self.kernel()
                && self.gpu.borrow_mut().device.certify(element, forms, operands, to, len)?
            {
                return Ok(());
            }
            self.on_host((operands, &[to], len), sizes, |host, operands, to, len| {
                host.certify(forms, operands, to, len)
            })
        }
    }

    unsafe fn find_undecided(
        &mut self,
        sums: *const u8,
        len: usize,
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<bool> {
        let (element, source) = (self.element_bytes(), [Operand { data: sums, merges: 0 }]);
        let (mut first, mut in_batch, mut are_few) = (0, Vec::new(), true);
        found.clear();
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(Builtin { element, .. }) = self.kernel()
                && let Some(are_few) = self.search(element, (sums, len), most, found)?
            {
                return Ok(are_few);
            }
            self.on_host((&source, &[], len), [element, 0], |host, copy, _, len| {
                are_few = are_few
                    && host.find_undecided(copy[0].data, len, most - found.len(), &mut in_batch)?;
                found.extend(in_batch.drain(..).map(|index| first + index));
                first += len / element;
                Ok(())
            })?;
        }
        Ok(are_few)
    }
}
