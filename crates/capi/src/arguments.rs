//! From the arguments of any collective in C to the engine's [`Call`].

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::null;
use std::slice;

use ringfold::Collective::{self, *};
use ringfold::{Call, Communicator, Edge, Error, Reduction};
use smallvec::SmallVec;

use crate::codes::{OPS, TYPES, ringfold_op, ringfold_type};
use crate::op::CustomOp;
use crate::pointer::{IN_PLACE, MISSING, NOT_IN_PLACE, array, natural};
use crate::status::{Failure, Result};

const OVERLAPS: &str = "overlaps `recv`; separate them, or use RINGFOLD_IN_PLACE";

/// Each rank's chunk. Among more ranks than it holds in place, an allocation is lost in the messages.
type Chunks = SmallVec<[Range<usize>; 16]>;

/// Room for the lists of a call, of which most calls need none.
type Lists = (Option<Chunks>, Option<[Edges; 2]>);
type Edges = SmallVec<[Edge; 16]>;

/// What an export was given, unchecked.
pub(crate) struct Arguments {
    collective: Collective,
    send: *const u8,
    recv: *const u8,
    count: usize,
    element: ringfold_type,
    op: Option<ringfold_op>,
    root: c_int,
    /// The counts and offsets of an uneven form.
    lists: Option<(*const usize, *const usize)>,
    /// Those of `send`, in an uneven all-to-all.
    sent: (*const usize, *const usize),
}

impl Arguments {
    #[inline]
    pub fn new(
        collective: Collective,
        send: *const c_void,
        recv: *mut c_void,
        count: usize,
        element: ringfold_type,
    ) -> Self {
        let (send, recv) = (send.cast(), recv.cast());
        Self {
            collective,
            send,
            recv,
            count,
            element,
            op: None,
            root: 0,
            lists: None,
            sent: (null(), null()),
        }
    }

    #[inline]
    pub fn op(self, op: ringfold_op) -> Self {
        Self { op: Some(op), ..self }
    }

    pub fn root(self, root: c_int) -> Self {
        Self { root, ..self }
    }

    pub fn chunks(self, counts: *const usize, offsets: *const usize) -> Self {
        Self { lists: Some((counts, offsets)), ..self }
    }

    pub fn sent(self, counts: *const usize, offsets: *const usize) -> Self {
        Self { sent: (counts, offsets), ..self }
    }

    /// Its op, if that is the caller's own.
    #[inline(always)]
    pub fn custom_op(&self) -> Result<Option<CustomOp>> {
        self.op.map_or(Ok(None), |op| CustomOp::find(op, self.element))
    }

    /// Lists must be null or have an entry for each rank, where this rank uses them.
    #[inline(always)]
    pub unsafe fn call<'a>(
        &self,
        comm: &Communicator,
        custom_op: Option<&'a CustomOp>,
        (space, edges): &'a mut Lists,
    ) -> Result<Call<'a>> {
        let (collective, rank, size) = (self.collective, comm.rank(), comm.size());
        let (element, root) = (|| TYPES.value(self.element), natural(self.root, "root")?);
        if collective.has_root() && root >= size {
            return Err(Error::Root { root, size }.into());
        }
        if matches!(collective, AllToAll | AllToAllUneven) {
            // SAFETY: the caller's promise.
            return unsafe { self.exchange(size, element()?.bytes(), edges) };
        }
        let reduction = match (custom_op, self.op) {
            (Some(op), _) => Some(Reduction::custom(op)),
            (_, Some(op)) => {
                Some(OPS.value(op).and_then(|op| Ok(Reduction::builtin(element()?, op)?))?)
            }
            _ => None,
        };
        let has_whole = match collective {
            ExclusiveScan => rank > 0,
            Broadcast => true,
            _ => !collective.has_root() || rank == root,
        };
        // The engine counts elements if it reduces them, and otherwise bytes.
        let (unit, scale) = match reduction {
            Some(reduction) => (reduction.element_bytes(), 1),
            None => (1, element()?.bytes()),
        };

        let (mut count, mut chunks) = (self.count, &[][..]);
        if let Some((counts, offsets)) = self.lists.filter(|_| has_whole) {
            // SAFETY: the caller's promise.
            let (counts, offsets) =
                unsafe { (array(counts, size, "counts")?, array(offsets, size, "offsets").ok()) };
            chunks = space.insert(lay_out(counts, offsets, unit * scale, scale)?);
            if !collective.is_uneven() || self.send == IN_PLACE || self.recv == IN_PLACE {
                count = counts[rank];
            } else if count != counts[rank] {
                let problem =
                    format!("`count` is {count}, but `counts[{rank}]` is {}", counts[rank]);
                return Err(Failure::argument(problem + "; make them equal"));
            }
        }
        let (place, parts) = if collective.has_chunks() { (rank, size) } else { (0, 1) };
        fits(count.saturating_mul(if self.lists.is_none() { parts } else { 1 }), unit * scale)?;
        let count = count * scale;

        let everything = 0..parts * count;
        let (own, all) = match chunks.get(rank) {
            Some(own) => (own.clone(), chunks),
            None if has_whole => (place * count..(place + 1) * count, slice::from_ref(&everything)),
            None => (0..count, &[][..]),
        };
        let (input, output) = self.buffers(own, all, unit)?;
        Ok(Call { reduction, root, chunks, ..Call::new(collective, input, output, count) })
    }

    /// As [`call`](Self::call), for an all-to-all of elements of some `bytes`.
    #[inline(always)]
    unsafe fn exchange<'a>(
        &self,
        size: usize,
        bytes: usize,
        space: &'a mut Option<[Edges; 2]>,
    ) -> Result<Call<'a>> {
        let Self { collective, recv, count, .. } = *self;
        let send = if self.send == IN_PLACE { recv } else { self.send };
        fits(count.saturating_mul(size), bytes)?;
        let mut call = Call::new(collective, send, recv.cast_mut(), count * bytes);
        if let Some(received) = self.lists {
            // SAFETY: the caller's promise.
            let list = |(counts, offsets), name| unsafe {
                let (counts, offsets) =
                    (array(counts, size, name)?, array(offsets, size, "offsets").ok());
                let chunks = lay_out(counts, offsets, bytes, bytes)?.into_iter().enumerate();
                Result::Ok(chunks.map(|(peer, chunk)| Edge { peer, chunk }).collect())
            };
            let sent = if self.send == IN_PLACE {
                list(received, "counts")
            } else {
                list(self.sent, "send_counts")
            };
            call.edges =
                space.insert([sent?, list(received, "counts")?]).each_ref().map(|it| &it[..]);
        }

        let everything = [Edge { peer: 0, chunk: 0..size * call.count }];
        let [read, written] =
            [(send, call.edges[0]), (recv, call.edges[1])].map(|(start, edges)| {
                let filled = edges.iter().chain(&everything).filter(|edge| !edge.chunk.is_empty());
                filled.map(move |Edge { chunk, .. }| {
                    start.wrapping_add(chunk.start)..start.wrapping_add(chunk.end)
                })
            });
        let overlaps =
            |from: Range<_>| written.clone().any(|to| from.start < to.end && to.start < from.end);
        let (name, problem) = match () {
            _ if recv == IN_PLACE => ("recv", NOT_IN_PLACE),
            _ if recv.is_null() && written.clone().next().is_some() => ("recv", MISSING),
            _ if send.is_null() && read.clone().next().is_some() => ("send", MISSING),
            _ if send == recv && call.edges[0] == call.edges[1] => return Ok(call),
            _ if hull(read.clone()).is_some_and(overlaps) && read.clone().any(overlaps) => {
                ("send", OVERLAPS)
            }
            _ => return Ok(call),
        };
        Err(refusal(collective, name, problem))
    }

    /// The input and output. One, the *whole*, has `all` the chunks, which are none on a rank that
    /// does not use it. The other has this rank's `own`. Without chunks, the output is the whole.
    #[inline(always)]
    fn buffers(
        &self,
        own: Range<usize>,
        all: &[Range<usize>],
        unit: usize,
    ) -> Result<(*const u8, *mut u8)> {
        let scatters = matches!(self.collective, ReduceScatter | Scatter | ScatterUneven);
        let (send, recv) = ((self.send, "send"), (self.recv, "recv"));
        let ((whole, whole_name), (mut part, mut part_name)) = match self.collective {
            Broadcast => ((self.recv, "buffer"), (self.send, "buffer")),
            _ if scatters => (send, recv),
            _ => (recv, send),
        };
        let refuse = |name, problem| Err(refusal(self.collective, name, problem));
        let at = |start: *const u8, index: usize| start.wrapping_add(index * unit);

        if whole == IN_PLACE && (!all.is_empty() || part == IN_PLACE) {
            return refuse(whole_name, NOT_IN_PLACE);
        }
        if part == IN_PLACE {
            if all.is_empty() && self.collective.has_chunks() {
                return refuse(part_name, "can be RINGFOLD_IN_PLACE only on the root");
            }
            (part, part_name) = (at(whole, own.start), whole_name);
        }
        let mut filled = all.iter().filter(|chunk| !chunk.is_empty());
        if whole.is_null() && filled.clone().next().is_some() {
            return refuse(whole_name, MISSING);
        }
        if part.is_null() && !own.is_empty() {
            return refuse(part_name, MISSING);
        }
        let overlaps = |chunk: &Range<usize>| {
            part < at(whole, chunk.end) && at(whole, chunk.start) < at(part, own.len())
        };
        if !own.is_empty() && part != at(whole, own.start) && filled.any(overlaps) {
            return refuse("send", OVERLAPS);
        }
        Ok(if scatters { (whole, part.cast_mut()) } else { (part, whole.cast_mut()) })
    }
}

#[cold]
fn refusal(collective: Collective, name: &str, problem: &str) -> Failure {
    Failure::argument(format!("`{name}` of this {collective} {problem}"))
}

/// The least range that holds all of these.
fn hull<T: Ord>(ranges: impl Iterator<Item = Range<T>>) -> Option<Range<T>> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// Each rank's chunk, in elements times `scale`.
fn lay_out(
    counts: &[usize],
    offsets: Option<&[usize]>,
    element_bytes: usize,
    scale: usize,
) -> Result<Chunks> {
    let mut end = 0_usize;
    let chunk = |(rank, &count)| {
        // The offset of an empty chunk may be junk.
        let start = offsets.map_or(end, |offsets| if count > 0 { offsets[rank] } else { 0 });
        end = start.saturating_add(count);
        fits(end, element_bytes).map(|()| start * scale..end * scale)
    };
    counts.iter().enumerate().map(chunk).collect()
}

#[inline]
pub(crate) fn fits(count: usize, element_bytes: usize) -> Result {
    if count.saturating_mul(element_bytes) > isize::MAX as usize {
        return Err(Error::TooLong { count, element_bytes }.into());
    }
    Ok(())
}
