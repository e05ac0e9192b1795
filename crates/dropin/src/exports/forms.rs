//! Every form of a collective, from one description.

/// Takes the name, also as it follows `MPI_I`, the parameters before the communicator, and the
/// [`Arguments`](crate::arguments::Arguments) that they make. One that has no parameters has no large counts.
macro_rules! collective {
    ($name:literal $lower:literal () => $arguments:expr) => {
        collective!([] $name $lower () => $arguments);
    };
    ($name:literal $($rest:tt)*) => {
        collective!([Large] $name $($rest)*);
    };
    ([$($large:ident)?] $name:literal $lower:literal ($($word:ident: $kind:ty),*) => $arguments:expr) => {
        const _: () = {
            /// # Safety
            /// The words must be the function's arguments.
            #[inline(always)]
            #[allow(clippy::too_many_arguments, unused, reason = "functions differ")]
            unsafe fn read(width: Width, mpi: &Mpi, $($word: Word),*) -> impl Arguments + use<> {
                $(
                    // SAFETY: the caller's promise.
                    let $word = unsafe { <$kind>::read($word, width, mpi) };
                )*
                $arguments
            }

            forms! {
                ($($word: $kind),*)
                [Int $($large)?] (concat!("MPI_", $name)) (concat!("MPI_", $name)) Blocking () ();
                [Int $($large)?] (concat!("MPI_I", $lower)) (concat!("MPI_I", $lower)) NonBlocking () (request);
                [Int $($large)?] (concat!("MPI_", $name, "_init")) (concat!("MPI_", $name, "_init")) Persistent (info) (request);
                // As Open MPI 4 has it.
                [Int] (concat!("MPIX_", $name, "_init")) (concat!("MPI_", $name, "_init")) Persistent (info) (request);
            }
        };
    };
}

/// Exports each form in each of its widths, under a symbol and as a function of the report. It has some more
/// parameters after the communicator.
macro_rules! forms {
    ($parameters:tt $([$($width:ident)*] $symbol:tt $function:tt $form:ident $info:tt $request:tt;)*) => {
        $($(form!($width $symbol $function $form $parameters $info $request);)*)*
    };
}

macro_rules! form {
    (Int ($symbol:expr) $($rest:tt)*) => { form!(($symbol) Int $($rest)*); };
    (Large ($symbol:expr) $($rest:tt)*) => { form!((concat!($symbol, "_c")) Large $($rest)*); };
    (
        ($symbol:expr) $width:ident ($function:expr) $form:ident
        ($($word:ident: $kind:ty),*) ($($info:ident)?) ($($request:ident)?)
    ) => {
        export!($symbol, |entry| ($($word)* handle $($info)? $($request)?) {
            let Some(process) = Process::get() else {
                return aside(move || pass_on!(entry, ($($word)* handle $($info)? $($request)?)));
            };
            let (mpi, form) = (process.mpi, Form::$form$(($request))?);
            let comm = Comm::read(handle, Width::$width, mpi);
            let call = move || ($function, Form::$form$(($request))?, read(Width::$width, mpi, $($word),*));
            let pending = match serve!($width $form, process, comm, call) {
                Ok(code) => return code,
                Err(pending) => pending,
            };
            let vendor = move || {
                let next = entry.next().ok_or(Failure::Unsupported)?;
                // The request of a call that is observed is ringfold's, and to the vendor it seems complete.
                let needs_copies = false $(|| <$kind>::IS_TEMPORARY)*;
                if !(next.is_narrower || needs_copies && process.observer.is_some()) {
                    return Ok(call!(next.definition, ($($word)* handle $($info)? $($request)?)));
                }
                #[allow(unused, reason = "a barrier has nothing to narrow")]
                let mut narrowing = Narrowing::new(mpi, comm, call().2.rooted()).map_err(Failure::Raised)?;
                $(let $word = match next.is_narrower {
                    true => <$kind>::narrow($word, &mut narrowing)?,
                    false => <$kind>::keep($word, &mut narrowing),
                };)*
                let code = call!(next.definition, ($($word)* handle $($info)? $($request)?));
                $(if code == 0 {
                    narrowing.keep_for(mpi, $request);
                })?
                Ok(code)
            };
            let passed_on = move || pending.pass_on(process, ($function, form, comm), vendor);
            aside(move || passed_on().unwrap_or_else(|failure| raise(mpi, $symbol, comm, &failure)))
        });
    };
}

/// Only an ordinary form that runs at once is brief enough to repay a copy of its own.
macro_rules! serve {
    (Int Blocking, $process:expr, $comm:expr, $call:expr) => {
        serve($process, $comm, $call)
    };
    (Int NonBlocking, $process:expr, $comm:expr, $call:expr) => {
        serve($process, $comm, $call)
    };
    ($width:ident $form:ident, $process:expr, $comm:expr, $call:expr) => {
        serve_in_common($process, $comm, &$call())
    };
}
