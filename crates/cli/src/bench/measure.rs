//! Times the contenders fairly, and counts their wrong results.
//!
//! They take turns within each round, so that drift in the machine hits all alike. The input is
//! rewritten before every call, as a simulation's is. A round costs what its slowest rank took.
//! The root moves on with every call, so that a sender cannot run ahead of its receivers.

use std::time::Instant;

use anyhow::Result;
use reference::Shape;

use super::Event;
use super::contender::{Call, Contender, DropIn, GridScheme, HostCopy, Vendor};
use super::track::Track;
use crate::gpu::Gpu;
use crate::job::{Front, Link, Team};
use crate::part::{Part, even_chunks, shape};

/// Shorter calls on the host are too quick for a barrier and a clock, so a round is a batch of them,
/// and includes the rewriting between them.
const BATCH_BELOW_BYTES: usize = 32 << 10;
const BATCH_SECONDS: f64 = 1e-3;
const MAX_BATCH: usize = 200;

/// How one contender did at one size.
pub struct Timing {
    pub contender: &'static str,
    pub front: Option<Front>,
    /// The median time of a call.
    pub seconds: f64,
    /// Wrong elements, over all ranks and rounds.
    pub wrong: u64,
}

/// One rank's side of the measurements.
pub struct Stopwatch<'a> {
    team: &'a dyn Team,
    gpu: Option<Gpu>,
    contenders: Vec<Box<dyn Contender + 'a>>,
    rounds: u32,
    warmups: u32,
}

/// A contender's record so far.
struct Lane<'a> {
    contender: &'static str,
    front: Option<Front>,
    call: Call<'a>,
    output_start: fn(&Part) -> usize,
    /// The calls made so far.
    calls: usize,
    batch: usize,
    seconds: Vec<f64>,
    wrong: u64,
}

impl<'a> Stopwatch<'a> {
    pub fn new(team: &'a dyn Team, link: Link<'a>, rounds: u32, warmups: u32) -> Result<Self> {
        let Link { communicator, gpu, .. } = link;
        let grid = GridScheme::new(communicator, gpu.clone())?;
        let mut contenders: Vec<Box<dyn Contender>> = vec![Box::new(communicator), Box::new(grid)];
        if let Some(world) = team.world()
            && let Some(libraries) = world.libraries
        {
            contenders.insert(0, Box::new(DropIn(world, &libraries.drop_in)));
            let vendor = Vendor(world, &libraries.vendor);
            contenders.push(match gpu.clone() {
                Some(gpu) => Box::new(HostCopy { vendor, gpu }),
                None => Box::new(vendor),
            });
        }
        Ok(Self { team, gpu, contenders, rounds, warmups })
    }

    /// Times every contender that can make this call, or the first of those that share a name.
    pub fn race(&mut self, event: Event) -> Result<Vec<Timing>> {
        let Event { collective, kernel, count, grid, .. } = event;
        let ranks = grid.ranks();
        let (rank, chunks) = (self.team.rank(), even_chunks(count, ranks));
        let roots = 0..if collective.has_root() { ranks } else { 1 };
        let shapes =
            roots.map(|root| shape(collective, event.whole(), &chunks, root, grid.extents()));
        let turns: Vec<_> =
            shapes.map(|shape| (shape, Part::new(collective, kernel, shape, rank))).collect();

        let mut track = Track::new(event, rank, self.gpu.as_ref())?;
        let mut lanes = Vec::<Lane>::new();
        for contender in &mut self.contenders {
            let (name, output_start) = (contender.name(), contender.output_start());
            if lanes.iter().any(|lane| lane.contender == name) {
                continue;
            }
            let front = contender.front();
            lanes.extend(contender.prepare(event)?.map(|call| Lane {
                contender: name,
                front,
                call,
                output_start,
                calls: 0,
                batch: 1,
                seconds: vec![],
                wrong: 0,
            }));
        }
        let batched = self.gpu.is_none() && event.bytes() < BATCH_BELOW_BYTES;
        for _ in 0..self.warmups + self.rounds {
            for lane in &mut lanes {
                if self.gpu.is_none() {
                    lane.settle(&mut track, &turns)?;
                }
                let seconds = lane.run_round(self.team, &mut track, &turns)?;
                if batched {
                    lane.batch = ((BATCH_SECONDS / seconds) as usize).clamp(1, MAX_BATCH);
                }
            }
        }
        let timing = |mut lane: Lane| {
            let timed = &mut lane.seconds[self.warmups as usize..];
            timed.sort_by(f64::total_cmp);
            let seconds = timed[(timed.len() - 1) / 2].midpoint(timed[timed.len() / 2]);
            let wrong = self.team.gather(&[lane.wrong])?.iter().sum();
            Ok(Timing { contender: lane.contender, front: lane.front, seconds, wrong })
        };
        lanes.into_iter().map(timing).collect()
    }
}

impl Lane<'_> {
    /// Makes the call before its next again, untimed. Otherwise it would pay to take the buffers back from
    /// the caches of whichever cores the last contender let read them.
    fn settle(&mut self, track: &mut Track, turns: &[(Shape, Part)]) -> Result<()> {
        let (_, part) = &turns[(self.calls + turns.len() - 1) % turns.len()];
        track.rewrite(part)?;
        (self.call)(part, track.input.as_ref(), &mut track.output)
    }

    /// Makes a batch of calls, which go through `turns` in a circle, and returns the time of one.
    fn run_round(
        &mut self,
        team: &dyn Team,
        track: &mut Track,
        turns: &[(Shape, Part)],
    ) -> Result<f64> {
        let mut circle = turns.iter().cycle().skip(self.calls % turns.len());
        let mut turn = circle.next().expect("there is a rank");
        track.shift();
        track.rewrite(&turn.1)?;
        team.barrier()?;
        let start = Instant::now();
        (self.call)(&turn.1, track.input.as_ref(), &mut track.output)?;
        for next in circle.take(self.batch - 1) {
            turn = next;
            track.rewrite(&turn.1)?;
            (self.call)(&turn.1, track.input.as_ref(), &mut track.output)?;
        }
        let own = start.elapsed().as_secs_f64() / self.batch as f64;

        let slowest = team.gather(&[own])?.into_iter().fold(0.0, f64::max);
        let (shape, part) = turn;
        let first =
            if track.input.is_some() { part.output.start } else { (self.output_start)(part) };
        self.wrong += track.count_wrong(*shape, part, first)?;
        self.seconds.push(slowest);
        self.calls += self.batch;
        Ok(slowest)
    }
}
