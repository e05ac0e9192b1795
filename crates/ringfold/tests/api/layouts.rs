//! Buffers with holes, as a front gives them, against a plain list of where each byte lies.

use std::ops::Range;

use fastrand::Rng;
use reference::{Shape, Source};
use ringfold::Collective::{self, *};
use ringfold::raw::{Args, Layout, Overlap};
use ringfold::{Communicator, Edge, Op, Reduction, Request, Rule, Type};

use crate::jobs::{MEDIA, Medium, at_once, hand_over, impatient};
use crate::network::Network;
use crate::support::{assert_bits, problem};

/// The bytes of an `f32`.
const ELEMENT: usize = 4;
/// The elements in an item. Chunks are whole items, but segments and windows end anywhere.
const ITEM: usize = 3;
const HOLE: u8 = 0xa5;

/// Runs of so many bytes, this far apart. An item is a whole number of them.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stride(usize, usize);

const DENSE: Stride = Stride(ITEM * ELEMENT, ITEM * ELEMENT);
const STRIDED: [Stride; 3] = [Stride(12, 20), Stride(3, 4), Stride(4, 8)];

/// Every rank's vector, and what each source makes of them all.
struct Values {
    chunks: Vec<Range<usize>>,
    sources: Vec<(Source, Vec<u8>)>,
}

/// What all ranks do.
#[derive(Clone, Copy, Debug)]
struct Case {
    collective: Collective,
    root: usize,
    /// Those of the input and the output. In place, there is only the second.
    strides: [Stride; 2],
    in_place: bool,
}

/// One rank's part in it.
struct Part {
    args: Args<'static>,
    chunks: Vec<Range<usize>>,
    edges: [Vec<Edge>; 2],
    layouts: [Option<Layout>; 2],
    buffers: Vec<Vec<u8>>,
    expected: Vec<Vec<u8>>,
    /// Where the input starts in the first buffer, and the output in the last.
    offsets: [usize; 2],
    /// The elements of the first buffer that the call may leave in any state.
    spoilt: (Stride, Range<usize>),
}

impl Stride {
    fn layout(self) -> Option<Layout> {
        (self != DENSE).then(|| Layout::run(self.0).repeated(usize::MAX, self.1 as isize))
    }

    /// The offset of an element that starts an item.
    fn offset(self, element: usize) -> usize {
        element * ELEMENT / self.0 * self.1
    }

    /// Writes whole items from some element on.
    fn paint(self, buffer: &mut [u8], element: usize, bytes: &[u8]) {
        let places = buffer[self.offset(element)..].chunks_mut(self.1);
        places.zip(bytes.chunks(self.0)).for_each(|(to, run)| to[..self.0].copy_from_slice(run));
    }
}

impl Values {
    /// For ranks whose chunks have so many `items`.
    fn new(comm: &Communicator, items: &[usize]) -> Self {
        let edge = |rank: usize| ITEM * items[..rank].iter().sum::<usize>();
        let (size, count) = (items.len(), edge(items.len()));
        let problem = problem(Type::F32, Op::Sum, comm.rule(), comm.grid().extents(), count);
        let sources = (0..size).flat_map(|rank| [Source::Rank(rank), Source::First(rank + 1)]);
        let values = |source| (source, problem.values(source, 0..count));
        Self {
            chunks: (0..size).map(|rank| edge(rank)..edge(rank + 1)).collect(),
            sources: sources.chain([Source::All]).map(values).collect(),
        }
    }

    fn of(&self, source: Source, elements: &Range<usize>) -> &[u8] {
        let (source, shift) = source.unshifted();
        let (_, bytes) = self.sources.iter().find(|(other, _)| *other == source).unwrap();
        &bytes[elements.start.wrapping_add_signed(shift) * ELEMENT..][..elements.len() * ELEMENT]
    }

    fn are_even(&self) -> bool {
        self.chunks.iter().all(|chunk| chunk.len() == self.chunks[0].len())
    }
}

impl Case {
    fn run(self, ranks: &mut [Communicator], values: &Values) {
        let mut parts = Vec::from_iter((0..ranks.len()).map(|rank| self.part(rank, values)));
        let requests = ranks.iter().zip(&mut parts).map(|(comm, part)| part.launch(comm));
        Request::wait_all(requests).unwrap();
        parts.into_iter().for_each(|part| part.judge(self));
    }

    fn part(self, rank: usize, values: &Values) -> Part {
        let Self { collective, root, .. } = self;
        let (chunks, own) = (&values.chunks, &values.chunks[rank]);
        let named = reference::Collective::named(&collective.to_string()).unwrap();
        let shape = Shape {
            collective: named,
            count: chunks[chunks.len() - 1].end,
            chunks,
            root,
            extents: &[],
        };
        let (read, written) = (shape.input(rank), shape.output(rank));
        let is_bystander = collective.has_root() && collective != Broadcast && rank != root;
        let in_place = self.in_place && !is_bystander;
        let [from, to] = if in_place { [self.strides[1]; 2] } else { self.strides };
        let overlap = match collective {
            _ if !in_place => Overlap::None,
            ReduceScatter if rank > 0 && !own.is_empty() => Overlap::Front,
            Scatter | ScatterUneven => Overlap::Unchanged,
            _ if collective.reduces() || to == DENSE => Overlap::None,
            _ => Overlap::InPlace,
        };

        // The element with which each side's buffer starts.
        let firsts = match in_place {
            false => [read.start, written.start],
            true => [0, if collective == ReduceScatter { written.start } else { 0 }],
        };
        let offsets = [from.offset(read.start - firsts[0]), to.offset(written.start - firsts[1])];
        let holes = |stride: Stride, len| vec![HOLE; stride.offset(len) + 1];
        let mut buffers = match in_place {
            false => vec![holes(from, read.len()), holes(to, written.len())],
            true => vec![holes(to, shape.count)],
        };
        from.paint(&mut buffers[0], read.start - firsts[0], values.of(Source::Rank(rank), &read));
        let mut expected = buffers.clone();
        for (part, source) in shape.written(rank) {
            to.paint(
                expected.last_mut().unwrap(),
                part.start - firsts[1],
                values.of(source, &part),
            );
        }

        let unit = if collective.reduces() { 1 } else { ELEMENT };
        let is_listed = match collective.is_uneven() {
            true => rank == root,
            false => collective.has_chunks() && !values.are_even(),
        };
        let count = match collective {
            AllToAllUneven => 0,
            _ => unit * if collective.has_chunks() { own.len() } else { shape.count },
        };
        let edge = |(peer, chunk): reference::Edge| Edge {
            peer,
            chunk: unit * chunk.start..unit * chunk.end,
        };
        let edges = shape
            .edges(rank)
            .map(|all| all.into_iter().filter(|_| collective.has_edges()).map(edge).collect());
        static SUM: std::sync::LazyLock<Reduction> =
            std::sync::LazyLock::new(|| Reduction::builtin(Type::F32, Op::Sum).unwrap());
        let reduction = Some(&*SUM).filter(|_| collective.reduces());
        let listed = chunks.iter().filter(|_| is_listed);
        let spoilt = own.start.max(own.len())..own.end;
        Part {
            args: Args { reduction, root, overlap, ..Args::new(collective, count) },
            chunks: listed.map(|chunk| unit * chunk.start..unit * chunk.end).collect(),
            edges,
            layouts: [from.layout(), to.layout()],
            spoilt: (to, if overlap == Overlap::Front { spoilt } else { 0..0 }),
            buffers,
            expected,
            offsets,
        }
    }
}

impl Part {
    fn with_arguments<T>(&mut self, call: impl FnOnce(&Args<'_>, [*mut u8; 2]) -> T) -> T {
        let layouts = self.layouts.each_ref().map(Option::as_ref);
        let starts = [0, self.buffers.len() - 1].map(|index| self.buffers[index].as_mut_ptr());
        let addresses = [0, 1].map(|side| starts[side].wrapping_add(self.offsets[side]));
        let edges = self.edges.each_ref().map(Vec::as_slice);
        call(&Args { chunks: &self.chunks, edges, layouts, ..self.args }, addresses)
    }

    /// It must stay where it is until the call has ended.
    fn launch(&mut self, comm: &Communicator) -> Request<()> {
        // SAFETY: the buffers hold all that the call touches, and the tests keep them until it ends.
        self.with_arguments(|args, addresses| unsafe { comm.launch(args, addresses) }).unwrap()
    }

    fn judge(mut self, case: Case) {
        let (stride, spoilt) = self.spoilt;
        for buffer in [&mut self.buffers[0], &mut self.expected[0]] {
            stride.paint(buffer, spoilt.start, &vec![0; spoilt.len() * ELEMENT]);
        }
        if self.buffers != self.expected {
            println!("{case:?}, with the count {} and {:?}", self.args.count, self.chunks);
        }
        self.buffers.iter().zip(&self.expected).for_each(|(got, bits)| assert_bits(got, bits));
    }
}

/// Every collective that these chunks allow: with holes on either side and on both, and in place.
fn cases(values: &Values, random: &mut Rng) -> Vec<Case> {
    let suits = |collective: &Collective| match collective {
        Barrier | NeighbourAllGather | NeighbourAllToAll => false,
        Gather | Scatter | AllToAll => values.are_even(),
        _ => true,
    };
    let mut cases = Vec::new();
    for collective in Collective::ALL.into_iter().filter(suits) {
        let [a, b] = [(); 2].map(|()| random.choice(STRIDED).unwrap());
        let apart = [[a, DENSE], [DENSE, b], [a, b]].map(|strides| (strides, false));
        for (strides, in_place) in apart.into_iter().chain([([a; 2], true), ([DENSE; 2], true)]) {
            let root = random.usize(..values.chunks.len());
            cases.push(Case { collective, root, strides, in_place });
        }
    }
    cases
}

#[test]
fn every_collective_takes_holes_on_either_side() {
    let random = &mut Rng::with_seed(0);
    for (medium, size) in MEDIA.into_iter().flat_map(|it| (1..=5).map(move |size| (it, size))) {
        let mut ranks = medium.ranks(size, &impatient());
        for (rule, most) in Rule::ALL.into_iter().flat_map(|it| [1, 40, 4000].map(|n| (it, n))) {
            ranks.iter_mut().for_each(|comm| comm.set_rule(rule));
            for items in [vec![most; size], (0..size).map(|_| random.usize(..=most)).collect()] {
                let values = Values::new(&ranks[0], &items);
                cases(&values, random).into_iter().for_each(|case| case.run(&mut ranks, &values));
            }
        }
    }
}

#[test]
fn a_vector_with_holes_may_span_several_windows() {
    let random = &mut Rng::with_seed(1);
    for size in 1..=5 {
        let mut ranks = MEDIA[size % 2].ranks(size, &impatient());
        let values = Values::new(&ranks[0], &vec![400_000 / size; size]);
        cases(&values, random).into_iter().for_each(|case| case.run(&mut ranks, &values));
    }
}

#[test]
fn slices_and_exact_sums_among_nodes_take_holes() {
    let (random, nodes) = (&mut Rng::with_seed(4), [0, 1, 0, 1, 0, 1, 2, 2, 2, 2]);
    let mut ranks = Network::new(1).on_nodes(&nodes).ranks(nodes.len(), &impatient());
    for (rule, most) in [(Rule::Ordered, 6000), (Rule::Exact, 6000), (Rule::Exact, 5)] {
        ranks.iter_mut().for_each(|comm| comm.set_rule(rule));
        let values = Values::new(&ranks[0], &nodes.map(|_| random.usize(most / 2..most)));
        cases(&values, random).into_iter().for_each(|case| case.run(&mut ranks, &values));
    }
}

#[test]
fn a_chunk_too_long_to_form_aside_still_moves_to_the_front() {
    let mut ranks = Medium::Threads.ranks(3, &impatient());
    let values = Values::new(&ranks[0], &[10, 750_000, 10]);
    for strides in [[DENSE; 2], [STRIDED[0]; 2]] {
        Case { collective: ReduceScatter, root: 0, strides, in_place: true }
            .run(&mut ranks, &values);
    }
}

#[test]
fn an_all_to_all_that_forwards_its_chunks_takes_holes() {
    for medium in MEDIA {
        let mut ranks = medium.ranks(11, &impatient());
        let values = Values::new(&ranks[0], &[2; 11]);
        let cases = cases(&values, &mut Rng::with_seed(3)).into_iter();
        cases
            .filter(|case| case.collective == AllToAll)
            .for_each(|case| case.run(&mut ranks, &values));
    }
}

#[test]
fn a_blocking_call_takes_holes() {
    let ranks = Medium::Threads.ranks(3, &impatient());
    let values = Values::new(&ranks[0], &[700; 3]);
    let cases = cases(&values, &mut Rng::with_seed(2));
    at_once(ranks, |comm| {
        for &case in &cases {
            let mut part = case.part(comm.rank(), &values);
            // SAFETY: the buffers hold all that the call touches.
            part.with_arguments(|args, addresses| unsafe { comm.execute(args, addresses) })
                .unwrap();
            part.judge(case);
        }
    });
}

#[test]
fn another_thread_may_finish_a_packed_call() {
    for medium in MEDIA {
        let mut ranks = medium.ranks(3, &impatient());
        let values = Values::new(&ranks[0], &[30_000; 3]);
        let strides = [STRIDED[0], STRIDED[1]];
        let case = Case { collective: AllReduce, root: 0, strides, in_place: false };
        let mut parts = [0, 1, 2].map(|rank| case.part(rank, &values));
        hand_over(ranks.iter_mut().zip(&mut parts), |(comm, part)| part.launch(comm));
        parts.into_iter().for_each(|part| part.judge(case));
    }
}
