//! A table of handles that a call reads without a lock.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};

use crate::lock;

const PLACES: usize = 1024;

/// What is known about each handle of one kind.
pub struct Registry<V> {
    /// Each has one handle and its value, or is vacant. A handle keeps its place until it
    /// is removed, so whoever holds a live one reads a settled pair. One that finds it taken goes without.
    places: [(AtomicUsize, AtomicPtr<V>); PLACES],
    all: Mutex<BTreeMap<usize, Arc<V>>>,
}

impl<V> Registry<V> {
    /// An empty one.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        let mut places = [const { (AtomicUsize::new(0), AtomicPtr::new(null_mut())) }; PLACES];
        places[index_of(0)].0 = AtomicUsize::new(vacancy(0));
        Self { places, all: Mutex::new(BTreeMap::new()) }
    }

    /// The value of a handle.
    ///
    /// # Safety
    /// The handle must be neither removed nor replaced for `'a`.
    #[inline(always)]
    pub unsafe fn get<'a>(&self, handle: usize) -> Option<&'a V> {
        let (key, value) = self.place(handle);
        // SAFETY: the map keeps it alive, by the caller's promise.
        unsafe {
            match key.load(Acquire) == handle {
                true => Some(value.load(Relaxed).as_ref().unwrap_unchecked()),
                false => self.search(handle).as_ref(),
            }
        }
    }

    /// The same, to keep.
    pub fn shared(&self, handle: usize) -> Option<Arc<V>> {
        lock(&self.all).get(&handle).cloned()
    }

    /// The same, for a `value` that is at hand.
    ///
    /// # Safety
    /// It must have come from [`get`](Self::get).
    #[inline]
    pub unsafe fn share(value: &V) -> Arc<V> {
        // SAFETY: the caller's promise, and each value lies in an `Arc`.
        unsafe { Arc::clone(&std::mem::ManuallyDrop::new(Arc::from_raw(value))) }
    }

    /// A value that `is_meant`.
    pub fn find(&self, is_meant: impl Fn(&V) -> bool) -> Option<Arc<V>> {
        lock(&self.all).values().find(|value| is_meant(value)).cloned()
    }

    /// Gives a handle that MPI has just made its value.
    pub fn insert(&self, handle: usize, value: Arc<V>) {
        let mut all = lock(&self.all);
        self.publish(handle, &value);
        let stale = all.insert(handle, value);
        // Dropping a value may call MPI.
        drop(all);
        drop(stale);
    }

    /// Gives a handle its value, unless another thread has been quicker, and returns whether none was.
    pub fn insert_first(&self, handle: usize, value: V) -> bool {
        let (mut all, value) = (lock(&self.all), Arc::new(value));
        let kept = all.entry(handle).or_insert_with(|| Arc::clone(&value));
        self.publish(handle, kept);
        Arc::ptr_eq(kept, &value)
    }

    /// Removes a handle if its value `is_meant`. MPI may have made another object with the same one.
    pub fn remove(&self, handle: usize, is_meant: impl FnOnce(&Arc<V>) -> bool) -> Option<Arc<V>> {
        let mut all = lock(&self.all);
        all.get(&handle).filter(|value| is_meant(value))?;
        let (key, _) = self.place(handle);
        if key.load(Relaxed) == handle {
            key.store(vacancy(handle), Relaxed);
        }
        all.remove(&handle)
    }

    /// Removes all that are `doomed`.
    pub fn remove_all(&self, doomed: impl Fn(&V) -> bool) {
        let handles = Vec::from_iter(lock(&self.all).keys().copied());
        handles.into_iter().for_each(|handle| _ = self.remove(handle, |value| doomed(value)));
    }

    #[inline(always)]
    fn place(&self, handle: usize) -> &(AtomicUsize, AtomicPtr<V>) {
        &self.places[index_of(handle)]
    }

    #[cold]
    fn search(&self, handle: usize) -> *mut V {
        lock(&self.all).get(&handle).map_or(null_mut(), |value| Arc::as_ptr(value).cast_mut())
    }

    fn publish(&self, handle: usize, value: &Arc<V>) {
        let (key, place) = self.place(handle);
        if [vacancy(handle), handle].contains(&key.load(Relaxed)) {
            place.store(Arc::as_ptr(value).cast_mut(), Relaxed);
            key.store(handle, Release);
        }
    }
}

#[inline(always)]
const fn index_of(handle: usize) -> usize {
    (handle as u32).wrapping_mul(0x9e37_79b9) as usize >> (u32::BITS - PLACES.ilog2())
}

/// What a handle's place holds while it is vacant: a number that belongs elsewhere, so that not even junk finds it.
const fn vacancy(handle: usize) -> usize {
    const { assert!(index_of(0) != index_of(1)) };
    (index_of(handle) == index_of(0)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn handles_that_share_a_place_keep_their_own_values() {
        let (registry, handles) = (Registry::new(), 0..3 * PLACES);
        handles.clone().for_each(|handle| registry.insert(handle, Arc::new(handle)));
        registry.remove_all(|value| value % 3 == 0);
        assert!(registry.remove(1, |_| false).is_none() && !registry.insert_first(2, 0));
        for handle in handles {
            // SAFETY: nothing is removed meanwhile.
            assert_eq!(unsafe { registry.get(handle) }, Some(&handle).filter(|_| handle % 3 > 0));
        }
    }
}
