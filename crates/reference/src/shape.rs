//! What each collective does with the ranks' vectors.
//!
//! Think of every rank as having a vector of the same length. It gives some of its elements and gets
//! some back. Except in an exchange, an element that it gets depends only on those with the same index.

use std::ops::Range;

/// A collective. A gather or scatter is the same whether its chunks are even or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "Shape defines them")]
pub enum Collective {
    AllReduce,
    ReduceScatter,
    AllGather,
    Reduce,
    Broadcast,
    Gather,
    Scatter,
    Scan,
    ExclusiveScan,
    Barrier,
    AllToAll,
    AllToAllUneven,
    NeighbourAllToAll,
    NeighbourAllGather,
}

/// One call, apart from its values.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a> {
    /// What is done.
    pub collective: Collective,
    /// The elements in the whole vector.
    pub count: usize,
    /// Each rank's chunk of it, whether or not the collective has a use for that.
    pub chunks: &'a [Range<usize>],
    /// The rank that has or gets everything, where there is one.
    pub root: usize,
    /// The processor grid, row-major. Neighbours lie along its axes, which are periodic.
    pub extents: &'a [usize],
}

/// Where elements of an output come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The input of this rank, unchanged.
    Rank(usize),
    /// The all-reduce.
    All,
    /// The pairwise tree over this many ranks from 0, whatever the grid, or their exact sum.
    First(usize),
    /// The input of this rank, so many elements further on.
    Shifted(usize, isize),
}

/// A peer, and the elements that go to it or come from it.
pub type Edge = (usize, Range<usize>);

impl Source {
    /// The same, as one that is not shifted, and how far it was.
    pub fn unshifted(self) -> (Self, isize) {
        if let Self::Shifted(rank, by) = self { (Self::Rank(rank), by) } else { (self, 0) }
    }
}

impl Collective {
    /// The collective that goes by this name in ringfold.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "all-reduce" => Self::AllReduce,
            "reduce-scatter" => Self::ReduceScatter,
            "all-gather" => Self::AllGather,
            "reduce" => Self::Reduce,
            "broadcast" => Self::Broadcast,
            "gather" | "gather-uneven" => Self::Gather,
            "scatter" | "scatter-uneven" => Self::Scatter,
            "scan" => Self::Scan,
            "exclusive-scan" => Self::ExclusiveScan,
            "barrier" => Self::Barrier,
            "all-to-all" => Self::AllToAll,
            "all-to-all-uneven" => Self::AllToAllUneven,
            "neighbour-all-to-all" => Self::NeighbourAllToAll,
            "neighbour-all-gather" => Self::NeighbourAllGather,
            _ => return None,
        })
    }
}

impl Shape<'_> {
    /// The elements that the input buffer of `rank` stands for.
    pub fn input(&self, rank: usize) -> Range<usize> {
        use Collective::*;
        match self.collective {
            AllGather | Gather => self.chunks[rank].clone(),
            Broadcast | Scatter if rank != self.root => 0..0,
            _ => 0..self.count,
        }
    }

    /// The elements that its output buffer stands for.
    pub fn output(&self, rank: usize) -> Range<usize> {
        use Collective::*;
        match self.collective {
            ReduceScatter | Scatter => self.chunks[rank].clone(),
            Reduce | Gather if rank != self.root => 0..0,
            _ => 0..self.count,
        }
    }

    /// The parts of that output which the call writes. All else stays as it was.
    pub fn written(&self, rank: usize) -> Vec<(Range<usize>, Source)> {
        use Collective::*;
        let source = match self.collective {
            AllReduce | ReduceScatter | Reduce => Source::All,
            Broadcast | Scatter => Source::Rank(self.root),
            Scan => Source::First(rank + 1),
            ExclusiveScan if rank > 0 => Source::First(rank),
            Gather if rank != self.root => return vec![],
            AllGather | Gather => {
                return self.chunks.iter().cloned().zip((0..).map(Source::Rank)).collect();
            }
            ExclusiveScan | Barrier => return vec![],
            AllToAll | AllToAllUneven | NeighbourAllGather | NeighbourAllToAll => {
                return self.exchanged(rank);
            }
        };
        vec![(self.output(rank), source)]
    }

    /// What a rank sends in an exchange, and what it receives. What one lists for another fills what that
    /// lists for it, in order.
    ///
    /// In an uneven all-to-all, two ranks trade the chunk of their sum. Among neighbours, the vector is
    /// cut into equal faces, the lower and the upper of each axis. What leaves by one enters by the opposite.
    /// An all-gather sends only the first face.
    pub fn edges(&self, rank: usize) -> [Vec<Edge>; 2] {
        let (ranks, faces) = (self.chunks.len(), 2 * self.extents.len());
        let with_all = |turn: usize| {
            (0..ranks).map(|peer| (peer, self.chunks[(peer + turn) % ranks].clone())).collect()
        };
        let face = |face: usize| {
            let (extent, len) = (self.extents[face / 2], self.count / faces);
            let stride: usize = self.extents[face / 2 + 1..].iter().product();
            let here = rank / stride % extent;
            let there = (here + [extent - 1, 1][face % 2]) % extent;
            (rank - here * stride + there * stride, face * len..(face + 1) * len)
        };
        [0, 1].map(|side| match self.collective {
            Collective::AllToAll => with_all(0),
            Collective::AllToAllUneven => with_all(rank),
            Collective::NeighbourAllGather if side == 0 => {
                (0..faces).map(|index| (face(index).0, face(0).1)).collect()
            }
            Collective::NeighbourAllGather | Collective::NeighbourAllToAll => {
                (0..faces).map(|index| face(index ^ side)).collect()
            }
            _ => Vec::new(),
        })
    }

    fn exchanged(&self, rank: usize) -> Vec<(Range<usize>, Source)> {
        let [_, received] = self.edges(rank);
        let part = |(index, (peer, to)): (usize, &Edge)| {
            let earlier = received[..index].iter().filter(|(other, _)| other == peer).count();
            let [sent, _] = self.edges(*peer);
            let (_, from) =
                sent.iter().filter(|edge| edge.0 == rank).nth(earlier).expect("it pairs");
            (to.clone(), Source::Shifted(*peer, from.start as isize - to.start as isize))
        };
        received.iter().enumerate().map(part).collect()
    }
}
