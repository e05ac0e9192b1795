//! Entries in a record for the program's calls, whether ringfold serves them or the vendor does.
//!
//! Nothing here sends a message, so watching the vendor leaves the job's traffic as it was.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};

use libmpi::{Mpi, Named, NamedOp};
use record::{Header, Journal, Number};
use ringfold::raw::{Addresses, Extent, Layout, Recorded, say};
use ringfold::{Settings, Stream};

use crate::arguments::Lowered;
use crate::communicators::Known;
use crate::failure::{Failure, Result};
use crate::report::Function;

/// A process's record.
pub struct Recording {
    mpi: &'static Mpi,
    directory: PathBuf,
    engine: String,
    root: OnceLock<Result<Arc<Journal>>>,
}

/// All that a call's entry follows from, each time that it is made.
pub struct Description {
    journal: Arc<Journal>,
    operation: Operation,
    number: Option<Number>,
    items: usize,
    root: Option<usize>,
    addresses: Addresses,
    layouts: [Option<Box<Layout>>; 2],
    extents: [Extent; 2],
    long_double_bytes: [Option<usize>; 2],
}

/// A function with the datatype and the op that it has, by their names if they are predefined.
#[derive(Hash)]
struct Operation {
    function: Function,
    datatype: Option<Option<Named>>,
    op: Option<Option<NamedOp>>,
}

impl Recording {
    pub fn new(mpi: &'static Mpi, directory: PathBuf, settings: &Settings) -> Self {
        let engine = match settings.watch {
            true => mpi.version(),
            false => format!("ringfold with sum {}, procs {}", settings.rule, settings.procs),
        };
        Self { mpi, directory, engine, root: OnceLock::new() }
    }

    /// Marks the file as whole, since the process may never run its exit handlers.
    pub fn close(&self) {
        self.root.get().into_iter().flatten().for_each(|root| root.close());
    }

    /// That of a communicator, if its ranks are all in `MPI_COMM_WORLD`. The first time, that names it:
    /// after its `parent` as it is made, since its first call may come in any order among threads.
    pub fn journal(&self, known: &Known, parent: Option<&Known>) -> Result<Option<Arc<Journal>>> {
        let mpi = self.mpi;
        if let Some(journal) = known.journal.get() {
            return Ok(journal.clone());
        }
        if !mpi.is_running() {
            static ONCE: Once = Once::new();
            ONCE.call_once(|| {
                say(format_args!("calls before MPI_Init or after MPI_Finalize are not recorded"))
            });
            return Ok(None);
        }
        let parent = parent.map(|parent| self.journal(parent, None)).transpose()?.flatten();
        let (members, root) = (mpi.ranks_in(known.comm, mpi.world())?, self.open()?);
        let child = |members: Vec<usize>| {
            Arc::new(
                parent
                    .as_deref()
                    .unwrap_or(root)
                    .child(members.into_iter().map(|rank| rank as u32)),
            )
        };
        Ok(known.journal.get_or_init(|| members.map(child)).clone())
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
}

impl Description {
    /// That of a `call` that touches these `extents`.
    pub fn new(
        mpi: &Mpi,
        journal: Arc<Journal>,
        (function, call): (Function, &Lowered<'_>),
        extents: [Extent; 2],
    ) -> Self {
        let Lowered { args, addresses, types, items, datatype, op, .. } = *call;
        let (datatype, op) =
            (datatype.map(|it| mpi.datatype_name(it)), op.map(|it| mpi.op_name(it)));
        Self {
            journal,
            operation: Operation { function, datatype, op },
            number: args.reduction.copied().map(Recorded::number),
            items,
            root: args.collective.has_root().then_some(args.root),
            addresses,
            layouts: args.layouts.map(|layout| layout.cloned().map(Box::new)),
            extents,
            long_double_bytes: types.map(|datatype| datatype?.long_double_bytes(mpi)),
        }
    }

    /// Starts an entry in a `place`, unless the recording has ended, and digests the input.
    ///
    /// # Safety
    /// The program must be making the call.
    pub unsafe fn begin(&self, place: &mut Option<Recorded>) -> Result<()> {
        let Self { journal, operation, items, root, addresses, layouts, extents, .. } = self;
        let Some(entry) = journal.begin(operation, *items, *root) else {
            return Ok(());
        };
        let buffers = (*addresses, layouts.each_ref().map(Option::as_deref), extents.clone());
        let recorded =
            place.insert(Recorded::new(Arc::clone(journal), entry, buffers, Stream::OF_MPI));
        recorded.keep_values(self.number);
        recorded.blank_long_doubles(self.long_double_bytes);
        // SAFETY: the caller's promise.
        Ok(unsafe { recorded.begin() }.inspect_err(|_| *place = None)?)
    }
}

impl Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let datatype = self.datatype.map(|name| name.map_or("derived", Named::text));
        let op = self.op.map(|name| name.map_or("custom", NamedOp::text));
        f.write_str(self.function)?;
        datatype.into_iter().chain(op).try_for_each(|word| write!(f, " {word}"))
    }
}
