//! Copies of every length.
//!
//! Between 2 KiB and the size of the L2 cache, glibc copies with `rep movsb`. Nothing beats that if both ends
//! start at the same place in a cache line. Otherwise it takes AMD's processors up to twice as long as a vector loop.

use pulp::{Arch, Simd, WithSimd};

use crate::PACKET_BYTES;

/// The size of a cache line.
pub const LINE_BYTES: usize = 64;

/// The lengths that take the loop. Fewer do not repay choosing an instruction set.
const LEAST_BYTES: usize = 8 << 10;
const MOST_BYTES: usize = 1 << 20;
/// Streaming fewer does not repay the fence.
#[cfg(target_arch = "x86_64")]
const LEAST_STREAMED_BYTES: usize = 1 << 10;
/// How far a prefetch leads its load. The hardware's own stops at the end of each page.
const LEAD_BYTES: usize = 4 << 10;

/// Copies at most [`PACKET_BYTES`] as two ends that may overlap. A call would cost more than the copy.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`], unless there are no bytes.
#[inline(always)]
pub unsafe fn copy_short(bytes: *const [u8], to: *mut u8) {
    let (from, len) = (bytes.cast::<u8>(), bytes.len());
    // SAFETY: each end lies within the bytes, and the caller vouches for as many at `to`.
    let ends = |end: usize| unsafe {
        to.copy_from_nonoverlapping(from, end);
        to.add(len - end).copy_from_nonoverlapping(from.add(len - end), end);
    };
    // Comparisons take half the instructions of a match on ranges.
    if is_a_word_or_two(len) {
        ends(8)
    } else if len > 16 {
        if len <= 32 {
            ends(16)
        } else if len <= 64 {
            ends(32)
        } else {
            ends(48)
        }
    } else if len >= 4 {
        ends(4)
    } else if len >= 2 {
        ends(2)
    } else if len == 1 {
        ends(1)
    }
}

/// As [`std::ptr::copy_nonoverlapping`], with no call for a few bytes.
///
/// # Safety
///
/// As there, unless there are no bytes.
#[inline(always)]
pub unsafe fn copy_bytes(bytes: *const [u8], to: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes.len() {
            len if is_a_word_or_two(len) => copy_short(bytes, to),
            ..=PACKET_BYTES => copy_short(bytes, to),
            len @ ..LEAST_BYTES => to.copy_from_nonoverlapping(bytes.cast(), len),
            len => copy_long(bytes.cast(), to, len),
        }
    }
}

/// As [`copy_bytes`], past the caches where it can. Later stores follow it, as they do any other.
///
/// # Safety
///
/// As there.
pub unsafe fn stream_bytes(bytes: *const [u8], to: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    if let (from, len @ LEAST_STREAMED_BYTES..) = (bytes.cast::<u8>(), bytes.len()) {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let start = to.addr().wrapping_neg() % LINE_BYTES;
        let end = len - (len - start) % LINE_BYTES;
        // SAFETY: the caller's promise, and the lines between the two ends are aligned in the target.
        return unsafe {
            to.copy_from_nonoverlapping(from, start);
            for line in (start..end).step_by(LINE_BYTES) {
                for at in [0, 16, 32, 48].map(|offset| line + offset) {
                    _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                }
            }
            to.add(end).copy_from_nonoverlapping(from.add(end), len - end);
            _mm_sfence();
        };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_bytes(bytes, to) }
}

/// Starts fetching the first lines of `len` bytes that are about to be read.
#[inline(always)]
pub fn prefetch(start: *const u8, len: usize) {
    for line in (0..len.min(LEAD_BYTES)).step_by(LINE_BYTES).map(|at| start.wrapping_add(at)) {
        // SAFETY: it is only a hint, and every such processor has it.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line.cast());
        }
        let _ = line;
    }
}

/// The commonest lengths of all.
#[inline(always)]
fn is_a_word_or_two(len: usize) -> bool {
    (8..=16).contains(&len)
}

/// As [`copy_bytes`], for at least [`LEAST_BYTES`].
#[inline(never)]
unsafe fn copy_long(from: *const u8, to: *mut u8, len: usize) {
    match len {
        ..=MOST_BYTES if from.addr() % LINE_BYTES != to.addr() % LINE_BYTES => {
            Arch::new().dispatch(Loop { from, to, len })
        }
        // SAFETY: the caller's promise.
        _ => unsafe { to.copy_from_nonoverlapping(from, len) },
    }
}

/// The arguments of [`copy_long`].
struct Loop {
    from: *const u8,
    to: *mut u8,
    len: usize,
}

impl WithSimd for Loop {
    type Output = ();

    /// All blocks but the first and the last, which overlap their neighbours, are aligned in the target.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (Self { from, to, len }, step) = (self, size_of::<[S::u64s; 4]>());
        // SAFETY: each block lies within the bytes, for which the caller of `copy_long` vouches.
        let copy = |at: usize| unsafe {
            let block = from.add(at).cast::<[S::u64s; 4]>().read_unaligned();
            to.add(at).cast::<[S::u64s; 4]>().write_unaligned(block);
        };
        copy(0);
        let mut at = step - to.addr() % step.min(LINE_BYTES);
        while at + step < len {
            if at + step + LEAD_BYTES <= len {
                prefetch(from.wrapping_add(at + LEAD_BYTES), step);
            }
            copy(at);
            at += step;
        }
        copy(len - step);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn just_the_bytes_are_copied_at_any_alignment() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let source = Vec::from_iter((0..LEAST_BYTES + 10_000).map(|_| rng.u8(1..)));
        for len in (0..100).chain((0..1000).map(|step| LEAST_BYTES - 100 + 9 * step)) {
            let (bytes, shift) = (&source[rng.usize(..64)..][..len], rng.usize(..64));
            for copy in [copy_bytes, stream_bytes] {
                let [mut target, mut expected] = [(); 2].map(|()| vec![0; source.len()]);
                // SAFETY: the target has that room.
                unsafe { copy(bytes, target[shift..].as_mut_ptr()) };
                expected[shift..][..len].copy_from_slice(bytes);
                assert!(target == expected, "{len} bytes");
            }
        }
    }
}
