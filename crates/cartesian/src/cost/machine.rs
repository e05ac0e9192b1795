//! The nodes and links of a machine, and the model of the time that a round takes on them.

use std::num::NonZero;
use std::ops::Range;

use ring_core::{Network, Placement, Rank, Tuning};

/// Nodes that hold consecutive ranks. The last may be partly filled.
///
/// A round takes `overhead_seconds` for each message of the node's busiest rank, and then the longer
/// of its times on the network and in memory. Each of those is one latency for every wait in a row,
/// plus the bytes in the busier direction at the bandwidth. In a round of slices, the bytes overlap the
/// overheads and latencies. A call takes the sum of its rounds on the
/// slowest node. Additions are free, and a node never waits for another to catch up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The ranks that share a node's memory and its link to the network.
    pub ranks_per_node: NonZero<usize>,
    /// From node to node. The ranks of a node share its bandwidth.
    pub network: Link,
    /// Within a node. Each rank has the whole bandwidth.
    pub memory: Link,
    /// What a rank spends on sending a message, or on receiving one.
    pub overhead_seconds: f64,
    /// What the job is told of the network, to fit its schedules to.
    pub setting: Option<Network>,
}

/// A path between ranks, which carries both directions at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// From end to end.
    pub latency_seconds: f64,
    /// In each direction.
    pub bytes_per_second: f64,
}

/// What one round asks of a rank, or of a node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    /// Waits for a message that cannot overlap each other.
    pub waits: f64,
    /// Those sent and those received.
    pub messages: f64,
    /// Whether bytes travel during those waits.
    pub overlaps: bool,
    pub memory: Flow,
    pub network: Flow,
}

/// Bytes sent and received over one link, unless not even an empty message takes it.
pub(super) type Flow = Option<[f64; 2]>;

impl Default for Machine {
    /// One rank a node, with the links of the simulated cluster that the schedules are tuned on.
    fn default() -> Self {
        Self {
            ranks_per_node: NonZero::<usize>::MIN,
            network: Link { latency_seconds: 2e-6, bytes_per_second: 100e9 },
            memory: Link { latency_seconds: 0.5e-6, bytes_per_second: 50e9 },
            overhead_seconds: 0.3e-6,
            setting: None,
        }
    }
}

impl Machine {
    /// The tuning that a job of `ranks` derives here: its neighbours come in groups that divide
    /// every node.
    pub(super) fn tuning(&self, ranks: usize) -> Tuning {
        let fullest = self.ranks_per_node.get().min(ranks);
        let divides =
            |group: &usize| fullest.is_multiple_of(*group) && ranks.is_multiple_of(*group);
        let tuning = Tuning::host((1..=fullest).rfind(divides).unwrap_or(1));
        self.setting.map_or(tuning, |network| tuning.on(network))
    }

    pub(super) fn placement(&self, ranks: usize) -> Placement {
        Placement::new((0..ranks).map(|rank| (rank / self.ranks_per_node) as u32))
    }

    /// The nodes that a job of `ranks` takes.
    pub fn nodes(&self, ranks: usize) -> usize {
        ranks.div_ceil(self.ranks_per_node.get())
    }

    /// Those of a job's `ranks` that are on a node.
    pub(super) fn members(&self, node: usize, ranks: usize) -> Range<Rank> {
        let first = node * self.ranks_per_node.get();
        first..ranks.min(first + self.ranks_per_node.get())
    }

    /// Tells whether a peer is on another node than `rank`.
    pub(super) fn is_far_from(&self, rank: Rank) -> impl Fn(Rank) -> bool + use<> {
        let node = self.members(rank / self.ranks_per_node, usize::MAX);
        move |peer| !node.contains(&peer)
    }

    /// The time of one round on a node.
    pub(super) fn seconds(&self, load: &Load) -> f64 {
        let overhead = load.messages * self.overhead_seconds;
        let over = |link: Link, flow: Flow| {
            let Some([sent, received]) = flow else { return 0.0 };
            let waiting = overhead + load.waits * link.latency_seconds;
            let moving = sent.max(received) / link.bytes_per_second;
            if load.overlaps { waiting.max(moving) } else { waiting + moving }
        };
        over(self.network, load.network).max(over(self.memory, load.memory))
    }
}

impl Load {
    /// Adds to a node's load that of so many `ranks` of its own, which share only the network.
    pub fn include(&mut self, each: &Self, ranks: f64) {
        self.overlaps |= each.overlaps;
        self.waits = self.waits.max(each.waits);
        self.messages = self.messages.max(each.messages);
        merge(&mut self.memory, each.memory, f64::max);
        merge(&mut self.network, each.network, |total, bytes| total + ranks * bytes);
    }
}

fn merge(total: &mut Flow, more: Flow, combine: impl Fn(f64, f64) -> f64) {
    if let Some([sent, received]) = more {
        let total = total.get_or_insert_default();
        *total = [combine(total[0], sent), combine(total[1], received)];
    }
}
