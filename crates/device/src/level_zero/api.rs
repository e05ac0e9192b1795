//! The part of `ze_api.h` that ringfold calls, and its errors. All of it is in version 1.0.

use ring_core::{Error, Result};

use crate::loader::{Library, Name, Status, functions};

pub(crate) static LIBRARY: Library = Library::new(Name::Soname(c"libze_loader.so.1"));

pub(super) const NOT_READY: u32 = 1;
const DEVICE_LOST: u32 = 0x7000_0001;
pub(super) const OUT_OF_HOST_MEMORY: u32 = 0x7000_0002;
pub(super) const OUT_OF_DEVICE_MEMORY: u32 = 0x7000_0003;
const UNINITIALIZED: u32 = 0x7800_0001;
pub(super) const MEMORY_TYPE_DEVICE: u32 = 2;
pub(super) const MEMORY_TYPE_SHARED: u32 = 3;
const QUEUE_MODE_ASYNCHRONOUS: u32 = 2;
const EVENT_POOL_HOST_VISIBLE: u32 = 1;
const EVENT_SCOPE_HOST: u32 = 4;

/// Of any kind of object. Zero is none.
pub(super) type Handle = usize;

/// Every structure starts with its type, and a chain of extensions.
#[repr(C)]
pub(super) struct Structure<Fields> {
    kind: u32,
    next: usize,
    pub fields: Fields,
}

#[repr(C)]
pub(super) struct QueueFields {
    group: u32,
    index: u32,
    flags: u32,
    mode: u32,
    priority: u32,
}

#[repr(C)]
pub(super) struct PoolFields {
    flags: u32,
    count: u32,
}

#[repr(C)]
pub(super) struct EventFields {
    index: u32,
    signal_scope: u32,
    wait_scope: u32,
}

#[repr(C)]
pub(super) struct AllocationFields {
    pub memory_type: u32,
    id: u64,
    page_bytes: u64,
}

/// Its one field is flags.
pub(super) const CONTEXT: Structure<u32> = structure(0xd, 0);
/// Likewise.
pub(super) const HOST_ALLOCATION: Structure<u32> = structure(0x16, 0);
/// The first group of a GPU's engines computes, and so can copy too.
pub(super) const QUEUE: Structure<QueueFields> = structure(
    0xe,
    QueueFields { group: 0, index: 0, flags: 0, mode: QUEUE_MODE_ASYNCHRONOUS, priority: 0 },
);
pub(super) const POOL_OF_ONE: Structure<PoolFields> =
    structure(0x10, PoolFields { flags: EVENT_POOL_HOST_VISIBLE, count: 1 });
/// Before it is signalled, caches are flushed as far as the host.
pub(super) const EVENT: Structure<EventFields> =
    structure(0x11, EventFields { index: 0, signal_scope: EVENT_SCOPE_HOST, wait_scope: 0 });
pub(super) const UNKNOWN_ALLOCATION: Structure<AllocationFields> =
    structure(0x17, AllocationFields { memory_type: 0, id: 0, page_bytes: 0 });

functions! { LIBRARY:
    fn zeDriverGet(count: *mut u32, drivers: *mut Handle);
    fn zeContextCreate(driver: Handle, description: &Structure<u32>, context: *mut Handle);
    fn zeMemGetAllocProperties(
        context: Handle, address: *const u8, found: *mut Structure<AllocationFields>, device: *mut Handle
    );
    fn zeMemAllocHost(
        context: Handle, description: &Structure<u32>, len: usize, alignment: usize, address: *mut *mut u8
    );
    fn zeMemFree(context: Handle, address: *mut u8);
    fn zeCommandListCreateImmediate(
        context: Handle, device: Handle, description: &Structure<QueueFields>, list: *mut Handle
    );
    fn zeCommandListAppendMemoryCopy(
        list: Handle, to: *mut u8, from: *const u8, len: usize, signal: Handle, waits: u32, events: *mut Handle
    );
    fn zeCommandListAppendBarrier(list: Handle, signal: Handle, waits: u32, events: *mut Handle);
    fn zeCommandListDestroy(list: Handle);
    fn zeEventPoolCreate(
        context: Handle, description: &Structure<PoolFields>, count: u32, devices: *mut Handle, pool: *mut Handle
    );
    fn zeEventPoolDestroy(pool: Handle);
    fn zeEventCreate(pool: Handle, description: &Structure<EventFields>, event: *mut Handle);
    fn zeEventHostReset(event: Handle);
    fn zeEventQueryStatus(event: Handle);
    fn zeEventDestroy(event: Handle);
}

pub(super) fn check(Status { function, code }: Status) -> Result<()> {
    let Some(code) = code else {
        return Err(Error::Device(format!("the program's Level Zero loader has no {function}")));
    };
    let reason = match code {
        0 => return Ok(()),
        DEVICE_LOST => "the GPU has hung, or been reset or removed",
        OUT_OF_HOST_MEMORY => "out of host memory",
        OUT_OF_DEVICE_MEMORY => "out of device memory",
        UNINITIALIZED => "the driver has shut down",
        _ => "see ze_result_t in ze_api.h",
    };
    Err(Error::Device(format!("{function}: {reason} (Level Zero error {code:#x})")))
}

/// The same, but false for an `expected` code.
pub(super) fn check_unless(expected: &[u32], status: Status) -> Result<bool> {
    let is_expected = status.code.is_some_and(|code| expected.contains(&code));
    if is_expected { Ok(false) } else { check(status).map(|()| true) }
}

const fn structure<Fields>(kind: u32, fields: Fields) -> Structure<Fields> {
    Structure { kind, next: 0, fields }
}
