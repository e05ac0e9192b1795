//! Packing, unpacking and shifting the program's buffer, wherever it lies.
//!
//! MPI packs only what the CPU can reach, so elements on a GPU pass, a few at a time, through a
//! mirror on the host that has their layout.

use std::ops::Range;

use device::{Context, Driver, Location, Stream};
use itertools::{Itertools, iproduct};
use libmpi::{Comm, Mpi};

use crate::element::{Element, Layout};
use crate::failure::{Failure, Result};
use crate::scratch::{self, Shelf};

/// How much memory the elements in the mirror may span, unless one alone spans more.
const MIRROR_BYTES: usize = 1 << 20;
/// A hole up to this long is read along with the data, which is cheaper than another copy.
const BRIDGED_BYTES: isize = 32 << 10;
/// Finding an element's data takes a scan of all that it spans.
const MAX_SPAN_BYTES: usize = 64 << 30;

thread_local! {
    static MIRROR: Shelf = const { Shelf::new(None) };
}

/// Bytes at these distances from a buffer's address.
type Run = Range<isize>;

/// The way to the elements of one of the program's buffers.
pub struct Access<'a> {
    mpi: &'a Mpi,
    comm: Comm,
    element: Element,
    /// `None` if the CPU can reach them.
    staging: Option<Staging>,
}

struct Staging {
    driver: &'static dyn Driver,
    context: Context,
    /// The data of one element.
    runs: Vec<Run>,
    /// The longest hole that may be read.
    readable_hole: isize,
}

impl<'a> Access<'a> {
    /// Locates `buffer`, and awaits any work on it in the default stream.
    pub fn new(mpi: &'a Mpi, comm: Comm, element: Element, buffer: *const u8) -> Result<Self> {
        let direct = Self { mpi, comm, element, staging: None };
        let Some(driver) = device::cuda::driver() else { return Ok(direct) };
        match driver.locate(buffer.wrapping_offset(element.bounds.true_lower)) {
            Location::Pageable => Ok(direct),
            Location::Pinned(context) => {
                driver.wait_for(context, Stream::DEFAULT).map_err(ringfold::Error::from)?;
                Ok(direct)
            }
            Location::Device(context) => {
                // From `MPI_BOTTOM`, a hole may be the space between two allocations.
                let readable_hole = if buffer.is_null() { 0 } else { BRIDGED_BYTES };
                let staging = Staging { driver, context, runs: direct.runs()?, readable_hole };
                Ok(Self { staging: Some(staging), ..direct })
            }
        }
    }

    /// # Safety
    /// As for [`Element::pack`], on elements of the buffer that was located.
    pub unsafe fn pack(&self, buffer: *const u8, packed: &mut [u8]) -> Result<()> {
        let Self { mpi, comm, element, .. } = *self;
        let Some(staging) = &self.staging else {
            // SAFETY: the caller's promise.
            return unsafe { element.pack(mpi, comm, buffer, packed) };
        };
        // SAFETY: the caller's promise, and the mirror has room for the elements of `bytes`.
        self.by_mirrorfuls(packed.len(), |mirror, offset, bytes| unsafe {
            let (buffer, packed) = (buffer.wrapping_offset(offset), &mut packed[bytes]);
            staging.copy(&element, packed.len(), staging.readable_hole, buffer, mirror)?;
            element.pack(mpi, comm, mirror, packed)
        })
    }

    /// # Safety
    /// As for [`Element::unpack`], on elements of the buffer that was located.
    pub unsafe fn unpack(&self, packed: &[u8], buffer: *mut u8) -> Result<()> {
        let Self { mpi, comm, element, .. } = *self;
        let Some(staging) = &self.staging else {
            // SAFETY: the caller's promise.
            return unsafe { element.unpack(mpi, comm, packed, buffer) };
        };
        // A hole may be data that another stream is writing, so it is never written. A pair's
        // padding is nobody's, and may go back as it came.
        let rewritten = if element.layout == Layout::PaddedPair { BRIDGED_BYTES } else { 0 };
        // SAFETY: the caller's promise, and the mirror has room for the elements of `bytes`.
        self.by_mirrorfuls(packed.len(), |mirror, offset, bytes| unsafe {
            let (buffer, packed) = (buffer.wrapping_offset(offset), &packed[bytes]);
            if rewritten > 0 {
                staging.copy(&element, packed.len(), rewritten, buffer, mirror)?;
            }
            element.unpack(mpi, comm, packed, mirror)?;
            staging.copy(&element, packed.len(), rewritten, mirror, buffer)
        })
    }

    /// Cuts `len` packed bytes into parts that fit the mirror. Gives `body` the mirror's address,
    /// and a part's offset in the buffer and range of packed bytes.
    fn by_mirrorfuls(
        &self,
        len: usize,
        mut body: impl FnMut(*mut u8, isize, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (element, size) = (&self.element, self.element.bounds.size);
        let at_once = element.fitting(MIRROR_BYTES).min(len / size);
        let (origin, room) = element.room(at_once)?;
        scratch::with(&MIRROR, room, |mirror| {
            let mirror = mirror.as_mut_ptr().wrapping_offset(origin);
            (0..len / size).step_by(at_once).try_for_each(|first| {
                body(mirror, element.offset(first), first * size..len.min((first + at_once) * size))
            })
        })
    }

    /// Finds the data of one element, by unpacking marks onto blank pages.
    fn runs(&self) -> Result<Vec<Run>> {
        let Self { mpi, comm, element, .. } = *self;
        let (origin, room) = element.room(1)?;
        if room > MAX_SPAN_BYTES {
            return Err(Failure::NoMemory(room));
        }
        scratch::with_zeros(room, |blank| {
            let (marks, buffer) = (vec![!0; element.bounds.size], blank.as_mut_ptr());
            // SAFETY: the pages have room for one element.
            unsafe { element.unpack(mpi, comm, &marks, buffer.wrapping_offset(origin)) }?;
            Ok(marked(blank, origin))
        })
    }
}

impl Staging {
    /// Copies the elements that pack into `len` bytes, and those of their holes up to `hole` long.
    ///
    /// # Safety
    /// Both buffers must hold that many `element`s, and such holes.
    unsafe fn copy(
        &self,
        element: &Element,
        len: usize,
        hole: isize,
        from: *const u8,
        to: *mut u8,
    ) -> Result<()> {
        let offsets = (0..len / element.bounds.size).map(|index| element.offset(index));
        let runs = iproduct!(offsets, &self.runs).map(|(at, run)| at + run.start..at + run.end);
        for run in merged(runs.sorted_by_key(|run| run.start), hole) {
            let (from, to) = (from.wrapping_offset(run.start), to.wrapping_offset(run.start));
            // SAFETY: the caller's promise.
            unsafe { self.driver.copy(self.context, Stream::DEFAULT, from, to, run.len()) }
                .map_err(ringfold::Error::from)?;
        }
        Ok(())
    }
}

/// Whether an address, which may be junk, is in a GPU's memory.
pub fn is_on_device(buffer: *const u8) -> bool {
    device::cuda::driver()
        .is_some_and(|driver| matches!(driver.locate(buffer), Location::Device(_)))
}

/// Moves `len` bytes down by `distance`, to the start of `buffer`.
///
/// # Safety
/// `buffer` must hold `distance + len` bytes, on which no work is queued.
pub unsafe fn move_to_front(buffer: *mut u8, distance: usize, len: usize) -> Result<()> {
    let from = buffer.wrapping_add(distance);
    let located = device::cuda::driver().map(|driver| (driver, driver.locate(buffer)));
    let Some((driver, Location::Device(context))) = located else {
        // SAFETY: the caller's promise.
        unsafe { from.copy_to(buffer, len) };
        return Ok(());
    };
    let copy = |from: *mut u8, to, len| {
        // SAFETY: each use below is within the buffer or the mirror, and has no overlap.
        let result = unsafe { driver.copy(context, Stream::DEFAULT, from, to, len) };
        Ok(result.map_err(ringfold::Error::from)?)
    };
    if len <= distance {
        return copy(from, buffer, len);
    }
    scratch::with(&MIRROR, MIRROR_BYTES, |mirror| {
        (0..len).step_by(MIRROR_BYTES).try_for_each(|done| {
            let part = MIRROR_BYTES.min(len - done);
            copy(from.wrapping_add(done), mirror.as_mut_ptr(), part)?;
            copy(mirror.as_mut_ptr(), buffer.wrapping_add(done), part)
        })
    })
}

/// The runs of bytes that are not zero, as distances from the byte `origin`.
fn marked(bytes: &[u8], origin: isize) -> Vec<Run> {
    const BLANK: [u8; 4096] = [0; _];
    let pages = bytes.chunks(BLANK.len()).zip((-origin..).step_by(BLANK.len()));
    let used = pages.filter(|(page, _)| !BLANK.starts_with(page));
    let bytes = used.flat_map(|(page, start)| page.iter().zip(start..));
    merged(bytes.filter(|&(&byte, _)| byte != 0).map(|(_, at)| at..at + 1), 0).collect()
}

/// Joins ascending runs that are at most `hole` apart.
fn merged(runs: impl Iterator<Item = Run>, hole: isize) -> impl Iterator<Item = Run> {
    runs.coalesce(move |run, next| match next.start - run.end <= hole {
        true => Ok(run.start..run.end.max(next.end)),
        false => Err((run, next)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_across_pages() {
        let mut bytes = vec![0; 20_000];
        [0..3, 4090..4100, 19_999..20_000].into_iter().for_each(|run| bytes[run].fill(!0));
        assert_eq!(marked(&bytes, 10), [-10..-7, 4080..4090, 19_989..19_990]);
    }

    #[test]
    fn only_short_holes_are_bridged() {
        let join = |hole| merged([0..4, 4..8, 12..16, 21..22].into_iter(), hole).collect_vec();
        assert_eq!(join(0), [0..8, 12..16, 21..22]);
        assert_eq!(join(4), [0..16, 21..22]);
    }
}
