//! How to fill a block that its reader's core had last, as in traffic that goes one way.
//!
//! An ordinary store must first take each line from that core, which is slow if the two share no cache.
//! A non-temporal store need not, but the reader then fetches from memory. A virtual machine hides which
//! cores share what, and moves them, so each way is timed now and then.

use std::ops::RangeInclusive;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::time::Instant;

/// What is known of the copies to one reader.
#[derive(Clone, Copy, Default)]
pub(super) struct Filling {
    /// The seconds for each byte that ordinary stores last took, and non-temporal ones.
    costs: [f32; 2],
    /// The copies since the choice last changed.
    turn: u32,
}

/// How one copy is made.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub streams: bool,
    start: Option<Instant>,
}

/// The lengths of the copies that a link has a say in. Longer ones may be shared among threads.
pub(super) const FILLED_BYTES: RangeInclusive<usize> = 1 << 10..=256 << 10;
/// From this length on, the clock costs so little that every copy is timed.
const TIMED_BYTES: usize = 16 << 10;
/// The way that has lost gets another try after 1, 4, 16 and so on turns, and then after so many.
const LONGEST_WAIT: u32 = 256;
/// How much faster streaming must be, to make up for what it costs the reader.
const MARGIN: f32 = 2.0;

impl Filling {
    /// Chooses the way for a copy of `len` bytes, which is about to start.
    pub fn begin(&self, len: usize) -> Way {
        let is_trial =
            |turn: u32| turn.is_multiple_of(LONGEST_WAIT) || matches!(turn, 1 | 4 | 16 | 64);
        let (choice, is_due) = (self.prefers_streaming(), is_trial(self.turn.wrapping_add(1)));
        let is_timed = len >= TIMED_BYTES || is_due || is_trial(self.turn);
        Way { streams: choice != is_due, start: is_timed.then(Instant::now) }
    }

    /// Takes note that the copy has ended.
    pub fn end(&mut self, Way { streams, start }: Way, len: usize) {
        let choice = self.prefers_streaming();
        if let Some(start) = start {
            fence(SeqCst);
            self.costs[usize::from(streams)] = start.elapsed().as_secs_f32() / len as f32;
        }
        self.turn = if self.prefers_streaming() == choice { self.turn.wrapping_add(1) } else { 0 };
    }

    fn prefers_streaming(&self) -> bool {
        MARGIN * self.costs[1] < self.costs[0]
    }
}
