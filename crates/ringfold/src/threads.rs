//! Ranks that are threads of one process.

use std::num::NonZero;
use std::sync::Arc;

use device::Driver;
use transport::{Endpoint, Mailbox, Noticeboard, Region};

use crate::site::Site;
use crate::{Communicator, Error, Result, Settings};

/// The most ranks that can be threads.
pub const MAX_THREADS: usize = 1024;

impl Communicator {
    /// A communicator for each of `ranks` threads, in rank order. No MPI is needed.
    ///
    /// Once a rank has dropped its communicators, those that still wait for it get an error.
    pub fn threads(ranks: usize, settings: &Settings) -> Result<Vec<Self>> {
        Self::threads_with(ranks, settings, device::cuda::driver())
    }

    pub(crate) fn threads_with(
        ranks: usize,
        settings: &Settings,
        driver: Option<&'static dyn Driver>,
    ) -> Result<Vec<Self>> {
        if !(1..=MAX_THREADS).contains(&ranks) {
            return Err(Error::Threads(ranks));
        }
        settings.fit(ranks)?;
        let grid = settings.procs.grid(ranks, None)?;
        let region = Region::private(ranks).map_err(|error| {
            ring_core::Error::Transport(format!("cannot map memory for {ranks} ranks: {error}"))
        })?;
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // Threads may run on any core, so only a lone rank has cores to itself.
        let own_cores = if ranks == 1 { cores } else { 1 };

        let board = Noticeboard::new(ranks);
        let join = |rank| {
            // SAFETY: the region is new, and each seat is taken once.
            let mailbox = unsafe { Mailbox::new(region.clone(), rank) };
            let endpoint = Endpoint::among_threads(rank, mailbox, board.clone(), ranks > cores);
            let (nodes, has_gpus) = (vec![0; ranks], driver.is_some());
            let site = Site {
                nodes,
                cores: own_cores,
                has_gpus,
                driver,
                ..Site::bare(endpoint, settings.clone())
            };
            site.record((rank, ranks), 0..ranks)?;
            Self::first(Arc::new(site), grid.clone())
        };
        (0..ranks).map(join).collect()
    }
}
