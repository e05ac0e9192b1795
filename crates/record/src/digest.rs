//! Digests of bytes.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// XXH3-64 of a stream of bytes, however that is cut up.
#[derive(Default)]
pub struct Digest(Xxh3Default);

impl Digest {
    /// That of bytes which come in one piece.
    pub fn of(bytes: &[u8]) -> u64 {
        xxh3_64(bytes)
    }

    /// Appends bytes.
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The digest of all so far.
    pub fn value(&self) -> u64 {
        self.0.digest()
    }
}
