//! The start of MPI, and the start and end of a communicator.

use std::ffi::c_int;

use libmpi::Comm;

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
        Some(handle) => communicators::while_freeing(Comm(handle), free),
        None => free(),
    }
});

/// Exports functions that make a communicator from another, and tells the record of each new one.
macro_rules! constructors {
    ($($symbol:literal ($($word:ident)*))*) => {$(
        export!($symbol, (parent $($word)* made) -> c_int, {
            let code = next!($symbol, (parent $($word)* made));
            if let Some(Process { mpi, recording: Some(recording), .. }) = Process::get()
                && code == 0
                && let Some(made) = mpi.abi().read_handle(made.cast())
            {
                recording.adopt(Comm(mpi.abi().handle(parent.addr())), Comm(made));
            }
            code
        });
    )*};
}

constructors! {
    "MPI_Comm_dup" ()
    "MPI_Comm_dup_with_info" (info)
    "MPI_Comm_create" (group)
    "MPI_Comm_split" (color key)
    "MPI_Comm_split_type" (kind key info)
    "MPI_Cart_create" (axes extents periods reorder)
    "MPI_Cart_sub" (kept)
}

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
