//! Ranks as the processes of an MPI launcher.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use libmpi::{Comm, Launch, Mpi};
use ringfold::{Grid, Transport};

use super::library::{self, CURE};
use super::{Exports, Front, Job, Team, Work};
use crate::drop_in::{self, DROP_IN};

/// `MPI_COMM_WORLD`, between `MPI_Init` and `MPI_Finalize`.
#[derive(Clone, Copy)]
pub struct World {
    pub mpi: &'static Mpi,
    pub ranks: usize,
    /// Present if MPI was started through the drop-in.
    pub libraries: Option<&'static Libraries>,
    rank: usize,
}

/// The two libraries that define MPI's collectives.
pub struct Libraries {
    pub drop_in: Exports,
    pub vendor: Exports,
    torus: OnceLock<Option<Comm>>,
}

impl World {
    /// Loads and starts the launcher's MPI, or the one at `libmpi`.
    pub fn start(launch: &Launch, libmpi: Option<&Path>, front: Front) -> Result<Self> {
        let directory = (front == Front::DropIn).then(drop_in::directory).transpose();
        let directory = directory.context("under a launcher, this command calls the drop-in")?;
        let (mpi, path) = library::load(launch, libmpi)?;
        let libraries = match directory {
            Some(directory) => Some(Libraries::start(mpi, &path, &directory.join(DROP_IN))?),
            None => mpi.init().map(|()| None)?,
        };
        let (rank, ranks) = (mpi.rank(mpi.world())?, mpi.size(mpi.world())?);
        // Under a foreign launcher, each process becomes a job of one rank, and all seems well.
        let path = path.display();
        let doubt = match launch.ranks {
            Some(started) if started != ranks => format!(
                "the launcher started {started} ranks but {path} sees {ranks}, so it is another \
                 MPI's library"
            ),
            None if ranks == 1 => format!(
                "{path} sees only one rank, so unless the launcher started no more, it is another \
                 MPI's library"
            ),
            _ => return Ok(Self { mpi, ranks, libraries, rank }),
        };
        // SAFETY: no handle is kept.
        unsafe { mpi.finalize() }?;
        bail!("{doubt}; {CURE}")
    }

    /// Does the work over each transport and finalizes MPI, or aborts the job.
    pub fn run(self, job: &Job, transports: &[Transport], work: &impl Work) -> bool {
        let all_right = transports.iter().fold(true, |so_far, &transport| {
            let mut settings = job.settings.clone();
            settings.transport = transport;
            // A rank has one record, which the drop-in writes if it is there.
            settings.record.take_if(|_| self.libraries.is_some());
            let joined =
                self.or_abort(ringfold::mpi::Job::join(self.mpi, self.mpi.world(), &settings));
            let communicator = &mut self.or_abort(joined.communicator(self.mpi.world()));
            let transport = transport.to_string();
            let link = self.or_abort(job.link(communicator, &transport));
            so_far & self.or_abort(work.on_rank(&self, link))
        });
        // SAFETY: all that used MPI has been dropped.
        self.or_abort(unsafe { self.mpi.finalize() });
        all_right
    }

    /// The ranks on the job's `grid`, periodic along each axis, as both libraries know them. Collective.
    pub fn torus(&self, grid: &Grid) -> Option<Comm> {
        let Libraries { drop_in, torus, .. } = self.libraries?;
        *torus.get_or_init(|| drop_in.torus(self.mpi.world(), grid.extents()))
    }

    fn or_abort<T>(&self, result: Result<T, impl Into<anyhow::Error>>) -> T {
        result.unwrap_or_else(|error| {
            crate::complain(&error.into().context(format!("rank {}", self.rank)));
            self.mpi.abort(self.mpi.world(), crate::ERROR.into())
        })
    }
}

impl Libraries {
    /// Starts `mpi` through the drop-in, which then leaves the job as MPI is finalized.
    fn start(mpi: &Mpi, vendor: &Path, drop_in: &Path) -> Result<&'static Self> {
        let (vendor, drop_in) = (Exports::of_vendor(vendor)?, Exports::of_drop_in(drop_in)?);
        drop_in.init()?;
        // The default handler would end the job with a status of its own.
        mpi.return_errors(mpi.world())?;
        Ok(Box::leak(Box::new(Self { drop_in, vendor, torus: OnceLock::new() })))
    }
}

impl Team for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn barrier(&self) -> Result<()> {
        Ok(self.mpi.barrier(self.mpi.world())?)
    }

    fn gather_bytes(&self, own: &[u8]) -> Result<Vec<u8>> {
        Ok(self.mpi.all_gather(own, self.mpi.world())?)
    }

    fn world(&self) -> Option<&World> {
        Some(self)
    }
}
