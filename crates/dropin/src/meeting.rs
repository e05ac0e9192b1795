//! Barriers before the vendor's calls that are collective and block.
//!
//! Inside one, a rank does nothing for its pending calls. Another member may be waiting for one of those before
//! it comes, and no rank can tell. So each waits outside until all have come.

use std::sync::Arc;

use libmpi::{Comm, Mpi, Registry};
use ringfold::mpi::Job;
use ringfold::raw::{Args, Name, wait_until};
use ringfold::{Collective, Communicator, Rank};

use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::Result;
use crate::process::Process;

/// A twin of the communicator of each window and of each file.
pub static WINDOWS: Registry<Known> = Registry::new();
pub static FILES: Registry<Known> = Registry::new();

/// Meets the other members of a communicator, unless some may lack the drop-in.
pub fn on(process: &Process, comm: Comm) -> Result<()> {
    let mpi = process.mpi;
    // SAFETY: the program is making a call on it.
    if let Some(known) = unsafe { COMMUNICATORS.get(comm.into_raw()) } {
        return on_known(known);
    }
    match process.job() {
        Some(job) if !mpi.is_null_comm(comm) && mpi.is_inter(comm)? => across(mpi, &job, comm),
        _ => Ok(()),
    }
}

pub fn on_known(known: &Known) -> Result<()> {
    known.engine().map_or(Ok(()), barrier)
}

/// Meets the other members of some `groups`, if this rank is one. A `tag` tells that from other threads' meetings.
///
/// # Safety
/// They must be handles of groups.
pub unsafe fn in_groups(
    process: &Process,
    groups: &[usize],
    tag: impl std::hash::Hash,
) -> Result<()> {
    let Some(job) = process.job() else { return Ok(()) };
    // SAFETY: the caller's promise.
    let ranks =
        groups.iter().map(|&group| unsafe { process.mpi.group_ranks_in(group, job.everyone()) });
    let ranks = ranks.collect::<libmpi::Result<Option<Vec<_>>>>()?;
    ranks.map_or(Ok(()), |ranks| among(process.mpi, &job, ranks.concat(), tag))
}

/// Meets the members of two communicators, whose leaders know each other's rank in a third, a `bridge`.
pub fn by_leaders(
    process: &Process,
    (local, leader): (Comm, Rank),
    (bridge, other): (Comm, Rank),
    tag: i32,
) -> Result<()> {
    let (mpi, Some(job)) = (process.mpi, process.job()) else { return Ok(()) };
    on(process, local)?;
    if !mpi.is_null_comm(local)
        && mpi.rank(local)? == leader
        && COMMUNICATORS.shared(bridge.into_raw()).is_some()
    {
        let other = job.ranks_of(bridge)?.and_then(|ranks| ranks.get(other).copied());
        let own = mpi.rank(job.everyone())?;
        other.map_or(Ok(()), |other| among(mpi, &job, vec![own, other], tag))?;
    }
    on(process, local)
}

fn among(mpi: &Mpi, job: &Arc<Job>, mut ranks: Vec<Rank>, tag: impl std::hash::Hash) -> Result<()> {
    ranks.sort_unstable();
    ranks.dedup();
    if !ranks.contains(&mpi.rank(job.everyone())?) {
        return Ok(());
    }
    barrier(&job.among(&ranks, None, Name::ROOT.child(("meeting", &ranks, tag)))?)
}

/// On an intercommunicator, a barrier tells only of the other group. A second tells what that has learnt.
fn across(mpi: &Mpi, job: &Job, comm: Comm) -> Result<()> {
    if job.ranks_of(comm)?.is_some() && mpi.remote_ranks_in(comm, job.everyone())?.is_some() {
        for _ in 0..2 {
            let mut request = mpi.start_barrier(comm)?;
            wait_until(None, || {
                mpi.test(&mut request).map(|ended| ended.then_some(())).transpose()
            })?;
        }
    }
    Ok(())
}

fn barrier(engine: &Communicator) -> Result<()> {
    // SAFETY: it has no buffers, and MPI lets one thread at a time make a collective call.
    Ok(unsafe { engine.execute(&Args::new(Collective::Barrier, 0), [std::ptr::null_mut(); 2]) }?)
}
