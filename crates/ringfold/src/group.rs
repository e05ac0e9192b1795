//! What is fixed about a communicator, as one of its members sees it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cartesian::Grid;
use record::Journal;
use ring_core::{Topology, Tuning};
use transport::{Address, Channel, Tag};

use crate::site::Site;
use crate::waiting::suspend;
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
    /// Present if its calls are recorded.
    pub journal: Option<Journal>,
    failure: OnceLock<Error>,
}

impl Group {
    /// The group that receives on `tag`, which is among `members`.
    pub fn new(site: Arc<Site>, tag: Tag, members: &[Address], grid: Grid) -> Self {
        Self::under(site.journal.get(), Arc::clone(&site), tag, members, grid)
    }

    /// As [`new`](Self::new), for some members of this group.
    pub fn subgroup(&self, tag: Tag, members: &[Address], grid: Grid) -> Self {
        Self::under(self.journal.as_ref(), Arc::clone(&self.site), tag, members, grid)
    }

    /// The group whose calls are recorded if there is a `parent` journal.
    pub fn under(
        parent: Option<&Journal>,
        site: Arc<Site>,
        tag: Tag,
        members: &[Address],
        grid: Grid,
    ) -> Self {
        let channel = Channel::new(tag, members);
        let rank = channel.rank();
        let (tuning, threaded) = site.tunings(members);
        Self {
            channel,
            topology: grid.rings(rank, tuning),
            threaded: threaded.map(|tuning| Box::new(grid.rings(rank, tuning))),
            gpu: gpu::Knowledge::default(),
            journal: parent.map(|parent| parent.child(members.iter().map(|member| member.rank))),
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
        let first = self.failure.get_or_init(|| match error {
            Error::Engine(error) => self.channel.explain(error).into(),
            error => error,
        });
        self.channel.fail(match *first {
            Error::Engine(ring_core::Error::Mismatch { ours, .. }) => Some(ours),
            _ => None,
        });
        first.clone()
    }

    /// Waits until the wire has finished with what a failed call lent it, which the caller may then free.
    ///
    /// The receives have started, so only a peer that has frozen delays this. A timeout must still end
    /// such a job, and then no safe way is left but to end the process.
    pub async fn drain(&self) {
        const LEAST_PATIENCE: Duration = Duration::from_secs(10);
        let since = Instant::now();
        let patience = self.site.settings.timeout.map(|limit| limit.max(LEAST_PATIENCE));
        while !self.channel.has_drained() {
            if patience.is_some_and(|limit| since.elapsed() > limit) {
                let cause = self.fail(Error::Panicked);
                crate::say(format_args!(
                    "{cause}; a peer has stopped in the middle of a message from the call's buffer, \
                     so the call cannot return, and this process ends"
                ));
                std::process::abort();
            }
            suspend().await;
        }
    }
}
