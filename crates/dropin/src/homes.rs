//! A job and a name for a communicator that has no parent to take them from.
//!
//! Its constructor is collective and blocks, so its members can settle both in one all-reduce.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use libmpi::{Comm, Mpi};
use ringfold::Settings;
use ringfold::mpi::Job;
use ringfold::raw::{Name, lock};

use crate::communicators::COMMUNICATORS;
use crate::failure::Result;

/// The sessions that a program has taken groups from, and the jobs that their communicators share.
#[derive(Default)]
pub struct Sessions(Mutex<State>);

#[derive(Default)]
struct State {
    open: Vec<usize>,
    /// Those that the program has finalised, but a job's private communicator may still belong to.
    lingering: Vec<usize>,
    /// Each with a number that all its ranks know it by.
    jobs: Vec<(u64, Arc<Job>)>,
}

/// A name in `job`, which has all the ranks of `comm`. Collective.
pub fn name_in(mpi: &Mpi, job: Arc<Job>, comm: Comm) -> Result<(Arc<Job>, Name)> {
    let [nonce] = mpi.greatest([nonce()], comm)?;
    Ok((job, Name::ROOT.child(("orphan", nonce))))
}

impl Sessions {
    pub fn note(&self, session: usize) {
        let open = &mut lock(&self.0).open;
        open.extend((!open.contains(&session)).then_some(session));
    }

    pub fn are_open(&self) -> bool {
        !lock(&self.0).open.is_empty()
    }

    /// The latest job that has all the ranks of `comm`, if that is the same for them all, or else a new
    /// one; and a name in it. Collective.
    pub fn home(
        &self,
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<(Arc<Job>, Name)> {
        let jobs = lock(&self.0).jobs.clone();
        let shared = jobs
            .into_iter()
            .rfind(|(_, job)| job.ranks_of(comm).is_ok_and(|ranks| ranks.is_some()));
        let own = shared.as_ref().map_or(0, |&(number, _)| number);
        let [greatest, least, nonce] = mpi.greatest([own, i64::MAX as u64 - own, nonce()], comm)?;
        let job = match shared.filter(|_| greatest + least == i64::MAX as u64) {
            Some((_, job)) => job,
            None => {
                let job = Arc::new(Job::join(mpi, comm, settings)?);
                lock(&self.0).jobs.push((nonce, Arc::clone(&job)));
                job
            }
        };
        Ok((job, Name::ROOT.child(("orphan", nonce))))
    }

    /// Notes that the program finalises a session, and gives those that MPI may now finalise.
    pub fn close(&self, session: usize) -> Vec<usize> {
        let mut state = lock(&self.0);
        let is_known = state.open.extract_if(.., |&mut other| other == session).count() > 0;
        if !is_known || state.jobs.is_empty() {
            return vec![session];
        }
        state.lingering.push(session);
        if !state.open.is_empty() {
            return Vec::new();
        }
        let State { lingering, jobs, .. } = std::mem::take(&mut *state);
        drop(state);
        COMMUNICATORS.remove_all(|known| jobs.iter().any(|(_, job)| known.is_in(job)));
        lingering
    }
}

/// A number that no other call gives, in this process or any other. Some MPIs compare words as signed.
fn nonce() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let unique = (CALLS.fetch_add(1, Relaxed), std::process::id(), UNIX_EPOCH.elapsed().ok());
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), unique) >> 1 | 1
}
