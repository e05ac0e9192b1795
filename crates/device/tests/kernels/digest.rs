//! Fingerprints, against the host's.

use device::{Space, Stream};
use ring_core::Fingerprint;

use crate::gpu::Gpu;

#[test]
#[ignore = "needs a GPU"]
fn fingerprints_are_the_hosts_at_any_offset_and_length() {
    const MOST: usize = 40_000_037;
    let bytes = Vec::from_iter((0..MOST + 16).map(|at| (at.wrapping_mul(at) >> 7) as u8));
    let mut gpu = Gpu::new();
    let data = gpu.allocate(Space::Device, bytes.len());
    gpu.write(data, &bytes);
    for (offset, len) in
        [0, 1, 4, 8].into_iter().flat_map(|at| [1, 8, 9, 16, 262_147, MOST].map(|len| (at, len)))
    {
        let mut expected = Fingerprint::default();
        expected.add(&bytes[offset..][..len]);
        // SAFETY: the allocation has those bytes.
        let found = unsafe {
            gpu.driver.fingerprint(gpu.context, Stream::DEFAULT, (data.add(offset), len))
        };
        assert_eq!(found, Ok(Some(expected.value())), "{len} bytes at {offset}");
    }
}
