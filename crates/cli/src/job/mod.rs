//! Runs one function on every rank: on threads, or on the processes of an MPI launcher.

mod daemon;
mod exports;
mod library;
mod mpi;
mod threads;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use libmpi::Launch;
use ringfold::{Communicator, Error, MAX_THREADS, Procs, Settings, Transport};
use serde::Serialize;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

pub use self::daemon::Daemon;
pub use self::exports::Exports;
pub use self::mpi::World;
use crate::gpu::Gpu;
use crate::options::Ranks;

/// The ranks that a command will run on.
pub struct Job {
    pub ranks: usize,
    pub settings: Settings,
    pub gpu: Option<Gpu>,
    launch: Option<Launch>,
    /// MPI, if it had to start early because only it could count the ranks.
    world: Option<World>,
    libmpi: Option<PathBuf>,
    front: Front,
}

/// How a command reaches ringfold. Threads have only the Rust API.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Front {
    RustApi,
    DropIn,
}

/// How ranks confer without ringfold, which must not be its own judge.
pub trait Team {
    fn rank(&self) -> usize;

    /// Returns on all ranks as nearly at once as it can.
    fn barrier(&self) -> Result<()>;

    /// Every rank's bytes, in rank order. All ranks give the same number of them.
    fn gather_bytes(&self, own: &[u8]) -> Result<Vec<u8>>;

    /// The MPI job, unless the ranks are threads.
    fn world(&self) -> Option<&World> {
        None
    }
}

/// What each rank does. It returns whether every result was right, the same on all ranks.
pub trait Work: Sync {
    fn on_rank(&self, team: &dyn Team, link: Link) -> Result<bool>;
}

/// A communicator over all the ranks.
pub struct Link<'a> {
    pub communicator: &'a mut Communicator,
    /// What carries its messages.
    pub transport: &'a str,
    /// The rank's own stream, under `--device`.
    pub gpu: Option<Gpu>,
}

impl Job {
    /// Settles the number of ranks, which is `threads` when nothing else decides it.
    pub fn plan(options: &Ranks, threads: usize, front: Front) -> Result<Self> {
        let settings = options.overrides.settings()?;
        let (launch, libmpi) = (Launch::detect(), options.libmpi.clone());
        let node_rank = launch.map_or(0, |launch| launch.node_rank);
        let gpu = options.device.then(|| Gpu::open(node_rank)).transpose()?;
        let uncounted = launch.filter(|launch| launch.ranks.is_none());
        let start = |launch| World::start(&launch, libmpi.as_deref(), front);
        let world = uncounted.map(start).transpose()?;
        let launched = launch.and_then(|launch| launch.ranks).or(world.map(|world| world.ranks));
        let grid = match &settings.procs {
            Procs::Grid(grid) => Some(grid),
            Procs::Auto | Procs::Flat => None,
        };
        let ranks = launched.or(options.count).or(grid.map(|grid| grid.ranks())).unwrap_or(threads);
        ensure!(launched.is_some() || (1..=MAX_THREADS).contains(&ranks), Error::Threads(ranks));
        if let Some(asked) = options.count.filter(|&asked| asked != ranks) {
            bail!("--ranks is {asked} but the launcher started {ranks}; leave --ranks out");
        }
        if let Some(grid) = grid {
            grid.fit(ranks)?;
        }
        for (flag, is_given) in [
            ("--transport mpi", options.overrides.transport == Some(Transport::Mpi)),
            ("--checksum", options.overrides.checksum),
            ("--libmpi", libmpi.is_some()),
        ] {
            ensure!(
                launch.is_some() || !is_given,
                "{flag} needs MPI processes, and these ranks are threads; use mpirun or srun"
            );
        }
        Ok(Self { ranks, settings, gpu, launch, world, libmpi, front })
    }

    pub fn is_mpi(&self) -> bool {
        self.launch.is_some()
    }

    /// The largest size of which every rank on this node can hold so many buffers.
    pub fn room(&self, buffers: usize) -> usize {
        let memory = MemoryRefreshKind::nothing().with_ram();
        let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
        let total = system.cgroup_limits().map_or(system.total_memory(), |own| own.total_memory);
        let ranks = self.launch.map_or(self.ranks, |launch| launch.node_ranks.unwrap_or(1));
        usize::try_from(total).unwrap_or(usize::MAX) / ranks / buffers
    }

    /// Refuses a size that is beyond [`Self::room`].
    pub fn ensure_room(&self, bytes: usize, buffers: usize) -> Result<()> {
        let room = self.room(buffers);
        ensure!(
            bytes <= room,
            "{buffers} buffers of {bytes} bytes a rank do not fit in this node's memory; \
             use fewer ranks, or sizes below {}K",
            room >> 10
        );
        Ok(())
    }

    /// Does the work once for each of `transports`; threads have only one way, and do it once.
    ///
    /// An error is returned only before the work starts. One that comes later may leave other ranks
    /// waiting, so it ends the whole job.
    pub fn run(&self, transports: &[Transport], work: &impl Work) -> Result<bool> {
        let world = match (self.world, &self.launch) {
            (Some(world), _) => world,
            (None, Some(launch)) => World::start(launch, self.libmpi.as_deref(), self.front)?,
            (None, None) => return threads::run(self, work),
        };
        Ok(world.run(self, transports, work))
    }

    /// Sets up the calling rank.
    fn link<'a>(&self, communicator: &'a mut Communicator, transport: &'a str) -> Result<Link<'a>> {
        let gpu = self.gpu.as_ref().map(|gpu| gpu.for_rank(communicator)).transpose()?;
        Ok(Link { communicator, transport, gpu })
    }
}

impl dyn Team + '_ {
    /// Every rank's values, in rank order.
    pub fn gather<T: Pod>(&self, own: &[T]) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&self.gather_bytes(bytemuck::cast_slice(own))?))
    }
}
