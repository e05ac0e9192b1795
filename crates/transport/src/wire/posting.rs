//! The packets that a call posts: each to one peer, from the first slot that no send is reading.
//!
//! So their sends need little bookkeeping, and those of a loop can be prepared once.

use std::ptr::slice_from_raw_parts_mut;
use std::sync::Arc;

use ring_core::fault::{Fault, Result};
use ring_core::{AlignedBytes, Error, LINE_BYTES, Rank, copy_bytes};

use super::envelope::Spares;
use super::forecast::{Forecast, is_header};
use super::framing::send_packet;
use super::port::Port;
use super::{EAGER_BYTES, Tag, Ticket, Wire, is_complete};
use crate::channel::{Call, OnWire};
use crate::seldom;

#[derive(Default)]
pub(crate) struct Posting {
    /// Room for all the slots. How many a call takes depends on timing, and a repeated call must not allocate.
    bytes: AlignedBytes,
    slots: Vec<Slot>,
    /// How many of those may be being read.
    used: usize,
    /// The payload of the next, if there is one, or else null.
    next: *mut u8,
    sends: Vec<Send>,
}

/// Room for any packet, after a line that has room for its header.
struct Slot {
    payload: *mut u8,
    /// Its last message that was not prepared, and how many in a row have been like that.
    last: (Message, u32),
    prepared: Option<Prepared>,
}

/// A receiver on the wire, an address and a length.
type Message = (Rank, *const u8, usize);

struct Prepared {
    message: Message,
    ticket: Ticket,
    /// Absent once the ticket is spent.
    wire: Option<Arc<dyn Wire>>,
}

struct Send {
    member: Rank,
    ticket: Ticket,
    /// The slot that owns the ticket, if it was prepared.
    owner: Option<u8>,
}

const MOST_SLOTS: usize = 16;
const SLOT_BYTES: usize = LINE_BYTES + EAGER_BYTES;
/// Preparing a send costs what two or three uses of it save.
const TIMES_BEFORE_PREPARING: u32 = 4;

impl Posting {
    /// Sends a copy of a short message and returns true, if there is room. The port, which must be regular,
    /// also starts to receive, so that the peer's answer does not find it unprepared.
    ///
    /// # Safety
    ///
    /// The bytes must be readable, unless there are none.
    #[inline(always)]
    pub unsafe fn post(
        &mut self,
        on @ (call, wire): OnWire<'_, impl Wire + ?Sized>,
        (member, port): (Rank, &Port),
        bytes: *const [u8],
        spares: &mut Spares,
    ) -> Result<bool> {
        if self.next.is_null() && !self.add_slot() {
            return Ok(false);
        }
        let (slot, len) = (self.next, bytes.len());
        // SAFETY: the caller's promise. The slot has that room, and is taken unless the send has ended.
        unsafe {
            copy_bytes(bytes, slot);
            let forecast = &mut *port.outbox.lock();
            if forecast.foretells(call, member, len) && !is_header(*slot) {
                forecast.confirm();
                self.start(on, (member, port), (self.used, Tag::PACKET), (slot, len))
                    .inspect_err(|_| forecast.give_up())?;
            } else {
                self.send_framed(on, (seldom(member), port), len, forecast)?;
            }
        }
        if let Some(mut inbox) = port.inbox.try_lock() {
            // Whoever waits for a packet will be told why no receive can start.
            inbox.listen(wire, spares).ok();
        }
        Ok(true)
    }

    /// Whether it takes no [`flush`](Self::flush) to know that every send has completed.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.used == 0
    }

    /// Whether every send has completed, within so many `tests` of the wire that find none that has.
    #[inline(always)]
    pub fn flush(&mut self, wire: &(impl Wire + ?Sized), mut tests: u32) -> Result<bool> {
        while let Some(send) = self.sends.last_mut() {
            match wire.test(&mut send.ticket) {
                Ok(true) => _ = self.sends.pop(),
                Ok(false) if tests > 1 => tests -= 1,
                Ok(false) => return Ok(false),
                Err(error) => return Err(self.fail(error)),
            }
        }
        self.use_up(0);
        Ok(true)
    }

    /// A member that has yet to take a message.
    pub fn slow_receiver(&self) -> Option<Rank> {
        self.sends.last().map(|send| send.member)
    }

    /// Never frees slots that are in use, since their sends cannot be stopped.
    pub fn abandon(&mut self, wire: &dyn Wire) {
        let unprepared = self.sends.drain(..).filter(|send| send.owner.is_none());
        unprepared.for_each(|send| wire.forget_send(send.ticket));
        if !self.is_idle() {
            std::mem::forget(std::mem::take(self).bytes);
        }
    }

    /// Takes note that the last send has ended in an `error`. It stays until it is [abandoned](Self::abandon).
    #[cold]
    fn fail(&mut self, error: Error) -> Fault {
        let owner = self.sends.last().and_then(|send| send.owner);
        if let Some(mut spent) = owner.and_then(|at| self.slots[usize::from(at)].prepared.take()) {
            spent.wire = None;
        }
        error.into()
    }

    /// Sends the next slot's payload of `len` bytes, after any header and in any pieces that it needs.
    #[inline(never)]
    unsafe fn send_framed(
        &mut self,
        on @ (call, _): OnWire<'_, impl Wire + ?Sized>,
        (member, port): (Rank, &Port),
        len: usize,
        forecast: &mut Forecast,
    ) -> Result<()> {
        let (slot, payload) = (self.used, slice_from_raw_parts_mut(self.next, len));
        // SAFETY: the slot was free, and lasts until the sends end.
        unsafe {
            send_packet(
                call,
                member,
                (payload, port.piece_for(len)),
                &mut false,
                forecast,
                #[inline(always)]
                |tag, data, len| self.start(on, (member, port), (slot, tag), (data, len)),
            )
        }
    }

    /// Starts a message that lies in a `slot`.
    #[inline(always)]
    unsafe fn start(
        &mut self,
        (call, wire): OnWire<'_, impl Wire + ?Sized>,
        (member, port): (Rank, &Port),
        (slot, tag): (usize, u32),
        (data, len): (*const u8, usize),
    ) -> Result<()> {
        if tag == Tag::PACKET
            && len > port.inline_bytes.into()
            && let Some(prepared) = self.slots[slot].prepared_for(call, (port.peer, data, len))
        {
            // SAFETY: as above.
            let ticket = unsafe { wire.start_prepared(prepared) }?;
            self.follow(Send { member, ticket, owner: Some(slot as u8) }, slot);
            return Ok(());
        }
        // SAFETY: as above.
        let ticket = unsafe { wire.send(port.peer, tag, data, len) }?;
        if !is_complete(wire, &ticket) {
            self.follow(seldom(Send { member, ticket, owner: None }), slot);
        }
        Ok(())
    }

    /// Takes a `slot`, until a `send` from it ends.
    #[inline(always)]
    fn follow(&mut self, send: Send, slot: usize) {
        self.sends.push(send);
        self.use_up(slot + 1);
    }

    #[inline(always)]
    fn use_up(&mut self, slots: usize) {
        let next = self.slots.get(slots).map(|slot| slot.payload);
        (self.used, self.next) = (slots, next.unwrap_or_default());
    }

    /// Returns whether it may.
    #[cold]
    fn add_slot(&mut self) -> bool {
        if self.slots.is_empty() {
            self.bytes = AlignedBytes::unwritten(MOST_SLOTS * SLOT_BYTES);
            self.slots.reserve(MOST_SLOTS);
            self.sends.reserve(4 * MOST_SLOTS);
        }
        if self.slots.len() < MOST_SLOTS {
            let payload =
                self.bytes.as_mut_ptr().wrapping_add(self.slots.len() * SLOT_BYTES + LINE_BYTES);
            // SAFETY: it lies in that room. A payload's first byte is read even if it has none.
            unsafe { payload.write(0) };
            self.slots.push(Slot { payload, last: ((0, std::ptr::null(), 0), 0), prepared: None });
            self.use_up(self.used);
        }
        !self.next.is_null()
    }
}

impl Slot {
    /// The prepared send for a `message`, if that keeps coming.
    #[inline(always)]
    fn prepared_for(&mut self, call: &Call<'_>, message: Message) -> Option<&mut Ticket> {
        if self.prepared.as_ref().is_none_or(|prepared| prepared.message != message) {
            self.note(call, seldom(message));
            return None;
        }
        self.last.1 = 0;
        self.prepared.as_mut().map(|prepared| &mut prepared.ticket)
    }

    /// Takes note of a `message` that was not prepared, and prepares it for next time if it keeps coming.
    #[inline(never)]
    fn note(&mut self, call: &Call<'_>, message @ (to, data, len): Message) {
        let (last, times) = self.last;
        self.last = (message, if last == message { times + 1 } else { 1 } % TIMES_BEFORE_PREPARING);
        if let (0, Some(wire)) = (self.last.1, &call.channel.endpoint().wire) {
            let ticket = wire.prepare_send(to, Tag::PACKET, data, len);
            self.prepared =
                ticket.map(|ticket| Prepared { message, ticket, wire: Some(wire.clone()) });
        }
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        if let Some(wire) = self.wire.as_ref().filter(|wire| wire.is_open()) {
            wire.discard_prepared(Ticket(self.ticket.0));
        }
    }
}
