//! What is fixed about a communicator, as one of its members sees it.

use std::sync::{Arc, OnceLock};

use cartesian::Grid;
use ring_core::{Topology, Tuning};
use transport::{Address, Channel, Tag};

use crate::site::Site;
use crate::{Error, Result, gpu};

pub(crate) struct Group {
    pub site: Arc<Site>,
    pub channel: Channel,
    pub grid: Grid,
    pub tuning: Tuning,
    pub topology: Topology,
    /// For long calls, if ranks have several cores each.
    pub threaded: Option<Box<Topology>>,
    pub gpu: gpu::Knowledge,
    failure: OnceLock<Error>,
}

impl Group {
    /// The group that receives on `tag`, which is among `members`.
    pub fn new(site: Arc<Site>, tag: Tag, members: &[Address], grid: Grid) -> Self {
        let channel = Channel::new(tag, members);
        let rank = channel.rank();
        let (tuning, threaded) = site.tunings(members);
        Self {
            channel,
            topology: grid.rings(rank, tuning),
            threaded: threaded.map(|tuning| Box::new(grid.rings(rank, tuning))),
            gpu: gpu::Knowledge::default(),
            failure: OnceLock::new(),
            site,
            grid,
            tuning,
        }
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The error that ended it, if one has.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Ends it on every member, and returns the error that did so first.
    #[cold]
    pub fn fail(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| error).clone();
        self.channel.fail();
        first
    }
}
