//! `ringfold plan`: what a call would cost, without running it.

mod lattice;
mod machine;
mod report;

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow};
use cartesian::cost::{Call, MAX_BYTES, MAX_RANKS, Scheme};
use clap::Args;
use libmpi::Launch;
use ringfold::{Collective, Grid, Network, Procs, Rule, Settings, Type};

use self::lattice::Lattice;
use self::machine::Hardware;
use self::report::Report;
use crate::options;
use crate::size::Size;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Plan {
    /// Processor grid such as 3.6.4.4, or `flat` for one ring [variable: RINGFOLD_PROCS]
    #[arg(long, visible_alias = "mpi", value_name = "GRID")]
    procs: Option<Procs>,
    /// Ranks in the job [default: as many as the grid or the launcher has]
    #[arg(long, value_name = "N", value_parser = options::within(1..=MAX_RANKS))]
    ranks: Option<usize>,
    /// Size of the whole vector, such as 8, 4K, 13M or 1.5G
    #[arg(long, value_name = "SIZE", value_parser = vector_bytes, default_value = "1M")]
    bytes: usize,
    /// Collective, such as broadcast or all-gather
    #[arg(long, value_name = "NAME", default_value = "all-reduce")]
    collective: Collective,
    /// Summation rule: ordered, relay or exact [variable: RINGFOLD_SUM]
    #[arg(long, value_name = "RULE")]
    sum: Option<Rule>,
    /// Latency and bandwidth to fit schedules to, such as 2us,12.5GB/s [variable: RINGFOLD_NETWORK]
    #[arg(long, value_name = "FIGURES")]
    network: Option<Network>,
    /// Element type
    #[arg(short = 'd', long = "type", visible_alias = "datatype")]
    #[arg(value_name = "TYPE", default_value = "f64")]
    element: Type,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The machine")]
    hardware: Hardware,
    #[command(flatten, next_help_heading = "A lattice")]
    lattice: Lattice,
}

impl Plan {
    pub fn execute(&self) -> Result<()> {
        let report = self.report()?;
        if Launch::speaks_for_job() {
            let text = match self.json {
                true => serde_json::to_string_pretty(&report)?,
                false => report.to_string(),
            };
            writeln!(io::stdout(), "{text}")?;
        }
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        let settings = Settings::from_env()?;
        let grid = self.grid(self.procs.as_ref().unwrap_or(&settings.procs))?;
        let rule = self.sum.unwrap_or(settings.rule);
        let call = Call::new(grid.clone(), self.collective, rule, self.element, self.bytes)?;
        let machine = self.hardware.machine(self.network.or(settings.network));
        let lattice = self.lattice.report(&grid, &machine)?;
        let cost = |scheme| call.cost(scheme, &machine).map(Into::into);
        let is_all_reduce = self.collective == Collective::AllReduce;
        Ok(Report {
            collective: self.collective.to_string(),
            r#type: self.element.to_string(),
            sum: call.rule().to_string(),
            bytes: call.bytes(),
            procs: grid.to_string(),
            ranks: grid.ranks(),
            nodes: machine.nodes(grid.ranks()),
            machine: self.hardware,
            ringfold: cost(Scheme::Ringfold)?,
            flat_ring: cost(Scheme::FlatRing)?,
            grid: is_all_reduce.then(|| cost(Scheme::RingPerAxis)).transpose()?,
            lattice,
        })
    }

    /// The launcher's count is only a default: a small job may well plan a large one.
    fn grid(&self, procs: &Procs) -> Result<Grid> {
        if let Procs::Grid(grid) = procs {
            grid.fit(self.ranks.unwrap_or(grid.ranks()))?;
            return Ok(grid.clone());
        }
        let ranks = self.ranks.or(Launch::detect().and_then(|launch| launch.ranks));
        let unknown = "the number of ranks is unknown; give --ranks 288, or --procs 3.6.4.4";
        Ok(procs.grid(ranks.context(unknown)?, None)?)
    }
}

fn vector_bytes(text: &str) -> Result<usize> {
    options::bytes(text).map_err(|why| anyhow!("{why}, up to {}", Size(MAX_BYTES)))
}
