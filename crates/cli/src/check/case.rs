//! One call with hostile inputs, and one rank's judgement of its result.

use std::fmt;
use std::iter::repeat_with;

use anyhow::{Context, Result};
use itertools::Itertools;
use reference::{Inputs, Problem};
use ringfold::Communicator;

use super::placement::Placement;
use super::verdict::Verdict;
use crate::buffer::Buffer;
use crate::gpu::Gpu;
use crate::options::Kernel;

/// What an output holds before the call.
const UNWRITTEN: u8 = 0xa5;

#[derive(Clone, Copy)]
pub enum Collective {
    AllReduce,
    AllReduceInPlace,
    ReduceScatter,
    AllGather,
}

pub struct Case {
    pub collective: Collective,
    pub kernel: Kernel,
    /// Elements in the whole vector.
    pub count: usize,
    pub placement: Placement,
    pub seed: u64,
}

/// The ranks that share a call. Its shape is worked out here, not taken on the engine's word.
pub struct Group<'a> {
    communicator: &'a mut Communicator,
    /// The axes of the whole grid that it spans, unless it is the whole grid.
    pub axes: Option<&'a [usize]>,
    extents: Vec<usize>,
    rank: usize,
    /// The rank in the whole grid of its first member.
    leader: usize,
}

impl Collective {
    pub const ALL: [Self; 4] =
        [Self::AllReduce, Self::AllReduceInPlace, Self::ReduceScatter, Self::AllGather];

    pub fn reduces(self) -> bool {
        !matches!(self, Self::AllGather)
    }
}

impl<'a> Group<'a> {
    pub fn whole(communicator: &'a mut Communicator) -> Self {
        let (extents, rank) = (communicator.grid().extents().to_vec(), communicator.rank());
        Self { communicator, axes: None, extents, rank, leader: 0 }
    }

    pub fn along(whole: &Communicator, axes: &'a [usize], part: &'a mut Communicator) -> Self {
        let grid = whole.grid();
        let (mut extents, mut rank, mut leader) = (Vec::new(), 0, 0);
        let place = grid.extents().iter().zip(grid.coordinates(whole.rank()));
        for (axis, (&extent, coordinate)) in place.enumerate() {
            leader *= extent;
            if axes.contains(&axis) {
                extents.push(extent);
                rank = rank * extent + coordinate;
            } else {
                leader += coordinate;
            }
        }
        Self { communicator: part, axes: Some(axes), extents, rank, leader }
    }

    pub fn size(&self) -> usize {
        self.extents.iter().product()
    }
}

impl Case {
    /// Makes the call. The reference is serial and slow, so each rank judges one share of an
    /// all-reduce against it, and a digest shows whether all ranks hold the same bits.
    pub fn run(&self, group: &mut Group, gpu: Option<&Gpu>) -> Result<Verdict> {
        let Self { collective, kernel, count, seed, .. } = *self;
        let (rank, size, bytes) = (group.rank, group.size(), kernel.element.bytes());
        let rule = group.communicator.rule().to_string();
        let problem = Problem {
            reduction: kernel.reference,
            rule: reference::Rule::named(&rule).context("the reference lacks this rule")?,
            extents: &group.extents,
            count,
            inputs: Inputs::Hostile,
            seed: seed ^ (group.leader as u64).reverse_bits(),
        };
        let counts = self.uneven_counts(size);
        let mut call = |input, len| self.call(group.communicator, gpu, input, len, &counts);
        Ok(match collective {
            Collective::AllReduce | Collective::AllReduceInPlace => {
                let output = call(problem.input(rank), count)?;
                let share = count * rank / size..count * (rank + 1) / size;
                let (first, expected) = (share.start, problem.result(share));
                Verdict::compare(&output[first * bytes..], &expected, first, bytes)
                    .shared_with(group.leader, &output)
            }
            Collective::ReduceScatter => {
                let first: usize = counts[..rank].iter().sum();
                let output = call(problem.input(rank), counts[rank])?;
                Verdict::compare(
                    &output,
                    &problem.result(first..first + counts[rank]),
                    first,
                    bytes,
                )
            }
            Collective::AllGather => {
                let part = |rank: usize| Problem { count: counts[rank], ..problem }.input(rank);
                let output = call(part(rank), count)?;
                Verdict::compare(&output, &(0..size).map(part).concat(), 0, bytes)
            }
        })
    }

    /// Cuts the vector at random places, and leaves about one rank in four with nothing.
    fn uneven_counts(&self, ranks: usize) -> Vec<usize> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut cut = 0;
        let cuts = repeat_with(|| {
            cut = if rng.u8(..4) == 0 { cut } else { rng.usize(..=self.count) };
            cut
        });
        let bounds = cuts.take(ranks - 1).chain([0, self.count]).sorted();
        bounds.tuple_windows().map(|(start, end)| end - start).collect()
    }

    /// Calls the engine, and returns the `len` elements of its output.
    fn call(
        &self,
        communicator: &mut Communicator,
        gpu: Option<&Gpu>,
        input: Vec<u8>,
        len: usize,
        counts: &[usize],
    ) -> Result<Vec<u8>> {
        let (reduction, bytes) = (self.kernel.reduction(), self.kernel.element.bytes());
        let mut rng = fastrand::Rng::with_seed(self.seed ^ (communicator.rank() as u64) << 20);
        let mut place = |bytes| self.placement.place(gpu, &mut rng, bytes);
        let (input, mut output) = match self.collective {
            Collective::AllReduceInPlace => (None, place(input)?),
            _ => (Some(place(input)?), place(vec![UNWRITTEN; len * bytes])?),
        };
        let to = output.as_mut_ptr();
        let from = input.as_ref().map_or(to.cast_const(), Buffer::as_ptr);
        let counts: Vec<_> = counts.iter().map(|count| count * bytes).collect();
        let (all, own) =
            (counts.iter().sum(), counts.get(communicator.rank()).copied().unwrap_or(0));
        // SAFETY: `run` gives the buffers the lengths that the collective calls for.
        unsafe {
            match self.collective {
                Collective::AllReduce | Collective::AllReduceInPlace => communicator.all_reduce(
                    ringfold::Input::from_raw_parts(from, len * bytes),
                    ringfold::Output::from_raw_parts(to, len * bytes),
                    reduction,
                ),
                Collective::ReduceScatter => communicator.reduce_scatter(
                    ringfold::Input::from_raw_parts(from, all),
                    ringfold::Output::from_raw_parts(to, own),
                    &counts,
                    reduction,
                ),
                Collective::AllGather => communicator.all_gather(
                    ringfold::Input::from_raw_parts(from, own),
                    ringfold::Output::from_raw_parts(to, all),
                    &counts,
                ),
            }
        }?;
        output.into_vec()
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::AllReduce => "all-reduce",
            Self::AllReduceInPlace => "all-reduce in place",
            Self::ReduceScatter => "reduce-scatter",
            Self::AllGather => "all-gather",
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { collective, kernel, count, placement, .. } = self;
        write!(f, "{collective} of {count} {}", kernel.element)?;
        if collective.reduces() {
            write!(f, " by {}", kernel.op)?;
        }
        placement.fmt(f)
    }
}
