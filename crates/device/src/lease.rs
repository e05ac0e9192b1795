//! Buffers that are handed out again once nothing holds them.

use std::ops::Range;
use std::sync::Arc;

use ring_core::{Error, Result};

use crate::{Device, Space};

/// A buffer that is not handed out again while a clone of this exists.
#[derive(Clone)]
pub struct Lease(Arc<Range<usize>>);

impl Lease {
    /// Its first byte.
    pub fn data(&self) -> *mut u8 {
        self.0.start as *mut u8
    }

    pub(crate) fn new(addresses: Range<usize>) -> Self {
        Self(Arc::new(addresses))
    }

    /// That of a new allocation, if there is room.
    pub(crate) fn allocate(
        device: &mut dyn Device,
        space: Space,
        len: usize,
    ) -> Result<Option<Self>> {
        Ok(device
            .allocate(space, len)?
            .map(|start| Self::new(start as usize..start as usize + len)))
    }

    /// That of new pinned memory.
    pub(crate) fn pin(device: &mut dyn Device, len: usize) -> Result<Self> {
        let full = || Error::Device(format!("cannot pin {len} bytes of host memory; free some"));
        Self::allocate(device, Space::Pinned, len)?.ok_or_else(full)
    }

    pub(crate) fn addresses(&self) -> &Range<usize> {
        &self.0
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no clone.
    pub(crate) fn is_idle(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
