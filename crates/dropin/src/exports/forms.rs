//! Every form of a collective, from one description.

/// Takes the name, also as it follows `MPI_I`, the parameters before the communicator, and the
/// [`Arguments`](crate::arguments::Arguments) that they make.
macro_rules! collective {
    ($name:literal $lower:literal ($($word:ident: $kind:ty),*) => $arguments:expr) => {
        const _: () = {
            /// # Safety
            /// The words must be the function's arguments.
            #[inline(always)]
            #[allow(clippy::too_many_arguments)]
            unsafe fn read(width: Width, mpi: &Mpi, $($word: Word),*) -> impl Arguments {
                // SAFETY: the caller's promise.
                let ($($word,)*) = unsafe { ($(<$kind>::read($word, width, mpi),)*) };
                $arguments
            }

            forms! {
                ($($word: $kind),*)
                [Int Large] (concat!("MPI_", $name)) None, () ();
                [Int Large] (concat!("MPI_I", $lower)) Some(Reason::NonBlocking), () (request);
                [Int Large] (concat!("MPI_", $name, "_init")) Some(Reason::Persistent), (info) (request);
                // As Open MPI 4 has it.
                [Int] (concat!("MPIX_", $name, "_init")) Some(Reason::Persistent), (info) (request);
            }
        };
    };
}

/// Exports each form in each of its widths. It has some more parameters after the communicator.
macro_rules! forms {
    ($parameters:tt $([$($width:ident)*] $name:tt $reason:expr, $info:tt $request:tt;)*) => {
        $($(form!($width $name $reason, $parameters $info $request);)*)*
    };
}

macro_rules! form {
    (Int ($name:expr) $($rest:tt)*) => { form!(($name) Width::Int, $name, $($rest)*); };
    (Large ($name:expr) $($rest:tt)*) => {
        form!((concat!($name, "_c")) Width::Large, $name, $($rest)*);
    };
    (
        ($symbol:expr) $width:expr, $function:expr, $reason:expr,
        ($($word:ident: $kind:ty),*) ($($info:ident)?) ($($request:ident)?)
    ) => {
        export!($symbol, |entry| ($($word)* handle $($info)? $($request)?) {
            let Some(process) = Process::get() else {
                return aside(move || pass_on!(entry, ($($word)* handle $($info)? $($request)?)));
            };
            let mpi = process.mpi;
            let comm = Comm::read(handle, $width, mpi);
            let call = move || ($function, $reason, read($width, mpi, $($word),*));
            let pending = match serve(process, comm, call) {
                Ok(code) => return code,
                Err(pending) => pending,
            };
            let vendor = move || {
                let next = entry.next().ok_or(Failure::Unsupported)?;
                if !next.is_narrower {
                    return Ok(call!(next.definition, ($($word)* handle $($info)? $($request)?)));
                }
                let mut narrowing = Narrowing::new(mpi, comm, call().2.rooted()).map_err(Failure::Raised)?;
                $(let $word = <$kind>::narrow($word, &mut narrowing)?;)*
                let code = call!(next.definition, ($($word)* handle $($info)? $($request)?));
                $(if code == 0 {
                    narrowing.keep_for(mpi, $request);
                })?
                Ok(code)
            };
            aside(move || pending.after(vendor).unwrap_or_else(|failure| raise(mpi, $symbol, comm, &failure)))
        });
    };
}
