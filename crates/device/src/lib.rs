//! GPU memory, kernels and links: another memory space for the same schedules and executor.
//!
//! A [`Gpu`] holds what a rank keeps in one context. For each long call, ranks combine their
//! [`Offer`]s into [`Terms`], and then run the schedule with a [`DeviceLink`] and [`DeviceMemory`].

mod agreement;
mod buffer;
mod copier;
mod copies;
pub mod cuda;
mod depot;
mod driver;
mod exact;
mod gpu;
mod hardware;
mod hip;
mod lease;
mod level_zero;
mod link;
mod loader;
mod makers;
mod memory;
mod mirror;
pub mod ordered;
mod packing;
pub mod placement;
mod residence;
#[cfg(feature = "stand-in")]
pub mod stand_in;

pub use agreement::{Card, Neighbourhood, Offer, Terms};
pub use buffer::Buffer;
pub use copies::Copies;
pub use depot::{Depots, Registered};
pub use driver::{
    Context, Device, Driver, Identity, LONG_BYTES, Location, Mark, Queue, Shared, Space, Stream,
};
pub use gpu::{Gpu, Gpus, Lending};
pub use lease::Lease;
pub use link::{DeviceLink, DeviceLinkState};
pub use memory::DeviceMemory;
pub use residence::Residence;

/// The driver for this machine's GPUs, if it has any. Asking loads nothing.
pub fn driver() -> Option<&'static dyn Driver> {
    #[cfg(feature = "stand-in")]
    if stand_in::is_installed() {
        return Some(&stand_in::StandIn);
    }
    makers::driver()
}
