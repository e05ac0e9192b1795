//! Times the contenders fairly, and counts their wrong results.
//!
//! They take turns within each round, so that drift in the machine hits all alike. The input is
//! rewritten before every call, as a simulation's is. A round costs what its slowest rank took.

use std::time::Instant;

use anyhow::Result;
use reference::{Inputs, Problem};

use super::contender::{Call, Contender, GridScheme, HostCopy};
use crate::buffer::{Buffer, Kind};
use crate::gpu::Gpu;
use crate::job::{Link, Team};
use crate::options::Kernel;

/// Inputs repeat after this many elements: a prime, so that a misplaced segment shows.
const PERIOD: usize = 1021;

/// Shorter calls on the host are too quick for a barrier and a clock, so a round is a batch of them,
/// and includes the rewriting between them.
const BATCH_BELOW_BYTES: usize = 32 << 10;
const BATCH_SECONDS: f64 = 1e-3;
const MAX_BATCH: usize = 200;

/// How one contender did at one size.
pub struct Timing {
    pub contender: &'static str,
    /// The median time of a call.
    pub seconds: f64,
    /// Wrong elements, over all ranks and rounds.
    pub wrong: u64,
}

/// One rank's side of the measurements.
pub struct Stopwatch<'a> {
    team: &'a dyn Team,
    ranks: usize,
    gpu: Option<Gpu>,
    contenders: Vec<Box<dyn Contender + 'a>>,
    rounds: u32,
    warmups: u32,
}

/// Inputs whose result is the same in any order of operations, and that result.
pub struct Pattern {
    kernel: Kernel,
    /// Two periods of each, so that a whole period can start anywhere.
    input: Vec<u8>,
    result: Vec<u8>,
}

/// The buffers for calls of one size.
struct Track<'a> {
    pattern: &'a Pattern,
    /// `None` for calls in place.
    input: Option<Buffer>,
    output: Buffer,
    /// Where an output on a GPU is copied to be checked.
    mirror: Option<Buffer>,
    /// The element where the pattern starts. It moves on each round, so that a stale result shows.
    phase: usize,
}

/// A contender's record so far.
struct Lane<'a> {
    contender: &'static str,
    call: Call<'a>,
    batch: usize,
    seconds: Vec<f64>,
    wrong: u64,
}

impl<'a> Stopwatch<'a> {
    pub fn new(team: &'a dyn Team, link: Link<'a>, rounds: u32, warmups: u32) -> Result<Self> {
        let Link { communicator, gpu, .. } = link;
        let (ranks, grid) = (communicator.size(), GridScheme::new(communicator, gpu.clone())?);
        let mut contenders: Vec<Box<dyn Contender>> = vec![Box::new(communicator), Box::new(grid)];
        if let Some(world) = team.world() {
            contenders.push(match gpu.clone() {
                Some(gpu) => Box::new(HostCopy { world, gpu }),
                None => Box::new(world),
            });
        }
        Ok(Self { team, ranks, gpu, contenders, rounds, warmups })
    }

    pub fn pattern(&self, kernel: Kernel) -> Pattern {
        let problem = Problem {
            reduction: kernel.reference,
            rule: reference::Rule::Ordered,
            extents: &[self.ranks],
            count: PERIOD,
            inputs: Inputs::Tame,
            seed: 0,
        };
        let (input, result) = (problem.input(self.team.rank()), problem.result(0..PERIOD));
        Pattern { kernel, input: input.repeat(2), result: result.repeat(2) }
    }

    /// Times every contender that can make this call.
    pub fn race(&mut self, pattern: &Pattern, count: usize, in_place: bool) -> Result<Vec<Timing>> {
        let mut track = Track::new(pattern, self.gpu.as_ref(), count, in_place)?;
        let mut lanes = Vec::new();
        for contender in &mut self.contenders {
            let name = contender.name();
            if let Some(call) = contender.prepare(pattern.kernel, count)? {
                lanes.push(Lane { contender: name, call, batch: 1, seconds: vec![], wrong: 0 });
            }
        }
        for _ in 0..self.warmups + self.rounds {
            for lane in &mut lanes {
                lane.run_round(self.team, &mut track)?;
            }
        }
        let timing = |mut lane: Lane| {
            let timed = &mut lane.seconds[self.warmups as usize..];
            timed.sort_by(f64::total_cmp);
            let seconds = timed[(timed.len() - 1) / 2].midpoint(timed[timed.len() / 2]);
            let wrong = self.team.gather(&[lane.wrong])?.iter().sum();
            Ok(Timing { contender: lane.contender, seconds, wrong })
        };
        lanes.into_iter().map(timing).collect()
    }
}

impl Lane<'_> {
    fn run_round(&mut self, team: &dyn Team, track: &mut Track) -> Result<()> {
        track.phase = (track.phase + 1) % PERIOD;
        track.rewrite()?;
        team.barrier()?;
        let start = Instant::now();
        for call in 0..self.batch {
            if call > 0 {
                track.rewrite()?;
            }
            (self.call)(track.input.as_ref(), &mut track.output)?;
        }
        let own = start.elapsed().as_secs_f64() / self.batch as f64;

        let slowest = team.gather(&[own])?.into_iter().fold(0.0, f64::max);
        self.seconds.push(slowest);
        self.wrong += track.count_wrong()?;
        if track.mirror.is_none() && track.output.len() < BATCH_BELOW_BYTES {
            self.batch = ((BATCH_SECONDS / slowest) as usize).clamp(1, MAX_BATCH);
        }
        Ok(())
    }
}

impl<'a> Track<'a> {
    fn new(pattern: &'a Pattern, gpu: Option<&Gpu>, count: usize, in_place: bool) -> Result<Self> {
        let len = count * pattern.kernel.element.bytes();
        let input = (!in_place).then(|| Buffer::new(gpu, len)).transpose()?;
        let mirror = gpu.map(|gpu| gpu.buffer(Kind::Pinned, len)).transpose()?;
        Ok(Self { pattern, input, output: Buffer::new(gpu, len)?, mirror, phase: 0 })
    }

    fn period<'p>(&self, two_periods: &'p [u8]) -> &'p [u8] {
        let bytes = self.pattern.kernel.element.bytes();
        &two_periods[self.phase * bytes..][..PERIOD * bytes]
    }

    fn rewrite(&mut self) -> Result<()> {
        let period = self.period(&self.pattern.input);
        self.input.as_mut().unwrap_or(&mut self.output).tile(0, period)
    }

    fn count_wrong(&mut self) -> Result<u64> {
        if let Some(mirror) = &mut self.mirror {
            mirror.copy_from(&self.output, self.output.len())?;
        }
        let output = self.mirror.as_ref().unwrap_or(&self.output);
        let period = self.period(&self.pattern.result);
        let elements = |bytes| <[u8]>::chunks(bytes, self.pattern.kernel.element.bytes());
        let spoilt =
            output.on_host().chunks(period.len()).filter(|piece| !period.starts_with(piece));
        let pairs = spoilt.flat_map(|piece| elements(piece).zip(elements(period)));
        Ok(pairs.filter(|(got, expected)| got != expected).count() as u64)
    }
}

#[cfg(test)]
mod tests {
    use ringfold::{Op, Type};

    use super::*;

    #[test]
    fn wrong_elements_are_counted() {
        let kernel = Kernel::new(Type::U16, Op::Sum).unwrap();
        let periods: Vec<u8> = (0..PERIOD as u16).flat_map(u16::to_ne_bytes).collect();
        let pattern = &Pattern { kernel, input: periods.repeat(2), result: periods.repeat(2) };
        let mut track = Track { phase: 5, ..Track::new(pattern, None, 3000, true).unwrap() };
        track.rewrite().unwrap();
        assert_eq!(track.count_wrong().unwrap(), 0);
        [0, 1, 5999].into_iter().for_each(|byte| track.output.on_host_mut()[byte] ^= 0x80);
        assert_eq!(track.count_wrong().unwrap(), 2);
        track.phase += 1;
        assert_eq!(track.count_wrong().unwrap(), 3000);
    }
}
