//! A rank's latest calls, kept where the other ranks of its node can read them.
//!
//! A rank that has waited long looks up which call its peer made in the same place. That needs nothing
//! of the peer, which may have finished a call in which it only sent, and be busy elsewhere.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ring_core::{Purpose, Signature};

const ENTRIES: usize = 256;

/// All zeros is an empty one. Any thread may write to it, at the cost of four plain stores.
#[repr(C, align(128))]
pub(crate) struct Ledger {
    entries: [Entry; ENTRIES],
    /// The channel on which the rank takes its leave of the job, once it does.
    leaving: AtomicU64,
}

/// A signature, and a seal that ties it to its channel and gives away an entry that is half written.
type Entry = [AtomicU64; 4];

impl Ledger {
    pub fn new() -> Box<Self> {
        let entries = std::array::from_fn(|_| Entry::default());
        Box::new(Self { entries, leaving: AtomicU64::new(0) })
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

    pub fn close(&self, channel: u64) {
        self.leaving.store(channel, Relaxed);
    }

    /// What the rank did in the place of another's `call`, if that is known.
    ///
    /// A rank that is leaving has missed any meeting that goes on, since none gets past a meeting
    /// before all have ended it. On the channel of its leave, its messages show that.
    pub fn counterpart(&self, channel: u64, call: &Signature) -> Option<Signature> {
        if call.is_meeting() && ![0, channel].contains(&self.leaving.load(Relaxed)) {
            return Some(call.with_purpose(Purpose::Farewell));
        }
        self.read(channel, call.sequence())
    }

    #[inline]
    fn entry(&self, channel: u64, sequence: u32) -> &Entry {
        &self.entries[(channel as u32).wrapping_add(sequence) as usize % ENTRIES]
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
