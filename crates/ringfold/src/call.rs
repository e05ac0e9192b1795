//! A collective on raw pointers: the form that every call takes in the end.

use std::ops::Range;
use std::ptr;

use ring_core::{Collective, Purpose, Rank, Reduction, Rule, Schedule, Topology};

use crate::{Error, Result, Stream};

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
    /// Only read.
    pub input: *const u8,
    /// Only the parts in the table are written.
    pub output: *mut u8,
}

/// A call's place in its communicator's order, and the settings in force there.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub sequence: u32,
    pub rule: Rule,
    pub stream: Stream,
    pub purpose: Option<Purpose>,
}

impl<'a> Call<'a> {
    pub(crate) const BARRIER: Self =
        Self::new(Collective::Barrier, ptr::null(), ptr::null_mut(), 0);

    /// A call with no reduction, root or chunks, to fill in with struct update syntax.
    #[inline]
    pub const fn new(
        collective: Collective,
        input: *const u8,
        output: *mut u8,
        count: usize,
    ) -> Self {
        Self { collective, reduction: None, count, root: 0, chunks: &[], input, output }
    }

    #[inline]
    pub(crate) fn element_bytes(&self) -> usize {
        self.reduction.map_or(1, Reduction::element_bytes)
    }

    #[inline]
    pub(crate) fn schedule(&self, topology: &'a Topology, rule: Rule) -> Schedule<'a> {
        let Self { collective, count, chunks, .. } = *self;
        let root = if collective.has_root() { self.root } else { 0 };
        Schedule {
            topology,
            collective,
            rule,
            element_bytes: self.element_bytes(),
            count,
            root,
            chunks,
        }
    }

    /// Refuses all that a rank can tell is wrong by itself.
    #[inline]
    pub(crate) fn check(&self, topology: &Topology, rule: Rule) -> Result<()> {
        let Self { collective, count, root, .. } = *self;
        let (size, element_bytes) = (topology.size(), self.element_bytes());
        if collective.reduces() != self.reduction.is_some() || element_bytes == 0 {
            return Err(self.refusal(if collective.reduces() {
                "needs an op on elements of at least a byte"
            } else {
                "takes no op"
            }));
        }
        if let (Rule::Exact, Some(reduction)) = (rule, self.reduction) {
            reduction.under(rule)?;
        }
        if collective.has_root() && root >= size {
            return Err(Error::Root { root, size });
        }
        let even = collective.has_chunks() && !collective.is_uneven() && self.chunks.is_empty();
        fits(count.saturating_mul(if even { size } else { 1 }), element_bytes)?;
        match collective {
            Collective::Barrier if count > 0 => Err(self.refusal("takes no data")),
            _ if self.chunks.is_empty() && !(collective.is_uneven() && root == topology.rank()) => {
                Ok(())
            }
            _ => self.check_chunks(topology),
        }
    }

    fn check_chunks(&self, topology: &Topology) -> Result<()> {
        use Collective::*;
        let Self { collective, chunks, .. } = *self;
        if !matches!(collective, ReduceScatter | AllGather | GatherUneven | ScatterUneven) {
            return Err(self.refusal("takes no list of chunks"));
        }
        Error::unless_equal(
            "list of counts",
            chunks.len(),
            "the number of ranks is",
            topology.size(),
        )?;
        Error::unless_equal(
            "rank's own buffer",
            self.count,
            "its count in the list is",
            chunks[topology.rank()].len(),
        )?;
        let total = chunks.iter().fold(0_usize, |total, chunk| total.saturating_add(chunk.len()));
        let end = chunks.iter().map(|chunk| chunk.end).fold(total, usize::max);
        fits(end, self.element_bytes())?;
        if chunks.iter().any(|chunk| chunk.start > chunk.end) {
            return Err(self.refusal("needs chunks that do not end before they start"));
        }
        let consecutive =
            || chunks[0].start == 0 && chunks.windows(2).all(|pair| pair[0].end == pair[1].start);
        if collective == ReduceScatter && !consecutive() {
            return Err(self.refusal("needs chunks that follow one another from 0"));
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, problem: &'static str) -> Error {
        Error::Arguments { collective: self.collective, problem }
    }
}

#[inline]
fn fits(count: usize, element_bytes: usize) -> Result<()> {
    match count.checked_mul(element_bytes) {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(()),
        _ => Err(Error::TooLong { count, element_bytes }),
    }
}
