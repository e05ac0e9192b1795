//! A collective on raw pointers.

use std::ops::Range;

use ring_core::{Collective, Edge, Rank, Reduction};

use crate::call::{Addresses, Args};

/// The arguments of any collective.
///
/// Lengths are in elements of the reduction, or in bytes if there is none. The buffers may be in host
/// or GPU memory, at any alignment. One that a rank does not use may be null.
///
/// | Collective | Input | Output | In place |
/// |---|---|---|---|
/// | all-reduce, scan | `count` | `count` | the same pointer |
/// | exclusive scan | `count` | `count`, except on rank 0 | the same pointer |
/// | reduce | `count` | `count`, on the root | the same pointer |
/// | broadcast | `count`, on the root | `count` | the same pointer |
/// | reduce-scatter | all chunks | `count` | the output is the rank's chunk of the input |
/// | all-gather | `count` | all chunks | the input is the rank's chunk of the output |
/// | gather | `count` | all chunks, on the root | as all-gather |
/// | scatter | all chunks, on the root | `count` | as reduce-scatter |
/// | all-to-all | all chunks | all chunks | the same pointer |
/// | one that has edges | those that it sends | those that it receives | the same pointer, and the same edges |
///
/// Otherwise, input and output must not overlap.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// What to do.
    pub collective: Collective,
    /// Present if and only if the collective [reduces](Collective::reduces).
    pub reduction: Option<Reduction<'a>>,
    /// The length of the vector or, where each rank has a chunk, of this rank's.
    pub count: usize,
    /// The rank that has or gets everything; ignored if there is none.
    pub root: Rank,
    /// Where each rank's chunk lies in the buffer that holds them all. If empty, they are equally
    /// long and follow one another. It must be empty for an even gather or scatter, and given on the
    /// root for an uneven one. Those of a reduce-scatter must follow one another from 0.
    pub chunks: &'a [Range<usize>],
    /// What it sends and what it receives, if the collective [has edges](Collective::has_edges).
    pub edges: [&'a [Edge]; 2],
    /// Only read.
    pub input: *const u8,
    /// Only the parts in the table are written.
    pub output: *mut u8,
}

impl<'a> Call<'a> {
    /// A call with no reduction, root or chunks, to fill in with struct update syntax.
    #[inline]
    pub const fn new(
        collective: Collective,
        input: *const u8,
        output: *mut u8,
        count: usize,
    ) -> Self {
        Self {
            collective,
            reduction: None,
            count,
            root: 0,
            chunks: &[],
            edges: [&[]; 2],
            input,
            output,
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn parts(&self) -> (Args<'_>, Addresses) {
        let Self { collective, ref reduction, count, root, chunks, edges, input, output } = *self;
        let (reduction, plain) = (reduction.as_ref(), Args::new(collective, count));
        (Args { reduction, root, chunks, edges, ..plain }, [input.cast_mut(), output])
    }
}
