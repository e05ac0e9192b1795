//! Any collective through the typed API, in any memory, judged by the reference.

use std::ops::Range;

use reference::{Problem, Shape, Source};
use ringfold::{
    Collective, Communicator, Element, InPlace, Input, Op, Operation, Output, Request, Shares,
};

use crate::support::{assert_bits, problem, typed};

/// A buffer that a request can own.
pub trait Memory<T>: Send + 'static {
    fn holding(values: Vec<T>) -> Self;
    fn input(&self) -> Input<'_, T>;
    fn output(&mut self) -> Output<'_, T>;
    fn into_vec(self) -> Vec<T>;
}

/// One rank's buffers for a call, and the bits that must come of it.
#[derive(Clone)]
pub struct Trial<M> {
    collective: Collective,
    /// `None` for even shares.
    chunks: Option<Vec<Range<usize>>>,
    root: usize,
    /// `None` for a call in place.
    input: Option<M>,
    output: M,
    expected: Vec<u8>,
}

impl<T: Element> Memory<T> for Vec<T> {
    fn holding(values: Vec<T>) -> Self {
        values
    }

    fn input(&self) -> Input<'_, T> {
        self.into()
    }

    fn output(&mut self) -> Output<'_, T> {
        self.into()
    }

    fn into_vec(self) -> Vec<T> {
        self
    }
}

impl<M: Memory<f32>> Trial<M> {
    /// A sum or a move of hostile floats, of which each rank's chunk has its count.
    pub fn new(
        comm: &Communicator,
        collective: Collective,
        counts: &[usize],
        root: usize,
        in_place: bool,
    ) -> Self {
        let (rank, mut count) = (comm.rank(), 0);
        let is_even = counts.iter().all(|&len| len == counts[0]);
        // Neighbours have no typed call, and the same schedule.
        let is_uneven = collective.has_edges() || collective == Collective::AllToAll && !is_even;
        let collective = if is_uneven { Collective::AllToAllUneven } else { collective };
        let next = |len: &usize| {
            count += len;
            count - len..count
        };
        let chunks: Vec<_> = counts.iter().map(next).collect();
        let named = reference::Collective::named(&collective.to_string()).unwrap();
        let shape = Shape { collective: named, count, chunks: &chunks, root, extents: &[] };
        let held = match in_place {
            false => shape.output(rank),
            true if collective.has_chunks() && collective.has_root() && rank != root => {
                chunks[rank].clone()
            }
            true => 0..count,
        };
        let problem = problem(f32::TYPE, Op::Sum, comm.rule(), comm.grid().extents(), count);
        let own = (shape.input(rank), Source::Rank(rank));
        let mut image = vec![0xa5; held.len() * size_of::<f32>()];
        if in_place && !own.0.is_empty() {
            paint(&mut image, held.start, &problem, own.clone());
        }
        let output = M::holding(typed(&image));
        for part in shape.written(rank) {
            paint(&mut image, held.start, &problem, part);
        }
        let [traded, _] = shape.edges(rank).map(|all| all.into_iter().map(|edge| edge.1).collect());
        Self {
            collective,
            chunks: if is_uneven {
                Some(traded)
            } else {
                (collective.is_uneven() || !is_even).then(|| chunks.clone())
            },
            root,
            input: (!in_place).then(|| M::holding(typed(&problem.values(own.1, own.0)))),
            output,
            expected: image,
        }
    }

    pub fn operation(&mut self) -> Operation<'_> {
        use Collective::*;
        let input = self.input.as_ref().map_or(InPlace.into(), M::input);
        let (output, root) = (self.output.output(), self.root);
        let shares = self.chunks.as_deref().map_or(Shares::Even, Shares::Ranges);
        match self.collective {
            AllReduce => Operation::all_reduce(input, output, Op::Sum),
            ReduceScatter => Operation::reduce_scatter(input, output, shares, Op::Sum),
            AllGather => Operation::all_gather(input, output, shares),
            Reduce => Operation::reduce(input, output, Op::Sum, root),
            Broadcast => Operation::broadcast(input, output, root),
            Gather | GatherUneven => Operation::gather(input, output, shares, root),
            Scatter | ScatterUneven => Operation::scatter(input, output, shares, root),
            Scan => Operation::scan(input, output, Op::Sum),
            ExclusiveScan => Operation::exclusive_scan(input, output, Op::Sum),
            AllToAll | AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
                Operation::all_to_all(input, output, shares, shares)
            }
            Barrier => Operation::barrier(),
        }
    }

    pub fn start(self, comm: &mut Communicator) -> Request<Self> {
        comm.start(self, Self::operation).unwrap()
    }

    #[allow(dead_code, reason = "the tests on a GPU only judge")]
    pub fn matches(self) -> bool {
        bytemuck::cast_slice::<_, u8>(&self.output.into_vec()) == self.expected
    }

    #[track_caller]
    pub fn judge(self) {
        assert_bits(&self.output.into_vec(), &self.expected);
    }
}

/// Fills in part of a buffer that starts at the element `first`.
fn paint(image: &mut [u8], first: usize, problem: &Problem, part: (Range<usize>, Source)) {
    let (start, values) = (part.0.start - first, problem.values(part.1, part.0));
    image[start * size_of::<f32>()..][..values.len()].copy_from_slice(&values);
}
