//! The functions that ask about requests, and leave them as they are.
//!
//! A program that probes for those of MPI 4.1, which take an array, finds them here whatever its MPI has. One that
//! lacks them is asked about one request at a time.

use std::ffi::c_int;

use libmpi::{Mpi, Status, Statuses, UNDEFINED};

use super::entry::Entry;
use super::{Word, int, word};
use crate::completion::Completion;
use crate::process::Process;
use crate::{arrears, requests};

export!("MPI_Request_get_status", |entry| (request flag status) {
    let vendor = move || arrears::test(flag.cast(), || pass_on!(entry, (request flag status)));
    let Some(Process { mpi, .. }) = Process::existing().filter(|_| requests::are_active()) else { return vendor() };
    let mut handle = mpi.handle(request.addr());
    Completion::new(mpi, 1, (&raw mut handle).cast(), status).asking().test_any(&mut { UNDEFINED }, flag.cast(), vendor)
});

export!("MPI_Request_get_status_all", |entry| (count array flag statuses) {
    let own = move || pass_on!(entry, (count array flag statuses));
    let Some(Process { mpi, .. }) = Process::existing() else { return own() };
    let (flag, all) = (flag.cast::<c_int>(), Statuses(mpi, statuses));
    let vendor = || ask((entry, own), mpi, count, array, |ended, is_any_pending| {
        *flag = (!is_any_pending).into();
        (0..int(count).max(0) as usize).for_each(|index| all.clear(index));
        ended.iter().for_each(|(index, status)| all.set(*index, status));
    });
    Completion::new(mpi, int(count), array, statuses).asking().test_all(flag, vendor)
});

export!("MPI_Request_get_status_any", |entry| (count array index flag status) {
    let own = move || pass_on!(entry, (count array index flag status));
    let Some(Process { mpi, .. }) = Process::existing() else { return own() };
    let (index, flag, one) = (index.cast::<c_int>(), flag.cast::<c_int>(), Statuses(mpi, status));
    let vendor = || ask((entry, own), mpi, count, array, |ended, is_any_pending| match ended.first() {
        Some((first, status)) => {
            (*index, *flag) = (*first as c_int, 1);
            one.set(0, status);
        }
        None => {
            (*index, *flag) = (UNDEFINED, (!is_any_pending).into());
            one.set(0, &Status::default());
            one.clear(0);
        }
    });
    Completion::new(mpi, int(count), array, status).asking().test_any(index, flag, vendor)
});

export!("MPI_Request_get_status_some", |entry| (count array found indices statuses) {
    let own = move || pass_on!(entry, (count array found indices statuses));
    let Some(Process { mpi, .. }) = Process::existing() else { return own() };
    let (found, indices, some) = (found.cast::<c_int>(), indices.cast::<c_int>(), Statuses(mpi, statuses));
    let vendor = || ask((entry, own), mpi, count, array, |ended, is_any_pending| {
        *found = if ended.is_empty() && !is_any_pending { UNDEFINED } else { ended.len() as c_int };
        for (number, (index, status)) in ended.iter().enumerate() {
            *indices.add(number) = *index as c_int;
            some.set(number, status);
        }
    });
    Completion::new(mpi, int(count), array, statuses).asking().test_some(found, indices, vendor)
});

/// Asks the vendor about an array of requests, by its `own` function if it has that of the `entry`, and gives its code.
///
/// Otherwise it asks about each in turn. On success, `answer` is then given the index and status of each that has
/// ended, and whether any is pending. One with an empty status counts as inactive.
unsafe fn ask(
    (entry, own): (&Entry, impl FnOnce() -> c_int),
    mpi: &Mpi,
    count: Word,
    array: Word,
    answer: impl FnOnce(&[(usize, Status)], bool),
) -> c_int {
    if entry.next().is_some() {
        return own();
    }
    let (mut ended, mut is_any_pending) = (Vec::new(), false);
    for index in 0..int(count).max(0) as usize {
        let (mut has_ended, mut found): (c_int, _) = (0, Status::default());
        let (flag, status): (Word, Word) = ((&raw mut has_ended).cast(), (&raw mut found).cast());
        // SAFETY: the caller vouches for the array.
        let code = unsafe {
            let request = word(mpi.abi().handle_at(array, index));
            vendor!("MPI_Request_get_status" (request flag status))
        };
        if code != 0 {
            return code;
        }
        is_any_pending |= has_ended == 0;
        ended.extend((has_ended != 0 && !mpi.is_empty_status(&found)).then_some((index, found)));
    }
    answer(&ended, is_any_pending);
    0
}
