//! The start and end of MPI, of a session and of a communicator, and the end of an op or a datatype.

use std::ffi::c_int;

use libmpi::{Comm, Mpi};

use super::entry::Entry;
use super::{Word, comm_in, int, meet};
use crate::communicators::COMMUNICATORS;
use crate::failure::{Failure, contain};
use crate::process::{Descent, Process};
use crate::{background, holds, meeting, requests};

export!("MPI_Init", |entry| (argc argv) Process::around_init(|| pass_on!(entry, (argc argv))));

export!("MPI_Init_thread", |entry| (argc argv want got) {
    Process::around_init(|| pass_on!(entry, (argc argv want got)))
});

// A program that probes for sessions does so by `MPI_Session_init`, which is therefore not exported.
export!("MPI_Group_from_session_pset", |entry| (session set group) {
    if let Some(Process { mpi, sessions, .. }) = Process::get() {
        sessions.note(mpi.handle(session.addr()));
        let is_multiple = mpi.is_session_thread_multiple(mpi.handle(session.addr()));
        background::note_thread_level(is_multiple.unwrap_or(false), true);
        // Open MPI refuses an array of requests from different sessions.
        requests::keep_spares(mpi, false);
    }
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

export!("MPI_Comm_free", |entry| (comm) forget(comm, || pass_on!(entry, (comm))));

export!("MPI_Comm_disconnect", |entry| (comm) {
    let members = |process: &Process| match process.mpi.abi().read_handle(comm.cast()) {
        Some(handle) => meeting::on(process, Comm::from_raw(handle)),
        None => Ok(()),
    };
    meet(entry, members, || forget(comm, || pass_on!(entry, (comm))))
});

export!("MPI_Op_free", |entry| (op) {
    put_off(op, |mpi| mpi.nulls().0.into_raw()).unwrap_or_else(|| pass_on!(entry, (op)))
});

export!("MPI_Type_free", |entry| (datatype) {
    put_off(datatype, |mpi| mpi.nulls().1.into_raw()).unwrap_or_else(|| pass_on!(entry, (datatype)))
});

/// Exports functions that make an intracommunicator. Each lists its parameters before and after that.
macro_rules! constructors {
    ($($symbol:literal $descent:ident ($first:ident $($before:ident)*) ($($after:ident)?))*) => {$(
        export!($symbol, |entry| ($first $($before)* made $($after)?) {
            let vendor = || adopt($symbol, Descent::$descent, $first, made, pass_on!(entry, ($first $($before)* made $($after)?)));
            let blocks = Descent::$descent != Descent::Unfinished;
            meet(entry, |process| if blocks { meeting::on(process, comm_in(process, $first)) } else { Ok(()) }, vendor)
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
    "MPI_Intercomm_merge" Some (parent high) ()
}

export!("MPI_Intercomm_create", |entry| (local leader bridge other tag made) {
    let members = |process: &Process| {
        let [local, bridge] = [(local, leader), (bridge, other)].map(|(comm, rank)| (comm_in(process, comm), int(rank) as usize));
        meeting::by_leaders(process, local, bridge, int(tag))
    };
    meet(entry, members, || pass_on!(entry, (local leader bridge other tag made)))
});

// A program that probes for this finds it here whatever its MPI has. MPI may ignore any hint.
export!("MPI_Comm_idup_with_info", |entry| (parent info made request) {
    static PLAIN: Entry = Entry::new("PMPI_Comm_idup");
    let (hinted, plain) = (entry.next().is_some(), &PLAIN);
    let code = if hinted { pass_on!(entry, (parent info made request)) } else { pass_on!(plain, (parent made request)) };
    adopt("MPI_Comm_idup_with_info", Descent::Unfinished, parent, made, code)
});

/// Has the `vendor` end the communicator at a `place`. The program's attribute callbacks may still use it
/// meanwhile, so it is forgotten only afterwards.
unsafe fn forget(place: Word, vendor: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the caller vouches for the place.
    let handle =
        Process::get().and_then(|process| unsafe { process.mpi.abi().read_handle(place.cast()) });
    let (known, code) = (handle.and_then(|handle| COMMUNICATORS.shared(handle)), vendor());
    if let Some(known) = known.filter(|_| code == 0) {
        COMMUNICATORS.remove(known.comm.into_raw(), |other| std::sync::Arc::ptr_eq(other, &known));
    }
    code
}

/// Only makes the handle at a `place` `null`, if a pending call holds it, and then gives the code to return.
unsafe fn put_off(place: Word, null: impl FnOnce(&Mpi) -> usize) -> Option<c_int> {
    let mpi = Process::existing()?.mpi;
    // SAFETY: the caller vouches for the place.
    unsafe {
        holds::defer(mpi.abi().read_handle(place.cast())?)
            .then(|| mpi.abi().write_handle(place.cast(), null(mpi)))?;
    }
    Some(0)
}

/// Takes note of what a constructor has `made`, and gives the code to return.
///
/// # Safety
/// The words must be its first argument and the address of its result.
pub unsafe fn adopt(
    function: &str,
    descent: Descent,
    first: Word,
    made: Word,
    code: c_int,
) -> c_int {
    let Some(process) = Process::get() else { return code };
    let abi = process.mpi.abi();
    // SAFETY: the caller's promise. The first is used as a communicator only where it is one.
    unsafe {
        let made = (code == 0)
            .then(|| abi.read_handle(made.cast()))
            .flatten()
            .map(|made| Comm::from_raw(made));
        process.adopt(function, descent, comm_in(process, first), made).unwrap_or(code)
    }
}
