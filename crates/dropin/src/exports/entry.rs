//! Where a call goes when it is passed on, or must first be shown to a profiler.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock};

use libmpi::symbol::{self, Definition};
use libmpi::{Abi, ErrorClass, Narrowing};
use ringfold::raw::say;

use crate::bypass;
use crate::failure::{Failure, raise};
use crate::process::Process;

/// Whether any call has been handed to a profiler. Until then, calls need not touch [`AWAITED`].
static PROFILED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether a profiler has this thread's call, and has yet to hand it back.
    static AWAITED: Cell<bool> = const { Cell::new(false) };
}

/// One exported name.
pub struct Entry {
    pub name: &'static str,
    profiler: OnceLock<Option<Definition>>,
    is_direct: AtomicBool,
    next: OnceLock<Next>,
}

/// What takes the calls that an [`Entry`] passes on.
#[derive(Clone, Copy)]
pub struct Next {
    pub definition: Definition,
    /// Whether it takes `int`s where the entry takes large counts.
    pub is_narrower: bool,
}

impl Entry {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            profiler: OnceLock::new(),
            is_direct: AtomicBool::new(false),
            next: OnceLock::new(),
        }
    }

    /// A wrapper that this export hides, and that will call the profiling name. So a profiler sees
    /// every call even if it is loaded after the drop-in, as one that the program links is.
    pub fn profiler(&self) -> Option<Definition> {
        let wraps = |next: &Definition| next.imports(&format!("P{}", self.name));
        let profiler = *self.profiler.get_or_init(|| symbol::next(self.name).filter(wraps));
        self.is_direct.store(profiler.is_none(), Relaxed);
        profiler
    }

    /// Whether it is known to hide no [`profiler`](Self::profiler).
    #[inline(always)]
    pub fn is_direct(&self) -> bool {
        self.is_direct.load(Relaxed)
    }

    /// Calls the `profiler`. One that finds the vendor with `RTLD_NEXT` never hands the call back,
    /// and nothing shows that beforehand.
    #[inline(never)]
    pub fn by_way_of(&self, profiler: impl FnOnce() -> c_int) -> c_int {
        static ONCE: Once = Once::new();
        PROFILED.store(true, Relaxed);
        AWAITED.set(true);
        let code = profiler();
        if AWAITED.replace(false) && code == 0 {
            ONCE.call_once(|| {
                bypass::announce(&format_args!(
                    "a profiler took {} past ringfold; put it before the drop-in in LD_PRELOAD",
                    self.name
                ))
            });
        }
        code
    }

    /// Notes that a call has come by a profiling name.
    #[inline]
    pub fn note_return() {
        if PROFILED.load(Relaxed) {
            AWAITED.set(false);
        }
    }

    /// The next library's function. A failure is not remembered, since one may be loaded later.
    #[inline(always)]
    pub fn next(&self) -> Option<Next> {
        self.next.get().copied().or_else(|| self.look_up())
    }

    /// Whether the next library's function takes a large `count`.
    #[inline]
    pub fn takes(&self, count: *mut u8) -> bool {
        Narrowing::number(count.addr() as i64).is_ok()
            || self.next().is_none_or(|next| !next.is_narrower)
    }

    /// The answer to a program whose `count` it does not take.
    #[cold]
    pub fn refuse(&self, count: *mut u8) -> c_int {
        self.fail(&libmpi::Error::BeyondInt(count.addr() as i64).into())
    }

    /// Raises a failure that has no communicator.
    #[cold]
    pub fn fail(&self, failure: &Failure) -> c_int {
        match Process::existing().filter(|process| process.mpi.is_running()) {
            Some(Process { mpi, .. }) => raise(mpi, self.name, mpi.world(), failure),
            None => {
                say(format_args!("{}: {failure}", self.name));
                Abi::Standard.error_code(ErrorClass::Other)
            }
        }
    }

    /// The answer to a program that found this export, but has no function to pass the call to.
    #[cold]
    pub fn without_mpi(&self) -> c_int {
        if Process::existing().is_some() {
            return self.fail(&Failure::Unsupported);
        }
        say(format_args!("{} was called, but no loaded MPI library defines it", self.name));
        Abi::Standard.error_code(ErrorClass::Other)
    }

    /// A program that probes for a function of MPI 4 finds it here whatever its MPI has. That may
    /// have it only for `int`s, or only as an extension.
    #[cold]
    fn look_up(&self) -> Option<Next> {
        let narrow = self.name.strip_suffix("_c").unwrap_or(self.name);
        let respelt = match narrow.contains("MPIX_") {
            true => narrow.replace("MPIX_", "MPI_"),
            false => narrow.replace("MPI_", "MPIX_"),
        };
        // A second MPI in the process may have what the program's lacks.
        let is_foreign = |name: &str| Process::existing().is_some_and(|it| !it.mpi.defines(name));
        let next = [self.name, narrow, &respelt]
            .into_iter()
            .filter(|name| !is_foreign(name))
            .find_map(|name| {
                let is_narrower = narrow != self.name && name != self.name;
                Some(Next { definition: symbol::next(name)?, is_narrower })
            })?;
        Some(*self.next.get_or_init(|| next))
    }
}
