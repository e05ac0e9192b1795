//! The symbols that hide the vendor's. Each only converts its arguments and calls.
//!
//! Their safety contracts are those of the MPI functions that they stand for. They may unwind,
//! but only with an exception from the program's own C++ error handler.

/// The function that the export `$name` hides, looked up once.
macro_rules! next {
    ($name:ident($($parameter:ty),*) $(-> $result:ty)?) => {{
        type Function = unsafe extern "C-unwind" fn($($parameter),*) $(-> $result)?;
        static NEXT: std::sync::OnceLock<Function> = std::sync::OnceLock::new();
        NEXT.get().copied().or_else(|| {
            libmpi::symbol::next(stringify!($name)).map(|next| *NEXT.get_or_init(|| next))
        })
    }};
}

mod c;
mod fortran;

use std::ffi::c_int;

/// The answer to a program that found one of these exports but has no MPI to pass the call to.
#[cold]
fn undefined(name: &str) -> c_int {
    crate::report::say(format_args!("{name} was called, but no loaded MPI library defines it"));
    libmpi::Abi::Standard.error_code(libmpi::ErrorClass::Other)
}
