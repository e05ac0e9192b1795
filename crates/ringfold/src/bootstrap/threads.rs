//! Ranks that are threads of one process.

use std::num::NonZero;
use std::sync::Arc;

use transport::{Endpoint, Mailbox, Neighbourhood, Noticeboard, Region};

use crate::engine::context::Context;
use crate::engine::group::Group;
use crate::error::{Error, MAX_THREADS, Result};
use crate::settings::Settings;

/// The group of each of `ranks` threads, in rank order.
pub(crate) fn groups(ranks: usize, settings: &Settings) -> Result<Vec<Arc<Group>>> {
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

    // Threads have no wire to verify.
    let settings = Settings { checksum: false, ..settings.clone() };

    let (board, has_gpus) = (Noticeboard::new(ranks), device::driver().is_some());
    let join = |rank| {
        // SAFETY: the region is new, and each thread has its own rank.
        let mailbox = Some((unsafe { Mailbox::new(region.clone(), rank) }, (0..ranks).collect()));
        let node =
            Neighbourhood { mailbox, has_enough_cores: ranks <= cores, ..Neighbourhood::default() };
        let bare =
            Context::bare(Endpoint::among_threads(rank, node, board.clone()), settings.clone());
        let context = Context {
            nodes: vec![0; ranks],
            cores: own_cores,
            has_gpus,
            are_threads: true,
            ..bare
        };
        context.record((rank, ranks), 0..ranks)?;
        Ok(Group::root(&Arc::new(context), grid.clone()))
    };
    (0..ranks).map(join).collect()
}
