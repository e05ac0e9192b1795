//! Ringfold's side of each MPI intracommunicator, from its creation until it is freed.
//!
//! All members of a communicator make its children in the same order, so each child has a name that
//! they all know. The first collective therefore sends nothing but its own messages.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use libmpi::{Comm, Mpi, Neighbours, Registry};
use record::Journal;
use ringfold::mpi::Job;
use ringfold::raw::Name;
use ringfold::{Communicator, Stream};

use crate::failure::{Failure, Stop};

pub static COMMUNICATORS: Registry<Known> = Registry::new();

pub struct Known {
    pub comm: Comm,
    /// The job that carries its calls and its name there, or why there is none.
    pub home: Result<(Arc<Job>, Name), Stop>,
    /// Once it has been asked for: absent if its calls are not recorded.
    pub journal: OnceLock<Option<Arc<Journal>>>,
    /// Once they have been asked for, with a number that no other's have.
    neighbours: OnceLock<(u32, Neighbours)>,
    children: AtomicU64,
    engine: OnceLock<Communicator>,
    /// For its non-blocking calls. Ranks may order those differently among the others, as vendors let them.
    beside: OnceLock<Communicator>,
}

/// What tells the name of the second from that of the first.
const BESIDE: &str = "non-blocking";

impl Known {
    pub fn new(comm: Comm, home: Result<(Arc<Job>, Name), Stop>) -> Self {
        let (journal, neighbours, children, engine, beside) = Default::default();
        Self { comm, home, journal, neighbours, children, engine, beside }
    }

    /// A duplicate with a `name`, which shares all that this one has worked out.
    pub fn duplicate(&self, comm: Comm, job: Arc<Job>, name: Name) -> Self {
        let mut known = Self::new(comm, Ok((job, name)));
        if let Some(engine) = self.engine.get() {
            known.engine = engine.duplicate(name).into();
        }
        known
    }

    /// The job and name of the next communicator that all members make from this one.
    pub fn next_child(&self) -> Option<(Arc<Job>, Name)> {
        let (job, name) = self.home.as_ref().ok()?;
        Some((Arc::clone(job), name.child(self.children.fetch_add(1, Relaxed))))
    }

    /// A duplicate that MPI knows nothing of, for calls in an order of their own. All members must make it.
    pub fn twin(&self) -> Result<Self, Stop> {
        self.engine()?;
        let (job, name) = self.next_child().expect("it has an engine");
        let twin = self.duplicate(self.comm, job, name);
        twin.engine()?.set_eager(false);
        Ok(twin)
    }

    /// This rank's in its topology, and a number that stands for them.
    #[inline(always)]
    pub fn neighbours(&self, mpi: &Mpi) -> Result<&(u32, Neighbours), Failure> {
        self.neighbours.get().map_or_else(|| self.find_neighbours(mpi), Ok)
    }

    /// What carries its calls, made on first use without a message.
    #[inline(always)]
    pub fn engine(&self) -> Result<&Communicator, Stop> {
        self.engine.get().map_or_else(|| self.connect(), Ok)
    }

    /// The same for its non-blocking calls.
    #[inline(always)]
    pub fn engine_beside(&self) -> Result<&Communicator, Stop> {
        self.beside.get().map_or_else(|| self.connect_beside(), Ok)
    }

    /// Whether one of those two has this `name`.
    pub fn is_named(&self, name: Name) -> bool {
        self.home.iter().any(|&(_, own)| [own, own.child(BESIDE)].contains(&name))
    }

    pub fn is_in(&self, job: &Arc<Job>) -> bool {
        self.home.as_ref().is_ok_and(|(own, _)| Arc::ptr_eq(own, job))
    }

    #[cold]
    fn find_neighbours(&self, mpi: &Mpi) -> Result<&(u32, Neighbours), Failure> {
        static FOUND: AtomicU32 = AtomicU32::new(0);
        let found = mpi.neighbours(self.comm)?.ok_or(Failure::NoTopology)?;
        Ok(self.neighbours.get_or_init(|| (FOUND.fetch_add(1, Relaxed), found)))
    }

    #[cold]
    fn connect(&self) -> Result<&Communicator, Stop> {
        let (job, name) = self.home.clone()?;
        let ranks = job.ranks_of(self.comm)?.expect("a job has its communicators' ranks");
        let mut engine = job.named(self.comm, &ranks, name)?;
        engine.set_stream(Stream::OF_MPI);
        engine.set_eager(true);
        Ok(self.engine.get_or_init(|| engine))
    }

    #[cold]
    fn connect_beside(&self) -> Result<&Communicator, Stop> {
        let (engine, (_, name)) = (self.engine()?, self.home.clone()?);
        Ok(self.beside.get_or_init(|| engine.duplicate(name.child(BESIDE))))
    }
}

impl Drop for Known {
    fn drop(&mut self) {
        let Ok((job, name)) = &self.home else { return };
        let engines = [(&self.engine, *name), (&self.beside, name.child(BESIDE))];
        engines.iter().filter(|(engine, _)| engine.get().is_none()).for_each(|it| job.forgo(it.1));
    }
}
