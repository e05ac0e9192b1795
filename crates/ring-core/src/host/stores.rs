//! Choosing between ordinary and non-temporal stores, by timing each kind now and then.
//!
//! An ordinary store must first fetch its line, from memory or from the core that had it last. A non-temporal one need
//! not, but the next reader then fetches from memory. Which is faster depends on the processor and on what the cores
//! share, and a virtual machine hides that and changes it.

use std::sync::atomic::{Ordering::SeqCst, fence};
use std::time::Instant;

/// What is known of one series of copies. Streaming must be `MARGIN` times as fast, to make up for what it costs their
/// reader. Copies that differ are judged together, in turns of at least `TURN_BYTES`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stores<const MARGIN: u8, const TURN_BYTES: usize> {
    /// The seconds for each byte that ordinary stores last took, and non-temporal ones.
    costs: [f32; 2],
    /// Those since the choice last changed.
    turn: u32,
    /// The seconds and the bytes of this turn so far.
    spent: (f32, usize),
}

/// How one copy is made.
#[derive(Clone, Copy)]
pub struct Attempt {
    /// Whether its stores are non-temporal.
    pub streams: bool,
    start: Option<Instant>,
}

/// From this length on, the clock costs so little that every copy is timed.
const TIMED_BYTES: usize = 16 << 10;
/// The kind that has lost gets another try after 1, 4, 16 and so on turns, and then after so many.
const LONGEST_WAIT: u32 = 256;

impl<const MARGIN: u8, const TURN_BYTES: usize> Stores<MARGIN, TURN_BYTES> {
    /// Chooses the kind for a copy of `len` bytes, which is about to start.
    #[inline]
    pub fn begin(&self, len: usize) -> Attempt {
        let is_trial =
            |turn: u32| turn.is_multiple_of(LONGEST_WAIT) || matches!(turn, 1 | 4 | 16 | 64);
        let (choice, is_due) = (self.prefers_streaming(), is_trial(self.turn.wrapping_add(1)));
        let is_timed = len >= TIMED_BYTES || is_due || is_trial(self.turn);
        Attempt { streams: choice != is_due, start: is_timed.then(Instant::now) }
    }

    /// Takes note that the copy has ended.
    #[inline]
    pub fn end(&mut self, Attempt { streams, start }: Attempt, len: usize) {
        let choice = self.prefers_streaming();
        if let Some(start) = start {
            fence(SeqCst);
            self.spent = (self.spent.0 + start.elapsed().as_secs_f32(), self.spent.1 + len);
        }
        if self.spent.1 < TURN_BYTES {
            return;
        }
        if let (seconds, bytes @ 1..) = std::mem::take(&mut self.spent) {
            self.costs[usize::from(streams)] = seconds / bytes as f32;
        }
        self.turn = if self.prefers_streaming() == choice { self.turn.wrapping_add(1) } else { 0 };
    }

    fn prefers_streaming(&self) -> bool {
        f32::from(MARGIN) * self.costs[1] < self.costs[0]
    }
}
