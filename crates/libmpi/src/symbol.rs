//! Look-ups through the dynamic linker that also see privately loaded libraries, such as the MPI
//! behind a Python extension.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{NonNull, null, null_mut};

use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{Endianness, Object as _};

use crate::{Error, Result};

/// A symbol's definition.
#[derive(Clone, Copy)]
pub struct Definition(NonNull<c_void>);

/// One library and those that it depends on, whatever is preloaded or loaded beside them.
pub(crate) struct Scope(*mut c_void);

/// A loaded executable or library.
#[derive(PartialEq)]
struct Object(CString);

// SAFETY: it is only an address, in an object that stays loaded.
unsafe impl Send for Definition {}
// SAFETY: as above.
unsafe impl Sync for Definition {}
// SAFETY: a handle of the dynamic linker is good on any thread, and is never closed.
unsafe impl Send for Scope {}
// SAFETY: as above.
unsafe impl Sync for Scope {}

/// The definition of `name` that this object's own export hides: the next in the preload chain, or
/// else one in a privately loaded library.
pub fn next(name: &str) -> Option<Definition> {
    look_up(libc::RTLD_NEXT, name).or_else(|| search_private(name))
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

impl Definition {
    /// # Safety
    /// `F` must be a function pointer with the prototype of the function defined.
    pub unsafe fn function<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<Self>()) };
        // SAFETY: the caller's promise; the sizes agree.
        unsafe { std::mem::transmute_copy(&self) }
    }

    /// Whether its library leaves the symbol `name` for the dynamic linker to find elsewhere.
    pub fn imports(self, name: &str) -> bool {
        let imports = || {
            let file = File::open(OsStr::from_bytes(self.object()?.0.to_bytes())).ok()?;
            // SAFETY: the process runs this file's code, so it already relies on it not changing.
            let image = unsafe { Mmap::map(&file) }.ok()?;
            let imports = ElfFile64::<Endianness>::parse(&*image).ok()?.imports().ok()?;
            Some(imports.iter().any(|import| import.name() == name.as_bytes()))
        };
        // What it defines it does not import, which spares reading a vendor's large library.
        next(name).and_then(Self::object) != self.object() && imports() == Some(true)
    }

    fn object(self) -> Option<Object> {
        Object::at(self.0.as_ptr())
    }
}

impl Scope {
    /// That of the library which defines `name` for the program.
    pub fn defining(name: &str) -> Option<Self> {
        let definition = look_up(libc::RTLD_DEFAULT, name).or_else(|| search_private(name))?;
        // SAFETY: null stands for the executable, which has no other name to open it by.
        let executable = || Self(unsafe { libc::dlopen(null(), libc::RTLD_LAZY) });
        Some(definition.object()?.open().unwrap_or_else(executable))
    }

    pub fn find(&self, name: &str) -> Option<Definition> {
        look_up(self.0, name)
    }

    /// The address of one of its variables. An executable may hold the only live copy.
    pub fn variable(&self, name: &str) -> Option<usize> {
        let own = self.find(name)?;
        Some(look_up(libc::RTLD_DEFAULT, name).unwrap_or(own).0.as_ptr() as usize)
    }
}

impl Object {
    /// The one that holds `address`.
    fn at(address: *const c_void) -> Option<Self> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` takes any address, and fills `info` when it succeeds.
        unsafe {
            (libc::dladdr(address, info.as_mut_ptr()) != 0)
                .then(|| Self(CStr::from_ptr(info.assume_init().dli_fname).into()))
        }
    }

    /// Those with a frame on this thread's stack, innermost first.
    fn calling() -> impl Iterator<Item = Self> {
        let mut frames = [null_mut(); 32];
        // SAFETY: the array has room for that many.
        let found = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
        frames.into_iter().take(found as usize).filter_map(|frame| Self::at(frame))
    }

    fn all() -> Vec<Self> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the linker passes a valid record, and the vector that it was given below.
            let (all, path) =
                unsafe { (&mut *all.cast::<Vec<Object>>(), CStr::from_ptr((*info).dlpi_name)) };
            all.push(Object(path.into()));
            0
        }
        let mut all = Vec::<Self>::new();
        // SAFETY: `add` expects this very vector.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    fn open(&self) -> Option<Scope> {
        // SAFETY: the path is a C string, and `RTLD_NOLOAD` runs no initialiser.
        let handle = unsafe { libc::dlopen(self.0.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Scope(handle))
    }
}

fn look_up(handle: *mut c_void, name: &str) -> Option<Definition> {
    let name = CString::new(name).ok()?;
    // SAFETY: `handle` is open or one of the linker's own, and `name` is a C string.
    NonNull::new(unsafe { libc::dlsym(handle, name.as_ptr()) }).map(Definition)
}

/// A definition of `name` outside this object, which stays loaded. A process may hold two MPIs, so
/// the one that the callers link comes first.
fn search_private(name: &str) -> Option<Definition> {
    let this = Object::at(search_private as *const c_void);
    Object::calling().chain(Object::all()).find_map(|object| {
        let scope = object.open()?;
        let found = scope.find(name).filter(|definition| definition.object() != this);
        if found.is_none() {
            // SAFETY: this gives back only the reference taken above.
            unsafe { libc::dlclose(scope.0) };
        }
        found
    })
}
