//! A rank's place in its job, and the tuning that follows from it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cartesian::Grid;
use device::Driver;
use rayon::{ThreadPool, ThreadPoolBuilder};
use record::Journal;
use ring_core::Tuning;
use transport::{Address, Endpoint};

use crate::sharing::Sharing;
use crate::{Result, Settings};

/// What all of a rank's communicators share.
pub(crate) struct Site {
    pub endpoint: Arc<Endpoint>,
    /// Whether any rank of the job could have buffers on a GPU.
    pub has_gpus: bool,
    /// The driver on this rank's node.
    pub driver: Option<&'static dyn Driver>,
    pub settings: Settings,
    /// How long a rank waits for a peer before it says so.
    pub warn_after: Duration,
    /// For each rank of the job, a number that those who share memory have in common. Empty if none do.
    pub nodes: Vec<u32>,
    /// What set-up among processes found on this rank's node.
    pub sharing: Sharing,
    /// The cores that every rank of the job has to itself.
    pub cores: usize,
    pub helpers: OnceLock<Option<ThreadPool>>,
    /// The parent of its communicators' journals, once it records.
    pub journal: OnceLock<Journal>,
}

/// Calls from this length on share their copies and folds among a rank's own cores.
pub(crate) const THREADED_BYTES: usize = 16 << 20;
/// A segment has no work for more threads than this.
const MOST_HELPERS: usize = 8;

impl Site {
    /// A site that knows nothing of nodes, cores or GPUs.
    pub fn bare(endpoint: Arc<Endpoint>, settings: Settings) -> Self {
        let helpers = OnceLock::new();
        Self {
            endpoint,
            has_gpus: false,
            driver: None,
            settings,
            warn_after: Duration::from_secs(300),
            nodes: vec![],
            sharing: Sharing::default(),
            cores: 1,
            helpers,
            journal: OnceLock::new(),
        }
    }

    /// The grid of a communicator of `ranks`, which may have a Cartesian `topology`.
    pub fn grid(&self, ranks: usize, topology: Option<Grid>) -> Result<Grid> {
        self.settings.procs.grid(ranks, topology)
    }

    /// The tuning of a communicator, and another for long calls if they can use threads.
    pub fn tunings(&self, members: &[Address]) -> (Tuning, Option<Tuning>) {
        let same_node = |a: &Address, b: &Address| {
            !self.nodes.is_empty() && self.nodes[a.rank as usize] == self.nodes[b.rank as usize]
        };
        let neighbours = members.chunk_by(same_node).map(<[_]>::len).fold(0, num_integer::gcd);
        let tuning = Tuning::host(neighbours);
        (tuning, (self.cores > 1).then_some(tuning.with_long_segments()))
    }

    /// The threads for long calls, started on first use. A rank that cannot start them works alone.
    pub fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.cores.min(MOST_HELPERS));
            builder.thread_name(|index| format!("ringfold-{index}")).build().ok()
        };
        self.helpers.get_or_init(start).as_ref()
    }
}
