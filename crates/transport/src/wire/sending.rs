//! One call's outgoing messages on a wire.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::slice_from_raw_parts_mut;

use ring_core::fault::Result;
use ring_core::{IN_FLIGHT, Rank};

use super::envelope::Spares;
use super::forecast::{marked, unmarked};
use super::framing::{frame, send_packet};
use super::staging::{Held, Staging};
use super::{HEADER_BYTES, Tag, Ticket, Wire, is_complete};
use crate::channel::{OnWire, Peer};
use crate::packet::{Header, Name};
use crate::{apart, seldom};

#[derive(Default)]
pub(crate) struct Sending {
    /// For each member that any call has had.
    contacts: Vec<Contact>,
    /// The credits that it owes, each with its receiver and the length of its first message.
    owed: Vec<(Peer, Credit, usize)>,
    /// Long messages that await their credits, oldest first.
    queued: VecDeque<Queued>,
    transfers: Vec<Transfer>,
    /// The slot of the message that has been reserved.
    staged: Option<Held>,
    staging: Staging,
    /// For the credits that it receives, and for all the call's other packets.
    pub spares: Spares,
    /// Counts the searches for credits.
    search: u32,
    /// The communicator for whose notices it last looked, and in which [`moment`].
    looked: Option<(Name, u64)>,
}

#[derive(Clone, Copy, Default)]
struct Contact {
    /// The messages to it that are queued or have not completed.
    under_way: u32,
    /// The last search that found no credit from it.
    lacked_credit: u32,
    /// What is left of its last.
    credit: Credit,
}

/// Leave to send so many long messages, under consecutive tags.
#[derive(Clone, Copy, Default)]
struct Credit {
    tag: u16,
    messages: u8,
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
        on: OnWire<'_, impl Wire + ?Sized>,
        to: impl Iterator<Item = Peer> + Clone,
    ) -> Result<bool> {
        let room = |this: &Self| !to.clone().any(|peer| this.is_backed_up(peer.member));
        Ok(room(self) || self.flush(on).map(|_| room(self))?)
    }

    /// Adds a slot for the next message, unless it `is_direct`: long, and sent from where it is lent.
    #[inline]
    pub fn stage(&mut self, len: usize, is_direct: bool, add_slot: impl FnOnce(*mut u8)) {
        if !is_direct {
            add_slot(self.staged.insert(self.staging.take(len)).data());
        }
    }

    /// Sends the bytes staged, or else those at `lent`.
    #[inline(always)]
    pub unsafe fn send(
        &mut self,
        on @ (call, _): OnWire<'_, impl Wire + ?Sized>,
        to: impl Iterator<Item = Peer> + Clone,
        len: usize,
        lent: Option<*const u8>,
    ) -> Result<()> {
        let staged = self.staged.take();
        match &staged {
            Some(slot) if !call.is_long(len) => self.send_packets(on, to, slot, len)?,
            _ => {
                let data = staged.as_ref().map(|slot| slot.data().cast_const()).or(lent);
                for to in to {
                    let buffer = staged.as_ref().map(|slot| self.staging.share(slot));
                    self.enqueue(on, Queued { to, data: data.unwrap_or_default(), len, buffer })?;
                }
            }
        }
        staged.into_iter().for_each(|slot| self.staging.give_back(slot));
        Ok(())
    }

    #[inline(always)]
    fn enqueue(&mut self, on: OnWire<'_, impl Wire + ?Sized>, message: Queued) -> Result<()> {
        let member = message.to.member;
        self.queued.push_back(message);
        self.contact(member).under_way += 1;
        self.use_credits(on, Some(member))
    }

    fn is_backed_up(&self, member: Rank) -> bool {
        self.contacts.get(member).is_some_and(|contact| contact.under_way as usize >= IN_FLIGHT)
    }

    #[inline]
    fn contact(&mut self, member: Rank) -> &mut Contact {
        if self.contacts.len() <= member {
            self.contacts.resize(member + 1, Contact::default());
        }
        &mut self.contacts[member]
    }

    /// Whether a long message awaits its credit.
    #[inline]
    pub fn lacks_credit(&self) -> bool {
        !self.queued.is_empty()
    }

    /// Whether it takes no [`flush`](Self::flush) to know that every send has completed.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.queued.len() | self.transfers.len() | self.owed.len() == 0
    }

    /// Adds to the next credit for a peer that a receive of `len` bytes will await it under `tag`.
    #[inline(always)]
    pub fn grant(&mut self, to: Peer, len: usize, tag: u16) {
        match self.owed.iter_mut().rfind(|(peer, ..)| peer.member == to.member) {
            Some((_, last, _)) if last.messages < u8::MAX && last.next_tag() == tag.into() => {
                last.messages += 1
            }
            _ => self.owed.push((to, Credit { tag, messages: 1 }, len)),
        }
    }

    /// Sends those that it owes.
    #[inline(always)]
    pub fn send_credits(&mut self, (call, wire): OnWire<'_, impl Wire + ?Sized>) -> Result<()> {
        for index in 0..self.owed.len() {
            call.port(self.owed[index].0).outbox.lock().check()?;
            let ((to, credit, len), slot) = (self.owed[index], self.staging.take(0));
            let header = call.header(to.member, len, marked(credit.number()));
            // SAFETY: the slot is new, and lasts until the send ends.
            unsafe {
                let header =
                    frame(slot.data(), Header { name: header.name.of_credits(), ..header });
                self.start(wire, (to, Tag::PACKET), header, HEADER_BYTES, Some(&slot), false)?;
            }
            self.staging.give_back(slot);
        }
        self.owed.clear();
        Ok(())
    }

    /// Starts the long messages whose credits have come.
    #[inline(always)]
    pub fn keep_moving(&mut self, on: OnWire<'_, impl Wire + ?Sized>) -> Result<()> {
        if self.queued.is_empty() { Ok(()) } else { self.use_credits(on, None) }
    }

    /// Whether every send has completed.
    #[inline(always)]
    pub fn flush(&mut self, on @ (_, wire): OnWire<'_, impl Wire + ?Sized>) -> Result<bool> {
        if !self.owed.is_empty() {
            apart(|| self.send_credits(on))?;
        }
        self.keep_moving(on)?;
        let mut index = 0;
        while let Some(transfer) = self.transfers.get_mut(index) {
            match wire.test(&mut transfer.ticket) {
                Ok(false) => index += 1,
                Ok(true) => {
                    let Transfer { member, counts, buffer, .. } = self.transfers.swap_remove(index);
                    if counts {
                        self.contacts[member].under_way -= 1;
                    }
                    buffer.into_iter().for_each(|held| self.staging.give_back(held));
                }
                Err(error) => {
                    wire.forget_send(self.transfers.swap_remove(index).ticket);
                    return Err(error.into());
                }
            }
        }
        Ok(self.is_idle())
    }

    /// A member that has yet to take a message.
    pub fn slow_receiver(&self) -> Option<Rank> {
        let sending = || self.transfers.first().map(|transfer| transfer.member);
        self.queued.front().map(|queued| queued.to.member).or_else(sending)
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
        self.spares.tidy();
        if self.staging.is_used() || !self.contacts.is_empty() {
            self.transfers.reserve(PLENTY);
            self.queued.reserve(PLENTY);
            self.owed.reserve(PLENTY);
            self.staging.reserve_shortest(PLENTY);
        }
    }

    pub fn abandon(&mut self, (call, wire): OnWire<'_, dyn Wire>) {
        for Transfer { ticket, buffer, .. } in self.transfers.drain(..) {
            match buffer {
                Some(held) => {
                    wire.forget_send(ticket);
                    self.staging.leak(held);
                }
                None => call.channel.adopt_send(ticket),
            }
        }
        *self = Self::default();
    }

    /// Sends a short message after its header, in pieces that the wire sends at once.
    #[inline(never)]
    fn send_packets(
        &mut self,
        (call, wire): OnWire<'_, impl Wire + ?Sized>,
        to: impl Iterator<Item = Peer> + Clone,
        slot: &Held,
        len: usize,
    ) -> Result<()> {
        let piece = to.clone().fold(len, |piece, to| piece.min(call.port(to).piece_for(len)));
        let (packet, is_framed) = ((slice_from_raw_parts_mut(slot.data(), len), piece), &mut false);
        for to in to {
            let forecast = &mut *call.port(to).outbox.lock();
            // SAFETY: only a message to one peer has a signature of its own, so all have the same header.
            // The pieces lie in the slot, which lasts until their sends end.
            unsafe {
                send_packet(call, to.member, packet, is_framed, forecast, |tag, data, len| {
                    let counts = tag == Tag::PACKET;
                    self.contact(to.member).under_way += u32::from(counts);
                    self.start(wire, (to, tag), data, len, Some(slot), counts)
                })?;
            }
        }
        Ok(())
    }

    /// Starts the long messages whose credits have come, in order for each member, or for `only` one.
    #[inline(always)]
    fn use_credits(
        &mut self,
        on: OnWire<'_, impl Wire + ?Sized>,
        only: Option<Rank>,
    ) -> Result<()> {
        self.search = self.search.wrapping_add(1);
        let mut index = 0;
        while let Some(&Queued { to, len, .. }) = self.queued.get(index) {
            let is_wanted = only.is_none_or(|member| member == to.member);
            match if is_wanted { self.spend_credit(on, to, len)? } else { None } {
                Some(tag) => self.start_queued(on, index, tag)?,
                None => index += 1,
            }
        }
        Ok(())
    }

    /// The tag for the next long message to a peer, of `len` bytes, if its credit had come by the start of this search.
    #[inline(never)]
    fn spend_credit(
        &mut self,
        (call, wire): OnWire<'_, impl Wire + ?Sized>,
        to: Peer,
        len: usize,
    ) -> Result<Option<u32>> {
        let contact = &mut self.contacts[to.member];
        if contact.credit.messages == 0 && contact.lacked_credit != self.search {
            let name = call.channel.name().of_credits();
            match call.port(to).take_credit(wire, name, &mut self.spares)? {
                Some(header) => {
                    header.check(to.member, &call.signature_for(to.member), len)?;
                    contact.credit = Credit::in_header(&header);
                }
                None => contact.lacked_credit = self.search,
            }
        }
        Ok(contact.credit.spend())
    }

    #[inline(never)]
    fn start_queued(
        &mut self,
        (call, wire): OnWire<'_, impl Wire + ?Sized>,
        index: usize,
        tag: u32,
    ) -> Result<()> {
        let Queued { to, data, len, buffer } = self.queued.remove(index).expect("it is queued");
        // A peer that gave up long ago may no longer be there to take it. But looking lets the wire
        // copy what is on its way here first, and the peer would wait meanwhile.
        let now = Some((call.channel.name(), moment()));
        if std::mem::replace(&mut self.looked, now) != now {
            seldom(call).channel.read_notices()?;
        }
        // SAFETY: lent bytes last until `flush` has seen this send end, and so does a slot.
        unsafe { self.start(wire, (to, tag), data, len, buffer.as_ref(), true) }?;
        buffer.into_iter().for_each(|held| self.staging.give_back(held));
        Ok(())
    }

    /// # Safety
    ///
    /// The bytes must lie in the `buffer`, or else last until `flush` has seen the send end.
    #[inline(always)]
    unsafe fn start(
        &mut self,
        wire: &(impl Wire + ?Sized),
        (to, tag): (Peer, u32),
        data: *const u8,
        len: usize,
        buffer: Option<&Held>,
        counts: bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let ticket = unsafe { wire.send(to.at, tag, data, len) }?;
        if counts || !is_complete(wire, &ticket) {
            let buffer = buffer.map(|held| self.staging.share(held));
            self.transfers.push(Transfer { member: to.member, counts, data, ticket, buffer });
        }
        Ok(())
    }
}

/// A number that changes every 8 ms or so. The coarse clock takes a fraction of the other's time.
#[inline]
fn moment() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one value. Rustix's own way to this clock crashes under Valgrind.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut now) };
    (now.tv_sec as u64) << 7 | now.tv_nsec as u64 >> 23
}

impl Credit {
    fn in_header(header: &Header) -> Self {
        let number = unmarked(header.place);
        Self { tag: (number >> 8) as u16, messages: number as u8 }
    }

    /// What its header's place says.
    fn number(self) -> u32 {
        u32::from(self.tag) << 8 | u32::from(self.messages)
    }

    fn next_tag(self) -> u32 {
        u32::from(self.tag) + u32::from(self.messages)
    }

    /// The tag for one message, unless it is used up.
    fn spend(&mut self) -> Option<u32> {
        let tag = self.tag;
        (self.messages, self.tag) = (self.messages.checked_sub(1)?, tag.wrapping_add(1));
        Some(tag.into())
    }
}
