//! Data with holes, as a stream of packed bytes that may be entered anywhere.

use std::ops::Range;
use std::sync::Arc;

use crate::strided::{Axis, Strided, copy_runs, divide};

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
    Records(Records),
}

/// A list of parts, as many times as make up the size.
#[derive(Clone, Debug)]
struct Records {
    /// Each with its place in a record's stream.
    fields: Arc<[(usize, Layout)]>,
    /// The length of that stream.
    size: usize,
    /// How far each record is from the last.
    stride: isize,
}

/// Runs of consecutive bytes that are evenly spaced, both in a buffer and in its stream. Distances are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Runs {
    /// The length of each.
    pub len: usize,
    /// How many there are.
    pub count: usize,
    /// How far the first is from the buffer's address.
    pub offset: isize,
    /// How far each is from the last, in the buffer.
    pub stride: isize,
    /// How far the first is from the start of the part of the stream that is wanted.
    pub place: usize,
    /// How far each is from the last, in the stream.
    pub pitch: usize,
}

/// Where a layout starts: an offset and a place, as in [`Runs`]. Both wrap.
#[derive(Clone, Copy)]
struct Origin(isize, usize);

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
            _ => Self::records(Records { fields: list.into(), size, stride: 0 }, size),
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
            Shape::Records(once) if once.size == self.size => {
                Self::records(Records { stride, ..once }, size).shifted(self.offset)
            }
            _ => {
                Self::records(Records { size: self.size, stride, fields: [(0, self)].into() }, size)
            }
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

    /// Gives `visit` the runs that make up `part` of the stream, in any order.
    #[inline]
    pub fn for_each(&self, part: Range<usize>, mut visit: impl FnMut(Runs)) {
        self.walk(Origin(0, part.start.wrapping_neg()), part, &mut visit)
    }

    fn records(records: Records, size: usize) -> Self {
        Self { shape: Shape::Records(records), ..Self::run(size) }
    }

    fn end(&self) -> Option<isize> {
        self.as_run().map(|offset| offset.wrapping_add(self.size as isize))
    }

    #[inline(always)]
    fn walk(&self, origin: Origin, part: Range<usize>, visit: &mut impl FnMut(Runs)) {
        let origin = origin.moved(1, self.offset, 0);
        let (run, stride) = match self.shape {
            Shape::Run => (self.size, 0),
            Shape::Spaced(run, stride) => (run, stride),
            Shape::Records(ref records) => return records.walk(origin, part, visit),
        };
        for (index, within, count) in stretches(part, run, usize::MAX) {
            visit(origin.moved(index, stride, run).runs(within, count, stride, run));
        }
    }
}

impl From<&Strided> for Layout {
    fn from(array: &Strided) -> Self {
        let along = |item: Self, &Axis { count, block, stride, jump }: &Axis| {
            let (blocks, rest) = (count / block, count % block);
            let last =
                item.clone().repeated(rest, stride as isize).shifted((blocks * jump) as isize);
            Self::list([
                item.repeated(block, stride as isize).repeated(blocks, jump as isize),
                last,
            ])
        };
        array.axes().iter().fold(Self::run(1), along).shifted(array.start() as isize)
    }
}

impl Records {
    /// Whole records are taken field by field, so many at a time that they stay in the cache.
    const BLOCK: usize = 128;

    #[inline(never)]
    fn walk(&self, origin: Origin, part: Range<usize>, visit: &mut impl FnMut(Runs)) {
        let Self { ref fields, size, stride } = *self;
        for (index, Range { start, end }, count) in stretches(part, size, Self::BLOCK) {
            let record = origin.moved(index, stride, size);
            let first = fields.partition_point(|&(place, _)| place <= start) - 1;
            for &(place, ref field) in fields[first..].iter().take_while(|it| it.0 < end) {
                let within = start.saturating_sub(place)..field.size.min(end - place);
                match field.as_run() {
                    Some(offset) => {
                        visit(record.moved(1, offset, place).runs(within, count, stride, size))
                    }
                    None => (0..count).for_each(|later| {
                        let origin = record.moved(later, stride, size).moved(1, 0, place);
                        field.walk(origin, within.clone(), visit)
                    }),
                }
            }
        }
    }
}

impl Origin {
    /// The one that lies so many `times` a `stride` further in the buffer, and a `pitch` in the stream.
    #[inline(always)]
    fn moved(self, times: usize, stride: isize, pitch: usize) -> Self {
        Self(
            self.0.wrapping_add(stride.wrapping_mul(times as isize)),
            self.1.wrapping_add(pitch * times),
        )
    }

    /// The bytes `within` so many runs, of which the first starts here.
    #[inline(always)]
    fn runs(self, within: Range<usize>, count: usize, stride: isize, pitch: usize) -> Runs {
        let Self(offset, place) = self.moved(within.start, 1, 1);
        Runs { len: within.end - within.start, count, offset, stride, place, pitch }
    }
}

/// Cuts `part` of a stream of items of a `size`: into perhaps the end of one, whole ones up to the `most` at a time, and
/// perhaps the start of one. Each stretch has its first item's index, the bytes within each item, and their count.
#[inline(always)]
fn stretches(
    Range { mut start, end }: Range<usize>,
    size: usize,
    most: usize,
) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
    std::iter::from_fn(move || {
        let left = end.checked_sub(start).filter(|&left| left > 0)?;
        let (index, inside) = divide(start, size);
        let len = left.min(size - inside);
        let count = if len == size && len < left { most.min(left / size) } else { 1 };
        start += len * count;
        Some((index, inside..inside + len, count))
    })
}

impl Layout {
    /// Copies `part` of the stream of the buffer at `base` to consecutive bytes, all in host memory.
    ///
    /// # Safety
    ///
    /// Both must be valid for that part, and not overlap.
    #[inline(never)]
    pub unsafe fn pack(&self, base: *const u8, part: Range<usize>, to: *mut u8) {
        self.for_each(
            part,
            #[inline(always)]
            // SAFETY: the caller's promise.
            move |Runs { len, count, offset, stride, place, pitch }| unsafe {
                copy_runs(
                    (base.wrapping_offset(offset), stride),
                    (to.add(place), pitch as isize),
                    len,
                    count,
                )
            },
        );
    }

    /// The inverse, which leaves holes as they are.
    ///
    /// # Safety
    ///
    /// As for [`pack`](Self::pack).
    #[inline(never)]
    pub unsafe fn unpack(&self, from: *const u8, base: *mut u8, part: Range<usize>) {
        self.for_each(
            part,
            #[inline(always)]
            // SAFETY: the caller's promise.
            move |Runs { len, count, offset, stride, place, pitch }| unsafe {
                copy_runs(
                    (from.add(place), pitch as isize),
                    (base.wrapping_offset(offset), stride),
                    len,
                    count,
                )
            },
        );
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
                let size = [0, 1, 2, 4, 8, 12, 16][random.usize(..7)];
                (Layout::run(size), (0..size as isize).collect())
            }
            1 => {
                let parts = (0..random.usize(..4)).map(|_| draw(depth - 1, random));
                let (parts, offsets): (Vec<_>, Vec<_>) = parts.unzip();
                (Layout::list(parts), offsets.concat())
            }
            _ => {
                let (count, stride) = (random.usize(..5), random.isize(-4..5) * 4);
                repeat(draw(depth - 1, random), count, stride)
            }
        };
        (layout.shifted(shift), offsets.iter().map(|offset| offset + shift).collect())
    }

    fn repeat(
        (item, offsets): (Layout, Vec<isize>),
        count: usize,
        stride: isize,
    ) -> (Layout, Vec<isize>) {
        let all =
            (0..count as isize).flat_map(|index| offsets.iter().map(move |at| at + index * stride));
        (item.repeated(count, stride), all.collect())
    }

    /// Packs and unpacks some part of a layout whose bytes have these `offsets` from the middle of the `memory`.
    fn check((layout, offsets): (Layout, Vec<isize>), memory: &[u8], random: &mut Rng) {
        let middle = memory.len() / 2;
        let index = |offset: &isize| middle.wrapping_add_signed(*offset);
        assert_eq!(layout.size(), offsets.len());
        assert!(offsets.iter().all(|offset| index(offset) < memory.len()));
        let end = random.usize(..=offsets.len());
        let part = random.usize(..=end)..end;
        let (mut packed, mut spread) = (vec![0; part.len()], vec![0; memory.len()]);
        // SAFETY: every offset is within the middle's reach.
        unsafe {
            layout.pack(memory.as_ptr().add(middle), part.clone(), packed.as_mut_ptr());
            layout.unpack(packed.as_ptr(), spread.as_mut_ptr().add(middle), part.clone());
        }
        let mut expected = vec![0; memory.len()];
        offsets[part.clone()].iter().map(index).for_each(|at| expected[at] = memory[at]);
        assert!(packed.into_iter().eq(offsets[part].iter().map(|at| memory[index(at)])));
        assert!(spread == expected, "{layout:?}");
    }

    #[test]
    fn any_part_of_any_layout_is_packed_and_unpacked() {
        let random = &mut Rng::with_seed(0);
        let memory = Vec::from_iter((0..2048).map(|_| random.u8(1..)));
        for _ in 0..5000 {
            check(draw(4, random), &memory, random);
        }
    }

    #[test]
    fn so_is_any_part_of_many_blocks_of_records() {
        let random = &mut Rng::with_seed(0);
        let memory = Vec::from_iter((0..1 << 16).map(|_| random.u8(1..)));
        for _ in 0..300 {
            let stride = random.isize(-64..64);
            check(repeat(draw(2, random), 3 * Records::BLOCK + 1, stride), &memory, random);
        }
    }
}
