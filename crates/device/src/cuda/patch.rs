//! Describes strided copies to the kernel of `kernels/patch.cu`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ring_core::{Axis, Patch, Strided};

use super::kernel::{Grid, Name, Source};

pub(super) const KERNEL: Name = (Source::Patch, c"patch");

/// The most bytes that a thread takes at once.
const UNIT_BYTES: usize = 16;
const THREAD_UNITS: usize = 4;
const BLOCK_THREADS: usize = 256;
const MOST_COPIES: usize = 32;
/// Any GPU takes 4 KiB of parameters.
const WORDS: usize = 480;

/// Copies that one launch does together.
pub(super) struct Batch {
    pub parameters: Parameters,
    copies: usize,
    words: usize,
    blocks: usize,
}

/// `Batch` in `patch.cu`.
#[repr(C)]
pub(super) struct Parameters {
    first_blocks: [u32; MOST_COPIES],
    starts: [u16; MOST_COPIES],
    words: [u64; WORDS],
}

/// `Copy` there.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    from: usize,
    to: usize,
    first: usize,
    end: usize,
    unit_bytes: u32,
    from_axes: u32,
}

impl Batch {
    pub const EMPTY: Self = Self {
        parameters: Parameters { first_blocks: [u32::MAX; _], starts: [0; _], words: [0; _] },
        copies: 0,
        words: 0,
        blocks: 0,
    };

    pub fn is_empty(&self) -> bool {
        self.copies == 0
    }

    /// Adds [`Patch::copy`] of a part, unless there is no room. An empty batch has room for any part of up to 1 TiB.
    pub fn add(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: &Range<usize>,
    ) -> bool {
        let sides = [(&patch.from, from.addr()), (&patch.to, to.addr())];
        let [from, to] = sides.map(|(array, base)| base.wrapping_add(array.start()));
        let lengths = lengths(&patch.from) | lengths(&patch.to) | part.start | part.end;
        let unit = 1 << (from | to | lengths | UNIT_BYTES).trailing_zeros();
        let blocks = (part.len() / unit).div_ceil(BLOCK_THREADS * THREAD_UNITS);
        let axes = [&patch.from, &patch.to].map(|array| array.axes().len());
        let bytes = size_of::<Header>() + (axes[0] + axes[1]) * size_of::<Axis>();
        let words = self.words..self.words + bytes / size_of::<u64>();
        if self.copies == MOST_COPIES || words.end > WORDS || self.blocks + blocks > i32::MAX as _ {
            return false;
        }

        let Parameters { first_blocks, starts, words: all } = &mut self.parameters;
        (first_blocks[self.copies], starts[self.copies]) = (self.blocks as _, words.start as _);
        (self.copies, self.words, self.blocks) = (self.copies + 1, words.end, self.blocks + blocks);
        let (header, room) = all[words].split_at_mut(size_of::<Header>() / size_of::<u64>());
        let (first, end) = (part.start / unit, part.end / unit);
        bytemuck::cast_slice_mut(header)[0] =
            Header { from, to, first, end, unit_bytes: unit as _, from_axes: axes[0] as _ };
        let axes = in_units(&patch.from, unit).chain(in_units(&patch.to, unit));
        bytemuck::cast_slice_mut(room).iter_mut().zip(axes).for_each(|(place, axis)| *place = axis);
        true
    }

    pub fn grid(&self) -> Grid {
        Grid { blocks: self.blocks as _, threads: BLOCK_THREADS as _, shared_bytes: 0 }
    }
}

fn in_units(array: &Strided, unit: usize) -> impl Iterator<Item = Axis> {
    let signed = move |bytes: usize| (bytes as isize / unit as isize) as usize;
    array.axes().iter().enumerate().map(move |(level, &Axis { count, block, stride, jump })| {
        match level {
            0 => Axis { count: count / unit, block: block / unit, stride: 1, jump: signed(jump) },
            _ => Axis { count, block, stride: signed(stride), jump: signed(jump) },
        }
    })
}

/// The union of the bits of all lengths that a unit must divide.
fn lengths(array: &Strided) -> usize {
    let (bytes, outer) = array.axes().split_first().expect("the axis of bytes is always there");
    let inner = bytes.count | bytes.block | bytes.jump;
    outer.iter().fold(inner, |bits, axis| bits | axis.stride | axis.jump)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_takes_parameters_of_this_shape() {
        assert!(Source::Patch.ptx().contains(&format!("_param_0[{}]", size_of::<Parameters>())));
        let shape =
            format!("MOST_COPIES = {MOST_COPIES}, WORDS = {WORDS}, THREAD_UNITS = {THREAD_UNITS};");
        assert!(include_str!("../../kernels/patch.cu").contains(&shape));
    }
}
