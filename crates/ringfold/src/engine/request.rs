//! The caller's handle on a call in flight.

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::progress::{Pending, Progress, Queue, advance_all, wait_until};
use crate::error::{Error, Result};

/// A call in flight, which ends with a `T`.
///
/// The call owns whatever it works on. So a request may be dropped or forgotten: the call still runs
/// to its end, at the latest when its communicator is dropped.
#[must_use = "a call's outcome comes only through its request"]
pub struct Request<T>(State<T>);

enum State<T> {
    /// It never had to wait.
    Ended(Result<T>),
    Queued(Arc<Queued<T, dyn Work>>),
}

/// A call in a queue. It reports its end even if it panics, and only once it has let go of everything.
struct Queued<T, W: ?Sized> {
    queue: Arc<Queue>,
    has_ended: AtomicBool,
    /// The queue's until then, and afterwards the request's.
    outcome: UnsafeCell<Option<Result<T>>>,
    work: UnsafeCell<W>,
}

/// What a request need not know the type of.
trait Work {}

impl<W> Work for W {}

// SAFETY: a call holds raw pointers, and cells that nothing outside it can reach. Whoever starts one
// vouches that its buffers may be used from any thread, and the queue's lock lets one in at a time.
unsafe impl<T: Send, W: ?Sized> Send for Queued<T, W> {}
// SAFETY: as above, and the outcome is only ever moved.
unsafe impl<T: Send, W: ?Sized> Sync for Queued<T, W> {}

// A call that panics only ends with an error.
impl<T> std::panic::UnwindSafe for Request<T> {}
impl<T> std::panic::RefUnwindSafe for Request<T> {}

impl<T> Request<T> {
    /// Makes progress without waiting, and returns whether the call has ended.
    pub fn test(&self) -> bool {
        self.advance();
        advance_all();
        self.has_ended()
    }

    /// Whether the call is known to have succeeded.
    #[doc(hidden)]
    #[inline]
    pub fn has_succeeded(&self) -> bool {
        match &self.0 {
            State::Ended(outcome) => outcome.is_ok(),
            State::Queued(call) => {
                // SAFETY: once it has ended, only `wait` changes the outcome.
                self.has_ended() && matches!(unsafe { &*call.outcome.get() }, Some(Ok(_)))
            }
        }
    }

    /// Waits for the call to end.
    #[inline]
    pub fn wait(self) -> Result<T> {
        self.await_end();
        match self.0 {
            State::Ended(outcome) => outcome,
            // SAFETY: it has ended, and this is its only request.
            State::Queued(call) => unsafe { (*call.outcome.get()).take() }.expect("it has ended"),
        }
    }

    /// The same, leaving the outcome where it is.
    #[doc(hidden)]
    #[inline]
    pub fn await_end(&self) {
        if let State::Queued(call) = &self.0 {
            call.queue.advance_until(&call.has_ended);
        }
    }

    /// Waits for a group of calls, which may be those of several ranks. Even if one fails, all have
    /// ended when this returns.
    pub fn wait_all(requests: impl IntoIterator<Item = Self>) -> Result<Vec<T>> {
        let requests: Vec<_> = requests.into_iter().collect();
        let endpoint = requests.iter().find_map(|request| request.queue()?.endpoint());
        wait_until(endpoint.as_deref(), || {
            requests.iter().for_each(Self::advance);
            requests.iter().all(Self::has_ended).then_some(())
        });
        requests.into_iter().map(Self::wait).collect()
    }

    /// As [`test`](Self::test), without making progress.
    #[doc(hidden)]
    #[inline]
    pub fn has_ended(&self) -> bool {
        !matches!(&self.0, State::Queued(call) if !call.has_ended.load(Acquire))
    }

    /// That of a call that has ended.
    #[inline]
    pub(crate) fn ended(outcome: Result<T>) -> Self {
        Self(State::Ended(outcome))
    }

    /// Queues a call, which `advance` takes as far as it can.
    ///
    /// # Safety
    ///
    /// All that the call holds must be fit for use from any thread.
    #[inline(always)]
    pub(crate) unsafe fn enqueue(
        (progress, queue): (&Arc<Progress>, &Arc<Queue>),
        advance: impl FnMut(bool) -> Option<Result<T>> + 'static,
    ) -> Self
    where
        T: Send + 'static,
    {
        let (has_ended, outcome) = Default::default();
        let call = Arc::new(Queued {
            queue: Arc::clone(queue),
            has_ended,
            outcome,
            work: Some(advance).into(),
        });
        progress.enqueue(queue, call.clone());
        Self(State::Queued(call))
    }

    fn queue(&self) -> Option<&Queue> {
        let State::Queued(call) = &self.0 else { return None };
        Some(&call.queue)
    }

    fn advance(&self) {
        self.queue().map(Queue::advance);
    }
}

impl<T: Send, F: FnMut(bool) -> Option<Result<T>>> Pending for Queued<T, Option<F>> {
    unsafe fn advance(&self, is_awaited: bool) -> bool {
        struct Ending<'a, T, F>(&'a Queued<T, Option<F>>);
        impl<T, F> Drop for Ending<'_, T, F> {
            fn drop(&mut self) {
                // SAFETY: as below.
                unsafe {
                    *self.0.work.get() = None;
                    (*self.0.outcome.get()).get_or_insert_with(|| Err(Error::Panicked));
                }
                self.0.has_ended.store(true, Release);
            }
        }

        let ending = Ending(self);
        // SAFETY: the caller's promise makes both cells this thread's.
        unsafe {
            let advance = (*self.work.get()).as_mut().expect("it has not ended");
            let Some(outcome) = advance(is_awaited) else {
                std::mem::forget(ending);
                return false;
            };
            *self.outcome.get() = Some(outcome);
        }
        true
    }
}
