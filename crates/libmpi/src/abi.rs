//! The three binary interfaces and their constants.

use std::ffi::{c_int, c_void};

use crate::raw::{Errhandler, Status};
use crate::symbol::Scope;
use crate::{Comm, Datatype, Error, ErrorClass, Op, Result};

/// The binary interface of an MPI library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// Open MPI and its derivatives: handles are addresses of the library's objects.
    OpenMpi,
    /// MPICH, Intel MPI, MVAPICH and Cray MPICH: handles are `int`s.
    Mpich,
    /// The ABI of MPI 5.0, `libmpi_abi`.
    Standard,
}

impl Abi {
    /// The handle in a word received from C, where an `int` leaves junk in the upper half.
    #[inline]
    pub fn handle(self, word: usize) -> usize {
        word & if self == Self::Mpich { u32::MAX as usize } else { usize::MAX }
    }

    /// The handle at `address`, unless that is null.
    ///
    /// # Safety
    /// `address` must be null or point to a handle of this ABI.
    #[inline]
    pub unsafe fn read_handle(self, address: *const c_void) -> Option<usize> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Mpich => address.cast::<u32>().as_ref().map(|&handle| handle as usize),
                Self::OpenMpi | Self::Standard => address.cast::<usize>().as_ref().copied(),
            }
        }
    }

    /// The handle at an `index` of an `array`.
    ///
    /// # Safety
    /// There must be one.
    #[inline]
    pub unsafe fn handle_at(self, array: *const u8, index: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.read_handle(array.add(index * self.handle_bytes()).cast()).unwrap_or(0) }
    }

    /// Stores a handle at `address`.
    ///
    /// # Safety
    /// `address` must point to a handle of this ABI.
    #[inline]
    pub unsafe fn write_handle(self, address: *mut c_void, handle: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Mpich => address.cast::<u32>().write(handle as u32),
                Self::OpenMpi | Self::Standard => address.cast::<usize>().write(handle),
            }
        }
    }

    /// The size of a handle in an array.
    #[inline]
    pub fn handle_bytes(self) -> usize {
        self.pick(8, 4, 8)
    }

    /// `MPI_IN_PLACE`.
    #[inline]
    pub fn in_place(self) -> *const u8 {
        std::ptr::without_provenance(self.pick(1, usize::MAX, 1))
    }

    /// `MPI_PROC_NULL`.
    pub fn proc_null(self) -> c_int {
        self.pick(-2, -1, -3)
    }

    /// `MPI_ROOT`.
    pub fn root(self) -> c_int {
        self.pick(-4, -3, -4)
    }

    /// The number of an error class.
    pub fn error_code(self, class: ErrorClass) -> c_int {
        match class {
            ErrorClass::Buffer => 1,
            ErrorClass::Count => 2,
            ErrorClass::Type => 3,
            ErrorClass::Root => self.pick(8, 7, 8),
            ErrorClass::Op => self.pick(10, 9, 10),
            ErrorClass::Request => self.pick(7, 19, 7),
            ErrorClass::Topology => self.pick(11, 10, 11),
            ErrorClass::InStatus => self.pick(18, 17, 19),
            ErrorClass::Pending => self.pick(19, 18, 18),
            ErrorClass::Argument => self.pick(13, 12, 13),
            ErrorClass::Other => self.pick(16, 15, 16),
            ErrorClass::Internal => self.pick(17, 16, 17),
            ErrorClass::NoMemory => self.pick(39, 34, 39),
            ErrorClass::NotSame => self.pick(40, 35, 40),
            ErrorClass::Unsupported => self.pick(52, 44, 55),
            ErrorClass::Revoked => self.pick(77, 103, 16),
        }
    }

    /// The version text does not tell: one library may be built for either of two ABIs.
    pub(crate) fn detect(scope: &Scope) -> Option<Self> {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        let (mut major, mut minor) = (-1, -1);
        if let Some(abi_version) = scope.find("PMPI_Abi_get_version") {
            // SAFETY: it may be called at any time, and writes two `int`s.
            unsafe { abi_version.function::<Version>()(&mut major, &mut minor) };
        }
        match major {
            1 => Some(Self::Standard),
            2.. => None,
            _ if scope.find("ompi_mpi_comm_world").is_some() => Some(Self::OpenMpi),
            // MPICH's `MPI_DUP_FN`, and so part of its ABI.
            _ => scope.find("MPIR_Dup_fn").map(|_| Self::Mpich),
        }
    }

    /// A predefined handle, if the library has it.
    pub(crate) fn resolve(self, scope: &Scope, spelling: Spelling) -> Option<usize> {
        let (open_mpi, mpich, standard) = spelling;
        match self {
            Self::OpenMpi => scope.variable(&format!("ompi_mpi_{open_mpi}")),
            Self::Mpich => Some(mpich),
            Self::Standard => Some(standard),
        }
    }

    #[inline]
    pub(crate) fn pick<T>(self, open_mpi: T, mpich: T, standard: T) -> T {
        match self {
            Self::OpenMpi => open_mpi,
            Self::Mpich => mpich,
            Self::Standard => standard,
        }
    }
}

/// A predefined handle in each ABI: the end of Open MPI's symbol, MPICH's value, the standard's.
pub(crate) type Spelling = (&'static str, usize, usize);

/// `MPI_UNDEFINED`, on which all three agree.
pub const UNDEFINED: c_int = -32766;

/// What one library's `mpi.h` defines.
pub(crate) struct Constants {
    pub comm_world: Comm,
    pub comm_self: Comm,
    pub comm_null: Comm,
    pub byte: Datatype,
    pub packed: Datatype,
    pub request_null: usize,
    pub datatype_null: Datatype,
    pub op_null: Op,
    pub errors_return: Errhandler,
    pub any_source: c_int,
    pub cart: c_int,
    pub graph: c_int,
    pub distributed_graph: c_int,
    pub tag_ub: c_int,
    pub thread_multiple: c_int,
    pub combiner_named: c_int,
    pub combiner_f90_real: c_int,
    pub combiner_f90_complex: c_int,
    pub combiner_f90_integer: c_int,
    pub combiner_value_index: c_int,
    status_ignore: usize,
}

impl Constants {
    pub fn of(abi: Abi, scope: &Scope, version: &str) -> Result<Self> {
        // Intel's `libmpi_abi` has this handle and `MPI_ERRORS_ABORT` the other way round.
        let errors_return = if version.starts_with("Intel") { 0x142 } else { 0x143 };
        let handle = |spelling: Spelling| {
            abi.resolve(scope, spelling).ok_or(Error::MissingSymbol(spelling.0))
        };
        Ok(Self {
            comm_world: Comm(handle(("comm_world", 0x4400_0000, 0x101))?),
            comm_self: Comm(handle(("comm_self", 0x4400_0001, 0x102))?),
            comm_null: Comm(handle(("comm_null", 0x0400_0000, 0x100))?),
            byte: Datatype(handle(crate::Named::Byte.spelling())?),
            packed: Datatype(handle(("packed", 0x4c00_010f, 0x207))?),
            request_null: abi
                .pick(scope.variable("ompi_request_null"), Some(0x2c00_0000), Some(0x180))
                .ok_or(Error::MissingSymbol("MPI_REQUEST_NULL"))?,
            datatype_null: Datatype(handle(("datatype_null", 0x0c00_0000, 0x200))?),
            op_null: Op(handle(("op_null", 0x1800_0000, 0x20))?),
            errors_return: handle(("errors_return", 0x5400_0001, errors_return))?,
            any_source: abi.pick(-1, -2, -1),
            cart: abi.pick(1, 2, 211),
            graph: abi.pick(2, 1, 212),
            distributed_graph: abi.pick(3, 3, 213),
            tag_ub: abi.pick(0, 0x6440_0001, 501),
            thread_multiple: abi.pick(3, 3, 4096),
            combiner_named: abi.pick(0, 1, 101),
            combiner_f90_real: abi.pick(14, 15, 113),
            combiner_f90_complex: abi.pick(15, 16, 114),
            combiner_f90_integer: abi.pick(16, 17, 115),
            combiner_value_index: abi.pick(19, 20, 117),
            status_ignore: abi.pick(0, 1, 0),
        })
    }

    #[inline]
    pub fn status_ignore(&self) -> *mut Status {
        std::ptr::without_provenance_mut(self.status_ignore)
    }
}
