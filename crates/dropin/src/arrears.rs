//! The vendor's arrears after a barrier.
//!
//! Inside its own barrier, an MPI takes in the messages that were sent before it. Some programs count on that, and
//! test for one only once. Ringfold's barrier may not call the vendor at all, so a test that follows one is repeated
//! before it finds nothing.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Each takes in at least one message. Together they cost about what the vendor's barrier would have.
const TESTS: usize = 12;

static MAY_EXIST: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn note_barrier() {
    MAY_EXIST.store(true, Relaxed);
}

/// Has the `vendor` test for something, and write what it has `found`, which is 0 for nothing.
///
/// # Safety
/// That must be readable after a success.
#[inline(always)]
pub unsafe fn test(found: *const c_int, vendor: impl Fn() -> c_int) -> c_int {
    // SAFETY: the caller's promise.
    if MAY_EXIST.load(Relaxed) { unsafe { insist(found, vendor) } } else { vendor() }
}

#[inline(never)]
unsafe fn insist(found: *const c_int, vendor: impl Fn() -> c_int) -> c_int {
    // SAFETY: as above.
    let answer = (0..TESTS).map(|_| vendor()).find(|&code| code != 0 || unsafe { *found } != 0);
    answer.unwrap_or_else(|| {
        MAY_EXIST.store(false, Relaxed);
        0
    })
}
