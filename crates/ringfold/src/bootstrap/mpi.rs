//! Set-up among the processes of an MPI job, on a private copy of one of its communicators.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cartesian::Grid;
use libmpi::{Comm, Duplicate, Mpi};
use ring_core::{Collective, Purpose};
use transport::{MpiWire, Name};

use super::future::{gather_from_each, poll_once, until};
use super::set_up::{provisional, set_up};
use super::sharing::Sharing;
use super::split::Wish;
use crate::call::Args;
use crate::engine::context::{Context, WARN_AFTER};
use crate::engine::group::Group;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};
use crate::settings::Settings;

/// Sets up the ranks of a wire. Collective.
pub(crate) async fn context_on(
    mpi: &'static Mpi,
    wire: Arc<MpiWire>,
    settings: &Settings,
) -> Result<(Arc<Context>, Sharing)> {
    let (private, size) = (wire.comm(), mpi.size(wire.comm())?);
    let everyone = provisional(wire.clone(), (mpi.rank(private)?, size), settings);
    let (context, sharing) = set_up(wire, &everyone, settings, true).await?;
    // A program that uses only sessions has no world for a grid to fit.
    let world = mpi.is_running().then(|| mpi.world());
    world.map(|world| settings.fit(mpi.size(world)?)).transpose()?;
    if settings.record.is_some() {
        // All of a process's set-ups share the file of its rank in the world, if there is one.
        let world = world.unwrap_or(private);
        let members = mpi.ranks_in(private, world)?.unwrap_or_else(|| (0..size).collect());
        context.record((mpi.rank(world)?, mpi.size(world)?), members.into_iter())?;
    }
    Ok((context, sharing))
}

/// The group of a wire's ranks, with a context of its own, if all have the same `topology`. Collective.
pub(crate) async fn group_on(
    mpi: &'static Mpi,
    wire: Arc<MpiWire>,
    topology: Option<Grid>,
    settings: &Settings,
) -> Result<Arc<Group>> {
    let place = (mpi.rank(wire.comm())?, mpi.size(wire.comm())?);
    let everyone = provisional(wire.clone(), place, settings);
    let asked = topology.as_ref().map_or("no grid".into(), |grid| format!("the grid {grid}"));
    let wishes = gather_from_each(&everyone, Wish::new(&asked)).await?;
    Wish::judge(&everyone, asked, &wishes)?;
    let (context, _) = context_on(mpi, wire, settings).await?;
    Ok(Group::root(&context, settings.procs.grid(place.1, topology)?))
}

/// How long set-up waits for ranks before it says so, and what it then takes for the cause.
pub(crate) type Absence = (Duration, &'static str);

/// Ranks leave `MPI_Init` at about the same time, and one without ringfold never comes.
pub(crate) const FROM_A_JOB: Absence = (
    Duration::from_secs(20),
    "most likely one was started without the preload, so put `ringfold run` before every program of the job",
);
const FROM_A_COMMUNICATOR: Absence = (WARN_AFTER, "every member must make this communicator");

/// A `step` of set-up that waits in MPI, where no stall detector sees it.
pub(crate) async fn watched<T>(
    settings: &Settings,
    (warn_after, advice): Absence,
    step: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (since, mut step, mut warned) = (Instant::now(), pin!(step), false);
    let poll = || {
        poll_once(step.as_mut()).or_else(|| {
            let waited = since.elapsed();
            let absence = Error::Absent { seconds: waited.as_secs(), advice };
            if waited >= warn_after && !std::mem::replace(&mut warned, true) {
                crate::say(format_args!("{absence}; it goes on waiting"));
            }
            settings.timeout.filter(|&limit| waited >= limit).map(|_| Err(absence))
        })
    };
    until(poll).await
}

/// Answers the questions of ranks on other nodes, until none of the job's `ranks` can have any more.
/// Those on this node need no answers, since they can see this rank's calls and its departure.
pub(crate) fn take_leave(context: &Arc<Context>, ranks: usize) -> Result<()> {
    /// Others may still have work, and a use for this core.
    const NAP: Duration = Duration::from_micros(100);
    if context.endpoint.neighbours_all(ranks) {
        return Ok(());
    }
    let everyone = Vec::from_iter(0..ranks);
    let everyone =
        Group::new(context, Name::ROOT.child("leave"), &everyone, Grid::for_ranks(ranks), None);
    let barrier = Args::new(Collective::Barrier, 0);
    // SAFETY: a barrier has no buffers.
    let task = unsafe { Task::new(&everyone, &barrier, [std::ptr::null_mut(); 2], &Mode::PLAIN) }?;
    let mut task = task.made_for(Purpose::Farewell);
    while !task.advance() {
        std::thread::sleep(NAP);
    }
    task.outcome()
}

/// A wire on a copy that is being made.
pub(crate) async fn wire_on(mpi: &'static Mpi, mut copy: Duplicate) -> Result<Arc<MpiWire>> {
    let private = until(|| copy.test(mpi).transpose()).await?;
    // SAFETY: the copy is new, and only an endpoint uses the wire.
    Ok(Arc::new(unsafe { MpiWire::adopt(mpi, private) }?))
}

/// As [`wire_on`], for a communicator with a set-up of its own.
pub(crate) async fn wire_alone(
    mpi: &'static Mpi,
    copy: Duplicate,
    settings: &Settings,
) -> Result<Arc<MpiWire>> {
    watched(settings, FROM_A_COMMUNICATOR, wire_on(mpi, copy)).await
}

/// A wire on a new copy of `comm`, made without the program's attribute callbacks. Collective.
pub(crate) async fn private_copy(
    mpi: &'static Mpi,
    comm: Comm,
    settings: &Settings,
) -> Result<Arc<MpiWire>> {
    // Such a copy can only be made by a call that blocks, so all ranks must have come first.
    let mut barrier = mpi.start_barrier(comm)?;
    let has_ended =
        || mpi.test(&mut barrier).map(|ended| ended.then_some(())).map_err(Error::from).transpose();
    watched(settings, FROM_A_COMMUNICATOR, until(has_ended)).await?;
    // SAFETY: only an endpoint uses the wire.
    Ok(Arc::new(unsafe { MpiWire::copy_of(mpi, comm) }?))
}

/// The Cartesian topology of `comm`, if it has one.
pub(crate) fn topology(mpi: &Mpi, comm: Comm) -> Result<Option<Grid>> {
    Ok(mpi.cartesian_extents(comm)?.map(Grid::new).transpose()?)
}
