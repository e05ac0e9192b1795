//! How the members of one communicator are reached.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, Rank, Result, Signature};

use crate::control::Notice;
use crate::node::Seat;
use crate::{Endpoint, Tag};

/// One member's view of a communicator.
pub struct Channel {
    tag: Tag,
    /// The same on every member.
    /// Its members have it in common, and no other channel of their endpoints does.
    id: u64,
    rank: Rank,
    routes: Box<[Route]>,
    uses_wire: bool,
    heard_of_failure: AtomicBool,
}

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
        Self { rank: rank as u32, tag: 1, serial: 1 }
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
        Self {
            tag,
            id: id.finish(),
            rank,
            routes,
            uses_wire,
            heard_of_failure: AtomicBool::new(false),
        }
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

    /// Tells `peer` that this member is waiting for it in a call, unless its process has died.
    pub fn tell_waiting(&self, peer: Rank, call: &Signature) -> Result<()> {
        match (self.route(peer).via(), &self.endpoint().mailbox) {
            (Via::Mailbox(seat), Some(mailbox)) if mailbox.has_died(seat) => {
                return Err(Error::PeerGone { peer });
            }
            _ => self.tell(peer, false, *call),
        }
        Ok(())
    }

    /// Ends the channel, and tells every other member, unless one of them has told this one.
    pub fn fail(&self) {
        self.tag.retire();
        if !self.heard_of_failure.swap(true, Ordering::Relaxed) {
            let others = (0..self.size()).filter(|&peer| peer != self.rank);
            others.for_each(|peer| self.tell(peer, true, Signature::default()));
        }
    }

    /// A member that has said that it failed.
    pub fn take_failure(&self) -> Option<Rank> {
        let notice = self.take(|notice| notice.failed == 1)?;
        self.heard_of_failure.store(true, Ordering::Relaxed);
        Some(notice.from as Rank)
    }

    /// A member that has said that it waits for this one, in call number `latest` or an earlier one.
    pub fn take_waiter(&self, latest: u32) -> Option<(Rank, Signature)> {
        let begun = |call: &Signature| latest.wrapping_sub(call.sequence()) <= u32::MAX / 2;
        let notice = self.take(|notice| notice.failed == 0 && begun(&notice.signature))?;
        Some((notice.from as Rank, notice.signature))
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

    fn tell(&self, peer: Rank, failed: bool, signature: Signature) {
        let endpoint = self.endpoint();
        let to = match self.route(peer).via() {
            Via::Mailbox(seat) => endpoint.neighbours[seat],
            Via::Wire(rank) => rank,
        };
        let notice =
            Notice { channel: self.id, from: self.rank as u32, failed: failed.into(), signature };
        endpoint.control.send(endpoint.wire(), to, notice);
    }

    fn take(&self, wanted: impl Fn(&Notice) -> bool) -> Option<Notice> {
        let endpoint = self.endpoint();
        endpoint.control.take(endpoint.rank, |notice| notice.channel == self.id && wanted(notice))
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
