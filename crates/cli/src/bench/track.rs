//! The buffers of a race: what goes into them, and what must come out.

use std::ops::Range;

use anyhow::Result;
use reference::{Inputs, Problem, Shape, Source};

use super::Event;
use crate::buffer::{Buffer, Kind};
use crate::gpu::Gpu;
use crate::part::{Part, scaled};

/// Inputs repeat after this many elements: a prime, so that a misplaced segment shows.
const PERIOD: usize = 1021;

/// Whole vectors, of values whose result is the same in any order of operations.
pub struct Track {
    /// `None` for calls in place.
    pub input: Option<Buffer>,
    pub output: Buffer,
    /// Where an output on a GPU is copied to be checked.
    mirror: Option<Buffer>,
    event: Event,
    rank: usize,
    /// Two periods of this rank's input, so that a whole period can start anywhere.
    pattern: Vec<u8>,
    /// The element of the period with which a vector starts.
    phase: usize,
}

impl Track {
    pub fn new(event: Event, rank: usize, gpu: Option<&Gpu>) -> Result<Self> {
        let len = event.bytes();
        Ok(Self {
            input: (!event.in_place).then(|| Buffer::new(gpu, len)).transpose()?,
            output: Buffer::new(gpu, len)?,
            mirror: gpu.map(|gpu| gpu.buffer(Kind::Pinned, len)).transpose()?,
            event,
            rank,
            pattern: two_periods(event, Source::Rank(rank)),
            phase: 0,
        })
    }

    /// Changes all later inputs, so that a stale result shows.
    pub fn shift(&mut self) {
        self.phase += 1;
    }

    /// Writes the input for a call.
    pub fn rewrite(&mut self, part: &Part) -> Result<()> {
        let period = &self.pattern[self.period(part.input.start)];
        self.input.as_mut().unwrap_or(&mut self.output).tile(part.input.clone(), period)
    }

    /// The wrong elements after a call that has left its output from the byte `start` on.
    pub fn count_wrong(&mut self, shape: Shape, part: &Part, start: usize) -> Result<u64> {
        if let Some(mirror) = &mut self.mirror {
            mirror.copy_from(&self.output, start..start + part.output.len(), start)?;
        }
        let output = &self.mirror.as_ref().unwrap_or(&self.output).on_host()[start..];
        let bytes = self.event.kernel.element.bytes();
        let mut wrong = 0;
        for (elements, source) in shape.written(self.rank) {
            let span = scaled(&elements, bytes);
            let (source, shift) = source.unshifted();
            let origin = elements.start.wrapping_add_signed(shift) * bytes;
            let period = &two_periods(self.event, source)[self.period(origin)];
            let pieces =
                output[span.start - part.output.start..][..span.len()].chunks(period.len());
            let spoilt = pieces.filter(|piece| !period.starts_with(piece));
            let pairs = spoilt.flat_map(|piece| piece.chunks(bytes).zip(period.chunks(bytes)));
            wrong += pairs.filter(|(got, expected)| got != expected).count() as u64;
        }
        Ok(wrong)
    }

    /// Where, in two periods, one lies that starts at this byte of the vector.
    fn period(&self, byte: usize) -> Range<usize> {
        let bytes = self.event.kernel.element.bytes();
        let first = (byte / bytes + self.phase) % PERIOD;
        scaled(&(first..first + PERIOD), bytes)
    }
}

fn two_periods(event: Event, source: Source) -> Vec<u8> {
    let problem = Problem {
        reduction: event.kernel.reference,
        rule: reference::Rule::Ordered,
        extents: &[event.grid.ranks()],
        count: PERIOD,
        inputs: Inputs::Tame,
        seed: 0,
    };
    problem.values(source, 0..PERIOD).repeat(2)
}

#[cfg(test)]
mod tests {
    use ringfold::{Collective, Grid, Op, Type};

    use super::*;
    use crate::kernel::Kernel;
    use crate::part::{even_chunks, shape};

    #[test]
    fn wrong_elements_are_counted() {
        let (collective, kernel) = (Collective::Scan, Kernel::new(Type::U16, Op::Sum).unwrap());
        let grid = Box::leak(Box::new(Grid::for_ranks(1)));
        let event = Event { collective, kernel, count: 3000, grid, in_place: true };
        let chunks = even_chunks(3000, 1);
        let shape = shape(collective, 3000, &chunks, 0, &[]);
        let part = &Part::new(collective, kernel, shape, 0);
        let mut track = Track::new(event, 0, None).unwrap();
        track.rewrite(part).unwrap();
        assert_eq!(track.count_wrong(shape, part, 0).unwrap(), 0);
        [0, 1, 5999].into_iter().for_each(|at| track.output.tile(at..at + 1, &[0x80]).unwrap());
        assert_eq!(track.count_wrong(shape, part, 0).unwrap(), 2);
        track.shift();
        assert!(track.count_wrong(shape, part, 0).unwrap() > 2500);
    }
}
