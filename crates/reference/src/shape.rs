//! What each collective does with the ranks' vectors.
//!
//! Think of every rank as having a vector of the same length. It gives some of its elements and gets
//! some back, and an element that it gets depends only on the elements with the same index.

use std::ops::Range;

/// A collective, whether its chunks are even or not.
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
        };
        vec![(self.output(rank), source)]
    }
}
