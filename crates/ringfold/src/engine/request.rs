//! The caller's handle on a call in flight.

use std::sync::{Arc, Mutex, Weak};

use transport::Endpoint;

use super::progress::{Progress, Queue, advance_all, wait_beside, wait_until};
use crate::error::{Error, Result};
use crate::lock;

/// A call in flight, which ends with a `T`.
///
/// The call owns whatever it works on. So a request may be dropped or forgotten: the call still runs
/// to its end, at the latest when its communicator is dropped.
#[must_use = "a call's outcome comes only through its request"]
pub struct Request<T>(State<T>);

enum State<T> {
    /// It never had to wait.
    Ended(Result<T>),
    Queued(Arc<Queued<T>>),
}

struct Queued<T> {
    queue: Arc<Queue>,
    endpoint: Weak<Endpoint>,
    outcome: Mutex<Option<Result<T>>>,
}

/// A call in a queue. It reports its end even if it panics, and only once it has let go of everything.
struct Reporter<T, F> {
    advance: Option<F>,
    outcome: Option<Result<T>>,
    request: Arc<Queued<T>>,
}

// SAFETY: a call holds raw pointers, and cells that nothing outside it can reach. Whoever starts one
// vouches that its buffers may be used from any thread, and the queue's lock lets one in at a time.
unsafe impl<T: Send, F> Send for Reporter<T, F> {}

impl<T> Request<T> {
    /// Makes progress without waiting, and returns whether the call has ended.
    pub fn test(&self) -> bool {
        self.advance();
        advance_all();
        self.has_ended()
    }

    /// Whether the call succeeded before this was made.
    #[doc(hidden)]
    #[inline]
    pub fn has_succeeded(&self) -> bool {
        matches!(self.0, State::Ended(Ok(_)))
    }

    /// Waits for the call to end.
    #[inline]
    pub fn wait(self) -> Result<T> {
        match self.0 {
            State::Ended(outcome) => outcome,
            State::Queued(queued) => queued.wait(),
        }
    }

    /// Waits for a group of calls, which may be those of several ranks. Even if one fails, all have
    /// ended when this returns.
    pub fn wait_all(requests: impl IntoIterator<Item = Self>) -> Result<Vec<T>> {
        let requests: Vec<_> = requests.into_iter().collect();
        let endpoint = requests.iter().find_map(|request| request.queued()?.endpoint.upgrade());
        wait_until(endpoint.as_deref(), || {
            requests.iter().for_each(Self::advance);
            requests.iter().all(Self::has_ended).then_some(())
        });
        requests.into_iter().map(Self::wait).collect()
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
    pub(crate) unsafe fn enqueue(
        (progress, queue): (&Arc<Progress>, &Arc<Queue>),
        endpoint: Weak<Endpoint>,
        advance: impl FnMut(bool) -> Option<Result<T>> + 'static,
    ) -> Self
    where
        T: Send + 'static,
    {
        let request =
            Arc::new(Queued { queue: Arc::clone(queue), endpoint, outcome: Mutex::new(None) });
        let mut call =
            Reporter { advance: Some(advance), outcome: None, request: Arc::clone(&request) };
        progress.enqueue(queue, Box::new(move |is_awaited| call.advance(is_awaited)));
        Self(State::Queued(request))
    }

    fn queued(&self) -> Option<&Queued<T>> {
        let State::Queued(queued) = &self.0 else { return None };
        Some(queued)
    }

    fn advance(&self) {
        self.queued().map(|queued| queued.queue.advance());
    }

    /// As [`test`](Self::test), without making progress.
    #[doc(hidden)]
    pub fn has_ended(&self) -> bool {
        self.queued().is_none_or(|queued| lock(&queued.outcome).is_some())
    }
}

impl<T> Queued<T> {
    fn wait(&self) -> Result<T> {
        wait_beside(1, self.endpoint.upgrade().as_deref(), || {
            self.queue.advance_as(true);
            lock(&self.outcome).take()
        })
    }
}

impl<T, F: FnMut(bool) -> Option<Result<T>>> Reporter<T, F> {
    fn advance(&mut self, is_awaited: bool) -> bool {
        self.outcome = self.advance.as_mut().and_then(|advance| advance(is_awaited));
        self.outcome.is_some()
    }
}

impl<T, F> Drop for Reporter<T, F> {
    fn drop(&mut self) {
        self.advance = None;
        *lock(&self.request.outcome) = Some(self.outcome.take().unwrap_or(Err(Error::Panicked)));
    }
}
