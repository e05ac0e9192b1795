//! Entries in a record for the program's calls, whether ringfold serves them or the vendor does.
//!
//! Nothing here sends a message, so watching the vendor leaves the job's traffic as it was.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use libmpi::{Comm, Mpi};
use record::{Digest, Entry, Header, Journal};
use ringfold::Settings;

use crate::call::contain;
use crate::failure::{Failure, Result};
use crate::footprint::{Footprint, Member, Recordable, Region};
use crate::report::{Function, Reason, say};
use crate::{communicators, lock};

/// A process's record.
pub struct Recording {
    mpi: &'static Mpi,
    directory: PathBuf,
    engine: String,
    root: OnceLock<Result<Arc<Journal>>>,
}

/// The entry of a call that is under way, if it has one.
#[derive(Default)]
pub struct Pending(Option<Box<Begun>>);

struct Begun {
    known: Arc<Known>,
    entry: Entry,
    input: u64,
    /// Absent for a call that returns before it has an output.
    output: Option<Region>,
}

/// An intracommunicator of ranks in `MPI_COMM_WORLD`.
struct Known {
    member: Member,
    journal: Journal,
}

static KNOWN: Mutex<BTreeMap<Comm, Arc<Known>>> = Mutex::new(BTreeMap::new());

impl Recording {
    pub fn new(mpi: &'static Mpi, directory: PathBuf, settings: &Settings) -> Self {
        let engine = match settings.watch {
            true => mpi.version(),
            false => format!("ringfold with sum {}, procs {}", settings.rule, settings.procs),
        };
        Self { mpi, directory, engine, root: OnceLock::new() }
    }

    /// Makes the rank's file, and names the world before any other communicator of all ranks.
    pub fn start(&self) -> Result<()> {
        self.find(self.mpi.world(), None).map(drop)
    }

    fn open(&self) -> Result<&Journal> {
        let open = || {
            let (rank, ranks) =
                (self.mpi.rank(self.mpi.world())?, self.mpi.size(self.mpi.world())?);
            let (rank, ranks, engine) = (rank as u32, ranks as u32, self.engine.clone());
            let root = Journal::root(&self.directory, "mpi", Header { rank, ranks, engine });
            Ok(root.map_err(ringfold::Error::from)?)
        };
        self.root.get_or_init(open).as_deref().map_err(Failure::clone)
    }

    /// Marks the file as whole, since the process may never run its exit handlers.
    pub fn close(&self) {
        self.root.get().into_iter().flatten().for_each(|root| root.close());
    }

    /// Names a communicator as it is made. Its first call may come in any order among threads.
    pub fn adopt(&self, parent: Comm, comm: Comm) {
        let _ = contain(|| self.find(comm, self.find(parent, None)?.as_deref()));
    }

    /// Digests a call's input. A call with bad arguments gets no entry, and is refused later.
    ///
    /// # Safety
    /// As for the MPI function.
    pub unsafe fn begin(
        &self,
        (function, form): (Function, Option<Reason>),
        comm: Comm,
        arguments: &dyn Recordable,
    ) -> Result<Pending> {
        let known = if form == Some(Reason::Persistent) { None } else { self.find(comm, None)? };
        let begin = |known: Arc<Known>| {
            let Known { member, journal } = &*known;
            // SAFETY: the caller's promise.
            let footprint = unsafe { arguments.footprint(member) }.ok()?;
            let handles = footprint.handles(self.mpi);
            let Footprint { input, output, count, root, .. } = footprint;
            let entry = journal.begin(format_args!("{function}{handles}"), count, root)?;
            // SAFETY: the caller's promise.
            let input = unsafe { input.digest(member) }.ok()?;
            Some(Box::new(Begun { known, entry, input, output: form.is_none().then_some(output) }))
        };
        Ok(Pending(known.and_then(begin)))
    }

    fn find(&self, comm: Comm, parent: Option<&Known>) -> Result<Option<Arc<Known>>> {
        let mpi = self.mpi;
        if mpi.is_null_comm(comm) || mpi.is_finalized() {
            return Ok(None);
        }
        if let Some(known) = lock(&KNOWN).get(&comm) {
            return Ok(Some(Arc::clone(known)));
        }
        if !mpi.is_initialized() {
            static ONCE: std::sync::Once = std::sync::Once::new();
            ONCE.call_once(|| say(format_args!("calls before MPI_Init are not recorded")));
            return Ok(None);
        }
        // It is too late to hear of the end of a communicator whose callbacks are running.
        if communicators::is_freeing(comm) || mpi.is_inter(comm).map_err(Failure::Raised)? {
            return Ok(None);
        }
        let Some(members) = mpi.ranks_in(comm, mpi.world())? else { return Ok(None) };
        let member = Member { mpi, comm, rank: mpi.rank(comm)?, ranks: members.len() };
        let parent = parent.map_or(self.open()?, |parent| &parent.journal);
        let journal = parent.child(members.into_iter().map(|rank| rank as u32));
        if !mpi.is_predefined(comm) {
            mpi.when_comm_freed(comm, forget)?;
        }
        let known = Arc::new(Known { member, journal });
        lock(&KNOWN).insert(comm, Arc::clone(&known));
        Ok(Some(known))
    }
}

impl Pending {
    /// Lets the vendor carry the call out, and then writes the entry.
    pub fn after<T>(self, vendor: impl FnOnce() -> T) -> T {
        let result = vendor();
        self.end();
        result
    }

    /// Digests the call's output, and writes the entry.
    pub fn end(self) {
        let Some(begun) = self.0 else { return };
        let Begun { known, entry, input, output } = *begun;
        let _ = contain::<_, Failure>(|| {
            // SAFETY: the program's call, for which `begin` had a promise, has yet to return.
            let output =
                output.map(|output| unsafe { output.digest(&known.member) }).transpose()?;
            known.journal.end(entry, input, output.unwrap_or_else(|| Digest::default().value()));
            Ok(())
        });
    }
}

/// Drops what is known of a handle that is being freed, since MPI will use it again.
fn forget(comm: Comm) {
    lock(&KNOWN).remove(&comm);
}
