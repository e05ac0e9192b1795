//! Where the buffers of a case lie.

use std::fmt;

use anyhow::Result;
use fastrand::Rng;

use crate::buffer::{Buffer, Kind};
use crate::gpu::Gpu;

#[derive(Clone, Copy)]
pub enum Placement {
    Host,
    Device,
    /// On the device, from 1 to 15 bytes into an allocation.
    Misaligned,
    /// Each buffer of each rank in any kind of memory, pageable included.
    Mixed,
}

impl Placement {
    pub const ON_GPU: [Self; 3] = [Self::Device, Self::Misaligned, Self::Mixed];

    /// Puts `bytes` in a buffer, with `rng` making the choices that are left open.
    pub fn place(self, gpu: Option<&Gpu>, rng: &mut Rng, bytes: Vec<u8>) -> Result<Buffer> {
        let host = Buffer::Pageable(bytes);
        let (kind, skip) = match self {
            Self::Host => (None, 0),
            Self::Device => (Some(Kind::Device), 0),
            Self::Misaligned => (Some(Kind::Device), rng.usize(1..16)),
            Self::Mixed => (Kind::ALL.get(rng.usize(..=Kind::ALL.len())).copied(), 0),
        };
        let Some((gpu, kind)) = gpu.zip(kind) else { return Ok(host) };
        let mut buffer = Buffer::allocate(gpu, kind, skip, host.len())?;
        buffer.copy_from(&host, 0..host.len(), 0)?;
        Ok(buffer)
    }
}

/// The end of a case's description.
impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Host => "",
            Self::Device => " in device memory",
            Self::Misaligned => " in misaligned device memory",
            Self::Mixed => " in mixed kinds of memory",
        })
    }
}
