//! The symbols that hide the vendor's. Each only converts its arguments and calls.
//!
//! Only C names are exported, each as `MPI_X` and `PMPI_X`. Every Fortran binding reaches one of the
//! two once it has converted its handles, sentinels and integers, and so does a profiler.
//!
//! Their safety contracts are those of the MPI functions that they stand for. They may unwind,
//! but only with an exception from the program's own C++ error handler.

/// Defines the function `$name` and its profiling name, in which `$body` is an unsafe context. There,
/// `$entry` is the [`Entry`] by which the call came.
macro_rules! export {
    ($name:expr, |$entry:ident| ($($word:ident)*) $body:expr) => {
        const _: () = {
            static PLAIN: Entry = Entry::new($name);
            static PROFILED: Entry = Entry::new(concat!("P", $name));

            #[unsafe(export_name = $name)]
            unsafe extern "C-unwind" fn plain($($word: Word),*) -> c_int {
                // SAFETY: the program's own call.
                unsafe { if PLAIN.is_direct() { take($($word),*) } else { look_for_a_profiler($($word),*) } }
            }

            #[inline(never)]
            unsafe extern "C-unwind" fn take($($word: Word),*) -> c_int {
                let $entry = &PLAIN;
                // SAFETY: the program's own call, served or unchanged.
                unsafe { $body }
            }

            #[cold]
            #[inline(never)]
            unsafe extern "C-unwind" fn look_for_a_profiler($($word: Word),*) -> c_int {
                // SAFETY: as above.
                unsafe {
                    match PLAIN.profiler() {
                        Some(profiler) => PLAIN.by_way_of(move || call!(profiler, ($($word)*))),
                        None => take($($word),*),
                    }
                }
            }

            #[unsafe(export_name = concat!("P", $name))]
            unsafe extern "C-unwind" fn profiled($($word: Word),*) -> c_int {
                let $entry = &PROFILED;
                Entry::note_return();
                // SAFETY: as above.
                unsafe { $body }
            }
        };
    };
}

/// Calls the C function at a [`Definition`](libmpi::symbol::Definition) with these words.
macro_rules! call {
    ($definition:expr, ($($word:ident)*)) => {
        $definition.function::<unsafe extern "C-unwind" fn($($word: Word),*) -> c_int>()($($word),*)
    };
}

/// Passes a call on unchanged, under the name by which it came.
macro_rules! pass_on {
    ($entry:ident, $words:tt) => {
        $entry.next().map_or_else(|| $entry.without_mpi(), |next| call!(next.definition, $words))
    };
}

/// Calls one of the vendor's functions by its profiling name.
macro_rules! vendor {
    ($name:literal $words:tt) => {{
        static FUNCTION: Entry = Entry::new(concat!("P", $name));
        pass_on!(FUNCTION, $words)
    }};
}

/// Defines `$name` and its large-count form, which take the same words. Those after the `;` are counts, which
/// `$body` gets as the large form takes them.
macro_rules! export_with_counts {
    ($name:literal, |$entry:ident| ($($word:ident)*; $($count:ident)*) $body:expr) => {
        export!($name, |$entry| ($($word)*) {
            $(let $count = Word::default().with_addr($count.addr() as c_int as usize);)*
            $body
        });
        export!(concat!($name, "_c"), |$entry| ($($word)*) {
            $(if !$entry.takes($count) {
                return $entry.refuse($count);
            })*
            $body
        });
    };
}

mod entry;
mod parameters;
#[macro_use]
mod forms;
mod asking;
mod collectives;
mod groups;
mod lifetime;
mod point_to_point;
mod synchronizing;
mod waiting;

use std::ffi::c_int;

use libmpi::Comm;

use self::entry::Entry;
use crate::failure::{Result, contain};
use crate::process::Process;

/// Keeps some `work` out of the way of a call that is served.
#[cold]
#[inline(never)]
fn aside<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Any argument: each takes one register or stack slot. An `int` leaves junk in the upper half.
type Word = *mut u8;

/// The `int` in a word.
#[inline(always)]
fn int(word: Word) -> c_int {
    word.addr() as _
}

fn word(number: usize) -> Word {
    Word::default().with_addr(number)
}

/// The communicator in a word that is one.
#[inline]
unsafe fn comm_in(process: &Process, word: Word) -> Comm {
    // SAFETY: the caller's promise.
    unsafe { Comm::from_raw(process.mpi.handle(word.addr())) }
}

/// Has the `vendor` take a call once a `meeting` has succeeded.
fn meet(
    entry: &Entry,
    meeting: impl FnOnce(&Process) -> Result<()>,
    vendor: impl FnOnce() -> c_int,
) -> c_int {
    match Process::existing().map_or(Ok(()), |process| contain(|| meeting(process))) {
        Ok(()) => vendor(),
        Err(failure) => entry.fail(&failure),
    }
}
