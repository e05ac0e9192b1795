//! Groups made from groups.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use ring_core::{Collective, Rank};
use transport::Name;

use crate::call::Args;
use crate::engine::group::Group;
use crate::engine::request::Request;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};

/// A layout or settings that a rank asks for.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Wish {
    digest: u64,
    /// As much of its description as fits.
    text: [u8; 64],
}

/// Starts making the group of the members that give the same `color`, sorted by `key` and then by rank.
/// One that gives none gets none.
pub(crate) fn by_color<T: Send + 'static>(
    parent: &Arc<Group>,
    (color, key): (Option<u32>, i64),
    conclude: impl FnOnce(Option<Arc<Group>>) -> T + Send + 'static,
) -> Result<Request<T>> {
    let own = [color.map_or(-1, i64::from), key];
    gather_then(parent, own, move |parent, name, entries| {
        let mut members =
            Vec::from_iter((0..entries.len()).filter(|&rank| entries[rank][0] == own[0]));
        members.sort_by_key(|&rank| entries[rank][1]);
        let grid = parent.context.settings.procs.grid(members.len(), None)?;
        Ok(conclude(color.map(|_| subgroup(parent, name, &members, grid))))
    })
}

/// Starts laying `members` out on `grid`, once it is clear that all of the parent's have `asked` the same.
pub(crate) fn on_grid<T: Send + 'static>(
    parent: &Arc<Group>,
    (grid, members): (Grid, Vec<Rank>),
    asked: String,
    conclude: impl FnOnce(Arc<Group>) -> T + Send + 'static,
) -> Result<Request<T>> {
    gather_then(parent, Wish::new(&asked), move |parent, name, wishes| {
        Wish::judge(parent, asked, &wishes)?;
        Ok(conclude(subgroup(parent, name, &members, grid)))
    })
}

/// Fails a new group unless all its members have the same grid. Collective, but not one of its calls.
pub(crate) fn compare_grids(group: &Group) -> Result<()> {
    let asked = format!("the grid {}", group.shape.grid);
    let twin = group.duplicate(group.channel.name().child("grid"));
    let verdict =
        gather_then(&twin, Wish::new(&asked), |twin, _, wishes| Wish::judge(twin, asked, &wishes));
    verdict?.wait().map_err(|error| group.fail(error))
}

impl Wish {
    pub fn new(asked: &str) -> Self {
        let mut wish = Self {
            digest: BuildHasherDefault::<DefaultHasher>::default().hash_one(asked),
            text: [b' '; _],
        };
        wish.text.iter_mut().zip(asked.bytes()).for_each(|(place, byte)| *place = byte);
        wish
    }

    /// Fails a group unless the `wishes` of all its members are `ours`.
    pub fn judge(group: &Group, ours: String, wishes: &[Self]) -> Result<()> {
        let Some((peer, theirs)) = wishes[group.shape.place.0].first_other(wishes) else {
            return Ok(());
        };
        Err(group.fail_quietly(Error::AxesDiffer { peer, ours, theirs }))
    }

    /// The first rank whose wish is not this one, and what that is.
    pub fn first_other(&self, wishes: &[Self]) -> Option<(Rank, String)> {
        let rank = wishes.iter().position(|wish| wish.digest != self.digest)?;
        Some((rank, wishes[rank].text()))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.text).trim_end().into()
    }
}

/// Starts gathering a value from each member. `conclude` gets them, and a name for a child.
pub(crate) fn gather_then<V: Pod + Send, T: Send + 'static>(
    group: &Arc<Group>,
    own: V,
    conclude: impl FnOnce(&Group, Name, Vec<V>) -> Result<T> + Send + 'static,
) -> Result<Request<T>> {
    let ((rank, size), kept) = (group.shape.place, Arc::clone(group));
    let mut all = vec![own; size];
    let addresses = [all.as_mut_ptr().wrapping_add(rank).cast(), all.as_mut_ptr().cast()];
    // SAFETY: the call is in place, in a vector that the closure owns.
    unsafe {
        let task = Task::new(
            group,
            &Args::new(Collective::AllGather, size_of::<V>()),
            addresses,
            &Mode::PLAIN,
        )?;
        let name = group.channel.name().child(task.sequence());
        Ok(task.start(group, move || conclude(&kept, name, all)))
    }
}

fn subgroup(parent: &Group, name: Name, members: &[Rank], grid: Grid) -> Arc<Group> {
    let ranks =
        Vec::from_iter(members.iter().map(|&member| parent.channel.members().in_job(member)));
    Group::new(&parent.context, name, &ranks, grid, parent.journal.as_deref())
}
