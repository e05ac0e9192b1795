//! A rank's latest calls, kept where the other ranks of its node can read them.
//!
//! A rank that has waited long looks up which call its peer made in the same place. That needs nothing
//! of the peer, which may have finished a call in which it only sent, and be busy elsewhere.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ring_core::Signature;

const ENTRIES: usize = 256;

/// All zeros is an empty one. Any thread may write to it, at the cost of four plain stores.
#[repr(C, align(128))]
pub(crate) struct Ledger([Entry; ENTRIES]);

/// A signature, and a seal that ties it to its channel and gives away an entry that is half written.
type Entry = [AtomicU64; 4];

impl Ledger {
    pub fn new() -> Box<Self> {
        Box::new(Self(std::array::from_fn(|_| Entry::default())))
    }

    #[inline]
    pub fn write(&self, channel: u64, call: &Signature) {
        let [a, b, c] = bytemuck::cast(*call);
        for (word, value) in
            self.entry(channel, call.sequence()).iter().zip([a, b, c, seal(channel, [a, b, c])])
        {
            word.store(value, Relaxed);
        }
    }

    /// A channel's call number `sequence`, if it has begun and no other has taken its place.
    pub fn read(&self, channel: u64, sequence: u32) -> Option<Signature> {
        let [a, b, c, sealed] =
            self.entry(channel, sequence).each_ref().map(|word| word.load(Relaxed));
        let call: Signature = bytemuck::cast([a, b, c]);
        (sealed == seal(channel, [a, b, c]) && call.sequence() == sequence).then_some(call)
    }

    #[inline]
    fn entry(&self, channel: u64, sequence: u32) -> &Entry {
        &self.0[(channel as u32).wrapping_add(sequence) as usize % ENTRIES]
    }
}

#[inline]
fn seal(channel: u64, words: [u64; 3]) -> u64 {
    words.iter().fold(channel, |seal, word| {
        (seal ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_of_the_very_call_is_found() {
        let (ledger, channel, mut call) =
            (Ledger::new(), 0x1234_5678_9abc, Signature::default().with_bytes(8));
        assert_eq!(ledger.read(channel, 0), None);
        call.renumber(7);
        ledger.write(channel, &call);
        assert_eq!(ledger.read(channel, 7), Some(call));
        assert_eq!(ledger.read(channel, 7 + ENTRIES as u32), None);
        assert_eq!(ledger.read(channel + ENTRIES as u64, 7), None);
        ledger.entry(channel, 7)[0].store(16, Relaxed);
        assert_eq!(ledger.read(channel, 7), None);
    }
}
