//! MPI's C functions, as one library defines them: the drop-in, or the vendor's.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};

use anyhow::{Context, Result, ensure};
use libloading::os::unix::Library;
use libmpi::Comm;

/// A library that stays loaded, and in which names are looked up whatever is preloaded.
pub struct Exports {
    pub path: PathBuf,
    library: ManuallyDrop<Library>,
    prefix: &'static str,
}

impl Exports {
    /// Loads the drop-in privately, so that it hides none of the vendor's functions.
    pub fn of_drop_in(path: &Path) -> Result<Self> {
        Self::open(path, "MPI_").context("the drop-in does not load; install ringfold again")
    }

    /// The profiling names of the process's MPI, which was loaded from `path`.
    pub fn of_vendor(path: &Path) -> Result<Self> {
        let vendor = Self::open(path, "PMPI_")?;
        // Neither a profiler nor the drop-in defines this.
        let first = address(&Library::this(), "PMPI_Get_library_version");
        ensure!(
            vendor.find("Get_library_version") == first,
            "another MPI library is preloaded ahead of {}; name that one with --libmpi PATH",
            path.display()
        );
        Ok(vendor)
    }

    /// The address of a function such as `Allreduce`.
    pub fn find(&self, function: &str) -> Option<NonNull<c_void>> {
        address(&self.library, &format!("{}{function}", self.prefix))
    }

    /// `MPI_Init`, in which the drop-in reads its settings and joins the job.
    pub fn init(&self) -> Result<()> {
        type Init = unsafe extern "C" fn(*mut c_int, *mut c_void) -> c_int;
        let path = self.path.display();
        let init = self.find("Init").with_context(|| format!("{path} defines no MPI_Init"))?;
        // SAFETY: that is its prototype, and both arguments may be null.
        let code = unsafe { std::mem::transmute::<NonNull<_>, Init>(init)(null_mut(), null_mut()) };
        ensure!(code == 0, "MPI_Init of {path} failed with code {code}");
        Ok(())
    }

    /// `MPI_Cart_create`, periodic along each axis.
    pub fn torus(&self, comm: Comm, extents: &[usize]) -> Option<Comm> {
        type Create = unsafe extern "C" fn(
            Comm,
            c_int,
            *const c_int,
            *const c_int,
            c_int,
            *mut usize,
        ) -> c_int;
        let extents = Vec::from_iter(extents.iter().map(|&extent| extent as c_int));
        let (axes, periodic, mut made) = (extents.len() as c_int, vec![1; extents.len()], 0);
        // SAFETY: that is its prototype, each array has an entry for each axis, and the result is never freed.
        unsafe {
            let create = std::mem::transmute::<NonNull<_>, Create>(self.find("Cart_create")?);
            let code = create(comm, axes, extents.as_ptr(), periodic.as_ptr(), 0, &mut made);
            (code == 0).then(|| Comm::from_raw(made))
        }
    }

    fn open(path: &Path, prefix: &'static str) -> Result<Self> {
        // SAFETY: MPI programs load both libraries, and neither is ever unloaded.
        let library = ManuallyDrop::new(unsafe { Library::new(path) }?);
        Ok(Self { path: path.into(), library, prefix })
    }
}

fn address(library: &Library, name: &str) -> Option<NonNull<c_void>> {
    // SAFETY: only the symbol's address is taken.
    NonNull::new(unsafe { library.get::<*mut c_void>(name) }.ok()?.into_raw())
}
