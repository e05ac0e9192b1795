//! Where a call goes when it is passed on, or must first be shown to a profiler.

use std::ffi::c_int;
use std::sync::OnceLock;

use libmpi::symbol::{self, Definition};
use libmpi::{Abi, ErrorClass};

use crate::process::Process;
use crate::report::say;

/// One exported name.
pub struct Entry {
    name: &'static str,
    profiler: OnceLock<Option<Definition>>,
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
        Self { name, profiler: OnceLock::new(), next: OnceLock::new() }
    }

    /// A wrapper that this export hides, and that will call the profiling name. So a profiler sees
    /// every call even if it is loaded after the drop-in, as one that the program links is.
    #[inline]
    pub fn profiler(&self) -> Option<Definition> {
        let wraps = |next: &Definition| next.imports(&format!("P{}", self.name));
        *self.profiler.get_or_init(|| symbol::next(self.name).filter(wraps))
    }

    /// The next library's function. A failure is not remembered, since one may be loaded later.
    pub fn next(&self) -> Option<Next> {
        let look_up = || self.look_up().map(|next| *self.next.get_or_init(|| next));
        self.next.get().copied().or_else(look_up)
    }

    /// The answer to a program that found this export, but has no MPI to pass the call to.
    #[cold]
    pub fn without_mpi(&self) -> c_int {
        say(format_args!("{} was called, but no loaded MPI library defines it", self.name));
        Abi::Standard.error_code(ErrorClass::Other)
    }

    /// A program that probes for a function of MPI 4 finds it here whatever its MPI has. That may
    /// have it only for `int`s, or only as an extension.
    fn look_up(&self) -> Option<Next> {
        let narrow = self.name.strip_suffix("_c").unwrap_or(self.name);
        let respelt = match narrow.contains("MPIX_") {
            true => narrow.replace("MPIX_", "MPI_"),
            false => narrow.replace("MPI_", "MPIX_"),
        };
        // A second MPI in the process may have what the program's lacks.
        let is_foreign = |name: &str| Process::existing().is_some_and(|it| !it.mpi.defines(name));
        [self.name, narrow, &respelt].into_iter().filter(|name| !is_foreign(name)).find_map(
            |name| {
                let is_narrower = narrow != self.name && name != self.name;
                Some(Next { definition: symbol::next(name)?, is_narrower })
            },
        )
    }
}
