//! Ranks as the processes of an MPI launcher.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use libmpi::{Collective, Mpi, Named};
use ringfold::Transport;

use super::{Job, Launcher, Team, Work};

/// `MPI_COMM_WORLD`, between `MPI_Init` and `MPI_Finalize`.
pub struct World {
    pub mpi: &'static Mpi,
    rank: usize,
    ranks: usize,
}

impl World {
    /// Loads and starts the launcher's MPI, or the one at `libmpi`.
    pub fn start(launcher: &Launcher, libmpi: Option<&Path>) -> Result<Self> {
        let (mpi, path) =
            load(&libmpi.map_or_else(|| launcher.libraries(), |path| vec![path.into()]))?;
        mpi.init()?;
        let (rank, ranks) = (mpi.rank(mpi.world())?, mpi.size(mpi.world())?);
        // Under a foreign launcher, each process becomes a job of one rank, and all seems well.
        if ranks != launcher.ranks {
            // SAFETY: no handle is kept.
            unsafe { mpi.finalize() }?;
            bail!(
                "the launcher started {} ranks but {} sees {ranks}, so it is another MPI's library; \
                 name the launcher's own with --libmpi PATH",
                launcher.ranks,
                path.display()
            );
        }
        Ok(Self { mpi, rank, ranks })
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

/// The first of the candidates that loads.
fn load(candidates: &[PathBuf]) -> Result<(&'static Mpi, PathBuf)> {
    let mut reasons = String::new();
    for path in candidates {
        match Mpi::open(path.as_os_str()) {
            Ok(mpi) => return Ok((mpi, path.clone())),
            Err(error) => reasons += &format!("{error}; "),
        }
    }
    bail!("{reasons}name the launcher's own with --libmpi PATH")
}
