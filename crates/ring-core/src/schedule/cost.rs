//! Choices between messages and bytes: when a vector is short, and how finely to cut one that is not.

use std::ops::Range;

use super::{Schedule, View, Writer, exchange};
use crate::IN_FLIGHT;
use crate::topology::{Ring, Teams};

/// Adding a byte that has arrived, relative to moving it.
const ADDITION: f64 = 0.25;

/// How to start reducing a vector along some rings.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    /// Exchange it whole along every ring.
    Exchange,
    /// Scatter it along the first, perhaps in its teams.
    Scatter(Option<&'a Teams>),
}

impl Schedule<'_> {
    /// Whether the call mostly waits for the network's latency, and so wants the fewest rounds.
    pub(super) fn is_latency_bound(&self) -> bool {
        let limit = self.topology.latency_bound_bytes;
        limit > 0 && self.total() * self.element_bytes < limit
    }

    /// Whether `count` elements had better travel whole along `rings` than be cut into chunks.
    pub(super) fn is_short(&self, rings: &[Ring], count: usize) -> bool {
        matches!(self.cheapest(rings, count * self.element_bytes, 1).0, Way::Exchange)
    }

    /// The cheapest way for so many `bytes`, which `swell` once they are added, and its cost in units of the time
    /// that it takes to move a byte.
    pub(super) fn cheapest<'a>(
        &self,
        rings: &'a [Ring],
        bytes: usize,
        swell: usize,
    ) -> (Way<'a>, f64) {
        let Some((ring, inner)) = rings.split_first() else { return (Way::Exchange, 0.0) };
        let exchange = |(level, ring): (usize, &Ring)| {
            let bytes = if level == 0 { bytes } else { bytes * swell };
            // Doublings would take more stages than a slice has for them. On one GPU, each rank would launch a kernel.
            if (ring.size + 1).saturating_mul(bytes) > self.topology.window_bytes
                || ring.is_wide() && self.is_sliced()
                || ring.costs.one_owner && bytes > 0
            {
                return f64::INFINITY;
            }
            // Each doubling waits for the one before, which between nodes costs as much again.
            let waits = if ring.is_wide() && self.is_latency_bound() { 2 } else { 1 };
            let messages = waits * exchange::steps(ring) * ring.costs.overhead(bytes);
            messages as f64 + ((ring.size - 1) * bytes) as f64 * (1.0 + ADDITION)
        };
        // An owner of one in `owners` chunks takes it from `peers` and gives it back.
        let scatter = |steps: usize, peers: usize, owners: usize, inner: &[Ring]| {
            let chunk = bytes.div_ceil(owners);
            let own = (2 * steps * ring.costs.overhead(chunk)) as f64
                + (peers * chunk) as f64 * (2.0 + ADDITION);
            own + self.cheapest(inner, chunk * swell, 1).1
        };
        let in_teams = |teams: &'a Teams| {
            // A team's messages all travel at once, so they cost about what two in turn would.
            let (peers, owners) = (teams.largest - 1, self.owners(ring, teams, bytes));
            (Way::Scatter(Some(teams)), scatter(2, peers, owners, teams.across()))
        };

        // Teams keep most bytes among neighbours, where a flat ring sends nearly all of them far away.
        let teams = ring.teams.as_deref().filter(|_| self.cuts_freely());
        let is_far = teams.is_some() && !self.topology.is_within_node(self.topology.size());
        let far_peers = (ring.size - 1) * if is_far { 2 } else { 1 };
        let flat = || (Way::Scatter(None), scatter(ring.size - 1, far_peers, ring.size, inner));
        // Two ranks must meet in the same stages of every slice.
        let flat = (teams.is_none() || !self.is_sliced()).then(flat);
        let whole = (Way::Exchange, rings.iter().enumerate().map(exchange).sum());
        let ways = flat.into_iter().chain(teams.map(in_teams));
        ways.fold(whole, |best, way| if way.1 < best.1 { way } else { best })
    }
}

impl Writer<'_> {
    /// The cheapest way for `span`, as it lies in a view.
    pub(super) fn way<'a>(&self, rings: &'a [Ring], from: View, span: &Range<usize>) -> Way<'a> {
        let swell = if self.certifies && !from.is_partial { self.call.swell() } else { 1 };
        self.call.cheapest(rings, self.call.block(from, span).bytes, swell).0
    }

    /// Whether the root's only peer should just send its vector: the root reads N bytes of it either way.
    /// But on a wire, one that outgrows the caches is worth adding on both ranks.
    pub(super) fn is_direct(&self, ring: &Ring) -> bool {
        let call = self.call;
        let is_short = call.count * call.element_bytes < ring.costs.in_flight_bytes;
        ring.size == 2
            && call.cuts_freely()
            && (is_short || call.topology.is_within_node(call.topology.size()))
    }

    /// The segment of `bytes` that flow one way into a fold. Within a node they go in a few pieces at least, so that one is added
    /// while the next is written.
    pub(super) fn flowing_segment(&self, ring: &Ring, bytes: usize) -> usize {
        let piece = bytes.div_ceil(IN_FLIGHT).max(ring.costs.message_bytes.saturating_mul(16));
        match self.call.topology.is_within_node(self.call.topology.size()) {
            true => self.segment(ring).min(self.whole_elements(piece.saturating_add(63) & !63)),
            false => self.segment(ring),
        }
    }
}
