//! The tree along which short data reaches a root, or leaves it: a star on a narrow ring, and a
//! binomial tree, ⌈log2 k⌉ deep, on a wide one.

use std::ops::Range;

use crate::Rank;
use crate::topology::Ring;

/// One rank's place in that tree. Members are counted round the ring from the root, so that every
/// subtree is a range of them, led by its own root.
pub(super) struct Family<'a> {
    ring: &'a Ring,
    root: usize,
    pub subtree: Range<usize>,
}

impl<'a> Family<'a> {
    /// The tree on `ring` that is rooted where the `root`'s index would be on it.
    pub fn new(ring: &'a Ring, root: usize) -> Self {
        let root = ring.position_of(root);
        Self { ring, root, subtree: subtree(ring, (ring.position + ring.size - root) % ring.size) }
    }

    pub fn parent(&self) -> Option<Rank> {
        let index = self.subtree.start;
        let before = index.checked_sub(1)?;
        let parent = if self.ring.is_wide() { index & before } else { 0 };
        Some(self.ring.member(self.root + parent))
    }

    /// Each child and its subtree, the largest first.
    pub fn children(&self) -> impl Iterator<Item = (Rank, Range<usize>)> + use<'a> {
        let Self { ring, root, subtree: Range { start, end } } = *self;
        let narrow = (!ring.is_wide()).then_some(1..end - start).into_iter().flatten();
        let wide = ring
            .is_wide()
            .then_some((0..usize::BITS).rev().map(|bit| 1 << bit))
            .into_iter()
            .flatten();
        let distances = narrow.chain(wide).filter(move |&distance| distance < end - start);
        distances.map(move |distance| {
            (ring.member(root + start + distance), subtree(ring, start + distance))
        })
    }
}

fn subtree(ring: &Ring, index: usize) -> Range<usize> {
    match index {
        0 => 0..ring.size,
        _ if ring.is_wide() => index..ring.size.min(index + (1 << index.trailing_zeros())),
        _ => index..index + 1,
    }
}
