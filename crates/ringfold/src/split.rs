//! Communicators made from communicators.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bytemuck::{Pod, Zeroable};
use transport::Address;

use crate::call::Turn;
use crate::group::Group;
use crate::{Communicator, Error, Grid, Rank, Request, Result};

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
    fn start_on(&mut self, grid: Grid, ranks: Vec<Rank>, asked: String) -> Result<Request<Self>> {
        let tag = self.group.site.endpoint.tag()?;
        Ok(self.start_with(async move |group, turn| {
            let all =
                group.addresses(tag.address(), asked, turn).await.inspect_err(|_| tag.retire())?;
            let members: Vec<_> = ranks.iter().map(|&rank| all[rank]).collect();
            Ok(Self::new(group.subgroup(tag, &members, grid), turn.rule))
        }))
    }
}

impl Group {
    /// Each member's address in a new communicator, if all have asked for the same layout as `ours`.
    pub async fn addresses(
        &self,
        address: Address,
        ours: String,
        turn: Turn,
    ) -> Result<Vec<Address>> {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&ours);
        let mut own = Wish { address, digest, text: [b' '; _] };
        own.text.iter_mut().zip(ours.bytes()).for_each(|(place, byte)| *place = byte);
        let wishes = self.gather_from_each(own, turn).await?;
        let Some(peer) = wishes.iter().position(|wish| { wish.digest } != digest) else {
            return Ok(wishes.iter().map(|wish| wish.address).collect());
        };
        let theirs = String::from_utf8_lossy(&wishes[peer].text).trim_end().into();
        Err(self.fail(Error::AxesDiffer { peer, ours, theirs }))
    }
}

/// What each rank brings to a split.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry {
    address: Address,
    color: u64,
    key: i64,
}

/// What each rank brings to a communicator that has a layout of its own.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Wish {
    address: Address,
    digest: u64,
    /// As much of its description as fits.
    text: [u8; 44],
}
