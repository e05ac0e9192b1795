//! The vendor's calls between two ranks. While a collective is pending, one that would block polls
//! instead, and one that only tests also advances the collective. Otherwise they are only passed on.

use std::ffi::c_int;

use libmpi::Mpi;
use ringfold::raw::{advance_all, is_busy};

use super::entry::Entry;
use super::waiting::{either, finish};
use super::{Word, aside, word};
use crate::completion::poll;
use crate::process::Process;
use crate::{arrears, background};

/// Exports a function that blocks, with what it does instead while a collective is pending.
macro_rules! blocking {
    ($symbol:literal ($($word:ident)*; $($count:ident)*) |$mpi:pat_param| $body:expr) => {
        export_with_counts!($symbol, |entry| ($($word)*; $($count)*) {
            match is_busy().then(Process::existing).flatten() {
                None => pass_on!(entry, ($($word)*)),
                Some(&Process { mpi: $mpi, .. }) => aside(move || $body),
            }
        });
    };
}

/// Exports sends, each with the function that starts it.
macro_rules! sends {
    ($($symbol:literal $start:literal)*) => {$(
        blocking!($symbol (data count datatype peer tag comm; count) |mpi| {
            run(|request| vendor!($start (data count datatype peer tag comm request)), mpi.no_status())
        });
    )*};
}

sends!("MPI_Send" "MPI_Isend_c" "MPI_Ssend" "MPI_Issend_c" "MPI_Rsend" "MPI_Irsend_c");

blocking!("MPI_Recv" (data count datatype peer tag comm status; count) |mpi| {
    receive(mpi, [data, count, datatype, peer, tag], comm, status)
});

blocking!("MPI_Mrecv" (data count datatype message status; count) |_| {
    run(|request| vendor!("MPI_Imrecv_c" (data count datatype message request)), status)
});

blocking!("MPI_Sendrecv" (from sent sent_type to sent_tag data count datatype peer tag comm status; sent count) |mpi| {
    swap(mpi, [from, sent, sent_type, to, sent_tag], [data, count, datatype, peer, tag], comm, status)
});

blocking!("MPI_Sendrecv_replace" (data count datatype to sent_tag peer tag comm status; count) |mpi| {
    if data.is_null() {
        // MPICH 4.0 cannot pack from `MPI_BOTTOM`.
        return background::during(|| vendor!("MPI_Sendrecv_replace_c" (data count datatype to sent_tag peer tag comm status)));
    }
    // Either form of these functions fills the low end of a number.
    let (mut room, mut len) = (0_usize, 0_usize);
    let (size, position) = ((&raw mut room).cast(), (&raw mut len).cast());
    and_then(vendor!("MPI_Pack_size_c" (count datatype comm size)), || {
        let mut copy = vec![0_u8; room + 1];
        let (from, room, packed) = (copy.as_mut_ptr(), word(room), word(mpi.packed_type().into_raw()));
        and_then(vendor!("MPI_Pack_c" (data count datatype from room position comm)), || {
            swap(mpi, [from, word(len), packed, to, sent_tag], [data, count, datatype, peer, tag], comm, status)
        })
    })
});

/// Exports functions that wait, each with the one that tests for the same, and that one's words.
macro_rules! waits {
    ($flag:ident: $($symbol:literal $words:tt $test:literal $test_words:tt)*) => {$(
        export!($symbol, |entry| $words {
            let wait = move || pass_on!(entry, $words);
            let test = move |$flag: Word| vendor!($test $test_words);
            if is_busy() { aside(move || poll(|flag| either(is_busy(), flag, test, wait))) } else { wait() }
        });
    )*};
}

waits! { flag:
    "MPI_Probe" (peer tag comm status) "MPI_Iprobe" (peer tag comm flag status)
    "MPI_Mprobe" (peer tag comm message status) "MPI_Improbe" (peer tag comm flag message status)
    "MPI_Win_wait" (window) "MPI_Win_test" (window flag)
}

/// Exports functions that a program may call over and over, until another rank does what sets their `$flag`.
macro_rules! polls {
    ($flag:ident: $($symbol:literal $words:tt)*) => {$(
        export!($symbol, |entry| $words {
            advance_all();
            arrears::test($flag.cast(), move || pass_on!(entry, $words))
        });
    )*};
}

polls! { flag:
    "MPI_Iprobe" (peer tag comm flag status)
    "MPI_Improbe" (peer tag comm flag message status)
    "MPI_Parrived" (request partition flag)
    "MPI_Win_test" (window flag)
}

/// Exports functions that may wait for another rank, and that nothing can test for.
macro_rules! stalls {
    ($($symbol:literal $words:tt)*) => {$(
        export!($symbol, |entry| $words background::during(move || pass_on!(entry, $words)));
    )*};
}

stalls! {
    "MPI_Buffer_detach" (buffer size)
    "MPI_Comm_join" (socket made)
    "MPI_Win_start" (group assertion window)
    "MPI_Win_complete" (window)
    "MPI_Win_lock" (kind peer assertion window)
    "MPI_Win_lock_all" (assertion window)
    "MPI_Win_sync" (window)
    "MPI_Win_flush" (peer window)
    "MPI_Win_flush_all" (window)
    "MPI_Win_flush_local" (peer window)
    "MPI_Win_flush_local_all" (window)
    "MPI_Win_unlock" (peer window)
    "MPI_Win_unlock_all" (window)
}

export!("MPI_Buffer_detach_c", |entry| (buffer size) {
    // An MPI without this fills only the low end.
    size.cast::<i64>().as_mut().into_iter().for_each(|size| *size = 0);
    background::during(move || pass_on!(entry, (buffer size)))
});

// A program that probes for this finds it here whatever its MPI has.
export!("MPI_Buffer_flush", |entry| () background::during(|| {
    if entry.next().is_some() {
        return pass_on!(entry, ());
    }
    let (mut start, mut len) = (Word::default(), 0_usize);
    let (buffer, size) = ((&raw mut start).cast(), (&raw mut len).cast());
    and_then(vendor!("MPI_Buffer_detach_c" (buffer size)), || {
        let len = word(len);
        if start.is_null() { 0 } else { vendor!("MPI_Buffer_attach_c" (start len)) }
    })
}));

/// Has a transfer started, and completes it.
unsafe fn run(start: impl FnOnce(Word) -> c_int, status: Word) -> c_int {
    let mut handle = 0_usize;
    let request = (&raw mut handle).cast();
    // SAFETY: the caller vouches for the status, and the request has just been made.
    and_then(start(request), || unsafe {
        finish(request, status, || vendor!("MPI_Wait" (request status)))
    })
}

/// `MPI_Recv`, with its buffer, count, datatype, peer and tag. A non-blocking one would not do: MPICH gives its errors
/// to another handler, and a null peer another status.
unsafe fn receive(
    mpi: &Mpi,
    [data, count, datatype, peer, tag]: [Word; 5],
    comm: Word,
    status: Word,
) -> c_int {
    let ignored = mpi.no_status();
    // SAFETY: the caller vouches for all those.
    unsafe {
        let probe = |flag: Word| vendor!("MPI_Iprobe" (peer tag comm flag ignored));
        and_then(
            poll(|flag| either(is_busy(), flag, probe, || 0)),
            || vendor!("MPI_Recv_c" (data count datatype peer tag comm status)),
        )
    }
}

/// `MPI_Sendrecv`, with the same for each message.
unsafe fn swap(mpi: &Mpi, sent: [Word; 5], received: [Word; 5], comm: Word, status: Word) -> c_int {
    let ([from, len, sent_type, to, sent_tag], mut code) = (sent, 0);
    // SAFETY: as above.
    let sending = unsafe {
        let start = |request| {
            let started = vendor!("MPI_Isend_c" (from len sent_type to sent_tag comm request));
            code = and_then(started, || receive(mpi, received, comm, status));
            started
        };
        run(start, mpi.no_status())
    };
    and_then(code, || sending)
}

/// A `code`, or that of the `next` step if it is a success.
fn and_then(code: c_int, next: impl FnOnce() -> c_int) -> c_int {
    if code == 0 { next() } else { code }
}
