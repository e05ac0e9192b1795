//! A rank's place in its job, and the tuning that follows from it.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use cartesian::Grid;
use rayon::{ThreadPool, ThreadPoolBuilder};
use record::{Header, Journal};
use ring_core::{LinkCosts, Placement, Rank, Topology, Tuning};
use transport::Endpoint;

use super::progress::Progress;
use super::stall::Patience;
use super::workspace::Workspaces;
use crate::error::Result;
use crate::lock;
use crate::settings::Settings;

/// What all of a rank's communicators share.
pub(crate) struct Context {
    pub endpoint: Arc<Endpoint>,
    /// Whether any rank of the job could have buffers on a GPU.
    pub has_gpus: bool,
    /// Whether its ranks are the threads of one process.
    pub are_threads: bool,
    pub settings: Settings,
    pub patience: Patience,
    /// For each rank of the job, a number that those of a node have in common. Empty if none is known.
    pub nodes: Vec<u32>,
    /// Whether those ranks, too, talk over the wire, rather than through memory.
    pub is_all_wire: bool,
    /// The cores that every rank of the job has to itself.
    pub cores: usize,
    pub helpers: OnceLock<Option<ThreadPool>>,
    /// The parent of its communicators' journals, once it records.
    pub journal: OnceLock<Journal>,
    pub workspaces: Arc<Workspaces>,
    /// Those of its communicators of one rank. A vendor lets any thread use one, whatever its thread level.
    pub private_workspaces: OnceLock<Arc<Workspaces>>,
    /// Those of stream-ordered calls, which hold nothing of a GPU's.
    pub proxy_workspaces: OnceLock<Arc<Workspaces>>,
    pub progress: Arc<Progress>,
    /// Those that a communicator or a compiled call still holds.
    pub topologies: Mutex<Vec<(Viewpoint, Weak<Topology>)>>,
}

/// All that a topology follows from.
type Viewpoint = (Grid, Rank, Tuning, Placement);

/// How long a rank waits for a peer before it says so.
pub(crate) const WARN_AFTER: Duration = Duration::from_secs(300);
/// A segment has no work for more threads than this.
const MOST_HELPERS: usize = 8;

impl Context {
    /// One that knows nothing of nodes, cores or GPUs.
    pub fn bare(endpoint: Arc<Endpoint>, settings: Settings) -> Self {
        Self {
            endpoint,
            has_gpus: false,
            are_threads: false,
            patience: Patience { warn_after: WARN_AFTER, timeout: settings.timeout },
            settings,
            nodes: vec![],
            is_all_wire: false,
            cores: 1,
            helpers: OnceLock::new(),
            journal: OnceLock::new(),
            workspaces: Workspaces::new(false),
            private_workspaces: OnceLock::new(),
            proxy_workspaces: OnceLock::new(),
            progress: Arc::default(),
            topologies: Mutex::default(),
        }
    }

    /// Those of a communicator of so many `ranks`.
    pub fn workspaces_for(&self, ranks: usize) -> &Arc<Workspaces> {
        match ranks {
            1 => self.private_workspaces.get_or_init(|| Workspaces::new(true)),
            _ => &self.workspaces,
        }
    }

    /// The tuning of a communicator of these `ranks`, and another for long calls if that suits them better.
    pub fn tunings(&self, ranks: &[Rank]) -> (Tuning, Option<Tuning>) {
        let same_node =
            |&a: &Rank, &b: &Rank| !self.nodes.is_empty() && self.nodes[a] == self.nodes[b];
        let mut tuning =
            Tuning::host(ranks.chunk_by(same_node).map(<[_]>::len).fold(0, num_integer::gcd));
        if self.endpoint.uses_sockets {
            tuning.far = LinkCosts::SOCKETS;
        }
        if let Some(network) = self.settings.network {
            tuning = tuning.on(network);
        }
        if self.is_all_wire {
            tuning = tuning.without_shared_memory();
        }
        let has_local_wire = self.endpoint.is_only_host() && tuning.neighbours < ranks.len();
        match self.cores {
            1 => (tuning, has_local_wire.then_some(tuning.with_short_segments())),
            _ => (tuning, Some(tuning.with_long_segments())),
        }
    }

    /// The nodes of a communicator of these `ranks`, whose `tuning` may tell all there is to know.
    pub fn placement(&self, ranks: &[Rank], tuning: Tuning) -> Placement {
        match self.nodes.is_empty() || tuning.neighbours == ranks.len() {
            true => Placement::default(),
            false => Placement::new(ranks.iter().map(|&rank| self.nodes[rank])),
        }
    }

    /// The rings through a `rank` of a grid. Communicators of one shape share them, and so their
    /// compiled calls.
    pub fn topology(
        &self,
        grid: &Grid,
        rank: Rank,
        tuning: Tuning,
        placement: &Placement,
    ) -> Arc<Topology> {
        let (known, viewpoint) =
            (&mut *lock(&self.topologies), (grid.clone(), rank, tuning, placement.clone()));
        known.retain(|(_, topology)| topology.strong_count() > 0);
        let same = known.iter().find(|(other, _)| *other == viewpoint);
        same.and_then(|(_, topology)| topology.upgrade()).unwrap_or_else(|| {
            let topology = Arc::new(grid.rings(rank, tuning, placement));
            known.push((viewpoint, Arc::downgrade(&topology)));
            topology
        })
    }

    /// The threads for long calls, started on first use. A rank that has one core, or cannot start them, works alone.
    pub fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.cores.min(MOST_HELPERS));
            builder.thread_name(|index| format!("ringfold-{index}")).build().ok()
        };
        (self.cores > 1).then(|| self.helpers.get_or_init(start).as_ref())?
    }

    /// Starts recording if the settings ask for that, as `rank` of a job of `ranks`. The context's own
    /// ranks are `members` of that job.
    pub fn record(
        &self,
        (rank, ranks): (Rank, usize),
        members: impl ExactSizeIterator<Item = Rank>,
    ) -> Result<()> {
        let Some(directory) = &self.settings.record else { return Ok(()) };
        let engine = format!("ringfold with {}", self.settings.engine());
        let header = Header { rank: rank as u32, ranks: ranks as u32, engine };
        let root = Journal::root(directory, "api", header)?;
        self.journal.get_or_init(|| root.child(members.map(|rank| rank as u32)));
        Ok(())
    }
}
