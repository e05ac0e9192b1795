//! An array whose pages live on their owners' GPUs.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use cartesian::Partition;
use ring_core::Rank;

use super::pages::Pages;
use super::{PlacementError, gpus};
use crate::cuda::VirtualRange;

/// A whole row-major array at one address, which kernels on any of its GPUs can read and write.
///
/// It holds the primary context of each of those GPUs, the one that the CUDA runtime uses. Dropping it
/// waits for the work in those contexts, and then frees everything.
///
/// ```no_run
/// use cartesian::Partition;
/// use device::placement::PlacedArray;
///
/// let by_rows = Partition::blocked("4.1".parse()?, &[4096, 4096])?;
/// let mut array = PlacedArray::<f64>::zeroed(&by_rows, &[0, 0, 1, 1])?;
/// array.copy_from_slice(&vec![1.0; array.len()])?;
/// assert_eq!(array.allocations().len(), 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PlacedArray<T> {
    range: VirtualRange,
    allocations: Vec<Allocation>,
    page_bytes: usize,
    len: usize,
    elements: PhantomData<T>,
}

/// Adjacent pages of one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// Which place.
    pub place: Rank,
    /// The ordinal of its GPU.
    pub gpu: usize,
    /// Offsets from the array's start. They are whole pages, so the last may pass the array's end.
    pub bytes: Range<usize>,
}

impl<T: Pod> PlacedArray<T> {
    /// Allocates the array of a partition, given a GPU's ordinal for each place. Places may share a GPU.
    /// It loads the driver. After an error, nothing stays allocated.
    pub fn zeroed(partition: &Partition, gpus: &[usize]) -> Result<Self, PlacementError> {
        expect_length("ordinals of GPUs", gpus.len(), partition.grid().ranks())?;
        let peers = gpus::retain_peers(gpus)?;
        let page_bytes = gpus::common_page_bytes(&peers)?;
        let pages = Pages::new(partition, size_of::<T>(), page_bytes)?;
        let allocations = allocations(&pages, page_bytes, gpus);

        let end = allocations.last().map_or(0, |last| last.bytes.end);
        let mut range = VirtualRange::reserve(peers, end, page_bytes)?;
        for &Allocation { gpu, ref bytes, .. } in &allocations {
            if !range.extend(gpu, bytes.len())? {
                let there = allocations.iter().filter(|it| it.gpu == gpu);
                let bytes = there.map(|it| it.bytes.len()).sum();
                return Err(PlacementError::OutOfMemory { gpu, bytes });
            }
        }
        range.synchronize()?;
        Ok(Self { range, allocations, page_bytes, len: partition.count(), elements: PhantomData })
    }

    /// Overwrites every element, after all work in its contexts.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<(), PlacementError> {
        expect_length("elements", elements.len(), self.len)?;
        let (from, to) = (elements.as_ptr().cast(), self.range.start());
        // SAFETY: both are that long, and only one is on the host.
        Ok(unsafe { self.range.copy(from, to, size_of_val(elements)) }?)
    }

    /// Reads every element, after all work in its contexts.
    pub fn to_vec(&self) -> Result<Vec<T>, PlacementError> {
        let mut elements = vec![T::zeroed(); self.len];
        let (from, to) = (self.range.start(), elements.as_mut_ptr().cast());
        // SAFETY: both are that long, only one is on the host, and any bytes make a `T`.
        unsafe { self.range.copy(from, to, self.len * size_of::<T>()) }?;
        Ok(elements)
    }
}

impl<T> PlacedArray<T> {
    /// The address of its first element, for GPUs only. It is null if there is none.
    pub fn device_ptr(&self) -> *mut T {
        self.range.start().cast()
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The size of its pages, which the driver chooses.
    pub fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    /// Where its pages are, in the order of their addresses.
    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }
}

impl<T> fmt::Debug for PlacedArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlacedArray")
            .field("device_ptr", &self.device_ptr())
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

fn allocations(pages: &Pages, page_bytes: usize, gpus: &[usize]) -> Vec<Allocation> {
    let mut allocations = Vec::<Allocation>::new();
    for (index, page) in pages.iter().enumerate() {
        let (place, bytes) = (page.place, index * page_bytes..(index + 1) * page_bytes);
        match allocations.last_mut() {
            Some(last) if last.place == place => last.bytes.end = bytes.end,
            _ => allocations.push(Allocation { place, gpu: gpus[place], bytes }),
        }
    }
    allocations
}

fn expect_length(what: &'static str, given: usize, needed: usize) -> Result<(), PlacementError> {
    if given == needed { Ok(()) } else { Err(PlacementError::Length { what, given, needed }) }
}
