//! The part of `hip_runtime_api.h` that ringfold calls, and its errors.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use ring_core::{Error, Result};

use crate::loader::{Library, Name, Status, Symbol, functions};

pub(crate) static LIBRARY: Library = Library::new(Name::Prefix("libamdhip64"));

pub(super) const OUT_OF_MEMORY: u32 = 2;
pub(super) const NOT_READY: u32 = 600;
pub(super) const STREAM_CAPTURE_IMPLICIT: u32 = 906;
pub(super) const MEMCPY_DEFAULT: c_uint = 4;
pub(super) const HOST_MALLOC_PORTABLE: c_uint = 1;
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const CAPTURE_STATUS_NONE: c_uint = 0;
pub(super) const CAPTURE_MODE_RELAXED: c_uint = 2;
pub(super) const HSA_NOT_INITIALIZED: u32 = 0x100b;
pub(super) const HSA_VERSION_MAJOR: c_uint = 0;

/// A stream or an event.
pub(super) type Handle = usize;

#[derive(Default)]
#[repr(C)]
pub(super) struct PointerAttributes {
    pub memory_type: c_uint,
    pub device: c_int,
    device_pointer: usize,
    host_pointer: usize,
    pub is_managed: c_int,
    allocation_flags: c_uint,
}

functions! { LIBRARY:
    fn hipRuntimeGetVersion(version: *mut c_int);
    fn hipPeekAtLastError();
    fn hipGetLastError();
    fn hipGetDevice(device: *mut c_int);
    fn hipSetDevice(device: c_int);
    fn hipThreadExchangeStreamCaptureMode(mode: *mut c_uint);
    fn hipPointerGetAttributes(attributes: *mut PointerAttributes, address: *const u8);
    fn hipHostMalloc(address: *mut *mut u8, len: usize, flags: c_uint);
    fn hipHostFree(address: *mut u8);
    fn hipMemcpyAsync(to: *mut u8, from: *const u8, len: usize, kind: c_uint, stream: Handle);
    fn hipStreamCreateWithFlags(stream: *mut Handle, flags: c_uint);
    fn hipStreamIsCapturing(stream: Handle, status: *mut c_uint);
    fn hipStreamSynchronize(stream: Handle);
    fn hipStreamDestroy(stream: Handle);
    fn hipEventCreateWithFlags(event: *mut Handle, flags: c_uint);
    fn hipEventRecord(event: Handle, stream: Handle);
    fn hipEventQuery(event: Handle);
    fn hipEventDestroy(event: Handle);
    // Of the HSA runtime, on which HIP depends.
    fn hsa_system_get_info(attribute: c_uint, value: *mut c_void);
}

/// Whether a call succeeded. HIP keeps a failure for the thread's next `hipGetLastError`, where the program would take it
/// for its own, so every status must pass through here.
pub(super) fn succeeded(status: Status) -> bool {
    // SAFETY: they take no arguments.
    unsafe {
        if !status.is_ok() && hipPeekAtLastError().code == status.code {
            let _ = hipGetLastError();
        }
    }
    status.is_ok()
}

pub(super) fn check(status: Status) -> Result<()> {
    if succeeded(status) { Ok(()) } else { Err(explain(status)) }
}

/// The same, but false for an `expected` code.
pub(super) fn check_unless(expected: u32, status: Status) -> Result<bool> {
    if status.code == Some(expected) { Ok(succeeded(status)) } else { check(status).map(|()| true) }
}

#[cold]
fn explain(Status { function, code }: Status) -> Error {
    type Describe = unsafe extern "C" fn(u32) -> *const c_char;
    static DESCRIBE: Symbol = Symbol::named("hipGetErrorString");
    let Some(code) = code else {
        return Error::Device(format!(
            "the program's HIP has no {function}; use ROCm 5.2 or later"
        ));
    };
    // SAFETY: that is its prototype, and it gives a constant string for any code.
    let reason = DESCRIBE.address(&LIBRARY).map_or(c"unknown error", |address| unsafe {
        CStr::from_ptr(std::mem::transmute::<usize, Describe>(address)(code))
    });
    Error::Device(format!("{function}: {} (HIP error {code})", reason.to_string_lossy()))
}
