//! Puts calls in the program's streams.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use device::ordered::{self, Lane, Station, Streams};
use device::{Buffer, Location, Stream};
use ring_core::{Accumulator, LocalSum, Patch, Purpose, Rule};

use super::dense;
use super::proxy::{Gates, HostCall};
use crate::call::{Addresses, Args, Keepsake};
use crate::engine::compile::Compiled;
use crate::engine::group::Group;
use crate::error::{Error, Result};
use crate::lock;

/// The movement of an array, as a stream-ordered call makes it.
pub(crate) struct Packed {
    /// The patches from the input to pinned memory, from the input to the output, and from pinned memory to the output.
    pub patches: [Vec<Patch>; 3],
    /// The call between the first and the last.
    pub compiled: Arc<Compiled>,
}

/// What the host does at a gate, and the lengths of its input and its output.
struct Gated {
    compiled: Arc<Compiled>,
    bytes: [usize; 2],
    total: Option<(Purpose, usize)>,
}

type Stop = Arc<(Mutex<Station>, Arc<Gates>)>;

/// Those of the process, each with the lane that it served last.
static STATIONS: Mutex<Vec<(Lane, Stop)>> = Mutex::new(Vec::new());

const NO_BUFFER: Buffer<'_> = Buffer { start: std::ptr::null_mut(), layout: None, extent: &[] };

/// Enqueues a collective on dense buffers.
///
/// # Safety
///
/// The addresses must be as [`Call`](crate::Call) says whenever the stream runs it.
pub(crate) unsafe fn collective(
    group: &Arc<Group>,
    (args, addresses): (Args<'_>, Addresses),
    (rule, stream): (Rule, Stream),
) -> Result<()> {
    if args.reduction.is_some_and(|reduction| reduction.as_builtin().is_none()) {
        return Err(Error::Enqueue("takes only a built-in op"));
    }
    args.check(&group.shape.rings.usual, rule)?;
    let (place, mut extents) = (group.shape.place, args.extents(group.shape.place));
    let writes_nothing = dense::writes_nothing(&args, addresses, place.0);
    extents[1].retain(|_| !writes_nothing);
    let compiled =
        dense::on_copies(args, [true; 2], writes_nothing, |args| compile(group, args, rule))?;
    let buffers =
        [0, 1].map(|side| Buffer { start: addresses[side], layout: None, extent: &extents[side] });
    let gated = Gated { compiled, bytes: buffers.map(|buffer| buffer.len()), total: None };
    let copied = buffers.iter().filter_map(Buffer::first_byte).map(|first| (first, false));
    // SAFETY: the caller's promise.
    enqueue(group, stream, copied, gated, |station, staging, gate| unsafe {
        station.pass(buffers, staging, gate)
    })
}

/// Enqueues the movement of an array, which touches so many `bytes` at these addresses.
///
/// # Safety
///
/// As for [`collective`].
pub(crate) unsafe fn movement(
    group: &Arc<Group>,
    Packed { patches: [packs, keeps, unpacks], compiled }: &Packed,
    ([input, output], bytes): (Addresses, [usize; 2]),
    stream: Stream,
) -> Result<()> {
    let arrays = [input, output].into_iter().zip(bytes).filter(|&(_, len)| len > 0);
    let arrays = arrays.map(|(start, _)| (start.cast_const(), true));
    let bytes = [packs, unpacks].map(|patches| patches.iter().map(Patch::bytes).sum());
    let gated = Gated { compiled: Arc::clone(compiled), bytes, total: None };
    // SAFETY: the caller's promise.
    enqueue(group, stream, arrays, gated, |station, staging, gate| unsafe {
        station.patch(packs, input, staging[0])?;
        station.patch(keeps, input, output)?;
        station.pass([NO_BUFFER; 2], staging, gate)?;
        station.patch(unpacks, staging[1], output)
    })
}

/// Enqueues the exact total of all ranks' `terms`.
///
/// # Safety
///
/// Those and room for the `result` must be valid whenever the stream runs it.
pub(crate) unsafe fn total(
    group: &Arc<Group>,
    terms: &LocalSum,
    result: *mut u8,
    stream: Stream,
) -> Result<()> {
    let (parts, len) = (ordered::sums_for(terms), terms.element().bytes());
    let merge = Args::merge(Accumulator::parts(terms.element()));
    let gated = Gated {
        compiled: compile(group, &merge, Rule::Ordered)?,
        bytes: [parts.max(1) * size_of::<[Accumulator; 2]>(), len],
        total: Some((terms.purpose(), parts)),
    };
    let vectors = [terms.a].into_iter().chain(terms.b).filter(|_| parts > 0);
    let buffers = vectors.map(|start| (start, true)).chain([(result.cast_const(), false)]);
    let whole = 0..len;
    let output = Buffer { start: result, layout: None, extent: std::slice::from_ref(&whole) };
    // SAFETY: the caller's promise.
    enqueue(group, stream, buffers, gated, |station, staging, gate| unsafe {
        station.sum(terms, staging[0].cast())?;
        station.pass([NO_BUFFER, output], staging, gate)
    })
}

/// Waits for a group's enqueued calls, unless it or their GPU has failed. From then on, a graph passes its gates.
pub(crate) fn finish(group: &Arc<Group>) {
    if !group.has_enqueued.load(Relaxed) {
        return;
    }
    let stops = Vec::from_iter(lock(&STATIONS).iter().map(|(_, stop)| Arc::clone(stop)));
    for (station, gates) in stops.iter().map(|stop| &**stop) {
        while gates.awaits(group) && !group.has_failed() {
            if let Err(error) = lock(station).is_idle().and(group.channel.read_notices()) {
                group.fail(error.into());
            }
            std::thread::yield_now();
        }
        gates.withdraw(group);
    }
}

fn compile(group: &Group, args: &Args<'_>, rule: Rule) -> Result<Arc<Compiled>> {
    // SAFETY: its op is built in.
    unsafe { Compiled::kept(args, Keepsake::default(), rule, &group.shape.rings) }
}

/// Makes a group's next call, on `buffers` that each come with whether a kernel must reach it. `queue` gets the lane's
/// station, the call's staging memory, and its gate.
fn enqueue(
    parent: &Arc<Group>,
    stream: Stream,
    buffers: impl Iterator<Item = (*const u8, bool)>,
    Gated { compiled, bytes, total }: Gated,
    queue: impl FnOnce(&mut Station, Addresses, (u32, bool)) -> ring_core::Result<()>,
) -> Result<()> {
    parent.check().inspect_err(|_| _ = parent.log_instead_of_a_call(Purpose::Refusal))?;
    let streams = ordered::streams().ok_or(Error::Enqueue("needs an NVIDIA GPU"))?;
    if !parent.channel.is_within_node() && !parent.context.endpoint.suits_any_thread() {
        return Err(Error::Enqueue(
            "between nodes needs a transport that any thread may use; ask MPI for MPI_THREAD_MULTIPLE",
        ));
    }
    let (mut context, mut may_wait) = (None, parent.context.are_threads);
    for (first, needs_kernels) in buffers {
        match streams.locate(first) {
            Location::Device(own) | Location::Managed(own) => context = context.or(Some(own)),
            Location::Pinned(_) if !needs_kernels => may_wait = false,
            _ => return Err(Error::Enqueue("needs buffers in CUDA device or managed memory")),
        }
    }
    let context = context.or_else(|| streams.current());
    let lane =
        streams.lane(context.ok_or(Error::Enqueue("needs a current CUDA context"))?, stream)?;

    parent.has_enqueued.store(true, Relaxed);
    let (group, logged) = parent.for_one_call();
    let attempt = || {
        let stop = stop_for(streams, lane)?;
        let (station, gates) = (&mut *lock(&stop.0), &stop.1);
        let (graph, staging) = (station.serve(lane, stream)?, station.staging(bytes)?);
        let parent = Arc::clone(parent);
        let call = HostCall {
            parent,
            logged,
            group,
            compiled,
            staging: staging.map(|it| it as usize),
            total,
        };
        let queued = queue(station, staging, (gates.add(call, graph)?, may_wait));
        Ok(station.conclude().and(queued)?)
    };
    attempt().map_err(|error| parent.fail(error))
}

/// The station of a lane: its own, or else an idle one of its context, or else a new one. While the result lives, no
/// other lane gets that.
fn stop_for(streams: &dyn Streams, lane: Lane) -> Result<Stop> {
    let is_free = |(last, stop): &(Lane, Stop)| {
        last.context == lane.context
            && Arc::strong_count(stop) == 1
            && lock(&stop.0).is_idle() == Ok(true)
    };
    let mut stations = lock(&STATIONS);
    let own = stations.iter().position(|&(last, _)| last == lane);
    if let Some(index) = own.or_else(|| stations.iter().position(is_free)) {
        stations[index].0 = lane;
        return Ok(Arc::clone(&stations[index].1));
    }
    drop(stations);
    let gates = Gates::new();
    let stop = Arc::new((Station::open(streams, lane, gates.signals)?.into(), gates));
    lock(&STATIONS).push((lane, Arc::clone(&stop)));
    Ok(stop)
}
