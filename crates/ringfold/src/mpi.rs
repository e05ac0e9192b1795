//! Ranks that are the processes of an MPI job.
//!
//! MPI only carries point-to-point messages here, on private copies of the program's communicators.
//! With the feature `mpi`, `Communicator::from_rsmpi` does all of this in one call.
//!
//! Everything made here calls MPI. So it may only be used, and dropped, by threads that may call MPI,
//! and before MPI is finalised.

use std::sync::Arc;

use cartesian::Grid;
use libmpi::{Comm, Mpi};
use transport::MpiWire;

use crate::group::Group;
use crate::request::Queue;
use crate::set_up::{errand, set_up};
use crate::site::Site;
use crate::waiting::{block_on, suspend};
use crate::{Communicator, Request, Result, Settings};

/// A process's part in a job: one private communicator and one share of its node's memory, which all
/// its [`Communicator`]s use. Threads may share it.
pub struct Job {
    mpi: &'static Mpi,
    /// Lives as long as the site, whose wire owns it.
    private: Comm,
    site: Arc<Site>,
}

impl Job {
    /// Sets up the ranks of `world`. Collective.
    pub fn join(mpi: &'static Mpi, world: Comm, settings: &Settings) -> Result<Self> {
        let job = block_on(None, Self::on(mpi, MpiWire::copy_of(mpi, world)?, settings))?;
        settings.fit(mpi.size(world)?)?;
        Ok(job)
    }

    /// A communicator of the ranks of `comm`, an intracommunicator. Collective.
    pub fn communicator(&self, comm: Comm) -> Result<Communicator> {
        let Self { mpi, private, ref site } = *self;
        if mpi.ranks_in(comm, private)?.is_none() {
            return Self::communicator_alone(mpi, comm, &site.settings);
        }
        let tag = site.endpoint.tag()?;
        let members = match (mpi.rank(comm)?, mpi.size(comm)?) {
            (_, 1) => vec![tag.address()],
            (rank, size) => {
                let mut members = errand(Arc::new(MpiWire::copy_of(mpi, comm)?), rank, size)?;
                block_on(None, members.gather_from_each(tag.address()))?
            }
        };
        let grid = site.grid(members.len(), topology(mpi, comm)?)?;
        Ok(Communicator::new(Group::new(Arc::clone(site), tag, &members, grid), site.settings.rule))
    }

    /// As [`communicator`](Self::communicator), with a set-up of its own. Collective.
    pub fn communicator_alone(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Communicator> {
        let (topology, wire) = (topology(mpi, comm)?, MpiWire::copy_of(mpi, comm)?);
        block_on(None, Self::on(mpi, wire, settings))?.into_communicator(topology)
    }

    /// Starts [`communicator_alone`](Self::communicator_alone). Its private copy comes from
    /// `MPI_Comm_idup`, which runs the program's attribute callbacks.
    pub fn start_communicator(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Request<Communicator>> {
        let (topology, settings) = (topology(mpi, comm)?, settings.clone());
        let mut copy = mpi.start_duplicate(comm)?;
        Ok(Arc::new(Queue::default()).start(async move {
            let private = loop {
                match copy.test(mpi)? {
                    Some(private) => break private,
                    None => suspend(false).await,
                }
            };
            Self::on(mpi, MpiWire::adopt(mpi, private)?, &settings)
                .await?
                .into_communicator(topology)
        }))
    }

    async fn on(mpi: &'static Mpi, wire: MpiWire, settings: &Settings) -> Result<Self> {
        let (private, wire) = (wire.comm(), Arc::new(wire));
        let size = mpi.size(private)?;
        let everyone = errand(wire.clone(), mpi.rank(private)?, size)?;
        let site = set_up(wire, everyone, settings, device::cuda::driver(), true).await?;
        if settings.record.is_some() {
            // All of a process's set-ups share the file of its rank in the world, if there is one.
            let world = if mpi.is_initialized() { mpi.world() } else { private };
            let members = mpi.ranks_in(private, world)?.unwrap_or_else(|| (0..size).collect());
            site.record((mpi.rank(world)?, mpi.size(world)?), members.into_iter())?;
        }
        Ok(Self { mpi, private, site })
    }

    fn into_communicator(self, topology: Option<Grid>) -> Result<Communicator> {
        // A program that uses only sessions has no world for a grid to fit.
        if self.mpi.is_initialized() {
            self.site.settings.fit(self.mpi.size(self.mpi.world())?)?;
        }
        let grid = self.site.grid(self.mpi.size(self.private)?, topology)?;
        Communicator::first(self.site, grid)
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
        unsafe { (&raw mut handle).cast::<::mpi::ffi::MPI_Comm>().write(comm.as_raw()) };
        Job::communicator_alone(Mpi::loaded()?, Comm(handle), settings)
    }
}

fn topology(mpi: &Mpi, comm: Comm) -> Result<Option<Grid>> {
    Ok(mpi.cartesian_extents(comm)?.map(Grid::new).transpose()?)
}
