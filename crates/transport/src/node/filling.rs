//! How to fill a block that its reader's core had last, as in traffic that goes one way.
//!
//! An ordinary store must first take each line from that core, which is slow if the two share no cache.
//! A non-temporal store need not, but the reader then fetches from memory. A virtual machine hides which
//! cores share what, and moves them, so each way is timed now and then.

use std::ops::RangeInclusive;
use std::ptr::slice_from_raw_parts;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::time::Instant;

use ring_core::copy_bytes;

/// What is known of the copies to one reader.
#[derive(Clone, Copy, Default)]
pub(super) struct Filling {
    /// The seconds for each byte that ordinary stores last took, and non-temporal ones.
    costs: [f32; 2],
    /// The copies since the choice last changed.
    turn: u32,
}

/// The lengths for which the choice matters. Longer copies may be shared among threads.
pub(super) const FILLED_BYTES: RangeInclusive<usize> = 1 << 10..=256 << 10;
/// From this length on, the clock costs so little that every copy is timed.
const TIMED_BYTES: usize = 16 << 10;
/// The way that has lost gets another try after 1, 4, 16 and so on turns, and then after so many.
const LONGEST_WAIT: u32 = 256;
/// How much faster streaming must be, to make up for what it costs the reader.
const MARGIN: f32 = 2.0;

impl Filling {
    /// Copies `len` bytes to the start of a block.
    ///
    /// # Safety
    ///
    /// As for [`std::ptr::copy_nonoverlapping`].
    pub unsafe fn fill(&mut self, from: *const u8, block: *mut u8, len: usize) {
        let is_trial =
            |turn: u32| turn.is_multiple_of(LONGEST_WAIT) || matches!(turn, 1 | 4 | 16 | 64);
        let (choice, turn) = (self.prefers_streaming(), self.turn.wrapping_add(1));
        let streams = choice != is_trial(turn);
        // SAFETY: the caller's promise, and a block is aligned.
        let copy = || unsafe {
            if streams {
                stream(from, block, len)
            } else {
                copy_bytes(slice_from_raw_parts(from, len), block)
            }
        };
        if len >= TIMED_BYTES || is_trial(turn) || is_trial(self.turn) {
            self.costs[usize::from(streams)] = time(copy) / len as f32;
        } else {
            copy();
        }
        self.turn = if self.prefers_streaming() == choice { turn } else { 0 };
    }

    fn prefers_streaming(&self) -> bool {
        MARGIN * self.costs[1] < self.costs[0]
    }
}

fn time(copy: impl FnOnce()) -> f32 {
    let start = Instant::now();
    copy();
    fence(SeqCst);
    start.elapsed().as_secs_f32()
}

/// A copy that passes the caches by where it can. Later stores follow it, as they do any other.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`], and `to` must be aligned to a cache line.
unsafe fn stream(from: *const u8, to: *mut u8, len: usize) {
    let lines = if cfg!(target_arch = "x86_64") { len & !63 } else { 0 };
    // SAFETY: the caller's promise.
    unsafe {
        to.add(lines).copy_from_nonoverlapping(from.add(lines), len - lines);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
            for line in (0..lines).step_by(64) {
                for at in [0, 16, 32, 48].map(|offset| line + offset) {
                    _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                }
            }
            _mm_sfence();
        }
    }
}

#[cfg(test)]
mod tests {
    use ring_core::AlignedBytes;

    use super::*;

    #[test]
    fn every_way_copies_just_the_bytes() {
        let source = Vec::from_iter((0..1200_u32).map(|index| (index % 251) as u8));
        for (costs, turn) in [([1.0, 0.0], 0), ([1.0, 0.0], 7), ([0.0, 1.0], 0), ([0.0, 1.0], 7)] {
            for (start, len) in (0..3).flat_map(|start| (1024..1100).map(move |len| (start, len))) {
                let mut space = AlignedBytes::default();
                let block = space.first(1200);
                block.fill(u8::MAX);
                // SAFETY: both have those bytes.
                unsafe {
                    Filling { costs, turn }.fill(source[start..].as_ptr(), block.as_mut_ptr(), len);
                }
                assert_eq!(block[..len], source[start..][..len]);
                assert!(block[len..].iter().all(|&byte| byte == u8::MAX));
            }
        }
    }
}
