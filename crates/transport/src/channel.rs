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

    /// Notes that this member has begun a call, for those that come to wait for it there.
    #[inline]
    pub fn log(&self, call: &Signature) {
        self.endpoint().ledger().write(self.id, call);
    }

    /// Notes that this rank will come to no more meetings, and takes its leave on this channel.
    pub fn log_leave(&self) {
        self.endpoint().ledger().close(self.id);
    }

    /// Finds out whether `peer` has died, or has made another call than the one that has waited for it
    /// through this many `enquiries`. From another node, the answer comes later, as a notice.
    pub fn enquire(&self, peer: Rank, call: &Signature, enquiries: u32) -> Result<()> {
        match (self.route(peer).via(), &self.endpoint().mailbox) {
            (Via::Mailbox(seat), Some(mailbox)) => {
                match mailbox.ledger(Some(seat)).counterpart(self.id, call) {
                    Some(theirs) if theirs.contradicts(call) => {
                        return Err(Error::Mismatch { peer, ours: *call, theirs });
                    }
                    _ if mailbox.has_died(seat) => return Err(Error::PeerGone { peer }),
                    _ => {}
                }
            }
            // A question keeps, unless very many crowd it out.
            _ if enquiries.is_power_of_two() => self.tell(peer, Notice::QUESTION, peer, [*call; 2]),
            _ => {}
        }
        Ok(())
    }

    /// A rank that only sends may be calls ahead before a mismatch shows. This gives the mismatch
    /// in the earlier of its two calls, if the ledgers within reach still have that.
    pub fn trace_back(&self, peer: Rank, ours: Signature, theirs: Signature) -> Option<Error> {
        let endpoint = self.endpoint();
        let (ours, theirs) = match (self.route(peer).via(), &endpoint.mailbox) {
            _ if ours.sequence() > theirs.sequence() => {
                (endpoint.ledger().read(self.id, theirs.sequence())?, theirs)
            }
            (Via::Mailbox(seat), Some(mailbox)) => {
                (ours, mailbox.ledger(Some(seat)).read(self.id, ours.sequence())?)
            }
            _ => return None,
        };
        ours.contradicts(&theirs).then_some(Error::Mismatch { peer, ours, theirs })
    }

    /// Ends the channel, and tells every other member, unless one of them has told this one. Any
    /// `calls` that disagree, this member's first, go along for those that can trace them back.
    pub fn fail(&self, calls: Option<[Signature; 2]>) {
        self.tag.retire();
        if !self.heard_of_failure.swap(true, Ordering::Relaxed) {
            let others = (0..self.size()).filter(|&peer| peer != self.rank);
            others.for_each(|peer| {
                self.tell(peer, Notice::FAILURE, self.rank, calls.unwrap_or_default())
            });
        }
    }

    /// Answers questions about any channel, and gives any bad news about this one.
    #[cold]
    pub fn read_notices(&self) -> Result<()> {
        let endpoint = self.endpoint();
        endpoint.poll();
        let is_bad_news =
            |notice: &Notice| notice.channel == self.id && notice.kind != Notice::QUESTION;
        let Some(notice) = endpoint.control.take(endpoint.rank, is_bad_news) else { return Ok(()) };
        let (peer, [ours, theirs]) = (notice.member as Rank, notice.calls);
        if notice.kind == Notice::ANSWER {
            return Err(Error::Mismatch { peer, ours, theirs });
        }
        self.heard_of_failure.store(true, Ordering::Relaxed);
        let [senders, its_peers] = notice.calls;
        let was_behind = senders.sequence() < its_peers.sequence();
        let traced = was_behind.then(|| self.trace_back(peer, its_peers, senders)).flatten();
        Err(traced.unwrap_or(Error::PeerGone { peer }))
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

    fn tell(&self, peer: Rank, kind: u32, member: Rank, calls: [Signature; 2]) {
        let endpoint = self.endpoint();
        let to = match self.route(peer).via() {
            Via::Mailbox(seat) => endpoint.neighbours[seat],
            Via::Wire(rank) => rank,
        };
        let (member, asker) = (member as u32, endpoint.rank as u64);
        let notice = Notice { channel: self.id, kind, member, asker, calls };
        endpoint.control.send(endpoint.wire(), to, notice);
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
