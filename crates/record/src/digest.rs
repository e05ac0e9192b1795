//! Digests of data, wherever it lies.

use device::{Driver, Location, Stream};
use xxhash_rust::xxh3::Xxh3Default;

/// What comes to the host at once from a GPU.
const BATCH_BYTES: usize = 1 << 20;

/// XXH3-64 of a stream of bytes, however that is cut up.
#[derive(Default)]
pub struct Digest(Xxh3Default);

impl Digest {
    /// Appends bytes.
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Appends bytes in memory of any kind, after the work on `stream`.
    ///
    /// # Safety
    ///
    /// `start` must be valid for `len` bytes, unless there are none.
    pub unsafe fn add_memory(
        &mut self,
        (driver, stream): (Option<&dyn Driver>, Stream),
        start: *const u8,
        len: usize,
    ) -> ring_core::Result<()> {
        if len == 0 {
            return Ok(());
        }
        match driver.map(|driver| (driver, driver.locate(start))) {
            Some((driver, Location::Device(context))) => {
                let mut copy = vec![0; len.min(BATCH_BYTES)];
                return (0..len).step_by(BATCH_BYTES).try_for_each(|done| {
                    let (from, part) = (start.wrapping_add(done), BATCH_BYTES.min(len - done));
                    // SAFETY: the part lies within the caller's bytes, and fits the copy.
                    unsafe { driver.copy(context, stream, from, copy.as_mut_ptr(), part) }
                        .map(|()| self.add(&copy[..part]))
                });
            }
            Some((driver, Location::Pinned(context))) => driver.wait_for(context, stream)?,
            _ => {}
        }
        // SAFETY: the caller's promise, and the bytes are on the host.
        self.add(unsafe { std::slice::from_raw_parts(start, len) });
        Ok(())
    }

    /// The digest of all so far.
    pub fn value(&self) -> u64 {
        self.0.digest()
    }
}

#[cfg(test)]
mod tests {
    use device::stand_in::{Machine, StandIn, Traits};

    use super::*;

    #[test]
    fn bytes_on_a_gpu_have_the_same_digest() {
        let bytes = Vec::from_iter((0..2 * BATCH_BYTES + 5).map(|index| (index % 251) as u8));
        let machine = Machine::new(Traits { gpu: 0, spare_bytes: 0, maps: false, kernels: false });
        let (buffer, mut digest) = (machine.upload(&bytes, false), Digest::default());
        let gpu = (Some(&StandIn as _), Stream::DEFAULT);
        // SAFETY: the buffer is that long.
        unsafe { digest.add_memory(gpu, buffer.address(), bytes.len()) }.unwrap();
        assert_eq!(digest.value(), xxhash_rust::xxh3::xxh3_64(&bytes));
    }
}
