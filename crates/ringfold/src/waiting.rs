//! Waiting without blocking, and blocking on that.
//!
//! A call is a future that polls its transports and never sleeps, so it needs no runtime and no
//! waker: whoever wants it finished polls it until it is.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use transport::{Endpoint, Waiting};

use crate::request;

thread_local! {
    /// Set by a call that suspends itself after getting somewhere.
    static MOVED: Cell<bool> = const { Cell::new(false) };
}

/// Lets the caller do something else before polling again.
#[inline]
pub(crate) fn suspend() -> impl Future<Output = ()> {
    let mut resumed = false;
    std::future::poll_fn(move |_| {
        if std::mem::replace(&mut resumed, true) { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Tells whoever is waiting that a call has got somewhere since it last had to wait.
#[inline]
pub(crate) fn note_progress() {
    MOVED.set(true);
}

/// Polls a call until it ends.
#[inline]
pub(crate) fn block_on<T>(endpoint: Option<&Endpoint>, call: impl Future<Output = T>) -> T {
    let mut call = pin!(call);
    wait_until(endpoint, || poll_once(call.as_mut()))
}

/// Does all of a call that needs no waiting, and gives its outcome if that was all of it.
#[inline]
pub(crate) fn poll_once<F: Future + ?Sized>(call: Pin<&mut F>) -> Option<F::Output> {
    match call.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => Some(outcome),
        Poll::Pending => None,
    }
}

/// Polls until there is an outcome. Meanwhile it advances the thread's other calls, since peers may
/// be waiting for one of those first.
#[inline(always)]
pub(crate) fn wait_until<T>(endpoint: Option<&Endpoint>, mut poll: impl FnMut() -> Option<T>) -> T {
    let mut waiting = Waiting::default();
    loop {
        if let Some(outcome) = poll() {
            return outcome;
        }
        request::advance_all();
        if MOVED.take() {
            waiting = Waiting::default();
        } else {
            waiting.pause(endpoint);
        }
    }
}
