//! Communicators made from communicators.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use transport::Address;

use crate::group::Group;
use crate::{Communicator, Request, Result};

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
        let tag = self.group.site.endpoint.tag()?;
        let listed = (0..self.grid().extents().len()).filter(|axis| axes.contains(axis));
        let axes = listed.fold(0_u64, |set, axis| set.rotate_left(7) ^ (axis as u64 + 1));
        Ok(self.start_with(async move |group, turn| {
            let entries = group
                .gather_from_each(Entry { address: tag.address(), color: axes, key: 0 }, turn)
                .await?;
            if let Some(peer) = entries.iter().position(|entry| entry.color != axes) {
                return Err(group.fail(crate::Error::AxesDiffer { peer }));
            }
            let members: Vec<_> = ranks.iter().map(|&rank| entries[rank].address).collect();
            Ok(Self::new(Group::new(Arc::clone(&group.site), tag, &members, grid), turn.rule))
        }))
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
            let mut entries = group.gather_from_each(own, turn).await?;
            if color.is_none() {
                return Ok(None);
            }
            entries.retain(|entry| entry.color == own.color);
            entries.sort_by_key(|entry| entry.key);
            let members: Vec<_> = entries.iter().map(|entry| entry.address).collect();
            let grid = group.site.grid(members.len(), None)?;
            Ok(Some(Self::new(Group::new(Arc::clone(&group.site), tag, &members, grid), turn.rule)))
        }))
    }
}

/// What each rank brings.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry {
    address: Address,
    color: u64,
    key: i64,
}
