//! GPU memory, kernels and links: another memory space for the same schedules and executor.
//!
//! A [`Gpu`] holds what a rank keeps in one context. For each long call, ranks combine their
//! [`Offer`]s into [`Terms`], and then run the schedule with a [`DeviceLink`] and [`DeviceMemory`].

mod agreement;
pub mod cuda;
mod driver;
mod gpu;
mod link;
mod memory;
mod mirror;
pub mod placement;
#[cfg(feature = "stand-in")]
pub mod stand_in;

pub use agreement::{Card, Neighbourhood, Offer, Terms};
pub use driver::{Context, Device, Driver, Identity, Location, Mark, Queue, Shared, Space, Stream};
pub use gpu::{Gpu, Gpus, Lease};
pub use link::{DeviceLink, DeviceLinkState};
pub use memory::DeviceMemory;
pub use mirror::Mirror;
