//! The least helpful transport that `SendRecv` allows.
//!
//! It buffers nothing: a send completes only once its receive is posted, and no more than
//! `IN_FLIGHT` to one peer may be incomplete. It writes to a receiver's memory as early as it may,
//! and reads lent bytes both as early and as late as it may.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ptr::{without_provenance, without_provenance_mut};

use ring_core::fault::Result;
use ring_core::{IN_FLIGHT, Rank, SendRecv};

use crate::memory::Space;
use crate::tape::Tape;

pub struct Network<'a> {
    spaces: &'a [RefCell<Space>],
    notice_bytes: usize,
    /// One for each receiver and sender that have met.
    channels: Vec<Option<Box<Channel>>>,
    stations: Vec<Station>,
    /// The ranks that may be able to go on.
    ready: VecDeque<Rank>,
    /// Sends and posts that have not ended in a receive.
    outstanding: usize,
}

/// One rank's end of the network.
pub struct Link<'a, 'b> {
    pub network: &'a mut Network<'b>,
    pub rank: Rank,
}

#[derive(Clone, Default)]
struct Station {
    incomplete_sends: usize,
    /// How often all its sends have completed. Each time ends its loans.
    flushes: usize,
    is_ready: bool,
    awaited: Option<Rank>,
}

/// The nth message meets the nth post.
#[derive(Default)]
struct Channel {
    messages: VecDeque<Message>,
    posts: VecDeque<Post>,
}

struct Message {
    len: usize,
    bytes: Tape,
    loan: Option<Loan>,
}

struct Loan {
    address: usize,
    flushes: usize,
}

#[derive(Clone, Copy)]
struct Post {
    len: usize,
    into: Option<usize>,
}

impl<'a> Network<'a> {
    pub fn new(spaces: &'a [RefCell<Space>], notice_bytes: usize) -> Self {
        Self {
            spaces,
            notice_bytes,
            channels: (0..spaces.len().pow(2)).map(|_| None).collect(),
            stations: vec![Station::default(); spaces.len()],
            ready: VecDeque::new(),
            outstanding: 0,
        }
    }

    pub fn wake(&mut self, rank: Rank) {
        if !std::mem::replace(&mut self.stations[rank].is_ready, true) {
            self.ready.push_back(rank);
        }
    }

    pub fn next_ready(&mut self) -> Option<Rank> {
        self.ready.pop_front().inspect(|&rank| self.stations[rank].is_ready = false)
    }

    pub fn is_empty(&self) -> bool {
        self.outstanding == 0
    }

    fn channel(&mut self, from: Rank, to: Rank) -> &mut Channel {
        assert!(from != to && from.max(to) < self.spaces.len(), "a message from {from} to {to}");
        self.channels[to * self.spaces.len() + from].get_or_insert_default()
    }

    fn post(&mut self, from: Rank, to: Rank, post: Post) {
        self.outstanding += 1;
        let posts = &mut self.channel(from, to).posts;
        let index = posts.len();
        posts.push_back(post);
        self.meet(from, to, index);
    }

    fn dispatch(&mut self, from: Rank, to: Rank, message: Message) {
        self.outstanding += 1;
        self.stations[from].incomplete_sends += 1;
        let messages = &mut self.channel(from, to).messages;
        let index = messages.len();
        messages.push_back(message);
        self.meet(from, to, index);
    }

    /// Completes a send, if both it and its post are there.
    fn meet(&mut self, from: Rank, to: Rank, index: usize) {
        let receiver = &self.spaces[to];
        let Channel { messages, posts } = self.channel(from, to);
        let (Some(message), Some(post)) = (messages.get(index), posts.get(index)) else { return };
        assert_eq!(message.len, post.len, "rank {from} sends another length than {to} expects");
        if let Some(address) = post.into {
            receiver.borrow_mut().write(address, post.len, &message.bytes);
        }
        self.stations[from].incomplete_sends -= 1;
        self.wake(from);
        self.wake(to);
    }

    /// Only a receiver's answer can tell a sender, before its next flush, that a loan has ended.
    fn check_loan(&self, from: Rank, to: Rank, message: &Message) {
        let lasts = |loan: &&Loan| loan.flushes == self.stations[from].flushes;
        if let Some(loan) = message.loan.as_ref().filter(lasts) {
            let now = self.spaces[from].borrow().read(loan.address, message.len);
            assert!(now == message.bytes, "rank {from} overwrote bytes that it lent to {to}");
        }
    }
}

impl Link<'_, '_> {
    fn space(&self) -> &RefCell<Space> {
        &self.network.spaces[self.rank]
    }

    fn station(&mut self) -> &mut Station {
        &mut self.network.stations[self.rank]
    }
}

// SAFETY: the pointers are addresses in a `Space`, and only an `Algebra` is given them.
unsafe impl SendRecv for Link<'_, '_> {
    fn notice_bytes(&self) -> usize {
        self.network.notice_bytes
    }

    fn saves_buffers(&self) -> bool {
        true
    }

    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        self.network.post(from, self.rank, Post { len, into: into.map(<*mut u8>::addr) });
        Ok(())
    }

    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>> {
        if self.network.channel(from, self.rank).posts.is_empty() {
            assert_eq!(self.notice_bytes(), 0, "a message from {from} was not announced");
            self.network.post(from, self.rank, Post { len, into: None });
        }
        let channel = self.network.channel(from, self.rank);
        let Some(message) = channel.messages.pop_front() else {
            self.station().awaited = Some(from);
            return Ok(None);
        };
        let post = channel.posts.pop_front().expect("it has just been posted, if not before");
        assert_eq!(post.len, len, "messages from {from} were announced in another order");
        self.network.outstanding -= 2;
        self.network.check_loan(from, self.rank, &message);
        let slot = || self.space().borrow_mut().add_slot(message.bytes);
        Ok(Some(without_provenance(post.into.unwrap_or_else(slot))))
    }

    fn release(&mut self) -> Result<()> {
        self.space().borrow_mut().free_slots();
        Ok(())
    }

    fn reserve(
        &mut self,
        to: &[Rank],
        _: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        let full = to.iter().copied().find(|&peer| {
            let Channel { messages, posts } = self.network.channel(self.rank, peer);
            messages.len() >= posts.len() + IN_FLIGHT
        });
        self.station().awaited = full;
        if full.is_none() && lent.is_none() {
            slots.push(without_provenance_mut(self.space().borrow_mut().add_slot(Tape::default())));
        }
        Ok(full.is_none())
    }

    unsafe fn send(&mut self, to: &[Rank], len: usize, lent: Option<*const u8>) -> Result<()> {
        let bytes = match lent {
            Some(data) => self.space().borrow().read(data.addr(), len),
            None => self.space().borrow_mut().take_last_slot(),
        };
        let flushes = self.station().flushes;
        for (&peer, bytes) in to.iter().zip(std::iter::repeat_n(bytes, to.len())) {
            let loan = lent.map(|data| Loan { address: data.addr(), flushes });
            self.network.dispatch(self.rank, peer, Message { len, bytes, loan });
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<bool> {
        let station = self.station();
        station.awaited = None;
        station.flushes += usize::from(station.incomplete_sends == 0);
        Ok(station.incomplete_sends == 0)
    }

    fn awaited(&self) -> Option<Rank> {
        self.network.stations[self.rank].awaited
    }
}
