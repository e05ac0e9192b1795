//! The handle that each rank holds, and how calls are run on it.

use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::{Rank, Rule};
use transport::Address;

use crate::call::{Call, Turn};
use crate::group::Group;
use crate::site::Site;
use crate::waiting::block_on;
use crate::{Result, Stream};

/// One rank's membership in a group of ranks on a processor grid.
///
/// Every member makes the same collective calls in the same order. A call with bad arguments is
/// refused before it touches anything, and does not count. A call that fails later, as when ranks
/// disagree, leaves its output unspecified, and every further call returns the same error.
pub struct Communicator {
    pub(crate) group: Arc<Group>,
    /// For the next call.
    turn: Turn,
}

impl Communicator {
    /// This member's rank.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.group.topology.rank()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.group.topology.size()
    }

    /// The grid on which the members lie, row-major.
    pub fn grid(&self) -> &Grid {
        &self.group.grid
    }

    /// The rule for floating-point sums.
    #[inline]
    pub fn rule(&self) -> Rule {
        self.turn.rule
    }

    /// Changes the rule for later calls. Every member must do the same.
    pub fn set_rule(&mut self, rule: Rule) {
        self.turn.rule = rule;
    }

    /// Names the stream whose work later calls wait for, before they touch buffers on a GPU or in
    /// pinned memory. At first that is the default stream.
    pub fn set_stream(&mut self, stream: Stream) {
        self.turn.stream = stream;
    }

    /// A communicator of the ranks that differ from this one only along `axes`. Collective.
    ///
    /// On a grid `x.y.z.t`, a sum on `along(&[0, 1, 2])` is one sum for each time slice. Its bits
    /// are those of the rule on the grid `x.y.z`.
    pub fn along(&mut self, axes: &[usize]) -> Result<Self> {
        let (grid, ranks) = self.group.grid.along(axes, self.rank())?;
        let tag = self.group.site.endpoint.tag()?;
        let addresses = self.gather_from_each(tag.address())?;
        let members: Vec<_> = ranks.iter().map(|&rank| addresses[rank]).collect();
        Ok(Self::new(Group::new(Arc::clone(&self.group.site), tag, &members, grid), self.rule()))
    }

    pub(crate) fn new(group: Group, rule: Rule) -> Self {
        Self { group: Arc::new(group), turn: Turn { sequence: 0, rule, stream: Stream::DEFAULT } }
    }

    /// Runs a call to its end.
    #[inline]
    pub(crate) fn run(&mut self, call: &Call<'_>) -> Result<()> {
        let turn = self.turn;
        self.turn.sequence = turn.sequence.wrapping_add(1);
        block_on(&self.group.site.endpoint, self.group.perform(call, turn))
    }

    /// The first communicator of a new site, which holds every rank and needs no messages to make.
    pub(crate) fn first(site: Site, grid: Grid, rule: Rule) -> Result<Self> {
        let address = |rank| Address { rank: rank as u32, tag: Address::FIRST_TAG };
        let members: Vec<_> = (0..grid.ranks()).map(address).collect();
        let tag = site.endpoint.tag()?;
        Ok(Self::new(Group::new(Arc::new(site), tag, &members, grid), rule))
    }

    /// One value from each member, in rank order.
    pub(crate) fn gather_from_each<T: Pod>(&mut self, own: T) -> Result<Vec<T>> {
        let mut all = vec![Zeroable::zeroed(); self.size()];
        self.all_gather(&[own], &mut all, &vec![1; self.size()])?;
        Ok(all)
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rank {} of the grid {} under the rule {}",
            self.rank(),
            self.group.grid,
            self.turn.rule
        )
    }
}
