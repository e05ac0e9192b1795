//! Calls in a job that has GPUs: where the buffers are, and what follows from that.
//!
//! Before [some calls](super::habit), ranks agree on [`Terms`](device::Terms). In any other, a rank copies its buffers
//! to the host and back, or stages its messages there, and no other rank can tell.

mod agree;
mod dense;
mod on_device;
mod path;

pub(crate) use path::GpuPath;
