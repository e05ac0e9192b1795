//! How the members of one communicator are reached.

mod faults;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ring_core::{Rank, Signature};

use crate::ledger::Page;
use crate::node::Seat;
use crate::{Endpoint, Mutex, Tag};

/// One member's view of a communicator.
pub struct Channel {
    tag: Tag,
    /// Its members have it in common, and no other channel of their endpoints does.
    id: u64,
    rank: Rank,
    routes: Box<[Route]>,
    uses_wire: bool,
    /// Where it logs its calls, in the endpoint's ledger.
    page: NonNull<Page>,
    page_index: usize,
    failure: Mutex<faults::Failure>,
}

// SAFETY: the one pointer stands for a shared reference to atomics.
unsafe impl Send for Channel {}
// SAFETY: as above.
unsafe impl Sync for Channel {}

/// Where a communicator's messages for one member go. Each rank picks the tags that it receives on,
/// so ranks need never agree on a number that is free everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Address {
    /// The member's rank in the job.
    pub rank: u32,
    pub(crate) tag: u32,
    /// Tells the communicator from earlier ones with the same tag.
    pub(crate) serial: u32,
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

impl Address {
    /// That of the first tag that a rank's endpoint hands out, which needs no exchange to be known.
    pub fn first(rank: Rank) -> Self {
        Self { rank: rank as u32, tag: 2, serial: 1 }
    }

    /// One that a rank always has, where members can meet before they know each other's.
    pub fn meeting(rank: Rank) -> Self {
        Self { rank: rank as u32, tag: 1, serial: 0 }
    }
}

impl Channel {
    /// The channel that receives on `tag`, with an address for each member in rank order.
    ///
    /// # Panics
    ///
    /// If the tag's own is not among them.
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
        let rank = members.iter().position(|&member| member == tag.address());
        let rank = rank.expect("a rank is a member of its own communicator");
        let mut id = DefaultHasher::new();
        members.hash(&mut id);
        let page_index = tag.endpoint.writers.lock().add();
        let page = tag.endpoint.ledger().page(page_index).into();
        let failure = Mutex::default();
        Self { tag, id: id.finish(), rank, routes, uses_wire, page, page_index, failure }
    }

    /// The endpoint that carries it.
    #[inline]
    pub fn endpoint(&self) -> &Arc<Endpoint> {
        &self.tag.endpoint
    }

    /// This member's rank.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// Notes that this member has begun a call, for those that come to wait for it there.
    #[inline]
    pub fn log(&self, call: &Signature) {
        self.page().write(self.id, call);
    }

    /// Notes that this rank will come to no more meetings, and takes its leave on this channel.
    pub fn log_leave(&self) {
        self.endpoint().ledger().log_leave(self.id);
    }

    #[inline]
    pub(crate) fn tag(&self) -> u32 {
        self.tag.address().tag
    }

    #[inline]
    pub(crate) fn route(&self, peer: Rank) -> Route {
        self.routes[peer]
    }

    pub(crate) fn size(&self) -> usize {
        self.routes.len()
    }

    /// Whether any member is reached over the wire.
    #[inline]
    pub fn uses_wire(&self) -> bool {
        self.uses_wire
    }

    #[inline]
    fn page(&self) -> &Page {
        // SAFETY: it lies in the endpoint's box or mapping, which the tag keeps in place.
        unsafe { self.page.as_ref() }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.endpoint().writers.lock().remove(self.page_index);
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
