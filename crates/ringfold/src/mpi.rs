//! Ranks that are the processes of an MPI job.
//!
//! MPI only carries point-to-point messages here, on private copies of the program's communicators.
//! With the feature `mpi`, `Communicator::from_rsmpi` does all of this in one call.
//!
//! Everything made here calls MPI. So it may only be used, and dropped, by threads that may call MPI,
//! and before MPI is finalised.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cartesian::Grid;
use libmpi::{Comm, Duplicate, Mpi};
use transport::{Address, MpiWire, Tag};

use crate::group::Group;
use crate::meeting::Meetings;
use crate::request::Queue;
use crate::set_up::{errand, set_up};
use crate::site::Site;
use crate::waiting::{block_on, poll_once, suspend, wait_until};
use crate::{Communicator, Error, Request, Result, Settings};

/// A process's part in a job: one private communicator and one share of its node's memory, which all
/// its [`Communicator`]s use. Threads may share it.
pub struct Job {
    mpi: &'static Mpi,
    /// Lives as long as the site, whose wire owns it.
    private: Comm,
    site: Arc<Site>,
    /// The tag that every rank has kept for `MPI_COMM_WORLD`, until that needs it.
    world_tag: Mutex<Option<Tag>>,
    meetings: Meetings,
    /// Whether any rank may call MPI from several threads at once. Ranks can differ in that, as the
    /// programs of a coupled job do, but all must meet or none.
    multithreaded: bool,
}

impl Job {
    /// Sets up the ranks of `world`. Collective. It duplicates that, and so runs its attribute callbacks.
    pub fn join(mpi: &'static Mpi, world: Comm, settings: &Settings) -> Result<Self> {
        let mut copy = mpi.start_duplicate(world)?;
        let mut job = await_everyone(settings, async {
            let wire = wire_on(mpi, &mut copy).await?;
            let own = u8::from(mpi.is_multithreaded()?);
            let all = errand_on(mpi, &wire, settings)?.gather_from_each(own).await?;
            let job = Self::on(mpi, wire, None, settings).await?;
            Ok(Self { multithreaded: all.contains(&1), ..job })
        })?;
        settings.fit(mpi.size(world)?)?;
        job.world_tag = (world == mpi.world()).then(|| job.site.endpoint.tag()).transpose()?.into();
        Ok(job)
    }

    /// A communicator of the ranks of `comm`, an intracommunicator. Collective.
    pub fn communicator(&self, comm: Comm) -> Result<Communicator> {
        let Self { mpi, private, ref site, .. } = *self;
        let Some(ranks) = mpi.ranks_in(comm, private)? else {
            return Self::communicator_alone(mpi, comm, &site.settings);
        };
        let grid = site.grid(ranks.len(), topology(mpi, comm)?)?;
        let kept = self
            .world_tag
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take_if(|_| comm == mpi.world());
        let (tag, members) = match kept {
            Some(tag) => (tag, ranks.into_iter().map(Address::first).collect()),
            None => {
                let tag = site.endpoint.tag()?;
                let members = self
                    .exchange(tag.address(), comm, &ranks, &grid)
                    .inspect_err(|_| tag.retire())?;
                (tag, members)
            }
        };
        Ok(Communicator::new(Group::new(Arc::clone(site), tag, &members, grid), site.settings.rule))
    }

    /// How many ranks of this one's node share memory.
    pub fn sharing(&self) -> &crate::Sharing {
        &self.site.sharing
    }

    /// Stays until every rank has left, so that one which waits for this rank in vain is told so.
    /// Collective, once the rank has dropped its communicators.
    pub fn leave(&self) -> Result<()> {
        self.meetings.take_leave(&self.site, self.mpi.size(self.private)?)
    }

    /// As [`communicator`](Self::communicator), with a set-up of its own. Collective.
    pub fn communicator_alone(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Communicator> {
        let (topology, wire) = (topology(mpi, comm)?, private_copy(mpi, comm)?);
        block_on(None, Self::on(mpi, wire, topology.as_ref(), settings))?
            .into_communicator(topology)
    }

    /// Starts [`communicator_alone`](Self::communicator_alone). Its private copy comes from
    /// `MPI_Comm_idup`, which runs the program's attribute callbacks.
    pub fn start_communicator(
        mpi: &'static Mpi,
        comm: Comm,
        settings: &Settings,
    ) -> Result<Request<Communicator>> {
        let (topology, settings) = (topology(mpi, comm)?, settings.clone());
        let mut copy = mpi.start_duplicate(comm)?;
        Ok(Arc::new(Queue::default()).start(async move {
            let wire = wire_on(mpi, &mut copy).await?;
            Self::on(mpi, wire, topology.as_ref(), &settings).await?.into_communicator(topology)
        }))
    }

    async fn on(
        mpi: &'static Mpi,
        wire: Arc<MpiWire>,
        topology: Option<&Grid>,
        settings: &Settings,
    ) -> Result<Self> {
        let mut everyone = errand_on(mpi, &wire, settings)?;
        let (private, size) = (wire.comm(), everyone.size());
        let layout = topology.map_or("no grid".into(), |grid| format!("the grid {grid}"));
        let turn = everyone.next_turn();
        everyone.group.addresses(Address::first(everyone.rank()), layout, turn).await?;
        let site = set_up(wire, everyone, settings, device::cuda::driver(), true).await?;
        if settings.record.is_some() {
            // All of a process's set-ups share the file of its rank in the world, if there is one.
            let world = if mpi.is_initialized() { mpi.world() } else { private };
            let members = mpi.ranks_in(private, world)?.unwrap_or_else(|| (0..size).collect());
            site.record((mpi.rank(world)?, mpi.size(world)?), members.into_iter())?;
        }
        let (world_tag, meetings) = Default::default();
        Ok(Self { mpi, private, site, world_tag, meetings, multithreaded: false })
    }

    /// The address that each member of `comm` has in the communicator on `grid`.
    fn exchange(
        &self,
        own: Address,
        comm: Comm,
        ranks: &[usize],
        grid: &Grid,
    ) -> Result<Vec<Address>> {
        let mpi = self.mpi;
        if ranks.len() == 1 {
            return Ok(vec![own]);
        }
        // Nothing can watch over a wait in MPI's own split, so members meet first. Those of threads that
        // run at once could not be told apart.
        if !self.multithreaded {
            self.meetings.meet(&self.site, ranks)?;
        }
        let wire = private_copy(mpi, comm)?;
        let mut members = errand_on(mpi, &wire, &self.site.settings)?;
        let turn = members.next_turn();
        block_on(None, members.group.addresses(own, format!("the grid {grid}"), turn))
    }

    fn into_communicator(self, topology: Option<Grid>) -> Result<Communicator> {
        // A program that uses only sessions has no world for a grid to fit.
        if self.mpi.is_initialized() {
            self.site.settings.fit(self.mpi.size(self.mpi.world())?)?;
        }
        let grid = self.site.grid(self.mpi.size(self.private)?, topology)?;
        Communicator::first(self.site, grid)
    }
}

#[cfg(feature = "mpi")]
impl Communicator {
    /// A communicator of the ranks of one of rsmpi's, on its Cartesian topology if it has one.
    /// Collective. As with rsmpi's own, use it only from threads that may call MPI.
    pub fn from_rsmpi(
        comm: &impl ::mpi::traits::Communicator,
        settings: &Settings,
    ) -> Result<Self> {
        let mut handle = 0_usize;
        // SAFETY: a handle is a pointer or an `int`, which is the low end of a `Comm`.
        // It is borrowed for as long as it is used.
        let comm = unsafe {
            (&raw mut handle).cast::<::mpi::ffi::MPI_Comm>().write(comm.as_raw());
            Comm::from_raw(handle)
        };
        Job::communicator_alone(Mpi::loaded()?, comm, settings)
    }
}

/// Waits for a job's set-up, which a rank without ringfold never comes to.
fn await_everyone<T>(settings: &Settings, set_up: impl Future<Output = Result<T>>) -> Result<T> {
    /// Ranks leave `MPI_Init` at about the same time.
    const WARN_AFTER: Duration = Duration::from_secs(20);
    let (since, mut set_up, mut warned) = (Instant::now(), pin!(set_up), false);
    wait_until(None, || {
        let waited = since.elapsed();
        let absence = Error::Absent { seconds: waited.as_secs() };
        if settings.timeout.is_some_and(|limit| waited >= limit) {
            return Some(Err(absence));
        }
        if waited >= WARN_AFTER && !std::mem::replace(&mut warned, true) {
            crate::say(format_args!("{absence}; it goes on waiting"));
        }
        poll_once(set_up.as_mut())
    })
}

async fn wire_on(mpi: &'static Mpi, copy: &mut Duplicate) -> Result<Arc<MpiWire>> {
    loop {
        match copy.test(mpi)? {
            // SAFETY: the copy is new, and only an endpoint uses the wire.
            Some(private) => return Ok(Arc::new(unsafe { MpiWire::adopt(mpi, private) }?)),
            None => suspend().await,
        }
    }
}

fn private_copy(mpi: &'static Mpi, comm: Comm) -> Result<Arc<MpiWire>> {
    // SAFETY: only an endpoint uses the wire.
    Ok(Arc::new(unsafe { MpiWire::copy_of(mpi, comm) }?))
}

fn errand_on(mpi: &Mpi, wire: &Arc<MpiWire>, settings: &Settings) -> Result<Communicator> {
    errand(wire.clone(), mpi.rank(wire.comm())?, mpi.size(wire.comm())?, settings)
}

fn topology(mpi: &Mpi, comm: Comm) -> Result<Option<Grid>> {
    Ok(mpi.cartesian_extents(comm)?.map(Grid::new).transpose()?)
}
