//! A call's entry in a record, and the digests of its data, wherever that lies.

use std::ops::Range;
use std::sync::Arc;

use device::{Driver, Location, Mirror, Stream};
use record::{Digest, Entry, Journal};
use ring_core::{Layout, Pack, Rank};

use super::gpu::first_byte;
use crate::call::{Addresses, Args, Extent};
use crate::error::Result;

/// The packed bytes that are digested at once.
const BATCH_BYTES: usize = 256 << 10;

/// A call that is being recorded, whoever carries it out.
pub struct Recorded {
    journal: Arc<Journal>,
    entry: Entry,
    sides: [Side; 2],
    gpu: (Option<&'static dyn Driver>, Stream),
    input: u64,
}

struct Side {
    start: *const u8,
    layout: Option<Layout>,
    extent: Extent,
    /// The size of its elements, if they start with x87 `long double`s.
    long_double_bytes: Option<usize>,
}

impl Recorded {
    /// For a collective on one of some ranks, given with their number, whose work on a GPU is in a stream.
    pub fn new(
        journal: Arc<Journal>,
        entry: Entry,
        (args, addresses): (&Args<'_>, Addresses),
        place: (Rank, usize),
        gpu: (Option<&'static dyn Driver>, Stream),
    ) -> Self {
        let mut recorded = Self::of_extents(journal, entry, (args.extents(place), addresses), gpu);
        recorded
            .sides
            .iter_mut()
            .zip(args.layouts)
            .for_each(|(side, layout)| side.layout = layout.cloned());
        recorded
    }

    /// As [`new`](Self::new), with an entry in the engine's own terms, unless the journal takes none.
    pub(crate) fn of_call(
        journal: &Arc<Journal>,
        (args, addresses): (&Args<'_>, Addresses),
        place: (Rank, usize),
        gpu: (Option<&'static dyn Driver>, Stream),
    ) -> Option<Self> {
        let Args { collective, reduction, count, root, .. } = *args;
        let data =
            match reduction.map(|reduction| (reduction.as_builtin(), reduction.element_bytes())) {
                Some((Some(kernel), _)) => format!("{} {}", kernel.element, kernel.op),
                Some((None, bytes)) => format!("{bytes}-byte custom"),
                None => "bytes".into(),
            };
        let root = collective.has_root().then_some(root);
        let entry = journal.begin(format_args!("{collective} {data}"), count, root)?;
        Some(Self::new(Arc::clone(journal), entry, (args, addresses), place, gpu))
    }

    /// Names the size of the elements in the input, and in the output, if they start with x87 `long
    /// double`s. Only 10 of those 16 bytes hold the number, so the others count as zeros.
    pub fn with_long_doubles(mut self, bytes: [Option<usize>; 2]) -> Self {
        self.sides.iter_mut().zip(bytes).for_each(|(side, bytes)| side.long_double_bytes = bytes);
        self
    }

    /// For a call that returns before it has an output.
    pub fn without_output(mut self) -> Self {
        self.sides[1].extent.clear();
        self
    }

    /// Digests the input.
    ///
    /// # Safety
    ///
    /// The addresses must be as the call needs them.
    pub unsafe fn begin(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        self.input = unsafe { self.sides[0].digest(self.gpu) }?;
        Ok(())
    }

    /// Digests the output, and writes the entry.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    pub unsafe fn end(self) -> Result<()> {
        // SAFETY: the caller's promise.
        let output = unsafe { self.sides[1].digest(self.gpu) }?;
        self.journal.end(self.entry, self.input, output);
        Ok(())
    }

    /// For a call on dense buffers.
    pub(crate) fn of_extents(
        journal: Arc<Journal>,
        entry: Entry,
        ([reads, writes], [input, output]): ([Extent; 2], Addresses),
        gpu: (Option<&'static dyn Driver>, Stream),
    ) -> Self {
        let side =
            |start: *mut u8, extent| Side { start, layout: None, extent, long_double_bytes: None };
        Self { journal, entry, sides: [side(input, reads), side(output, writes)], gpu, input: 0 }
    }
}

impl Side {
    unsafe fn digest(
        &self,
        (driver, stream): (Option<&'static dyn Driver>, Stream),
    ) -> Result<u64> {
        let (mut digest, layout) = (Digest::default(), self.layout.as_ref());
        let first = first_byte(self.start, layout, &self.extent);
        let mirror = match driver.zip(first).map(|(driver, first)| (driver, driver.locate(first))) {
            Some((driver, Location::Device(context))) => {
                Some(Mirror::new(driver, context, stream, layout))
            }
            Some((driver, Location::Pinned(context))) => {
                driver.wait_for(context, stream).map(|()| None)?
            }
            _ => None,
        };
        let dense = Layout::run(usize::MAX);
        let layout =
            layout.or(self.long_double_bytes.map(|_| &dense)).map(|layout| layout as &dyn Pack);
        let Some(packer) = mirror.as_ref().map(|mirror| mirror as &dyn Pack).or(layout) else {
            // SAFETY: the caller's promise, and the bytes are dense and on the host.
            let bytes = |run: &Range<usize>| unsafe {
                std::slice::from_raw_parts(self.start.add(run.start), run.len())
            };
            self.extent.iter().for_each(|run| digest.add(bytes(run)));
            return Ok(digest.value());
        };

        let (batch, mut packed) =
            (BATCH_BYTES.next_multiple_of(self.long_double_bytes.unwrap_or(1)), Vec::new());
        for run in &self.extent {
            for start in run.clone().step_by(batch) {
                packed.resize(batch.min(run.end - start), 0);
                // SAFETY: the caller's promise.
                unsafe {
                    packer.pack(self.start, start..start + packed.len(), packed.as_mut_ptr())
                }?;
                let elements = self.long_double_bytes.map(|bytes| packed.chunks_exact_mut(bytes));
                let numbers =
                    elements.into_iter().flatten().flat_map(|element| element.chunks_exact_mut(16));
                numbers.for_each(|number| number[10..].fill(0));
                digest.add(&packed);
            }
        }
        Ok(digest.value())
    }
}
