//! What schedules know of the machine.

use crate::Network;

/// The links between ranks. It never changes a result, but all ranks must agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Ranks share memory in aligned groups of this many.
    pub neighbours: usize,
    /// The links within such a group.
    pub near: LinkCosts,
    /// All other links.
    pub far: LinkCosts,
    /// Scratch space that a window may take.
    pub window_bytes: usize,
    /// A long call goes in slices of up to so many bytes for each rank of a node, so that one slice crosses the network
    /// while others move within the nodes. With 0 it goes whole.
    pub slice_bytes: usize,
}

/// How one kind of link is best used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkCosts {
    /// The bytes that take as long to move as one more message does.
    pub message_bytes: usize,
    /// A longer message first takes a round trip, and so costs as much as three.
    pub eager_bytes: usize,
    /// The longest message.
    pub segment_bytes: usize,
    /// The most bytes that a rank should have in flight to all its peers together.
    pub in_flight_bytes: usize,
    /// Rings are merged into one as long as it has no more ranks than this. A latency-bound call merges
    /// far rings at least as widely as near ones.
    pub widest_merge: usize,
    /// Whether one member of a ring should do all its additions, as when they take turns on a GPU.
    pub one_owner: bool,
    /// Whether a rank reads what its peers send where it lies, so that a message to one more costs its sender nothing.
    pub is_mapped: bool,
    /// Whether ranks that swap segments should finish each before they begin the next, as over sockets. There,
    /// a request for the next would queue behind data, and the two directions would come to take turns.
    pub lock_step: bool,
}

impl Tuning {
    /// For buffers on the host, if ranks share memory in aligned groups of this many.
    pub const fn host(neighbours: usize) -> Self {
        Self {
            neighbours,
            near: LinkCosts::SHARED_MEMORY,
            far: LinkCosts::WIRE,
            window_bytes: 4 << 20,
            slice_bytes: 256 << 10,
        }
    }

    /// The same on another `network` than the usual one. The more bytes a message is worth there, the longer are
    /// the vectors that travel whole, and the slices of those that do not.
    pub fn on(self, network: Network) -> Self {
        let scaled = |bytes: usize, least: f64, most: f64| {
            (bytes as f64 * network.scale().clamp(least, most)) as usize
        };
        let message_bytes = scaled(LinkCosts::WIRE.message_bytes, 1.0 / 32.0, 32.0);
        Self {
            far: LinkCosts { message_bytes, ..self.far },
            slice_bytes: scaled(self.slice_bytes, 0.25, 2.0),
            ..self
        }
    }

    /// The same with segments long enough to split among threads, or to repay a copy from a GPU.
    pub const fn with_long_segments(self) -> Self {
        Self {
            near: LinkCosts { segment_bytes: 1 << 20, in_flight_bytes: 4 << 20, ..self.near },
            ..self
        }
    }

    /// The same for a wire within one host, whose segments should stay in the caches as those of shared memory do.
    pub const fn with_short_segments(self) -> Self {
        Self { far: LinkCosts { segment_bytes: self.near.segment_bytes, ..self.far }, ..self }
    }

    /// The same where neighbours have a wire between them too, though a faster one.
    pub const fn without_shared_memory(self) -> Self {
        Self { near: LinkCosts { widest_merge: self.near.widest_merge, ..self.far }, ..self }
    }

    /// The length below which a round between nodes costs more than its messages do.
    pub(crate) const fn latency_bound_bytes(self) -> usize {
        self.far.message_bytes.saturating_mul(16)
    }
}

impl LinkCosts {
    /// Segments that stay in the L2 cache from one step to the next.
    const SHARED_MEMORY: Self = Self {
        message_bytes: 4 << 10,
        eager_bytes: usize::MAX,
        segment_bytes: 256 << 10,
        in_flight_bytes: 1 << 20,
        widest_merge: 8,
        one_owner: false,
        is_mapped: false,
        lock_step: false,
    };

    /// Segments that hide a network's latency, yet stay far below any MPI's size cliff.
    const WIRE: Self = Self {
        message_bytes: 8 << 10,
        eager_bytes: usize::MAX,
        segment_bytes: 1 << 20,
        in_flight_bytes: 4 << 20,
        widest_merge: 1,
        one_owner: false,
        is_mapped: false,
        lock_step: false,
    };

    /// A wire on which each message takes system calls. Open MPI sends 64 KiB at once, with its header and ringfold's.
    pub const SOCKETS: Self = Self {
        message_bytes: 16 << 10,
        eager_bytes: (64 << 10) - 128,
        segment_bytes: 2 << 20,
        in_flight_bytes: 8 << 20,
        lock_step: true,
        ..Self::WIRE
    };

    /// As [`message_bytes`](Self::message_bytes), for a message of some length.
    pub(crate) fn overhead(&self, len: usize) -> usize {
        self.message_bytes * if len > self.eager_bytes { 3 } else { 1 }
    }
}
