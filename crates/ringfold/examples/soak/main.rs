//! Runs that are too long or too large for the tests. `scripts/soak` starts them.

mod huge;
mod mixed;
#[path = "../../tests/api/support.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;
#[path = "../../tests/api/trial.rs"]
mod trial;

use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use ringfold::{Communicator, Settings};

#[derive(Parser)]
struct Soak {
    /// Run this many ranks as threads, instead of being one rank of an MPI job
    #[arg(long)]
    threads: Option<usize>,
    #[command(subcommand)]
    work: Work,
}

#[derive(Subcommand)]
enum Work {
    /// One all-reduce of more than 2^31 elements
    Huge,
    /// Calls of every kind, on several communicators
    Mixed { calls: usize, seed: u64 },
}

fn main() -> Result<()> {
    let (soak, settings) = (Soak::parse(), Settings::from_env()?);
    let Some(threads) = soak.threads else {
        let universe = mpi::initialize().context("MPI has already been started")?;
        return soak.work.run(Communicator::from_rsmpi(&universe.world(), &settings)?);
    };
    let ranks = Communicator::threads(threads, &settings)?;
    thread::scope(|scope| {
        let ranks = Vec::from_iter(ranks.into_iter().map(|it| scope.spawn(|| soak.work.run(it))));
        ranks.into_iter().try_for_each(|rank| rank.join().ok().context("a rank panicked")?)
    })
}

impl Work {
    fn run(&self, mut world: Communicator) -> Result<()> {
        let start = Instant::now();
        let summary = match *self {
            Self::Huge => huge::run(&mut world)?,
            Self::Mixed { calls, seed } => mixed::run(&mut world, calls, seed)?,
        };
        world.barrier()?;
        if world.rank() == 0 {
            println!("ok: {} ranks, {summary}, {:.1?}", world.size(), start.elapsed());
        }
        Ok(())
    }
}
