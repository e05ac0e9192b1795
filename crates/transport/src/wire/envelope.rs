//! The buffers that packets are received in.

use std::ptr::slice_from_raw_parts;

use bytemuck::Zeroable;
use ring_core::{AlignedBytes, LINE_BYTES, Rank, copy_bytes};

use super::forecast::{Forecast, is_header, marked, unmarked};
use super::{EAGER_BYTES, HEADER_BYTES};
use crate::channel::Call;
use crate::packet::Header;
use crate::seldom;

pub(crate) type Packet = Box<Envelope>;

/// Room for a packet.
pub(crate) struct Envelope {
    /// These two hold once it has come.
    pub header: Header,
    pub payload: *mut u8,
    /// Where it is received: on a cache line, since most packets have no header.
    pub start: *mut u8,
    /// The one peer that it serves, and which of that port's prepared receives is its own.
    pub standing: Option<(Rank, usize)>,
    bytes: AlignedBytes,
}

/// The packets that a call has received, and after those the ones that it may reuse.
#[derive(Default)]
pub(crate) struct Spares {
    packets: Vec<Packet>,
    held: usize,
    most_held: usize,
    /// Copies of short payloads, which leave their envelopes where they are. The first `copied` bytes are in use.
    copies: Copies,
    copied: usize,
}

#[repr(align(64))]
struct Copies([u8; 1024]);

impl Default for Copies {
    fn default() -> Self {
        Self([0; _])
    }
}

/// The spares that a call needs at most, besides those that it holds.
const PLENTY: usize = 16;

// SAFETY: the pointers are to its own bytes.
unsafe impl Send for Envelope {}

impl Envelope {
    #[cold]
    pub fn with_room(len: usize) -> Packet {
        let mut bytes = AlignedBytes::default();
        let start = bytes.first(LINE_BYTES + len).as_mut_ptr();
        Box::new(Self { header: Header::zeroed(), payload: start, start, standing: None, bytes })
    }

    /// A copy of the packet in it, in another that has room.
    pub fn copy_to(&self, mut other: Packet) -> Packet {
        (other.header, other.payload) = (self.header, other.start.wrapping_add(HEADER_BYTES));
        // SAFETY: both have room for that payload.
        unsafe {
            copy_bytes(slice_from_raw_parts(self.payload, self.payload_bytes()), other.payload)
        };
        other
    }

    pub fn payload_bytes(&self) -> usize {
        if self.is_credit() { 0 } else { self.header.len as usize }
    }

    /// Whether it has room for any packet.
    #[inline]
    pub fn is_roomy(&self) -> bool {
        self.bytes.capacity() == LINE_BYTES + EAGER_BYTES
    }

    /// Takes note of the message that has just come and gives its payload, if that is all `len` bytes of
    /// a `call`'s packet from a `peer`.
    #[inline(always)]
    pub fn open_if(
        &self,
        (call, peer, len): (&Call<'_>, Rank, usize),
        forecast: &mut Forecast,
    ) -> Option<*const u8> {
        match self.sent_header() {
            None => forecast.foretells(call, peer, len).then(|| {
                forecast.confirm();
                self.start.cast_const()
            }),
            Some(sent) => {
                (*seldom(sent) == call.header(peer, len, marked(len as u32))).then(|| {
                    forecast.note(*sent);
                    self.start.cast_const().wrapping_add(HEADER_BYTES)
                })
            }
        }
    }

    /// That of the message that has just come, unless it was left out.
    #[inline(always)]
    pub fn sent_header(&self) -> Option<&Header> {
        // SAFETY: the place is aligned and initialised, and the wire has finished with it.
        unsafe { is_header(self.start.read()).then(|| &*self.start.cast()) }
    }

    /// Takes note of the message that has just come, and returns whether that is all of the packet.
    #[inline(always)]
    pub fn open(&mut self, forecast: &mut Forecast) -> bool {
        if let Some(&sent) = self.sent_header() {
            (self.header, self.payload) = (sent, self.start.wrapping_add(HEADER_BYTES));
            if self.is_credit() {
                return true;
            }
            forecast.note(sent);
        } else {
            (self.header, self.payload) = (*forecast.next(), self.start);
            forecast.confirm();
        }
        self.header.len <= unmarked(self.header.place)
    }

    #[inline]
    pub fn is_credit(&self) -> bool {
        self.header.name == self.header.name.of_credits()
    }
}

impl Spares {
    /// Keeps the payload of `len` bytes in an envelope until the next [`release`](Self::release).
    #[inline(always)]
    pub fn hold(
        &mut self,
        envelope: &mut Option<Packet>,
        payload: *const u8,
        len: usize,
    ) -> *const u8 {
        if self.copied + len <= size_of::<Copies>() {
            let copy = (&raw mut self.copies.0).cast::<u8>().wrapping_add(self.copied);
            self.copied += len.next_multiple_of(LINE_BYTES);
            // SAFETY: both have that room.
            unsafe { copy_bytes(slice_from_raw_parts(payload, len), copy) };
            return copy;
        }
        envelope.take().into_iter().for_each(|packet| self.hold_whole(packet));
        payload
    }

    /// The same for any packet.
    #[inline(never)]
    pub fn hold_whole(&mut self, packet: Packet) {
        let last = self.packets.len();
        self.packets.push(packet);
        self.packets.swap(self.held, last);
        self.held += 1;
        self.most_held = self.most_held.max(self.held);
    }

    #[inline(always)]
    pub fn release(&mut self) {
        (self.held, self.copied) = (0, 0);
    }

    pub fn give_back(&mut self, packet: Packet) {
        self.packets.push(packet);
    }

    /// How many a call needs depends on timing, and a repeated call must not allocate.
    pub fn tidy(&mut self) {
        if (1..4 * PLENTY).contains(&self.packets.capacity()) {
            self.packets.reserve(4 * PLENTY);
            self.packets.extend((0..PLENTY).map(|_| Envelope::with_room(EAGER_BYTES)));
        }
    }

    /// One that serves only this peer, or else one that may serve any.
    #[inline(always)]
    pub fn take_for(&mut self, peer: Rank) -> Packet {
        let standing = self.take_if(|packet| packet.standing.is_some_and(|(own, _)| own == peer));
        standing.unwrap_or_else(|| self.take())
    }

    /// One that may serve any.
    #[inline(never)]
    pub fn take(&mut self) -> Packet {
        // Calls that run at once end up with each other's, so any surplus is freed.
        let kept = 2 * (PLENTY + self.most_held);
        std::iter::from_fn(|| {
            Some((self.take_if(|packet| packet.standing.is_none())?, self.packets.len()))
        })
        .find_map(|(packet, others)| (others < kept).then_some(packet))
        .unwrap_or_else(|| Envelope::with_room(EAGER_BYTES))
    }

    #[inline(always)]
    fn take_if(&mut self, suits: impl Fn(&Packet) -> bool) -> Option<Packet> {
        let index = self.packets[self.held..].iter().position(suits)?;
        Some(self.packets.swap_remove(self.held + index))
    }
}
