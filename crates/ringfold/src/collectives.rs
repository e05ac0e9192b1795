//! The collectives: each checks its arguments and describes a [`Call`].

use std::cell::Cell;
use std::ops::Range;

use bytemuck::Pod;
use ring_core::{Collective, Element, Op, Reduction};

use crate::call::Call;
use crate::{Communicator, Error, Result};

impl Communicator {
    /// Reduces every rank's `input`, element by element, into every rank's `output`.
    pub fn all_reduce<T: Element>(&mut self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        equal("output", output.len(), "the input has", input.len())?;
        let (from, to) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
        // SAFETY: both slices hold that many elements, and are borrowed for the call.
        unsafe { self.all_reduce_raw(from, to, input.len(), Reduction::builtin(T::TYPE, op)?) }
    }

    /// As [`all_reduce`](Self::all_reduce), with the result replacing the input.
    pub fn all_reduce_in_place<T: Element>(&mut self, data: &mut [T], op: Op) -> Result<()> {
        let start = data.as_mut_ptr().cast();
        // SAFETY: the slice holds that many elements, and is borrowed for the call.
        unsafe { self.all_reduce_raw(start, start, data.len(), Reduction::builtin(T::TYPE, op)?) }
    }

    /// As [`all_reduce`](Self::all_reduce), for a type chosen at run time or a custom op. Without an
    /// `input`, it works in place.
    pub fn all_reduce_bytes(
        &mut self,
        input: Option<&[u8]>,
        output: &mut [u8],
        reduction: Reduction<'_>,
    ) -> Result<()> {
        let (bytes, element_bytes) = (output.len(), reduction.element_bytes());
        equal("output", bytes, "the input has", input.map_or(bytes, <[u8]>::len))?;
        if bytes.checked_rem(element_bytes) != Some(0) {
            return Err(Error::PartialElement { bytes, element_bytes });
        }
        let to = output.as_mut_ptr();
        let from = input.map_or(to.cast_const(), <[u8]>::as_ptr);
        // SAFETY: both slices hold that many elements, and are borrowed for the call.
        unsafe { self.all_reduce_raw(from, to, bytes / element_bytes, reduction) }
    }

    /// As [`all_reduce`](Self::all_reduce), on `count` elements at any alignment, in host or GPU memory.
    ///
    /// # Safety
    ///
    /// Both pointers must be valid for that many elements, and either equal or disjoint.
    #[inline]
    pub unsafe fn all_reduce_raw(
        &mut self,
        input: *const u8,
        output: *mut u8,
        count: usize,
        reduction: Reduction<'_>,
    ) -> Result<()> {
        let element_bytes = reduction.element_bytes();
        if count.checked_mul(element_bytes).is_none_or(|bytes| bytes > isize::MAX as usize) {
            return Err(Error::TooLong { count, element_bytes });
        }
        let (collective, reduction) = (Collective::AllReduce, Some(reduction));
        let call = Call { collective, reduction, element_bytes, count, chunks: &[], input, output };
        self.run(&call)
    }

    /// Gives each rank its own part of the all-reduce of `input`: rank r gets `counts[r]` elements,
    /// after those of lower ranks. The bits are the all-reduce's, under every rule.
    pub fn reduce_scatter<T: Element>(
        &mut self,
        input: &[T],
        output: &mut [T],
        counts: &[usize],
        op: Op,
    ) -> Result<()> {
        let reduction = Reduction::builtin(T::TYPE, op)?;
        self.check_counts(counts, ("input", input.len()), ("output", output.len()))?;
        // SAFETY: the slices have the lengths that the counts call for, and are borrowed.
        unsafe {
            self.reduce_scatter_raw(
                input.as_ptr().cast(),
                output.as_mut_ptr().cast(),
                counts,
                reduction,
            )
        }
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), in host or GPU memory.
    ///
    /// # Safety
    ///
    /// The pointers must be valid for what the counts imply, and disjoint.
    pub unsafe fn reduce_scatter_raw(
        &mut self,
        input: *const u8,
        output: *mut u8,
        counts: &[usize],
        reduction: Reduction<'_>,
    ) -> Result<()> {
        let (collective, element_bytes) = (Collective::ReduceScatter, reduction.element_bytes());
        let call = Call {
            collective,
            reduction: Some(reduction),
            element_bytes,
            count: 0,
            chunks: &[],
            input,
            output,
        };
        self.run_with_counts(call, counts)
    }

    /// Puts every rank's `input` into every rank's `output`, in rank order. Rank r gives `counts[r]`
    /// elements.
    pub fn all_gather<T: Pod>(
        &mut self,
        input: &[T],
        output: &mut [T],
        counts: &[usize],
    ) -> Result<()> {
        self.check_counts(counts, ("output", output.len()), ("input", input.len()))?;
        if size_of::<T>() == 0 {
            return Ok(());
        }
        // SAFETY: the slices have the lengths that the counts call for, and are borrowed.
        unsafe {
            self.all_gather_raw(
                input.as_ptr().cast(),
                output.as_mut_ptr().cast(),
                counts,
                size_of::<T>(),
            )
        }
    }

    /// As [`all_gather`](Self::all_gather), in host or GPU memory.
    ///
    /// # Safety
    ///
    /// The pointers must be valid for what the counts imply, and disjoint.
    pub unsafe fn all_gather_raw(
        &mut self,
        input: *const u8,
        output: *mut u8,
        counts: &[usize],
        element_bytes: usize,
    ) -> Result<()> {
        let collective = Collective::AllGather;
        let call = Call {
            collective,
            reduction: None,
            element_bytes,
            count: 0,
            chunks: &[],
            input,
            output,
        };
        self.run_with_counts(call, counts)
    }

    fn run_with_counts(&mut self, call: Call<'_>, counts: &[usize]) -> Result<()> {
        thread_local! {
            static CHUNKS: Cell<Vec<Range<usize>>> = const { Cell::new(Vec::new()) };
        }
        equal("list of counts", counts.len(), "the number of ranks is", self.size())?;
        let (mut chunks, mut count) = (CHUNKS.try_with(Cell::take).unwrap_or_default(), 0);
        chunks.clear();
        for len in counts {
            chunks.push(count..count + len);
            count += len;
        }
        let outcome = self.run(&Call { count, chunks: &chunks, ..call });
        CHUNKS.try_with(|kept| kept.set(chunks)).ok();
        outcome
    }

    /// Checks the named lengths of the buffers for all ranks' elements and for this rank's own.
    fn check_counts(
        &self,
        counts: &[usize],
        whole: (&'static str, usize),
        own: (&'static str, usize),
    ) -> Result<()> {
        equal("list of counts", counts.len(), "the number of ranks is", self.size())?;
        let total = counts.iter().fold(0_usize, |total, &count| total.saturating_add(count));
        equal(whole.0, whole.1, "the counts add up to", total)?;
        equal(own.0, own.1, "this rank's count is", counts[self.rank()])
    }
}

fn equal(buffer: &'static str, len: usize, because: &'static str, needed: usize) -> Result<()> {
    if len == needed { Ok(()) } else { Err(Error::Length { buffer, len, because, needed }) }
}
