//! The results, as a table or as JSON.

use anyhow::Result;
use ringfold::Collective;
use serde::Serialize;

use super::Event;
use super::contender::{GRID, HOST_COPY, RINGFOLD, VENDOR};
use super::measure::Timing;
use crate::gpu::Gpu;
use crate::job::{Front, Link, Team};

#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    pub ranks: usize,
    pub procs: String,
    pub sum: String,
    pub transport: String,
    /// The MPI library's description of itself.
    pub mpi: Option<String>,
    /// The path of the drop-in that was timed.
    drop_in: Option<String>,
    /// The name of rank 0's GPU.
    pub gpu: Option<String>,
    /// Its bandwidth in bytes read and written, if all ranks are threads on it.
    copy_gb_s: Option<f64>,
    iters: u32,
    warmup_iters: u32,
    pub results: Vec<Row>,
    ratios: Vec<Ratio>,
}

#[derive(Serialize)]
pub struct Row {
    collective: String,
    pub bytes: usize,
    count: usize,
    r#type: String,
    op: Option<String>,
    pub in_place: bool,
    /// How ringfold was called.
    front: Front,
    pub ringfold: Cell,
    pub vendor: Option<Cell>,
    pub host_copy: Option<Cell>,
    pub grid: Option<Cell>,
    /// The time to read each input once and write each output once, at `copy_gb_s`.
    floor_us: Option<f64>,
}

#[derive(Serialize)]
pub struct Cell {
    pub time_us: f64,
    pub algbw_gb_s: f64,
    busbw_gb_s: f64,
    wrong: u64,
}

/// A rival's times over ringfold's, for all rows of one collective.
#[derive(Serialize)]
struct Ratio {
    collective: String,
    rival: &'static str,
    geometric_mean: f64,
    worst: f64,
    worst_at_bytes: usize,
}

/// A contender other than ringfold: its title, and its cell in a row.
type Rival = (&'static str, fn(&Row) -> Option<&Cell>);

impl Report {
    pub fn new(team: &dyn Team, link: &Link, iters: u32, warmup_iters: u32) -> Result<Self> {
        let probed = link.gpu.as_ref().filter(|_| team.world().is_none() && team.rank() == 0);
        team.barrier()?;
        let copy_gb_s = probed.map(Gpu::copy_bandwidth).transpose()?.map(|bytes| bytes / 1e9);
        team.barrier()?;
        let libraries = team.world().and_then(|world| world.libraries);
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            ranks: link.communicator.size(),
            procs: link.communicator.grid().to_string(),
            sum: link.communicator.rule().to_string(),
            transport: link.transport.to_owned(),
            mpi: team.world().map(|world| world.mpi.version()),
            drop_in: libraries.map(|both| both.drop_in.path.display().to_string()),
            gpu: link.gpu.as_ref().map(Gpu::name).transpose()?,
            copy_gb_s,
            iters,
            warmup_iters,
            results: Vec::new(),
            ratios: Vec::new(),
        })
    }

    /// Records one size, and returns its line of the table.
    pub fn add(&mut self, event: Event, all: &[Timing]) -> String {
        let Event { collective, kernel, count, in_place, .. } = event;
        let bytes = event.bytes();
        let cell = |name| {
            let &Timing { seconds, wrong, .. } = all.iter().find(|each| each.contender == name)?;
            let algbw_gb_s = bytes as f64 / seconds / 1e9;
            let busbw_gb_s = algbw_gb_s * bus_factor(event);
            Some(Cell { time_us: seconds * 1e6, algbw_gb_s, busbw_gb_s, wrong })
        };
        let row = Row {
            collective: collective.to_string(),
            bytes,
            count,
            r#type: kernel.element.to_string(),
            op: collective.reduces().then(|| kernel.op.to_string()),
            in_place,
            front: all.iter().find_map(|each| each.front).expect("ringfold makes every call"),
            ringfold: cell(RINGFOLD).expect("ringfold makes every call"),
            vendor: cell(VENDOR),
            host_copy: cell(HOST_COPY),
            grid: cell(GRID),
            floor_us: self
                .copy_gb_s
                .map(|gb_s| (vectors_touched(event) * bytes) as f64 / gb_s / 1e3),
        };
        let line = self.line(collective, &row);
        self.results.push(row);
        line
    }

    /// Whether the engine was always right. The vendor's mistakes are shown, but are not ours.
    pub fn all_right(&self) -> bool {
        let mut ours = self.results.iter().flat_map(|row| row.grid.iter().chain([&row.ringfold]));
        ours.all(|cell| cell.wrong == 0)
    }

    pub fn preamble(&self) -> String {
        let Self { version, ranks, procs, sum, transport, iters, .. } = self;
        let mut text = format!(
            "# ringfold {version}: ranks {ranks}, procs {procs}, sum {sum}, transport {transport}\n"
        );
        text += &match &self.drop_in {
            Some(path) => format!("# timed: the MPI functions of {path}\n"),
            None => "# timed: the Rust API\n".into(),
        };
        text.extend(self.mpi.iter().map(|mpi| format!("# vendor: {mpi}\n")));
        text.extend(self.gpu.iter().map(|gpu| format!("# device: {gpu}\n")));
        if let Some(gb_s) = self.copy_gb_s {
            text += &format!("# floor: inputs read and outputs written once, at {gb_s:.0} GB/s\n");
        }
        text + &format!(
            "# time: median of {iters} rounds, slowest rank; ratio: that time over ringfold's"
        )
    }

    pub fn header(&self, collective: Collective) -> String {
        let mut titles = format!("# {collective:53}{:-^38}", " ringfold ");
        let mut names = format!(
            "#{:>11} {:>11} {:>7} {:>11} {:>8}  {:>11} {:>8} {:>8} {:>8}",
            "size", "count", "type", "redop", "in-place", "time", "algbw", "busbw", "#wrong"
        );
        let mut units = format!(
            "#{:>11} {:>11} {:>41} {:>8} {:>8}{:9}",
            "(B)", "(elements)", "(us)", "(GB/s)", "(GB/s)", ""
        );
        for (title, _) in self.rivals(collective) {
            titles += &format!("  {:-^28}", format!(" {title} "));
            names += &format!("  {:>11} {:>7} {:>8}", "time", "ratio", "#wrong");
            units += &format!("  {:>11}{:17}", "(us)", "");
        }
        if self.copy_gb_s.is_some() {
            titles += &format!("  {:-^19}", " floor ");
            names += &format!("  {:>11} {:>7}", "time", "share");
            units += &format!("  {:>11} {:>7}", "(us)", "(%)");
        }
        format!("#\n{titles}\n{names}\n{}", units.trim_end())
    }

    /// Records the ratios of a collective whose rows are complete, and returns its summary.
    pub fn conclude(&mut self, collective: Collective) -> String {
        let name = collective.to_string();
        let rows = self.results.iter().filter(|row| row.collective == name);
        let busbw = mean(rows.clone().map(|row| row.ringfold.busbw_gb_s));
        let mut text = format!("# {name}: average bus bandwidth {busbw:.2} GB/s");
        for (rival, cell) in self.rivals(collective) {
            let ratios = rows.clone().filter_map(|row| Some((row.ratio(cell(row)?), row.bytes)));
            let Some((worst, worst_at_bytes)) = ratios.clone().min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                continue;
            };
            let geometric_mean = mean(ratios.map(|(ratio, _)| ratio.ln())).exp();
            text += &format!(
                "\n# {name}: {rival} ratio: geometric mean {geometric_mean:.2}, \
                 worst {worst:.2} at {worst_at_bytes} B"
            );
            let collective = name.clone();
            self.ratios.push(Ratio { collective, rival, geometric_mean, worst, worst_at_bytes });
        }
        text
    }

    pub fn verdict(&self) -> String {
        format!(
            "#\n# wrong results from ringfold: {}",
            if self.all_right() { "none" } else { "SOME" }
        )
    }

    fn line(&self, collective: Collective, row: &Row) -> String {
        let Row { bytes, count, r#type: element, .. } = row;
        let op = row.op.as_deref().unwrap_or("none");
        let Cell { time_us, algbw_gb_s, busbw_gb_s, wrong } = row.ringfold;
        let in_place = if row.in_place { "yes" } else { "no" };
        let mut line = format!(
            "{bytes:12} {count:11} {element:>7} {op:>11} {in_place:>8}  \
             {time_us:11.2} {algbw_gb_s:8.2} {busbw_gb_s:8.2} {wrong:8}"
        );
        for (_, cell) in self.rivals(collective) {
            line += &match cell(row) {
                Some(cell) => {
                    format!("  {:11.2} {:7.2} {:8}", cell.time_us, row.ratio(cell), cell.wrong)
                }
                None => format!("  {0:>11} {0:>7} {0:>8}", "N/A"),
            };
        }
        if let Some(floor_us) = row.floor_us {
            line += &format!("  {floor_us:11.2} {:7.1}", 100.0 * floor_us / time_us);
        }
        if self.drop_in.is_some() && row.front == Front::RustApi {
            line += "  # Rust API";
        }
        line
    }

    fn rivals(&self, collective: Collective) -> impl Iterator<Item = Rival> + use<> {
        let vendor: Rival = match self.gpu {
            Some(_) => (HOST_COPY, |row| row.host_copy.as_ref()),
            None => (VENDOR, |row| row.vendor.as_ref()),
        };
        let grid: Rival = (GRID, |row| row.grid.as_ref());
        let grid = (collective == Collective::AllReduce).then_some(grid);
        self.mpi.is_some().then_some(vendor).into_iter().chain(grid)
    }
}

impl Row {
    /// What was called, such as `all-reduce, f64 sum`.
    pub fn call(&self) -> String {
        let op = self.op.as_ref().map(|op| format!(" {op}")).unwrap_or_default();
        format!("{}, {}{op}", self.collective, self.r#type)
    }

    fn ratio(&self, rival: &Cell) -> f64 {
        rival.time_us / self.ringfold.time_us
    }
}

/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
fn bus_factor(Event { collective, grid, .. }: Event) -> f64 {
    let others = (grid.ranks() - 1) as f64 / grid.ranks() as f64;
    match collective {
        Collective::AllReduce => 2.0 * others,
        Collective::AllToAllUneven => others,
        _ if collective.has_chunks() => others,
        _ => 1.0,
    }
}

/// All ranks' inputs and outputs together, in whole vectors.
fn vectors_touched(Event { collective, grid, .. }: Event) -> usize {
    match (collective.has_root(), collective.has_chunks() && collective != Collective::AllToAll) {
        (false, false) => 2 * grid.ranks(),
        (true, true) => 2,
        _ => grid.ranks() + 1,
    }
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}
