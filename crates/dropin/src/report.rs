//! The table behind `RINGFOLD_REPORT`.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use libmpi::{Mpi, NamedOp};
use ringfold::raw::{lock, say};
use ringfold::{Settings, Sharing};

/// The C name of an MPI function, which stands for all its bindings.
pub type Function = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Outcome {
    #[error("served")]
    Served,
    #[error("passed on ({0})")]
    PassedOn(Reason),
    #[error("failed")]
    Failed,
}

/// Why a call goes to the next library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
    #[error("intercommunicator")]
    Intercommunicator,
    #[error("ranks of another job")]
    OtherJob,
    #[error("a communicator that no standard function made")]
    Unseen,
    #[error("no such communicator")]
    NoCommunicator,
    #[error("MPI is starting")]
    Starting,
    #[error("MPI is shutting down")]
    Finalizing,
    #[error("watching the vendor")]
    Watching,
}

/// The collectives, in the report's order.
const NAMES: [&str; 22] = [
    "Allreduce",
    "Reduce",
    "Reduce_scatter",
    "Reduce_scatter_block",
    "Scan",
    "Exscan",
    "Bcast",
    "Allgather",
    "Allgatherv",
    "Gather",
    "Gatherv",
    "Scatter",
    "Scatterv",
    "Alltoall",
    "Alltoallv",
    "Alltoallw",
    "Barrier",
    "Neighbor_allgather",
    "Neighbor_allgatherv",
    "Neighbor_alltoall",
    "Neighbor_alltoallv",
    "Neighbor_alltoallw",
];

/// One process's tally of calls.
pub struct Report {
    heading: String,
    sharing: OnceLock<(usize, Sharing)>,
    /// A forked child inherits the tally, and must not print it again.
    process_id: u32,
    /// Absent once it has been printed.
    calls: Mutex<Option<BTreeMap<(Function, Outcome), Tally>>>,
}

/// Calls, bytes and nanoseconds.
type Tally = [u64; 3];

/// A line for every function and outcome, and a last one for all of them together.
struct Table {
    ranks: u64,
    /// Over those ranks.
    sums: Vec<Tally>,
    worst: Vec<Tally>,
}

impl Report {
    pub fn new(mpi: &Mpi, settings: &Settings) -> Self {
        let engine = match settings {
            Settings { watch: true, .. } => "watching".into(),
            Settings { rule, transport, .. } => {
                format!("rule {rule}, transport {transport}, under")
            }
        };
        Self {
            heading: format!("{engine} {}", mpi.version()),
            sharing: OnceLock::new(),
            process_id: std::process::id(),
            calls: Some(BTreeMap::new()).into(),
        }
    }

    /// Takes note of this process's `rank` in the world, and of its node.
    pub fn set_sharing(&self, rank: usize, sharing: &Sharing) {
        self.sharing.get_or_init(|| (rank, sharing.clone()));
    }

    pub fn count(&self, function: Function, outcome: Outcome, bytes: usize, time: Duration) {
        if let Some(calls) = &mut *lock(&self.calls) {
            add(
                calls.entry((function, outcome)).or_default(),
                [1, bytes as u64, time.as_nanos() as u64],
            );
        }
    }

    /// Has the first rank that has a `report` print one table for all that do. Collective.
    pub fn print_for_job(report: Option<&Self>, mpi: &Mpi) -> libmpi::Result<()> {
        let (world, mut table) = (mpi.world(), Table::of(report.and_then(Self::take)));
        let (rank, size) = (mpi.rank(world)?, mpi.size(world)?);
        let precedence = report.map_or(0, |_| (size - rank) as u64);
        let [first] = mpi.greatest([precedence], world)?;
        mpi.all_reduce(std::slice::from_mut(&mut table.ranks), NamedOp::Sum, world)?;
        mpi.all_reduce(table.sums.as_flattened_mut(), NamedOp::Sum, world)?;
        mpi.all_reduce(table.worst.as_flattened_mut(), NamedOp::Max, world)?;
        let who = format!("{} of {size} ranks", table.ranks);
        report.inspect(|report| report.print((precedence == first).then_some((&who, &table))));
        Ok(())
    }

    /// For a process that ends without `MPI_Finalize`.
    pub fn print_alone(&self) {
        if let Some(calls) = (std::process::id() == self.process_id).then(|| self.take()).flatten()
        {
            self.print(Some((&format!("process {}", self.process_id), &Table::of(Some(calls)))));
        }
    }

    fn take(&self) -> Option<BTreeMap<(Function, Outcome), Tally>> {
        lock(&self.calls).take()
    }

    /// A rank without a table speaks only for a node that lacks shared memory.
    fn print(&self, table: Option<(&str, &Table)>) {
        let sharing = self.sharing.get().filter(|(_, it)| table.is_some() || it.is_noteworthy);
        let heading = table.map(|(who, _)| format!("{who}: {}", self.heading));
        let sharing = sharing.map(|(rank, sharing)| format!("rank {rank}: {sharing}"));
        let lines =
            heading.into_iter().chain(sharing).chain(table.into_iter().flat_map(|it| it.1.lines()));
        lines.for_each(|line| say(format_args!("{line}")));
    }
}

impl Table {
    /// That of one rank, or of none.
    fn of(calls: Option<BTreeMap<(Function, Outcome), Tally>>) -> Self {
        let of_row = |(function, outcome): (String, Outcome)| {
            let tally = calls.iter().flatten().find(|&(&key, _)| key == (&function, outcome));
            tally.map_or([0; 3], |(_, &tally)| tally)
        };
        let (mut sums, mut all) = (Vec::from_iter(rows().map(of_row)), [0; 3]);
        sums.iter().for_each(|&tally| add(&mut all, tally));
        sums.push(all);
        Self { ranks: calls.is_some().into(), worst: sums.clone(), sums }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let line = |name: &str, [calls, bytes, mean, worst]: [String; 4], outcome: &str| {
            format!("{name:<29}{calls:>11}{bytes:>16}{mean:>12}{worst:>12}  {outcome}")
                .trim_end()
                .into()
        };
        let names = rows().map(|(function, outcome)| (function, outcome.to_string()));
        let rows =
            names.chain([("all".into(), String::new())]).zip(self.sums.iter().zip(&self.worst));
        let rows = rows.filter(|((name, _), (sums, _))| sums[0] > 0 || name == "all");
        let seconds = |nanoseconds: u64| format!("{:.6}", nanoseconds as f64 / 1e9);
        let titles = line(
            "collective",
            ["calls", "bytes", "mean s", "worst s"].map(String::from),
            "outcome",
        );
        std::iter::once(titles).chain(rows.map(
            move |((name, outcome), (&[calls, bytes, time], worst))| {
                line(
                    &name,
                    [
                        calls.to_string(),
                        bytes.to_string(),
                        seconds(time / self.ranks),
                        seconds(worst[2]),
                    ],
                    &outcome,
                )
            },
        ))
    }
}

/// Each function with each outcome.
fn rows() -> impl Iterator<Item = (String, Outcome)> {
    use Reason::*;
    let reasons =
        [Intercommunicator, OtherJob, Unseen, NoCommunicator, Starting, Finalizing, Watching];
    let outcomes = move || {
        [Outcome::Served].into_iter().chain(reasons.map(Outcome::PassedOn)).chain([Outcome::Failed])
    };
    let forms = |name: &str| {
        [format!("MPI_{name}"), format!("MPI_I{}", name.to_lowercase()), format!("MPI_{name}_init")]
    };
    NAMES
        .into_iter()
        .flat_map(forms)
        .flat_map(move |function| outcomes().map(move |it| (function.clone(), it)))
}

fn add(tally: &mut Tally, more: Tally) {
    tally.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more));
}
