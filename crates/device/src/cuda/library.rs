//! Finds libcuda, loads it only on request, and calls it.
//!
//! cudarc gives the prototypes, but makes no call: it would open `libcuda.so`, which is also the name
//! of the toolkit's stub, and so might talk to another library than the program does.

use std::ffi::{CStr, c_int};
use std::sync::LazyLock;

use cudarc::driver::sys::CUresult;
use ring_core::{Error, Result};

use crate::loader::{Library, Name, Symbol};

const NAME: &CStr = c"libcuda.so.1";

pub(crate) static LIBRARY: Library = Library::new(Name::Soname(NAME));

/// Calls a driver function. With a leading `_` for its first argument, yields what it stores there.
macro_rules! cuda {
    ($function:ident(_ $(, $argument:expr)*)) => {{
        let mut output = std::mem::zeroed();
        cuda!($function(&raw mut output $(, $argument)*)).map(|()| output)
    }};
    ($function:ident($($argument:expr),*)) => {{
        use $crate::cuda::library::{Function, Prototype};
        static FUNCTION: Function = Function::named(stringify!($function));
        let prototype: unsafe fn($(cuda!(@type_of $argument)),*) -> _ =
            cudarc::driver::sys::$function;
        match FUNCTION.address() {
            Ok(address) => FUNCTION.check(prototype.at(address)($($argument),*)),
            Err(failure) => Err(failure),
        }
    }};
    (@type_of $argument:expr) => { _ };
}
pub(super) use cuda;

/// One of the driver's functions, looked up at its first call.
pub(super) struct Function(Symbol);

impl Function {
    pub const fn named(name: &'static str) -> Self {
        Self(Symbol::named(name))
    }

    #[inline]
    pub fn address(&self) -> std::result::Result<usize, Failure> {
        let found = self.0.address(&LIBRARY);
        found.ok_or(Failure { function: self.0.name, code: CUresult::CUDA_ERROR_NOT_FOUND })
    }

    #[inline]
    pub fn check(&self, code: CUresult) -> std::result::Result<(), Failure> {
        match code {
            CUresult::CUDA_SUCCESS => Ok(()),
            code => Err(Failure { function: self.0.name, code }),
        }
    }
}

/// The type of one of cudarc's wrappers, which has the parameters of the driver's function.
pub(super) trait Prototype {
    type Foreign;

    /// # Safety
    ///
    /// `address` must be that of the function that this wrapper stands for.
    unsafe fn at(self, address: usize) -> Self::Foreign;
}

/// Implements [`Prototype`] for so many parameters, and for every smaller number.
macro_rules! prototypes {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first $(, $rest)*)?> Prototype for unsafe fn($($first $(, $rest)*)?) -> CUresult {
            type Foreign = unsafe extern "C" fn($($first $(, $rest)*)?) -> CUresult;

            unsafe fn at(self, address: usize) -> Self::Foreign {
                // SAFETY: the caller's promise.
                unsafe { std::mem::transmute::<usize, Self::Foreign>(address) }
            }
        }
        $(prototypes!($($rest)*);)?
    };
}
prototypes!(A B C D E F G H I J K);

/// A call that the driver refused.
pub(super) struct Failure {
    pub function: &'static str,
    pub code: CUresult,
}

impl From<Failure> for Error {
    #[cold]
    fn from(Failure { function, code }: Failure) -> Self {
        let mut text = std::ptr::null();
        // SAFETY: it stores a string that lives as long as the driver, or null if it fails.
        let text =
            unsafe { cuda!(cuGetErrorString(code, &mut text)).map(|()| CStr::from_ptr(text)) };
        let reason = text.unwrap_or(c"unknown error").to_string_lossy();
        Self::Device(format!("{function}: {reason} (CUDA error {})", code as u32))
    }
}

/// Whether the program has loaded the driver. From then on it stays loaded.
pub(super) fn is_loaded() -> bool {
    LIBRARY.is_loaded()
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
