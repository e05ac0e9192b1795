//! One call's messages over a wire.
//!
//! The first message of a call between two ranks starts with a *greeting*: the call's signature, the
//! message's length and its first bytes, which for a short message are all of them. Everything else
//! travels bare, straight between the callers' buffers where it can. A rank starts no bare receive
//! until it has accepted the sender's greeting, so it never takes in data of another call.

use std::collections::VecDeque;
use std::ops::Range;
use std::{mem, ptr};

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, IN_FLIGHT, Rank, Result, Signature};

use super::Ticket;
use super::staging::{Held, Staging};
use crate::link::{Call, Peer};

/// The longest greeting. MPIs send this much without first asking the receiver.
const GREETING_BYTES: usize = 4000;
const HEADER_BYTES: usize = size_of::<Header>();
/// The payload that a greeting can carry.
const HEAD_BYTES: usize = GREETING_BYTES - HEADER_BYTES;

#[derive(Default)]
pub(crate) struct Traffic {
    /// Counts calls, so that `contacts` need not be cleared for each.
    call: u64,
    contacts: Vec<Contact>,
    outgoing: Vec<Outgoing>,
    /// In the order in which they will be received. The first `held` have been.
    incoming: VecDeque<Incoming>,
    held: usize,
    /// How many of `incoming` wait for a greeting.
    greetings: usize,
    /// Whether the call has received bytes that a peer may have lent.
    pub read_lent_bytes: bool,
    /// The slot of the message that has been reserved.
    staged: Option<Held>,
    staging: Staging,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    signature: Signature,
    len: u64,
}

/// The last call in which each thing happened with one member.
#[derive(Clone, Copy, Default)]
struct Contact {
    greeted: u64,
    awaited: u64,
    accepted: u64,
    /// The transfers to it that have not completed.
    outgoing: usize,
}

struct Outgoing {
    member: Rank,
    data: *const u8,
    ticket: Ticket,
    buffer: Option<Held>,
}

struct Incoming {
    member: Rank,
    from: Rank,
    len: usize,
    /// Where the payload goes; null until that is known.
    data: *mut u8,
    buffer: Option<Held>,
    stage: Stage,
}

enum Stage {
    Greeting(Ticket, Held),
    /// Behind a greeting that has not come yet.
    Deferred,
    Bare(Ticket),
    Arrived,
}

impl Traffic {
    #[inline]
    pub fn begin(&mut self, members: usize) {
        self.call += 1;
        self.staging.trim();
        if self.contacts.len() < members {
            self.contacts.resize(members, Contact::default());
        }
    }

    /// Whether one more message may go to each of `to`.
    #[inline]
    pub fn has_room(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
    ) -> Result<bool> {
        // A greeting is one transfer more.
        let room =
            |this: &Self| to.clone().all(|peer| this.contacts[peer.member].outgoing <= IN_FLIGHT);
        Ok(room(self) || self.flush(call)? || room(self))
    }

    /// Adds a slot for the next message, unless it is long and can be sent from where it is lent.
    /// The slot has room for a header before it.
    #[inline]
    pub fn stage(&mut self, len: usize, lent: bool, slots: &mut Vec<*mut u8>) {
        if !lent || len <= HEAD_BYTES {
            slots.push(
                self.staged
                    .insert(self.staging.take(HEADER_BYTES + len))
                    .data
                    .wrapping_add(HEADER_BYTES),
            );
        }
    }

    /// Sends the bytes staged, or else those at `lent`.
    #[inline]
    pub unsafe fn send(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer>,
        len: usize,
        lent: Option<*const u8>,
    ) -> Result<()> {
        let head = len.min(HEAD_BYTES);
        let (data, staged) = match (&self.staged, lent) {
            (Some(slot), _) => (slot.data.wrapping_add(HEADER_BYTES).cast_const(), true),
            (None, lent) => (lent.unwrap_or_default(), false),
        };
        // A staged message is its own greeting. A lent one needs its head copied, once.
        let mut greeting = self.staged.take();
        let mut signed = false;
        for peer in to {
            let mut sent = 0;
            if mem::replace(&mut self.contacts[peer.member].greeted, self.call) != self.call {
                let buffer = greeting.get_or_insert_with(|| self.staging.take(GREETING_BYTES));
                // SAFETY: the buffer is aligned, holds both parts, and is kept until the send ends.
                unsafe {
                    if !mem::replace(&mut signed, true) {
                        buffer.data.cast::<Header>().write(Header {
                            signature: call.signature_for(peer.member),
                            len: len as u64,
                        });
                        if !staged {
                            ptr::copy_nonoverlapping(data, buffer.data.add(HEADER_BYTES), head);
                        }
                    }
                    self.start(call, peer, buffer.data, HEADER_BYTES + head, Some(buffer))?;
                }
                if head == len {
                    continue;
                }
                sent = head;
            }
            // SAFETY: lent bytes last until `flush` has seen this send end, and so does the buffer.
            unsafe {
                self.start(
                    call,
                    peer,
                    data.add(sent),
                    len - sent,
                    greeting.as_ref().filter(|_| staged),
                )?
            };
        }
        if let Some(held) = greeting {
            self.staging.give_back(held);
        }
        Ok(())
    }

    /// A member that has yet to take a message.
    pub fn slow_receiver(&self) -> Option<Rank> {
        self.outgoing.first().map(|send| send.member)
    }

    /// Whether a send that starts within `bytes` has yet to complete.
    pub fn is_reading(&self, bytes: Range<*const u8>) -> bool {
        self.outgoing.iter().any(|send| bytes.contains(&send.data))
    }

    /// Whether every send has completed.
    #[inline]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        let mut index = 0;
        while let Some(send) = self.outgoing.get_mut(index) {
            if !call.wire().test(&mut send.ticket)? {
                index += 1;
                continue;
            }
            let Outgoing { member, buffer, .. } = self.outgoing.swap_remove(index);
            self.contacts[member].outgoing -= 1;
            if let Some(held) = buffer {
                self.staging.give_back(held);
            }
        }
        Ok(self.outgoing.is_empty())
    }

    #[inline]
    pub unsafe fn expect(
        &mut self,
        call: Call<'_>,
        member: Rank,
        from: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<()> {
        let data = into.unwrap_or_default();
        let mut message =
            Incoming { member, from, len, data, buffer: None, stage: Stage::Deferred };
        let contact = &mut self.contacts[member];
        if contact.accepted == self.call {
            message.receive_after(&[], call, &mut self.staging)?;
        } else if mem::replace(&mut contact.awaited, self.call) != self.call {
            let buffer = self.staging.take(GREETING_BYTES);
            // SAFETY: the buffer is kept until the receive ends.
            let ticket = unsafe {
                call.wire().receive(Some(from), call.channel.tag(), buffer.data, GREETING_BYTES)?
            };
            message.stage = Stage::Greeting(ticket, buffer);
            self.greetings += 1;
        }
        self.incoming.push_back(message);
        Ok(())
    }

    /// The next message that was expected.
    #[inline]
    pub fn receive(&mut self, call: Call<'_>) -> Result<Option<*const u8>> {
        self.read_greeting(call, self.held)?;
        let message = &mut self.incoming[self.held];
        let arrived = match &mut message.stage {
            Stage::Bare(ticket) => call.wire().test(ticket)?,
            stage => matches!(stage, Stage::Arrived),
        };
        if !arrived {
            return Ok(None);
        }
        message.stage = Stage::Arrived;
        self.read_lent_bytes |= message.len > HEAD_BYTES;
        self.held += 1;
        Ok(Some(message.data))
    }

    #[inline]
    pub fn release(&mut self) {
        for _ in 0..mem::take(&mut self.held) {
            if let Some(held) = self.incoming.pop_front().and_then(|message| message.buffer) {
                self.staging.give_back(held);
            }
        }
    }

    /// Looks for all the greetings that are due, so that their senders' transfers can start.
    #[inline]
    pub fn read_greetings(&mut self, call: Call<'_>) -> Result<()> {
        if self.greetings > 0 {
            (self.held..self.incoming.len())
                .try_for_each(|index| self.read_greeting(call, index))?;
        }
        Ok(())
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        if self.incoming.is_empty() && self.outgoing.is_empty() && self.staged.is_none() {
            return;
        }
        for message in self.incoming.drain(..) {
            if let Stage::Greeting(ticket, _) | Stage::Bare(ticket) = message.stage {
                call.wire().cancel_receive(ticket);
            }
        }
        for Outgoing { ticket, buffer, .. } in self.outgoing.drain(..) {
            call.wire().forget_send(ticket);
            if let Some(held) = buffer {
                self.staging.leak(held);
            }
        }
        *self = Self::default();
    }

    #[inline]
    unsafe fn start(
        &mut self,
        call: Call<'_>,
        to: Peer,
        data: *const u8,
        len: usize,
        buffer: Option<&Held>,
    ) -> Result<()> {
        // SAFETY: the caller keeps the bytes until `flush` has seen the send end.
        let ticket = unsafe { call.wire().send(to.at, to.tag, data, len)? };
        let buffer = buffer.map(|held| self.staging.share(held));
        self.outgoing.push(Outgoing { member: to.member, data, ticket, buffer });
        self.contacts[to.member].outgoing += 1;
        Ok(())
    }

    /// If a message waits for a greeting and that has come, accepts it and starts what lay behind.
    #[inline]
    fn read_greeting(&mut self, call: Call<'_>, index: usize) -> Result<()> {
        let message = &mut self.incoming[index];
        let Stage::Greeting(ticket, _) = &mut message.stage else { return Ok(()) };
        if !call.wire().test(ticket)? {
            return Ok(());
        }
        let Stage::Greeting(_, greeting) = mem::replace(&mut message.stage, Stage::Arrived) else {
            unreachable!("matched just above");
        };
        self.greetings -= 1;
        // SAFETY: the buffer is aligned and initialised, and the wire has finished with it.
        let (header, head) = unsafe {
            let head = greeting.data.add(HEADER_BYTES);
            (
                greeting.data.cast::<Header>().read(),
                std::slice::from_raw_parts_mut(head, HEAD_BYTES),
            )
        };
        let peer = message.member;
        call.signature_for(peer).check(peer, &header.signature)?;
        if header.len != message.len as u64 {
            return Err(Error::Length { peer, expected: message.len, got: header.len as usize });
        }

        if message.len <= HEAD_BYTES {
            (message.data, message.buffer) = (head.as_mut_ptr(), Some(greeting));
        } else {
            message.receive_after(head, call, &mut self.staging)?;
            self.staging.give_back(greeting);
        }
        self.contacts[peer].accepted = self.call;
        let behind = self.incoming.range_mut(index + 1..).filter(|message| message.member == peer);
        behind
            .into_iter()
            .try_for_each(|message| message.receive_after(&[], call, &mut self.staging))
    }
}

impl Incoming {
    /// Puts the `head` of the payload in place, and starts receiving the rest.
    fn receive_after(&mut self, head: &[u8], call: Call<'_>, staging: &mut Staging) -> Result<()> {
        if self.data.is_null() {
            self.data = self.buffer.insert(staging.take(self.len)).data;
        }
        // SAFETY: `data` holds `len` bytes until the message is released: it is staged, or the
        // caller of `expect` said so.
        self.stage = Stage::Bare(unsafe {
            ptr::copy_nonoverlapping(head.as_ptr(), self.data, head.len());
            let (rest, len) = (self.data.add(head.len()), self.len - head.len());
            call.wire().receive(Some(self.from), call.channel.tag(), rest, len)?
        });
        Ok(())
    }
}
