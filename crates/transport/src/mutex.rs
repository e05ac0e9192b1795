//! A lock for sections of a few instructions.
//!
//! An atomic exchange waits for all earlier stores, such as a message's to a line that a peer is polling, and an
//! 8-byte call can feel that. So unlocking is a plain store, and so is locking if threads are known to take turns.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// It yields while it waits, and is never poisoned.
pub type Mutex<T> = lock_api::Mutex<Flag, T>;

/// Whether a [`Mutex`] is locked.
pub struct Flag(AtomicBool);

static IS_SERIAL: AtomicBool = AtomicBool::new(false);

/// Says whether the process's threads take turns in this library, as they do in MPI below `MPI_THREAD_MULTIPLE`.
///
/// # Safety
///
/// If it says so, each turn must happen before the next.
pub unsafe fn set_serial(is_serial: bool) {
    IS_SERIAL.store(is_serial, Relaxed);
}

/// Whether they [do](set_serial).
#[inline(always)]
pub fn is_serial() -> bool {
    IS_SERIAL.load(Relaxed)
}

// SAFETY: the exchange lets one thread in at a time, unless no two can try at once.
unsafe impl lock_api::RawMutex for Flag {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = lock_api::GuardSend;

    #[inline(always)]
    fn lock(&self) {
        if is_serial() {
            return self.0.store(true, Relaxed);
        }
        while crate::seldom(self.0.swap(true, Acquire)) {
            self.await_release();
        }
    }

    #[inline(always)]
    fn try_lock(&self) -> bool {
        if !is_serial() {
            return !self.0.swap(true, Acquire);
        }
        let was_free = !self.0.load(Relaxed);
        self.0.store(true, Relaxed);
        was_free
    }

    #[inline(always)]
    unsafe fn unlock(&self) {
        self.0.store(false, Release);
    }
}

impl Flag {
    #[cold]
    #[inline(never)]
    fn await_release(&self) {
        while self.0.load(Relaxed) {
            std::thread::yield_now();
        }
    }
}
