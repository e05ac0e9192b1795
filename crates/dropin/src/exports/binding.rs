//! What the words of a call mean in each language binding.

use std::ffi::c_int;
use std::sync::OnceLock;

use libmpi::{Abi, Mpi};

use super::Word;
use crate::counts::Counts;
use crate::given::Given;
use crate::process::Process;

#[derive(Clone, Copy)]
pub enum Binding {
    /// C, which C++, Python and the Fortran of the MPICH family reach as well.
    C,
    /// The `_c` functions, whose counts and displacements have 64 bits.
    Large,
    /// Open MPI's Fortran. Every argument is an address; an `mpi_f08` handle is a struct of one
    /// integer.
    Fortran(&'static Sentinels),
}

/// The addresses of the common blocks that stand for two of C's special pointers.
pub struct Sentinels {
    in_place: Option<usize>,
    bottom: Option<usize>,
}

/// A kind of parameter.
pub trait Parameter {
    type Value;

    /// # Safety
    /// `word` must be such an argument in `binding`.
    unsafe fn read(word: Word, binding: Binding, abi: Abi) -> Self::Value;

    /// Whether an argument of a `_c` function means the same to the ordinary one.
    fn narrows(_: Word) -> bool {
        true
    }
}

pub enum Buffer {}
pub enum Root {}
pub enum Count {}
/// An array of counts or displacements.
pub enum List {}

impl Binding {
    /// Open MPI's Fortran calls the `PMPI_` names, so it is served at its own. That of the MPICH
    /// family comes back through the C names, so it goes straight on. And where no Fortran binding
    /// is loaded, a name such as `mpi_bcast` is some other library's.
    #[inline]
    pub fn fortran() -> Option<Self> {
        static SENTINELS: OnceLock<Option<Sentinels>> = OnceLock::new();
        let mpi = Process::get()?.mpi;
        SENTINELS.get_or_init(|| Sentinels::of(mpi)).as_ref().map(Self::Fortran)
    }
}

impl Sentinels {
    fn of(mpi: &Mpi) -> Option<Self> {
        let spellings = |name: &str| {
            [format!("{name}_"), format!("{name}__"), name.into(), name.to_uppercase()]
        };
        let is_defined = |name: &String| {
            // SAFETY: it is never called.
            unsafe { libmpi::symbol::next::<unsafe extern "C" fn()>(name) }.is_some()
        };
        let block = |name| spellings(name).iter().find_map(|spelling| mpi.variable(spelling));
        (mpi.abi() == Abi::OpenMpi && spellings("pmpi_finalize").iter().any(is_defined)).then(
            || Self {
                in_place: block("mpi_fortran_in_place"),
                bottom: block("mpi_fortran_bottom"),
            },
        )
    }
}

impl Parameter for Buffer {
    type Value = *mut u8;

    #[inline]
    unsafe fn read(word: Word, binding: Binding, abi: Abi) -> *mut u8 {
        let Binding::Fortran(sentinels) = binding else { return word };
        match Some(word.addr()) {
            address if address == sentinels.in_place => abi.in_place().cast_mut(),
            address if address == sentinels.bottom => std::ptr::null_mut(),
            _ => word,
        }
    }
}

impl Parameter for Root {
    type Value = c_int;

    #[inline]
    unsafe fn read(word: Word, binding: Binding, _: Abi) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { int(word, binding) }
    }
}

impl Parameter for Count {
    type Value = Counts;

    #[inline]
    unsafe fn read(word: Word, binding: Binding, _: Abi) -> Counts {
        Counts::Same(match binding {
            Binding::Large => word.addr() as i64,
            // SAFETY: the caller's promise.
            _ => unsafe { int(word, binding) }.into(),
        })
    }

    fn narrows(word: Word) -> bool {
        c_int::try_from(word.addr() as i64).is_ok()
    }
}

impl Parameter for List {
    type Value = Counts;

    #[inline]
    unsafe fn read(word: Word, binding: Binding, _: Abi) -> Counts {
        match binding {
            Binding::Large => Counts::Large(word.cast()),
            _ => Counts::Ints(word.cast()),
        }
    }

    fn narrows(_: Word) -> bool {
        false
    }
}

impl<H> Parameter for Given<H> {
    type Value = Self;

    #[inline]
    unsafe fn read(word: Word, binding: Binding, abi: Abi) -> Self {
        match binding {
            // SAFETY: the caller's promise.
            Binding::Fortran(_) => Self::fortran(unsafe { int(word, binding) }),
            _ => Self::c(abi, word.addr()),
        }
    }
}

/// # Safety
/// `word` must be an integer argument in `binding`.
#[inline]
unsafe fn int(word: Word, binding: Binding) -> c_int {
    match binding {
        // SAFETY: the caller's promise.
        Binding::Fortran(_) => unsafe { *word.cast() },
        _ => word.addr() as c_int,
    }
}
