//! One rank's means of reaching the others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ring_core::{Error, Rank, Result};

use crate::control::Control;
use crate::ledger::{Ledger, Writers};
use crate::wire::Lane;
use crate::{Address, Mailbox, Mutex, Noticeboard, Wire};

/// One rank's connection to the other ranks of its job. Threads may share it.
pub struct Endpoint {
    pub(crate) rank: Rank,
    pub(crate) mailbox: Option<Mailbox>,
    /// Present if peers can ask about it, and there is no mailbox to hold it.
    own_ledger: Option<Box<Ledger>>,
    pub(crate) writers: Mutex<Writers>,
    /// The job's ranks on this node, in the order of their seats, which is ascending.
    pub(crate) neighbours: Vec<Rank>,
    wire: Option<Arc<dyn Wire>>,
    pub(crate) control: Control,
    /// Whether the node may have more ranks than cores.
    pub(crate) crowded: bool,
    tags: Mutex<Tags>,
}

/// A tag of one endpoint, which is free again once this is dropped.
pub struct Tag {
    pub(crate) endpoint: Arc<Endpoint>,
    address: Address,
    reusable: AtomicBool,
}

/// Tags are issued in a cycle, so that a freed one rests as long as can be. Ranks that disagree while
/// they only send never notice, and their stray messages must not reach a later communicator.
#[derive(Default)]
struct Tags {
    issued: u32,
    last: u32,
    taken: BTreeSet<u32>,
}

impl Endpoint {
    /// The endpoint of a job's `rank`, if all its ranks are threads with seats in one region.
    pub fn among_threads(
        rank: Rank,
        mailbox: Mailbox,
        board: Noticeboard,
        crowded: bool,
    ) -> Arc<Self> {
        let neighbours = (0..mailbox.seats()).collect();
        Self::new(rank, Some((mailbox, neighbours)), None, Control::Threads(board), crowded)
    }

    /// The endpoint of a job's `rank`, if a wire reaches all its ranks. A mailbox comes with the
    /// ranks that share its region, ascending. If `crowded`, waits give the core away at once.
    pub fn on_wire(
        rank: Rank,
        wire: Arc<dyn Wire>,
        node: Option<(Mailbox, Vec<Rank>)>,
        crowded: bool,
    ) -> Arc<Self> {
        let control = if wire.receives_from_any() {
            Control::Wire(Mutex::default())
        } else {
            Control::Absent
        };
        Self::new(rank, node, Some(wire), control, crowded)
    }

    /// An endpoint for setting up a proper one on the same wire. It listens for no notices.
    pub fn provisional(rank: Rank, wire: Arc<dyn Wire>) -> Arc<Self> {
        Self::new(rank, None, Some(wire), Control::Absent, true)
    }

    /// Takes a tag for a new communicator.
    pub fn tag(self: &Arc<Self>) -> Result<Tag> {
        let largest = self.wire().map_or(u32::MAX, |wire| wire.largest_tag() / Lane::COUNT - 1);
        let mut tags = self.tags.lock();
        let first = Address::first(self.rank).tag;
        let mut in_turn = (first.max(tags.last.wrapping_add(1))..=largest).chain(first..=tags.last);
        let Some(tag) = in_turn.find(|&tag| tags.taken.insert(tag)) else {
            let cure = "free some before making more";
            return Err(Error::Transport(format!("{largest} communicators are live; {cure}")));
        };
        tags.last = tag;
        tags.issued = tags.issued.wrapping_add(1);
        let address = Address { rank: self.rank as u32, tag, serial: tags.issued };
        Ok(Tag { endpoint: Arc::clone(self), address, reusable: AtomicBool::new(true) })
    }

    /// The tag of [`Address::meeting`]. Only one channel at a time may make calls with it.
    pub fn meeting_tag(self: &Arc<Self>) -> Tag {
        Tag {
            endpoint: Arc::clone(self),
            address: Address::meeting(self.rank),
            reusable: AtomicBool::new(false),
        }
    }

    /// Whether all of a job's `ranks` share memory with this one.
    pub fn neighbours_all(&self, ranks: usize) -> bool {
        self.neighbours.len().max(1) == ranks
    }

    /// Takes in notices and answers them, and keeps the program's own traffic on the wire moving: a
    /// peer may be stuck in a send that only this rank's MPI can complete.
    pub fn poll(&self) {
        self.control.poll(self.wire(), self.ledger());
    }

    /// Whether a rank should do everything else at once when it has to wait.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    #[inline]
    pub(crate) fn ledger(&self) -> &Ledger {
        /// For the many short-lived endpoints that no peer can ask.
        static UNREAD: Ledger = Ledger::new();
        match &self.mailbox {
            Some(mailbox) => mailbox.ledger(None),
            None => self.own_ledger.as_deref().unwrap_or(&UNREAD),
        }
    }

    #[inline]
    pub(crate) fn wire(&self) -> Option<&dyn Wire> {
        self.wire.as_deref()
    }

    fn new(
        rank: Rank,
        node: Option<(Mailbox, Vec<Rank>)>,
        wire: Option<Arc<dyn Wire>>,
        control: Control,
        crowded: bool,
    ) -> Arc<Self> {
        let (mailbox, neighbours) = node.unzip();
        let needs_ledger = mailbox.is_none() && !matches!(control, Control::Absent);
        Arc::new(Self {
            rank,
            own_ledger: needs_ledger.then(|| Box::new(Ledger::new())),
            writers: Mutex::default(),
            mailbox,
            neighbours: neighbours.unwrap_or_default(),
            wire,
            control,
            crowded,
            tags: Mutex::default(),
        })
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.control.close(self.wire.as_deref().filter(|wire| wire.is_open()));
    }
}

impl Tag {
    /// What the other members must know to reach this one.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// Keeps it from ever being reused: after a failure, stray messages may still bear it.
    pub fn retire(&self) {
        self.reusable.store(false, Ordering::Relaxed);
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        if *self.reusable.get_mut() {
            self.endpoint.tags.lock().taken.remove(&self.address.tag);
        }
    }
}
