//! Describes a strided copy to the kernel of `kernels/patch.cu`.

use std::ops::Range;

use bytemuck::Zeroable;
use ring_core::{Axis, MAX_DIMENSIONS, Patch, Strided};

use super::kernel::{Grid, Name, Source};

pub(super) const KERNEL: Name = (Source::Patch, c"patch");

/// The most bytes that one thread takes.
const UNIT_BYTES: usize = 16;
const BLOCK_THREADS: usize = 256;

/// As in `patch.cu`.
#[repr(C)]
pub(super) struct Parameters {
    from: Side,
    to: Side,
    first: usize,
    end: usize,
    unit_bytes: usize,
}

#[repr(C)]
struct Side {
    start: *const u8,
    axes: [Axis; MAX_DIMENSIONS + 1],
}

impl Parameters {
    /// For [`Patch::copy`] of a part that is no longer than a segment.
    pub fn new(patch: &Patch, from: *const u8, to: *mut u8, part: Range<usize>) -> Self {
        let lengths = alignments(&patch.from, from) | alignments(&patch.to, to);
        let unit_bytes = 1 << (lengths | part.start | part.end | UNIT_BYTES).trailing_zeros();
        Self {
            from: Side::new(&patch.from, from, unit_bytes),
            to: Side::new(&patch.to, to, unit_bytes),
            first: part.start / unit_bytes,
            end: part.end / unit_bytes,
            unit_bytes,
        }
    }

    pub fn grid(&self) -> Grid {
        let blocks = (self.end - self.first).div_ceil(BLOCK_THREADS);
        let blocks = blocks.try_into().expect("a segment has fewer blocks");
        Grid { blocks, threads: BLOCK_THREADS as _, shared_bytes: 0 }
    }
}

impl Side {
    fn new(array: &Strided, base: *const u8, unit: usize) -> Self {
        let mut axes = [Axis::zeroed(); MAX_DIMENSIONS + 1];
        for (scaled, axis) in axes.iter_mut().zip(array.axes()) {
            *scaled = Axis { stride: axis.stride / unit, jump: axis.jump / unit, ..*axis };
        }
        axes[0] =
            Axis { count: axes[0].count / unit, block: axes[0].block / unit, stride: 1, ..axes[0] };
        Self { start: base.wrapping_add(array.start()), axes }
    }
}

/// The union of the bits of all that a unit must divide.
fn alignments(array: &Strided, base: *const u8) -> usize {
    let (bytes, outer) = array.axes().split_first().expect("the axis of bytes is always there");
    let inner = base.wrapping_add(array.start()).addr() | bytes.count | bytes.block | bytes.jump;
    outer.iter().fold(inner, |bits, axis| bits | axis.stride | axis.jump)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_takes_parameters_of_this_size() {
        assert!(Source::Patch.ptx().contains(&format!("_param_0[{}]", size_of::<Parameters>())));
    }
}
