//! Ranks that are the processes of an MPI job.
//!
//! MPI only carries point-to-point messages here, on private copies of the program's communicators.
//! With the feature `mpi`, `Communicator::from_rsmpi` does all of this in one call.
//!
//! Everything made here calls MPI. So it may only be used, and dropped, by threads that may call MPI,
//! and before MPI is finalised.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cartesian::Grid;
use libmpi::{Comm, Mpi};
use ring_core::{Purpose, Rank, Signature};
use transport::Name;

use super::communicator::Communicator;
use crate::bootstrap::future::{self, block_on};
use crate::bootstrap::mpi::{
    FROM_A_JOB, context_on, group_on, private_copy, take_leave, topology, watched, wire_alone,
    wire_on,
};
use crate::bootstrap::sharing::Sharing;
use crate::engine::context::Context;
use crate::engine::group::Group;
use crate::engine::request::Request;
use crate::error::Result;
use crate::lock;
use crate::settings::Settings;

/// A process's part in a job: one private communicator and one share of its node's memory, which all
/// its [`Communicator`]s use. Threads may share it.
pub struct Job {
    mpi: &'static Mpi,
    /// Lives as long as the context, whose wire owns it.
    private: Comm,
    context: Arc<Context>,
    sharing: Sharing,
    /// How many communicators have been made of each list of ranks, by the name of that list.
    made: Mutex<BTreeMap<Name, u64>>,
}

impl Job {
    /// Sets up the ranks of `world`. Collective. It duplicates that, and so runs its attribute callbacks.
    pub fn join(mpi: &'static Mpi, world: Comm, settings: &Settings) -> Result<Self> {
        let copy = mpi.start_duplicate(world)?;
        let join = async {
            let wire = wire_on(mpi, copy).await?;
            let private = wire.comm();
            let (context, sharing) = context_on(mpi, wire, settings).await?;
            Ok(Self { mpi, private, context, sharing, made: Mutex::default() })
        };
        block_on(None, watched(settings, FROM_A_JOB, join))
    }

    /// A communicator of the ranks of `comm`, an intracommunicator. Collective. All must make those of
    /// the same ranks in the same order.
    pub fn communicator(&self, comm: Comm) -> Result<Communicator> {
        let Some(ranks) = self.ranks_of(comm)? else {
            return Self::communicator_alone(self.mpi, comm, &self.context.settings);
        };
        let family = Name::ROOT.child(&ranks);
        let index = *lock(&self.made).entry(family).and_modify(|made| *made += 1).or_default();
        let made = self.named(comm, &ranks, family.child(index))?;
        made.compare_grids().map(|()| made)
    }

    /// How many ranks of this rank's node share memory.
    pub fn sharing(&self) -> &Sharing {
        &self.sharing
    }

    /// Stays until every rank has left, so that one which waits for this rank in vain is told so.
    /// Collective, once the rank has dropped its communicators.
    pub fn leave(&self) -> Result<()> {
        take_leave(&self.context, self.mpi.size(self.private)?)
    }

    /// As [`communicator`](Self::communicator), with a set-up of its own. Collective.
    pub fn communicator_alone(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Communicator> {
        let topology = topology(mpi, comm)?;
        let wire = block_on(None, private_copy(mpi, comm, settings))?;
        block_on(None, group_on(mpi, wire, topology, settings)).map(Communicator::first)
    }

    /// Starts [`communicator_alone`](Self::communicator_alone). Its private copy comes from
    /// `MPI_Comm_idup`, which runs the program's attribute callbacks.
    pub fn start_communicator(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Request<Communicator>> {
        let (topology, settings) = (topology(mpi, comm)?, settings.clone());
        let copy = mpi.start_duplicate(comm)?;
        Ok(future::start(None, async move {
            let wire = wire_alone(mpi, copy, &settings).await?;
            group_on(mpi, wire, topology, &settings).await.map(Communicator::first)
        }))
    }

    /// The communicator whose ranks are the job's.
    #[doc(hidden)]
    pub fn everyone(&self) -> Comm {
        self.private
    }

    /// Each rank of `comm` as one of the job, if all are.
    #[doc(hidden)]
    pub fn ranks_of(&self, comm: Comm) -> Result<Option<Vec<Rank>>> {
        Ok(self.mpi.ranks_in(comm, self.private)?)
    }

    /// The communicator for `comm`, whose [ranks](Self::ranks_of) all give it this `name` and give that
    /// to no other. It sends nothing.
    #[doc(hidden)]
    pub fn named(&self, comm: Comm, ranks: &[Rank], name: Name) -> Result<Communicator> {
        self.among(ranks, topology(self.mpi, comm)?, name)
    }

    /// The same for any of the job's `ranks`.
    #[doc(hidden)]
    pub fn among(
        &self,
        ranks: &[Rank],
        topology: Option<Grid>,
        name: Name,
    ) -> Result<Communicator> {
        let context = &self.context;
        let grid = context.settings.procs.grid(ranks.len(), topology)?;
        Ok(Communicator::first(Group::new(context, name, ranks, grid, context.journal.get())))
    }

    /// Tells members that wait on the communicator of this `name` that this rank never made it.
    #[doc(hidden)]
    pub fn forgo(&self, name: Name) {
        self.context.endpoint.log_call(name, &Signature::default().with_purpose(Purpose::Farewell));
    }
}

#[cfg(feature = "mpi")]
impl Communicator {
    /// A communicator of the ranks of one of rsmpi's, on its Cartesian topology if it has one.
    /// Collective. As with rsmpi's own, use it only from threads that may call MPI.
    pub fn from_rsmpi(
        comm: &impl ::mpi::traits::Communicator,
        settings: &Settings,
    ) -> Result<Self> {
        let mut handle = 0_usize;
        // SAFETY: a handle is a pointer or an `int`, which is the low end of a `Comm`.
        // It is borrowed for as long as it is used.
        let comm = unsafe {
            (&raw mut handle).cast::<::mpi::ffi::MPI_Comm>().write(comm.as_raw());
            Comm::from_raw(handle)
        };
        Job::communicator_alone(Mpi::loaded()?, comm, settings)
    }
}
