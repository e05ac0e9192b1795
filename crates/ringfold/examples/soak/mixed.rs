//! Seeded calls of every kind, each judged bit by bit, in memory that must not grow.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use ringfold::{Collective, Communicator, Grid, Op, Request, Rule};

use crate::trial::Trial;

const MOST_IN_FLIGHT: usize = 6;
/// Pools and an allocator's free lists may still grow by this much after the first quarter.
const SLACK_KIB: u64 = 16 << 10;

type Floats = Trial<Vec<f32>>;

pub fn run(world: &mut Communicator, calls: usize, seed: u64) -> Result<String> {
    // Every rank draws the same numbers.
    let rng = &mut Rng::with_seed(seed);
    let mut comms = (0..4).map(|_| derive(world, rng)).collect::<Result<Vec<_>>>()?;
    let (mut in_flight, mut early) = (VecDeque::<Request<Floats>>::new(), 0);
    for call in 0..calls {
        if call == calls / 4 {
            early = resident_kib()?;
        }
        let comm = &mut comms[rng.usize(..4)];
        if rng.u32(..1000) == 0 {
            *comm = derive(world, rng)?;
        }
        let trial = draw(comm, call < calls / 10, &mut rng.fork());
        if rng.bool() {
            in_flight.push_back(trial.start(comm));
        } else {
            // The second time, a short call takes the path for repeats.
            for mut trial in [trial.clone(), trial] {
                comm.run(trial.operation())?;
                ensure!(trial.matches(), "call {call} is wrong on {comm:?}");
            }
        }
        let kept = if call + 1 == calls { 0 } else { MOST_IN_FLIGHT };
        for request in in_flight.drain(..in_flight.len().saturating_sub(kept)) {
            request.wait()?.judge();
        }
    }
    let late = resident_kib()?;
    let mut growth = [late.saturating_sub(early)];
    world.all_reduce_in_place(&mut growth, Op::Max)?;
    ensure!(growth[0] <= SLACK_KIB, "a process grew by {} KiB", growth[0]);
    Ok(format!("{calls} calls, {early} KiB resident after a quarter and {late} KiB at the end"))
}

/// All ranks on one ring, all in reverse order, or all but one.
fn derive(world: &mut Communicator, rng: &mut Rng) -> Result<Communicator> {
    let (rank, size) = (world.rank(), world.size());
    let (color, key) = match rng.u32(..3) {
        0 => return Ok(world.with_grid(Grid::new(vec![size])?)?),
        1 => (0, -(rank as i64)),
        _ => (u32::from(rank == rng.usize(..size)), 0),
    };
    world.split(Some(color), key)?.context("a rank with a colour gets a communicator")
}

/// Most calls are short, as in real programs. While `filling`, long ones are frequent enough to reach
/// each buffer that ringfold keeps, so that any later growth is a leak.
fn draw(comm: &mut Communicator, filling: bool, rng: &mut Rng) -> Floats {
    let bits = match rng.u32(..if filling { 100 } else { 10_000 }) {
        0 => 18,
        1..100 => 12,
        _ => rng.u32(..7),
    };
    let collective = Collective::ALL[rng.usize(..Collective::ALL.len())];
    let mut counts = Vec::from_iter((0..comm.size()).map(|_| rng.usize(..=1 << bits)));
    if rng.bool() {
        counts = vec![counts[0]; comm.size()];
    }
    comm.set_rule(Rule::ALL[rng.usize(..Rule::ALL.len())]);
    Trial::new(comm, collective, &counts, rng.usize(..comm.size()), rng.bool())
}

fn resident_kib() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(line.context("no VmRSS")?.trim_end_matches("kB").trim().parse()?)
}
