//! Every form, binding and spelling of a collective, from one description.

/// Takes the name in three cases, the parameters before the communicator, and the
/// [`Arguments`](crate::call::Arguments) that they make.
macro_rules! collective {
    (
        $name:literal $lower:literal $upper:literal
        ($($word:ident: $kind:ty),*) => $arguments:expr
    ) => {
        const _: () = {
            /// As [`serve`], in the program's own words.
            #[allow(clippy::too_many_arguments)]
            unsafe fn take(
                binding: Binding,
                form: &(Function, Option<Reason>),
                $($word: Word,)*
                comm: Word,
            ) -> Result<c_int, Pending> {
                let process = Process::get().ok_or_else(Pending::default)?;
                let abi = process.mpi.abi();
                // SAFETY: the caller's promise.
                unsafe {
                    $(let $word = <$kind>::read($word, binding, abi);)*
                    serve(process, *form, Given::read(comm, binding, abi), $arguments)
                }
            }

            form!(None, ["MPI_", $name] ["mpi_", $lower] ["MPI_", $upper] ($($word: $kind),*) ());
            form! {
                Some(Reason::NonBlocking), ["MPI_I", $lower] ["mpi_i", $lower] ["MPI_I", $upper]
                ($($word: $kind),*) (request)
            }
            form! {
                Some(Reason::Persistent),
                ["MPI_", $name, "_init"] ["mpi_", $lower, "_init"] ["MPI_", $upper, "_INIT"]
                ($($word: $kind),*) (info request)
            }
            // As Open MPI 4 has it.
            form! {
                Some(Reason::Persistent),
                ["MPIX_", $name, "_init"] ["mpix_", $lower, "_init"] ["MPIX_", $upper, "_INIT"]
                ($($word: $kind),*) (info request)
            }
        };
    };
}

/// Exports one form in every binding: C, large counts, `mpif.h` and `use mpi` under each
/// compiler's spelling, and `use mpi_f08`. It has `$extra` parameters after the communicator.
macro_rules! form {
    (
        $reason:expr, [$($c:tt)*] [$($lower:tt)*] [$($upper:tt)*]
        ($($word:ident: $kind:ty),*) ($($extra:ident)*)
    ) => {
        const _: () = {
            const FORM: (Function, Option<Reason>) = (concat!($($c)*), $reason);

            export!(concat!($($c)*), ($($word)* comm $($extra)*) -> c_int, {
                let vendor = move || next!(FORM.0, ($($word)* comm $($extra)*));
                take(Binding::C, &FORM, $($word,)* comm).unwrap_or_else(|entry| entry.after(vendor))
            });
            export!(concat!($($c)*, "_c"), ($($word)* comm $($extra)*) -> c_int, {
                const LARGE: &str = concat!($($c)*, "_c");
                let vendor = move || try_next!(LARGE, ($($word)* comm $($extra)*) -> c_int)
                    // A program that probes for this function finds it here even under MPI 3.
                    .unwrap_or_else(|| match $(<$kind>::narrows($word))&&* {
                        true => next!(FORM.0, ($($word)* comm $($extra)*)),
                        false => undefined(LARGE),
                    });
                take(Binding::Large, &FORM, $($word,)* comm)
                    .unwrap_or_else(|entry| entry.after(vendor))
            });
            subroutine! {
                [
                    concat!($($lower)*), concat!($($lower)*, "_"), concat!($($lower)*, "__"),
                    concat!($($upper)*), concat!($($lower)*, "_f08_")
                ]
                ($($word)*) ($($extra)*)
            }
        };
    };
}

/// Exports a form under each Fortran spelling. The name may be that of some other library's
/// function, so a call that is passed on keeps its last word and its result as they are.
macro_rules! subroutine {
    ([$($symbol:expr),*] $words:tt $extra:tt) => { $(subroutine!($symbol, $words $extra);)* };
    ($symbol:expr, ($($word:ident)*) ($($extra:ident)*)) => {
        export!($symbol, ($($word)* comm $($extra)* ierror) -> usize, {
            let vendor = move || try_next!($symbol, ($($word)* comm $($extra)* ierror) -> usize);
            let binding = Binding::fortran().ok_or_else(Pending::default);
            let code = match binding.and_then(|binding| take(binding, &FORM, $($word,)* comm)) {
                Ok(code) => code,
                Err(entry) => match entry.after(vendor) {
                    Some(result) => return result,
                    None => undefined($symbol),
                },
            };
            answer(ierror, code);
            0
        });
    };
}
