//! `ringfold bench`: times collectives beside their rivals, with nccl-tests' flags and columns.

mod contender;
mod measure;
mod mpi_call;
mod plot;
mod report;
mod track;

use std::env;
use std::fmt::{self, Display, Formatter};
use std::iter::successors;
use std::num::NonZero;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};
use itertools::{Itertools, iproduct};
use ringfold::{Collective, Grid, Op, Type};

use self::measure::Stopwatch;
use self::plot::Plot;
use self::report::Report;
use crate::console::{Console, Format};
use crate::job::{Front, Job, Link, Team, Work};
use crate::kernel::Kernel;
use crate::options::{self, Pick, Ranks};
use crate::size::Size;

/// The input, the output, the working copy of Grid's scheme, and as much again for the vendor.
const BUFFERS: usize = 4;
const DEFAULT_MAX_BYTES: usize = 128 << 20;
const MAX_SIZES: usize = 10_000;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Bench {
    /// Collectives, such as broadcast or all-gather, separated by commas, or `all`
    #[arg(long, value_name = "NAMES", default_value = "all-reduce")]
    collective: Pick<Collective>,
    /// Smallest size, such as 8, 4K, 13M or 1.5G
    #[arg(short = 'b', long, value_name = "SIZE", value_parser = options::bytes, default_value = "8")]
    minbytes: usize,
    /// Largest size [default: 128M, or less for many threads]
    #[arg(short = 'e', long, value_name = "SIZE", value_parser = options::bytes)]
    maxbytes: Option<usize>,
    /// Multiply the size by this at each step [default: 4]
    #[arg(short = 'f', long, value_name = "N")]
    stepfactor: Option<NonZero<usize>>,
    /// Add this at each step instead
    #[arg(short = 'i', long, value_name = "SIZE", value_parser = options::bytes)]
    stepbytes: Option<usize>,
    /// Timed rounds at each size
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    iters: u32,
    /// Untimed rounds before them
    #[arg(short = 'w', long, alias = "warmup_iters", value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    warmup_iters: u32,
    /// Element types, separated by commas, or `all`
    #[arg(short = 'd', long, value_name = "TYPES", default_value = "f64")]
    datatype: Pick<Type>,
    /// Operations, separated by commas, or `all`
    #[arg(short = 'o', long, value_name = "OPS", default_value = "sum")]
    op: Pick<Op>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    json: bool,
    /// Also draw latency and bandwidth against size
    #[arg(long, value_name = "FILE.svg", value_parser = PathBufValueParser::new().try_map(Plot::new))]
    plot: Option<Plot>,
    #[command(flatten)]
    ranks: Ranks,
}

/// The calls behind one line of the table.
#[derive(Clone, Copy)]
struct Event {
    collective: Collective,
    kernel: Kernel,
    /// The elements in a rank's chunk, or in the vector if there are no chunks.
    count: usize,
    grid: &'static Grid,
    in_place: bool,
}

struct Sweep<'a> {
    options: &'a Bench,
    kernels: Vec<Kernel>,
    sizes: Vec<usize>,
    grid: &'static Grid,
}

impl Bench {
    pub fn execute(self) -> Result<bool> {
        // The drop-in takes its settings from the environment, and must serve, not only watch.
        for (name, value) in
            self.ranks.overrides.variables().chain([("RINGFOLD_WATCH", "0".into())])
        {
            // SAFETY: the command has started no thread yet, nor MPI or CUDA, which have their own.
            unsafe { env::set_var(name, value) };
        }
        let cores = std::thread::available_parallelism().map_or(2, NonZero::get);
        let job = Job::plan(&self.ranks, cores.clamp(2, 8), Front::DropIn)?;
        let kernels = Kernel::pairings(&self.datatype, &self.op)?;
        let grid = Box::leak(Box::new(job.settings.procs.grid(job.ranks, None)?));
        let sweep = Sweep { options: &self, kernels, sizes: self.sizes(&job)?, grid };
        if self.plot.is_some() {
            Plot::ensure_drawable(sweep.all_events())?;
        }
        job.run(&[job.settings.transport], &sweep)
    }

    fn sizes(&self, job: &Job) -> Result<Vec<usize>> {
        // Nodes may differ in memory, and all ranks must arrive at the same sizes.
        let affordable = if job.is_mpi() { usize::MAX } else { job.room(4 * BUFFERS) };
        let first = self.minbytes;
        let last = self.maxbytes.unwrap_or(DEFAULT_MAX_BYTES.min(affordable).max(first));
        ensure!(first <= last, "-b {first} is above -e {last}; swap them, or raise -e");
        job.ensure_room(last, BUFFERS)?;

        // As in nccl-tests, a factor above 1 overrules the increment.
        let (factor, increment) = match (self.stepfactor.map(NonZero::get), self.stepbytes) {
            (None, None) => (4, 0),
            (Some(factor @ 2..), _) => (factor, 0),
            (_, increment) => (1, increment.unwrap_or(1 << 20)),
        };
        ensure!(factor > 1 || increment > 0, "-i 0 never reaches the next size; give 1 or more");
        let next = |size: &usize| Some(size.checked_mul(factor)?.checked_add(increment)?.max(1));
        let sizes = successors(Some(first), next).take_while(|&size| size <= last);
        let sizes: Vec<_> = sizes.take(MAX_SIZES + 1).collect();
        ensure!(
            sizes.len() <= MAX_SIZES,
            "-i {increment} makes over {MAX_SIZES} sizes; take longer steps, or use -f"
        );
        Ok(sizes)
    }
}

impl Event {
    /// The elements in the whole vector.
    fn whole(self) -> usize {
        self.count * self.grid.chunks_in(self.collective).max(1)
    }

    /// The size, as nccl-tests means it: that of the whole vector.
    fn bytes(self) -> usize {
        self.whole() * self.kernel.element.bytes()
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let place = if self.in_place { ", in place" } else { "" };
        write!(f, "{} of {} of {}{place}", self.collective, Size(self.bytes()), self.kernel.element)
    }
}

impl Sweep<'_> {
    fn collectives(&self) -> &[Collective] {
        self.options.collective.among(&Collective::ALL)
    }

    fn all_events(&self) -> impl Iterator<Item = Event> {
        self.collectives().iter().flat_map(|&collective| self.events(collective))
    }

    fn events(&self, collective: Collective) -> Vec<Event> {
        let (sizes, places): (&[_], &[_]) = match collective {
            Collective::Barrier => (&[0], &[false]),
            _ if collective.has_neighbours() => (&self.sizes, &[false]),
            _ => (&self.sizes, &[false, true]),
        };
        let of_kernel = |kernel| {
            let least = Event { collective, kernel, count: 1, grid: self.grid, in_place: false };
            let counts = sizes.iter().map(move |size| size.div_ceil(least.bytes())).dedup();
            iproduct!(counts, places).map(move |(count, &in_place)| Event {
                count,
                in_place,
                ..least
            })
        };
        Kernel::distinct(&self.kernels, collective).into_iter().flat_map(of_kernel).collect()
    }
}

impl Work for Sweep<'_> {
    fn on_rank(&self, team: &dyn Team, link: Link) -> Result<bool> {
        let Bench { iters, warmup_iters, json, ref plot, .. } = *self.options;
        // Other ranks may be on nodes that lack the file's directory.
        let plot = plot.as_ref().filter(|_| team.rank() == 0);
        plot.map(Plot::ensure_writable).transpose()?;

        let format = if json { Format::Json } else { Format::Table };
        let console = Console::new(team, self.all_events().count(), format)?;
        let show = |text: String| if json { Ok(()) } else { console.say(&text) };
        let mut report = Report::new(team, &link, iters, warmup_iters)?;
        show(report.preamble())?;
        let mut stopwatch = Stopwatch::new(team, link, iters, warmup_iters)?;
        for &collective in self.collectives() {
            show(report.header(collective))?;
            for event in self.events(collective) {
                let timings = console.step(event, || stopwatch.race(event))?;
                show(report.add(event, &timings))?;
            }
            show(report.conclude(collective))?;
        }
        console.say(&if json {
            serde_json::to_string_pretty(&report)?
        } else {
            report.verdict()
        })?;
        drop(console);
        plot.filter(|_| report.all_right()).map(|plot| plot.save(&report)).transpose()?;
        Ok(report.all_right())
    }
}
