//! The drop-in's life in a process: from MPI's start to its end.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use libmpi::{Comm, Mpi};
use ringfold::Settings;
use ringfold::mpi::Job;
use ringfold::raw::{Name, call_off_if, drive_in_common, lock, say};

use crate::communicators::{COMMUNICATORS, Known};
use crate::failure::{Failure, Result, Stop, contain, raise};
use crate::homes::{self, Sessions};
use crate::observer::Observer;
use crate::recording::Recording;
use crate::report::{Reason, Report};
use crate::{background, bypass, requests};

static PROCESS: OnceLock<Process> = OnceLock::new();

thread_local! {
    /// Whether the vendor's `MPI_Init` is running, which may make collective calls of its own.
    static STARTING: Cell<bool> = const { Cell::new(false) };
}

/// Exists once the program has called into a real MPI. Until then the drop-in does nothing.
pub struct Process {
    pub mpi: &'static Mpi,
    pub observer: Option<Box<Observer>>,
    pub sessions: Sessions,
    /// Whether any rank of the world has a report.
    is_reported: AtomicBool,
    has_blind_spots: AtomicBool,
    settings: Result<Settings>,
    /// From `MPI_Init` on: the job of `MPI_COMM_WORLD`, or why it has none.
    world: Mutex<Option<Result<Arc<Job>, Stop>>>,
}

/// How a constructor's result stems from its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descent {
    /// All members of that communicator make a copy of it.
    Duplicate,
    /// The same, and the copy cannot be used yet.
    Unfinished,
    /// All members make it, though some may get another or none.
    Part,
    /// The same, with a Cartesian topology.
    Grid,
    /// Only its own members make it, or that is an intercommunicator.
    Some,
    /// That is a group.
    Group,
}

impl Process {
    /// `None` without an MPI that ringfold knows, as with the stubs of a serial build.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        static ABSENT: AtomicBool = AtomicBool::new(false);
        PROCESS.get().or_else(|| {
            // The search is slow, so only `MPI_Init` repeats one that has failed.
            let process = if ABSENT.load(Relaxed) { None } else { Self::create() };
            ABSENT.store(process.is_none(), Relaxed);
            process
        })
    }

    /// As [`get`](Self::get), without a search.
    pub fn existing() -> Option<&'static Self> {
        PROCESS.get()
    }

    /// Runs `init`, a form of the vendor's `MPI_Init`, joins the job, and gives the code to return.
    /// One name may lead to the other, so this may be nested.
    pub fn around_init(init: impl FnOnce() -> c_int) -> c_int {
        STARTING.set(true);
        let code = init();
        STARTING.set(false);
        let Some(process) = Self::create() else { return code };
        let mpi = process.mpi;
        if code != 0 || !mpi.is_initialized() || lock(&process.world).is_some() {
            return code;
        }
        contain(|| process.start())
            .map_or_else(|failure| raise(mpi, "MPI_Init", mpi.world(), &failure), |()| code)
    }

    /// Takes note that a constructor has been called on `parent`, and of what it has `made`. Gives the
    /// code to return if that fails. Collective, as the constructor is.
    pub fn adopt(
        &self,
        function: &str,
        descent: Descent,
        parent: Comm,
        made: Option<Comm>,
    ) -> Option<c_int> {
        let parent = COMMUNICATORS.shared(parent.into_raw()).filter(|_| descent != Descent::Group);
        let inherited = parent
            .as_ref()
            .filter(|_| descent != Descent::Some)
            .and_then(|parent| parent.next_child());
        let comm = made.filter(|&made| !self.mpi.is_null_comm(made))?;
        let adopt = || {
            let known = Arc::new(match (inherited, &parent) {
                (Some((job, name)), Some(parent))
                    if matches!(descent, Descent::Duplicate | Descent::Unfinished) =>
                {
                    parent.duplicate(comm, job, name)
                }
                (Some(home), _) => Known::new(comm, Ok(home)),
                (None, Some(parent)) if descent == Descent::Unfinished => {
                    Known::new(comm, parent.home.clone())
                }
                _ if descent == Descent::Unfinished
                    || STARTING.get()
                    || self.mpi.is_inter(comm)? =>
                {
                    return Ok(());
                }
                _ => Known::new(comm, self.home(parent.as_deref(), comm)),
            });
            COMMUNICATORS.insert(comm.into_raw(), Arc::clone(&known));
            if descent == Descent::Grid {
                // The first collective reports a failure.
                known.engine().map(|engine| engine.compare_grids()).ok();
            }
            let is_named = matches!(descent, Descent::Duplicate | Descent::Part | Descent::Grid);
            self.recording()
                .iter()
                .filter(|_| is_named)
                .for_each(|recording| _ = recording.journal(&known, parent.as_deref()));
            Ok(())
        };
        contain(adopt).err().map(|failure| raise(self.mpi, function, comm, &failure))
    }

    /// Why a call on `comm` cannot be served, if that is not known.
    #[cold]
    pub fn why_unserved(&self, comm: Comm) -> Stop {
        let mpi = self.mpi;
        Stop::PassOn(match () {
            _ if self.is_watching() => Reason::Watching,
            _ if STARTING.get() => Reason::Starting,
            _ if mpi.is_null_comm(comm) || mpi.is_predefined(comm) && !mpi.is_running() => {
                Reason::NoCommunicator
            }
            _ => match (mpi.is_inter(comm), &*lock(&self.world)) {
                (Err(error), _) => return Stop::Fail(Failure::Raised(error)),
                (Ok(true), _) => Reason::Intercommunicator,
                (_, Some(Err(stop))) => return stop.clone(),
                _ => Reason::Unseen,
            },
        })
    }

    /// That of `MPI_COMM_WORLD`, while there is one.
    pub fn job(&self) -> Option<Arc<Job>> {
        lock(&self.world).as_ref()?.as_ref().ok().cloned()
    }

    /// Whether some rank of the world cannot advance all its pending calls inside any call of the vendor's.
    pub fn has_blind_spots(&self) -> bool {
        self.has_blind_spots.load(Relaxed)
    }

    fn recording(&self) -> Option<&Recording> {
        self.observer.as_ref()?.recording.as_ref()
    }

    fn report(&self) -> Option<&Report> {
        self.observer.as_ref()?.report.as_ref()
    }

    #[cold]
    fn create() -> Option<&'static Self> {
        let create = || match Mpi::loaded() {
            Ok(mpi) => Ok(PROCESS.get_or_init(|| Self::new(mpi))),
            Err(error) => Err(Failure::Mpi(error)),
        };
        match contain(create) {
            Ok(process) => Some(process),
            Err(Failure::Mpi(libmpi::Error::NotLoaded)) => None,
            Err(failure) => {
                static ONCE: std::sync::Once = std::sync::Once::new();
                ONCE.call_once(|| bypass::announce(&format!("no call can be served: {failure}")));
                None
            }
        }
    }

    fn new(mpi: &'static Mpi) -> Self {
        extern "C" fn print_report() {
            PROCESS.get().and_then(Process::report).inspect(|report| report.print_alone());
        }
        fn is_revoked(name: Name) -> bool {
            let known = COMMUNICATORS.find(|known| known.is_named(name));
            PROCESS.get().zip(known).is_some_and(|(process, it)| process.mpi.is_revoked(it.comm))
        }
        drive_in_common();
        call_off_if(is_revoked);
        let mut settings = Settings::from_env().map_err(Failure::from);
        // The program's calls are recorded here, so the engine must not record them too.
        let recording = settings
            .as_mut()
            .ok()
            .and_then(|settings| Some(Recording::new(mpi, settings.record.take()?, settings)));
        let report = settings.iter().find(|settings| settings.report).map(|settings| {
            // SAFETY: the function is part of this library, whose handlers run before it unloads.
            unsafe { libc::atexit(print_report) };
            Report::new(mpi, settings)
        });
        let observer = (recording.is_some() || report.is_some())
            .then(|| Observer { recording, report }.into());
        if observer.is_none() && settings.as_ref().is_ok_and(|settings| settings.watch) {
            settings = Err(Failure::NothingToWatch);
        }
        let (sessions, is_reported, has_blind_spots, world) = Default::default();
        Self { mpi, observer, sessions, is_reported, has_blind_spots, settings, world }
    }

    pub fn settings(&self) -> Result<&Settings> {
        self.settings.as_ref().map_err(Failure::clone)
    }

    fn is_watching(&self) -> bool {
        self.settings.as_ref().is_ok_and(|settings| settings.watch)
    }

    fn start(&self) -> Result<()> {
        let (mpi, world) = (self.mpi, self.mpi.world());
        background::note_thread_level(mpi.is_thread_multiple()?, self.sessions.are_open());
        let join = || match self.settings()? {
            Settings { watch: true, .. } => Err(Stop::PassOn(Reason::Watching)),
            settings => Ok(Arc::new(Job::join(mpi, world, settings)?)),
        };
        let job = contain(join);
        *lock(&self.world) = Some(job.clone());
        let register = |comm: Comm, name| {
            let known = Arc::new(Known::new(comm, job.clone().map(|job| (job, name))));
            COMMUNICATORS.insert(comm.into_raw(), Arc::clone(&known));
            known
        };
        let known = register(world, Name::ROOT);
        register(mpi.comm_self(), Name::ROOT.child("self"));
        // No hook on `MPI_Finalize` would come after the program's callbacks, which are still served. But
        // `MPI_COMM_SELF` is freed there, and notifies latest first.
        mpi.when_comm_freed(mpi.comm_self(), |_| PROCESS.get().into_iter().for_each(Self::leave))?;
        requests::keep_spares(mpi, !self.sessions.are_open());
        // Ranks that only watch send nothing before the end, so they cannot ask.
        let mut facts = [u64::from(self.report().is_some() && self.is_watching()), 0];
        if let Ok(job) = &job {
            let rank = mpi.rank(world)?;
            let report = self.report().inspect(|report| report.set_sharing(rank, job.sharing()));
            let is_covered = background::is_threaded()
                || mpi.calls_back()
                || job.sharing().sharers == mpi.size(world)?;
            facts = mpi.greatest([report.is_some(), !is_covered].map(u64::from), job.everyone())?;
        }
        self.is_reported.store(facts[0] == 1, Relaxed);
        self.has_blind_spots.store(facts[1] == 1, Relaxed);
        if let Err(Stop::Fail(failure)) = known.engine() {
            return Err(failure);
        }
        // This may fail on some ranks only, so it comes after all that the others would wait in.
        self.recording().iter().try_for_each(|recording| recording.journal(&known, None).map(drop))
    }

    /// The job and name of a communicator that inherits none. Collective.
    fn home(&self, parent: Option<&Known>, comm: Comm) -> Result<(Arc<Job>, Name), Stop> {
        let (mpi, world) = (self.mpi, lock(&self.world).clone());
        let inherited = parent.and_then(|parent| parent.home.clone().ok());
        let is_of_a_session = self.sessions.are_open() && !mpi.is_running();
        let job = match (inherited, world) {
            _ if self.is_watching() => return Err(Stop::PassOn(Reason::Watching)),
            (Some((job, _)), _) => job,
            _ if is_of_a_session => return Ok(self.sessions.home(mpi, comm, self.settings()?)?),
            (_, world) => world.unwrap_or(Err(Stop::PassOn(Reason::Unseen)))?,
        };
        // Nothing tells whether spawned or connected ranks have the drop-in too.
        job.ranks_of(comm)?.ok_or(Stop::PassOn(Reason::OtherJob))?;
        Ok(homes::name_in(mpi, job, comm)?)
    }

    fn leave(&self) {
        let world = lock(&self.world).replace(Err(Stop::PassOn(Reason::Finalizing)));
        let _ = contain::<_, Failure>(|| {
            let job = world.and_then(Result::ok);
            COMMUNICATORS
                .remove_all(|known| known.home.is_err() || job.iter().any(|job| known.is_in(job)));
            requests::keep_spares(self.mpi, false);
            self.recording().inspect(|recording| recording.close());
            if let Some(Err(error)) = job.map(|job| job.leave()) {
                say(format_args!("MPI_Finalize: {error}"));
            }
            if self.is_reported.load(Relaxed) {
                Report::print_for_job(self.report(), self.mpi)?;
            }
            Ok(())
        });
    }
}
