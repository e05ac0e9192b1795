//! A call on copies of its buffers, which leave out holes and the gaps between chunks.

use std::ops::Range;

use ring_core::{Collective, Overlap};

use crate::call::{Addresses, Args};

/// Whether a call on these addresses leaves its output as it is.
pub(super) fn writes_nothing(args: &Args<'_>, [input, output]: Addresses, rank: usize) -> bool {
    let is_source = args.collective == Collective::Broadcast && args.root == rank;
    args.overlap == Overlap::Unchanged || is_source && input == output
}

/// Whether a call's input matters. An op of the program's may be given the last rank's even in an exclusive scan.
pub(super) fn reads_input(args: &Args<'_>, (rank, size): (usize, usize)) -> bool {
    let is_builtin = args.reduction.is_some_and(|reduction| reduction.as_builtin().is_some());
    !(args.collective == Collective::ExclusiveScan && rank + 1 == size && is_builtin)
}

/// Which of a gather's or a scatter's buffers has all chunks, if this `rank` has one, and where its own starts in a copy.
pub(super) fn own_chunk(args: &Args<'_>, rank: usize) -> Option<(usize, usize)> {
    use Collective::*;
    let whole = match args.collective {
        AllGather => 1,
        Gather | GatherUneven if args.root == rank => 1,
        Scatter | ScatterUneven if args.root == rank => 0,
        _ => return None,
    };
    let listed = args.chunks.get(..rank).filter(|_| !args.chunks.is_empty());
    Some((whole, listed.map_or(rank * args.count, |before| before.iter().map(Range::len).sum())))
}

/// Gives `compile` the arguments that a call has once some of its buffers are `copied`.
pub(super) fn on_copies<T>(
    given: Args<'_>,
    copied: [bool; 2],
    writes_nothing: bool,
    compile: impl FnOnce(&Args<'_>) -> T,
) -> T {
    let (mut chunks, mut edges) = (given.chunks.to_vec(), given.edges.map(<[_]>::to_vec));
    let gathers = matches!(given.collective, Collective::AllGather | Collective::GatherUneven);
    for side in (0..2).filter(|&side| copied[side]) {
        let listed = chunks.iter_mut().filter(|_| side == usize::from(gathers));
        let mut end = 0;
        for chunk in listed.chain(edges[side].iter_mut().map(|edge| &mut edge.chunk)) {
            (*chunk, end) = (end..end + chunk.len(), end + chunk.len());
        }
    }
    let layouts = [0, 1].map(|side| given.layouts[side].filter(|_| !copied[side]));
    let overlap = if writes_nothing { Overlap::Unchanged } else { Overlap::None };
    compile(&Args { chunks: &chunks, edges: [&edges[0], &edges[1]], layouts, overlap, ..given })
}
