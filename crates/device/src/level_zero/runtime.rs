//! Pinned memory, command lists and events on one of Level Zero's GPUs.

use std::ptr::null_mut;

use ring_core::Result;

use super::api::*;
use crate::copier::Runtime;

pub(super) struct Gpu {
    /// ringfold's own.
    pub context: Handle,
    pub device: Handle,
}

/// An immediate command list: it starts each command as that is appended.
pub(super) struct List(Handle);

/// A pool cannot grow, and events are few and reused, so each has its own.
pub(super) struct Event {
    handle: Handle,
    _pool: Pool,
}

struct Pool(Handle);

impl Runtime for Gpu {
    type Stream = List;
    type Event = Event;

    fn pin(&self, len: usize) -> Result<Option<*mut u8>> {
        const ALIGNMENT: usize = 4096;
        let mut address = null_mut();
        // SAFETY: it stores an address.
        let status =
            unsafe { zeMemAllocHost(self.context, &HOST_ALLOCATION, len, ALIGNMENT, &mut address) };
        Ok(check_unless(&[OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY], status)?.then_some(address))
    }

    unsafe fn free(&self, address: *mut u8) {
        // SAFETY: the caller's promise.
        let _ = unsafe { zeMemFree(self.context, address) };
    }

    fn stream(&self) -> Result<List> {
        let mut list = 0;
        // SAFETY: it stores a handle.
        check(unsafe {
            zeCommandListCreateImmediate(self.context, self.device, &QUEUE, &mut list)
        })?;
        Ok(List(list))
    }

    fn event(&self) -> Result<Event> {
        let (mut device, mut pool, mut handle) = (self.device, 0, 0);
        // SAFETY: it reads one handle, and stores one.
        check(unsafe { zeEventPoolCreate(self.context, &POOL_OF_ONE, 1, &mut device, &mut pool) })?;
        let pool = Pool(pool);
        // SAFETY: it stores a handle, and the pool's one place is free.
        check(unsafe { zeEventCreate(pool.0, &EVENT, &mut handle) })?;
        Ok(Event { handle, _pool: pool })
    }

    /// A list's commands may overlap, unless a barrier parts them.
    unsafe fn copy(&self, list: &mut List, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        // SAFETY: the caller vouches for the pointers, and no other thread has the list.
        unsafe {
            check(zeCommandListAppendMemoryCopy(list.0, to, from, len, 0, 0, null_mut()))?;
            check(zeCommandListAppendBarrier(list.0, 0, 0, null_mut()))
        }
    }

    fn record(&self, list: &mut List, event: &mut Event) -> Result<()> {
        // SAFETY: both are alive, and no other thread has either.
        unsafe {
            check(zeEventHostReset(event.handle))?;
            check(zeCommandListAppendBarrier(list.0, event.handle, 0, null_mut()))
        }
    }

    fn has_happened(&self, event: &Event) -> Result<bool> {
        // SAFETY: it is alive.
        check_unless(&[NOT_READY], unsafe { zeEventQueryStatus(event.handle) })
    }
}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: the handle ends here, and its copier has waited for its commands.
        let _ = unsafe { zeCommandListDestroy(self.0) };
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle ends here, and no command is left to signal it.
        let _ = unsafe { zeEventDestroy(self.handle) };
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the handle ends here, after its event's.
        let _ = unsafe { zeEventPoolDestroy(self.0) };
    }
}
