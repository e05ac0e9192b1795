//! The start of MPI, and the end of a communicator.

use std::ffi::c_int;

use super::{Word, answer, undefined};
use crate::communicators;
use crate::process::Process;

export!("MPI_Init", (argc argv) -> c_int, Process::after_init(next!("MPI_Init", (argc argv))));

export!("MPI_Init_thread", (argc argv want got) -> c_int, {
    Process::after_init(next!("MPI_Init_thread", (argc argv want got)))
});

export!("MPI_Comm_free", (comm) -> c_int, {
    let free = || next!("MPI_Comm_free", (comm));
    match Process::get().and_then(|process| process.mpi.abi().read_handle(comm.cast())) {
        Some(handle) => communicators::while_freeing(libmpi::Comm(handle), free),
        None => free(),
    }
});

/// Exports a Fortran subroutine that starts MPI, under each of its spellings.
macro_rules! init {
    ([$($symbol:literal)*] $words:tt) => { $(init!($symbol $words);)* };
    ($symbol:literal ($($word:ident)*)) => {
        export!($symbol, ($($word)* ierror), {
            let mut code: c_int = 0;
            let to_code = (&raw mut code).cast();
            let code = try_next!($symbol, ($($word)* to_code) -> ()).map(|()| code);
            answer(ierror, Process::after_init(code.unwrap_or_else(|| undefined($symbol))))
        });
    };
}

init!(["mpi_init_" "mpi_init__" "MPI_INIT" "mpi_init_f08_"] ());
init! {
    ["mpi_init_thread" "mpi_init_thread_" "mpi_init_thread__" "MPI_INIT_THREAD"
     "mpi_init_thread_f08_"]
    (want got)
}

// Big-number libraries export an unrelated `mpi_init`, whose one argument must reach them as it
// is. So this spelling passes the program's own `ierror` on, and never reads it.
export!("mpi_init", (ierror), {
    match try_next!("mpi_init", (ierror) -> ()) {
        Some(()) => Process::after_init(0),
        None => undefined("mpi_init"),
    };
});
