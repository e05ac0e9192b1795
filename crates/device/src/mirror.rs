//! Packing and unpacking a buffer that only a GPU can reach, without kernels: through a mirror of it on the host.

use std::ops::Range;

use ring_core::{Layout, Packed, Result, Runs};

/// How much memory the runs in the mirror may span.
const MIRROR_BYTES: isize = 1 << 20;
/// A hole up to this long is copied along with the data, which is cheaper than another copy.
const BRIDGED_BYTES: isize = 32 << 10;
/// The most runs that are sorted together.
const BATCH_RUNS: usize = 1 << 16;

/// Consecutive bytes of a part of the stream.
struct Run {
    /// Their offsets from the buffer's address.
    span: Range<isize>,
    /// Where they start in that part.
    place: usize,
}

/// Copies so many bytes to or from the GPU, and waits for that.
pub(crate) trait CopyAndWait: FnMut(*const u8, *mut u8, usize) -> Result<()> {}

impl<F: FnMut(*const u8, *mut u8, usize) -> Result<()>> CopyAndWait for F {}

/// Does what [`Layout::pack`] does, from a buffer on a GPU.
///
/// # Safety
///
/// As there.
pub(crate) unsafe fn pack(
    (layout, base, part): Packed<'_>,
    to: *mut u8,
    mut copy: impl CopyAndWait,
) -> Result<()> {
    // From `MPI_BOTTOM`, a hole may be the space between two allocations.
    let (hole, mut mirror) = (if base.is_null() { 0 } else { BRIDGED_BYTES }, Vec::new());
    // SAFETY: the caller's promise, and the mirror holds the span.
    for_each(layout, part, hole, |span, runs| unsafe {
        let from = base.wrapping_offset(span.start);
        if let [only] = runs {
            return copy(from, to.add(only.place), span.len());
        }
        mirror.resize(span.len(), 0);
        copy(from, mirror.as_mut_ptr(), span.len())?;
        for run in runs {
            let mirrored = mirror.as_ptr().offset(run.span.start - span.start);
            to.add(run.place).copy_from_nonoverlapping(mirrored, run.span.len());
        }
        Ok(())
    })
}

/// The inverse.
///
/// # Safety
///
/// As there.
pub(crate) unsafe fn unpack(
    from: *const u8,
    (layout, base, part): Packed<'_>,
    mut copy: impl CopyAndWait,
) -> Result<()> {
    // A hole may be data that another stream is writing. Only padding may go back as it came.
    let (hole, mut mirror) = (if layout.is_padded() { BRIDGED_BYTES } else { 0 }, Vec::new());
    // SAFETY: as above.
    for_each(layout, part, hole, |span, runs| unsafe {
        let to = base.wrapping_offset(span.start);
        if let [only] = runs {
            return copy(from.add(only.place), to, span.len());
        }
        mirror.resize(span.len(), 0);
        if hole > 0 {
            copy(to, mirror.as_mut_ptr(), span.len())?;
        }
        for run in runs {
            let mirrored = mirror.as_mut_ptr().offset(run.span.start - span.start);
            from.add(run.place).copy_to_nonoverlapping(mirrored, run.span.len());
        }
        copy(mirror.as_ptr(), to, span.len())
    })
}

/// Gives `cross` the span and the runs of each cluster in `part` of the stream. A cluster crosses in
/// one copy, and has no holes longer than `hole`. Neighbours in memory may be far apart in the stream, as in a transpose.
fn for_each(
    layout: &Layout,
    part: Range<usize>,
    hole: isize,
    mut cross: impl FnMut(Range<isize>, &[Run]) -> Result<()>,
) -> Result<()> {
    let (mut batch, mut outcome) = (Vec::<Run>::new(), Ok(()));
    let mut flush = |batch: &mut Vec<Run>| {
        batch.sort_by_key(|run| run.span.start);
        if outcome.is_ok() {
            outcome = clusters(batch, hole).try_for_each(|(span, runs)| cross(span, runs));
        }
        batch.clear();
    };
    layout.for_each(part, |Runs { len, count, offset, stride, place, pitch }| {
        for index in 0..count {
            let start = offset + index as isize * stride;
            batch.push(Run { span: start..start + len as isize, place: place + index * pitch });
            if batch.len() == BATCH_RUNS {
                flush(&mut batch);
            }
        }
    });
    flush(&mut batch);
    outcome
}

/// Cuts sorted `runs` at each hole longer than `hole`, and wherever the mirror would be full.
fn clusters(mut runs: &[Run], hole: isize) -> impl Iterator<Item = (Range<isize>, &[Run])> {
    std::iter::from_fn(move || {
        let (mut span, mut len) = (runs.first()?.span.clone(), 1);
        for Run { span: next, .. } in &runs[1..] {
            let end = next.end.max(span.end);
            if next.start > span.end + hole || end - span.start > MIRROR_BYTES {
                break;
            }
            (span.end, len) = (end, len + 1);
        }
        Some((span, runs.split_off(..len)?))
    })
}

#[cfg(all(test, feature = "stand-in"))]
mod tests {
    use super::*;
    use crate::stand_in::{Machine, StandIn, Traits, copies_awaited};
    use crate::{Driver, Location, Stream};

    /// Packs and unpacks all but the edges of the first `rows` of a column-major matrix of bytes, row by
    /// row. Gives the copies that each takes.
    fn transpose(rows: usize, (height, columns): (usize, usize)) -> [usize; 2] {
        let machine = Machine::new(Traits { gpu: 0, spare_bytes: 0, maps: false, kernels: false });
        let matrix = Vec::from_iter((0..height * columns).map(|at| (at % 251 + 1) as u8));
        let [source, target] =
            [&matrix, &vec![0; matrix.len()]].map(|it| machine.upload(it, false));
        let Location::Device(context) = StandIn.locate(source.address()) else { panic!() };
        let layout = Layout::run(1).repeated(columns, height as isize).repeated(rows, 1);
        let part = 1..rows * columns - 1;
        let places = part.clone().map(|at| at % columns * height + at / columns);
        let (mut packed, mut spread) = (vec![0; part.len()], vec![0; matrix.len()]);
        places.clone().for_each(|at| spread[at] = matrix[at]);

        // SAFETY: both buffers hold the matrix.
        let copies = unsafe {
            let copy = |from, to, len| StandIn.copy(context, Stream::DEFAULT, from, to, len);
            pack((&layout, source.address(), part.clone()), packed.as_mut_ptr(), copy).unwrap();
            let packing = copies_awaited();
            unpack(packed.as_ptr(), (&layout, target.address(), part), copy).unwrap();
            [packing, copies_awaited()]
        };
        assert!(packed.into_iter().eq(places.map(|at| matrix[at])));
        assert!(target.download() == spread);
        copies
    }

    #[test]
    fn a_transpose_takes_a_copy_for_each_column_at_most() {
        assert_eq!(transpose(700, (1000, 24)), [1, 24]);
        assert_eq!(transpose(1000, (1000, 24)), [1, 1]);
        assert_eq!(transpose(700, (50_000, 24)), [24, 24]);
    }

    #[test]
    fn more_runs_than_a_batch_or_a_mirror_holds_cross_in_turn() {
        assert_eq!(transpose(BATCH_RUNS / 2, (BATCH_RUNS, 4)), [8, 8]);
        assert_eq!(transpose(2, (1000, 2000)), [2, 2000]);
    }
}
