//! Data with holes, as a stream of packed bytes that may be entered anywhere.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::strided::{copy_runs, divide};

/// A buffer whose bytes are not the stream that a plan names.
pub trait Pack: Sync {
    /// Where the stream's bytes lie.
    fn layout(&self) -> &Layout;

    /// Copies `part` of the stream of the buffer at `base` to host memory.
    ///
    /// # Safety
    ///
    /// Both must be valid for that part, and not overlap.
    unsafe fn pack(&self, base: *const u8, part: Range<usize>, to: *mut u8) -> Result<()>;

    /// The inverse, which leaves holes as they are.
    ///
    /// # Safety
    ///
    /// As for [`pack`](Self::pack).
    unsafe fn unpack(&self, from: *const u8, base: *mut u8, part: Range<usize>) -> Result<()>;
}

/// Where the bytes of a stream lie, relative to a buffer's address: a tree like an MPI datatype's.
/// Bytes that follow one another are always one run, however they were described.
#[derive(Clone, Debug)]
pub struct Layout {
    offset: isize,
    size: usize,
    shape: Shape,
    is_padded: bool,
}

#[derive(Clone, Debug)]
enum Shape {
    Run,
    /// As many runs of a length as make up the size, each this far from the last.
    Spaced(usize, isize),
    Nested(Nested),
}

#[derive(Clone, Debug)]
enum Nested {
    /// As many as make up the size, each this far from the last.
    Repeated(Arc<Layout>, isize),
    /// Each with its place in the stream.
    Listed(Arc<[(usize, Layout)]>),
}

/// Evenly spaced runs of consecutive bytes.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "all are in bytes, but for the count")]
pub struct Runs {
    pub offset: isize,
    pub len: usize,
    pub count: usize,
    pub stride: isize,
}

impl Layout {
    /// Consecutive bytes from the buffer's address on.
    pub const fn run(size: usize) -> Self {
        Self { offset: 0, size, shape: Shape::Run, is_padded: false }
    }

    /// These, one after another in the stream.
    pub fn list(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut list, mut size) = (Vec::<(usize, Self)>::new(), 0_usize);
        for part in parts.into_iter().filter(|part| part.size > 0) {
            let start = size;
            size = size.saturating_add(part.size);
            match list.last_mut() {
                Some((_, last)) if last.end().is_some_and(|end| Some(end) == part.as_run()) => {
                    last.size += part.size;
                }
                _ => list.push((start, part)),
            }
        }
        match list.len() {
            0 | 1 => list.pop().map_or(Self::run(0), |(_, only)| only),
            _ => Self::nested(Nested::Listed(list.into()), size),
        }
    }

    /// The same, so many bytes further on.
    pub fn shifted(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// So many of it, `stride` bytes apart. With `usize::MAX` the stream has no end.
    pub fn repeated(self, count: usize, stride: isize) -> Self {
        let size = self.size.saturating_mul(count);
        match self.shape {
            _ if size == 0 => Self::run(0),
            _ if count == 1 => self,
            Shape::Run if stride == self.size as isize => Self { size, ..self },
            Shape::Run => Self { shape: Shape::Spaced(self.size, stride), ..Self::run(size) }
                .shifted(self.offset),
            _ => Self::nested(Nested::Repeated(self.into(), stride), size),
        }
    }

    /// The same, whose holes are only padding: nothing else uses them while a call runs.
    pub fn padded(self) -> Self {
        Self { is_padded: true, ..self }
    }

    /// Whether it was made by [`padded`](Self::padded).
    pub fn is_padded(&self) -> bool {
        self.is_padded
    }

    /// The length of its stream.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The offset of its first byte, if all follow that in order.
    #[inline]
    pub fn as_run(&self) -> Option<isize> {
        matches!(self.shape, Shape::Run).then_some(self.offset)
    }

    /// Gives `visit` the runs that make up `part` of the stream, in order.
    #[inline]
    pub fn for_each(&self, part: Range<usize>, visit: &mut impl FnMut(Runs)) {
        if !part.is_empty() {
            self.walk(0, part, visit);
        }
    }

    fn nested(parts: Nested, size: usize) -> Self {
        Self { shape: Shape::Nested(parts), ..Self::run(size) }
    }

    fn end(&self) -> Option<isize> {
        self.as_run().map(|offset| offset.wrapping_add(self.size as isize))
    }

    /// As [`for_each`](Self::for_each), from an `origin`, for a part that is not empty.
    #[inline(always)]
    fn walk(&self, origin: isize, mut part: Range<usize>, visit: &mut impl FnMut(Runs)) {
        let origin = origin.wrapping_add(self.offset);
        let (run, stride) = match self.shape {
            Shape::Run => (self.size, 0),
            Shape::Spaced(run, stride) => (run, stride),
            Shape::Nested(ref parts) => return parts.walk(origin, part, visit),
        };
        // Perhaps the end of a run, then whole runs, then perhaps the start of one.
        while !part.is_empty() {
            let (index, inside) = divide(part.start, run);
            let len = part.len().min(run - inside);
            let count = if len == run && len < part.len() { part.len() / run } else { 1 };
            let offset = along(origin, index, stride).wrapping_add_unsigned(inside);
            visit(Runs { offset, len, count, stride });
            part.start += len * count;
        }
    }
}

impl Nested {
    /// As [`Layout::walk`].
    #[inline(never)]
    fn walk(&self, origin: isize, part: Range<usize>, visit: &mut impl FnMut(Runs)) {
        let mut enter = |item: &Layout, place: usize, origin: isize| {
            item.walk(
                origin,
                part.start.saturating_sub(place)..item.size.min(part.end - place),
                visit,
            )
        };
        match *self {
            Self::Repeated(ref item, stride) => {
                for index in part.start / item.size..part.end.div_ceil(item.size) {
                    enter(item, index * item.size, along(origin, index, stride));
                }
            }
            Self::Listed(ref items) => {
                let first = items.partition_point(|&(place, _)| place <= part.start) - 1;
                for (place, item) in items[first..].iter().take_while(|it| it.0 < part.end) {
                    enter(item, *place, origin);
                }
            }
        }
    }
}

/// The offset that lies so many `strides` from an `origin`.
#[inline(always)]
fn along(origin: isize, strides: usize, stride: isize) -> isize {
    origin.wrapping_add(stride.wrapping_mul(strides as isize))
}

impl Pack for Layout {
    fn layout(&self) -> &Layout {
        self
    }

    unsafe fn pack(&self, base: *const u8, part: Range<usize>, mut to: *mut u8) -> Result<()> {
        self.for_each(part, &mut move |Runs { offset, len, count, stride }| {
            // SAFETY: the caller's promise.
            unsafe {
                copy_runs((base.wrapping_offset(offset), stride), (to, len as isize), len, count)
            };
            to = to.wrapping_add(len * count);
        });
        Ok(())
    }

    unsafe fn unpack(&self, mut from: *const u8, base: *mut u8, part: Range<usize>) -> Result<()> {
        self.for_each(part, &mut move |Runs { offset, len, count, stride }| {
            // SAFETY: the caller's promise.
            unsafe {
                copy_runs((from, len as isize), (base.wrapping_offset(offset), stride), len, count)
            };
            from = from.wrapping_add(len * count);
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// A layout, and the offset of each of its bytes.
    fn draw(depth: usize, random: &mut Rng) -> (Layout, Vec<isize>) {
        let shift = random.isize(-2..3) * 4;
        let (layout, offsets): (_, Vec<isize>) = match random.usize(..depth.min(1) * 3 + 1) {
            0 => {
                let size = [0, 1, 4, 8, 12][random.usize(..5)];
                (Layout::run(size), (0..size as isize).collect())
            }
            1 => {
                let parts = (0..random.usize(..4)).map(|_| draw(depth - 1, random));
                let (parts, offsets): (Vec<_>, Vec<_>) = parts.unzip();
                (Layout::list(parts), offsets.concat())
            }
            _ => {
                let (item, offsets) = draw(depth - 1, random);
                let (count, stride) = (random.isize(0..5), random.isize(-4..5) * 4);
                let all =
                    (0..count).flat_map(|index| offsets.iter().map(move |at| at + index * stride));
                (item.repeated(count as usize, stride), all.collect())
            }
        };
        (layout.shifted(shift), offsets.iter().map(|offset| offset + shift).collect())
    }

    #[test]
    fn any_part_of_any_layout_is_packed_and_unpacked() {
        const MIDDLE: usize = 1024;
        let random = &mut Rng::with_seed(0);
        let memory = Vec::from_iter((0..2 * MIDDLE).map(|_| random.u8(1..)));
        let index = |offset: &isize| MIDDLE.wrapping_add_signed(*offset);
        for _ in 0..5000 {
            let (layout, offsets) = draw(4, random);
            assert_eq!(layout.size(), offsets.len());
            let end = random.usize(..=offsets.len());
            let part = random.usize(..=end)..end;
            let (mut packed, mut spread) = (vec![0; part.len()], vec![0; memory.len()]);
            // SAFETY: every offset is within the middle's reach.
            unsafe {
                layout
                    .pack(memory.as_ptr().add(MIDDLE), part.clone(), packed.as_mut_ptr())
                    .unwrap();
                layout
                    .unpack(packed.as_ptr(), spread.as_mut_ptr().add(MIDDLE), part.clone())
                    .unwrap();
            }
            let mut expected = vec![0; memory.len()];
            offsets[part.clone()].iter().map(index).for_each(|at| expected[at] = memory[at]);
            assert!(packed.into_iter().eq(offsets[part].iter().map(|at| memory[index(at)])));
            assert!(spread == expected, "{layout:?}");
        }
    }
}
