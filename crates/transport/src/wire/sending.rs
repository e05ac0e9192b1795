//! One call's outgoing messages on a wire.

use std::mem;
use std::ops::Range;

use ring_core::{IN_FLIGHT, Rank, Result};

use super::Ticket;
use super::greeting::{HEADER_BYTES, Header, is_long};
use super::staging::{Held, Staging};
use crate::link::{Call, Peer};

#[derive(Default)]
pub(crate) struct Sending {
    /// Counts calls, so that `contacts` need not be cleared for each.
    call: u64,
    contacts: Vec<Contact>,
    transfers: Vec<Transfer>,
    /// The slot of the message that has been reserved.
    staged: Option<Held>,
    staging: Staging,
    /// Whether a call has been abandoned with sends under way.
    pub has_left_sends: bool,
}

/// The last call in which each thing happened with one member.
#[derive(Clone, Copy, Default)]
struct Contact {
    foreseen: u64,
    greeted: u64,
    sent_to: u64,
    /// The transfers to it that have not completed.
    transfers: usize,
}

struct Transfer {
    member: Rank,
    data: *const u8,
    ticket: Ticket,
    buffer: Option<Held>,
}

impl Sending {
    #[inline]
    pub fn begin(&mut self, members: usize) {
        self.call += 1;
        self.staging.trim();
        if self.contacts.len() < members {
            self.contacts.resize(members, Contact::default());
        }
    }

    /// Greets a peer now, if this will be the call's first message to it and is long.
    pub fn foresee(&mut self, call: Call<'_>, to: Peer, len: usize) -> Result<()> {
        let first = mem::replace(&mut self.contacts[to.member].foreseen, self.call) != self.call;
        if first && is_long(len) { self.greet(call, to, len, None).map(drop) } else { Ok(()) }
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
            |this: &Self| to.clone().all(|peer| this.contacts[peer.member].transfers <= IN_FLIGHT);
        Ok(room(self) || self.flush(call).map(|_| room(self))?)
    }

    /// Adds a slot for the next message, unless it is long and can be sent from where it is lent.
    /// The slot has room for a header before it.
    #[inline]
    pub fn stage(&mut self, len: usize, lent: bool, slots: &mut Vec<*mut u8>) {
        if !(lent && is_long(len)) {
            let slot = self.staged.insert(self.staging.take(HEADER_BYTES + len));
            slots.push(slot.data.wrapping_add(HEADER_BYTES));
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
        let staged = self.staged.take();
        let data = staged.as_ref().map(|slot| slot.data.wrapping_add(HEADER_BYTES).cast_const());
        let data = data.or(lent).unwrap_or_default();
        for peer in to {
            self.contacts[peer.member].sent_to = self.call;
            if !self.greet(call, peer, len, staged.as_ref())? {
                // SAFETY: lent bytes last until `flush` has seen this send end, and so does a slot.
                unsafe { self.start(call, peer, data, len, staged.as_ref())? };
            }
        }
        if let Some(slot) = staged {
            self.staging.give_back(slot);
        }
        Ok(())
    }

    /// Whether every send has completed, but for greetings whose messages are still to come.
    #[inline]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        let mut index = 0;
        while let Some(transfer) = self.transfers.get_mut(index) {
            if !call.wire().test(&mut transfer.ticket)? {
                index += 1;
                continue;
            }
            let Transfer { member, buffer, .. } = self.transfers.swap_remove(index);
            self.contacts[member].transfers -= 1;
            if let Some(held) = buffer {
                self.staging.give_back(held);
            }
        }
        Ok(self.slow_receiver().is_none())
    }

    /// A member that has yet to take a message.
    #[inline]
    pub fn slow_receiver(&self) -> Option<Rank> {
        let mut members = self.transfers.iter().map(|transfer| transfer.member);
        members.find(|&member| self.contacts[member].sent_to == self.call)
    }

    /// Whether a send that starts within `bytes` has yet to complete.
    pub fn is_reading(&self, bytes: Range<*const u8>) -> bool {
        self.transfers.iter().any(|transfer| bytes.contains(&transfer.data))
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        if self.transfers.is_empty() && self.staged.is_none() {
            return;
        }
        let has_left_sends = self.has_left_sends || !self.transfers.is_empty();
        for Transfer { member, ticket, buffer, .. } in self.transfers.drain(..) {
            call.channel.disown_send(member);
            call.wire().forget_send(ticket);
            if let Some(held) = buffer {
                self.staging.leak(held);
            }
        }
        *self = Self { has_left_sends, ..Self::default() };
    }

    /// Greets a peer, unless the call has, and returns whether the message went with that. A
    /// `staged` message is its own greeting.
    #[inline]
    fn greet(
        &mut self,
        call: Call<'_>,
        to: Peer,
        len: usize,
        staged: Option<&Held>,
    ) -> Result<bool> {
        if mem::replace(&mut self.contacts[to.member].greeted, self.call) == self.call {
            return Ok(false);
        }
        let buffer = match staged {
            Some(slot) => self.staging.share(slot),
            None => self.staging.take(HEADER_BYTES),
        };
        let header = Header { signature: call.signature_for(to.member), len: len as u64 };
        // SAFETY: the buffer is aligned, holds the header and what follows, and lasts until the send
        // ends. If an earlier peer's send is reading it, it holds this header already.
        unsafe {
            if buffer.data.cast::<Header>().read() != header {
                buffer.data.cast::<Header>().write(header);
            }
            self.start(
                call,
                to,
                buffer.data,
                HEADER_BYTES + if is_long(len) { 0 } else { len },
                Some(&buffer),
            )?;
        }
        self.staging.give_back(buffer);
        Ok(!is_long(len))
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
        self.transfers.push(Transfer { member: to.member, data, ticket, buffer });
        self.contacts[to.member].transfers += 1;
        Ok(())
    }
}
