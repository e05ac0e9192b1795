//! How the members of one communicator are reached.

mod call;
mod faults;

use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use ring_core::{Rank, Signature};

use crate::call_log::Page;
use crate::node::{LocalRank, Neighbour};
use crate::wire::{PATIENCE, Port};
use crate::{Endpoint, Mutex, Name, Wire};
pub(crate) use call::{Call, OnWire, Peer};

/// One member's view of a communicator.
pub struct Channel {
    members: Arc<Members>,
    /// What each message needs of them.
    neighbours: NonNull<[Option<NonNull<Neighbour>>]>,
    regulars: NonNull<[AtomicPtr<Port>]>,
    /// Present if any peer is reached over it.
    wire: Option<NonNull<dyn Wire>>,
    /// The tests of the wire in one poll, by a thread that has nothing else to do.
    pub(crate) patience: u32,
    name: Name,
    /// Where it logs its calls, in the endpoint's log.
    page: NonNull<Page>,
    page_index: usize,
    failure: Mutex<faults::Failure>,
}

// SAFETY: its pointers stand for shared references to what its members keep.
unsafe impl Send for Channel {}
// SAFETY: as above.
unsafe impl Sync for Channel {}

/// Some ranks of a job, in the order of a communicator. Its duplicates share this.
pub struct Members {
    endpoint: Arc<Endpoint>,
    rank: Rank,
    routes: Box<[Route]>,
    /// The queues to each that is on the node. It stops after the last of those.
    neighbours: Box<[Option<NonNull<Neighbour>>]>,
    /// The port of each that has a [regular](Port::is_regular) one, once it has been used, or else null. Only
    /// the pages that are written take memory.
    regulars: Box<[AtomicPtr<Port>]>,
    uses_wire: bool,
}

// SAFETY: its pointers stand for shared references into its endpoint.
unsafe impl Send for Members {}
// SAFETY: as above.
unsafe impl Sync for Members {}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Route(u32);

/// How a peer is reached.
pub(crate) enum Via {
    Mailbox(LocalRank),
    Wire(Rank),
}

impl Members {
    /// Those with these `ranks` in the job.
    ///
    /// # Panics
    ///
    /// If the endpoint's own is not among them.
    pub fn new(endpoint: Arc<Endpoint>, ranks: &[Rank]) -> Arc<Self> {
        let route = |rank| match endpoint.neighbours.binary_search(rank) {
            Ok(local) => Route(local as u32),
            Err(_) => Route(*rank as u32 | Route::OVER_WIRE),
        };
        let routes: Box<[_]> = ranks.iter().map(route).collect();
        let rank = ranks.iter().position(|&rank| rank == endpoint.rank);
        let rank = rank.expect("a rank is a member of its own communicator");
        let is_distant = |route: &Route| matches!(route.via(), Via::Wire(_));
        let uses_wire = routes.len() > 1 && routes.iter().any(is_distant);
        let neighbour = |route: &Route| match (route.via(), &endpoint.mailbox) {
            (Via::Mailbox(local), Some(mailbox)) => {
                Some(NonNull::from(&mailbox.neighbours()[local]))
            }
            _ => None,
        };
        let near = routes.iter().rposition(|route| !is_distant(route)).map_or(0, |last| last + 1);
        let neighbours = routes[..near].iter().map(neighbour).collect();
        // SAFETY: zeros are null pointers.
        let regulars = unsafe {
            transmute::<Box<[usize]>, Box<[AtomicPtr<Port>]>>(
                vec![0; if uses_wire { ranks.len() } else { 0 }].into(),
            )
        };
        Arc::new(Self { endpoint, rank, routes, neighbours, regulars, uses_wire })
    }

    /// This member's rank.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// A member's rank in the job.
    pub fn in_job(&self, member: Rank) -> Rank {
        match self.routes[member].via() {
            Via::Mailbox(local) => self.endpoint.neighbours[local],
            Via::Wire(rank) => rank,
        }
    }
}

impl Channel {
    /// The channel that all `members` know by this `name`. Making it sends nothing.
    pub fn new(members: Arc<Members>, name: Name) -> Self {
        let page_index = members.endpoint.writers.lock().add();
        let page = members.endpoint.log().page(page_index).into();
        let (neighbours, regulars) =
            (NonNull::from(&*members.neighbours), NonNull::from(&*members.regulars));
        let wire = members.endpoint.wire().filter(|_| members.uses_wire).map(NonNull::from);
        let patience = if members.endpoint.is_crowded() { 1 } else { PATIENCE };
        Self {
            members,
            wire,
            patience,
            neighbours,
            regulars,
            name,
            page,
            page_index,
            failure: Mutex::default(),
        }
    }

    /// Its name.
    #[inline]
    pub fn name(&self) -> Name {
        self.name
    }

    /// Whether all its members share memory.
    #[inline]
    pub fn is_within_node(&self) -> bool {
        self.wire.is_none()
    }

    /// Whether it has a wire, and that is MPI.
    pub fn is_over_mpi(&self) -> bool {
        self.wire()
            .is_some_and(|wire| wire.as_mpi().is_some_and(|mpi| std::ptr::addr_eq(mpi, wire)))
    }

    /// Its members.
    pub fn members(&self) -> &Arc<Members> {
        &self.members
    }

    /// Notes that this member has begun a call, for those that come to wait for it there.
    #[inline]
    pub fn log(&self, call: &Signature) {
        self.page().write(self.name.0, call);
    }

    #[inline]
    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.members.endpoint
    }

    #[inline]
    pub(crate) fn route(&self, peer: Rank) -> Route {
        self.members.routes[peer]
    }

    /// That of a peer on the wire.
    #[inline(always)]
    pub(crate) fn port(&self, peer: Peer) -> &Port {
        self.regular(peer.member).unwrap_or_else(|| self.find_port(peer))
    }

    /// The same, if it is regular and has been used.
    #[inline(always)]
    pub(crate) fn regular(&self, peer: Rank) -> Option<&Port> {
        // SAFETY: the members keep the list in place, and their endpoint keeps what it points to.
        unsafe { self.regulars.as_ref().get(peer)?.load(Acquire).as_ref() }
    }

    /// The queues to and from a peer, if it is on the node.
    #[inline(always)]
    pub(crate) fn neighbour(&self, peer: Rank) -> Option<&Neighbour> {
        // SAFETY: the members keep the list in place, and their endpoint keeps what it points to.
        unsafe { Some(self.neighbours.as_ref().get(peer)?.as_ref()?.as_ref()) }
    }

    /// The same, for a peer that is known to be.
    ///
    /// # Safety
    ///
    /// It must.
    #[inline(always)]
    pub(crate) unsafe fn known_neighbour(&self, peer: Rank) -> &Neighbour {
        // SAFETY: as above, and the caller's promise.
        unsafe { self.neighbours.as_ref().get_unchecked(peer).unwrap_unchecked().as_ref() }
    }

    /// The number of its members.
    #[inline]
    pub fn size(&self) -> usize {
        self.members.routes.len()
    }

    /// The endpoint's, if any peer is reached over it.
    #[inline(always)]
    pub(crate) fn wire(&self) -> Option<&(dyn Wire + 'static)> {
        // SAFETY: the members keep the endpoint, and that keeps it.
        self.wire.map(|wire| unsafe { wire.as_ref() })
    }

    #[inline(never)]
    fn find_port(&self, peer: Peer) -> &Port {
        let port = self.endpoint().port(peer.at);
        if let Some(place) = self.members.regulars.get(peer.member).filter(|_| port.is_regular) {
            place.store(std::ptr::from_ref(port).cast_mut(), Release);
        }
        port
    }

    #[inline]
    fn page(&self) -> &Page {
        // SAFETY: it lies in the endpoint's box or mapping, which the members keep in place.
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
        match self.0 & Self::OVER_WIRE {
            0 => Via::Mailbox(self.0 as LocalRank),
            _ => Via::Wire((self.0 ^ Self::OVER_WIRE) as Rank),
        }
    }
}
