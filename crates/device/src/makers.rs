//! One driver for the GPUs of all makers, which hands each call to the one that it concerns.

use std::cell::LazyCell;
use std::sync::LazyLock;

use ring_core::Result;

use crate::hip::{self, Hip};
use crate::level_zero::{self, LevelZero};
use crate::loader::{Library, libraries_ever_loaded};
use crate::{Context, Device, Driver, Location, Stream, cuda, hardware};

/// It is kept in the top byte of a context's id. CUDA counts its contexts from 1, and so leaves that zero.
#[derive(Clone, Copy)]
pub(crate) enum Maker {
    Amd = 1,
    Intel = 2,
}

const MAKER_SHIFT: u32 = 56;

impl Maker {
    /// The context with a `handle`, and a `number` that [`number_of`](Self::number_of) gives back.
    pub fn context(self, handle: usize, number: u32) -> Context {
        Context { handle, id: (self as u64) << MAKER_SHIFT | u64::from(number) }
    }

    pub fn number_of(context: Context) -> u32 {
        context.id as u32
    }

    fn owns(self, context: Context) -> bool {
        context.id >> MAKER_SHIFT == self as u64
    }
}

/// The driver for this machine, if it has a GPU. The answer never changes.
#[inline]
pub(crate) fn driver() -> Option<&'static dyn Driver> {
    static DRIVER: LazyLock<Option<&dyn Driver>> = LazyLock::new(choose);
    *DRIVER
}

/// Those whose GPUs this machine has, in the order in which they are asked about an address.
struct Makers(Vec<(&'static Library, &'static dyn Driver)>);

fn choose() -> Option<&'static dyn Driver> {
    let mut makers: Vec<(_, &dyn Driver)> = Vec::new();
    // HIP may be a layer over CUDA. Both then know its memory, but the program's streams are HIP's.
    if hardware::has_amd() || (cuda::driver().is_some() && hip::LIBRARY.is_loaded()) {
        makers.push((&hip::LIBRARY, &Hip));
    }
    if hardware::has_intel(|| level_zero::LIBRARY.is_loaded()) {
        makers.push((&level_zero::LIBRARY, &LevelZero));
    }
    if makers.is_empty() {
        return cuda::driver();
    }
    makers.extend(cuda::driver().map(|driver| (&cuda::LIBRARY, driver)));
    Some(Box::leak(Box::new(Makers(makers))))
}

fn driver_of(context: Context) -> &'static dyn Driver {
    if Maker::Amd.owns(context) {
        &Hip
    } else if Maker::Intel.owns(context) {
        &LevelZero
    } else {
        cuda::driver().expect("a context stems from one of the drivers")
    }
}

impl Driver for Makers {
    fn locate(&self, address: *const u8) -> Location {
        let loads = LazyCell::new(libraries_ever_loaded);
        let loaded = self.0.iter().filter(|(library, _)| library.is_among(|| *loads));
        let mut answers = loaded.map(|(_, driver)| driver.locate(address));
        answers.find(|&location| location != Location::Pageable).unwrap_or(Location::Pageable)
    }

    fn wait_for(&self, context: Context, stream: Stream) -> Result<()> {
        driver_of(context).wait_for(context, stream)
    }

    unsafe fn copy(
        &self,
        context: Context,
        stream: Stream,
        from: *const u8,
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { driver_of(context).copy(context, stream, from, to, len) }
    }

    unsafe fn fingerprint(
        &self,
        context: Context,
        stream: Stream,
        bytes: (*const u8, usize),
    ) -> Result<Option<u64>> {
        // SAFETY: the caller's promise.
        unsafe { driver_of(context).fingerprint(context, stream, bytes) }
    }

    fn open(&self, context: Context) -> Result<Box<dyn Device>> {
        driver_of(context).open(context)
    }
}
