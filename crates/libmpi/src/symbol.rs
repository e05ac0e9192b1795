//! Look-ups through the dynamic linker that also see privately loaded libraries, such as the MPI
//! behind a Python extension.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use crate::{Error, Result};

type Address = NonNull<c_void>;

/// The definition of the function `name` that this object's own export hides: the next in the
/// preload chain, or else one in a privately loaded library.
///
/// # Safety
/// `F` must be a function pointer with the prototype of `name`.
pub unsafe fn next<F: Copy>(name: &str) -> Option<F> {
    let address = look_up(libc::RTLD_NEXT, name).or_else(|| Some(search_objects(name)?.1))?;
    // SAFETY: the caller's promise.
    Some(unsafe { to_function(address) })
}

/// The symbols that one library sees.
pub(crate) struct Scope(*mut c_void);

// SAFETY: a handle of the dynamic linker is good on any thread, and is never closed.
unsafe impl Send for Scope {}
// SAFETY: as above.
unsafe impl Sync for Scope {}

impl Scope {
    /// The scope of whichever loaded library defines `name`.
    pub fn defining(name: &str) -> Option<Self> {
        match look_up(libc::RTLD_DEFAULT, name) {
            Some(_) => Some(Self(libc::RTLD_DEFAULT)),
            None => Some(Self(search_objects(name)?.0)),
        }
    }

    /// Global definitions come first, as they do for the library itself: an executable may hold
    /// the only live copy of a library's variable.
    pub fn address(&self, name: &str) -> Option<usize> {
        self.find(name).map(|address| address.as_ptr() as usize)
    }

    /// # Safety
    /// `F` must be a function pointer with the prototype of `name`.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise.
        self.find(name).map(|address| unsafe { to_function(address) })
    }

    fn find(&self, name: &str) -> Option<Address> {
        look_up(libc::RTLD_DEFAULT, name).or_else(|| look_up(self.0, name))
    }
}

/// Loads a library for good, and lets its plug-ins see its symbols.
pub(crate) fn load_globally(path: &OsStr) -> Result<()> {
    let path = CString::new(path.as_bytes()).map_err(|error| Error::Open(error.to_string()))?;
    // SAFETY: `path` is a C string, and `dlerror` gives one right after a failed `dlopen`.
    unsafe {
        if libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
            return Err(Error::Open(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()));
        }
    }
    Ok(())
}

fn look_up(handle: *mut c_void, name: &str) -> Option<Address> {
    let name = CString::new(name).ok()?;
    // SAFETY: `handle` is open or one of the linker's own, and `name` is a C string.
    NonNull::new(unsafe { libc::dlsym(handle, name.as_ptr()) })
}

/// A definition of `name` outside this object, and a handle that keeps it loaded.
fn search_objects(name: &str) -> Option<(*mut c_void, Address)> {
    let this_object = object_at(search_objects as *const c_void);
    loaded_objects().iter().find_map(|path| {
        // SAFETY: `path` is a C string, and `RTLD_NOLOAD` runs no initialiser.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        let handle = NonNull::new(handle)?.as_ptr();
        let found = look_up(handle, name).filter(|at| object_at(at.as_ptr()) != this_object);
        if found.is_none() {
            // SAFETY: this gives back only the reference taken above.
            unsafe { libc::dlclose(handle) };
        }
        Some((handle, found?))
    })
}

fn loaded_objects() -> Vec<CString> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the linker passes a valid record, and the vector that it was given below.
        unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into()) };
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: `add` expects this very vector.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}

/// The base address of the object that holds `address`.
fn object_at(address: *const c_void) -> Option<*mut c_void> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and fills `info` when it succeeds.
    unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init().dli_fbase) }
}

/// # Safety
/// `F` must be a function pointer with the prototype of the function at `address`.
unsafe fn to_function<F: Copy>(address: Address) -> F {
    const { assert!(size_of::<F>() == size_of::<Address>()) };
    // SAFETY: the caller's promise; the sizes agree.
    unsafe { std::mem::transmute_copy(&address) }
}
