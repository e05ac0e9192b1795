//! Making communicators: of threads, on the caller's own transport, and from other communicators.

use std::sync::Arc;

use cartesian::Grid;
use ring_core::Rank;
use transport::{Name, Wire};

use super::communicator::Communicator;
use crate::bootstrap::{future, set_up, split, threads};
use crate::engine::request::Request;
use crate::error::Result;
use crate::settings::Settings;

impl Communicator {
    /// A communicator for each of `ranks` threads, in rank order. No MPI is needed.
    ///
    /// Once a rank has dropped its communicators, those that still wait for it get an error.
    pub fn threads(ranks: usize, settings: &Settings) -> Result<Vec<Self>> {
        Ok(threads::groups(ranks, settings)?.into_iter().map(Self::first).collect())
    }

    /// A communicator on the caller's own transport, which carries all its messages. Collective.
    pub fn over(
        wire: impl Wire + 'static,
        rank: Rank,
        size: usize,
        settings: &Settings,
    ) -> Result<Self> {
        Self::start_over(wire, rank, size, settings)?.wait()
    }

    /// Starts [`over`](Self::over).
    pub fn start_over(
        wire: impl Wire + 'static,
        rank: Rank,
        size: usize,
        settings: &Settings,
    ) -> Result<Request<Self>> {
        let (endpoint, group) = set_up::over(Arc::new(wire), (rank, size), settings)?;
        Ok(future::start(Some(&endpoint), async { group.await.map(Self::first) }))
    }

    /// A communicator of the ranks that differ from this one only along `axes`. Collective.
    ///
    /// On a grid `x.y.z.t`, a sum on `along(&[0, 1, 2])` is one sum for each time slice. Its bits
    /// are those of the rule on the grid `x.y.z`.
    pub fn along(&mut self, axes: &[usize]) -> Result<Self> {
        self.start_along(axes)?.wait()
    }

    /// Starts [`along`](Self::along).
    pub fn start_along(&mut self, axes: &[usize]) -> Result<Request<Self>> {
        let (grid, ranks) = self.grid().along(axes, self.rank())?;
        let listed = (0..self.grid().extents().len()).filter(|axis| axes.contains(axis));
        self.start_on(grid, ranks, format!("the axes {:?}", Vec::from_iter(listed)))
    }

    /// A communicator of the same ranks on another grid, which must hold them all. Collective.
    pub fn with_grid(&mut self, grid: Grid) -> Result<Self> {
        self.start_with_grid(grid)?.wait()
    }

    /// Starts [`with_grid`](Self::with_grid).
    pub fn start_with_grid(&mut self, grid: Grid) -> Result<Request<Self>> {
        grid.fit(self.size())?;
        let asked = format!("the grid {grid}");
        self.start_on(grid, (0..self.size()).collect(), asked)
    }

    /// A communicator of the ranks that give the same `color`, sorted by `key` and then by their rank
    /// here, on the default grid. A rank that gives none gets none. Collective.
    pub fn split(&mut self, color: Option<u32>, key: i64) -> Result<Option<Self>> {
        self.start_split(color, key)?.wait()
    }

    /// Starts [`split`](Self::split).
    pub fn start_split(&mut self, color: Option<u32>, key: i64) -> Result<Request<Option<Self>>> {
        let rule = self.rule();
        split::by_color(&self.group, (color, key), move |group| {
            group.map(|group| Self::new(group, rule))
        })
    }

    /// Another communicator of the same ranks on the same grid, which all give this `name` and give that
    /// to no other. It sends nothing, and is not recorded.
    #[doc(hidden)]
    pub fn duplicate(&self, name: Name) -> Self {
        Self { group: self.group.duplicate(name), mode: self.mode }
    }

    /// Says whether its program may rely on short gathers and scatters not waiting for other ranks. All members must
    /// say the same, before any call.
    #[doc(hidden)]
    pub fn set_eager(&self, is_eager: bool) {
        crate::lock(&self.group.gpus).is_eager = is_eager;
    }

    /// Fails it unless all members have the same grid. Collective.
    #[doc(hidden)]
    pub fn compare_grids(&self) -> Result<()> {
        split::compare_grids(&self.group)
    }

    fn start_on(&mut self, grid: Grid, members: Vec<Rank>, asked: String) -> Result<Request<Self>> {
        let rule = self.rule();
        split::on_grid(&self.group, (grid, members), asked, move |group| Self::new(group, rule))
    }
}
