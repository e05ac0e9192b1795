//! One call's outgoing messages on a wire.

use std::mem;
use std::ops::Range;

use ring_core::{IN_FLIGHT, Rank, Result};

use super::Ticket;
use super::greeting::{HEADER_BYTES, Header, Lane, is_long};
use super::staging::{Held, Staging};
use crate::link::{Call, Peer};

#[derive(Default)]
pub(crate) struct Sending {
    /// Counts calls, so that `contacts` need not be cleared for each.
    call: u64,
    contacts: Vec<Contact>,
    transfers: Vec<Transfer>,
    /// Long messages that await their credits, oldest first.
    queued: Vec<Queued>,
    /// The slot of the message that has been reserved.
    staged: Option<Held>,
    staging: Staging,
}

/// The last call in which each thing happened with one member.
#[derive(Clone, Copy, Default)]
struct Contact {
    foreseen: u64,
    greeted: u64,
    sent_to: u64,
    /// The messages to it that are queued or have not completed.
    transfers: usize,
}

struct Queued {
    to: Peer,
    data: *const u8,
    len: usize,
    buffer: Option<Held>,
    /// The receive of its credit.
    ticket: Ticket,
    credit: Held,
}

struct Transfer {
    member: Rank,
    lane: Lane,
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
            // How many credits are under way at once depends on timing, and a repeat must not allocate.
            self.transfers.reserve(16 * IN_FLIGHT);
            self.queued.reserve(16 * IN_FLIGHT);
            let headers = [(); 16 * IN_FLIGHT].map(|()| self.staging.take(HEADER_BYTES));
            headers.into_iter().for_each(|held| self.staging.give_back(held));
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
            let has_left = self.greet(call, peer, len, staged.as_ref())?;
            if is_long(len) {
                self.queue(call, peer, data, len, staged.as_ref())?;
            } else if !has_left {
                // SAFETY: a slot lasts until `flush` has seen this send end.
                unsafe { self.start(call, (peer, Lane::Short), data, len, staged.as_ref())? };
            }
        }
        if let Some(slot) = staged {
            self.staging.give_back(slot);
        }
        self.use_credits(call)
    }

    /// Gives a peer the credit for a message whose receive has started, if that is long.
    #[inline]
    pub fn grant(&mut self, call: Call<'_>, to: Peer, len: usize) -> Result<()> {
        if !is_long(len) {
            return Ok(());
        }
        let credit = self.staging.take(HEADER_BYTES);
        let header = Header { signature: call.signature_for(to.member), len: len as u64 };
        // SAFETY: the buffer is aligned, holds a header, and lasts until the send ends.
        unsafe {
            credit.data.cast::<Header>().write(header);
            self.start(call, (to, Lane::Credit), credit.data, HEADER_BYTES, Some(&credit))?;
        }
        self.staging.give_back(credit);
        Ok(())
    }

    /// Starts the long messages whose credits have come, in order for each peer.
    #[inline]
    pub fn use_credits(&mut self, call: Call<'_>) -> Result<()> {
        let mut index = 0;
        while let (earlier, [next, ..]) = self.queued.split_at_mut(index) {
            let is_first = earlier.iter().all(|other| other.to.member != next.to.member);
            if !(is_first && call.wire().test(&mut next.ticket)?) {
                index += 1;
                continue;
            }
            let Queued { to, data, len, buffer, credit, .. } = self.queued.remove(index);
            self.contacts[to.member].transfers -= 1;
            let header = Header::in_buffer(&credit);
            call.signature_for(to.member).check(to.member, &header.signature)?;
            header.check_len(to.member, len)?;
            // A peer that gave up long ago may no longer be there to take it.
            call.channel.read_notices()?;
            // SAFETY: lent bytes last until `flush` has seen this send end, and so does a slot.
            unsafe { self.start(call, (to, Lane::Long), data, len, buffer.as_ref())? };
            buffer.into_iter().chain([credit]).for_each(|held| self.staging.give_back(held));
        }
        Ok(())
    }

    /// Whether every send has completed, but for greetings whose messages are still to come.
    #[inline]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        self.use_credits(call)?;
        let mut index = 0;
        while let Some(transfer) = self.transfers.get_mut(index) {
            let completed = call.wire().test(&mut transfer.ticket);
            if completed == Ok(false) {
                index += 1;
                continue;
            }
            let Transfer { member, lane, buffer, ticket, .. } = self.transfers.swap_remove(index);
            completed.inspect_err(|_| call.wire().forget_send(ticket))?;
            self.contacts[member].transfers -= usize::from(lane != Lane::Credit);
            if let Some(held) = buffer {
                self.staging.give_back(held);
            }
        }
        Ok(self.slow_receiver().is_none())
    }

    /// A member that has yet to take a message.
    #[inline]
    pub fn slow_receiver(&self) -> Option<Rank> {
        let is_due = |transfer: &&Transfer| {
            transfer.lane == Lane::Credit || self.contacts[transfer.member].sent_to == self.call
        };
        let sending = || self.transfers.iter().find(is_due).map(|transfer| transfer.member);
        self.queued.first().map(|queued| queued.to.member).or_else(sending)
    }

    /// Whether a send that starts within `bytes` has yet to complete.
    pub fn is_reading(&self, bytes: Range<*const u8>) -> bool {
        let started = self.transfers.iter().map(|transfer| transfer.data);
        started
            .chain(self.queued.iter().map(|queued| queued.data))
            .any(|data| bytes.contains(&data))
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        if self.transfers.is_empty() && !self.staging.is_in_use() && self.queued.is_empty() {
            return;
        }
        self.queued.drain(..).rev().for_each(|queued| call.wire().cancel_receive(queued.ticket));
        for Transfer { ticket, buffer, .. } in self.transfers.drain(..) {
            if let Some(held) = buffer {
                call.wire().forget_send(ticket);
                self.staging.leak(held);
            } else {
                call.channel.adopt_send(ticket);
            }
        }
        *self = Self::default();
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
                (to, Lane::Short),
                buffer.data,
                HEADER_BYTES + if is_long(len) { 0 } else { len },
                Some(&buffer),
            )?;
        }
        self.staging.give_back(buffer);
        Ok(!is_long(len))
    }

    fn queue(
        &mut self,
        call: Call<'_>,
        to: Peer,
        data: *const u8,
        len: usize,
        buffer: Option<&Held>,
    ) -> Result<()> {
        let (credit, tag) = (self.staging.take(HEADER_BYTES), Lane::Credit.of(call.channel.tag()));
        // SAFETY: the buffer is kept until the receive ends.
        let ticket = unsafe { call.wire().receive(Some(to.at), tag, credit.data, HEADER_BYTES)? };
        let buffer = buffer.map(|held| self.staging.share(held));
        self.queued.push(Queued { to, data, len, buffer, ticket, credit });
        self.contacts[to.member].transfers += 1;
        Ok(())
    }

    #[inline]
    unsafe fn start(
        &mut self,
        call: Call<'_>,
        (to, lane): (Peer, Lane),
        data: *const u8,
        len: usize,
        buffer: Option<&Held>,
    ) -> Result<()> {
        // SAFETY: the caller keeps the bytes until `flush` has seen the send end.
        let ticket = unsafe { call.wire().send(to.at, lane.of(to.tag), data, len)? };
        let buffer = buffer.map(|held| self.staging.share(held));
        self.transfers.push(Transfer { member: to.member, lane, data, ticket, buffer });
        self.contacts[to.member].transfers += usize::from(lane != Lane::Credit);
        Ok(())
    }
}
