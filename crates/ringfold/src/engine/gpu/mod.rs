//! Calls in a job that has GPUs: where the buffers are, and what follows from that.
//!
//! Before [some calls](super::habit), ranks agree on [`Terms`](device::Terms). In any other, a rank copies its buffers
//! to the host and back, or stages its messages there, and no other rank can tell. A stream-ordered call is one on
//! the host, which a proxy thread makes when the stream has copied its input there.

mod agree;
mod dense;
pub(crate) mod enqueue;
mod on_device;
mod path;
mod proxy;

pub(crate) use path::GpuPath;
