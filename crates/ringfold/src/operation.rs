//! A collective on borrowed buffers, and the checks that make it a safe [`Call`].

use std::ops::Range;

use bytemuck::Pod;
use ring_core::{Collective, Element, Op, Rank, Reduction, Type};

use crate::buffer::Span;
use crate::{Call, Error, Input, Output, Result, Stream};

/// A collective and its buffers, to [run](crate::Communicator::run) or
/// [start](crate::Communicator::start).
///
/// Each constructor is also a method of [`Communicator`](crate::Communicator), and described there.
/// A buffer that a rank does not use may be empty.
#[must_use = "an operation does nothing until a communicator runs it"]
pub struct Operation<'a> {
    collective: Collective,
    input: Option<Span>,
    output: Span,
    /// The size of the slices' elements, in which the caller counts.
    unit: usize,
    reducer: Option<(Reducer<'a>, Type)>,
    shares: Shares<'a>,
    root: Rank,
}

/// What combines elements: an [`Op`] on the slices' type, or a [`Reduction`] on their bytes.
#[derive(Clone, Copy)]
pub enum Reducer<'a> {
    /// On the slices' own type.
    Op(Op),
    /// On elements of its own size, which every length must be a multiple of.
    Reduction(Reduction<'a>),
}

/// Which elements of the whole vector are each rank's chunk.
#[derive(Clone, Copy, Debug)]
pub enum Shares<'a> {
    /// Equally many, in rank order.
    Even,
    /// These many, in rank order. For a gather or a scatter, only the root's list is read.
    Counts(&'a [usize]),
    /// These, in any order and with any gaps. Not for a reduce-scatter.
    Ranges(&'a [Range<usize>]),
}

#[expect(missing_docs, reason = "each is described as a method of Communicator")]
impl<'a> Operation<'a> {
    #[inline]
    pub fn all_reduce<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::AllReduce, input.into(), output.into(), op.into())
    }

    pub fn reduce<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
        root: Rank,
    ) -> Self {
        Self { root, ..Self::reducing(Collective::Reduce, input.into(), output.into(), op.into()) }
    }

    pub fn reduce_scatter<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self {
            shares: shares.into(),
            ..Self::reducing(Collective::ReduceScatter, input.into(), output.into(), op.into())
        }
    }

    pub fn scan<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::Scan, input.into(), output.into(), op.into())
    }

    pub fn exclusive_scan<T: Element>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        op: impl Into<Reducer<'a>>,
    ) -> Self {
        Self::reducing(Collective::ExclusiveScan, input.into(), output.into(), op.into())
    }

    pub fn broadcast<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        root: Rank,
    ) -> Self {
        Self { root, ..Self::moving(Collective::Broadcast, input.into(), output.into()) }
    }

    pub fn all_gather<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
    ) -> Self {
        Self {
            shares: shares.into(),
            ..Self::moving(Collective::AllGather, input.into(), output.into())
        }
    }

    pub fn gather<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Self {
        let shares = shares.into();
        let collective = if matches!(shares, Shares::Even) {
            Collective::Gather
        } else {
            Collective::GatherUneven
        };
        Self { shares, root, ..Self::moving(collective, input.into(), output.into()) }
    }

    pub fn scatter<T: Pod>(
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
        shares: impl Into<Shares<'a>>,
        root: Rank,
    ) -> Self {
        let shares = shares.into();
        let collective = if matches!(shares, Shares::Even) {
            Collective::Scatter
        } else {
            Collective::ScatterUneven
        };
        Self { shares, root, ..Self::moving(collective, input.into(), output.into()) }
    }

    pub fn barrier() -> Self {
        Self::moving::<u8>(
            Collective::Barrier,
            crate::InPlace.into(),
            (&mut [] as &mut [u8]).into(),
        )
    }
}

impl<'a> Operation<'a> {
    /// The call that it is on one of `size` ranks, with its chunks kept in `chunks`. That call
    /// touches nothing outside the buffers.
    #[inline]
    pub(crate) fn resolve<'b>(
        &self,
        rank: Rank,
        size: usize,
        chunks: &'b mut Vec<Range<usize>>,
    ) -> Result<Call<'b>>
    where
        'a: 'b,
    {
        let Self { collective, output, root, .. } = *self;
        let reduction = self.reducer.map(|(reducer, element)| reducer.on(element)).transpose()?;
        let input = self.input.unwrap_or(output);
        let mut call =
            Call { reduction, root, ..Call::new(collective, input.start, output.start, 0) };
        let has_all = !collective.has_root() || rank == root;

        let gathers = matches!(
            collective,
            Collective::AllGather | Collective::Gather | Collective::GatherUneven
        );
        let own_bytes = match collective {
            Collective::Broadcast if !has_all => output.bytes,
            _ if !has_all => {
                if gathers || collective == Collective::Reduce {
                    input.bytes
                } else {
                    output.bytes
                }
            }
            _ if !collective.has_chunks() => {
                self.equal("output", output.bytes, "the input has", input.bytes)?
            }
            _ => {
                let named = [("output", output), ("input", input)];
                let [whole, own] = if gathers { named } else { [named[1], named[0]] };
                let chunk = self.cut(whole, (rank, size), &call, chunks)?;
                let within = output.start.wrapping_add(chunk.start);
                match self.input {
                    Some(_) => {
                        _ = self.equal(own.0, own.1.bytes, "this rank's count is", chunk.len())?
                    }
                    None if gathers => call.input = within,
                    None => call.output = within,
                }
                call.chunks = chunks;
                chunk.len()
            }
        };
        Ok(Call { count: elements(own_bytes, &call)?, ..call })
    }

    /// The stream that its buffers name, if they name one.
    #[inline]
    pub(crate) fn stream(&self) -> Result<Option<Stream>> {
        match (self.input.and_then(|input| input.stream), self.output.stream) {
            (Some(a), Some(b)) if a != b => Err(Error::Arguments {
                collective: self.collective,
                problem: "needs one stream for both its buffers",
            }),
            (a, b) => Ok(a.or(b)),
        }
    }

    /// Lists every rank's chunk of `whole`, unless they are even, and returns the bytes of this rank's.
    fn cut(
        &self,
        (name, whole): (&'static str, Span),
        (rank, size): (Rank, usize),
        call: &Call<'_>,
        chunks: &mut Vec<Range<usize>>,
    ) -> Result<Range<usize>> {
        let len = whole.bytes.checked_div(self.unit).unwrap_or(0);
        chunks.clear();
        match self.shares {
            _ if self.unit == 0 => {
                return Err(Error::PartialElement { bytes: 0, element_bytes: 0 });
            }
            Shares::Even => {
                Error::unless_equal(
                    name,
                    len,
                    "an even share for each rank would make",
                    len - len % size,
                )?;
                return Ok(whole.bytes / size * rank..whole.bytes / size * (rank + 1));
            }
            Shares::Counts(counts) => {
                let mut end = 0_usize;
                chunks.extend(counts.iter().map(|&count| {
                    end..{
                        end = end.saturating_add(count);
                        end
                    }
                }));
                Error::unless_equal(
                    "list of counts",
                    counts.len(),
                    "the number of ranks is",
                    size,
                )?;
                Error::unless_equal(name, len, "the counts add up to", end)?;
            }
            Shares::Ranges(ranges) => {
                Error::unless_equal(
                    "list of ranges",
                    ranges.len(),
                    "the number of ranks is",
                    size,
                )?;
                let end =
                    ranges.iter().map(|range| range.start.max(range.end)).fold(len, usize::max);
                Error::unless_equal(name, len, "the ranges reach", end)?;
                if self.collective != Collective::ScatterUneven && overlap(ranges, chunks) {
                    return Err(Error::Arguments {
                        collective: self.collective,
                        problem: "needs ranges that do not overlap",
                    });
                }
                ranges.clone_into(chunks);
            }
        }
        let own = chunks[rank].start * self.unit..chunks[rank].end * self.unit;
        for chunk in chunks {
            *chunk =
                elements(chunk.start * self.unit, call)?..elements(chunk.end * self.unit, call)?;
        }
        Ok(own)
    }

    /// Refuses unequal numbers of bytes, naming them in the caller's elements.
    #[inline]
    fn equal(
        &self,
        buffer: &'static str,
        bytes: usize,
        because: &'static str,
        needed: usize,
    ) -> Result<usize> {
        match bytes == needed {
            true => Ok(bytes),
            false => Err(Error::Length {
                buffer,
                len: bytes / self.unit,
                because,
                needed: needed / self.unit,
            }),
        }
    }

    #[inline]
    fn moving<T>(collective: Collective, input: Input<'a, T>, output: Output<'a, T>) -> Self {
        Self {
            collective,
            input: input.0,
            output: output.0,
            unit: size_of::<T>(),
            reducer: None,
            shares: Shares::Even,
            root: 0,
        }
    }

    #[inline]
    fn reducing<T: Element>(
        collective: Collective,
        input: Input<'a, T>,
        output: Output<'a, T>,
        reducer: Reducer<'a>,
    ) -> Self {
        Self { reducer: Some((reducer, T::TYPE)), ..Self::moving(collective, input, output) }
    }
}

impl<'a> Reducer<'a> {
    #[inline]
    fn on(self, element: Type) -> Result<Reduction<'a>> {
        match self {
            Self::Op(op) => Ok(Reduction::builtin(element, op)?),
            Self::Reduction(reduction) => Ok(reduction),
        }
    }
}

impl From<Op> for Reducer<'_> {
    #[inline]
    fn from(op: Op) -> Self {
        Self::Op(op)
    }
}

impl<'a> From<Reduction<'a>> for Reducer<'a> {
    fn from(reduction: Reduction<'a>) -> Self {
        Self::Reduction(reduction)
    }
}

impl<'a, S: AsRef<[usize]> + ?Sized> From<&'a S> for Shares<'a> {
    fn from(counts: &'a S) -> Self {
        Self::Counts(counts.as_ref())
    }
}

/// So many bytes, in the units of a call.
#[inline]
fn elements(bytes: usize, call: &Call<'_>) -> Result<usize> {
    let element_bytes = call.element_bytes();
    match bytes.checked_rem(element_bytes) {
        Some(0) => Ok(bytes / element_bytes),
        _ => Err(Error::PartialElement { bytes, element_bytes }),
    }
}

/// Whether any two ranges share an element. They are sorted in `scratch`, which comes empty.
fn overlap(ranges: &[Range<usize>], scratch: &mut Vec<Range<usize>>) -> bool {
    scratch.extend(ranges.iter().filter(|range| !range.is_empty()).cloned());
    scratch.sort_unstable_by_key(|range| range.start);
    !scratch.is_sorted_by(|a, b| a.end <= b.start)
}
