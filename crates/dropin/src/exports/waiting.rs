//! The functions that take requests. While none of those is ringfold's, they only pass the call on.

use std::ffi::c_int;

use libmpi::UNDEFINED;
use ringfold::raw::is_busy;

use super::entry::Entry;
use super::{Word, aside, int};
use crate::arrears;
use crate::completion::{Completion, poll};
use crate::failure::{Failure, Result, contain};
use crate::process::Process;
use crate::requests::{self, Call};

/// Exports a function with some words, among which are the count, the array and the statuses of a [`Completion`].
/// One that only tests also names what it has `$found`. Its `$body` is given that, and a closure that passes the call on.
macro_rules! completion {
    ($symbol:literal $words:tt [$count:expr, $array:ident, $statuses:ident] $($found:ident)? |$all:ident, $vendor:ident| $body:expr) => {
        export!($symbol, |entry| $words {
            let $vendor = move || pass_on!(entry, $words);
            $(let $vendor = move || arrears::test($found.cast(), $vendor);)?
            if !requests::are_active() {
                return $vendor();
            }
            aside(move || {
                let Some(Process { mpi, .. }) = Process::existing() else { return $vendor() };
                let mut $all = Completion::new(mpi, $count, $array, $statuses);
                $body
            })
        });
    };
}

completion!("MPI_Test" (request flag status) [1, request, status] flag |all, vendor| {
    all.test_any(&mut { UNDEFINED }, flag.cast(), vendor)
});

completion!("MPI_Testall" (count array flag statuses) [int(count), array, statuses] flag |all, vendor| {
    all.test_all(flag.cast(), vendor)
});

completion!("MPI_Testany" (count array index flag status) [int(count), array, status] flag |all, vendor| {
    all.test_any(index.cast(), flag.cast(), vendor)
});

completion!("MPI_Testsome" (count array found indices statuses) [int(count), array, statuses] found |all, vendor| {
    all.test_some(found.cast(), indices.cast(), vendor)
});

completion!("MPI_Wait" (request status) [1, request, status] |all, vendor| {
    if all.await_own() {
        return all.test_any(&mut 0, &mut 0, vendor);
    }
    finish(request, status, vendor)
});

completion!("MPI_Waitall" (count array statuses) [int(count), array, statuses] |all, vendor| {
    // Some of the vendor's advance only while they are tested, so they come first.
    let test = |flag: Word| vendor!("MPI_Testall" (count array flag statuses));
    let code = match all.are_all_own() {
        true => None,
        false => Some(poll(|flag| either(is_busy(), flag, test, vendor))),
    };
    all.await_own();
    all.test_all(&mut 1, || code.unwrap_or_else(vendor))
});

completion!("MPI_Waitany" (count array index status) [int(count), array, status] |all, vendor| {
    poll(|flag| {
        let (polls, test) = (!all.may_block(), |flag: Word| vendor!("MPI_Testany" (count array index flag status)));
        all.test_any(index.cast(), flag, || either(polls, flag, test, vendor))
    })
});

completion!("MPI_Waitsome" (count array found indices statuses) [int(count), array, statuses] |all, vendor| {
    poll(|flag| {
        let (polls, test) = (!all.may_block(), |_| vendor!("MPI_Testsome" (count array found indices statuses)));
        let code = all.test_some(found.cast(), indices.cast(), || either(polls, flag, test, vendor));
        *flag = (code == 0 && *found.cast::<c_int>() != 0).into();
        code
    })
});

export!("MPI_Start", |entry| (request) {
    on_own(entry, request, |call| call.start()).unwrap_or_else(|| pass_on!(entry, (request)))
});

export!("MPI_Startall", |entry| (count array) {
    let process = Process::existing().filter(|_| requests::exist() && !array.is_null() && int(count) > 0);
    let Some(Process { mpi, .. }) = process else { return pass_on!(entry, (count array)) };
    let start = |index| {
        let request = array.add(index * mpi.abi().handle_bytes());
        on_own(entry, request, |call| call.start()).unwrap_or_else(|| vendor!("MPI_Start" (request)))
    };
    (0..int(count) as usize).map(start).find(|&code| code != 0).unwrap_or(0)
});

export!("MPI_Request_free", |entry| (request) {
    match (on_own(entry, request, Call::free), Process::existing()) {
        (Some(0), Some(process)) => {
            requests::retire(process.mpi, request);
            0
        }
        (code, _) => code.unwrap_or_else(|| pass_on!(entry, (request))),
    }
});

export!("MPI_Cancel", |entry| (request) {
    let refuse = |_: &mut Call| Err(Failure::Request("cannot be cancelled; complete it"));
    on_own(entry, request, refuse).unwrap_or_else(|| pass_on!(entry, (request)))
});

/// Completes a `request` of the vendor's, by its function that will `wait` once nothing else needs this rank.
///
/// # Safety
/// As for `MPI_Wait`.
pub unsafe fn finish(request: Word, status: Word, wait: impl Fn() -> c_int) -> c_int {
    // SAFETY: the caller's promise.
    poll(|flag| unsafe {
        either(is_busy(), flag, |flag| vendor!("MPI_Test" (request flag status)), &wait)
    })
}

/// Calls a function that will `test` and set a `flag` if it `polls`, and else the one that would `wait` for that.
///
/// # Safety
/// The flag must be writable.
pub unsafe fn either(
    polls: bool,
    flag: *mut c_int,
    test: impl FnOnce(Word) -> c_int,
    wait: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { *flag = 1 };
    if polls { test(flag.cast()) } else { wait() }
}

/// The code of an `act` on the request at a `place`, if that is ringfold's.
#[inline]
unsafe fn on_own(
    entry: &Entry,
    place: Word,
    act: impl FnOnce(&mut Call) -> Result<()>,
) -> Option<c_int> {
    let process = requests::exist().then(Process::existing)??;
    // SAFETY: the program is passing that to MPI.
    let call = unsafe { requests::find(process.mpi.abi().read_handle(place.cast())?) }?;
    Some(contain(|| act(call)).map_or_else(|failure| call.raise(entry.name, &failure), |()| 0))
}
