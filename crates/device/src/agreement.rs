//! How ranks decide, before a call, which way its data will go.
//!
//! Ranks may hold their buffers in any kinds of memory, and have any amount of it to spare. Yet both
//! ends of a link, and all members of a ring, must choose alike. So each makes an offer, and all act
//! on the least of them.

use std::ops::Range;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use ring_core::{LinkCosts, Rank, Result, Tuning};

use crate::{Context, Gpu, Identity, LONG_BYTES, Lending, Registered, Residence, Shared};

/// What a rank can do in one call. Offers combine by taking the least of each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Offer {
    /// 1 if its buffers are on the host.
    on_host: u64,
    /// 1 if kernels can reach all its buffers.
    has_kernels: u64,
    /// 1 if it has a GPU that could be surveyed.
    has_gpu: u64,
    /// 1 if it knows its [`Neighbourhood`].
    surveyed: u64,
    /// The size of its arena, or `u64::MAX` if it needs none.
    arena_bytes: u64,
    /// 1 if it has tried to get an arena.
    has_tried: u64,
    /// The complement of the length of its longer buffer.
    brevity: u64,
}

/// What all ranks do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terms {
    /// No GPU is involved.
    Host,
    /// Each copies its buffers to the host and back.
    Copies {
        /// The length of the longest.
        bytes: usize,
    },
    /// Messages pass through host memory.
    Staged,
    /// They must first learn their [`Neighbourhood`], then make new offers.
    Survey,
    /// They must make new offers, in which all try to get an arena.
    Arenas,
    /// Neighbours use each other's device memory, and all other messages are staged.
    Mapped {
        /// The least device scratch that any rank has, of those that need some.
        arena_bytes: Option<usize>,
    },
}

/// What a rank shows its neighbours in a survey: who it is, and some memory for them to try.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Card {
    identity: Identity,
    sample: Shared,
    has_sample: u64,
}

/// The GPUs of a rank's neighbours: the ranks in its aligned group on its node.
#[derive(Clone, Debug)]
pub struct Neighbourhood {
    context: Context,
    /// The lowest rank of the group.
    pub(crate) first: Rank,
    pub(crate) identities: Vec<Identity>,
    /// Whether all ranks, in every group, can map their neighbours' memory.
    mappable: bool,
    /// Whether every group is on one GPU.
    share_a_gpu: bool,
    /// Whether every group is several processes on one GPU, which runs only one of them at a time.
    takes_turns: bool,
}

impl Offer {
    /// From a rank whose buffers are on the host.
    pub const HOST: Self = Self { on_host: 1, ..Self::STAGED };
    /// From a rank on a GPU whose memory its neighbours will not map.
    pub const STAGED: Self = Self {
        on_host: 0,
        has_kernels: 0,
        has_gpu: 1,
        surveyed: 1,
        arena_bytes: 0,
        has_tried: 1,
        brevity: u64::MAX,
    };
    /// From a rank that has nothing to send, receive or keep, and only neighbours.
    pub const IDLE: Self = Self { has_kernels: 1, has_gpu: 0, arena_bytes: u64::MAX, ..Self::HOST };
    /// From a rank on a GPU that has not met its neighbours in this context.
    const SURVEY: Self = Self { has_kernels: 1, surveyed: 0, ..Self::STAGED };

    /// From a rank whose call has kernels, and has buffers on a `gpu`. The call `is_bare` if it sends nothing
    /// but the caller's own bytes, and needs no scratch.
    pub fn of(
        gpu: &mut Gpu,
        residence: &Residence,
        neighbours: Option<&Neighbourhood>,
        (is_bare, lending): (bool, Lending),
    ) -> Result<Self> {
        Ok(match neighbours.filter(|neighbours| neighbours.is_of(gpu)) {
            _ if !residence.suits_kernels() => Self::STAGED,
            None => Self::SURVEY,
            Some(neighbours) if !neighbours.mappable => Self::STAGED,
            Some(neighbours) => {
                let mut spans =
                    residence.sides.iter().filter(|side| side.len > 0).map(|side| &side.span);
                let needs_none =
                    is_bare && spans.all(|span| neighbours.can_share(gpu, span, lending));
                let arena_bytes = if needs_none { u64::MAX } else { gpu.reserve_arena()? as u64 };
                let brevity = !(residence.longest() as u64);
                Self {
                    has_kernels: 1,
                    arena_bytes,
                    has_tried: (!needs_none).into(),
                    brevity,
                    ..Self::STAGED
                }
            }
        })
    }

    /// What follows from this, the least of all offers, for a call that `can_use_copies` or not, and in which
    /// `all_fold` or at most one rank of a GPU does.
    pub fn terms(
        self,
        neighbours: Option<&Neighbourhood>,
        (can_use_copies, all_fold): (bool, bool),
    ) -> Terms {
        /// What the host can reduce while a shared GPU changes its process twice.
        const TURN_BYTES: usize = 768 << 10;
        const MOST_TURNS: usize = 8;
        // A process needs a turn to fold what is in arenas, and none for a copy to the host.
        let least_bytes = |neighbours: &Neighbourhood| match neighbours.identities.len() {
            _ if !neighbours.takes_turns || !can_use_copies => 0,
            turns if all_fold && self.arena_bytes != u64::MAX => turns.min(MOST_TURNS) * TURN_BYTES,
            _ => LONG_BYTES,
        };
        match self {
            Self { on_host: 1, .. } => Terms::Host,
            Self { has_kernels: 0, .. } | Self { surveyed: 0, has_gpu: 0, .. } => Terms::Staged,
            Self { surveyed: 0, .. } => Terms::Survey,
            _ if (!self.brevity as usize) < neighbours.map_or(0, least_bytes) => {
                Terms::Copies { bytes: !self.brevity as usize }
            }
            Self { arena_bytes: 0, .. } => Terms::Staged,
            Self { arena_bytes: u64::MAX, .. } => Terms::Mapped { arena_bytes: None },
            Self { has_tried: 0, .. } => Terms::Arenas,
            Self { arena_bytes, .. } => Terms::Mapped { arena_bytes: Some(arena_bytes as usize) },
        }
    }
}

impl Terms {
    /// The tuning under them, unless it is the `host`'s.
    pub fn tuning(self, host: Tuning, neighbours: Option<&Neighbourhood>) -> Option<Tuning> {
        /// Long enough that a call is a few kernels.
        const UNBOUNDED_BYTES: usize = 1 << 40;
        // Only an exchange of whole vectors sends bytes that it then overwrites, which would take slots.
        let far = LinkCosts { message_bytes: 0, ..host.far };
        // A slice's messages are too short to repay a kernel or a copy each.
        let host = Tuning { slice_bytes: 0, ..host };
        match self {
            Self::Host | Self::Copies { .. } | Self::Survey | Self::Arenas => None,
            Self::Staged => Some(host.with_long_segments()),
            Self::Mapped { arena_bytes } => {
                // Half the arena is for messages, and a quarter fits any window.
                let in_flight_bytes = arena_bytes.map_or(UNBOUNDED_BYTES, |bytes| bytes / 2);
                let near = LinkCosts {
                    message_bytes: 0,
                    segment_bytes: UNBOUNDED_BYTES,
                    in_flight_bytes,
                    one_owner: neighbours.is_some_and(|neighbours| neighbours.share_a_gpu),
                    is_mapped: true,
                    ..host.near
                };
                Some(Tuning { near, far, window_bytes: in_flight_bytes / 8 * 3, ..host })
            }
        }
    }
}

impl Card {
    /// A rank's card.
    pub fn of(gpu: &mut Gpu) -> Result<Self> {
        let sample = gpu.depot.sample()?;
        Ok(Self::showing(gpu, sample))
    }

    /// Registers `len` bytes of device memory, and gives a card that shows them.
    pub fn register(gpu: &mut Gpu, start: *mut u8, len: usize) -> (Self, Registered) {
        let _own = Some(gpu.depot.register(start.addr()..start.addr() + len));
        (Self::showing(gpu, Some(start)), Registered { _own, theirs: Vec::new() })
    }

    /// Maps what it shows for as long as `registered` lives, and returns whether that was possible.
    pub fn map(&self, gpu: &mut Gpu, registered: &mut Registered) -> bool {
        self.has_sample == 1
            && gpu.map(&self.sample, &self.identity, &mut registered.theirs).is_some()
    }

    fn showing(gpu: &mut Gpu, address: Option<*mut u8>) -> Self {
        let identity = gpu.depot.identity;
        let stranger = Identity { process: !identity.process, ..identity };
        let sample = address.and_then(|address| {
            gpu.share(address.addr()..address.addr(), &stranger, Lending::Registered)
        });
        let has_sample = sample.is_some().into();
        Self { identity, sample: sample.unwrap_or(Shared::zeroed()), has_sample }
    }
}

impl Neighbourhood {
    /// What `rank` finds, given every rank's card. Its flags hold for its own
    /// group only, until the caller has combined them with all other ranks'.
    pub fn survey(gpu: &mut Gpu, cards: &[Card], rank: Rank, neighbours: usize) -> Self {
        let first = rank - rank % neighbours;
        let (own, group) = (cards[rank].identity, &cards[first..first + neighbours]);
        let mut tried = Registered::default();
        let mappable = group.iter().all(|card| card.identity == own || card.map(gpu, &mut tried));
        let identities: Vec<_> = group.iter().map(|card| card.identity).collect();
        let share_a_gpu = identities.iter().all(|other| other.gpu == own.gpu);
        let takes_turns = share_a_gpu && identities.iter().any(|other| *other != own);
        Self { context: gpu.context(), first, identities, mappable, share_a_gpu, takes_turns }
    }

    /// What must be true on every rank, if it is to be on any.
    pub fn flags(&mut self) -> [&mut bool; 3] {
        [&mut self.mappable, &mut self.share_a_gpu, &mut self.takes_turns]
    }

    /// Whether a rank that only copies, between its buffers and arenas, had better do so by way of the host. That needs
    /// no turn on the GPU.
    pub fn detours(&self, residence: &Residence) -> bool {
        /// What a detour moves in the time of a turn. More processes save more turns, but share the bus.
        const TURN_BYTES: usize = 1536 << 10;
        const MOST_BYTES: usize = 4 << 20;
        let most = ((self.identities.len() - 1) * TURN_BYTES).min(MOST_BYTES);
        self.takes_turns && residence.longest() <= most
    }

    /// More than it takes for each to have had its turn, if they take turns.
    pub(crate) fn round_of_turns(&self) -> Option<Duration> {
        self.takes_turns.then(|| Duration::from_micros(250) * self.identities.len() as u32)
    }

    /// Whether it was surveyed from this GPU's context.
    fn is_of(&self, gpu: &Gpu) -> bool {
        self.context == gpu.context()
    }

    /// Whether every neighbour can map a buffer.
    fn can_share(&self, gpu: &mut Gpu, span: &Range<usize>, lending: Lending) -> bool {
        self.identities.iter().all(|peer| gpu.share(span.clone(), peer, lending).is_some())
    }
}
