//! The packets that come from one peer on a wire, for all communicators.

use std::iter::successors;
use std::ops::Range;

use ring_core::{AlignedBytes, Error, Rank, Result};

use super::{EAGER_BYTES, HEADER_BYTES, Tag, Ticket, Wire};
use crate::Mutex;
use crate::packet::{Header, Name, Unexpected};

/// All that concerns one peer. Threads may share it.
pub(crate) struct Port {
    pub inbox: Mutex<Inbox>,
    /// The most bytes that follow a header in one message.
    pub piece_bytes: usize,
    /// Held while the pieces of a packet leave, which keeps them in the order of their headers.
    pub splitting: Mutex<()>,
}

pub(crate) struct Inbox {
    peer: Rank,
    /// The packet that is on its way, and the receives for it that have not completed.
    arriving: Option<Packet>,
    receives: Vec<Ticket>,
    has_header: bool,
    unexpected: Unexpected<Packet>,
    /// The tags that long messages from the peer are expected under.
    tags: Vec<u32>,
}

/// A header, and after it a payload that starts on a cache line.
pub(crate) struct Packet {
    start: *mut u8,
    bytes: AlignedBytes,
}

/// Packets with room for any payload, for all of an endpoint's ports.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<Packet>>);

// SAFETY: the pointer is to its own bytes.
unsafe impl Send for Packet {}

/// Unexpected packets beyond so many keep no more memory than they fill.
const ROOMY: usize = 8;

impl Port {
    pub fn new(peer: Rank, eager_bytes: usize) -> Self {
        let inbox = Inbox {
            peer,
            arriving: None,
            receives: Vec::with_capacity(ROOMY),
            has_header: false,
            unexpected: Unexpected::with_capacity(ROOMY),
            tags: Vec::with_capacity(ROOMY),
        };
        let piece_bytes = eager_bytes.saturating_sub(HEADER_BYTES).clamp(1024, EAGER_BYTES);
        Self { inbox: inbox.into(), piece_bytes, splitting: Mutex::default() }
    }
}

impl Inbox {
    /// Starts receiving the next packet, unless that is under way or too many are waiting.
    #[inline(always)]
    pub fn listen(&mut self, wire: &dyn Wire, spares: &Spares) -> Result<()> {
        if self.arriving.is_none() && !self.unexpected.is_full() {
            let packet = spares.take();
            // SAFETY: the packet has that room, and is kept until the receive ends.
            let ticket = unsafe {
                wire.receive(Some(self.peer), Tag::PACKET, packet.start, HEADER_BYTES + EAGER_BYTES)
            }?;
            self.receives.push(ticket);
            self.arriving = Some(packet);
        }
        Ok(())
    }

    /// The oldest packet with a name, if it has come.
    #[inline(always)]
    pub fn take(&mut self, wire: &dyn Wire, name: Name, spares: &Spares) -> Result<Option<Packet>> {
        if self.unexpected.len() > 0
            && let Some(packet) = self.unexpected.take(name)
        {
            return Ok(Some(packet));
        }
        while let Some(packet) = self.next(wire, spares)? {
            if packet.header().name == name {
                return Ok(Some(packet));
            }
            self.keep(packet, spares);
        }
        Ok(None)
    }

    /// The headers of the oldest packet and the oldest credit that have come for a communicator.
    pub fn peek(&mut self, wire: &dyn Wire, name: Name, spares: &Spares) -> Result<Vec<Header>> {
        self.unexpected.make_room();
        while let Some(packet) = self.next(wire, spares)? {
            self.keep(packet, spares);
        }
        let oldest = [name, name.of_credits()].map(|name| self.unexpected.peek(name));
        Ok(oldest.into_iter().flatten().map(|packet| *packet.header()).collect())
    }

    /// A tag for one long message from the peer, until it is [freed](Self::free_tag).
    pub fn take_tag(&mut self, wire: &dyn Wire) -> Result<u32> {
        let tag = (Tag::LONG..=wire.largest_tag()).find(|tag| !self.tags.contains(tag));
        let exhausted =
            || Error::Transport("every tag is in use; have fewer calls in flight".into());
        tag.inspect(|&tag| self.tags.push(tag)).ok_or_else(exhausted)
    }

    pub fn free_tag(&mut self, tag: u32) {
        self.tags.retain(|&other| other != tag);
    }

    /// Leaves no receive of its own on the wire.
    #[inline(never)]
    pub fn close(&mut self, wire: &dyn Wire) {
        self.receives.drain(..).for_each(|ticket| wire.cancel_receive(ticket));
        (self.arriving, self.has_header) = (None, false);
    }

    /// The next packet, once it is whole.
    #[inline(always)]
    fn next(&mut self, wire: &dyn Wire, spares: &Spares) -> Result<Option<Packet>> {
        self.listen(wire, spares)?;
        while let Some(ticket) = self.receives.last_mut() {
            match wire.test(ticket) {
                Ok(true) => _ = self.receives.pop(),
                Ok(false) => return Ok(None),
                Err(error) => {
                    self.close(wire);
                    return Err(error);
                }
            }
            let packet = self.arriving.as_ref().expect("its receive was under way");
            let Header { len, place: piece, .. } = *packet.header();
            if piece < len && !std::mem::replace(&mut self.has_header, true) && !packet.is_credit()
            {
                self.receive_pieces(wire, pieces(len as usize, piece as usize))?;
            }
        }
        self.has_header = false;
        Ok(self.arriving.take())
    }

    #[inline(never)]
    fn receive_pieces(
        &mut self,
        wire: &dyn Wire,
        pieces: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let payload = self.arriving.as_ref().expect("its header has come").payload();
        for Range { start, end } in pieces.take_while(|piece| piece.end <= EAGER_BYTES) {
            // SAFETY: the piece lies within the packet, which is kept until the receive ends.
            let ticket = unsafe {
                wire.receive(Some(self.peer), Tag::PIECE, payload.add(start), end - start)
            };
            let ticket = ticket.inspect_err(|_| self.close(wire))?;
            self.receives.push(ticket);
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn keep(&mut self, packet: Packet, spares: &Spares) {
        let name = packet.header().name;
        if self.unexpected.len() < ROOMY {
            return self.unexpected.push(name, packet);
        }
        let len =
            if packet.is_credit() { 0 } else { EAGER_BYTES.min(packet.header().len as usize) };
        let copy = Packet::with_room(len);
        // SAFETY: both have room for a header and that payload.
        unsafe { copy.start.copy_from_nonoverlapping(packet.start, HEADER_BYTES + len) };
        self.unexpected.push(name, copy);
        spares.give_back(packet);
    }
}

impl Packet {
    const LINE_BYTES: usize = 64;

    fn with_room(len: usize) -> Self {
        let mut bytes = AlignedBytes::default();
        let start =
            bytes.first(Self::LINE_BYTES + len)[Self::LINE_BYTES - HEADER_BYTES..].as_mut_ptr();
        Self { start, bytes }
    }

    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the place is aligned and initialised, and the wire has finished with it.
        unsafe { &*self.start.cast() }
    }

    #[inline]
    pub fn payload(&self) -> *mut u8 {
        self.start.wrapping_add(HEADER_BYTES)
    }

    #[inline]
    fn is_credit(&self) -> bool {
        self.header().name == self.header().name.of_credits()
    }
}

impl Spares {
    #[inline]
    pub fn give_back(&self, packet: Packet) {
        /// As many as a call on many ranks has in hand at once.
        const KEPT: usize = 64;
        let spares = &mut *self.0.lock();
        if packet.bytes.capacity() > EAGER_BYTES && spares.len() < KEPT {
            spares.push(packet);
        }
    }

    #[inline]
    fn take(&self) -> Packet {
        let spare = self.0.lock().pop();
        spare.unwrap_or_else(|| self.refill())
    }

    /// How many are needed depends on timing, and a repeated call must not allocate. So the first
    /// call makes more than enough.
    #[cold]
    #[inline(never)]
    fn refill(&self) -> Packet {
        let spares = &mut *self.0.lock();
        if spares.capacity() == 0 {
            spares.reserve(4 * ROOMY);
            spares.resize_with(2 * ROOMY, || Packet::with_room(EAGER_BYTES));
        }
        Packet::with_room(EAGER_BYTES)
    }
}

/// The parts of a payload of `len` bytes that follow the first, which has `piece`.
pub(super) fn pieces(len: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let from =
        move |start: usize| (0 < start && start < len).then(|| start..len.min(start + piece));
    successors(from(piece), move |last| from(last.end))
}
