//! Finds libcuda, loads it only on request, and calls it.
//!
//! cudarc panics when a library or a function is missing. So nothing may be called until
//! [`is_loaded`], and nothing that CUDA 12.0 introduced until [`require`].

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use ring_core::{Error, Result};

const NAME: &CStr = c"libcuda.so.1";

/// Calls a driver function. With a leading `_` for its first argument, yields what it stores there.
macro_rules! cuda {
    ($function:ident(_ $(, $argument:expr)*)) => {{
        let mut output = std::mem::zeroed();
        cuda!($function(&raw mut output $(, $argument)*)).map(|()| output)
    }};
    ($function:ident($($argument:expr),*)) => {
        match cudarc::driver::sys::$function($($argument),*) {
            cudarc::driver::sys::CUresult::CUDA_SUCCESS => Ok(()),
            code => Err($crate::cuda::library::Failure { function: stringify!($function), code }),
        }
    };
}
pub(super) use cuda;

/// A call that the driver refused.
pub(super) struct Failure {
    pub function: &'static str,
    pub code: CUresult,
}

impl From<Failure> for Error {
    #[cold]
    fn from(Failure { function, code }: Failure) -> Self {
        let error = DriverError(code);
        let reason = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
        Self::Device(format!("{function}: {reason} (CUDA error {})", code as u32))
    }
}

/// Whether the program has loaded the driver. From then on it stays loaded.
pub(super) fn is_loaded() -> bool {
    static LOADED: AtomicBool = AtomicBool::new(false);
    static ABSENT_AFTER: AtomicU64 = AtomicU64::new(0);
    if LOADED.load(Ordering::Relaxed) {
        return true;
    }
    let loads = libraries_ever_loaded();
    if loads == ABSENT_AFTER.load(Ordering::Relaxed) {
        return false;
    }

    // SAFETY: with `RTLD_NOLOAD` none of the library's code runs.
    if unsafe { libc::dlopen(NAME.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null() {
        ABSENT_AFTER.store(loads, Ordering::Relaxed);
        return false;
    }
    LOADED.store(true, Ordering::Relaxed);
    true
}

/// Loads the driver, if there is one, for a program that asks for GPU memory.
pub(super) fn load() -> bool {
    // SAFETY: the driver may be loaded at any time, and is never unloaded.
    is_loaded() || !unsafe { libc::dlopen(NAME.as_ptr(), libc::RTLD_LAZY) }.is_null()
}

/// Fails unless the driver is loaded and recent enough.
pub(super) fn require() -> Result<()> {
    // SAFETY: it stores an integer, and is reached only once the driver is loaded.
    static VERSION: LazyLock<c_int> =
        LazyLock::new(|| unsafe { cuda!(cuDriverGetVersion(_)) }.unwrap_or(0));
    if !is_loaded() {
        return Err(Error::Device("the program has not loaded the CUDA driver".into()));
    }
    match (*VERSION / 1000, *VERSION % 1000 / 10) {
        (12.., _) => Ok(()),
        (major, minor) => Err(Error::Device(format!(
            "the driver is for CUDA {major}.{minor}; install one for CUDA 12.0 or later"
        ))),
    }
}

fn libraries_ever_loaded() -> u64 {
    unsafe extern "C" fn first(
        info: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer from below.
        unsafe { count.cast::<u64>().write((*info).dlpi_adds) };
        true.into()
    }
    let mut count = 0_u64;
    // SAFETY: the callback writes only to `count`.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut count).cast()) };
    count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Cuda;
    use crate::{Context, Driver, Location};

    #[test]
    fn a_program_without_cuda_stays_without() {
        assert_eq!(Cuda.locate(&0), Location::Pageable);
        let refusal = Cuda.open(Context { handle: 1, id: 1 }).err().unwrap().to_string();
        assert!(refusal.contains("has not loaded the CUDA driver"), "{refusal}");
        assert!(!is_loaded());
    }
}
