//! Calls that move parts of a partitioned array: halo exchange, scatter and gather.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock, Weak};

use bytemuck::Pod;
use cartesian::{Halo, Partition};
use ring_core::{Movement, Rank, Signature, Transit};

use super::buffer::{Home, Input, Output, Span};
use super::communicator::Communicator;
use super::running::Refusal;
use crate::call::Extent;
use crate::engine::compile::Compiled;
use crate::engine::gpu::enqueue::{self, Packed};
use crate::engine::group::Shape;
use crate::engine::record::{Named, Recorded};
use crate::engine::request::Request;
use crate::engine::task::{Mode, Task};
use crate::error::{Error, Result};

/// One rank's part in moving a partitioned array of `T`s, worked out once and run any number of times.
///
/// Making one sends nothing. Running one is collective: every member runs its own, made from the same
/// description. The buffers may be in host or GPU memory.
///
/// ```
/// use ringfold::{Communicator, Halo, Partition, Settings, Transfer};
///
/// let mut comm = Communicator::threads(1, &Settings::default())?.remove(0);
/// let halo = Halo::new(Partition::blocked(comm.grid().clone(), &[3])?, &[2], &[true])?;
/// let mut padded = vec![0; halo.padded_count(comm.rank())];
/// Transfer::halo(&comm, &halo)?.run(&mut comm, &[1, 2, 3], &mut padded)?;
/// assert_eq!(padded, [2, 3, 1, 2, 3, 1, 2]);
/// # Ok::<(), ringfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Transfer<T> {
    out_of_place: Arc<Route>,
    in_place: Option<Arc<Route>>,
    element: PhantomData<fn(T) -> T>,
}

/// A compiled call, and all that must be checked before it runs.
struct Route {
    transit: Transit,
    root: Option<Rank>,
    compiled: Arc<Compiled>,
    /// Present once it has been enqueued.
    packed: OnceLock<Packed>,
    /// For a record, the bytes that a halo exchange reads and writes. The rest may hold anything.
    footprint: Option<[Extent; 2]>,
    /// That of the communicator that it was made for.
    shape: Weak<Shape>,
    /// The elements in the input and in the output, unless the rank has no use for that buffer.
    counts: [Option<usize>; 2],
}

impl<T: Pod> Transfer<T> {
    /// Fills each rank's padded part. The input is its plain part, which is also copied into the middle,
    /// or [`InPlace`](crate::InPlace) if that is there already.
    pub fn halo(comm: &Communicator, halo: &Halo) -> Result<Self> {
        Self::halo_of_arrays(comm, halo, 1)
    }

    /// The same for an array whose every element is `len` of them.
    pub fn halo_of_arrays(comm: &Communicator, halo: &Halo, len: usize) -> Result<Self> {
        halo.partition().grid().fit(comm.size())?;
        let (rank, padded) = (comm.rank(), halo.padded_count(comm.rank()));
        let element_bytes = element_bytes::<T>(Transit::Halo, len)?;
        let route = |in_place, input: usize| {
            let movement = halo.exchange(rank, element_bytes as usize, in_place)?;
            let counts = [input, padded].map(|count| Some(count * len));
            Ok::<_, Error>(Route::new::<T>(
                comm,
                (Transit::Halo, None),
                (halo, element_bytes),
                movement,
                counts,
            ))
        };
        let out_of_place = route(false, halo.partition().part(rank).count())?;
        Ok(Self { out_of_place, in_place: Some(route(true, padded)?), element: PhantomData })
    }

    /// Gives each rank its part of the whole array, which is the root's input.
    pub fn scatter(comm: &Communicator, partition: &Partition, root: Rank) -> Result<Self> {
        Self::scatter_of_arrays(comm, partition, root, 1)
    }

    /// The same for an array whose every element is `len` of them.
    pub fn scatter_of_arrays(
        comm: &Communicator,
        partition: &Partition,
        root: Rank,
        len: usize,
    ) -> Result<Self> {
        Self::rooted(comm, Transit::Scatter, partition, root, len)
    }

    /// Puts each rank's part where it belongs in the whole array, which is the root's output.
    pub fn gather(comm: &Communicator, partition: &Partition, root: Rank) -> Result<Self> {
        Self::gather_of_arrays(comm, partition, root, 1)
    }

    /// The same for an array whose every element is `len` of them.
    pub fn gather_of_arrays(
        comm: &Communicator,
        partition: &Partition,
        root: Rank,
        len: usize,
    ) -> Result<Self> {
        Self::rooted(comm, Transit::Gather, partition, root, len)
    }

    /// The lengths of its input, unless that is in place, and of its output. That of a buffer which this rank does not
    /// use is 0.
    pub fn lengths(&self) -> [usize; 2] {
        self.out_of_place.counts.map(Option::unwrap_or_default)
    }

    /// Runs it to its end, on the communicator that it was made for.
    pub fn run<'a>(
        &self,
        comm: &mut Communicator,
        input: impl Into<Input<'a, T>>,
        output: impl Into<Output<'a, T>>,
    ) -> Result<()> {
        let (route, spans) = self.resolve(comm, input.into(), output.into())?;
        // SAFETY: the buffers fit the route, and are borrowed until the call ends.
        unsafe { route.task(comm, spans) }.wait()
    }

    /// Starts it, as [`Communicator::start`] does a collective. An input that the call shares through
    /// an `Arc` can be read meanwhile, as for the points of a stencil that need no halo.
    pub fn start<B: Send + 'static>(
        &self,
        comm: &mut Communicator,
        buffers: B,
        describe: impl FnOnce(&mut B) -> (Input<'_, T>, Output<'_, T>),
    ) -> Result<Request<B>, Refusal<B>> {
        let mut home = Home::new(buffers);
        // SAFETY: nothing else uses the buffers until the call has ended or been refused.
        let (input, output) = describe(unsafe { home.lend() });
        match self.resolve(comm, input, output) {
            Ok((route, spans)) => {
                // SAFETY: the buffers fit the route, and are static or `home`'s.
                Ok(unsafe { route.task(comm, spans).start(&comm.group, || Ok(home.take())) })
            }
            Err(error) => Err(Refusal { error, buffers: home.take() }),
        }
    }

    /// Puts it in a CUDA stream, as [`Communicator::enqueue`] does a collective.
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn enqueue(
        &self,
        comm: &mut Communicator,
        input: Input<'_, T>,
        output: Output<'_, T>,
    ) -> Result<()> {
        let (route, spans) = self.resolve(comm, input, output)?;
        let (buffers, stream) =
            ((spans.map(|it| it.start), spans.map(|it| it.bytes)), spans[0].stream);
        // SAFETY: the caller's promise, and the buffers fit the route.
        unsafe {
            enqueue::movement(
                &comm.group,
                route.packed(comm),
                buffers,
                stream.unwrap_or(comm.mode.stream),
            )
        }
    }

    fn rooted(
        comm: &Communicator,
        transit: Transit,
        partition: &Partition,
        root: Rank,
        len: usize,
    ) -> Result<Self> {
        let (rank, size) = (comm.rank(), comm.size());
        partition.grid().fit(size)?;
        if root >= size {
            return Err(Error::Root { root, size });
        }
        let element_bytes = element_bytes::<T>(transit, len)?;
        let scattering = partition.scattering(rank, root, element_bytes as usize)?;
        let whole = (rank == root).then(|| partition.count() * len);
        let part = Some(partition.part(rank).count() * len);
        let (movement, counts) = match transit {
            Transit::Gather => (scattering.reversed(), [part, whole]),
            _ => (scattering, [whole, part]),
        };
        let out_of_place = Route::new::<T>(
            comm,
            (transit, Some(root)),
            (partition, element_bytes),
            movement,
            counts,
        );
        Ok(Self { out_of_place, in_place: None, element: PhantomData })
    }

    /// The route for these buffers, and the bytes of them that it may touch.
    fn resolve(
        &self,
        comm: &Communicator,
        input: Input<'_, T>,
        output: Output<'_, T>,
    ) -> Result<(&Arc<Route>, [Span; 2])> {
        let refusal = |problem| Error::Transfer { transit: self.out_of_place.transit, problem };
        let route = match input.0 {
            Some(_) => &self.out_of_place,
            None => self.in_place.as_ref().ok_or_else(|| refusal("cannot run in place"))?,
        };
        if route.shape.as_ptr() != Arc::as_ptr(&comm.group.shape) {
            return Err(refusal("must run on the communicator that it was made for"));
        }
        let mut spans = [input.0.unwrap_or(output.0), output.0];
        let stream = spans[0].stream_with(spans[1]).map_err(refusal)?;
        for (index, name) in [(1, "output"), (0, "input")] {
            let (span, count) = (&mut spans[index], route.counts[index]);
            let len = span.bytes / size_of::<T>();
            Error::unless_equal(name, len, "the partition calls for", count.unwrap_or(len))?;
            *span = Span { bytes: count.map_or(0, |_| span.bytes), stream, ..*span };
        }
        Ok((route, spans))
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Route { transit, root, .. } = &*self.out_of_place;
        f.debug_struct("Transfer")
            .field("transit", transit)
            .field("root", root)
            .finish_non_exhaustive()
    }
}

impl Route {
    fn new<T>(
        comm: &Communicator,
        (transit, root): (Transit, Option<Rank>),
        (description, element_bytes): (&impl Hash, u32),
        movement: Movement,
        counts: [Option<usize>; 2],
    ) -> Arc<Self> {
        let mut digest = DefaultHasher::new();
        description.hash(&mut digest);
        let signature =
            Signature::of_transit(transit, element_bytes, root.unwrap_or(0), digest.finish());
        let rings = &comm.group.shape.rings;
        let bytes = counts.map(|count| count.unwrap_or(0).saturating_mul(size_of::<T>()));
        let has_gaps = transit == Transit::Halo;
        let footprint = (has_gaps && comm.group.journal.is_some())
            .then(|| movement.footprint().map(Extent::from_vec));
        let compiled = Arc::new(Compiled::of_movement(movement, rings, signature, bytes));
        Arc::new(Self {
            transit,
            root,
            compiled,
            packed: OnceLock::new(),
            footprint,
            shape: Arc::downgrade(&comm.group.shape),
            counts,
        })
    }

    fn packed(&self, comm: &Communicator) -> &Packed {
        self.packed.get_or_init(|| {
            let movement = self.compiled.movement().expect("it moves an array");
            let (packs, between, unpacks) = movement.packed();
            let compiled = Compiled::of_movement(
                between,
                &comm.group.shape.rings,
                self.compiled.signature,
                [0; 2],
            );
            Packed { patches: [packs, movement.keeps.clone(), unpacks], compiled: compiled.into() }
        })
    }

    /// # Safety
    ///
    /// The buffers must fit it, and last until the task ends.
    unsafe fn task<'a>(&self, comm: &'a Communicator, [input, output]: [Span; 2]) -> Task<'a> {
        let (group, addresses) = (&comm.group, [input.start, output.start]);
        let stream = input.stream.unwrap_or(comm.mode.stream);
        let mode = Mode { stream, is_recorded: false, ..comm.mode };
        // SAFETY: the caller's promise.
        let mut task =
            unsafe { Task::compiled(group, Arc::clone(&self.compiled), addresses, &mode) };
        if let Some(journal) = &group.journal
            && let Some(entry) =
                journal.begin(Named::Movement(self.transit), input.bytes, self.root)
        {
            let extents = self.footprint.as_ref().unwrap_or(self.compiled.extents(None)).clone();
            let buffers = (addresses, [None; 2], extents);
            task.record(Recorded::new(Arc::clone(journal), entry, buffers, mode.stream));
        }
        task
    }
}

/// The size of an element that is `len` of some `T`.
fn element_bytes<T>(transit: Transit, len: usize) -> Result<u32> {
    let bytes = u32::try_from(len.saturating_mul(size_of::<T>())).ok().filter(|&bytes| bytes > 0);
    let problem =
        "needs sites of at least a byte and less than 4 GiB; check how many elements a site has";
    bytes.ok_or(Error::Transfer { transit, problem })
}
