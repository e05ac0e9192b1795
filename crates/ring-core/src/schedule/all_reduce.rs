//! All-reduce as nested rings.
//!
//! Reduce-scatter along the first ring, all-reduce the part that this rank now owns along the
//! others, and all-gather back out. That sends 2N(P - 1)/P bytes, the lower bound, in 2Σ(k - 1)
//! steps. Partial sums live in the output, so there is no scratch space and no padding.
//!
//! Once the part is short, the remaining rings exchange it whole instead. The tree of additions is
//! the same. A barrier is the all-reduce of nothing.
//!
//! Where the rule's tree does not follow the nodes, the all-gather still does.

use std::ops::Range;

use super::cost::Way;
use super::hand_over::Owners;
use super::{Schedule, View, Writer, whole};
use crate::Rule;
use crate::topology::Ring;

pub(super) fn windows(call: &Schedule<'_>) -> usize {
    match call.streams() {
        false => whole::windows(call),
        true if call.is_sliced() => call.windows_of(usize::MAX),
        true => 1,
    }
}

impl Schedule<'_> {
    /// The rings along which an all-reduce shares its sums, if they are not those that form them.
    pub(super) fn sharing_rings(&self) -> Option<&[Ring]> {
        let by_node = self.topology.by_node.as_deref()?;
        // To hand over, a rank must be on one rail at most, so a very short team would leave most rails idle.
        let is_even = |rings: &[Ring]| {
            rings.iter().filter_map(|ring| ring.teams.as_ref()).all(|it| 2 * it.smallest > it.rails)
        };
        let is_bound = self.rule == Rule::Ordered && !self.commutes;
        let is_long = self.count * self.element_bytes >= 4 * self.topology.latency_bound_bytes;
        let pays = is_long && self.topology.everyone.is_wide();
        (is_bound && pays && is_even(by_node) && is_even(self.rings())).then_some(by_node)
    }
}

impl Writer<'_> {
    pub(super) fn all_reduce(&mut self) {
        let (call, views) = (self.call, [View::INPUT, View::OUTPUT]);
        let span = self.window.share(&(0..call.count));
        match (call.rings(), call.sharing_rings()) {
            ([], _) => self.reduce_alone(call.block(View::INPUT, &span)),
            _ if !call.streams() => self.reduce_whole(),
            (rings, _) if call.rule == Rule::Relay => self.relay_nested(rings, View::INPUT, &span),
            (rings, None) => self.in_slices(&span, |this, slice| this.nested(rings, views, slice)),
            (rings, Some(by_node)) => self.in_slices(&span, |this, slice| {
                this.scatter_along(rings, views, slice);
                let [tree, nodes] = [rings, by_node].map(|it| (Owners::Along(it), View::OUTPUT));
                this.hand_over(slice, tree, nodes);
                this.share_along(by_node, View::OUTPUT, slice);
            }),
        }
    }

    /// All-reduces `span` along `rings`, from one view to another.
    pub(super) fn nested(&mut self, rings: &[Ring], [from, to]: [View; 2], span: &Range<usize>) {
        let call = self.call;
        let teams = match self.way(rings, from, span) {
            Way::Exchange => return self.exchange(rings, [from, to], span, span),
            Way::Scatter(teams) => teams,
        };
        let cut = call.cut(rings, teams, span);
        if cut.inner().is_empty() && !from.is_partial && !call.topology.has_two_levels {
            return self.ring_all_reduce(cut.ring, [from, to], span);
        }
        let sums = self.scatter_sums(&cut, [from, to]);
        self.for_own_parts(&cut, 2, |this, rings, part| this.nested(rings, [sums, to], part));
        self.share(&cut, to, None);
    }
}
