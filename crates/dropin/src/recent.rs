//! A thread's memory of its latest look-ups, which any thread can wipe.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::LocalKey;

const CAPACITY: usize = 16;

/// Counts the times that a kind of handle has lost its meaning.
///
/// Relaxed order is enough. A freed handle matters only once MPI has reused it, and a thread
/// that is given the new object is thereby ordered after the free.
pub struct Epoch(AtomicU64);

impl Epoch {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Makes every [`Recent`] of this epoch forget everything.
    pub fn advance(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// A small cache for a `thread_local!`. It has no destructor, so it also works at exit.
pub struct Recent<K, V> {
    epoch: &'static Epoch,
    valid_in: Cell<u64>,
    inserted: Cell<usize>,
    entries: RefCell<[Option<(K, V)>; CAPACITY]>,
}

impl<K: Copy + Eq, V: Copy> Recent<K, V> {
    pub const fn new(epoch: &'static Epoch) -> Self {
        let entries = RefCell::new([None; CAPACITY]);
        Self { epoch, valid_in: Cell::new(0), inserted: Cell::new(0), entries }
    }

    /// This thread's own. Unlike a closure in `with`, what follows is inlined into its caller.
    #[inline(always)]
    pub fn of_thread(key: &'static LocalKey<Self>) -> &'static Self {
        // SAFETY: it has no destructor, and is not `Sync`, so the reference ends with its thread.
        unsafe { &*key.with(std::ptr::from_ref) }
    }

    /// The value for `key`: remembered, or else from `look_up`.
    #[inline(always)]
    pub fn get_or<E>(&self, key: K, look_up: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        self.peek(key, |&value| Some(value)).map_or_else(|| self.miss(key, look_up), Ok)
    }

    /// What `pick` makes of the value for `key`, if that is remembered.
    #[inline(always)]
    pub fn peek<T>(&self, key: K, pick: impl FnOnce(&V) -> Option<T>) -> Option<T> {
        if self.valid_in.get() != self.epoch.0.load(Relaxed) {
            return None;
        }
        let entries = self.entries.borrow();
        let (_, value) =
            entries.iter().map_while(Option::as_ref).find(|(known, _)| *known == key)?;
        pick(value)
    }

    #[cold]
    #[inline(never)]
    fn miss<E>(&self, key: K, look_up: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        // Read first, so that a free during the look-up wipes its result too.
        let epoch = self.epoch.0.load(Relaxed);
        let value = look_up()?;
        if self.valid_in.replace(epoch) != epoch {
            self.entries.borrow_mut().fill(None);
            self.inserted.set(0);
        }
        let slot = self.inserted.replace(self.inserted.get() + 1) % CAPACITY;
        self.entries.borrow_mut()[slot] = Some((key, value));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remembers(recent: &Recent<usize, usize>, key: usize) -> bool {
        recent.get_or(key, || Err(())) == Ok(2 * key)
    }

    #[test]
    fn keeps_the_latest_until_the_epoch_advances() {
        static EPOCH: Epoch = Epoch::new();
        let recent = Recent::new(&EPOCH);
        for key in 0..=CAPACITY {
            assert_eq!(recent.get_or(key, || Ok::<_, ()>(2 * key)), Ok(2 * key));
        }
        assert!(!remembers(&recent, 0));
        assert!((1..=CAPACITY).all(|key| remembers(&recent, key)));

        EPOCH.advance();
        assert!(!remembers(&recent, 1));
        assert_eq!(recent.get_or(2, || Ok::<_, ()>(4)), Ok(4));
        assert!(remembers(&recent, 2) && !remembers(&recent, 3));
    }
}
