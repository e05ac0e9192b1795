//! What the driver knows about an address.

use std::ffi::{c_int, c_uint, c_void};

use cudarc::driver::sys::CUpointer_attribute::*;
use cudarc::driver::sys::{CUcontext, CUmemorytype, CUpointer_attribute};

use super::context;
use super::library::cuda;
use crate::Location;

/// Enough to tell the kind of memory. The driver must be loaded, but need not have been initialised.
#[derive(Default)]
pub(super) struct Attributes {
    /// Zero for memory that the driver does not know.
    memory_type: c_uint,
    managed: c_uint,
    ordinal: c_int,
    /// Null for pools and virtual memory, which belong to the GPU itself.
    context: CUcontext,
}

impl Attributes {
    pub fn of(address: *const u8) -> Self {
        let mut found = Self::default();
        let names = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_CONTEXT,
        ];
        let fields = [
            (&raw mut found.memory_type).cast(),
            (&raw mut found.managed).cast(),
            (&raw mut found.ordinal).cast(),
            (&raw mut found.context).cast(),
        ];
        // SAFETY: each field has its attribute's type.
        if unsafe { query(address, names, fields) } { found } else { Self::default() }
    }

    pub fn is_pageable(&self) -> bool {
        self.memory_type == 0
    }

    pub fn location(&self) -> Location {
        let owner = || {
            let found = context::identify(self.context).or_else(|| context::on_gpu(self.ordinal));
            found.unwrap_or(context::MISSING)
        };
        if self.is_pageable() {
            Location::Pageable
        } else if self.managed != 0 {
            Location::Managed(owner())
        } else if self.memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as c_uint {
            Location::Pinned(context::current().unwrap_or_else(owner))
        } else {
            Location::Device(owner())
        }
    }
}

/// Names the allocation at an address, if there is one. No later allocation gets the same number.
pub(super) fn allocation_id(address: *const u8) -> u64 {
    number(address, CU_POINTER_ATTRIBUTE_BUFFER_ID)
}

/// Whether an address lies in plain device memory, the only kind that has IPC handles.
pub(super) fn is_exportable(address: *const u8) -> bool {
    number(address, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) != 0
}

/// An integer attribute, or zero.
fn number(address: *const u8, name: CUpointer_attribute) -> u64 {
    let mut value = 0_u64;
    // SAFETY: no integer attribute is wider, and CUDA runs on little-endian machines only.
    if unsafe { query(address, [name], [(&raw mut value).cast()]) } { value } else { 0 }
}

/// Fails before `cuInit` and after the driver has shut down.
///
/// # Safety
///
/// Each of `values` must have room for its attribute.
unsafe fn query<const N: usize>(
    address: *const u8,
    mut names: [CUpointer_attribute; N],
    mut values: [*mut c_void; N],
) -> bool {
    // SAFETY: the caller vouches for `values`, and the address is only looked up.
    unsafe {
        cuda!(cuPointerGetAttributes(N as _, names.as_mut_ptr(), values.as_mut_ptr(), address as _))
    }
    .is_ok()
}
