//! The results, as a table or as JSON.

use anyhow::Result;
use serde::Serialize;

use super::contender::{GRID, HOST_COPY, RINGFOLD, VENDOR};
use super::measure::Timing;
use crate::gpu::Gpu;
use crate::job::{Link, Team};
use crate::options::Kernel;

#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    ranks: usize,
    procs: String,
    sum: String,
    transport: String,
    /// The MPI library's description of itself.
    mpi: Option<String>,
    /// The name of rank 0's GPU.
    gpu: Option<String>,
    /// Its bandwidth in bytes read and written, if all ranks are threads on it.
    copy_gb_s: Option<f64>,
    iters: u32,
    warmup_iters: u32,
    results: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    bytes: usize,
    count: usize,
    r#type: String,
    op: String,
    in_place: bool,
    ringfold: Cell,
    vendor: Option<Cell>,
    host_copy: Option<Cell>,
    grid: Option<Cell>,
    /// The time to read each input once and write each output once, at `copy_gb_s`.
    floor_us: Option<f64>,
}

#[derive(Serialize)]
struct Cell {
    time_us: f64,
    algbw_gb_s: f64,
    busbw_gb_s: f64,
    wrong: u64,
}

/// A contender other than ringfold: its title, and its cell in a row.
type Rival = (&'static str, fn(&Row) -> Option<&Cell>);

impl Report {
    pub fn new(team: &dyn Team, link: &Link, iters: u32, warmup_iters: u32) -> Result<Self> {
        let probed = link.gpu.as_ref().filter(|_| team.world().is_none() && team.rank() == 0);
        team.barrier()?;
        let copy_gb_s = probed.map(Gpu::copy_bandwidth).transpose()?.map(|bytes| bytes / 1e9);
        team.barrier()?;
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            ranks: link.communicator.size(),
            procs: link.communicator.grid().to_string(),
            sum: link.communicator.rule().to_string(),
            transport: link.transport.to_owned(),
            mpi: team.world().map(|world| world.mpi.version()),
            gpu: link.gpu.as_ref().map(Gpu::name).transpose()?,
            copy_gb_s,
            iters,
            warmup_iters,
            results: Vec::new(),
        })
    }

    /// Records one size, and returns its line of the table.
    pub fn add(&mut self, kernel: Kernel, count: usize, in_place: bool, all: &[Timing]) -> String {
        let bytes = count * kernel.element.bytes();
        let cell = |name| {
            let &Timing { seconds, wrong, .. } = all.iter().find(|each| each.contender == name)?;
            let algbw_gb_s = bytes as f64 / seconds / 1e9;
            let busbw_gb_s = algbw_gb_s * 2.0 * (self.ranks - 1) as f64 / self.ranks as f64;
            Some(Cell { time_us: seconds * 1e6, algbw_gb_s, busbw_gb_s, wrong })
        };
        let row = Row {
            bytes,
            count,
            r#type: kernel.element.to_string(),
            op: kernel.op.to_string(),
            in_place,
            ringfold: cell(RINGFOLD).expect("ringfold makes every call"),
            vendor: cell(VENDOR),
            host_copy: cell(HOST_COPY),
            grid: cell(GRID),
            floor_us: self.copy_gb_s.map(|gb_s| (2 * self.ranks * bytes) as f64 / gb_s / 1e3),
        };
        let line = self.line(&row);
        self.results.push(row);
        line
    }

    /// Whether the engine was always right. The vendor's mistakes are shown, but are not ours.
    pub fn all_right(&self) -> bool {
        let mut ours = self.results.iter().flat_map(|row| row.grid.iter().chain([&row.ringfold]));
        ours.all(|cell| cell.wrong == 0)
    }

    pub fn header(&self) -> String {
        let Self { version, ranks, procs, sum, transport, iters, .. } = self;
        let mut titles = format!("#{:54}{:-^38}", "", " ringfold ");
        let mut names = format!(
            "#{:>11} {:>11} {:>7} {:>11} {:>8}  {:>11} {:>8} {:>8} {:>8}",
            "size", "count", "type", "redop", "in-place", "time", "algbw", "busbw", "#wrong"
        );
        let mut units = format!(
            "#{:>11} {:>11} {:>41} {:>8} {:>8}{:9}",
            "(B)", "(elements)", "(us)", "(GB/s)", "(GB/s)", ""
        );
        for (title, _) in self.rivals() {
            titles += &format!("  {:-^28}", format!(" {title} "));
            names += &format!("  {:>11} {:>7} {:>8}", "time", "ratio", "#wrong");
            units += &format!("  {:>11}{:17}", "(us)", "");
        }
        let mut notes = String::new();
        notes.extend(self.mpi.iter().map(|mpi| format!("# vendor: {mpi}\n")));
        notes.extend(self.gpu.iter().map(|gpu| format!("# device: {gpu}\n")));
        if let Some(gb_s) = self.copy_gb_s {
            notes += &format!("# floor: inputs read and outputs written once, at {gb_s:.0} GB/s\n");
            titles += &format!("  {:-^19}", " floor ");
            names += &format!("  {:>11} {:>7}", "time", "share");
            units += &format!("  {:>11} {:>7}", "(us)", "(%)");
        }
        format!(
            "# ringfold {version} all-reduce: ranks {ranks}, procs {procs}, sum {sum}, \
             transport {transport}\n{notes}\
             # time: median of {iters} rounds, slowest rank; ratio: that time over ringfold's\n\
             #\n{titles}\n{names}\n{}",
            units.trim_end()
        )
    }

    pub fn summary(&self) -> String {
        let busbw = mean(self.results.iter().map(|row| row.ringfold.busbw_gb_s));
        let verdict = if self.all_right() { "none" } else { "SOME" };
        let mut text = format!("#\n# wrong results from ringfold: {verdict}\n");
        text += &format!("# average bus bandwidth: {busbw:.2} GB/s");
        for (title, cell) in self.rivals() {
            let ratios = self.results.iter().filter_map(|row| Some(row.ratio(cell(row)?)));
            if let Some(worst) = ratios.clone().reduce(f64::min) {
                let geometric = mean(ratios.map(f64::ln)).exp();
                text +=
                    &format!("\n# {title} ratio: geometric mean {geometric:.2}, worst {worst:.2}");
            }
        }
        text
    }

    fn line(&self, row: &Row) -> String {
        let Row { bytes, count, r#type: element, op, .. } = row;
        let Cell { time_us, algbw_gb_s, busbw_gb_s, wrong } = row.ringfold;
        let in_place = if row.in_place { "yes" } else { "no" };
        let mut line = format!(
            "{bytes:12} {count:11} {element:>7} {op:>11} {in_place:>8}  \
             {time_us:11.2} {algbw_gb_s:8.2} {busbw_gb_s:8.2} {wrong:8}"
        );
        for (_, cell) in self.rivals() {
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
        line
    }

    fn rivals(&self) -> impl Iterator<Item = Rival> {
        let vendor: Rival = match self.gpu {
            Some(_) => (HOST_COPY, |row| row.host_copy.as_ref()),
            None => (VENDOR, |row| row.vendor.as_ref()),
        };
        let grid: Rival = ("Grid's scheme", |row| row.grid.as_ref());
        self.mpi.is_some().then_some(vendor).into_iter().chain([grid])
    }
}

impl Row {
    fn ratio(&self, rival: &Cell) -> f64 {
        rival.time_us / self.ringfold.time_us
    }
}

fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().sum::<f64>() / values.count() as f64
}
