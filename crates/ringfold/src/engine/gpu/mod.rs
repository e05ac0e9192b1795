//! Calls in a job that has GPUs: where the buffers are, and what follows from that.
//!
//! A short call copies its buffers to the host and back, which no other rank can tell. Before a long
//! one, ranks agree on [`Terms`](device::Terms). Data with holes passes through a mirror on the host, so
//! to its peers such a rank has host buffers.

mod agree;
mod on_device;
mod path;

pub(crate) use path::GpuPath;
