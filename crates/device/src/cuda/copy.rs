//! Plain copies.

use cudarc::driver::sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED;
use cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;
use cudarc::driver::sys::{CUDA_MEMCPY2D, CUstream};

use super::context::Current;
use super::library::{Failure, cuda};

/// Queues a copy between memory of any kinds. The driver refuses one that leaves a pinned range, as where only part of
/// an array is pinned, so that is cut until each piece is of one kind.
///
/// # Safety
///
/// As for [`Device::copy`](crate::Device::copy), and the stream must be of the current context.
pub(super) unsafe fn anywhere(
    _current: &Current,
    stream: CUstream,
    from: *const u8,
    to: *mut u8,
    len: usize,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    unsafe {
        match cuda!(cuMemcpyAsync(to as _, from as _, len, stream)) {
            Err(failure) if failure.code == CUDA_ERROR_INVALID_VALUE && len > 1 => {
                let half = len / 2;
                anywhere(_current, stream, from, to, half)?;
                anywhere(
                    _current,
                    stream,
                    from.wrapping_add(half),
                    to.wrapping_add(half),
                    len - half,
                )
            }
            outcome => outcome,
        }
    }
}

/// The same from pinned memory to the device's. The driver sends a short run along with its commands, which on a shared
/// GPU must wait for the process's turn. Two rows go to a copy engine, which need not.
///
/// # Safety
///
/// As there.
pub(super) unsafe fn upload(
    current: &Current,
    stream: CUstream,
    from: *const u8,
    to: *mut u8,
    len: usize,
) -> Result<(), Failure> {
    const INLINE_BYTES: usize = 32 << 10;
    if len >= INLINE_BYTES || len % 2 == 1 || len == 0 {
        // SAFETY: the caller's promise.
        return unsafe { anywhere(current, stream, from, to, len) };
    }
    let (row, null) = (len / 2, std::ptr::null_mut());
    let rows = CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CU_MEMORYTYPE_UNIFIED,
        srcHost: std::ptr::null(),
        srcDevice: from as _,
        srcArray: null,
        srcPitch: row,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CU_MEMORYTYPE_UNIFIED,
        dstHost: std::ptr::null_mut(),
        dstDevice: to as _,
        dstArray: null,
        dstPitch: row,
        WidthInBytes: row,
        Height: 2,
    };
    // SAFETY: the caller's promise, and the rows are those bytes.
    unsafe { cuda!(cuMemcpy2DAsync_v2(&raw const rows, stream)) }
}
