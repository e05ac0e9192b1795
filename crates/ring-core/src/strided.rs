//! Parts of a row-major array, as a stream of bytes.

use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use bytemuck::{Pod, Zeroable};

use crate::copy_bytes;

/// The most dimensions that an array can have.
pub const MAX_DIMENSIONS: usize = 8;

/// Indices along one dimension: evenly spaced blocks, of which the last may be short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices {
    /// The least.
    pub first: usize,
    /// How many there are.
    pub count: usize,
    /// How many follow one another; not zero.
    pub block: usize,
    /// The distance from the start of one block to that of the next.
    pub period: usize,
}

/// Some elements of an array, taken in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strided {
    start: usize,
    /// Innermost first. That one counts bytes.
    axes: Vec<Axis>,
}

/// One digit of a position in the stream. Its value `i` stands for an offset of
/// `i / block * jump + i % block * stride` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[expect(missing_docs, reason = "the formula defines them")]
pub struct Axis {
    pub count: usize,
    pub block: usize,
    pub stride: usize,
    pub jump: usize,
}

/// A copy from one part of an array to another of the same length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    /// What is read.
    pub from: Strided,
    /// What is written.
    pub to: Strided,
}

impl Indices {
    /// Those of a range.
    pub fn of(range: Range<usize>) -> Self {
        let block = range.len().max(1);
        Self { first: range.start, count: range.len(), block, period: block }
    }

    /// The one at `position`, which is below `count`.
    pub fn at(self, position: usize) -> usize {
        self.first + position / self.block * self.period + position % self.block
    }

    /// All of them, ascending.
    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.count).map(move |position| self.at(position))
    }
}

impl Strided {
    /// The elements with these indices along each dimension of an array with these extents.
    ///
    /// # Panics
    ///
    /// If there are more than [`MAX_DIMENSIONS`].
    pub fn new(element_bytes: usize, extents: &[usize], indices: &[Indices]) -> Self {
        assert!(extents.len() == indices.len() && extents.len() <= MAX_DIMENSIONS);
        if indices.iter().any(|indices| indices.count == 0) {
            return Self::contiguous(0..0);
        }
        let Self { mut start, mut axes } = Self::contiguous(0..element_bytes);
        let mut stride = element_bytes;
        for (&extent, &Indices { first, count, block, period }) in extents.iter().zip(indices).rev()
        {
            let (block, period) = if period == block { (count, count) } else { (block, period) };
            let (block, jump) = (block.min(count), period.min(extent) * stride);
            start += first * stride;
            match axes.as_mut_slice() {
                _ if count == 1 => {}
                [bytes] if bytes.count == stride && bytes.block == stride => {
                    *bytes = Axis { count: count * stride, block: block * stride, stride: 1, jump };
                }
                _ => axes.push(Axis { count, block, stride, jump }),
            }
            stride *= extent;
        }
        Self { start, axes }
    }

    /// Consecutive bytes.
    pub fn contiguous(bytes: Range<usize>) -> Self {
        let (count, block) = (bytes.len(), bytes.len().max(1));
        Self { start: bytes.start, axes: vec![Axis { count, block, stride: 1, jump: block }] }
    }

    /// So many runs of `len` bytes, each `stride` bytes from the last. Offsets wrap if that is negative.
    pub fn spaced(len: usize, count: usize, stride: isize) -> Self {
        let mut array = Self::contiguous(0..len);
        let outer = Axis { count, block: count, stride: stride as usize, jump: 0 };
        array.axes.extend((count != 1).then_some(outer));
        array
    }

    /// How many bytes it has.
    pub fn bytes(&self) -> usize {
        self.axes.iter().map(|axis| axis.count).product()
    }

    /// The offset of its first byte.
    pub fn start(&self) -> usize {
        self.start
    }

    /// The digits of a position, innermost first; at most one more than [`MAX_DIMENSIONS`].
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// Whether its bytes follow one another.
    pub fn is_contiguous(&self) -> bool {
        matches!(self.axes[..], [bytes] if bytes.count <= bytes.block)
    }

    /// The offset of the byte at `position`, which is below [`bytes`](Self::bytes), and how many follow one another
    /// from there.
    pub fn run_at(&self, position: usize) -> (usize, usize) {
        let Runs { offset, len, .. } = self.runs_from(position);
        (offset, len)
    }

    /// Its bytes, as ranges of offsets.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut position, end) = (0, self.bytes());
        std::iter::from_fn(move || {
            let Runs { offset, len, .. } = (position < end).then(|| self.runs_from(position))?;
            position += len;
            Some(offset..offset + len)
        })
    }

    #[inline]
    fn runs_from(&self, position: usize) -> Runs {
        let (bytes, outer) = self.axes.split_first().expect("the axis of bytes is always there");
        let (mut position, first) = bytes.digit(position);
        let len = first.left_in_block;
        let mut runs = Runs { offset: self.start + first.offset, len, count: 1, stride: 0 };
        if len == bytes.block && len < bytes.count {
            (runs.count, runs.stride) = (first.left / len, bytes.jump);
        }
        for (level, axis) in outer.iter().enumerate() {
            let digit;
            (position, digit) = axis.digit(position);
            runs.offset = runs.offset.wrapping_add(digit.offset);
            if level == 0 && len == bytes.count {
                (runs.count, runs.stride) = match axis.block {
                    1 => (digit.left, axis.jump),
                    _ => (digit.left_in_block, axis.stride),
                };
            }
        }
        runs
    }
}

impl Patch {
    /// How many bytes it copies.
    pub fn bytes(&self) -> usize {
        self.from.bytes()
    }

    /// Copies `part` of its bytes between two arrays in host memory.
    ///
    /// # Safety
    ///
    /// Both must be valid at the offsets of that part, and those must not overlap.
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, mut part: Range<usize>) {
        while !part.is_empty() {
            let (source, target) = (self.from.runs_from(part.start), self.to.runs_from(part.start));
            let len = part.len().min(source.len).min(target.len);
            let (source, target) = (source.cut(len), target.cut(len));
            let count = source.count.min(target.count).min(part.len() / len);
            let from = (from.wrapping_add(source.offset), source.stride as isize);
            let to = (to.wrapping_add(target.offset), target.stride as isize);
            // SAFETY: the caller's promise.
            unsafe { copy_runs(from, to, len, count) };
            part.start += count * len;
        }
    }
}

/// Copies `count` runs of `len` bytes. Each end has its first run's address, and its stride.
///
/// # Safety
///
/// Both must be valid for those runs, and not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_runs(
    from: (*const u8, isize),
    to: (*mut u8, isize),
    len: usize,
    count: usize,
) {
    // Single numbers and pairs are common, and take less time than finding out how long they are.
    // SAFETY: the caller's promise.
    unsafe {
        match len {
            _ if count == 1 => copy_bytes(slice_from_raw_parts(from.0, len), to.0),
            1 => copy_each::<1>(from, to, len, count),
            2 => copy_each::<2>(from, to, len, count),
            4 => copy_each::<4>(from, to, len, count),
            8 => copy_each::<8>(from, to, len, count),
            16 => copy_each::<16>(from, to, len, count),
            _ => copy_each::<0>(from, to, len, count),
        }
    }
}

/// As [`copy_runs`], for a `len` that is `KNOWN`, unless that is 0. Inlined, the loops' set-up would cost every caller more
/// than a short copy does.
#[inline(never)]
unsafe fn copy_each<const KNOWN: usize>(
    (mut from, from_stride): (*const u8, isize),
    (mut to, to_stride): (*mut u8, isize),
    len: usize,
    count: usize,
) {
    for _ in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            match KNOWN {
                0 => copy_bytes(slice_from_raw_parts(from, len), to),
                _ => to.copy_from_nonoverlapping(from, KNOWN),
            }
        }
        (from, to) = (from.wrapping_offset(from_stride), to.wrapping_offset(to_stride));
    }
}

/// The quotient and the remainder. A division takes as long as a short copy, and can often be skipped.
#[inline(always)]
pub(crate) fn divide(number: usize, by: usize) -> (usize, usize) {
    if number < by { (0, number) } else { (number / by, number % by) }
}

/// Evenly spaced runs of consecutive bytes.
struct Runs {
    offset: usize,
    len: usize,
    count: usize,
    stride: usize,
}

/// What a position's digit on one axis says.
struct Digit {
    offset: usize,
    /// The values from this one to the end of the axis, and to the end of its block.
    left: usize,
    left_in_block: usize,
}

impl Runs {
    /// Runs of `len` bytes with which these start.
    #[inline]
    fn cut(self, len: usize) -> Self {
        if len == self.len {
            self
        } else {
            Self { len, count: self.len / len, stride: len, ..self }
        }
    }
}

impl Axis {
    /// Splits a position into that on the outer axes, and the digit on this one.
    #[inline]
    fn digit(&self, position: usize) -> (usize, Digit) {
        let (outer, value) = divide(position, self.count);
        let ((blocks, within), left) = (divide(value, self.block), self.count - value);
        let offset = (blocks * self.jump).wrapping_add(within.wrapping_mul(self.stride));
        (outer, Digit { offset, left, left_in_block: left.min(self.block - within) })
    }
}
