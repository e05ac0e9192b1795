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

mod entry;
mod parameters;
#[macro_use]
mod forms;
mod collectives;
mod lifetime;

/// Keeps some `work` out of the way of a call that is served.
#[cold]
#[inline(never)]
fn aside<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Any argument: each takes one register or stack slot. An `int` leaves junk in the upper half.
type Word = *mut u8;
