//! Finds the GPU libraries that the program has loaded, and their functions. It loads none.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::ControlFlow;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

/// A library that the program may load at any time. Once it has been found, it stays loaded.
pub(crate) struct Library {
    name: Name,
    /// The loader's.
    handle: AtomicPtr<c_void>,
    /// What [`libraries_ever_loaded`] gave before the last search that failed.
    absent_after: AtomicU64,
}

/// How a library is recognised.
pub(crate) enum Name {
    Soname(&'static CStr),
    /// The start of its file's name, for one whose soname changes with each release.
    Prefix(&'static str),
}

/// One of a library's functions, looked up at its first call.
pub(crate) struct Symbol {
    pub name: &'static str,
    address: OnceLock<usize>,
}

/// What a call of one of the [`functions`] came to.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Status {
    pub function: &'static str,
    /// Zero for success, and `None` if the library has no such function.
    pub code: Option<u32>,
}

/// Declares C functions of a [`Library`] that return a code. Each is as unsafe as the library says.
macro_rules! functions {
    ($library:ident: $(fn $function:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case)]
        pub(super) unsafe fn $function($($parameter: $type),*) -> $crate::loader::Status {
            type Foreign = unsafe extern "C" fn($($type),*) -> u32;
            static SYMBOL: $crate::loader::Symbol =
                $crate::loader::Symbol::named(stringify!($function));
            // SAFETY: that is its prototype, and the caller vouches for the arguments.
            let code = SYMBOL.address(&$library).map(|address| unsafe {
                std::mem::transmute::<usize, Foreign>(address)($($parameter),*)
            });
            $crate::loader::Status { function: SYMBOL.name, code }
        }
    )*};
}
pub(crate) use functions;

impl Library {
    pub const fn new(name: Name) -> Self {
        Self { name, handle: AtomicPtr::new(null_mut()), absent_after: AtomicU64::new(0) }
    }

    #[inline]
    pub fn is_loaded(&self) -> bool {
        self.is_among(libraries_ever_loaded)
    }

    /// The same, for a caller that asks about several and shares one answer of [`libraries_ever_loaded`].
    #[inline]
    pub fn is_among(&self, loads: impl FnOnce() -> u64) -> bool {
        if !self.handle.load(Ordering::Acquire).is_null() {
            return true;
        }
        let loads = loads();
        loads != self.absent_after.load(Ordering::Relaxed) && self.search(loads)
    }

    #[cold]
    fn search(&self, loads: u64) -> bool {
        let name = match self.name {
            Name::Soname(name) => Some(name.to_owned()),
            Name::Prefix(prefix) => loaded_path(prefix),
        };
        // SAFETY: with `RTLD_NOLOAD` none of the library's code runs.
        let handle = name.map_or(null_mut(), |name| unsafe {
            libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
        });
        if handle.is_null() {
            self.absent_after.store(loads, Ordering::Relaxed);
            return false;
        }
        self.handle.store(handle, Ordering::Release);
        true
    }
}

impl Symbol {
    pub const fn named(name: &'static str) -> Self {
        Self { name, address: OnceLock::new() }
    }

    /// Where it is in a `library`, which must be the same each time, or in one that this depends on.
    #[inline]
    pub fn address(&self, library: &Library) -> Option<usize> {
        self.address.get().copied().or_else(|| self.look_up(library))
    }

    #[cold]
    fn look_up(&self, library: &Library) -> Option<usize> {
        let name = CString::new(self.name).ok().filter(|_| library.is_loaded())?;
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(library.handle.load(Ordering::Acquire), name.as_ptr()) };
        (!address.is_null()).then(|| *self.address.get_or_init(|| address as usize))
    }
}

impl Status {
    pub fn is_ok(self) -> bool {
        self.code == Some(0)
    }
}

/// While this stays the same, a library that was absent still is.
pub(crate) fn libraries_ever_loaded() -> u64 {
    let mut count = 0;
    for_each_library(|library| {
        count = library.dlpi_adds;
        ControlFlow::Break(())
    });
    count
}

/// That of the first library whose file's name has a `prefix`.
fn loaded_path(prefix: &str) -> Option<CString> {
    let mut found = None;
    for_each_library(|library| {
        // SAFETY: the loader's name is a C string, which lasts while it is being visited.
        let path = unsafe { library.dlpi_name.as_ref().map(|_| CStr::from_ptr(library.dlpi_name)) };
        let is_it = |path: &&CStr| {
            let file = path.to_bytes().rsplit(|&byte| byte == b'/').next();
            file.is_some_and(|file| file.starts_with(prefix.as_bytes()))
        };
        found = path.filter(is_it).map(CStr::to_owned);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// The loader is locked meanwhile, so `visit` must not call it.
fn for_each_library<F: FnMut(&libc::dl_phdr_info) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(&libc::dl_phdr_info) -> ControlFlow<()>>(
        library: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer from below.
        unsafe { (*visit.cast::<F>())(&*library) }.is_break().into()
    }
    // SAFETY: the callback takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    static LIBC: Library = Library::new(Name::Prefix("libc.so"));

    #[test]
    fn a_library_is_found_by_its_soname_or_by_the_start_of_its_file() {
        assert!(Library::new(Name::Soname(c"libc.so.6")).is_loaded());
        assert!(Symbol::named("getpid").address(&LIBC).is_some());
        assert!(Symbol::named("hipMalloc").address(&LIBC).is_none());
        assert!(!Library::new(Name::Prefix("c.so")).is_loaded());
    }

    #[test]
    fn asking_loads_nothing() {
        assert!(!Library::new(Name::Soname(c"libresolv.so.2")).is_loaded());
        assert_eq!(loaded_path("libresolv"), None);
    }
}
