//! Parts of a row-major array, as a stream of bytes.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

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
        let Self { mut start, mut axes } = Self::contiguous(0..element_bytes);
        let mut stride = element_bytes;
        for (&extent, &Indices { first, count, block, period }) in extents.iter().zip(indices).rev()
        {
            let (block, period) = if period == block { (count, count) } else { (block, period) };
            let (block, jump) = (block.min(count).max(1), period.min(extent) * stride);
            start += first.min(extent) * stride;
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

    /// The offset of the byte at `position`, which is below [`bytes`](Self::bytes).
    pub fn offset(&self, position: usize) -> usize {
        Cursor::at(self, position).offset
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
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, part: Range<usize>) {
        let (mut source, mut target) =
            (Cursor::at(&self.from, part.start), Cursor::at(&self.to, part.start));
        let mut left = part.len();
        while left > 0 {
            let len = left.min(source.run()).min(target.run());
            let (from, to) = (from.wrapping_add(source.offset), to.wrapping_add(target.offset));
            // SAFETY: the caller's promise. Single numbers are common, and too short for a call.
            unsafe {
                match len {
                    4 => to.copy_from_nonoverlapping(from, 4),
                    8 => to.copy_from_nonoverlapping(from, 8),
                    16 => to.copy_from_nonoverlapping(from, 16),
                    _ => to.copy_from_nonoverlapping(from, len),
                }
            }
            source.pass(len);
            target.pass(len);
            left -= len;
        }
    }
}

/// A position in a stream, which moves on without dividing.
struct Cursor<'a> {
    axes: &'a [Axis],
    digits: [Digit; MAX_DIMENSIONS + 1],
    offset: usize,
}

#[derive(Clone, Copy, Default)]
struct Digit {
    value: usize,
    /// The value at which its block ends.
    block_end: usize,
    /// The offset that it stands for.
    offset: usize,
}

impl<'a> Cursor<'a> {
    fn at(stream: &'a Strided, mut position: usize) -> Self {
        let mut cursor =
            Self { axes: &stream.axes, digits: Default::default(), offset: stream.start };
        for (digit, axis) in cursor.digits.iter_mut().zip(&stream.axes) {
            let value = position % axis.count;
            let (blocks, within) = (value / axis.block, value % axis.block);
            let block_end = axis.count.min(value - within + axis.block);
            *digit = Digit { value, block_end, offset: blocks * axis.jump + within * axis.stride };
            cursor.offset += digit.offset;
            position /= axis.count;
        }
        cursor
    }

    /// The bytes from here on that follow one another.
    #[inline]
    fn run(&self) -> usize {
        self.digits[0].block_end - self.digits[0].value
    }

    /// Moves on by at most a [`run`](Self::run).
    #[inline]
    fn pass(&mut self, mut steps: usize) {
        for (digit, axis) in self.digits.iter_mut().zip(self.axes) {
            digit.value += steps;
            if digit.value == axis.count {
                self.offset -= digit.offset;
                (*digit, steps) = (Digit { value: 0, block_end: axis.block, offset: 0 }, 1);
                continue;
            }
            let mut distance = steps * axis.stride;
            if digit.value == digit.block_end {
                distance += axis.jump - axis.block * axis.stride;
                digit.block_end = axis.count.min(digit.value + axis.block);
            }
            digit.offset += distance;
            self.offset += distance;
            return;
        }
    }
}
