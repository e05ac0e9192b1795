//! What HIP knows about an address.

use std::ffi::{c_int, c_uint};
use std::sync::OnceLock;

use super::api::*;
use super::runtime::Gpu;
use crate::Location;

/// The values of `hipMemoryType`, which ROCm 6 changed.
struct Numbering {
    host: c_uint,
    device: c_uint,
    managed: c_uint,
}

const BEFORE_6: Numbering = Numbering { host: 0, device: 1, managed: 4 };
const SINCE_6: Numbering = Numbering { host: 1, device: 2, managed: 3 };
const VERSION_6: c_int = 60_000_000;

/// `None` for memory that HIP does not know, which is an error before ROCm 6 and a type of its own since.
pub(super) fn locate(address: *const u8) -> Option<Location> {
    let (numbering, mut found) = (numbering()?, PointerAttributes::default());
    // SAFETY: it fills that structure, and only looks the address up.
    succeeded(unsafe { hipPointerGetAttributes(&mut found, address) }).then_some(())?;
    let owner = Gpu(found.device);
    if found.is_managed != 0 || [numbering.managed, numbering.device].contains(&found.memory_type) {
        Some(Location::Device(owner.context()))
    } else {
        let pinned = || Location::Pinned(Gpu::current().unwrap_or(owner).context());
        (found.memory_type == numbering.host).then(pinned)
    }
}

/// That of the runtime, once the program has started it.
fn numbering() -> Option<&'static Numbering> {
    static NUMBERING: OnceLock<&Numbering> = OnceLock::new();
    NUMBERING.get().copied().or_else(|| {
        let mut version = 0;
        // SAFETY: it stores an integer.
        (has_started() && succeeded(unsafe { hipRuntimeGetVersion(&mut version) })).then(|| {
            *NUMBERING.get_or_init(|| if version < VERSION_6 { &BEFORE_6 } else { &SINCE_6 })
        })
    })
}

/// Any call of HIP's starts it, after which it is too late for the program to set `ROCR_VISIBLE_DEVICES`. The layer below
/// can be asked without that.
fn has_started() -> bool {
    let mut major = 0_u16;
    // SAFETY: that attribute has that type.
    let status = unsafe { hsa_system_get_info(HSA_VERSION_MAJOR, (&raw mut major).cast()) };
    status.code != Some(HSA_NOT_INITIALIZED)
}
