//! The drop-in's life in a process: from MPI's start to its end.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use libmpi::{Comm, Mpi};
use ringfold::mpi::Job;
use ringfold::{Communicator, Settings};

use crate::call::{Stop, contain, raise};
use crate::failure::{Failure, Result};
use crate::recording::Recording;
use crate::report::{Function, Outcome, Reason, Report, say};
use crate::{bypass, communicators, lock};

static PROCESS: OnceLock<Process> = OnceLock::new();

thread_local! {
    /// Whether the vendor's `MPI_Init` is running, which may make collective calls of its own.
    static STARTING: Cell<bool> = const { Cell::new(false) };
}

/// Exists once the program has called into a real MPI. Until then the drop-in does nothing.
pub struct Process {
    pub mpi: &'static Mpi,
    /// Whether there is a report or a recording: all that a call need ask if there is neither.
    pub is_observed: bool,
    pub recording: Option<Recording>,
    report: Option<Report>,
    settings: Result<Settings>,
    phase: Mutex<Phase>,
    awaits_finalize: AtomicBool,
}

#[derive(Clone)]
enum Phase {
    /// No `MPI_Init` was seen: the program uses sessions.
    Alone,
    Started(Result<Arc<Job>>),
    /// Every call goes to the vendor, so there is no job to join.
    Watching,
    Finalized,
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
        if code != 0 || !mpi.is_initialized() || !matches!(*lock(&process.phase), Phase::Alone) {
            return code;
        }
        let phase = contain(|| process.start());
        *lock(&process.phase) =
            phase.clone().unwrap_or_else(|failure| Phase::Started(Err(failure)));
        phase.map_or_else(|failure| raise(mpi, "MPI_Init", mpi.world(), &failure), |_| code)
    }

    /// Makes ringfold's side of `comm`. Collective.
    pub fn connect(&self, comm: Comm) -> Result<Communicator, Stop> {
        let (mpi, phase) = (self.mpi, lock(&self.phase).clone());
        match phase {
            _ if STARTING.get() => Err(Stop::PassOn(Reason::Starting)),
            Phase::Watching => Err(Stop::PassOn(Reason::Watching)),
            Phase::Finalized => Err(Stop::PassOn(Reason::Finalizing)),
            // Nothing tells whether spawned or connected ranks have the drop-in too.
            _ if mpi.is_running() && mpi.ranks_in(comm, mpi.world())?.is_none() => {
                Err(Stop::PassOn(Reason::OtherJob))
            }
            Phase::Alone => {
                self.await_finalize()?;
                Ok(Job::communicator_alone(mpi, comm, self.settings()?)?)
            }
            Phase::Started(job) => Ok(job?.communicator(comm)?),
        }
    }

    pub fn is_watching(&self) -> bool {
        self.settings.as_ref().is_ok_and(|settings| settings.watch)
    }

    pub fn count(&self, function: Function, outcome: Outcome) {
        if let Some(report) = &self.report {
            report.count(function, outcome);
        }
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
            PROCESS.get().iter().flat_map(|process| &process.report).for_each(Report::print);
        }
        let mut settings = Settings::from_env().map_err(Failure::from);
        // The program's calls are recorded here, so the engine must not record their pieces.
        let recording = settings
            .as_mut()
            .ok()
            .and_then(|settings| Some(Recording::new(mpi, settings.record.take()?, settings)));
        if recording.is_none() && settings.as_ref().is_ok_and(|settings| settings.watch) {
            settings = Err(Failure::NothingToWatch);
        }
        let report = settings.iter().find(|settings| settings.report).map(|settings| {
            // SAFETY: the function is part of this library, whose handlers run before it unloads.
            unsafe { libc::atexit(print_report) };
            Report::new(mpi, settings)
        });
        let is_observed = report.is_some() || recording.is_some();
        Self {
            mpi,
            is_observed,
            recording,
            report,
            settings,
            phase: Phase::Alone.into(),
            awaits_finalize: false.into(),
        }
    }

    pub fn settings(&self) -> Result<&Settings> {
        self.settings.as_ref().map_err(Failure::clone)
    }

    fn start(&self) -> Result<Phase> {
        self.await_finalize()?;
        let phase = match self.settings()? {
            Settings { watch: true, .. } => Phase::Watching,
            settings => Phase::Started(Ok(Job::join(self.mpi, self.mpi.world(), settings)?.into())),
        };
        if let (Some(report), Phase::Started(Ok(job))) = (&self.report, &phase) {
            report.set_sharing(job.sharing());
        }
        // This may fail on some ranks only, so it comes after all that the others would wait in.
        self.recording.as_ref().map(Recording::start).transpose()?;
        Ok(phase)
    }

    /// No hook on `MPI_Finalize` sees every binding, but `MPI_COMM_SELF` is always freed. Asked
    /// at the start, it notifies ringfold after the program, whose callbacks are still served.
    fn await_finalize(&self) -> Result<()> {
        let mpi = self.mpi;
        if !mpi.is_running() || self.awaits_finalize.swap(true, Relaxed) {
            return Ok(());
        }
        if let Some(report) = &self.report {
            report.set_world_rank(mpi.rank(mpi.world())?);
        }
        Ok(mpi.when_comm_freed(mpi.comm_self(), |_| {
            PROCESS.get().into_iter().for_each(Self::leave)
        })?)
    }

    fn leave(&self) {
        let phase = std::mem::replace(&mut *lock(&self.phase), Phase::Finalized);
        let _ = contain::<_, Failure>(|| {
            communicators::forget_all();
            self.recording.iter().for_each(Recording::close);
            if let Phase::Started(Ok(job)) = phase {
                job.leave().unwrap_or_else(|error| say(format_args!("MPI_Finalize: {error}")));
            }
            Ok(())
        });
    }
}
