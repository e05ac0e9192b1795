//! The symbols that hide the vendor's. Each only converts its arguments and calls.
//!
//! Their safety contracts are those of the MPI functions that they stand for. They may unwind,
//! but only with an exception from the program's own C++ error handler.

/// Defines `$symbol`, a function of words, in which `$body` is an unsafe context.
macro_rules! export {
    ($symbol:expr, ($($word:ident)*) $(-> $result:ty)?, $body:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C-unwind" fn export($($word: Word),*) $(-> $result)? {
                // SAFETY: the program's own call, served or unchanged.
                unsafe { $body }
            }
        };
    };
}

/// Calls the function that the export `$symbol` hides, if there is one. It is looked up once.
macro_rules! try_next {
    ($symbol:expr, ($($word:ident)*) -> $result:ty) => {{
        type Next = unsafe extern "C-unwind" fn($($word: Word),*) -> $result;
        static NEXT: std::sync::OnceLock<Next> = std::sync::OnceLock::new();
        let look_up = || libmpi::symbol::next($symbol).map(|next| *NEXT.get_or_init(|| next));
        NEXT.get().copied().or_else(look_up).map(|next| next($($word),*))
    }};
}

/// Calls the C function that the export `$symbol` hides, and gives its code.
macro_rules! next {
    ($symbol:expr, $words:tt) => {
        try_next!($symbol, $words -> c_int).unwrap_or_else(|| undefined($symbol))
    };
}

mod binding;
#[macro_use]
mod forms;
mod collectives;
mod lifetime;

use std::ffi::c_int;

/// Any argument: each takes one register or stack slot. An `int` leaves junk in the upper half.
type Word = *mut u8;

/// The answer to a program that found one of these exports but has no MPI to pass the call to.
#[cold]
fn undefined(name: &str) -> c_int {
    crate::report::say(format_args!("{name} was called, but no loaded MPI library defines it"));
    libmpi::Abi::Standard.error_code(libmpi::ErrorClass::Other)
}

/// Gives `code` to a Fortran caller. In `mpi_f08`, `ierror` may be absent.
///
/// # Safety
/// `ierror` must be null, or the address of an integer.
unsafe fn answer(ierror: Word, code: c_int) {
    // SAFETY: the caller's promise.
    if let Some(ierror) = unsafe { ierror.cast::<c_int>().as_mut() } {
        *ierror = code;
    }
}
