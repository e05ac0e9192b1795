//! The packets that come from one peer on a wire, for all communicators.

use std::ops::Range;

use ring_core::fault::{Fault, Result};
use ring_core::{Collected, Error, Rank, copy_bytes};

use super::envelope::{Envelope, Packet, Spares};
use super::forecast::{Forecast, UNKNOWN, lost, unmarked};
use super::framing::pieces;
use super::tags::Tags;
use super::{EAGER_BYTES, HEADER_BYTES, Tag, Ticket, Wire};
use crate::channel::Call;
use crate::packet::{Header, Name, Unexpected};
use crate::{Mutex, apart, seldom};

/// All that concerns one peer. Threads may share it.
pub(crate) struct Port {
    pub inbox: Mutex<Inbox>,
    /// Held while a packet leaves, so that the peer sees headers and pieces in the same order.
    pub outbox: Mutex<Forecast>,
    /// The most bytes that follow a header.
    pub packet_bytes: u16,
    /// The most that do so in one message.
    piece_bytes: u16,
    /// As [`Wire::inline_bytes`].
    pub inline_bytes: u16,
    /// Whether its receives are prepared, and start with each send. That takes memory, so only a few are.
    pub is_regular: bool,
    pub peer: Rank,
}

pub(crate) struct Inbox {
    peer: Rank,
    /// What the next packet is received in.
    envelope: Option<Packet>,
    receive: Receive,
    /// Why it has failed, for the next call that needs a packet.
    failure: Option<Fault>,
    /// Each is for one envelope.
    prepared: Vec<Ticket>,
    /// Which of those have failed.
    spent: [bool; MOST_PREPARED],
    may_prepare: bool,
    /// Once its header has come, the receives for its other pieces.
    pieces: Vec<Ticket>,
    has_header: bool,
    /// The packets that calls have announced and not taken. It is only a hint.
    pub announced: u32,
    /// Whether the wire is one on which packets are cut.
    is_cutting: bool,
    forecast: Forecast,
    unexpected: Unexpected<Packet>,
    /// The tags that long messages from the peer are expected under.
    pub tags: Tags,
}

/// That of the next packet, or of its next piece.
enum Receive {
    Idle,
    Started(Ticket),
    Complete,
    /// It failed when no call needed it.
    Failed,
    /// There will be none: pieces may be left over from a packet that was lost.
    Broken,
}

/// Unexpected packets beyond so many keep no more memory than they fill.
const ROOMY: usize = 8;
const MOST_PREPARED: usize = 4;
const _: () = assert!(HEADER_BYTES + EAGER_BYTES <= u16::MAX as usize);

impl Port {
    /// One on a wire that sends `message_bytes` at once, for packets of up to `packet_bytes`.
    pub fn new(
        wire: &dyn Wire,
        peer: Rank,
        (message_bytes, packet_bytes): (usize, usize),
        is_regular: bool,
    ) -> Self {
        let piece_bytes = message_bytes.saturating_sub(HEADER_BYTES).clamp(1024, packet_bytes);
        let inbox = Inbox {
            peer,
            envelope: None,
            receive: Receive::Idle,
            failure: None,
            prepared: Vec::with_capacity(MOST_PREPARED),
            spent: Default::default(),
            may_prepare: is_regular,
            pieces: Vec::with_capacity(ROOMY),
            has_header: false,
            announced: 0,
            is_cutting: piece_bytes < packet_bytes,
            forecast: Forecast::default(),
            unexpected: Unexpected::with_capacity(ROOMY),
            tags: Tags::of(wire),
        };
        Self {
            inbox: inbox.into(),
            outbox: Mutex::default(),
            packet_bytes: packet_bytes as u16,
            piece_bytes: piece_bytes as u16,
            inline_bytes: wire.inline_bytes().try_into().unwrap_or(u16::MAX),
            is_regular,
            peer,
        }
    }

    /// The length of the pieces of a payload of `len` bytes. If the last cannot go inline, they are about
    /// equal, so that one is read while the next is written.
    #[inline(always)]
    pub fn piece_for(&self, len: usize) -> usize {
        /// Similar payloads then start with the same piece, whose send can be prepared.
        const GRAIN: usize = 256;
        match usize::from(self.piece_bytes) {
            most if len <= most => len,
            most if len - most <= most.min(self.inline_bytes.into()) => most,
            most => most.min(len.div_ceil(len.div_ceil(most)).next_multiple_of(GRAIN)),
        }
    }

    /// The oldest packet with a name, if it comes within so many `tests` and no other thread is looking.
    #[inline(never)]
    pub fn take(
        &self,
        wire: &(impl Wire + ?Sized),
        name: Name,
        spares: &mut Spares,
        tests: u32,
    ) -> Result<Option<Packet>> {
        let Some(mut inbox) = self.inbox.try_lock() else { return Ok(None) };
        let is_credit = name == name.of_credits();
        if let Some(packet) = inbox.unexpected.take(name) {
            inbox.go_on(wire, spares, is_credit)?;
            return Ok(Some(if packet.is_roomy() {
                packet
            } else {
                packet.copy_to(spares.take())
            }));
        }
        while let Some(packet) = inbox.next(wire, spares, tests)? {
            if packet.header.name == name {
                inbox.go_on(wire, spares, is_credit)?;
                return Ok(Some(packet));
            }
            inbox.keep_unexpected(packet, spares);
        }
        Ok(None)
    }

    /// The same for a credit, which is only a header, and so leaves its envelope where it is.
    #[inline(always)]
    pub fn take_credit(
        &self,
        wire: &(impl Wire + ?Sized),
        name: Name,
        spares: &mut Spares,
    ) -> Result<Option<Header>> {
        if let Some(mut inbox) = self.inbox.try_lock().filter(|inbox| inbox.is_clear()) {
            if !inbox.has_message(wire, spares, 1)? {
                return Ok(None);
            }
            let sent = inbox.envelope.as_ref().and_then(|it| it.sent_header());
            if let Some(&header) = sent.filter(|sent| sent.name == name) {
                inbox.receive = Receive::Idle;
                inbox.go_on(wire, spares, true)?;
                return Ok(Some(header));
            }
        }
        Ok(self.take(wire, name, spares, 1)?.map(|packet| {
            let header = packet.header;
            spares.give_back(packet);
            header
        }))
    }

    /// As [`take`](Self::take), if the next packet is a `call`'s, of `len` bytes. Its
    /// payload is copied `into` a place, or else the `spares` hold it.
    ///
    /// # Safety
    ///
    /// The place must have room for `len` bytes.
    #[inline(always)]
    pub unsafe fn collect(
        &self,
        wire: &(impl Wire + ?Sized),
        (call, from): (&Call<'_>, Rank),
        (len, into): (usize, Option<*mut u8>),
        spares: &mut Spares,
        tests: u32,
    ) -> Result<Collected> {
        let Some(mut inbox) = self.inbox.try_lock() else { return Ok(seldom(Collected::Nothing)) };
        if !inbox.is_clear() {
            return Ok(seldom(Collected::Unknown));
        }
        if !inbox.has_message(wire, spares, tests)? {
            return Ok(Collected::Nothing);
        }
        let Inbox { envelope, forecast, .. } = &mut *inbox;
        let payload = match envelope.as_ref().and_then(|it| it.open_if((call, from, len), forecast))
        {
            Some(payload) => payload,
            None => match seldom(&mut *inbox).complete(wire, (call, from, len), spares, tests)? {
                Collected::Message(payload) => payload,
                other => return Ok(other),
            },
        };
        let Inbox { envelope, receive, .. } = &mut *inbox;
        *receive = Receive::Idle;
        let message = match into {
            None => spares.hold(envelope, payload, len),
            Some(into) => {
                // SAFETY: the caller's promise, and the header has that length.
                unsafe { copy_bytes(std::ptr::slice_from_raw_parts(payload, len), into) };
                into.cast_const()
            }
        };
        inbox.go_on(wire, spares, false)?;
        Ok(Collected::Message(message))
    }
}

impl Inbox {
    /// Starts receiving the next packet, unless that is under way or too many are waiting.
    #[inline(always)]
    pub fn listen(&mut self, wire: &(impl Wire + ?Sized), spares: &mut Spares) -> Result<()> {
        if !matches!(self.receive, Receive::Idle) || self.unexpected.is_full() {
            return Ok(());
        }
        let Some(&Envelope { start, standing: Some((_, index)), .. }) = self.envelope.as_deref()
        else {
            return seldom(self).listen_afresh(wire, spares);
        };
        // SAFETY: the index is of its receive, and it is kept until that ends. An empty message has no header.
        self.receive = Receive::Started(unsafe {
            start.write(0);
            wire.start_prepared(self.prepared.get_unchecked_mut(index))?
        });
        Ok(())
    }

    /// Follows a packet that has been taken. The next may not travel before its receive starts, so if one is announced,
    /// that starts now.
    #[inline(always)]
    fn go_on(
        &mut self,
        wire: &(impl Wire + ?Sized),
        spares: &mut Spares,
        was_credit: bool,
    ) -> Result<()> {
        if self.announced == 0 {
            return Ok(());
        }
        self.announced -= u32::from(!was_credit);
        if self.announced == 0 { Ok(()) } else { apart(|| self.listen(wire, spares)) }
    }

    /// The headers of the oldest packet and the oldest credit that have come for a communicator. It cannot
    /// fail, since a peer that has sent all that a call needs may well have hung up.
    pub fn peek(
        &mut self,
        wire: &(impl Wire + ?Sized),
        name: Name,
        spares: &mut Spares,
    ) -> Vec<Header> {
        self.unexpected.make_room();
        loop {
            match self.next(wire, spares, 1) {
                Ok(Some(packet)) => self.keep_unexpected(packet, spares),
                Ok(None) => break,
                Err(error) => break (self.receive, self.failure) = (Receive::Failed, Some(error)),
            }
        }
        let oldest = [name, name.of_credits()].map(|name| self.unexpected.peek(name));
        oldest.into_iter().flatten().map(|packet| packet.header).collect()
    }

    /// Whether the next message to come is the oldest packet that has not been taken.
    #[inline(always)]
    fn is_clear(&self) -> bool {
        self.unexpected.len() == 0 && !self.has_header
    }

    /// Leaves no receive of its own on the wire.
    #[cold]
    #[inline(never)]
    fn close(&mut self, wire: &(impl Wire + ?Sized)) {
        let next = if self.is_cutting { Receive::Broken } else { Receive::Idle };
        if let Receive::Started(ticket) = std::mem::replace(&mut self.receive, next) {
            wire.cancel_receive(ticket);
        }
        self.pieces.drain(..).for_each(|ticket| wire.cancel_receive(ticket));
        (self.has_header, self.announced) = (false, 0);
        self.forecast.doubt();
    }

    /// Takes note that its receive has ended in an `error`.
    #[cold]
    #[inline(never)]
    fn fail(&mut self, wire: &(impl Wire + ?Sized), error: Error) -> Fault {
        let envelope = self.envelope.as_mut().filter(|_| !self.has_header);
        if let Some((_, index)) = envelope.and_then(|it| it.standing.take()) {
            self.spent[index] = true;
        }
        self.close(wire);
        error.into()
    }

    /// Why it has no receive.
    #[cold]
    fn failure(&mut self, wire: &(impl Wire + ?Sized)) -> Fault {
        self.failure.take().inspect(|_| self.close(wire)).unwrap_or_else(lost)
    }

    /// As [`close`](Self::close), for good.
    pub fn shut_down(&mut self, wire: &dyn Wire) {
        self.close(wire);
        let kept = self.prepared.drain(..).zip(self.spent).filter(|&(_, is_spent)| !is_spent);
        kept.for_each(|(ticket, _)| wire.discard_prepared(ticket));
    }

    /// As [`listen`](Self::listen), without an envelope that has a prepared receive.
    #[inline(never)]
    fn listen_afresh(&mut self, wire: &(impl Wire + ?Sized), spares: &mut Spares) -> Result<()> {
        const CAPACITY: usize = HEADER_BYTES + EAGER_BYTES;
        let peer = self.peer;
        let packet = self.envelope.get_or_insert_with(|| spares.take_for(peer));
        if self.may_prepare && packet.standing.is_none() {
            let ticket = wire.prepare_receive(peer, Tag::PACKET, packet.start, CAPACITY);
            packet.standing = ticket.is_some().then_some((peer, self.prepared.len()));
            self.prepared.extend(ticket);
            self.may_prepare = packet.standing.is_some() && self.prepared.len() < MOST_PREPARED;
        }
        if packet.standing.is_some() {
            return self.listen(wire, spares);
        }
        // SAFETY: as there, and it has that room.
        self.receive = Receive::Started(unsafe {
            packet.start.write(0);
            wire.receive(Some(peer), Tag::PACKET, packet.start, CAPACITY)?
        });
        Ok(())
    }

    /// Whether the next message comes within so many `tests` of the wire.
    #[inline(always)]
    fn has_message(
        &mut self,
        wire: &(impl Wire + ?Sized),
        spares: &mut Spares,
        mut tests: u32,
    ) -> Result<bool> {
        match self.receive {
            Receive::Started(_) => {}
            Receive::Failed | Receive::Broken => return Err(self.failure(wire)),
            _ => self.listen(wire, spares)?,
        }
        let Receive::Started(ticket) = &mut self.receive else {
            return Ok(seldom(matches!(self.receive, Receive::Complete)));
        };
        loop {
            match wire.test(ticket) {
                Ok(true) => break,
                Ok(false) if tests > 1 => tests -= 1,
                Ok(false) => return Ok(seldom(false)),
                Err(error) => return Err(self.fail(wire, error)),
            }
        }
        self.receive = Receive::Complete;
        Ok(true)
    }

    /// The payload of the packet that has begun to come, once it is whole, if it is all `len` bytes of a
    /// `call`'s from a `peer`. That stays in the envelope, and any other is kept as unexpected.
    #[inline(never)]
    fn complete(
        &mut self,
        wire: &(impl Wire + ?Sized),
        (call, peer, len): (&Call<'_>, Rank, usize),
        spares: &mut Spares,
        tests: u32,
    ) -> Result<Collected> {
        let Some(packet) = self.next(wire, spares, tests)? else { return Ok(Collected::Nothing) };
        let place = packet.header.place;
        if place == UNKNOWN || packet.header != call.header(peer, len, place) {
            self.keep_unexpected(packet, spares);
            return Ok(Collected::Unknown);
        }
        Ok(Collected::Message(self.envelope.insert(packet).payload))
    }

    /// The next packet, once it is whole.
    #[inline]
    fn next(
        &mut self,
        wire: &(impl Wire + ?Sized),
        spares: &mut Spares,
        tests: u32,
    ) -> Result<Option<Packet>> {
        while self.has_message(wire, spares, tests)? {
            if !self.has_header
                && !self.envelope.as_mut().is_some_and(|it| it.open(&mut self.forecast))
            {
                self.receive_pieces(wire).inspect_err(|_| self.close(wire))?;
            }
            let piece = self.pieces.pop();
            self.has_header = piece.is_some();
            self.receive = piece.map_or(Receive::Idle, Receive::Started);
            if !self.has_header {
                return Ok(self.envelope.take());
            }
        }
        Ok(None)
    }

    fn receive_pieces(&mut self, wire: &(impl Wire + ?Sized)) -> Result<()> {
        let packet = self.envelope.as_ref().expect("its header has come");
        let Header { len, place, .. } = packet.header;
        if len as usize > EAGER_BYTES {
            return Err(lost());
        }
        for Range { start, end } in pieces(len as usize, unmarked(place) as usize) {
            // SAFETY: the piece lies within the packet, which is kept until the receive ends.
            self.pieces.push(unsafe {
                wire.receive(Some(self.peer), Tag::PIECE, packet.payload.add(start), end - start)
            }?);
        }
        Ok(())
    }

    /// Keeps a packet for another communicator.
    #[cold]
    #[inline(never)]
    fn keep_unexpected(&mut self, mut packet: Packet, spares: &mut Spares) {
        if self.unexpected.len() >= ROOMY {
            let copy = packet.copy_to(Envelope::with_room(packet.payload_bytes()));
            spares.give_back(std::mem::replace(&mut packet, copy));
        }
        self.unexpected.push(packet.header.name, packet);
    }
}
