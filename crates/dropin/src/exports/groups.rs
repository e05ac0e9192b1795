//! Constructors that only the members of some groups call.
//!
//! A program that probes for those of MPI 4.0 finds them here whatever its MPI has. Without sessions every group
//! stems from the world, so older constructors can stand for them.

use std::ffi::{CStr, c_int};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use libmpi::Comm;

use super::entry::Entry;
use super::lifetime::adopt;
use super::{Word, comm_in, int, meet, word};
use crate::failure::{Failure, Result};
use crate::process::{Descent, Process};
use crate::{background, meeting};

export!("MPI_Comm_create_group", |entry| (parent group tag made) {
    let members = |process: &Process| {
        let (parent, group) = (comm_in(process, parent), process.mpi.handle(group.addr()));
        meeting::in_group(process, Some(parent), group, int(tag))
    };
    meet(entry, members, || adopt("MPI_Comm_create_group", Descent::Some, parent, made, pass_on!(entry, (parent group tag made))))
});

export!("MPI_Comm_create_from_group", |entry| (group tag info handler made) {
    let members = |process: &Process| meeting::in_group(process, None, process.mpi.handle(group.addr()), text(tag));
    let vendor = || match Process::existing().filter(|_| entry.next().is_none()) {
        None => background::during(|| pass_on!(entry, (group tag info handler made))),
        Some(process) => stand_in(entry, process, (handler, made), || {
            Ok(process.mpi.comm_of(&world_ranks(process, group)?, number(tag))?)
        }),
    };
    meet(entry, members, || adopt("MPI_Comm_create_from_group", Descent::Group, group, made, vendor()))
});

export!("MPI_Intercomm_create_from_groups", |entry| (local leader remote other tag info handler made) {
    let sides = [(local, leader), (remote, other)];
    let members = |process: &Process| {
        let [local, remote] = sides.map(|(group, leader)| (process.mpi.handle(group.addr()), int(leader) as usize));
        meeting::between_groups(process, local, remote, text(tag))
    };
    meet(entry, members, || match Process::existing().filter(|_| entry.next().is_none()) {
        None => background::during(|| pass_on!(entry, (local leader remote other tag info handler made))),
        Some(process) => stand_in(entry, process, (handler, made), || connect(process, sides, number(tag))),
    })
});

/// Gives the program what an older constructor will `make`, with an error `handler`.
unsafe fn stand_in(
    entry: &Entry,
    process: &Process,
    (handler, made): (Word, Word),
    make: impl FnOnce() -> Result<Comm>,
) -> c_int {
    // SAFETY: the caller vouches for the words.
    make().map_or_else(
        |failure| entry.fail(&failure),
        |comm| unsafe {
            process.mpi.abi().write_handle(made.cast(), comm.into_raw());
            let (is_null, comm) = (process.mpi.is_null_comm(comm), word(comm.into_raw()));
            if is_null { 0 } else { vendor!("MPI_Comm_set_errhandler" (comm handler)) }
        },
    )
}

/// An intercommunicator of two groups, each with its leader. Only a leader looks at the other side.
unsafe fn connect(
    process: &Process,
    [(local, leader), (remote, other)]: [(Word, Word); 2],
    tag: c_int,
) -> Result<Comm> {
    // SAFETY: the caller vouches for the groups. The two communicators are made here, and not used again.
    unsafe {
        let (mpi, ranks) = (process.mpi, world_ranks(process, local)?);
        let (own, rank) = (mpi.comm_of(&ranks, tag)?, mpi.rank(mpi.world())?);
        let peer = match ranks.get(int(leader) as usize) == Some(&rank) {
            true => world_ranks(process, remote)?.get(int(other) as usize).copied(),
            false => None,
        };
        let bridge =
            peer.map(|peer| mpi.comm_of(&[rank.min(peer), rank.max(peer)], tag)).transpose()?;
        let across = (bridge.unwrap_or(own), (peer > Some(rank)).into());
        let made = mpi.intercomm((own, int(leader)), across);
        bridge.into_iter().chain([own]).try_for_each(|comm| mpi.free(comm))?;
        Ok(made?)
    }
}

unsafe fn world_ranks(Process { mpi, .. }: &Process, group: Word) -> Result<Vec<usize>> {
    // SAFETY: the caller vouches for it.
    let ranks = unsafe { mpi.translate(mpi.handle(group.addr()), mpi.world()) }?;
    ranks.into_iter().collect::<Option<_>>().ok_or(Failure::Unsupported)
}

/// The string at an address, unless that is null.
unsafe fn text<'a>(address: Word) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!address.is_null()).then(|| unsafe { CStr::from_ptr(address.cast()) })
}

/// A tag that any MPI takes, for that string.
unsafe fn number(address: Word) -> c_int {
    // SAFETY: as above.
    (BuildHasherDefault::<DefaultHasher>::new().hash_one(unsafe { text(address) }) % 32768) as c_int
}
