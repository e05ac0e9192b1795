//! Items that are not dense, as streams of packed bytes that may be cut anywhere.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use libmpi::{Comm, Mpi};

use crate::element::Element;
use crate::failure::Result;
use crate::staging::Access;

/// How much MPI packs in one call, unless a single item has more.
const STRETCH_BYTES: usize = 1 << 30;

/// Serves any number of streams in one buffer. Each must be taken in order, in one direction.
pub struct Packer<'a> {
    access: Access<'a>,
    element: Element,
    buffer: *mut u8,
    /// The packed bytes of each item that is partly done. MPI packs only whole ones.
    cut: BTreeMap<*mut u8, Vec<u8>>,
}

/// Bytes of a stream that are whole items, or a part of one.
struct Stretch {
    item: *mut u8,
    /// Where they lie in the caller's slice.
    bytes: Range<usize>,
    /// Where they lie among the item's packed bytes, if they are a part.
    part: Option<Range<usize>>,
}

impl<'a> Packer<'a> {
    /// The item with the index `used` must exist, since it tells what memory the buffer is in.
    pub fn new(
        mpi: &'a Mpi,
        comm: Comm,
        element: Element,
        buffer: *mut u8,
        used: isize,
    ) -> Result<Self> {
        let access = Access::new(mpi, comm, element, element.address(buffer, used))?;
        Ok(Self { access, element, buffer, cut: BTreeMap::new() })
    }

    /// Fills `packed` from the stream that starts at the item `first`, after `skipped` bytes.
    ///
    /// # Safety
    /// The buffer must hold those items.
    pub unsafe fn pack(&mut self, first: isize, skipped: usize, packed: &mut [u8]) -> Result<()> {
        let size = self.element.bounds.size;
        for Stretch { item, bytes, part } in self.stretches(first, skipped, packed.len()) {
            // SAFETY: the caller's promise.
            let pack = |to: &mut [u8]| unsafe { self.access.pack(item, to) };
            let Some(part) = part else {
                pack(&mut packed[bytes])?;
                continue;
            };
            if let Entry::Vacant(entry) = self.cut.entry(item) {
                pack(entry.insert(vec![0; size]))?;
            }
            packed[bytes].copy_from_slice(&self.cut[&item][part.clone()]);
            if part.end == size {
                self.cut.remove(&item);
            }
        }
        Ok(())
    }

    /// The inverse of [`pack`](Self::pack). An item is written when its last byte has come.
    ///
    /// # Safety
    /// The buffer must have room for those items.
    pub unsafe fn unpack(&mut self, first: isize, skipped: usize, packed: &[u8]) -> Result<()> {
        let size = self.element.bounds.size;
        for Stretch { item, bytes, part } in self.stretches(first, skipped, packed.len()) {
            // SAFETY: the caller's promise.
            let unpack = |from: &[u8]| unsafe { self.access.unpack(from, item) };
            let Some(part) = part else {
                unpack(&packed[bytes])?;
                continue;
            };
            let whole = self.cut.entry(item).or_insert_with(|| vec![0; size]);
            whole[part.clone()].copy_from_slice(&packed[bytes]);
            if part.end == size {
                unpack(whole)?;
                self.cut.remove(&item);
            }
        }
        Ok(())
    }

    fn stretches(
        &self,
        first: isize,
        skipped: usize,
        len: usize,
    ) -> impl Iterator<Item = Stretch> + use<> {
        let (element, buffer, size) = (self.element, self.buffer, self.element.bounds.size);
        let mut done = 0;
        std::iter::from_fn(move || {
            let (start, left) = (done, Some(len - done).filter(|&left| left > 0)?);
            let (index, inside) = ((skipped + done) / size, (skipped + done) % size);
            let part = (inside > 0 || left < size).then(|| inside..size.min(inside + left));
            done +=
                part.as_ref().map_or((left.min(STRETCH_BYTES) / size).max(1) * size, Range::len);
            Some(Stretch {
                item: element.address(buffer, first + index as isize),
                bytes: start..done,
                part,
            })
        })
    }
}
