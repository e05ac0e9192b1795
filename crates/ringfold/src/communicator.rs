//! The handle that each rank holds, and how calls are run on it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::{Rank, Rule, Topology};
use transport::{Address, Channel, Tag};

use crate::site::Site;
use crate::{Error, Result};

/// One rank's membership in a group of ranks on a processor grid.
///
/// Every member makes the same collective calls in the same order. A call with bad arguments is
/// refused before it touches anything, and does not count. A call that fails later, as when ranks
/// disagree, leaves its output unspecified, and every further call returns the same error.
pub struct Communicator {
    pub(crate) site: Arc<Site>,
    pub(crate) channel: Channel,
    pub(crate) topology: Topology,
    /// For long calls, if ranks have several cores each.
    pub(crate) threaded: Option<Box<Topology>>,
    /// Never reused in this process, so that plans can be cached under it.
    pub(crate) id: u64,
    pub(crate) calls: u32,
    pub(crate) failure: Option<Error>,
    grid: Grid,
    rule: Rule,
}

impl Communicator {
    /// This member's rank.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.topology.rank()
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.topology.size()
    }

    /// The grid on which the members lie, row-major.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The rule for floating-point sums.
    #[inline]
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// Changes the rule for later calls. Every member must do the same.
    pub fn set_rule(&mut self, rule: Rule) {
        self.rule = rule;
    }

    /// A communicator of the ranks that differ from this one only along `axes`. Collective.
    ///
    /// On a grid `x.y.z.t`, a sum on `along(&[0, 1, 2])` is one sum for each time slice. Its bits
    /// are those of the rule on the grid `x.y.z`.
    pub fn along(&mut self, axes: &[usize]) -> Result<Self> {
        let (grid, ranks) = self.grid.along(axes, self.rank())?;
        let tag = self.site.endpoint.tag()?;
        let addresses = self.gather_from_each(tag.address())?;
        let members: Vec<_> = ranks.iter().map(|&rank| addresses[rank]).collect();
        Ok(Self::new(Arc::clone(&self.site), tag, &members, grid, self.rule))
    }

    /// The communicator that receives on `tag`, which is among `members`.
    pub(crate) fn new(
        site: Arc<Site>,
        tag: Tag,
        members: &[Address],
        grid: Grid,
        rule: Rule,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let rank = members.iter().position(|&member| member == tag.address());
        let rank = rank.expect("a rank is a member of its own communicator");
        let (tuning, threaded) = site.tunings(members);
        Self {
            channel: Channel::new(tag, members),
            topology: grid.rings(rank, tuning),
            threaded: threaded.map(|tuning| Box::new(grid.rings(rank, tuning))),
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            calls: 0,
            failure: None,
            site,
            grid,
            rule,
        }
    }

    /// The first communicator of a new site, which holds every rank and needs no messages to make.
    pub(crate) fn first(site: Arc<Site>, grid: Grid, rule: Rule) -> Result<Self> {
        let address = |rank| Address { rank: rank as u32, tag: Address::FIRST_TAG };
        let members: Vec<_> = (0..grid.ranks()).map(address).collect();
        let tag = site.endpoint.tag()?;
        Ok(Self::new(site, tag, &members, grid, rule))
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
        write!(f, "rank {} of the grid {} under the rule {}", self.rank(), self.grid, self.rule)
    }
}
