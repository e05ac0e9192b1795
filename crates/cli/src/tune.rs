//! `ringfold tune`: measures the network, as a value for `RINGFOLD_NETWORK`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;
use ringfold::{Communicator, InPlace, Network, Shares, Transport};
use sysinfo::System;

use crate::console::{Console, Format};
use crate::job::{Front, Job, Link, Team, Work};
use crate::options::Ranks;

/// The messages that give the latency and the bandwidth: their bytes, and how many make one sample.
const PROBES: [(usize, u32); 2] = [(8, 200), (4 << 20, 2)];
const SAMPLES: usize = 15;

#[derive(Args)]
#[command(
    after_help = "Start it as you would your job: on two nodes or more, with as many ranks on each."
)]
pub struct Tune {
    /// MPI library to load [default: the one on LD_LIBRARY_PATH, or else the launcher's own]
    #[arg(long, value_name = "PATH")]
    libmpi: Option<PathBuf>,
}

impl Tune {
    pub fn execute(self) -> Result<bool> {
        let options = Ranks { libmpi: self.libmpi.clone(), ..Ranks::default() };
        let job = Job::plan(&options, 1, Front::RustApi)?;
        ensure!(
            job.is_mpi() && job.ranks > 1,
            "tune measures between the processes of an MPI job; start two or more with mpirun or srun"
        );
        job.run(&[Transport::Mpi], &self)
    }
}

impl Work for Tune {
    fn on_rank(&self, team: &dyn Team, link: Link) -> Result<bool> {
        let own = BuildHasherDefault::<DefaultHasher>::new().hash_one(System::host_name());
        let hosts = team.gather(&[own])?;
        let couples = pair_up(&hosts);
        let couple = couples.iter().position(|couple| couple.contains(&team.rank()));
        let mut pair = link.communicator.split(couple.map(|index| index as u32), 0)?;

        let mut seconds = [0.0; 2];
        for (seconds, probe) in seconds.iter_mut().zip(PROBES) {
            team.barrier()?;
            let own = pair.as_mut().map(|pair| time_swaps(pair, probe)).transpose()?;
            let all = team.gather(&[own.unwrap_or(0.0)])?;
            *seconds = median(couples.iter().map(|&[first, _]| all[first]));
        }
        let (latency, bandwidth) = (seconds[0], PROBES[1].0 as f64 / seconds[1]);

        let (console, pairs) = (Console::new(team, 0, Format::Json)?, couples.len());
        console.say(&match hosts.iter().unique().count() {
            1 => "# All ranks are on one node, so these figures suit only RINGFOLD_TRANSPORT=mpi there.".into(),
            nodes => format!("# Between {nodes} nodes, with {pairs} of their ranks' pairs sending at once."),
        })?;
        console.say(&format!(
            "# A short message takes {:.2} us, and each rank sends {:.2} GB/s.",
            latency * 1e6,
            bandwidth / 1e9
        ))?;
        console.say(&format!("export RINGFOLD_NETWORK={}", Network::new(latency, bandwidth)))?;
        Ok(true)
    }
}

/// Couples the ranks of each host with those of the next, or with each other if there is only one.
fn pair_up(hosts: &[u64]) -> Vec<[usize; 2]> {
    let by_host = hosts.iter().copied().zip(0..).into_group_map();
    let nodes = by_host.into_values().sorted().collect_vec();
    match &nodes[..] {
        [only] => only.chunks_exact(2).map(|two| [two[0], two[1]]).collect(),
        _ => nodes
            .iter()
            .tuples()
            .flat_map(|(one, next)| one.iter().zip(next))
            .map(|(&a, &b)| [a, b])
            .collect(),
    }
}

/// The usual seconds in which two ranks send each other so many `bytes`.
fn time_swaps(pair: &mut Communicator, (bytes, swaps): (usize, u32)) -> Result<f64> {
    let mut both = vec![1_u8; 2 * bytes];
    let mut sample = || -> Result<Duration> {
        let start = Instant::now();
        (0..swaps).try_for_each(|_| pair.all_gather(InPlace, &mut both, Shares::Even))?;
        Ok(start.elapsed() / swaps)
    };
    (0..SAMPLES).map(|_| sample()).process_results(|all| median(all.map(|time| time.as_secs_f64())))
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let sorted = figures.sorted_by(f64::total_cmp).collect_vec();
    sorted[sorted.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pair_spans_two_hosts_if_there_are_several() {
        assert_eq!(pair_up(&[7, 7, 7, 7, 7]), [[0, 1], [2, 3]]);
        assert_eq!(pair_up(&[9, 4, 4, 9, 4, 5]), [[0, 1], [3, 2]]);
        assert_eq!(pair_up(&[1, 2, 3, 4]), [[0, 1], [2, 3]]);
    }
}
