//! A call's entry in a record, and the digests of its data, wherever that lies.

use std::sync::Arc;

use device::{Buffer, Stream};
use record::{Digest, Entry, Journal};
use ring_core::Layout;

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
    input: Option<u64>,
}

struct Side {
    start: *mut u8,
    layout: Option<Layout>,
    extent: Extent,
    /// The size of its elements, if they start with x87 `long double`s.
    long_double_bytes: Option<usize>,
}

impl Recorded {
    /// For a call on these buffers, whose work on a GPU is in a `stream`.
    pub fn new(
        journal: Arc<Journal>,
        entry: Entry,
        (addresses, layouts, mut extents): (Addresses, [Option<&Layout>; 2], [Extent; 2]),
        stream: Stream,
    ) -> Self {
        let sides = [0, 1].map(|side| {
            let (layout, extent) = (layouts[side].cloned(), std::mem::take(&mut extents[side]));
            Side { start: addresses[side], layout, extent, long_double_bytes: None }
        });
        Self { journal, entry: Some(entry), sides, stream, input: None }
    }

    /// As [`new`](Self::new), with an entry in the engine's own terms, unless the journal takes none.
    pub(crate) fn of_run(journal: &Arc<Journal>, run: &Run<'_>, stream: Stream) -> Option<Self> {
        let Args { collective, count, root, .. } = run.compiled.args(None);
        let data = match run.kernel.map(|kernel| (kernel.as_builtin(), kernel.element_bytes())) {
            Some((Some(kernel), _)) => format!("{} {}", kernel.element, kernel.op),
            Some((None, bytes)) => format!("{bytes}-byte custom"),
            None => "bytes".into(),
        };
        let root = collective.has_root().then_some(root);
        let entry = journal.begin(format_args!("{collective} {data}"), count, root)?;
        let [input, output, ..] = run.buffers.addresses;
        let buffers = ([input, output], run.buffers.layouts, run.extents().clone());
        Some(Self::new(Arc::clone(journal), entry, buffers, stream))
    }

    /// Names the size of the elements in the input, and in the output, if they start with x87 `long
    /// double`s. Only 10 of those 16 bytes hold the number, so the others count as zeros.
    pub fn with_long_doubles(mut self, bytes: [Option<usize>; 2]) -> Self {
        self.sides.iter_mut().zip(bytes).for_each(|(side, bytes)| side.long_double_bytes = bytes);
        self
    }

    /// Digests the input, the first time.
    ///
    /// # Safety
    ///
    /// The addresses must be as the call needs them.
    pub unsafe fn begin(&mut self) -> Result<()> {
        if self.input.is_none() {
            // SAFETY: the caller's promise.
            self.input = Some(unsafe { self.sides[0].digest(self.stream) }?);
        }
        Ok(())
    }

    /// Digests the output, and writes the entry.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    pub unsafe fn end(mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        let output = unsafe { self.sides[1].digest(self.stream) }?;
        let (entry, input) = self.entry.take().zip(self.input).expect("it has begun");
        self.journal.end(entry, input, output);
        Ok(())
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.entry.take().into_iter().for_each(|entry| self.journal.forgo(entry));
    }
}

impl Side {
    unsafe fn digest(&self, stream: Stream) -> Result<u64> {
        let buffer =
            Buffer { start: self.start, layout: self.layout.as_ref(), extent: &self.extent };
        let (mut digest, mut copy) = (Digest::default(), Vec::new());
        let add = |bytes: &[u8]| {
            let Some(size) = self.long_double_bytes else { return digest.add(bytes) };
            bytes.clone_into(&mut copy);
            let numbers = copy.chunks_exact_mut(size).flat_map(|it| it.chunks_exact_mut(16));
            numbers.for_each(|number| number[10..].fill(0));
            digest.add(&copy);
        };
        // SAFETY: the caller's promise.
        unsafe { buffer.read(stream, self.long_double_bytes.unwrap_or(1), add) }?;
        Ok(digest.value())
    }
}
