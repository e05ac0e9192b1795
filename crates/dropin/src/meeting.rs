//! Barriers before the vendor's calls that are collective and block.
//!
//! Inside one, a rank does nothing for its pending calls. Another member may be waiting for one of those before
//! it comes, and no rank can tell. So each waits outside until all have come.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use libmpi::{Comm, Mpi, Registry};
use ringfold::mpi::Job;
use ringfold::raw::{Args, Name};
use ringfold::{Collective, Communicator, Rank};

use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::{Failure, Result};
use crate::process::Process;

/// A twin of the communicator of each window and of each file.
pub static WINDOWS: Registry<Known> = Registry::new();
pub static FILES: Registry<Known> = Registry::new();

/// Meets the other members of a communicator. Those of another job may lack the drop-in, and are left out.
pub fn on(process: &Process, comm: Comm) -> Result<()> {
    // SAFETY: the program is making a call on it.
    if let Some(Ok(engine)) = unsafe { COMMUNICATORS.get(comm.into_raw()) }.map(Known::engine) {
        return barrier(engine);
    }
    let Some(job) = process.job().filter(|_| !process.mpi.is_null_comm(comm)) else {
        return Ok(());
    };
    let members = process.mpi.members_in(comm, job.everyone()).map_err(Failure::Raised)?;
    among(process.mpi, (&job, Name::ROOT), members, ())
}

pub fn on_known(known: &Known) -> Result<()> {
    known.engine().map_or(Ok(()), barrier)
}

/// Meets the other members of a `group`, if this rank is one. A `parent` and a `tag` tell that from other
/// threads' meetings.
///
/// # Safety
/// It must be the handle of one.
pub unsafe fn in_group(
    process: &Process,
    parent: Option<Comm>,
    group: usize,
    tag: impl Hash,
) -> Result<()> {
    let Some((job, name)) = home(process, parent) else { return Ok(()) };
    // SAFETY: the caller's promise.
    let members = unsafe { process.mpi.translate(group, job.everyone()) }?;
    among(process.mpi, (&job, name), members, tag)
}

/// The same for two groups, each with its leader. Only a leader looks at the other side.
///
/// # Safety
/// As there.
pub unsafe fn between_groups(
    process: &Process,
    (local, leader): (usize, Rank),
    (remote, other): (usize, Rank),
    tag: impl Hash + Copy,
) -> Result<()> {
    let Some(job) = process.job() else { return Ok(()) };
    let (mpi, home) = (process.mpi, (&*job, Name::ROOT));
    // SAFETY: the caller's promise.
    let members = |group| unsafe { mpi.translate(group, job.everyone()) };
    let (own, rank) = (members(local)?, Some(mpi.rank(job.everyone())?));
    let leaders = || match own.get(leader) == Some(&rank) {
        true => among(mpi, home, vec![rank, members(remote)?.get(other).copied().flatten()], tag),
        false => Ok(()),
    };
    across(|| among(mpi, home, own.clone(), tag), leaders)
}

/// Meets the members of two communicators, whose leaders know each other's rank in a third, a `bridge`.
pub fn by_leaders(
    process: &Process,
    (local, leader): (Comm, Rank),
    (bridge, other): (Comm, Rank),
    tag: i32,
) -> Result<()> {
    let mpi = process.mpi;
    let leaders = || {
        let leads =
            !mpi.is_null_comm(local) && !mpi.is_null_comm(bridge) && mpi.rank(local)? == leader;
        let Some((job, name)) = home(process, Some(bridge)).filter(|_| leads) else {
            return Ok(());
        };
        let members = mpi.members_in(bridge, job.everyone())?;
        let first = if mpi.is_inter(bridge)? { mpi.size(bridge)? } else { 0 };
        let other = members.get(first.saturating_add(other)).copied().flatten();
        among(mpi, (&job, name), vec![Some(mpi.rank(job.everyone())?), other], tag)
    };
    across(|| on(process, local), leaders)
}

/// A meeting of two sides. Its `own` tells a leader that all its side has come, and again tells them of the other.
fn across(own: impl Fn() -> Result<()>, leaders: impl FnOnce() -> Result<()>) -> Result<()> {
    own()?;
    leaders()?;
    own()
}

/// The job and name of a `parent` that has them, or else the world's.
fn home(process: &Process, parent: Option<Comm>) -> Option<(Arc<Job>, Name)> {
    let known = parent.and_then(|parent| COMMUNICATORS.shared(parent.into_raw()));
    known.and_then(|known| known.home.clone().ok()).or_else(|| Some((process.job()?, Name::ROOT)))
}

fn among(
    mpi: &Mpi,
    (job, parent): (&Job, Name),
    members: Vec<Option<Rank>>,
    tag: impl Hash,
) -> Result<()> {
    let ranks = Vec::from_iter(BTreeSet::from_iter(members.into_iter().flatten()));
    if !ranks.contains(&mpi.rank(job.everyone())?) {
        return Ok(());
    }
    barrier(&job.among(&ranks, None, parent.child(("meeting", &ranks, tag)))?)
}

fn barrier(engine: &Communicator) -> Result<()> {
    // SAFETY: it has no buffers, and MPI lets one thread at a time make a collective call.
    Ok(unsafe { engine.execute(&Args::new(Collective::Barrier, 0), [std::ptr::null_mut(); 2]) }?)
}
