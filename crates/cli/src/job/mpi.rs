//! Ranks as the processes of an MPI launcher.

use std::path::Path;

use anyhow::{Result, bail};
use libmpi::{Collective, Launch, Mpi, Named};
use ringfold::Transport;

use super::library::{self, CURE};
use super::{Job, Team, Work};

/// `MPI_COMM_WORLD`, between `MPI_Init` and `MPI_Finalize`.
#[derive(Clone, Copy)]
pub struct World {
    pub mpi: &'static Mpi,
    pub ranks: usize,
    rank: usize,
}

impl World {
    /// Loads and starts the launcher's MPI, or the one at `libmpi`.
    pub fn start(launch: &Launch, libmpi: Option<&Path>) -> Result<Self> {
        let (mpi, path) = library::load(launch, libmpi)?;
        mpi.init()?;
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
            _ => return Ok(Self { mpi, ranks, rank }),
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

    fn or_abort<T>(&self, result: Result<T, impl Into<anyhow::Error>>) -> T {
        result.unwrap_or_else(|error| {
            crate::complain(&error.into().context(format!("rank {}", self.rank)));
            self.mpi.abort(self.mpi.world(), crate::ERROR.into())
        })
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
        let mut all = vec![0; own.len() * self.ranks];
        let byte = self.mpi.datatype(Named::Byte).expect("every MPI has MPI_BYTE");
        let (from, to, world) = (Some(own.as_ptr()), Some(all.as_mut_ptr()), self.mpi.world());
        // SAFETY: `all` has room for the bytes of every rank.
        unsafe { self.mpi.collective(Collective::Allgather, from, to, own.len(), byte, world) }?;
        Ok(all)
    }

    fn world(&self) -> Option<&World> {
        Some(self)
    }
}
