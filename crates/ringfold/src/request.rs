//! Calls that go on while their caller does something else.
//!
//! A communicator's calls run one after another, from a queue. No thread works on them in the
//! background: they advance whenever the thread that started them tests or waits for anything, on
//! any communicator. So one thread can drive several ranks, and wait for their requests in any order.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak};

use transport::Endpoint;

use crate::waiting::{poll_once, wait_until};
use crate::{Error, Result};

/// A call in flight, which ends with a `T`.
///
/// The call owns whatever it works on. So a request may be dropped or forgotten: the call still runs
/// to its end, at the latest when its communicator is dropped.
#[must_use = "a call's outcome comes only through its request"]
pub struct Request<T> {
    queue: Arc<Queue>,
    outcome: Arc<Mutex<Option<Result<T>>>>,
}

/// The calls of one communicator that have not ended, oldest first.
#[derive(Default)]
pub(crate) struct Queue {
    tasks: Mutex<VecDeque<Task>>,
    endpoint: Weak<Endpoint>,
}

/// The buffers that a call owns. A `Vec` keeps its one element in place, and pointers to it valid, when
/// it is moved.
pub(crate) struct Home<B>(Vec<B>);

struct Task(Pin<Box<dyn Future<Output = ()>>>);

// SAFETY: a call holds raw pointers, and cells that nothing outside it can reach. Whoever starts one
// vouches that its buffers may be used from any thread, and the queue's lock lets one in at a time.
unsafe impl Send for Task {}

thread_local! {
    /// The queues to which this thread has added calls that may not have ended.
    static STARTED: RefCell<Vec<Arc<Queue>>> = const { RefCell::new(Vec::new()) };
}

impl<T> Request<T> {
    /// Makes progress without waiting, and returns whether the call has ended.
    pub fn test(&self) -> bool {
        self.queue.advance();
        advance_all();
        self.has_ended()
    }

    /// Waits for the call to end.
    pub fn wait(self) -> Result<T> {
        wait_until(self.queue.endpoint.upgrade().as_deref(), || {
            self.queue.advance();
            lock(&self.outcome).take()
        })
    }

    /// Waits for a group of calls, which may be those of several ranks. Even if one fails, all have
    /// ended when this returns.
    pub fn wait_all(requests: impl IntoIterator<Item = Self>) -> Result<Vec<T>> {
        let requests: Vec<_> = requests.into_iter().collect();
        let endpoint = requests.first().and_then(|request| request.queue.endpoint.upgrade());
        wait_until(endpoint.as_deref(), || {
            requests.iter().for_each(|request| _ = request.queue.advance());
            requests.iter().all(Self::has_ended).then_some(())
        });
        requests.into_iter().map(Self::wait).collect()
    }

    fn has_ended(&self) -> bool {
        lock(&self.outcome).is_some()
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

impl Queue {
    pub fn new(endpoint: &Arc<Endpoint>) -> Self {
        Self { tasks: Mutex::default(), endpoint: Arc::downgrade(endpoint) }
    }

    /// Adds a call, and starts it if it is the only one.
    pub fn start<T: Send + 'static>(
        self: &Arc<Self>,
        call: impl Future<Output = Result<T>> + 'static,
    ) -> Request<T> {
        /// Reports the end of a call even if it panics.
        struct Reporter<T>(Arc<Mutex<Option<Result<T>>>>, Option<Result<T>>);
        impl<T> Drop for Reporter<T> {
            fn drop(&mut self) {
                *lock(&self.0) = Some(self.1.take().unwrap_or(Err(Error::Panicked)));
            }
        }

        let outcome = Arc::new(Mutex::new(None));
        let reporter = Reporter(Arc::clone(&outcome), None);
        lock(&self.tasks).push_back(Task(Box::pin(async move {
            let mut reporter = reporter;
            reporter.1 = Some(call.await);
        })));
        if !self.advance() {
            // A thread that never has to wait would otherwise keep every queue that it has used.
            let remember = |started: &RefCell<Vec<Arc<Self>>>| {
                let mut started = started.borrow_mut();
                started.retain(|queue| !Arc::ptr_eq(queue, self) && !queue.is_empty());
                started.push(Arc::clone(self));
            };
            STARTED.try_with(remember).ok();
        }
        Request { queue: Arc::clone(self), outcome }
    }

    /// Does all that needs no waiting, and returns whether the queue is empty.
    pub fn advance(&self) -> bool {
        let mut tasks = match self.tasks.try_lock() {
            Ok(tasks) => tasks,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return false,
        };
        // A task is out of the queue while it runs, so one that panics is not run again.
        while let Some(mut task) = tasks.pop_front() {
            if poll_once(task.0.as_mut()).is_none() {
                tasks.push_front(task);
                return false;
            }
        }
        true
    }

    fn is_empty(&self) -> bool {
        self.tasks.try_lock().is_ok_and(|tasks| tasks.is_empty())
    }
}

/// Advances every call that this thread has started.
#[inline]
pub(crate) fn advance_all() {
    let advance = |started: &RefCell<Vec<Arc<Queue>>>| {
        if !started.borrow().is_empty() {
            advance_each(started);
        }
    };
    STARTED.try_with(advance).ok();
}

/// A call may panic, or run code that starts another. So the list stays whole, and is not borrowed
/// meanwhile.
fn advance_each(started: &RefCell<Vec<Arc<Queue>>>) {
    let at = |index: usize| started.borrow().get(index).cloned();
    let mut index = 0;
    while let Some(queue) = at(index) {
        if queue.advance() {
            started.borrow_mut().retain(|other| !Arc::ptr_eq(other, &queue));
        } else {
            index += 1;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
