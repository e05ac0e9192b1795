//! Calls that go on while their caller does something else, and waiting for any call.
//!
//! A communicator's calls run one after another, from a queue. The engine has no thread of its own.
//! Whenever a thread tests or waits for anything, it advances the queues of each context in
//! which it has started a call. So one thread can drive several ranks, and wait for their requests in
//! any order. In the drop-in, all threads drive all contexts.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use transport::{Endpoint, Mutex, Waiting};

/// A call in a queue.
pub(crate) trait Pending: Send + Sync {
    /// Does all that needs no waiting, and returns whether that was all of it. It is told whether its thread
    /// does nothing but wait for it.
    ///
    /// # Safety
    ///
    /// One thread at a time may call this, until it has returned true or panicked.
    unsafe fn advance(&self, is_awaited: bool) -> bool;
}

/// The calls of one communicator that have not ended, oldest first.
pub(crate) struct Queue {
    calls: Mutex<VecDeque<Arc<dyn Pending>>>,
    /// It changes only under that lock.
    len: AtomicUsize,
    /// What they wait on. A request may outlive it.
    endpoint: Weak<Endpoint>,
}

/// The queues of one context that may not be empty.
#[derive(Default)]
pub(crate) struct Progress(Mutex<Vec<Arc<Queue>>>);

/// The calls in all of the process's queues. While there are none, a wait has nothing else to do.
static QUEUED: AtomicUsize = AtomicUsize::new(0);
/// Set by a thread that advances a queue, or tries to.
static ATTENDED: AtomicBool = AtomicBool::new(false);
/// If present, it stands for every thread's [`DRIVEN`].
static COMMON: OnceLock<Mutex<Vec<Arc<Progress>>>> = OnceLock::new();

thread_local! {
    /// The contexts in which this thread has started calls that may not have ended.
    static DRIVEN: RefCell<Vec<Arc<Progress>>> = const { RefCell::new(Vec::new()) };
    /// Set by a call that has to wait after getting somewhere.
    static MOVED: Cell<bool> = const { Cell::new(false) };
}

/// Polls until there is an outcome. Meanwhile it advances the thread's other calls, since peers may
/// be waiting for one of those first.
#[inline(always)]
pub fn wait_until<T>(endpoint: Option<&Endpoint>, poll: impl FnMut() -> Option<T>) -> T {
    wait_beside(0, endpoint, poll)
}

/// The same, if each poll advances so many of the queued calls as its `own`.
#[inline(always)]
fn wait_beside<T>(
    own: usize,
    endpoint: Option<&Endpoint>,
    mut poll: impl FnMut() -> Option<T>,
) -> T {
    let mut waiting = Waiting::default();
    loop {
        if let Some(outcome) = poll() {
            return outcome;
        }
        if QUEUED.load(Relaxed) > own {
            advance_driven();
        }
        waiting.pause(endpoint, || MOVED.take());
    }
}

/// Tells whoever is waiting that a call has got somewhere since it last had to wait.
pub(crate) fn note_progress() {
    MOVED.set(true);
}

/// Whether any call in the process has yet to end, without its caller.
#[inline(always)]
pub fn is_busy() -> bool {
    QUEUED.load(Relaxed) > 0
}

/// Advances every call in the contexts that this thread drives.
#[inline]
pub fn advance_all() {
    if is_busy() {
        advance_driven();
    }
}

/// The same, unless a thread has attended to any since this was last called. It goes on for as long as they get
/// somewhere, and it is given a `permit` to hold meanwhile.
pub fn advance_neglected<T>(permit: impl Fn() -> Option<T>) {
    /// Long enough for a peer to answer, and short beside the time between two of these.
    const LINGER: Duration = Duration::from_micros(100);
    let mut moved_at = Instant::now();
    if !ATTENDED.load(Relaxed) {
        while let Some(_permit) = (is_busy() && moved_at.elapsed() < LINGER).then(&permit).flatten()
        {
            advance_driven();
            moved_at = if MOVED.take() { Instant::now() } else { moved_at };
        }
    }
    ATTENDED.store(false, Relaxed);
}

/// Has every thread drive every later call. Any that waits must then be one that may use their wires.
pub fn drive_in_common() {
    COMMON.get_or_init(Mutex::default);
}

impl Queue {
    pub fn new(endpoint: Option<&Arc<Endpoint>>) -> Arc<Self> {
        let (calls, len) = Default::default();
        Arc::new(Self { calls, len, endpoint: endpoint.map(Arc::downgrade).unwrap_or_default() })
    }

    pub fn endpoint(&self) -> Option<Arc<Endpoint>> {
        self.endpoint.upgrade()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len.load(Acquire) == 0
    }

    /// Does all that needs no waiting, and returns whether the queue is empty.
    pub fn advance(&self) -> bool {
        self.advance_as(false)
    }

    /// Waits until one of its calls `has_ended`.
    pub fn advance_until(&self, has_ended: &AtomicBool) {
        let poll = || {
            self.advance_as(true);
            has_ended.load(Acquire).then_some(())
        };
        if !has_ended.load(Acquire) && poll().is_none() {
            wait_beside(1, self.endpoint().as_deref(), poll);
        }
    }

    /// As [`advance`](Self::advance), for a thread that does nothing but wait for it if it `is_awaited`.
    #[inline]
    fn advance_as(&self, is_awaited: bool) -> bool {
        /// Takes the oldest call out, even if it panics.
        struct Departure<'a>(&'a Queue, &'a mut VecDeque<Arc<dyn Pending>>);
        impl Drop for Departure<'_> {
            fn drop(&mut self) {
                self.1.pop_front();
                self.0.len.store(self.1.len(), Release);
                QUEUED.fetch_sub(1, Relaxed);
            }
        }

        if !ATTENDED.load(Relaxed) {
            ATTENDED.store(true, Relaxed);
        }
        let Some(mut calls) = self.calls.try_lock() else { return false };
        while !calls.is_empty() {
            let departure = Departure(self, &mut calls);
            // SAFETY: this thread has the lock, and the call leaves the queue once it has ended.
            if !unsafe { departure.1[0].advance(is_awaited) } {
                std::mem::forget(departure);
                return false;
            }
        }
        true
    }
}

impl Progress {
    /// Adds a call to one of this context's queues, and has this thread drive it.
    pub fn enqueue(self: &Arc<Self>, queue: &Arc<Queue>, call: Arc<dyn Pending>) {
        QUEUED.fetch_add(1, Relaxed);
        let mut calls = queue.calls.lock();
        calls.push_back(call);
        queue.len.store(calls.len(), Release);
        drop(calls);
        // A thread that never has to wait would otherwise keep all that it has ever used.
        remember(&mut self.0.lock(), queue, |queue| queue.is_empty());
        with_driven(|driven| remember(driven, self, Self::is_idle));
    }

    fn is_idle(&self) -> bool {
        self.0.lock().iter().all(|queue| queue.is_empty())
    }

    /// A call may panic, or run code that starts another. So no list is held meanwhile.
    fn advance(&self) {
        let at = |index: usize| self.0.lock().get(index).cloned();
        (0..).map_while(at).for_each(|queue| _ = queue.advance());
        self.0.lock().retain(|queue| !queue.is_empty());
    }
}

#[inline(never)]
fn advance_driven() {
    let at = |index: usize| with_driven(|driven| driven.get(index).cloned());
    if (0..).map_while(at).inspect(|progress| progress.advance()).count() > 1 {
        with_driven(|driven| driven.retain(|progress| !progress.is_idle()));
    }
}

fn with_driven<T: Default>(work: impl FnOnce(&mut Vec<Arc<Progress>>) -> T) -> T {
    match COMMON.get() {
        Some(common) => work(&mut common.lock()),
        None => DRIVEN.try_with(|driven| work(&mut driven.borrow_mut())).unwrap_or_default(),
    }
}

/// Puts an `item` in a list once, and takes out those that are done.
fn remember<T>(list: &mut Vec<Arc<T>>, item: &Arc<T>, is_done: impl Fn(&T) -> bool) {
    if list.last().is_none_or(|last| !Arc::ptr_eq(last, item)) {
        list.retain(|other| !Arc::ptr_eq(other, item) && !is_done(other));
        list.push(Arc::clone(item));
    }
}
