//! Digests of bytes.

use xxhash_rust::xxh3::Xxh3Default;

/// XXH3-64 of a stream of bytes, however that is cut up.
#[derive(Default)]
pub struct Digest(Xxh3Default);

impl Digest {
    /// Appends bytes.
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The digest of all so far.
    pub fn value(&self) -> u64 {
        self.0.digest()
    }
}
