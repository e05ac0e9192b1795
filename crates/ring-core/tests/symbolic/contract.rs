//! What each rank gives a collective and must get from it. It shares no code with the schedules.

use std::ops::Range;

use ring_core::Collective::*;
use ring_core::{Edge, Rank, Rule};

use crate::case::Case;
use crate::symbol::{Symbol, Tree};
use crate::tape::{Run, Tape};

/// A buffer's contents, from the address 0 on.
pub struct Contents {
    pub tape: Tape,
    /// The bytes that are not gaps, in order.
    pub parts: Vec<Range<usize>>,
}

pub struct Contract<'a> {
    case: &'a Case,
    /// The all-reduce, or every rank's chunk: what is not worth working out for each rank.
    whole: Tape,
}

impl<'a> Contract<'a> {
    pub fn new(case: &'a Case) -> Self {
        let mut whole = Tape::default();
        if matches!(case.collective, AllReduce | Reduce | ReduceScatter) {
            for (elements, tree) in sums(case) {
                let bytes = case.bytes(elements);
                let run = Run { symbol: Symbol::sum(tree), origin: bytes.start, len: bytes.len() };
                whole.put(bytes.start, run);
            }
        } else if matches!(case.collective, AllGather | Gather | GatherUneven) {
            for rank in 0..case.ranks() {
                let bytes = case.bytes(case.chunk(rank));
                let run = Run { symbol: Symbol::input(rank), origin: 0, len: bytes.len() };
                whole.put(bytes.start, run);
            }
        }
        Self { case, whole }
    }

    pub fn input(&self, rank: Rank) -> Tape {
        let case = self.case;
        let parts = match case.collective {
            Broadcast | Scatter | ScatterUneven if rank != case.root => vec![],
            Scatter | ScatterUneven => self.chunks(),
            ReduceScatter | AllToAll => vec![case.bytes(0..case.total())],
            AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
                filled(&case.edges[rank][0]).map(|edge| edge.chunk.clone()).collect()
            }
            _ => vec![case.bytes(0..case.count_of(rank))],
        };
        let (mut tape, symbol) = (Tape::default(), Symbol::input(rank));
        for part in parts {
            tape.put(part.start, Run { symbol, origin: part.start, len: part.len() });
        }
        tape
    }

    pub fn output(&self, rank: Rank) -> Contents {
        let case = self.case;
        let len = case.count_of(rank) * case.element_bytes;
        let own = |tape| Contents { tape, parts: std::iter::once(0..len).collect() };
        let uniform = |symbol, origin| {
            let mut tape = Tape::default();
            tape.put(0, Run { symbol, origin, len });
            own(tape)
        };
        let prefix = |ranks| uniform(Symbol::sum(scan(case, &leaves(ranks))), 0);
        let nothing = Contents { tape: Tape::default(), parts: vec![] };
        match case.collective {
            Barrier => nothing,
            Reduce | Gather | GatherUneven if rank != case.root => nothing,
            ExclusiveScan if rank == 0 => nothing,
            AllReduce | Reduce => own(self.whole.clone()),
            ReduceScatter => own(self.whole.read(case.bytes(case.chunk(rank)))),
            AllGather | Gather | GatherUneven => {
                Contents { tape: self.whole.clone(), parts: self.chunks() }
            }
            Broadcast => uniform(Symbol::input(case.root), 0),
            Scatter | ScatterUneven => {
                uniform(Symbol::input(case.root), case.bytes(case.chunk(rank)).start)
            }
            Scan => prefix(rank + 1),
            ExclusiveScan => prefix(rank),
            AllToAll => pieced(
                (0..case.ranks()).map(|peer| (peer, case.chunk(rank).start, case.chunk(peer))),
            ),
            AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
                let sent =
                    |peer: Rank| filled(&case.edges[peer][0]).filter(move |edge| edge.peer == rank);
                let mut senders = Vec::from_iter((0..case.ranks()).map(sent));
                let piece = |Edge { peer, chunk }: &Edge| {
                    (*peer, senders[*peer].next().unwrap().chunk.start, chunk.clone())
                };
                pieced(filled(&case.edges[rank][1]).map(piece))
            }
        }
    }

    /// The bytes that are in some rank's chunk.
    fn chunks(&self) -> Vec<Range<usize>> {
        self.case.covered().into_iter().map(|elements| self.case.bytes(elements)).collect()
    }
}

fn filled(edges: &[Edge]) -> impl Iterator<Item = &Edge> {
    edges.iter().filter(|edge| !edge.chunk.is_empty())
}

/// An output of pieces of inputs: each with its rank, its start in that input, and its place.
fn pieced(pieces: impl Iterator<Item = (Rank, usize, Range<usize>)>) -> Contents {
    let mut all = Contents { tape: Tape::default(), parts: vec![] };
    for (rank, origin, place) in pieces {
        all.tape.put(place.start, Run { symbol: Symbol::input(rank), origin, len: place.len() });
        all.parts.push(place);
    }
    all.parts.sort_by_key(|part| part.start);
    all
}

fn leaves(ranks: usize) -> Vec<Tree> {
    (0..ranks).map(Tree::leaf).collect()
}

/// The tree of each run of elements in the sum over a row-major grid.
fn sums(case: &Case) -> Vec<(Range<usize>, Tree)> {
    let (all, terms) = (0..case.total(), leaves(case.ranks()));
    match case.rule {
        _ if case.commutes => vec![(all, Tree::true_sum(&terms))],
        Rule::Ordered => vec![(all, ordered(&case.grid, terms))],
        Rule::Relay => relay(&case.grid, &terms, all),
        Rule::Exact => vec![(all, Tree::rounded_sum(&terms))],
    }
}

fn scan(case: &Case, terms: &[Tree]) -> Tree {
    match case.rule {
        _ if case.commutes => Tree::true_sum(terms),
        Rule::Exact => Tree::rounded_sum(terms),
        _ => pairwise(terms),
    }
}

/// Pairwise along each dimension, last first.
fn ordered(grid: &[usize], terms: Vec<Tree>) -> Tree {
    grid.iter().rfold(terms, |terms, &extent| terms.chunks(extent).map(pairwise).collect())[0]
}

/// Split at the largest power of two below the length.
fn pairwise(terms: &[Tree]) -> Tree {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(1 << (terms.len() - 1).ilog2());
    pairwise(left).add(pairwise(right), Rule::Ordered)
}

/// The last ring cuts the elements into chunks, and adds chunk j up from coordinate j onwards. The
/// other dimensions then work within that chunk.
fn relay(grid: &[usize], terms: &[Tree], elements: Range<usize>) -> Vec<(Range<usize>, Tree)> {
    let Some((&extent, others)) = grid.split_last() else { return vec![(elements, terms[0])] };
    let length = elements.len().div_ceil(extent).max(1);
    let chunk_sums = |(chunk, start): (usize, usize)| {
        let round = |ring: &[Tree]| {
            let add = |total, step: usize| ring[(chunk + step) % extent].add(total, Rule::Relay);
            (1..extent).fold(ring[chunk], add)
        };
        let totals: Vec<_> = terms.chunks(extent).map(round).collect();
        relay(others, &totals, start..elements.end.min(start + length))
    };
    elements.clone().step_by(length).enumerate().flat_map(chunk_sums).collect()
}
