//! A rank's latest calls, kept where the other ranks of its node can read them.
//!
//! A rank that has waited long looks up which call its peer made in the same place. That needs nothing
//! of the peer, which may have finished a call in which it only sent, and be busy elsewhere.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ring_core::Signature;

const PAGES: usize = 8;
const ENTRIES: usize = 256;

/// All zeros is an empty one.
#[repr(C, align(128))]
pub(crate) struct CallLog {
    pages: [Page; PAGES],
}

/// The calls of one channel, or of several if there are many. So a busy channel does not blot out
/// the last call of a quiet one. Any thread may write to it, at the cost of four plain stores.
#[repr(C)]
pub(crate) struct Page([Entry; ENTRIES]);

/// A signature, and a seal that ties it to its channel and gives away an entry that is half written.
type Entry = [AtomicU64; 4];

/// How many channels write to each page.
#[derive(Default)]
pub(crate) struct Writers {
    counts: [usize; PAGES],
    last: usize,
}

impl CallLog {
    pub const fn new() -> Self {
        // SAFETY: zeros are valid atomics.
        unsafe { std::mem::zeroed() }
    }

    pub fn page(&self, index: usize) -> &Page {
        &self.pages[index]
    }

    /// A channel's call number `sequence`, if it has begun and no other has taken its place.
    pub fn read(&self, channel: u64, sequence: u32) -> Option<Signature> {
        self.in_place_of(channel, sequence).find(|call| call.sequence() == sequence)
    }

    /// Whether a later call of the channel has taken the place of number `sequence`.
    pub fn has_forgotten(&self, channel: u64, sequence: u32) -> bool {
        let is_later = |call: Signature| call.sequence().wrapping_sub(sequence) as i32 > 0;
        self.in_place_of(channel, sequence).any(is_later)
    }

    /// The channel's calls that lie where number `sequence` would. A reader does not know the page.
    fn in_place_of(&self, channel: u64, sequence: u32) -> impl Iterator<Item = Signature> {
        self.pages.iter().filter_map(move |page| unseal(channel, page.entry(channel, sequence)))
    }
}

impl Page {
    #[inline]
    pub fn write(&self, channel: u64, call: &Signature) {
        let [a, b, c] = call.words();
        for (word, value) in
            self.entry(channel, call.sequence()).iter().zip([a, b, c, seal(channel, [a, b, c])])
        {
            word.store(value, Relaxed);
        }
    }

    /// Those of a channel's calls that are still here, in no order.
    pub fn calls(&self, channel: u64) -> impl Iterator<Item = Signature> {
        self.0.iter().filter_map(move |entry| unseal(channel, entry))
    }

    #[inline]
    fn entry(&self, channel: u64, sequence: u32) -> &Entry {
        &self.0[(channel as u32).wrapping_add(sequence) as usize % ENTRIES]
    }
}

impl Writers {
    /// Picks a page with the fewest. They take turns, so that a freed channel's last calls linger.
    pub fn add(&mut self) -> usize {
        let in_turn = (1..=PAGES).map(|step| (self.last + step) % PAGES);
        self.last = in_turn.min_by_key(|&page| self.counts[page]).expect("there are pages");
        self.counts[self.last] += 1;
        self.last
    }

    pub fn remove(&mut self, page: usize) {
        self.counts[page] -= 1;
    }
}

fn unseal(channel: u64, entry: &Entry) -> Option<Signature> {
    let [a, b, c, sealed] = entry.each_ref().map(|word| word.load(Relaxed));
    (sealed == seal(channel, [a, b, c])).then(|| bytemuck::cast([a, b, c]))
}

/// It changes with any one of its inputs.
#[inline]
fn seal(channel: u64, [a, b, c]: [u64; 3]) -> u64 {
    a.wrapping_mul(0x1e37_79b9).wrapping_add(b).wrapping_mul(0x7f4a_7c15) ^ c ^ channel
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_of_the_very_call_is_found() {
        let (log, channel, mut call) =
            (CallLog::new(), 0x1234_5678_9abc, Signature::default().with_bytes(8));
        assert_eq!(log.read(channel, 0), None);
        call.renumber(7);
        log.page(3).write(channel, &call);
        assert_eq!(log.read(channel, 7), Some(call));
        assert_eq!(log.read(channel, 7 + ENTRIES as u32), None);
        assert_eq!(log.read(channel + ENTRIES as u64, 7), None);
        log.page(3).entry(channel, 7)[0].store(16, Relaxed);
        assert_eq!(log.read(channel, 7), None);
    }
}
