//! Conjugate gradient for a complex field on a 4-D lattice, with the same bits on any processor grid.
//!
//! ```sh
//! cargo run --release --example cg -- --lattice 8.8.8.12 --mpi 1.1.2.3      # ranks are threads
//! cargo build --release --example cg --features mpi
//! mpirun -n 6 target/release/examples/cg --lattice 8.8.8.12 --mpi 1.1.2.3
//! ```
//!
//! A site's arithmetic does not depend on who owns it, and every sum over sites is exact. So all that
//! this prints on standard output is the same on every grid, and with `--device`.

mod device;
mod operator;
mod solver;

use std::hint::black_box;
use std::io::Write;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ringfold::{Communicator, Complex, Grid, Partition, Procs, Settings, Transfer};

use operator::{Laplacian, mix, noise};

type Field = Vec<Complex<f64>>;

/// Solves (m² − ∇²)x = b in a random U(1) gauge field.
#[derive(Parser)]
struct Problem {
    /// Sites along each of four dimensions
    #[arg(long, default_value = "8.8.8.12", value_parser = four_extents)]
    lattice: [usize; 4],
    /// Ranks along each of them
    #[arg(long, visible_alias = "procs", default_value = "1.1.1.1")]
    mpi: Grid,
    /// The mass m
    #[arg(long, default_value_t = 0.1, value_parser = finite)]
    mass: f64,
    /// The relative residual at which to stop
    #[arg(long, default_value = "1e-12", value_parser = positive)]
    tolerance: f64,
    /// Iterate on the GPU, with stream-ordered calls
    #[arg(long)]
    device: bool,
}

fn main() -> Result<()> {
    let problem = Problem::parse();
    let lattice = Partition::blocked(problem.mpi.clone(), &problem.lattice)?;
    let room = black_box(&mut Field::new()).try_reserve_exact(lattice.count());
    room.context("rank 0 has no room to gather the solution; take a smaller lattice")?;
    let settings = Settings { procs: Procs::Grid(problem.mpi.clone()), ..Settings::from_env()? };
    let run = |comm| problem.solve(comm, &lattice);

    let launchers = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
    if launchers.iter().any(|variable| std::env::var_os(variable).is_some()) {
        return as_process(&settings, run);
    }
    let ranks = Communicator::threads(problem.mpi.ranks(), &settings)?;
    thread::scope(|scope| {
        let threads = Vec::from_iter(ranks.into_iter().map(|comm| scope.spawn(|| run(comm))));
        threads.into_iter().try_for_each(|rank| rank.join().ok().context("a rank panicked")?)
    })
}

impl Problem {
    /// One rank's part of the work.
    fn solve(&self, mut comm: Communicator, lattice: &Partition) -> Result<()> {
        let (part, comm) = (lattice.part(comm.rank()), &mut comm);
        let operator = &mut Laplacian::new(comm, lattice, self.mass)?;
        let source = Field::from_iter((0..part.count()).map(|site| noise(&part.index(site), 4)));
        let solve =
            if self.device { device::conjugate_gradient } else { solver::conjugate_gradient };
        let (solution, history) = solve(comm, operator, &source, self.tolerance)?;
        let residual = solver::true_residual(comm, operator, &source, &solution)?;

        let mut whole = vec![Complex::ZERO; if comm.rank() == 0 { lattice.count() } else { 0 }];
        Transfer::gather(comm, lattice, 0)?.run(comm, &solution, &mut whole)?;
        if comm.rank() == 0 {
            let mut out = std::io::stdout().lock();
            for (iteration, residual) in history.iter().enumerate() {
                writeln!(out, "iteration {iteration:4}: residual {residual:.16e}")?;
            }
            let words = bytemuck::cast_slice::<_, u64>(&whole).iter().zip(0..);
            let digest = words.fold(0, |digest, (&word, place)| digest ^ mix(word ^ mix(place)));
            writeln!(out, "true residual {residual:.16e}")?;
            writeln!(out, "solution's digest {digest:016x}")?;
        }
        ensure!(
            residual <= 10.0 * self.tolerance,
            "the true residual {residual:e} misses the tolerance"
        );
        Ok(())
    }
}

fn four_extents(text: &str) -> Result<[usize; 4]> {
    let extents = ringfold::parse_extents(text).filter(|extents| !extents.contains(&0));
    extents.and_then(|it| it.try_into().ok()).context("give four extents above 0, as in 8.8.8.12")
}

fn finite(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).context("give a finite number")
}

fn positive(text: &str) -> Result<f64> {
    finite(text).ok().filter(|&number| number > 0.0).context("give a finite number above 0")
}

#[cfg(feature = "mpi")]
fn as_process(settings: &Settings, run: impl Fn(Communicator) -> Result<()>) -> Result<()> {
    // Between nodes, a thread of ringfold's sends the messages of stream-ordered calls.
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple)
        .context("MPI has already been started")?;
    run(Communicator::from_rsmpi(&universe.world(), settings)?)
}

#[cfg(not(feature = "mpi"))]
fn as_process(_: &Settings, _: impl Fn(Communicator) -> Result<()>) -> Result<()> {
    anyhow::bail!("this build has no MPI; add `--features mpi`, or start it without a launcher")
}
