//! Who can be reached, and how.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, Rank, Result};

use crate::node::Seat;
use crate::{Mailbox, Mutex, Wire};

/// One rank's connection to the other ranks of its job. Threads may share it.
pub struct Endpoint {
    rank: Rank,
    pub(crate) mailbox: Option<Mailbox>,
    /// The job's ranks on this node, in the order of their seats, which is ascending.
    neighbours: Vec<Rank>,
    pub(crate) wire: Option<Box<dyn Wire>>,
    /// Whether the node has more ranks than cores.
    pub(crate) crowded: bool,
    tags: Mutex<Tags>,
}

/// Where a communicator's messages for one member go. Each rank picks the tags that it receives on,
/// so ranks need never agree on a number that is free everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Address {
    /// The member's rank in the job.
    pub rank: u32,
    /// The tag that it took for the communicator.
    pub tag: u32,
}

/// A tag of one endpoint, which is free again once this is dropped.
pub struct Tag {
    endpoint: Arc<Endpoint>,
    number: u32,
    reusable: AtomicBool,
}

/// One member's view of a communicator.
pub struct Channel {
    tag: Tag,
    routes: Box<[Route]>,
    uses_wire: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Route {
    pub tag: u32,
    via: u32,
}

/// How a peer is reached.
pub(crate) enum Via {
    Mailbox(Seat),
    Wire(Rank),
}

struct Tags {
    unused: u32,
    freed: Vec<u32>,
}

impl Endpoint {
    /// The endpoint of a job's `rank`. A mailbox comes with the ranks that share its region,
    /// ascending; the wire must reach all others. If `crowded`, waits give the core away at once.
    pub fn new(
        rank: Rank,
        node: Option<(Mailbox, Vec<Rank>)>,
        wire: Option<Box<dyn Wire>>,
        crowded: bool,
    ) -> Arc<Self> {
        let (mailbox, neighbours) = node.map_or((None, Vec::new()), |(m, ranks)| (Some(m), ranks));
        let tags = Mutex::new(Tags { unused: Address::FIRST_TAG, freed: Vec::new() });
        Arc::new(Self { rank, mailbox, neighbours, wire, crowded, tags })
    }

    /// Takes a tag for a new communicator.
    pub fn tag(self: &Arc<Self>) -> Result<Tag> {
        let largest = self.wire.as_ref().map_or(u32::MAX - 1, |wire| wire.largest_tag());
        let mut tags = self.tags.lock();
        let number = match tags.freed.pop() {
            Some(number) => number,
            None if tags.unused > largest => {
                let cure = "free some before using more";
                return Err(Error::Transport(format!("{largest} communicators are live; {cure}")));
            }
            None => {
                tags.unused += 1;
                tags.unused - 1
            }
        };
        Ok(Tag { endpoint: Arc::clone(self), number, reusable: AtomicBool::new(true) })
    }
}

impl Address {
    /// The first tag that any endpoint hands out, so its first communicator needs no exchange.
    pub const FIRST_TAG: u32 = 1;
}

impl Tag {
    /// What the other members must know to reach this one.
    pub fn address(&self) -> Address {
        Address { rank: self.endpoint.rank as u32, tag: self.number }
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        if *self.reusable.get_mut() {
            self.endpoint.tags.lock().freed.push(self.number);
        }
    }
}

impl Channel {
    /// The channel that receives on `tag`, with an address for each member in rank order.
    pub fn new(tag: Tag, members: &[Address]) -> Self {
        let route = |member: &Address| {
            let via = match tag.endpoint.neighbours.binary_search(&(member.rank as Rank)) {
                Ok(seat) => seat as u32,
                Err(_) => member.rank | Route::OVER_WIRE,
            };
            Route { tag: member.tag, via }
        };
        let routes: Box<[_]> = members.iter().map(route).collect();
        let uses_wire = routes.iter().any(|route| matches!(route.via(), Via::Wire(_)));
        Self { tag, routes, uses_wire }
    }

    /// The endpoint that carries it.
    #[inline]
    pub fn endpoint(&self) -> &Arc<Endpoint> {
        &self.tag.endpoint
    }

    #[inline]
    pub(crate) fn tag(&self) -> u32 {
        self.tag.number
    }

    #[inline]
    pub(crate) fn route(&self, peer: Rank) -> Route {
        self.routes[peer]
    }

    pub(crate) fn size(&self) -> usize {
        self.routes.len()
    }

    #[inline]
    pub(crate) fn uses_wire(&self) -> bool {
        self.uses_wire
    }

    /// Keeps its tag from ever being reused: after a failure, stray messages may still bear it.
    pub fn retire(&self) {
        self.tag.reusable.store(false, Ordering::Relaxed);
    }
}

impl Route {
    const OVER_WIRE: u32 = 1 << 31;

    #[inline]
    pub fn via(self) -> Via {
        match self.via & Self::OVER_WIRE {
            0 => Via::Mailbox(self.via as Seat),
            _ => Via::Wire((self.via ^ Self::OVER_WIRE) as Rank),
        }
    }
}
