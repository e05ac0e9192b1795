//! The start and end of MPI, of a session and of a communicator.

use std::ffi::c_int;

use libmpi::Comm;

use super::Word;
use super::entry::Entry;
use crate::communicators::COMMUNICATORS;
use crate::failure::{Failure, contain};
use crate::process::{Descent, Process};

export!("MPI_Init", |entry| (argc argv) Process::around_init(|| pass_on!(entry, (argc argv))));

export!("MPI_Init_thread", |entry| (argc argv want got) {
    Process::around_init(|| pass_on!(entry, (argc argv want got)))
});

// A program that probes for sessions does so by `MPI_Session_init`, which is therefore not exported.
export!("MPI_Group_from_session_pset", |entry| (session set group) {
    Process::get().inspect(|process| process.sessions.note(process.mpi.abi().handle(session.addr())));
    pass_on!(entry, (session set group))
});

export!("MPI_Session_finalize", |entry| (session) {
    let open = Process::get().and_then(|process| {
        Some((process, process.mpi.abi().read_handle(session.cast())?, process.mpi.null_session()?))
    });
    let Some((Process { mpi, sessions, .. }, handle, null)) = open else { return pass_on!(entry, (session)) };
    let due = contain::<_, Failure>(|| Ok(sessions.close(handle))).unwrap_or(vec![handle]);
    mpi.abi().write_handle(session.cast(), null);
    due.into_iter().fold(0, |code, handle| {
        mpi.abi().write_handle(session.cast(), handle);
        code.max(pass_on!(entry, (session)))
    })
});

/// Exports functions that end a communicator. The program's attribute callbacks may still use it
/// meanwhile, so it is forgotten only afterwards.
macro_rules! destructors {
    ($($symbol:literal)*) => {$(
        export!($symbol, |entry| (comm) {
            let handle = Process::get().and_then(|process| process.mpi.abi().read_handle(comm.cast()));
            let known = handle.and_then(|handle| COMMUNICATORS.shared(handle));
            let code = pass_on!(entry, (comm));
            if let Some(known) = known.filter(|_| code == 0) {
                COMMUNICATORS.remove(known.comm.into_raw(), |other| std::sync::Arc::ptr_eq(other, &known));
            }
            code
        });
    )*};
}

destructors!("MPI_Comm_free" "MPI_Comm_disconnect");

/// Exports functions that make an intracommunicator. Each lists its parameters before and after that.
macro_rules! constructors {
    ($($symbol:literal $descent:ident ($first:ident $($before:ident)*) ($($after:ident)?))*) => {$(
        export!($symbol, |entry| ($first $($before)* made $($after)?) {
            let code = pass_on!(entry, ($first $($before)* made $($after)?));
            adopt($symbol, Descent::$descent, $first, made, code)
        });
    )*};
}

constructors! {
    "MPI_Comm_dup" Duplicate (parent) ()
    "MPI_Comm_dup_with_info" Duplicate (parent info) ()
    "MPI_Comm_idup" Unfinished (parent) (request)
    "MPI_Comm_create" Part (parent group) ()
    "MPI_Comm_split" Part (parent color key) ()
    "MPI_Comm_split_type" Part (parent kind key info) ()
    "MPI_Graph_create" Part (parent nodes index edges reorder) ()
    "MPI_Dist_graph_create" Part (parent n sources degrees targets weights info reorder) ()
    "MPI_Dist_graph_create_adjacent" Part (parent ins sources in_weights outs targets out_weights info reorder) ()
    "MPI_Cart_create" Grid (parent axes extents periods reorder) ()
    "MPI_Cart_sub" Grid (parent kept) ()
    "MPI_Comm_create_group" Some (parent group tag) ()
    "MPI_Intercomm_merge" Some (parent high) ()
    "MPI_Comm_create_from_group" Group (group tag info handler) ()
}

// A program that probes for this finds it here whatever its MPI has. MPI may ignore any hint.
export!("MPI_Comm_idup_with_info", |entry| (parent info made request) {
    static PLAIN: Entry = Entry::new("PMPI_Comm_idup");
    let (hinted, plain) = (entry.next().is_some(), &PLAIN);
    let code = if hinted { pass_on!(entry, (parent info made request)) } else { pass_on!(plain, (parent made request)) };
    adopt("MPI_Comm_idup_with_info", Descent::Unfinished, parent, made, code)
});

/// Takes note of what a constructor has `made`, and gives the code to return.
///
/// # Safety
/// The words must be its first argument and the address of its result.
unsafe fn adopt(function: &str, descent: Descent, first: Word, made: Word, code: c_int) -> c_int {
    let Some(process) = Process::get() else { return code };
    let abi = process.mpi.abi();
    // SAFETY: the caller's promise. The first is used as a communicator only where it is one.
    unsafe {
        let made = (code == 0)
            .then(|| abi.read_handle(made.cast()))
            .flatten()
            .map(|made| Comm::from_raw(made));
        process
            .adopt(function, descent, Comm::from_raw(abi.handle(first.addr())), made)
            .unwrap_or(code)
    }
}
