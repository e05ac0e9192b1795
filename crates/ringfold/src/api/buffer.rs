//! Borrowed memory of any kind, as the collectives take it.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use device::Stream;

/// Elements that a call reads: a slice, an array or a `Vec` by reference, a slice on a GPU, or
/// [`InPlace`].
#[derive(Clone, Copy)]
pub struct Input<'a, T>(pub(crate) Option<Span>, PhantomData<&'a [T]>);

/// Elements that a call writes: a slice, an array or a `Vec` by mutable reference, or a slice on a GPU.
pub struct Output<'a, T>(pub(crate) Span, PhantomData<&'a mut [T]>);

/// As an input: the output is the call's only buffer.
///
/// Where a rank has both its own chunk and all chunks, the output holds them all, and its own is the
/// part of that where it belongs.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

/// The buffers that a call owns. A `Vec` keeps its one element in place, and pointers to it valid, when
/// it is moved.
pub(super) struct Home<B>(Vec<B>);

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: *mut u8,
    pub bytes: usize,
    /// Where work on it may be queued.
    pub stream: Option<Stream>,
}

impl<'a, T: Pod> Input<'a, T> {
    /// A slice of cudarc's. The call first waits for the work on `stream`, and on the slice.
    pub fn cuda(slice: &'a impl DevicePtr<T>, stream: &'a Arc<CudaStream>) -> Self {
        let (address, _ordered) = slice.device_ptr(stream);
        Self(Some(Span::new::<T>(address as _, slice.len()).on(stream)), PhantomData)
    }

    /// `len` elements in memory of any kind.
    ///
    /// # Safety
    ///
    /// They must be valid, and unchanged, for `'a`.
    pub unsafe fn from_raw_parts(start: *const T, len: usize) -> Self {
        Self(Some(Span::new(start.cast_mut(), len)), PhantomData)
    }
}

impl<'a, T: Pod> Output<'a, T> {
    /// A slice of cudarc's. The call first waits for the work on `stream`, and on the slice.
    pub fn cuda(slice: &'a mut impl DevicePtrMut<T>, stream: &'a Arc<CudaStream>) -> Self {
        let len = slice.len();
        let (address, _ordered) = slice.device_ptr_mut(stream);
        Self(Span::new::<T>(address as _, len).on(stream), PhantomData)
    }

    /// `len` elements in memory of any kind.
    ///
    /// # Safety
    ///
    /// They must be valid, and used by nothing else, for `'a`.
    pub unsafe fn from_raw_parts(start: *mut T, len: usize) -> Self {
        Self(Span::new(start, len), PhantomData)
    }
}

impl<'a, T: Pod, S: AsRef<[T]> + ?Sized> From<&'a S> for Input<'a, T> {
    #[inline]
    fn from(slice: &'a S) -> Self {
        let slice = slice.as_ref();
        Self(Some(Span::new(slice.as_ptr().cast_mut(), slice.len())), PhantomData)
    }
}

impl<T> From<InPlace> for Input<'_, T> {
    #[inline]
    fn from(_: InPlace) -> Self {
        Self(None, PhantomData)
    }
}

impl<'a, T: Pod, S: AsMut<[T]> + ?Sized> From<&'a mut S> for Output<'a, T> {
    #[inline]
    fn from(slice: &'a mut S) -> Self {
        let slice = slice.as_mut();
        Self(Span::new(slice.as_mut_ptr(), slice.len()), PhantomData)
    }
}

#[cfg(feature = "rustacuda")]
mod from_rustacuda {
    use rustacuda::memory::DeviceSlice;

    use super::*;

    impl<'a, T: Pod> Input<'a, T> {
        /// A slice of rustacuda's. The call first waits for the work on the communicator's stream.
        pub fn rustacuda(slice: &'a DeviceSlice<T>) -> Self {
            Self(Some(Span::new(slice.as_ptr().cast_mut(), slice.len())), PhantomData)
        }
    }

    impl<'a, T: Pod> Output<'a, T> {
        /// A slice of rustacuda's. The call first waits for the work on the communicator's stream.
        pub fn rustacuda(slice: &'a mut DeviceSlice<T>) -> Self {
            Self(Span::new(slice.as_mut_ptr(), slice.len()), PhantomData)
        }
    }
}

impl<B> Home<B> {
    pub fn new(buffers: B) -> Self {
        Self(vec![buffers])
    }

    /// # Safety
    ///
    /// Nothing that stems from this may be used once the buffers are taken or dropped.
    pub unsafe fn lend<'a>(&mut self) -> &'a mut B {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.0.as_mut_ptr() }
    }

    pub fn take(mut self) -> B {
        self.0.pop().expect("there from the start")
    }
}

impl Span {
    /// The stream that either of two buffers names, or else what is wrong with them.
    #[inline]
    pub fn stream_with(self, other: Self) -> Result<Option<Stream>, &'static str> {
        match (self.stream, other.stream) {
            (Some(a), Some(b)) if a != b => Err("needs one stream for both its buffers"),
            (a, b) => Ok(a.or(b)),
        }
    }

    #[inline]
    fn new<T>(start: *mut T, len: usize) -> Self {
        Self { start: start.cast(), bytes: len * size_of::<T>(), stream: None }
    }

    fn on(self, stream: &CudaStream) -> Self {
        // SAFETY: the stream is borrowed for as long as the buffer is.
        Self { stream: Some(unsafe { Stream::from_raw(stream.cu_stream() as usize) }), ..self }
    }
}
