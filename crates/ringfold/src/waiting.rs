//! Waiting without blocking, and blocking on that.
//!
//! A call is a future that polls its transports and never sleeps, so it needs no runtime and no
//! waker: whoever wants it finished polls it until it is.

use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use transport::{Endpoint, Waiting};

thread_local! {
    /// Set by a call that suspends itself after getting somewhere.
    static MOVED: Cell<bool> = const { Cell::new(false) };
}

/// Lets the caller do something else before polling again. `moved` says whether the call has made
/// progress since it last did.
#[inline]
pub(crate) fn suspend(moved: bool) -> impl Future<Output = ()> {
    if moved {
        MOVED.set(true);
    }
    let mut resumed = false;
    std::future::poll_fn(move |_| {
        if std::mem::replace(&mut resumed, true) { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Polls a call until it ends.
#[inline]
pub(crate) fn block_on<T>(endpoint: &Endpoint, call: impl Future<Output = T>) -> T {
    let (mut call, mut waiting) = (pin!(call), Waiting::default());
    loop {
        if let Poll::Ready(outcome) = call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return outcome;
        }
        if MOVED.take() {
            waiting = Waiting::default();
        }
        waiting.pause(endpoint);
    }
}
