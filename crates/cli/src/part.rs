//! One rank's part in a collective, as the engine is told of it.

use std::ops::Range;

use reference::Shape;
use ringfold::{Call, Collective, Edge, Reduction};

use crate::kernel::Kernel;

pub struct Part {
    pub collective: Collective,
    pub root: usize,
    /// The bytes of the whole vector that each buffer stands for.
    pub input: Range<usize>,
    pub output: Range<usize>,
    reduction: Option<Reduction<'static>>,
    /// These three are in the units of a [`Call`].
    count: usize,
    chunks: Vec<Range<usize>>,
    edges: [Vec<Edge>; 2],
}

/// The reference's idea of a call on a vector of `count` elements.
pub fn shape<'a>(
    collective: Collective,
    count: usize,
    chunks: &'a [Range<usize>],
    root: usize,
    extents: &'a [usize],
) -> Shape<'a> {
    let collective = reference::Collective::named(&collective.to_string());
    Shape {
        collective: collective.expect("the reference has them all"),
        count,
        chunks,
        root,
        extents,
    }
}

/// Chunks of `share` elements that follow one another.
pub fn even_chunks(share: usize, ranks: usize) -> Vec<Range<usize>> {
    (0..ranks).map(|rank| rank * share..(rank + 1) * share).collect()
}

/// A range of elements, in units of which each has `factor`.
pub fn scaled(elements: &Range<usize>, factor: usize) -> Range<usize> {
    elements.start * factor..elements.end * factor
}

impl Part {
    pub fn new(collective: Collective, kernel: Kernel, shape: Shape, rank: usize) -> Self {
        let Shape { count, chunks, root, .. } = shape;
        let bytes = kernel.element.bytes();
        let units = if collective.reduces() { 1 } else { bytes };
        let listed = match collective {
            Collective::AllGather | Collective::ReduceScatter => {
                chunks != even_chunks(chunks[0].len(), chunks.len())
            }
            _ => collective.is_uneven() && rank == root,
        };
        let edge = |(peer, chunk)| Edge { peer, chunk: scaled(&chunk, bytes) };
        let (count, edges) = match collective {
            _ if collective.has_edges() => {
                (0, shape.edges(rank).map(|all| all.into_iter().map(edge).collect()))
            }
            _ if collective.has_chunks() => (chunks[rank].len(), Default::default()),
            _ => (count, Default::default()),
        };
        Self {
            collective,
            root,
            input: scaled(&shape.input(rank), bytes),
            output: scaled(&shape.output(rank), bytes),
            reduction: collective.reduces().then(|| kernel.reduction()),
            count: units * count,
            edges,
            chunks: chunks.iter().filter(|_| listed).map(|chunk| scaled(chunk, units)).collect(),
        }
    }

    /// The call on buffers that start at these addresses.
    pub fn call(&self, input: *const u8, output: *mut u8) -> Call<'_> {
        let Self { collective, reduction, count, root, .. } = *self;
        let edges = self.edges.each_ref().map(Vec::as_slice);
        Call { collective, reduction, count, root, chunks: &self.chunks, edges, input, output }
    }

    /// The call on whole vectors that start at these addresses, in place if they are the same.
    pub fn call_within(&self, input: *const u8, output: *mut u8) -> Call<'_> {
        self.call(input.wrapping_add(self.input.start), output.wrapping_add(self.output.start))
    }
}
