//! The start of MPI, and the start and end of a communicator.

use std::ffi::c_int;

use libmpi::Comm;

use super::Word;
use super::entry::Entry;
use crate::communicators;
use crate::process::Process;

export!("MPI_Init", |entry| (argc argv) Process::around_init(|| pass_on!(entry, (argc argv))));

export!("MPI_Init_thread", |entry| (argc argv want got) {
    Process::around_init(|| pass_on!(entry, (argc argv want got)))
});

export!("MPI_Comm_free", |entry| (comm) {
    let free = || pass_on!(entry, (comm));
    match Process::get().and_then(|process| process.mpi.abi().read_handle(comm.cast())) {
        Some(handle) => communicators::while_freeing(Comm::from_raw(handle), free),
        None => free(),
    }
});

/// Exports functions that make a communicator from another, and tells the record of each new one.
macro_rules! constructors {
    ($($symbol:literal ($($word:ident)*))*) => {$(
        export!($symbol, |entry| (parent $($word)* made) {
            let code = pass_on!(entry, (parent $($word)* made));
            if let Some(Process { mpi, recording: Some(recording), .. }) = Process::get()
                && code == 0
                && let Some(made) = mpi.abi().read_handle(made.cast())
            {
                let parent = Comm::from_raw(mpi.abi().handle(parent.addr()));
                recording.adopt(parent, Comm::from_raw(made));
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
