//! One rank's part in a collective, as the engine is told of it.

use std::ops::Range;

use reference::Shape;
use ringfold::{Call, Collective, Reduction};

use crate::kernel::Kernel;

pub struct Part {
    pub collective: Collective,
    pub root: usize,
    /// The bytes of the whole vector that each buffer stands for.
    pub input: Range<usize>,
    pub output: Range<usize>,
    reduction: Option<Reduction<'static>>,
    /// These two are in the units of a [`Call`].
    count: usize,
    chunks: Vec<Range<usize>>,
}

/// The reference's idea of a call on a vector of `count` elements.
pub fn shape(
    collective: Collective,
    count: usize,
    chunks: &[Range<usize>],
    root: usize,
) -> Shape<'_> {
    let collective = reference::Collective::named(&collective.to_string());
    Shape { collective: collective.expect("the reference has them all"), count, chunks, root }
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
        Self {
            collective,
            root,
            input: scaled(&shape.input(rank), bytes),
            output: scaled(&shape.output(rank), bytes),
            reduction: collective.reduces().then(|| kernel.reduction()),
            count: units * if collective.has_chunks() { chunks[rank].len() } else { count },
            chunks: chunks.iter().filter(|_| listed).map(|chunk| scaled(chunk, units)).collect(),
        }
    }

    /// The call on buffers that start at these addresses.
    pub fn call(&self, input: *const u8, output: *mut u8) -> Call<'_> {
        let Self { collective, reduction, count, root, .. } = *self;
        Call { collective, reduction, count, root, chunks: &self.chunks, input, output }
    }

    /// The call on whole vectors that start at these addresses, in place if they are the same.
    pub fn call_within(&self, input: *const u8, output: *mut u8) -> Call<'_> {
        self.call(input.wrapping_add(self.input.start), output.wrapping_add(self.output.start))
    }
}
