//! Communicators made from communicators.

use bytemuck::{Pod, Zeroable};
use transport::Address;

use crate::{Communicator, Grid, Rank, Request, Result};

impl Communicator {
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
        self.start_on(grid, ranks, digest(0, listed))
    }

    /// A communicator of the same ranks on another grid, which must hold them all. Collective.
    pub fn with_grid(&mut self, grid: Grid) -> Result<Self> {
        self.start_with_grid(grid)?.wait()
    }

    /// Starts [`with_grid`](Self::with_grid).
    pub fn start_with_grid(&mut self, grid: Grid) -> Result<Request<Self>> {
        grid.fit(self.size())?;
        let asked = digest(u64::MAX, grid.extents().iter().copied());
        self.start_on(grid, (0..self.size()).collect(), asked)
    }

    /// A communicator of the ranks that give the same `color`, sorted by `key` and then by their rank
    /// here, on the default grid. A rank that gives none gets none. Collective.
    pub fn split(&mut self, color: Option<u32>, key: i64) -> Result<Option<Self>> {
        self.start_split(color, key)?.wait()
    }

    /// Starts [`split`](Self::split).
    pub fn start_split(&mut self, color: Option<u32>, key: i64) -> Result<Request<Option<Self>>> {
        let tag = self.group.site.endpoint.tag()?;
        let own = Entry { address: tag.address(), color: color.map_or(u64::MAX, u64::from), key };
        Ok(self.start_with(async move |group, turn| {
            let mut entries =
                group.gather_from_each(own, turn).await.inspect_err(|_| tag.retire())?;
            if color.is_none() {
                return Ok(None);
            }
            entries.retain(|entry| entry.color == own.color);
            entries.sort_by_key(|entry| entry.key);
            let members: Vec<_> = entries.iter().map(|entry| entry.address).collect();
            let grid = group.site.grid(members.len(), None)?;
            Ok(Some(Self::new(group.subgroup(tag, &members, grid), turn.rule)))
        }))
    }

    /// Lays `ranks` out on `grid`, once it is clear that every member has `asked` for the same.
    fn start_on(&mut self, grid: Grid, ranks: Vec<Rank>, asked: u64) -> Result<Request<Self>> {
        let tag = self.group.site.endpoint.tag()?;
        let own = Entry { address: tag.address(), color: asked, key: 0 };
        Ok(self.start_with(async move |group, turn| {
            let entries = group.gather_from_each(own, turn).await.inspect_err(|_| tag.retire())?;
            if let Some(peer) = entries.iter().position(|entry| entry.color != asked) {
                return Err(group.fail(crate::Error::AxesDiffer { peer }));
            }
            let members: Vec<_> = ranks.iter().map(|&rank| entries[rank].address).collect();
            Ok(Self::new(group.subgroup(tag, &members, grid), turn.rule))
        }))
    }
}

fn digest(seed: u64, numbers: impl Iterator<Item = usize>) -> u64 {
    numbers.fold(seed, |digest, number| digest.rotate_left(7) ^ (number as u64 + 1))
}

/// What each rank brings.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry {
    address: Address,
    color: u64,
    key: i64,
}
