//! A communicator, as one of its members sees it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};

use cartesian::Grid;
use device::Neighbourhood;
use record::Journal;
use ring_core::{Placement, Purpose, Rank, Signature, Tuning};
use transport::{Channel, Members, Name};

use super::compile::{Reach, Rings};
use super::context::Context;
use super::habit::Habits;
use super::progress::{Queue, wait_until};
use super::workspace::Workspaces;
use crate::error::{Error, Result};
use crate::lock;

pub(crate) struct Group {
    pub context: Arc<Context>,
    pub channel: Channel,
    pub workspaces: Arc<Workspaces>,
    pub shape: Arc<Shape>,
    pub gpus: Mutex<GpuKnowledge>,
    /// Present if its calls are recorded.
    pub journal: Option<Arc<Journal>>,
    pub reach: Reach,
    /// Whether it has made a stream-ordered call.
    pub has_enqueued: AtomicBool,
    /// The number of its next call.
    sequence: AtomicU32,
    /// Present once a call has had to wait without its caller.
    queue: OnceLock<Arc<Queue>>,
    failure: OnceLock<Box<Error>>,
}

/// How its members are laid out. Its duplicates share this.
pub(crate) struct Shape {
    pub grid: Grid,
    pub tuning: Tuning,
    pub rings: Rings,
    /// This member's rank, and the number of members.
    pub place: (Rank, usize),
}

/// What it has learnt of its GPUs, and keeps for later calls.
#[derive(Default)]
pub(crate) struct GpuKnowledge {
    pub neighbours: Option<Arc<Neighbourhood>>,
    /// Whether its program may rely on a short gather or scatter not waiting for other ranks, as under MPI. One with
    /// uneven counts is then never the first to ask about GPUs.
    pub is_eager: bool,
    pub habits: Habits,
    rings: Vec<(Tuning, Arc<Rings>)>,
}

impl Group {
    /// The group of these `ranks` of a job, whose calls are recorded if there is a `parent` journal.
    /// Making one sends nothing.
    pub fn new(
        context: &Arc<Context>,
        name: Name,
        ranks: &[Rank],
        grid: Grid,
        parent: Option<&Journal>,
    ) -> Arc<Self> {
        let members = Members::new(Arc::clone(&context.endpoint), ranks);
        let (place, (tuning, long)) = ((members.rank(), ranks.len()), context.tunings(ranks));
        let placement = context.placement(ranks, tuning);
        let rings = |tuning| context.topology(&grid, place.0, tuning, &placement);
        let rings = Rings::new(rings(tuning), long.map(rings));
        let journal =
            parent.map(|parent| parent.child(ranks.iter().map(|&rank| rank as u32)).into());
        let shape = Arc::new(Shape { grid, tuning, rings, place });
        let has_extras = context.has_gpus || Option::is_some(&journal);
        Self::of(context, Channel::new(members, name), shape, (journal, has_extras))
    }

    /// The group of all of a context's ranks, on a grid.
    pub fn root(context: &Arc<Context>, grid: Grid) -> Arc<Self> {
        Self::new(
            context,
            Name::ROOT,
            &Vec::from_iter(0..grid.ranks()),
            grid,
            context.journal.get(),
        )
    }

    /// Another of the same members and shape, whose calls are not recorded. It inherits any failure.
    pub fn duplicate(&self, name: Name) -> Arc<Self> {
        let channel = Channel::new(Arc::clone(self.channel.members()), name);
        let duplicate = Self::of(
            &self.context,
            channel,
            Arc::clone(&self.shape),
            (None, self.context.has_gpus),
        );
        lock(&duplicate.gpus).is_eager = lock(&self.gpus).is_eager;
        self.check().map_err(|error| duplicate.fail(error)).ok();
        duplicate
    }

    /// A duplicate for its next call, which is stream-ordered and has its buffers on the host, and what stands for
    /// that call here.
    pub fn for_one_call(&self) -> (Arc<Self>, Signature) {
        let logged = self.log_instead_of_a_call(Purpose::Enqueued);
        let sequence = logged.sequence();
        let channel =
            Channel::new(Arc::clone(self.channel.members()), self.channel.name().child(sequence));
        let mut duplicate =
            Self::of(&self.context, channel, Arc::clone(&self.shape), (None, false));
        let own = Arc::get_mut(&mut duplicate).expect("it is new");
        let workspaces = self.context.proxy_workspaces.get_or_init(|| Workspaces::new(true));
        (own.sequence, own.workspaces) = (sequence.into(), Arc::clone(workspaces));
        (duplicate, logged)
    }

    /// Its rings under the `tuning` of some terms.
    pub fn rings_for(&self, tuning: Tuning) -> Arc<Rings> {
        let (known, Shape { grid, place, .. }) = (&mut lock(&self.gpus).rings, &*self.shape);
        if let Some((_, rings)) = known.iter().find(|(other, _)| *other == tuning) {
            return Arc::clone(rings);
        }
        let topology = self.context.topology(grid, place.0, tuning, &Placement::default());
        let rings = Arc::new(Rings::new(topology, None));
        known.push((tuning, Arc::clone(&rings)));
        rings
    }

    /// Numbers a call. Only one thread at a time does so, unless there is no peer to care.
    #[inline]
    pub fn next_sequence(&self) -> u32 {
        let sequence = self.sequence.load(Relaxed);
        self.sequence.store(sequence.wrapping_add(1), Relaxed);
        sequence
    }

    /// Uses up a number without any message, and gives what it has logged. A member that makes a call under it finds out why it waits.
    pub fn log_instead_of_a_call(&self, purpose: Purpose) -> Signature {
        let mut signature = Signature::default().with_purpose(purpose);
        signature.renumber(self.next_sequence());
        self.channel.log(&signature);
        signature
    }

    pub fn queue(&self) -> &Arc<Queue> {
        self.queue.get_or_init(|| Queue::new(Some(&self.context.endpoint)))
    }

    /// Whether any of its calls is in its queue.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.queue.get().is_some_and(|queue| !queue.is_empty())
    }

    #[inline]
    pub fn finish_earlier_calls(&self) {
        if self.is_busy() {
            self.await_queue();
        }
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The error that ended it, if one has.
    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(Error::clone(failure)))
    }

    /// Ends it on every member, and returns the error that did so first.
    #[cold]
    pub fn fail(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| match error {
            Error::Engine(error) => Box::new(self.channel.explain(error).into()),
            error => Box::new(error),
        });
        self.channel.fail(match **first {
            Error::Engine(ring_core::Error::Mismatch { ours, .. }) => Some(ours),
            _ => None,
        });
        Error::clone(first)
    }

    /// The same for an error that every member finds by itself. Telling them could cut short the call
    /// in which they do.
    #[cold]
    pub fn fail_quietly(&self, error: Error) -> Error {
        Error::clone(self.failure.get_or_init(|| Box::new(error)))
    }

    fn of(
        context: &Arc<Context>,
        channel: Channel,
        shape: Arc<Shape>,
        (journal, has_extras): (Option<Arc<Journal>>, bool),
    ) -> Arc<Self> {
        let ((gpus, has_enqueued, sequence, queue, failure), context) =
            (Default::default(), Arc::clone(context));
        let reach = match channel.is_within_node() {
            _ if has_extras => Reach::Extras,
            true => Reach::Node,
            false if channel.is_over_mpi() => Reach::Mpi,
            false => Reach::Wire,
        };
        let workspaces = Arc::clone(context.workspaces_for(channel.size()));
        Arc::new(Self {
            reach,
            context,
            channel,
            workspaces,
            shape,
            gpus,
            journal,
            has_enqueued,
            sequence,
            queue,
            failure,
        })
    }

    #[inline(never)]
    fn await_queue(&self) {
        wait_until(Some(&self.context.endpoint), || self.queue().advance().then_some(()));
    }
}
