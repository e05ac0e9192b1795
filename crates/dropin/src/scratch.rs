//! Buffers for packing, which a thread keeps from one call to the next.

use std::cell::Cell;
use std::thread::LocalKey;

use crate::failure::{Failure, Result};

/// A larger buffer, needed only for a huge element or uneven call, is given back after use.
const KEPT_BYTES: usize = 16 << 20;

/// Where a thread keeps one buffer.
pub type Shelf = Cell<Option<Pages>>;

/// Page-aligned memory of which only the pages that are touched exist. That suits a datatype
/// whose few bytes lie far apart.
pub struct Pages {
    start: *mut u8,
    len: usize,
}

/// Lends `body` `len` bytes of arbitrary content from `shelf`.
pub fn with<T>(
    shelf: &'static LocalKey<Shelf>,
    len: usize,
    body: impl FnOnce(&mut [u8]) -> Result<T>,
) -> Result<T> {
    // The shelf is gone in a collective called at exit.
    let kept = shelf.try_with(Cell::take).ok().flatten().filter(|pages| pages.len >= len);
    let pages = kept.map_or_else(|| Pages::map(len.max(KEPT_BYTES)), Ok)?;
    // SAFETY: the mapping is initialised, at least `len` long, and off the shelf while lent.
    let result = body(unsafe { std::slice::from_raw_parts_mut(pages.start, len) });
    if pages.len <= KEPT_BYTES {
        let _ = shelf.try_with(|shelf| shelf.set(Some(pages)));
    }
    result
}

/// Lends `body` `len` zeros, which take no memory until it writes to them.
pub fn with_zeros<T>(len: usize, body: impl FnOnce(&mut [u8]) -> Result<T>) -> Result<T> {
    let pages = Pages::map(len)?;
    // SAFETY: the mapping is initialised, `len` long, and this function's own.
    body(unsafe { std::slice::from_raw_parts_mut(pages.start, len) })
}

impl Pages {
    fn map(len: usize) -> Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Failure::NoMemory(len));
        }
        // SAFETY: this is advice about the new mapping: one byte must not cost a huge page.
        unsafe { libc::madvise(start, len, libc::MADV_NOHUGEPAGE) };
        Ok(Self { start: start.cast(), len })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and no loan of it remains.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}
