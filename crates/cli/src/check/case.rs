//! One call with hostile inputs, and one rank's judgement of its result.

use std::fmt;
use std::iter::repeat_with;

use anyhow::{Context, Result};
use itertools::Itertools;
use reference::{Inputs, Problem};
use ringfold::{Communicator, Complex, Element, Located, Type};

use super::verdict::Verdict;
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
    pub fn run(&self, group: &mut Group) -> Result<Verdict> {
        let Self { collective, kernel, count, seed } = *self;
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
        let communicator = &mut *group.communicator;
        Ok(match collective {
            Collective::AllReduce | Collective::AllReduceInPlace => {
                let input = problem.input(rank);
                let (input, mut output) = match collective {
                    Collective::AllReduceInPlace => (None, input),
                    _ => (Some(input), vec![UNWRITTEN; count * bytes]),
                };
                communicator.all_reduce_bytes(input.as_deref(), &mut output, kernel.reduction())?;
                let share = count * rank / size..count * (rank + 1) / size;
                let (first, expected) = (share.start, problem.result(share));
                Verdict::compare(&output[first * bytes..], &expected, first, bytes)
                    .shared_with(group.leader, &output)
            }
            Collective::ReduceScatter => {
                let first: usize = counts[..rank].iter().sum();
                let output =
                    self.typed(communicator, &problem.input(rank), counts[rank], &counts)?;
                Verdict::compare(
                    &output,
                    &problem.result(first..first + counts[rank]),
                    first,
                    bytes,
                )
            }
            Collective::AllGather => {
                let part = |rank: usize| Problem { count: counts[rank], ..problem }.input(rank);
                let output = self.typed(communicator, &part(rank), count, &counts)?;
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

    /// Makes a call that the engine offers only on typed slices, and returns its `count` elements.
    fn typed(
        &self,
        communicator: &mut Communicator,
        input: &[u8],
        count: usize,
        counts: &[usize],
    ) -> Result<Vec<u8>> {
        let call = match self.kernel.element {
            Type::I8 => Self::call::<i8>,
            Type::I16 => Self::call::<i16>,
            Type::I32 => Self::call::<i32>,
            Type::I64 => Self::call::<i64>,
            Type::U8 => Self::call::<u8>,
            Type::U16 => Self::call::<u16>,
            Type::U32 => Self::call::<u32>,
            Type::U64 => Self::call::<u64>,
            Type::F32 => Self::call::<f32>,
            Type::F64 => Self::call::<f64>,
            Type::C32 => Self::call::<Complex<f32>>,
            Type::C64 => Self::call::<Complex<f64>>,
            Type::F32I32 => Self::call::<Located<f32, i32>>,
            Type::F64I32 => Self::call::<Located<f64, i32>>,
            Type::I16I32 => Self::call::<Located<i16, i32>>,
            Type::I32I32 => Self::call::<Located<i32, i32>>,
            Type::I64I32 => Self::call::<Located<i64, i32>>,
            Type::F32F32 => Self::call::<Located<f32, f32>>,
            Type::F64F64 => Self::call::<Located<f64, f64>>,
        };
        let mut output = vec![UNWRITTEN; count * self.kernel.element.bytes()];
        call(self, communicator, input, &mut output, counts)?;
        Ok(output)
    }

    fn call<T: Element>(
        &self,
        communicator: &mut Communicator,
        input: &[u8],
        output: &mut [u8],
        counts: &[usize],
    ) -> Result<()> {
        let input: Vec<T> = bytemuck::pod_collect_to_vec(input);
        let mut typed: Vec<T> = bytemuck::pod_collect_to_vec(output);
        match self.collective {
            Collective::AllGather => communicator.all_gather(&input, &mut typed, counts)?,
            _ => communicator.reduce_scatter(&input, &mut typed, counts, self.kernel.op)?,
        }
        output.copy_from_slice(bytemuck::cast_slice(&typed));
        Ok(())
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
        let Self { collective, kernel, count, .. } = self;
        write!(f, "{collective} of {count} {}", kernel.element)?;
        if collective.reduces() { write!(f, " by {}", kernel.op) } else { Ok(()) }
    }
}
