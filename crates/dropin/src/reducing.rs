//! The collectives that reduce: all-reduce, reduce, reduce-scatter and the scans.
//!
//! Each takes a vector from every rank, and gives a rank all, a part or none of a result.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::null_mut;

use libmpi::{Datatype, Mpi, Op};
use ringfold::{Arithmetic, Call, Collective, Rank, Reduction};

use crate::call::Arguments;
use crate::communicators::Served;
use crate::counts::Counts;
use crate::element::{Element, Layout};
use crate::failure::{Failure, Result};
use crate::footprint::{Footprint, Member};
use crate::given::Given;
use crate::hazard::Exposure;
use crate::local_op::LocalOp;
use crate::recipe::{Method, Recipe};
use crate::scratch::{self, Shelf};
use crate::staging::{Access, is_on_device, move_to_front};

/// The packed bytes in one batch, unless a single element has more.
const BATCH_BYTES: usize = 1 << 20;
/// The longest chunk that a reduce-scatter in place forms in scratch space.
const ASIDE_BYTES: usize = 8 << 20;

thread_local! {
    static BATCH: Shelf = const { Shelf::new(None) };
}

pub struct Reducing {
    pub collective: Collective,
    pub input: *mut u8,
    pub output: *mut u8,
    /// The length of the vector or, in a reduce-scatter, of each rank's chunk.
    pub counts: Counts,
    pub datatype: Given<Datatype>,
    pub op: Given<Op>,
    /// 0 where there is none.
    pub root: c_int,
}

/// Checked arguments, in elements. The buffers are the same for a call in place.
struct Vector {
    collective: Collective,
    root: Rank,
    input: *mut u8,
    output: *mut u8,
    len: usize,
    /// The part of the result that this rank gets.
    own: Range<usize>,
    counts: Counts,
    per_item: usize,
}

impl Arguments for Reducing {
    #[inline(always)]
    unsafe fn run(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(kernel) = Recipe::shortcut(self.datatype, self.op) else {
                return self.run_by_recipe(mpi, served);
            };
            let vector = self.check(mpi, served, 1, kernel.element_bytes(), true)?;
            vector.reduce_dense(served, kernel, std::iter::once(0..vector.len))
        }
    }

    fn exposure(&self, mpi: &Mpi) -> Exposure {
        let reduced = (self.root != mpi.abi().proc_null()).then_some(self.datatype);
        Exposure { buffers: [self.input, self.output], reduced }
    }

    unsafe fn footprint(&self, member: &Member) -> Result<Footprint> {
        let Self { collective, output, counts, datatype, op, .. } = *self;
        let (rank, root) = (member.rank, member.root(self.root)?);
        let chunks = if collective.has_chunks() { member.ranks } else { 1 };
        // SAFETY: the caller's promise.
        let (count, len) = unsafe { (member.count(counts, rank)?, counts.total(chunks, 1)?) };
        let is_bystander = collective == Collective::Reduce && rank != root;
        let gets_none = is_bystander || (collective == Collective::ExclusiveScan && rank == 0);
        let in_place = self.input.cast_const() == member.mpi.abi().in_place() && !is_bystander;
        let front = |buffer, len| member.region(buffer, datatype, vec![(0, len)]);
        Ok(Footprint {
            input: front(if in_place { output } else { self.input }, len)?,
            output: front(output, if gets_none { 0 } else { count })?,
            count,
            datatype: Some(datatype),
            op: Some(op),
            root: collective.has_root().then_some(root),
        })
    }
}

impl Reducing {
    /// # Safety
    /// As for the MPI function.
    #[inline(never)]
    unsafe fn run_by_recipe(&self, mpi: &Mpi, served: &mut Served) -> Result<()> {
        let Recipe { element, per_item, method } =
            Recipe::find(mpi, self.datatype, self.op, served.comm)?;
        // Null is also `MPI_BOTTOM`, which a type of absolute addresses starts from.
        let (size, needs_address) = (element.bounds.size, element.bounds.true_lower == 0);
        // SAFETY: the caller's promise.
        let vector = unsafe { self.check(mpi, served, per_item, size, needs_address) }?;
        let local;
        let reduction = match method {
            Method::Kernel(kernel) => kernel,
            // A type without data is one on every rank, so none waits for this one.
            Method::Local(_) if size == 0 => return Ok(()),
            Method::Local(arithmetic) => {
                let op = self.op.resolve(mpi);
                local = LocalOp { mpi, comm: served.comm, element, op, arithmetic };
                Reduction::custom(&local)
            }
        };
        // The bits of a floating-point sum may depend on its count, so it is never cut up. Its
        // type is predefined, and so dense on every rank. With other types, ranks may lay the same
        // data out differently, so those whose data is dense cut it up too.
        let whole = match method {
            Method::Kernel(_) => element.layout == Layout::Dense,
            Method::Local(arithmetic) => arithmetic == Arithmetic::FloatSum,
        };
        let (len, at_once) =
            (vector.len, if whole { usize::MAX } else { (BATCH_BYTES / size).max(1) });
        if len > at_once {
            let Served { engine, chunks, .. } = served;
            engine.announce(&vector.call(engine.size(), chunks, reduction, 0..len))?;
        }
        let batches =
            (0..len.max(1)).step_by(at_once).map(|first| first..first + at_once.min(len - first));
        // SAFETY: the caller's promise; each batch lies within the vector.
        unsafe {
            if element.layout != Layout::Dense && len > 0 {
                return vector.reduce_packed(mpi, served, element, reduction, batches);
            }
            vector.reduce_dense(served, reduction, batches)
        }
    }

    /// # Safety
    /// As for the MPI function.
    #[inline(always)]
    unsafe fn check(
        &self,
        mpi: &Mpi,
        served: &Served,
        per_item: usize,
        size: usize,
        needs_address: bool,
    ) -> Result<Vector> {
        let Self { collective, output, counts, .. } = *self;
        let (rank, root) = (served.engine.rank(), served.root(self.root)?);
        // SAFETY: the caller's promise.
        let first =
            |ranks| unsafe { counts.total(ranks, per_item * size) }.map(|items| items * per_item);
        let len = first(if collective.has_chunks() { served.engine.size() } else { 1 })?;
        let own = match collective {
            Collective::ReduceScatter => first(rank)?..first(rank + 1)?,
            Collective::Reduce if rank != root => 0..0,
            Collective::ExclusiveScan if rank == 0 => 0..0,
            _ => 0..len,
        };

        let in_place = mpi.abi().in_place().cast_mut();
        let may_be_in_place = collective != Collective::Reduce || rank == root;
        let input = if self.input == in_place && may_be_in_place { output } else { self.input };
        for (name, buffer, len) in [("receive", output, own.len()), ("send", input, len)] {
            match () {
                _ if len == 0 || size == 0 => {}
                _ if buffer == in_place => return Err(Failure::InPlace(name)),
                _ if buffer.is_null() && needs_address => return Err(Failure::NullBuffer(name)),
                _ => {}
            }
        }
        Ok(Vector { collective, root, input, output, len, own, counts, per_item })
    }
}

impl Vector {
    /// # Safety
    /// The buffers must hold dense elements of `reduction`.
    #[inline(always)]
    unsafe fn reduce_dense(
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
        let size = reduction.element_bytes();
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
        let size = reduction.element_bytes();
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
    unsafe fn reduce_packed(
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
    fn call<'a>(
        &self,
        ranks: usize,
        chunks: &'a mut Vec<Range<usize>>,
        reduction: Reduction<'a>,
        batch: Range<usize>,
    ) -> Call<'a> {
        let Self { collective, root, counts, .. } = *self;
        let count =
            if collective.has_chunks() { overlap(&self.own, &batch).len() } else { batch.len() };
        let mut call = Call {
            reduction: Some(reduction),
            root,
            ..Call::new(collective, null_mut(), null_mut(), count)
        };
        if collective.has_chunks() && (counts.is_listed() || batch.len() < self.len) {
            let mut end = 0;
            chunks.clear();
            chunks.extend((0..ranks).map(|rank| {
                let start = end;
                // SAFETY: the counts have been checked.
                end += unsafe { counts.of(rank) } as usize * self.per_item;
                let part = overlap(&(start..end), &batch);
                part.start - batch.start..part.end - batch.start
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
