//! Finding the library, and starting and stopping it.

use std::ffi::{OsStr, c_char, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::abi::Constants;
use crate::named::OpTable;
use crate::progress::Hooks;
use crate::raw::Table;
use crate::symbol::{self, Scope};
use crate::{Abi, Comm, Datatype, Error, Named, NamedOp, Op, Result};

/// Only an MPI library defines this: a profiler calls it, and serial stubs lack it.
const LANDMARK: &str = "PMPI_Get_library_version";

/// The process's MPI library.
pub struct Mpi {
    pub(crate) raw: Table,
    pub(crate) constants: Constants,
    pub(crate) datatypes: [Option<Datatype>; Named::ALL.len()],
    pub(crate) ops: [Op; NamedOp::ALL.len()],
    pub(crate) op_table: OpTable,
    pub(crate) hooks: Option<Hooks>,
    abi: Abi,
    /// What every call needs of that.
    handle_mask: usize,
    in_place: usize,
    scope: Scope,
}

impl Mpi {
    /// As [`Abi::handle`].
    #[inline(always)]
    pub fn handle(&self, word: usize) -> usize {
        word & self.handle_mask
    }

    /// Whether an address is `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn is_in_place(&self, address: *const u8) -> bool {
        address.addr() == self.in_place
    }

    /// The library that the process has already loaded, globally or privately.
    ///
    /// A failure is not remembered, since the program may load one later.
    pub fn loaded() -> Result<&'static Self> {
        static LOADED: OnceLock<Mpi> = OnceLock::new();
        match LOADED.get() {
            Some(mpi) => Ok(mpi),
            None => Self::bind().map(|mpi| LOADED.get_or_init(|| mpi)),
        }
    }

    /// Loads the library at `path`, or of that name. A process has only one MPI: if it has loaded
    /// another before, that is the one returned.
    pub fn open(path: &OsStr) -> Result<&'static Self> {
        symbol::load_globally(path)?;
        Self::loaded().map_err(|error| match error {
            Error::NotLoaded => Error::Open(format!("{} defines no MPI", path.display())),
            other => other,
        })
    }

    /// The library's binary interface.
    #[inline]
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The first line of the library's description of itself.
    pub fn version(&self) -> String {
        version(&self.scope)
    }

    /// Whether the library itself has a symbol, whatever else in the process may.
    pub fn defines(&self, name: &str) -> bool {
        self.scope.find(name).is_some()
    }

    /// `MPI_SESSION_NULL`, if the library has sessions.
    pub fn null_session(&self) -> Option<usize> {
        self.abi.resolve(&self.scope, ("instance_null", 0x3800_0000, 0x120))
    }

    /// `MPI_Init`.
    pub fn init(&self) -> Result<()> {
        // SAFETY: both arguments may be null.
        unsafe { call!(self, Init(null_mut(), null_mut())) }
    }

    /// `MPI_Finalize`.
    ///
    /// # Safety
    /// No handle may be used afterwards.
    pub unsafe fn finalize(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        unsafe { call!(self, Finalize()) }
    }

    /// Whether `MPI_Init` has been called.
    pub fn is_initialized(&self) -> bool {
        let mut flag = 0;
        // SAFETY: it may be called at any time, and writes one `int`.
        unsafe { (self.raw.Initialized)(&mut flag) };
        flag != 0
    }

    /// Whether `MPI_Finalize` has completed.
    pub fn is_finalized(&self) -> bool {
        let mut flag = 0;
        // SAFETY: it may be called at any time, and writes one `int`.
        unsafe { (self.raw.Finalized)(&mut flag) };
        flag != 0
    }

    /// Whether the predefined communicators exist: after `MPI_Init`, until `MPI_Finalize` ends.
    pub fn is_running(&self) -> bool {
        self.is_initialized() && !self.is_finalized()
    }

    /// Ends the job with the exit status `code`.
    pub fn abort(&self, comm: Comm, code: i32) -> ! {
        // SAFETY: it takes no pointers.
        unsafe { (self.raw.Abort)(comm, code) };
        std::process::exit(code)
    }

    #[inline]
    pub(crate) fn check(&self, function: &'static str, code: c_int) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(self.error(function, code)) }
    }

    #[cold]
    #[inline(never)]
    fn error(&self, function: &'static str, code: c_int) -> Error {
        // SAFETY: `text` passes room for the longest string.
        let text = text(|start, len| unsafe { (self.raw.Error_string)(code, start, len) });
        Error::Call { function, code, text }
    }

    fn bind() -> Result<Self> {
        let scope = Scope::defining(LANDMARK).ok_or(Error::NotLoaded)?;
        let abi = Abi::detect(&scope).ok_or_else(|| Error::UnknownAbi(version(&scope)))?;
        let (raw, constants) =
            (Table::bind(&scope)?, Constants::of(abi, &scope, &version(&scope))?);
        let datatypes = Named::ALL.map(|name| abi.resolve(&scope, name.spelling()).map(Datatype));
        let ops = NamedOp::ALL
            .map(|name| abi.resolve(&scope, name.spelling()).map_or(constants.op_null, Op));
        Ok(Self {
            op_table: OpTable::of(&ops),
            hooks: Hooks::of(&scope),
            raw,
            constants,
            datatypes,
            ops,
            abi,
            handle_mask: abi.handle(usize::MAX),
            in_place: abi.in_place().addr(),
            scope,
        })
    }
}

fn version(scope: &Scope) -> String {
    type Describe = unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int;
    let describe = scope.find(LANDMARK).expect("the library was found by it");
    // SAFETY: it may be called at any time, and `text` passes room for the longest string.
    let text = text(|start, len| unsafe { describe.function::<Describe>()(start, len) });
    text.lines().next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The string that `fill` writes into a buffer long enough for any of MPI's.
fn text(fill: impl FnOnce(*mut c_char, *mut c_int) -> c_int) -> String {
    const MAX_LIBRARY_VERSION_STRING: usize = 8192;
    let mut bytes = vec![0_u8; MAX_LIBRARY_VERSION_STRING];
    fill(bytes.as_mut_ptr().cast(), &mut 0);
    String::from_utf8_lossy(&bytes).trim_end_matches(['\0', '\n']).to_owned()
}
