//! A call's entry in a record, and the digests of its data, wherever that lies.

use std::fmt;
use std::sync::Arc;

use device::{Buffer, Stream};
use record::{Data, Digest, Entry, Journal, Number, Values};
use ring_core::{Accumulator, Collective, Fingerprint, Layout, Op, Reduction, Transit, Type};
use smallvec::SmallVec;

use super::run::Run;
use crate::call::{Addresses, Args, Extent};
use crate::error::Result;

/// A call that is being recorded, whoever carries it out.
pub struct Recorded {
    journal: Arc<Journal>,
    /// Absent once it has ended.
    entry: Option<Entry>,
    sides: [Side; 2],
    stream: Stream,
    /// How to read its values, if it is a reduction.
    reading: Option<Reading>,
    input: Option<Data>,
}

/// An operation in the engine's own terms.
#[derive(Hash)]
pub(crate) enum Named {
    Builtin(Collective, Type, Op),
    Custom(Collective, usize),
    Bytes(Collective),
    Movement(Transit),
}

#[derive(Clone, Copy)]
enum Reading {
    Plain(Number),
    /// They are accumulators, and each side's values are such elements.
    Rounded(Type),
}

struct Side {
    start: *mut u8,
    layout: Option<Box<Layout>>,
    extent: Extent,
    /// The size of its elements, if they start with x87 `long double`s.
    long_double_bytes: Option<usize>,
}

impl Recorded {
    /// For a call on these buffers, whose work on a GPU is in a `stream`.
    #[inline]
    pub fn new(
        journal: Arc<Journal>,
        entry: Entry,
        (addresses, layouts, mut extents): (Addresses, [Option<&Layout>; 2], [Extent; 2]),
        stream: Stream,
    ) -> Self {
        let sides = [0, 1].map(|side| {
            let (layout, extent) =
                (layouts[side].cloned().map(Box::new), std::mem::take(&mut extents[side]));
            Side { start: addresses[side], layout, extent, long_double_bytes: None }
        });
        Self { journal, entry: Some(entry), sides, stream, reading: None, input: None }
    }

    /// As [`new`](Self::new), with an entry in the engine's own terms, unless the journal takes none.
    pub(crate) fn of_run(journal: &Arc<Journal>, run: &Run<'_>, stream: Stream) -> Option<Self> {
        let Args { collective, count, root, .. } = run.compiled.args(None);
        let name = match run.kernel.map(|kernel| (kernel.as_builtin(), kernel.element_bytes())) {
            Some((Some(kernel), _)) => Named::Builtin(collective, kernel.element, kernel.op),
            Some((None, bytes)) => Named::Custom(collective, bytes),
            None => Named::Bytes(collective),
        };
        let entry = journal.begin(name, count, collective.has_root().then_some(root))?;
        let [input, output, ..] = run.buffers.addresses;
        let buffers = ([input, output], run.buffers.layouts, run.extents().clone());
        let mut recorded = Self::new(Arc::clone(journal), entry, buffers, stream);
        recorded.keep_values(run.kernel.map(Self::number));
        Some(recorded)
    }

    /// The kind of number in a reduction.
    pub fn number(reduction: Reduction<'_>) -> Number {
        Number::of(reduction.as_builtin().map(|kernel| kernel.element))
    }

    /// Names that kind, if it is a reduction. A short one then keeps its values.
    pub fn keep_values(&mut self, number: Option<Number>) {
        self.reading = number.map(Reading::Plain);
    }

    /// Has exact totals keep their rounded values, which unlike their words do not depend on the split.
    pub(crate) fn round_to(&mut self, element: Type) {
        self.reading = Some(Reading::Rounded(element));
    }

    /// Names the size of the elements in the input, and in the output, if they start with x87 `long
    /// double`s. Only 10 of those 16 bytes hold the number, so the others count as zeros.
    pub fn blank_long_doubles(&mut self, bytes: [Option<usize>; 2]) {
        self.sides.iter_mut().zip(bytes).for_each(|(side, bytes)| side.long_double_bytes = bytes);
    }

    /// Digests the input, the first time.
    ///
    /// # Safety
    ///
    /// The addresses must be as the call needs them.
    pub unsafe fn begin(&mut self) -> Result<()> {
        if self.input.is_none() {
            // SAFETY: the caller's promise.
            self.input = Some(unsafe { self.sides[0].digest(self.stream, self.reading) }?);
        }
        Ok(())
    }

    /// Digests the output, and writes the entry.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin), which must have been called, as this must not have.
    pub unsafe fn end(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        let output = unsafe { self.sides[1].digest(self.stream, self.reading) }?;
        let (entry, input) = self.entry.take().zip(self.input.take()).expect("it has begun");
        self.journal.end(entry, [input, output]);
        Ok(())
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.entry.take().into_iter().for_each(|entry| self.journal.forgo(entry));
    }
}

impl Side {
    unsafe fn digest(&self, stream: Stream, reading: Option<Reading>) -> Result<Data> {
        /// Fewer bytes are gathered, since a digest in one piece is much quicker to start.
        const STREAMED_BYTES: usize = 4 << 10;
        let buffer =
            Buffer { start: self.start, layout: self.layout.as_deref(), extent: &self.extent };
        let (len, is_plain) = (buffer.len(), self.long_double_bytes.is_none());
        // SAFETY: the caller's promise.
        unsafe {
            if len < STREAMED_BYTES || matches!(reading, Some(Reading::Rounded(_))) {
                let mut bytes = SmallVec::<[u8; STREAMED_BYTES]>::new();
                self.read(buffer, stream, |more| bytes.extend_from_slice(more))?;
                let values = reading.filter(|_| len > 0).and_then(|reading| reading.of(&bytes));
                return Ok(Data { values, ..Digest::of(&bytes).into() });
            }
            let is_long = len >= Data::LONG_BYTES;
            if is_long
                && is_plain
                && let fingerprint @ Some(_) = buffer.fingerprint_on_gpu(stream)?
            {
                return Ok(Data { fingerprint, ..Data::default() });
            }
            let (mut digest, mut fingerprint) =
                (Digest::default(), is_long.then(Fingerprint::default));
            self.read(buffer, stream, |bytes| {
                // Both take a piece while it is in the cache.
                for piece in bytes.chunks(16 << 10) {
                    digest.add(piece);
                    fingerprint.iter_mut().for_each(|fingerprint| fingerprint.add(piece));
                }
            })?;
            Ok(Data { fingerprint: fingerprint.map(|it| it.value()), ..digest.value().into() })
        }
    }

    /// Gives `visit` the data in its `buffer`.
    unsafe fn read(
        &self,
        buffer: Buffer<'_>,
        stream: Stream,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let blanked = |bytes: &[u8]| match self.long_double_bytes {
            None => visit(bytes),
            Some(size) => {
                for element in bytes.chunks_exact(size) {
                    let (numbers, rest) = element.as_chunks::<16>();
                    numbers
                        .iter()
                        .flat_map(|it| [&it[..10], &[0; 6]])
                        .chain([rest])
                        .for_each(&mut visit);
                }
            }
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { buffer.read(stream, self.long_double_bytes.unwrap_or(1), blanked) }?)
    }
}

impl Reading {
    fn of(self, bytes: &[u8]) -> Option<Values> {
        let element = match self {
            Self::Plain(number) => return Values::new(number, bytes),
            Self::Rounded(element) => element,
        };
        let sums = bytemuck::pod_collect_to_vec::<u8, Accumulator>(bytes);
        let mut rounded = vec![0; sums.len() / Accumulator::parts(element) * element.bytes()];
        // SAFETY: it has room for them.
        unsafe { Accumulator::round_into(&sums, element, rounded.as_mut_ptr()) };
        Values::new(Number::of(Some(element)), &rounded)
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(collective, element, op) => write!(f, "{collective} {element} {op}"),
            Self::Custom(collective, bytes) => write!(f, "{collective} {bytes}-byte custom"),
            Self::Bytes(collective) => write!(f, "{collective} bytes"),
            Self::Movement(transit) => write!(f, "{transit} bytes"),
        }
    }
}
