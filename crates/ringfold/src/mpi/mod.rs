//! Ranks that are the processes of an MPI job.
//!
//! MPI only carries point-to-point messages here, on private copies of the program's communicators.
//! With the feature `mpi`, `Communicator::from_rsmpi` does all of this in one call.

mod node;

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use libmpi::{Comm, Mpi};
use ring_core::Rule;
use transport::{Endpoint, MpiWire};

use crate::group::Group;
use crate::site::Site;
use crate::{Communicator, Error, Result, Settings};

/// A process's part in a job: one private communicator and one share of its node's memory, which all
/// its [`Communicator`]s use. Threads may share it.
pub struct Job {
    mpi: &'static Mpi,
    /// Lives as long as the site, whose wire owns it.
    private: Comm,
    site: Arc<Site>,
    settings: Settings,
}

impl Job {
    /// Sets up the ranks of `world`. Collective.
    pub fn join(mpi: &'static Mpi, world: Comm, settings: &Settings) -> Result<Self> {
        let job = Self::set_up(mpi, world, settings)?;
        settings.fit(mpi.size(world)?)?;
        Ok(job)
    }

    /// A communicator of the ranks of `comm`, an intracommunicator. Collective.
    pub fn communicator(&self, comm: Comm) -> Result<Communicator> {
        if self.mpi.ranks_in(comm, self.private)?.is_none() {
            return Self::communicator_alone(self.mpi, comm, &self.settings);
        }
        let tag = self.site.endpoint.tag()?;
        let members = match self.mpi.size(comm)? {
            1 => vec![tag.address()],
            _ => errand(self.mpi, MpiWire::copy_of(self.mpi, comm)?)?
                .gather_from_each(tag.address())?,
        };
        let topology = self.mpi.cartesian_extents(comm)?.map(Grid::new).transpose()?;
        let grid = self.settings.procs.grid(members.len(), topology)?;
        Ok(Communicator::new(
            Group::new(Arc::clone(&self.site), tag, &members, grid),
            self.settings.rule,
        ))
    }

    /// As [`communicator`](Self::communicator), with a set-up of its own. Collective.
    pub fn communicator_alone(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Communicator> {
        Self::set_up(mpi, comm, settings)?.communicator(comm)
    }

    fn set_up(mpi: &'static Mpi, comm: Comm, settings: &Settings) -> Result<Self> {
        /// What each rank tells all others.
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        struct Member {
            node: u32,
            cores: u32,
            has_gpu: u32,
        }

        let mut everyone = errand(mpi, MpiWire::copy_of(mpi, comm)?)?;
        agree(&mut everyone, settings)?;
        let wire = MpiWire::copy_of(mpi, comm)?;
        let (private, rank) = (wire.comm(), everyone.rank());
        let node = node::meet(mpi, private, settings.transport)?;

        let first_neighbour = node.mailbox.as_ref().map_or(rank, |(_, ranks)| ranks[0]);
        let driver = device::cuda::driver();
        let own = Member {
            node: first_neighbour as u32,
            cores: node.own_cores as u32,
            has_gpu: driver.is_some().into(),
        };
        let members = everyone.gather_from_each(own)?;
        let nodes = members.iter().map(|member| member.node).collect();
        let cores = members.iter().fold(own.cores, |fewest, member| fewest.min(member.cores));

        let endpoint = Endpoint::new(rank, node.mailbox, Some(Box::new(wire)), node.crowded);
        let site = Arc::new(Site {
            nodes,
            cores: cores as usize,
            has_gpus: members.iter().any(|member| member.has_gpu == 1),
            driver,
            cuda_aware: settings.cuda_aware,
            ..Site::bare(endpoint)
        });
        Ok(Self { mpi, private, site, settings: settings.clone() })
    }
}

#[cfg(feature = "mpi")]
impl Communicator {
    /// A communicator of the ranks of one of rsmpi's, on its Cartesian topology if it has one.
    /// Collective. Drop it before MPI is finalised, and call it only from threads that may call MPI.
    pub fn from_rsmpi(
        comm: &impl ::mpi::traits::Communicator,
        settings: &Settings,
    ) -> Result<Self> {
        let raw = comm.as_raw();
        let mut handle = 0_usize;
        // SAFETY: a handle is a pointer or an `int`, which is the low end of a `Comm`.
        unsafe { (&raw mut handle).cast::<::mpi::ffi::MPI_Comm>().write(raw) };
        let mpi = Mpi::loaded()?;
        settings.fit(mpi.size(mpi.world())?)?;
        Job::communicator_alone(mpi, Comm(handle), settings)
    }
}

/// A short-lived communicator on a wire of its own, for ranks to settle something at set-up.
fn errand(mpi: &'static Mpi, wire: MpiWire) -> Result<Communicator> {
    let (rank, size) = (mpi.rank(wire.comm())?, mpi.size(wire.comm())?);
    // Nothing is known about cores yet, and yielding one that is free costs little.
    let endpoint = Endpoint::new(rank, None, Some(Box::new(wire)), true);
    Communicator::first(Site::bare(endpoint), Grid::for_ranks(size), Rule::Ordered)
}

/// Fails on every rank unless all have rank 0's settings.
fn agree(everyone: &mut Communicator, settings: &Settings) -> Result<()> {
    const TEXT_BYTES: usize = 256;
    let ours = format!("{:TEXT_BYTES$.TEXT_BYTES$}", settings.shared());
    let mut first =
        if everyone.rank() == 0 { ours.clone().into_bytes() } else { vec![0; TEXT_BYTES] };
    everyone.all_reduce_in_place(&mut first, crate::Op::BitOr)?;

    let differs = first != ours.as_bytes();
    let mut odd_one = [if differs { everyone.rank() as u64 } else { u64::MAX }];
    everyone.all_reduce_in_place(&mut odd_one, crate::Op::Min)?;
    let first = String::from_utf8_lossy(first.trim_ascii_end());
    match odd_one {
        [u64::MAX] => Ok(()),
        _ if differs => {
            let detail = format!("{} against {first}", ours.trim_end());
            Err(Error::SettingsDiffer { rank: everyone.rank(), detail })
        }
        [rank] => Err(Error::SettingsDiffer { rank: rank as usize, detail: first.into() }),
    }
}
