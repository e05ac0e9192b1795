//! Pointers and numbers from C, checked.

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut, without_provenance};

use crate::status::{Failure, Result};

/// `RINGFOLD_IN_PLACE`.
pub(crate) const IN_PLACE: *const u8 = without_provenance(usize::MAX);

pub(crate) const NOT_IN_PLACE: &str = "cannot be RINGFOLD_IN_PLACE; see ringfold.h for what can";
pub(crate) const MISSING: &str =
    "is null or, in Fortran, not contiguous, though its count is not 0";

/// The argument `name`, which must not be null.
#[inline]
pub(crate) fn required<T>(pointer: *mut T, name: &str) -> Result<NonNull<T>> {
    #[cold]
    fn refusal(name: &str) -> Failure {
        Failure::argument(format!("`{name}` must not be null"))
    }
    NonNull::new(pointer).ok_or_else(move || refusal(name))
}

/// The argument `name`, which must be a buffer of its own.
#[inline]
pub(crate) fn buffer<T>(start: *const T, name: &str) -> Result<NonNull<T>> {
    let problem = if start.cast() == IN_PLACE { NOT_IN_PLACE } else { MISSING };
    let given = NonNull::new(start.cast_mut()).filter(|_| start.cast() != IN_PLACE);
    given.ok_or_else(|| Failure::argument(format!("`{name}` {problem}")))
}

#[inline]
pub(crate) fn natural(number: c_int, name: &str) -> Result<usize> {
    let refusal = |_| Failure::argument(format!("`{name}` must not be negative, but has {number}"));
    number.try_into().map_err(refusal)
}

/// An array, which may be null if it is empty.
///
/// # Safety
///
/// `start` must be null, or point to `len` values that stay unchanged for `'a`.
pub(crate) unsafe fn array<'a, T>(start: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    let start = if len == 0 { NonNull::dangling() } else { required(start.cast_mut(), name)? };
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(start.as_ptr(), len) })
}

/// As [`array`], of numbers that must not be negative.
pub(crate) unsafe fn naturals(start: *const c_int, len: usize, name: &str) -> Result<Vec<usize>> {
    // SAFETY: the caller's promise.
    unsafe { array(start, len, name) }?.iter().map(|&number| natural(number, name)).collect()
}

/// Where the caller wants a result.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// # Safety
    ///
    /// `place` must be null, or writable whenever a value is put.
    pub unsafe fn new(place: *mut T, name: &str) -> Result<Self> {
        required(place, name).map(Self)
    }

    pub fn put(&self, value: T) {
        // SAFETY: promised to `new`.
        unsafe { self.0.write(value) }
    }

    /// # Safety
    ///
    /// The place must have room for that many.
    pub unsafe fn put_all(&self, values: &[T])
    where
        T: Copy,
    {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }
}

impl<T> Out<*mut T> {
    /// A place for a handle, which is null until there is one. The contract is that of `new`.
    pub unsafe fn handle(place: *mut *mut T, name: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::new(place, name) }.inspect(|out| out.put(null_mut()))
    }

    pub fn give(&self, object: T) {
        self.put(Box::into_raw(Box::new(object)));
    }
}

/// Takes back what [`Out::give`] gave, and leaves the handle null.
///
/// # Safety
///
/// `place` must be null, or hold null or a live handle that nothing else is using.
pub(crate) unsafe fn take<T>(place: *mut *mut T, name: &str) -> Result<Option<Box<T>>> {
    // SAFETY: the caller's promise.
    unsafe {
        let handle = required(place, name)?.replace(null_mut());
        Ok((!handle.is_null()).then(|| Box::from_raw(handle)))
    }
}
