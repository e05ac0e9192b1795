//! One call's outgoing messages on a wire.

use std::ops::Range;

use ring_core::{IN_FLIGHT, Rank, Result};

use super::port::pieces;
use super::staging::{Held, Staging};
use super::{HEADER_BYTES, Tag, Ticket, is_long};
use crate::channel::{Call, Peer};
use crate::packet::{Header, Name};

#[derive(Default)]
pub(crate) struct Sending {
    /// For each member that any call has had.
    contacts: Vec<Contact>,
    /// Long messages that await their credits, oldest first.
    queued: Vec<Queued>,
    transfers: Vec<Transfer>,
    /// The slot of the message that has been reserved.
    staged: Option<Held>,
    staging: Staging,
    /// Counts the searches for credits.
    search: u32,
}

#[derive(Clone, Copy, Default)]
struct Contact {
    /// The messages to it that are queued or have not completed.
    under_way: u32,
    /// The last search that found no credit from it.
    lacked_credit: u32,
}

struct Queued {
    to: Peer,
    data: *const u8,
    len: usize,
    buffer: Option<Held>,
}

struct Transfer {
    member: Rank,
    /// Whether it counts as a message under way, as a credit or a further piece does not.
    counts: bool,
    data: *const u8,
    ticket: Ticket,
    /// Absent if the bytes are lent.
    buffer: Option<Held>,
}

impl Sending {
    /// Whether one more message may go to each of `to`.
    #[inline]
    pub fn has_room(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
    ) -> Result<bool> {
        if self.contacts.len() < call.channel.size() {
            self.contacts.resize(call.channel.size(), Contact::default());
        }
        let room = |this: &Self| {
            to.clone().all(|peer| (this.contacts[peer.member].under_way as usize) < IN_FLIGHT)
        };
        Ok(room(self) || self.flush(call).map(|_| room(self))?)
    }

    /// Adds a slot for the next message, unless it is long and can be sent from where it is lent.
    #[inline]
    pub fn stage(&mut self, len: usize, lent: bool, slots: &mut Vec<*mut u8>) {
        if !(lent && is_long(len)) {
            slots.push(self.staged.insert(self.staging.take(len)).data);
        }
    }

    /// Sends the bytes staged, or else those at `lent`.
    #[inline]
    pub unsafe fn send(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        len: usize,
        lent: Option<*const u8>,
    ) -> Result<()> {
        let staged = self.staged.take();
        match &staged {
            Some(slot) if !is_long(len) => self.send_packets(call, to, slot, len)?,
            _ => {
                let data = staged.as_ref().map(|slot| slot.data.cast_const()).or(lent);
                for to in to.clone() {
                    let buffer = staged.as_ref().map(|slot| self.staging.share(slot));
                    self.queued.push(Queued { to, data: data.unwrap_or_default(), len, buffer });
                    self.contacts[to.member].under_way += 1;
                }
                self.use_credits(call, |member| to.clone().any(|to| to.member == member))?;
            }
        }
        staged.into_iter().for_each(|slot| self.staging.give_back(slot));
        Ok(())
    }

    /// Sends a copy of a short message and returns true, if there is room and it needs no cutting. One that
    /// the wire refuses is not sent either: [`send`](Self::send) will tell why.
    ///
    /// # Safety
    ///
    /// The bytes must be readable, unless there are none.
    #[inline(never)]
    pub unsafe fn post(&mut self, call: &Call<'_>, to: Peer, data: *const u8, len: usize) -> bool {
        let has_room = |contact: &Contact| (contact.under_way as usize) < IN_FLIGHT;
        if !self.contacts.get(to.member).is_some_and(has_room) || len > call.port(to).piece_bytes {
            return false;
        }
        let slot = self.staging.take(len);
        if len > 0 {
            // SAFETY: the caller's promise, and the slot has that room.
            unsafe { slot.data.copy_from_nonoverlapping(data, len) };
        }
        let data = frame(*call, to, &slot, call.channel.name(), len, len as u32);
        // SAFETY: the slot lasts until the send ends.
        let Ok(ticket) =
            (unsafe { call.wire().send(to.at, Tag::PACKET, data, HEADER_BYTES + len) })
        else {
            self.staging.give_back(slot);
            return false;
        };
        self.transfers.push(Transfer {
            member: to.member,
            counts: true,
            data,
            ticket,
            buffer: Some(slot),
        });
        self.contacts[to.member].under_way += 1;
        true
    }

    /// Whether a long message awaits its credit.
    #[inline]
    pub fn lacks_credit(&self) -> bool {
        !self.queued.is_empty()
    }

    /// Whether it takes no [`flush`](Self::flush) to know that every send has completed.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.queued.is_empty() && self.transfers.is_empty()
    }

    /// Tells a peer that a receive of `len` bytes will await it under `tag`.
    pub fn grant(&mut self, call: Call<'_>, to: Peer, len: usize, tag: u32) -> Result<()> {
        let slot = self.staging.take(0);
        let header = frame(call, to, &slot, call.channel.name().of_credits(), len, tag);
        // SAFETY: the slot lasts until the send ends.
        unsafe { self.start(call, (to, Tag::PACKET), header, HEADER_BYTES, Some(&slot), false) }?;
        self.staging.give_back(slot);
        Ok(())
    }

    /// Starts the long messages whose credits have come.
    #[inline]
    fn keep_moving(&mut self, call: Call<'_>) -> Result<()> {
        if self.queued.is_empty() { Ok(()) } else { self.use_credits(call, |_| true) }
    }

    /// Whether every send has completed.
    #[inline]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        self.keep_moving(call)?;
        let mut index = 0;
        while let Some(transfer) = self.transfers.get_mut(index) {
            match call.wire().test(&mut transfer.ticket) {
                Ok(false) => index += 1,
                Ok(true) => {
                    let Transfer { member, counts, buffer, .. } = self.transfers.swap_remove(index);
                    if counts {
                        self.contacts[member].under_way -= 1;
                    }
                    buffer.into_iter().for_each(|held| self.staging.give_back(held));
                }
                Err(error) => {
                    call.wire().forget_send(self.transfers.swap_remove(index).ticket);
                    return Err(error);
                }
            }
        }
        Ok(self.is_idle())
    }

    /// A member that has yet to take a message.
    pub fn slow_receiver(&self) -> Option<Rank> {
        let sending = || self.transfers.first().map(|transfer| transfer.member);
        self.queued.first().map(|queued| queued.to.member).or_else(sending)
    }

    /// Whether a send that starts within `bytes` has yet to complete.
    pub fn is_reading(&self, bytes: Range<*const u8>) -> bool {
        let started = self.transfers.iter().map(|transfer| transfer.data);
        started
            .chain(self.queued.iter().map(|queued| queued.data))
            .any(|data| bytes.contains(&data))
    }

    pub fn tidy(&mut self) {
        const PLENTY: usize = 16 * IN_FLIGHT;
        self.staging.trim();
        if !self.contacts.is_empty() {
            self.transfers.reserve(PLENTY);
            self.queued.reserve(PLENTY);
            let credits = [(); PLENTY].map(|()| self.staging.take(0));
            credits.into_iter().for_each(|held| self.staging.give_back(held));
        }
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        for Transfer { ticket, buffer, .. } in self.transfers.drain(..) {
            match buffer {
                Some(held) => {
                    call.wire().forget_send(ticket);
                    self.staging.leak(held);
                }
                None => call.channel.adopt_send(ticket),
            }
        }
        *self = Self::default();
    }

    /// Sends a short message after its header, in pieces that the wire sends at once.
    #[inline]
    fn send_packets(
        &mut self,
        call: Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        slot: &Held,
        len: usize,
    ) -> Result<()> {
        let piece = to.clone().fold(len, |piece, to| piece.min(call.port(to).piece_bytes));
        // Only a message to one peer has a signature of its own, so all can share one header.
        let Some(first) = to.clone().next() else { return Ok(()) };
        let header = frame(call, first, slot, call.channel.name(), len, piece as u32);
        for to in to {
            let _in_order = (piece < len).then(|| call.port(to).splitting.lock());
            // SAFETY: the pieces lie in the slot, which lasts until their sends end.
            unsafe {
                self.start(
                    call,
                    (to, Tag::PACKET),
                    header,
                    HEADER_BYTES + piece,
                    Some(slot),
                    true,
                )?;
                for Range { start, end } in pieces(len, piece) {
                    let data = slot.data.add(start);
                    self.start(call, (to, Tag::PIECE), data, end - start, Some(slot), false)?;
                }
            }
            self.contacts[to.member].under_way += 1;
        }
        Ok(())
    }

    /// Starts the long messages to `wanted` members whose credits have come, in order for each.
    #[inline(never)]
    fn use_credits(&mut self, call: Call<'_>, wanted: impl Fn(Rank) -> bool) -> Result<()> {
        self.search = self.search.wrapping_add(1);
        let mut index = 0;
        while let Some(&Queued { to, .. }) = self.queued.get(index) {
            let lacked = &mut self.contacts[to.member].lacked_credit;
            let is_due = wanted(to.member) && *lacked != self.search;
            let name = call.channel.name().of_credits();
            let Some(credit) = is_due.then(|| call.take_packet(to, name)).transpose()?.flatten()
            else {
                (*lacked, index) = (self.search, index + 1);
                continue;
            };
            let header = *credit.header();
            call.spares().give_back(credit);
            let Queued { data, len, buffer, .. } = self.queued.remove(index);
            header.check(to.member, &call.signature_for(to.member), len)?;
            // A peer that gave up long ago may no longer be there to take it.
            call.channel.read_notices()?;
            // SAFETY: lent bytes last until `flush` has seen this send end, and so does a slot.
            unsafe { self.start(call, (to, header.place), data, len, buffer.as_ref(), true) }?;
            buffer.into_iter().for_each(|held| self.staging.give_back(held));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The bytes must lie in the `buffer`, or else last until `flush` has seen the send end.
    #[inline]
    unsafe fn start(
        &mut self,
        call: Call<'_>,
        (to, tag): (Peer, u32),
        data: *const u8,
        len: usize,
        buffer: Option<&Held>,
        counts: bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let ticket = unsafe { call.wire().send(to.at, tag, data, len) }?;
        let buffer = buffer.map(|held| self.staging.share(held));
        self.transfers.push(Transfer { member: to.member, counts, data, ticket, buffer });
        Ok(())
    }
}

/// Writes a header before the bytes of a slot that no send is reading, and gives its address.
#[inline]
fn frame(call: Call<'_>, to: Peer, slot: &Held, name: Name, len: usize, place: u32) -> *const u8 {
    let header = Header { name, ..call.header(to.member, len, place) };
    // SAFETY: every slot has aligned room for a header before it.
    unsafe {
        let start = slot.data.sub(HEADER_BYTES);
        start.cast::<Header>().write(header);
        start
    }
}
