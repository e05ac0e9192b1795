//! From a call's arguments to all that running it takes, but for addresses.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use device::Registered;
use ring_core::{
    Collective, Combine, Edge, Exactness, Layout, Lowering, Movement, Overlap, PACKET_BYTES, Plan,
    Rank, Reduction, Rule, Schedule, Signature, Topology,
};
use transport::{POSTED_BYTES, needs_notice};

use crate::call::{Args, Extent, Keepsake, Key};
use crate::error::Result;
use crate::lock;

/// Calls from this length on outgrow the caches, and repay sharing their work among a rank's own cores.
const LONG_BYTES: usize = 16 << 20;
/// An output of this length is not in the caches, and will not stay there.
const VAST_BYTES: usize = 8 << 20;

/// The rings of a communicator.
pub(crate) struct Rings {
    pub usual: Arc<Topology>,
    /// For long calls, if other segments suit them better.
    pub long: Option<Arc<Topology>>,
    /// No other rings have the same. It is not zero, but from [`MARK_TURN`](Self::MARK_TURN) on it leaves room for a key's tag and a rule.
    pub mark: u64,
}

impl Rings {
    pub const MARK_TURN: u32 = 33;

    pub fn new(usual: Arc<Topology>, long: Option<Arc<Topology>>) -> Self {
        Self {
            mark: (usual.id() + 1).rotate_left(Self::MARK_TURN + Key::TAG_BITS + 2),
            usual,
            long,
        }
    }
}

/// A call that has passed its checks. It does not change while anything else holds it.
#[derive(Default)]
pub(crate) struct Compiled {
    /// That of the call as its communicator's first.
    pub signature: Signature,
    /// That of its first window. The others are written as they come, so memory does not grow with them.
    pub plan: Plan,
    pub windows: usize,
    pub exactness: Exactness,
    /// It holds only for a call that has its key, and has not lent its arguments.
    binding: Binding<'static>,
    /// What that may refer to.
    custom_op: Option<Box<dyn Combine + Send>>,
    layouts: [Option<Layout>; 2],
    /// Those of its key.
    pub lists: [Vec<u8>; 2],
    pub lowering: Lowering,
    /// The length of the whole vector, if every rank knows it.
    pub common_bytes: Option<usize>,
    /// Whether it follows the [`long`](Rings::long) rings.
    pub is_long: bool,
    /// Whether each window has a [conclusion](ring_core::Schedule::conclude).
    pub certifies: bool,
    /// Whether it has one window, which takes no working space.
    pub is_self_contained: bool,
    /// The way that it takes at each [`Reach`].
    pub tracks: [Track; 4],
    /// Whether a wire must be told of its first messages.
    pub opens_with_notice: bool,
    /// The span of its output, if that is dense and too long for the caches, or else 0.
    pub vast_bytes: usize,
    /// Whether it takes little memory of any kind.
    pub is_light: bool,
    /// Present if it is a collective.
    scheduled: Option<(Collective, Arc<Topology>)>,
    pub rule: Rule,
    pub chunks: Vec<Range<usize>>,
    pub edges: [Vec<Edge>; 2],
    count: usize,
    root: Rank,
    /// What each peer knows of its length, if ranks know only some of that.
    pub lengths: Vec<usize>,
    extents: OnceLock<[Extent; 2]>,
    /// Present if it has no schedule, but moves an array.
    moving: Option<Box<Moving>>,
    /// Present if it is persistent: what it has last mapped of other processes' buffers.
    pub mapped: Option<Mutex<Registered>>,
}

struct Moving {
    movement: Movement,
    /// The same call on other rings, by their marks.
    variants: Mutex<Vec<(u64, Arc<Compiled>)>>,
}

/// The most that a communicator's calls may need.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// Shared memory.
    Node,
    Mpi,
    /// Any other wire.
    Wire,
    /// A GPU or a record.
    Extras,
}

/// What the messages of a call travel in, if a [sprint](ring_core::Executor::sprint) is all that it takes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Track {
    /// A node's queues alone.
    Packets,
    /// Its pools too.
    Blocks,
    Mpi,
    Wire,
    /// It takes more.
    #[default]
    None,
}

/// What a plan leaves open, but for addresses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Binding<'a> {
    /// What its folds compute.
    pub kernel: Option<Reduction<'a>>,
    pub layouts: [Option<&'a Layout>; 2],
    pub offsets: [isize; 2],
}

impl Compiled {
    /// A call that moves an array on some `rings`, and may touch so many `bytes` of its input and output.
    pub fn of_movement(
        movement: Movement,
        rings: &Rings,
        signature: Signature,
        bytes: [usize; 2],
    ) -> Self {
        let extents = bytes.map(|len| Extent::from_iter((len > 0).then_some(0..len))).into();
        let plan = movement.plan(&rings.usual);
        let moving = Some(Box::new(Moving { movement, variants: Mutex::default() }));
        Self {
            plan,
            signature,
            extents,
            windows: 1,
            is_self_contained: true,
            moving,
            ..Self::default()
        }
    }

    /// A call that is made any number of times, and needs its `args` no more.
    ///
    /// # Safety
    ///
    /// As for [`keep`](Self::keep).
    pub unsafe fn kept(
        args: &Args<'_>,
        keepsake: Keepsake,
        rule: Rule,
        rings: &Rings,
    ) -> Result<Arc<Self>> {
        let mut kept = Arc::new(Self { mapped: Some(Mutex::default()), ..Self::default() });
        let compiled = Arc::get_mut(&mut kept).expect("it is new");
        compiled.recompile(args, rule, rings, &mut Plan::default())?;
        // SAFETY: the caller's promise.
        unsafe { compiled.keep(args, keepsake) };
        Ok(kept)
    }

    /// Its movement, if it has one.
    pub fn movement(&self) -> Option<&Movement> {
        self.moving.as_deref().map(|moving| &moving.movement)
    }

    /// If it moves an array, the same on other `rings`.
    pub fn moved_on(&self, rings: &Rings) -> Option<Arc<Self>> {
        let Moving { movement, variants } = self.moving.as_deref()?;
        let variants = &mut *lock(variants);
        let index =
            variants.iter().position(|&(mark, _)| mark == rings.mark).unwrap_or_else(|| {
                let bytes = self
                    .extents(None)
                    .each_ref()
                    .map(|extent| extent.last().map_or(0, |run| run.end));
                variants.push((
                    rings.mark,
                    Self::of_movement(movement.clone(), rings, self.signature, bytes).into(),
                ));
                variants.len() - 1
            });
        Some(Arc::clone(&variants[index].1))
    }

    /// Makes it that of other `args`, in the memory that it has. If they are refused, it is unchanged.
    pub fn recompile(
        &mut self,
        args: &Args<'_>,
        chosen: Rule,
        rings: &Rings,
        draft: &mut Plan,
    ) -> Result<()> {
        /// Longer calls may leave buffers behind that are worth freeing.
        const LIGHT_BYTES: usize = 32 << 10;
        let Args { collective, reduction, count, root, chunks, edges, layouts, overlap } = *args;
        args.check(&rings.usual, chosen)?;
        let (rule, rank) = (collective.rule(reduction.copied(), chosen), rings.usual.rank());
        let exact =
            reduction.filter(|_| rule == Rule::Exact).map(|it| it.under(rule)).transpose()?;
        self.exactness = exact.map(Reduction::exactness).unwrap_or_default();

        self.common_bytes = args.schedule(&rings.usual, rule).common_bytes();
        let long = rings.long.as_ref().filter(|_| self.common_bytes >= Some(LONG_BYTES));
        let topology = long.unwrap_or(&rings.usual);
        let known = self.scheduled.take().map(|it| it.1).filter(|it| Arc::ptr_eq(it, topology));
        self.scheduled = Some((collective, known.unwrap_or_else(|| Arc::clone(topology))));
        let schedule = args.schedule(topology, rule);
        let bytes = count * args.element_bytes();
        let start =
            || chunks.get(rank).map_or(rank * count, |own| own.start) * args.element_bytes();
        let own = if overlap == Overlap::Front { start()..start() + bytes } else { 0..0 };
        self.lowering = Lowering { packs: layouts.map(|layout| layout.is_some()), overlap, own };
        (self.signature, self.windows) =
            (Signature::new(0, &schedule, reduction.copied()), schedule.windows());
        (self.rule, self.count, self.root) = (rule, count, root);
        schedule.list_lengths(&mut self.lengths);
        (self.is_long, self.certifies) = (long.is_some(), schedule.certifies());
        self.is_light = schedule.known_bytes() <= LIGHT_BYTES;
        chunks.clone_into(&mut self.chunks);
        edges.iter().zip(&mut self.edges).for_each(|(given, kept)| given[..].clone_into(kept));
        self.extents.take();
        self.vast_bytes = self.vast_span(args);

        let plan = &mut self.plan;
        self.lowering.write(&schedule, (0, self.windows), plan, draft);
        let space = plan.scratch_bytes() | plan.bounce_bytes() | self.lowering.aside_bytes();
        self.is_self_contained = self.windows == 1 && space == 0 && !self.certifies;
        let is_plain = self.is_self_contained && !self.is_long && self.vast_bytes == 0;
        let longest = plan.longest_in_a_sprint().filter(|_| is_plain);
        let near = match longest.filter(|_| self.is_light) {
            Some(..=PACKET_BYTES) => Track::Packets,
            Some(len) if len <= POSTED_BYTES => Track::Blocks,
            _ => Track::None,
        };
        let far = |track| longest.map_or(Track::None, |_| track);
        self.tracks = [near, far(Track::Mpi), far(Track::Wire), Track::None];
        self.opens_with_notice = plan
            .first_receives()
            .is_some_and(|(messages, longest)| needs_notice(messages, longest));
        Ok(())
    }

    /// The binding of the `lent` arguments that compile to it, or else the one that it keeps.
    #[inline(always)]
    pub fn bind<'a>(&self, lent: Option<&Args<'a>>) -> Binding<'a> {
        let Some(args) = lent else { return self.binding };
        // SAFETY: it was compiled from such arguments.
        let kernel = args.reduction.map(|given| unsafe { given.with(self.exactness) });
        Binding { kernel, layouts: args.layouts, offsets: [0; 2] }
    }

    /// Keeps the binding of the `args` that it was just compiled from.
    ///
    /// # Safety
    ///
    /// That may only be used while this stays in place, and while their op lasts, unless the keepsake replaces that.
    pub unsafe fn keep(&mut self, args: &Args<'_>, Keepsake { offsets, op }: Keepsake) {
        (self.custom_op, self.layouts) = (op, args.layouts.map(Option::<&_>::cloned));
        let op = self.custom_op.as_deref().map(|op| Reduction::custom(op));
        let layouts = self.layouts.each_ref().map(Option::as_ref);
        let args = Args { reduction: op.as_ref().or(args.reduction), layouts, ..*args };
        let binding = Binding { offsets, ..self.bind(Some(&args)) };
        // SAFETY: the caller's promise.
        self.binding = unsafe { std::mem::transmute::<Binding<'_>, Binding<'static>>(binding) };
    }

    /// The call's `reduction` is not kept, since it may be lent.
    pub fn schedule<'a>(&'a self, reduction: Option<&'a Reduction<'a>>) -> Schedule<'a> {
        self.args(reduction).schedule(self.topology(), self.rule)
    }

    /// Arguments that compile to it. Their layouts only stand for the call's.
    pub fn args<'a>(&'a self, reduction: Option<&'a Reduction<'a>>) -> Args<'a> {
        static SOME: Layout = Layout::run(0);
        let Self { count, root, ref chunks, lowering: Lowering { packs, overlap, .. }, .. } = *self;
        let collective = self.collective().expect("only a collective is compiled again");
        let layouts = packs.map(|packs| packs.then_some(&SOME));
        let edges = self.edges.each_ref().map(Vec::as_slice);
        Args { collective, reduction, count, root, chunks, edges, layouts, overlap }
    }

    /// What it reads of its input, and what it writes of its output.
    pub fn extents(&self, reduction: Option<&Reduction<'_>>) -> &[Extent; 2] {
        let place = || (self.topology().rank(), self.topology().size());
        self.extents.get_or_init(|| self.args(reduction).extents(place()))
    }

    pub fn collective(&self) -> Option<Collective> {
        self.scheduled.as_ref().map(|&(collective, _)| collective)
    }

    /// As [`vast_bytes`](Self::vast_bytes), for the `args` that it is being compiled from.
    fn vast_span(&self, args: &Args<'_>) -> usize {
        let even = args.count.saturating_mul(self.topology().size());
        let listed = args.chunks.iter().chain(args.edges[1].iter().map(|edge| &edge.chunk));
        let most = listed.fold(even, |most, chunk| most.max(chunk.end));
        // Finding the extents allocates.
        if most.saturating_mul(args.element_bytes()) < VAST_BYTES || args.layouts[1].is_some() {
            return 0;
        }
        let [_, written] = self.extents(args.reduction);
        let is_vast = written.iter().map(Range::len).sum::<usize>() >= VAST_BYTES;
        written.iter().map(|run| run.end).max().filter(|_| is_vast).unwrap_or(0)
    }

    fn topology(&self) -> &Topology {
        &self.scheduled.as_ref().expect("only a collective is compiled again").1
    }
}
