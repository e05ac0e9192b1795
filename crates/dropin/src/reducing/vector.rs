//! A checked reduction as calls to the engine, one for each batch.

use std::ops::Range;
use std::ptr::null_mut;

use libmpi::Mpi;
use ringfold::{Call, Collective, Rank, Reduction};

use crate::communicators::Served;
use crate::counts::Counts;
use crate::element::Element;
use crate::failure::Result;
use crate::scratch::{self, Shelf};
use crate::staging::{Access, is_on_device, move_to_front};

/// The longest chunk that a reduce-scatter in place forms in scratch space.
const ASIDE_BYTES: usize = 8 << 20;

thread_local! {
    static BATCH: Shelf = const { Shelf::new(None) };
}

/// Checked arguments, in elements. The buffers are the same for a call in place.
pub struct Vector {
    pub collective: Collective,
    pub root: Rank,
    pub input: *mut u8,
    pub output: *mut u8,
    pub len: usize,
    /// The part of the result that this rank gets.
    pub own: Range<usize>,
    pub counts: Counts,
    pub per_item: usize,
    /// The packed bytes of an element.
    pub size: usize,
    /// How many elements the engine takes for one. It divides every count.
    pub together: usize,
}

impl Vector {
    /// Lets the vector be cut only where any record that fits each rank's count would end.
    pub fn keep_chunks_whole(&mut self, ranks: usize) {
        let listed = if self.counts.is_listed() { ranks } else { 1 };
        // SAFETY: the counts have been checked.
        let counts = (0..listed).map(|rank| unsafe { self.counts.of(rank) } as usize);
        // An op's length is an `int`, so vendors cut a longer vector too.
        self.together = Some(counts.fold(0, num_integer::gcd))
            .filter(|together| (1..=i32::MAX as usize).contains(together))
            .unwrap_or(1);
    }

    /// # Safety
    /// The buffers must hold dense elements of `reduction`.
    #[inline(always)]
    pub unsafe fn reduce_dense(
        &self,
        served: &mut Served,
        reduction: Reduction<'_>,
        batches: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if self.own.start > 0 && !self.own.is_empty() && self.input == self.output {
                return self.reduce_to_front(served, reduction, batches);
            }
            self.reduce_into(served, reduction, batches, self.output)
        }
    }

    /// MPI wants a chunk reduced in place at the front, over input that is needed until the end. So
    /// it is formed aside or, if that would be costly, where its own input lies.
    ///
    /// # Safety
    /// As for [`reduce_dense`](Self::reduce_dense), in place.
    #[inline(never)]
    unsafe fn reduce_to_front(
        &self,
        served: &mut Served,
        reduction: Reduction<'_>,
        batches: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let size = self.size;
        let (distance, len) = (self.own.start * size, self.own.len() * size);
        // SAFETY: the caller's promise. The buffer holds the whole vector, and `aside` the chunk.
        unsafe {
            if len > ASIDE_BYTES || is_on_device(self.output) {
                self.reduce_into(served, reduction, batches, self.output.add(distance))?;
                return move_to_front(self.output, distance, len);
            }
            scratch::with(&BATCH, len, |aside| {
                self.reduce_into(served, reduction, batches, aside.as_mut_ptr())?;
                self.output.copy_from_nonoverlapping(aside.as_ptr(), len);
                Ok(())
            })
        }
    }

    /// # Safety
    /// The input must hold dense elements of `reduction`, and `result` this rank's part of them.
    #[inline(always)]
    unsafe fn reduce_into(
        &self,
        served: &mut Served,
        reduction: Reduction<'_>,
        batches: impl Iterator<Item = Range<usize>>,
        result: *mut u8,
    ) -> Result<()> {
        let size = self.size;
        for batch in batches {
            let input = self.input.wrapping_add(batch.start * size);
            let output = result.wrapping_add(batch.start.saturating_sub(self.own.start) * size);
            // SAFETY: the caller's promise.
            unsafe { self.reduce(served, reduction, batch, input, output) }?;
        }
        Ok(())
    }

    /// In place, a result overwrites only elements that have been packed before.
    ///
    /// # Safety
    /// The buffers must hold `element`s, which once packed are those of `reduction`.
    pub unsafe fn reduce_packed(
        &self,
        mpi: &Mpi,
        served: &mut Served,
        element: Element,
        reduction: Reduction<'_>,
        mut batches: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let (size, comm) = (element.bounds.size, served.comm);
        let access = |buffer: *mut u8| Access::new(mpi, comm, element, buffer);
        let source = access(self.input)?;
        let target = (!self.own.is_empty()).then(|| access(self.output)).transpose()?;
        batches.try_for_each(|batch| {
            let own = overlap(&self.own, &batch);
            let bytes = (own.start - batch.start) * size..(own.end - batch.start) * size;
            // SAFETY: the caller's promise, and `packed` holds the batch.
            scratch::with(&BATCH, batch.len() * size, |packed| unsafe {
                source.pack(self.input.wrapping_offset(element.offset(batch.start)), packed)?;
                let start = packed.as_mut_ptr();
                self.reduce(served, reduction, batch, start, start.add(bytes.start))?;
                let Some(target) = target.as_ref().filter(|_| !own.is_empty()) else {
                    return Ok(());
                };
                let offset = element.offset(own.start - self.own.start);
                target.unpack(&packed[bytes], self.output.wrapping_offset(offset))
            })
        })
    }

    /// # Safety
    /// `input` must hold the batch, and `output` this rank's part of it, as for a [`Call`].
    #[inline(always)]
    unsafe fn reduce(
        &self,
        Served { engine, chunks, .. }: &mut Served,
        reduction: Reduction<'_>,
        batch: Range<usize>,
        input: *const u8,
        output: *mut u8,
    ) -> Result<()> {
        let call = Call { input, output, ..self.call(engine.size(), chunks, reduction, batch) };
        // SAFETY: the caller's promise.
        Ok(unsafe { engine.run_raw(&call) }?)
    }

    /// The engine's call for a batch, without buffers. Any list that it needs is put in `chunks`.
    #[inline(always)]
    pub fn call<'a>(
        &self,
        ranks: usize,
        chunks: &'a mut Vec<Range<usize>>,
        reduction: Reduction<'a>,
        batch: Range<usize>,
    ) -> Call<'a> {
        let Self { collective, root, counts, together, .. } = *self;
        let units = |len: usize| if together == 1 { len } else { len / together };
        let count =
            if collective.has_chunks() { overlap(&self.own, &batch).len() } else { batch.len() };
        let mut call = Call {
            reduction: Some(reduction),
            root,
            ..Call::new(collective, null_mut(), null_mut(), units(count))
        };
        if collective.has_chunks() && (counts.is_listed() || batch.len() < self.len) {
            let mut end = 0;
            chunks.clear();
            chunks.extend((0..ranks).map(|rank| {
                let start = end;
                // SAFETY: the counts have been checked.
                end += unsafe { counts.of(rank) } as usize * self.per_item;
                let part = overlap(&(start..end), &batch);
                units(part.start - batch.start)..units(part.end - batch.start)
            }));
            call.chunks = chunks;
        }
        call
    }
}

/// The part of `range` in `batch`. Even if it is empty, it lies within the batch.
#[inline]
fn overlap(range: &Range<usize>, batch: &Range<usize>) -> Range<usize> {
    let clamp = |index: usize| index.max(batch.start).min(batch.end);
    clamp(range.start)..clamp(range.end)
}
