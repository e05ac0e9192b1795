//! Intel's GPUs, through the Level Zero loader that the program itself has loaded and initialised.
//!
//! Nothing tells which of the program's contexts an address belongs to, so ringfold makes one of its own for each driver.
//! The specification keeps contexts apart, but Intel's driver has one table of allocations for all of them, on which MPICH
//! and Open MPI rely too. A [`Context`] has the handle of a GPU, and the number of its driver.

mod api;
mod runtime;

use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use ring_core::{Error, Result, lock};

use crate::copier::Copier;
use crate::makers::Maker;
use crate::{Context, Device, Driver, Location, Queue, Stream};
pub(crate) use api::LIBRARY;
use api::*;
use runtime::Gpu;

pub(crate) struct LevelZero;

impl Driver for LevelZero {
    fn locate(&self, address: *const u8) -> Location {
        let mut own = own_contexts().iter().zip(0..);
        own.find_map(|(&own, number)| locate_in(own, number, address)).unwrap_or(Location::Pageable)
    }

    /// Level Zero has no default stream, so there is nothing to wait for.
    fn wait_for(&self, _: Context, stream: Stream) -> Result<()> {
        if stream.handle == 0 {
            return Ok(());
        }
        let cure = "finish the work on the buffers first, and give no stream";
        Err(Error::Device(format!("a call on Level Zero memory cannot wait for a stream; {cure}")))
    }

    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        // A command list takes far longer to make than a short copy does.
        static COPIERS: Mutex<Vec<Copier<Gpu>>> = Mutex::new(Vec::new());
        self.wait_for(context, stream)?;
        let idle = lock(&COPIERS).extract_if(.., |it| it.identity().context == context).next();
        let mut copier = idle.unwrap_or_else(|| copier(context));
        // SAFETY: the caller vouches for the pointers, and the copy ends before this returns.
        unsafe { copier.copy(Queue::Main, from, to, len) }.and(copier.finish(Queue::Main))?;
        lock(&COPIERS).push(copier);
        Ok(())
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        Ok(Box::new(copier(context)))
    }
}

fn copier(context: Context) -> Copier<Gpu> {
    let own = own_contexts()[Maker::number_of(context) as usize];
    Copier::new(Gpu { context: own, device: context.handle }, context)
}

/// `None` unless the memory belongs to a GPU. With no stream to wait for, pinned memory is like any other on the host.
fn locate_in(own: Handle, number: u32, address: *const u8) -> Option<Location> {
    let (mut found, mut device) = (UNKNOWN_ALLOCATION, 0);
    // SAFETY: it fills that structure, stores a handle, and only looks the address up.
    let status = unsafe { zeMemGetAllocProperties(own, address, &mut found, &mut device) };
    let context = (status.is_ok() && device != 0).then(|| Maker::Intel.context(device, number))?;
    match found.fields.memory_type {
        MEMORY_TYPE_DEVICE | MEMORY_TYPE_SHARED => Some(Location::Device(context)),
        _ => None,
    }
}

/// One for each driver, or none until the program has initialised them. They last as long as the process.
fn own_contexts() -> &'static [Handle] {
    static CONTEXTS: OnceLock<Vec<Handle>> = OnceLock::new();
    let create = |driver| {
        let mut context = 0;
        // SAFETY: it stores a handle, and the driver is one that the loader has given.
        unsafe { zeContextCreate(driver, &CONTEXT, &mut context) }.is_ok().then_some(context)
    };
    let contexts = CONTEXTS.get().or_else(|| {
        let drivers = drivers()?;
        Some(CONTEXTS.get_or_init(|| drivers.into_iter().filter_map(create).collect()))
    });
    contexts.map_or(&[], Vec::as_slice)
}

/// The loader refuses before `zeInit`. Calling that would fix which GPUs the program sees, before it has chosen.
fn drivers() -> Option<Vec<Handle>> {
    let mut count = 0;
    // SAFETY: it stores an integer.
    (unsafe { zeDriverGet(&mut count, null_mut()) }.is_ok() && count > 0).then_some(())?;
    let mut drivers = vec![0; count as usize];
    // SAFETY: it stores at most that many handles, and how many.
    unsafe { zeDriverGet(&mut count, drivers.as_mut_ptr()) }.is_ok().then_some(())?;
    drivers.truncate(count as usize);
    Some(drivers)
}
