//! One call with hostile inputs, and one rank's judgement of its result.

use std::fmt;
use std::iter::repeat_with;
use std::ops::Range;

use anyhow::{Context, Result};
use fastrand::Rng;
use itertools::Itertools;
use reference::{Inputs, Problem, Source};
use ringfold::{Collective, Communicator};

use super::placement::Placement;
use super::verdict::Verdict;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::part::{Part, even_chunks, scaled, shape};

/// What an output holds before the call.
const UNWRITTEN: u8 = 0xa5;

pub struct Case {
    collective: Collective,
    kernel: Kernel,
    /// Elements in the whole vector.
    count: usize,
    chunks: Vec<Range<usize>>,
    root: usize,
    in_place: bool,
    blocking: bool,
    placement: Placement,
    seed: u64,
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
    /// A call on about `count` elements, with `rng` choosing all else.
    pub fn draw(
        collective: Collective,
        kernel: Kernel,
        count: usize,
        placement: Placement,
        ranks: usize,
        rng: &mut Rng,
    ) -> Self {
        let chunks = draw_chunks(collective, count, ranks, rng);
        Self {
            collective,
            kernel,
            count: chunks.iter().map(|chunk| chunk.end).fold(0, usize::max),
            chunks,
            root: rng.usize(..ranks),
            in_place: rng.bool() && !collective.has_neighbours(),
            blocking: rng.bool(),
            placement,
            seed: rng.u64(..),
        }
    }

    /// Makes the call, and judges the whole buffer that holds its output.
    pub fn run(&self, group: &mut Group, gpu: Option<&Gpu>) -> Result<Verdict> {
        let Self { collective, kernel, count, seed, .. } = *self;
        let (rank, bytes) = (group.rank, kernel.element.bytes());
        let rule = group.communicator.rule().to_string();
        let problem = Problem {
            reduction: kernel.reference,
            rule: reference::Rule::named(&rule).context("the reference lacks this rule")?,
            extents: &group.extents,
            count,
            inputs: Inputs::Hostile,
            seed: seed ^ (group.leader as u64).reverse_bits(),
        };
        let shape = shape(collective, count, &self.chunks, self.root, &group.extents);
        let part = Part::new(collective, kernel, shape, rank);
        let input = problem.values(Source::Rank(rank), shape.input(rank));
        let held = if self.in_place { 0..count } else { shape.output(rank) };
        let mut expected = vec![UNWRITTEN; held.len() * bytes];
        if self.in_place {
            expected[part.input.clone()].copy_from_slice(&input);
        }
        let output = self.call(group.communicator, gpu, &part, input, expected.clone())?;

        // The reference is serial and slow, so each rank judges one share of an all-reduce against
        // it, and a digest shows whether all ranks hold the same bits.
        if collective == Collective::AllReduce {
            let share = count * rank / group.size()..count * (rank + 1) / group.size();
            let (first, expected) = (share.start, problem.result(share));
            let verdict = Verdict::compare(&output[first * bytes..], &expected, first, bytes);
            return Ok(verdict.shared_with(group.leader, &output));
        }
        for (elements, source) in shape.written(rank) {
            let place = scaled(&(elements.start - held.start..elements.end - held.start), bytes);
            expected[place].copy_from_slice(&problem.values(source, elements));
        }
        Ok(Verdict::compare(&output, &expected, held.start, bytes))
    }

    /// Calls the engine, and returns what has become of `output`.
    fn call(
        &self,
        communicator: &mut Communicator,
        gpu: Option<&Gpu>,
        part: &Part,
        input: Vec<u8>,
        output: Vec<u8>,
    ) -> Result<Vec<u8>> {
        let mut rng = Rng::with_seed(self.seed ^ (communicator.rank() as u64) << 20);
        let mut place = |bytes| self.placement.place(gpu, &mut rng, bytes);
        let input = (!self.in_place).then(|| place(input)).transpose()?;
        let mut output = place(output)?;
        let to = output.as_mut_ptr();
        let call = match &input {
            Some(input) => part.call(input.as_ptr(), to),
            None => part.call_within(to, to),
        };
        // SAFETY: the buffers have the lengths that the shape gives them, and outlive the call.
        unsafe {
            match self.blocking {
                true => communicator.run_raw(&call),
                false => communicator.start_raw(&call)?.wait(),
            }
        }?;
        output.into_vec()
    }
}

/// Cuts about `count` elements in any way that the collective allows. Uneven cuts leave about one
/// rank in four with nothing.
fn draw_chunks(
    collective: Collective,
    count: usize,
    ranks: usize,
    rng: &mut Rng,
) -> Vec<Range<usize>> {
    let (even, scattered) = match collective {
        Collective::Gather | Collective::Scatter | Collective::AllToAll => (true, false),
        Collective::ReduceScatter => (rng.u8(..3) == 0, false),
        Collective::AllGather => (rng.u8(..3) == 0, rng.bool()),
        _ => (false, (collective.is_uneven() || collective.has_edges()) && rng.bool()),
    };
    let mut chunks = even_chunks(count.div_ceil(ranks), ranks);
    if !even {
        let mut cut = 0;
        let cuts = repeat_with(|| {
            cut = if rng.u8(..4) == 0 { cut } else { rng.usize(..=count) };
            cut
        });
        let bounds = cuts.take(ranks - 1).chain([0, count]).sorted();
        chunks = bounds.tuple_windows().map(|(start, end)| start..end).collect();
    }
    if scattered {
        let mut gaps = 0;
        for chunk in &mut chunks {
            gaps += rng.usize(..4);
            *chunk = chunk.start + gaps..chunk.end + gaps;
        }
        rng.shuffle(&mut chunks);
    }
    chunks
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { collective, kernel, count, chunks, root, placement, .. } = self;
        let details = [
            (collective.reduces(), format!(" by {}", kernel.op)),
            (collective.has_chunks() || collective.has_edges(), format!(" cut as {chunks:?}")),
            (collective.has_root(), format!(" with root {root}")),
            (self.in_place, " in place".into()),
            (!self.blocking, " through a request".into()),
        ];
        let details = details.iter().filter(|(applies, _)| *applies).map(|(_, words)| words);
        write!(f, "{collective} of {count} {}{}{placement}", kernel.element, details.format(""))
    }
}
