//! What the words of a call mean.

use std::ffi::c_int;

use libmpi::{Comm, Datatype, Mpi, Narrowing, Op, Result};

use super::Word;
use crate::counts::Counts;

/// The size of a function's counts and displacements.
#[derive(Clone, Copy)]
pub enum Width {
    Int,
    /// 64 bits, in the `_c` functions.
    Large,
}

/// A kind of parameter.
pub trait Parameter {
    type Value;

    /// # Safety
    /// `word` must be such an argument.
    unsafe fn read(word: Word, width: Width, mpi: &Mpi) -> Self::Value;

    /// Whether a Fortran binding makes an array for it, and frees that as soon as the request seems complete.
    const IS_TEMPORARY: bool = false;

    /// The argument to pass on: any such array is copied.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    unsafe fn keep(word: Word, _: &mut Narrowing) -> Word {
        word
    }

    /// The same, for that of a `_c` function to the ordinary one.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    unsafe fn narrow(word: Word, narrowing: &mut Narrowing) -> Result<Word> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::keep(word, narrowing) })
    }
}

pub enum Buffer {}
pub enum Root {}
pub enum Count {}
/// An array of counts or displacements.
pub enum List {}
/// An array of displacements that are as wide as addresses in every form.
pub enum Offsets {}
/// An array of datatypes.
pub enum Types {}

impl Parameter for Buffer {
    type Value = *mut u8;

    #[inline]
    unsafe fn read(word: Word, _: Width, _: &Mpi) -> *mut u8 {
        word
    }

    unsafe fn keep(word: Word, narrowing: &mut Narrowing) -> Word {
        narrowing.buffer(word);
        word
    }
}

impl Parameter for Types {
    type Value = *const u8;
    const IS_TEMPORARY: bool = true;

    #[inline]
    unsafe fn read(word: Word, _: Width, _: &Mpi) -> *const u8 {
        word
    }

    unsafe fn keep(word: Word, narrowing: &mut Narrowing) -> Word {
        // SAFETY: the caller's promise.
        unsafe { narrowing.handles(word) }
    }
}

impl Parameter for Offsets {
    type Value = Counts;

    #[inline]
    unsafe fn read(word: Word, _: Width, _: &Mpi) -> Counts {
        Counts::Large(word.cast())
    }
}

impl Parameter for Root {
    type Value = c_int;

    #[inline]
    unsafe fn read(word: Word, _: Width, _: &Mpi) -> c_int {
        word.addr() as c_int
    }
}

impl Parameter for Count {
    type Value = Counts;

    #[inline]
    unsafe fn read(word: Word, width: Width, _: &Mpi) -> Counts {
        Counts::Same(match width {
            Width::Int => (word.addr() as c_int).into(),
            Width::Large => word.addr() as i64,
        })
    }

    unsafe fn narrow(word: Word, _: &mut Narrowing) -> Result<Word> {
        Narrowing::number(word.addr() as i64).map(|_| word)
    }
}

impl Parameter for List {
    type Value = Counts;

    #[inline]
    unsafe fn read(word: Word, width: Width, _: &Mpi) -> Counts {
        match width {
            Width::Int => Counts::Ints(word.cast()),
            Width::Large => Counts::Large(word.cast()),
        }
    }

    unsafe fn narrow(word: Word, narrowing: &mut Narrowing) -> Result<Word> {
        // SAFETY: the caller's promise.
        Ok(unsafe { narrowing.list(word.cast()) }?.cast())
    }
}

macro_rules! handles {
    ($($handle:ty),*) => {$(
        impl Parameter for $handle {
            type Value = Self;

            #[inline]
            unsafe fn read(word: Word, _: Width, mpi: &Mpi) -> Self {
                // SAFETY: the caller's promise. What is kept of a handle is dropped when it is freed.
                unsafe { Self::from_raw(mpi.handle(word.addr())) }
            }
        }
    )*};
}

handles!(Comm, Datatype, Op);
