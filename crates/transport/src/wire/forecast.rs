//! Header prediction, after Van Jacobson: a header that its receiver can foretell is not sent.
//!
//! A call in a loop repeats its header, with a number that goes up in equal steps, or in two that alternate. Its messages are then
//! exactly as long as the vendor's own would be, so they pass none of the wire's limits, known or not.
//!
//! Both ends of a port keep the same forecast, since both see its packets in the same order. A header on
//! the wire starts with a mark, and a payload that starts with that byte always travels after one. So the
//! receiver ends up with the very header that the sender had, and checks it like any other.

use bytemuck::Zeroable;
use ring_core::fault::{Fault, Result};
use ring_core::{Error, Rank};

use crate::channel::Call;
use crate::packet::Header;

/// Rare in numbers of any type, and in text.
const MARK: u8 = 0xb7;

/// The [`place`](Header::place) of a header that could not be foretold. It has no mark.
pub(super) const UNKNOWN: u32 = 0;

/// No packet is so long.
const NONE: u32 = u32::MAX;

/// The next header with a payload that a port will carry, if the last three are any guide.
pub(crate) struct Forecast {
    next: Header,
    /// The step in sequence to that, and the one before.
    strides: [u32; 2],
    /// The length of its payload if that comes in one piece, or else [`NONE`].
    whole: u32,
    other_end: End,
}

#[derive(PartialEq)]
enum End {
    InStep,
    /// It may have seen other headers.
    Astray,
    /// It awaits a piece that was not sent, and so reads no more.
    Stuck,
}

/// The [`place`](Header::place) of a header on a wire that says `number`, which is under 2^24.
#[inline]
pub(crate) fn marked(number: u32) -> u32 {
    number << 8 | u32::from(MARK)
}

/// The inverse of [`marked`].
#[inline]
pub(super) fn unmarked(place: u32) -> u32 {
    place >> 8
}

/// Whether a packet whose bytes start with this one has a header.
#[inline]
pub(super) fn is_header(first: u8) -> bool {
    first == MARK
}

#[cold]
pub(super) fn lost() -> Fault {
    Error::Transport("an earlier message to or from the peer was lost".into()).into()
}

impl Default for Forecast {
    /// No packet has its header.
    fn default() -> Self {
        Self { next: Header::zeroed(), strides: [0; 2], whole: NONE, other_end: End::InStep }
    }
}

impl Forecast {
    #[inline]
    pub fn next(&self) -> &Header {
        &self.next
    }

    /// Whether the next is that of a `call`'s packet for a `peer`, with `len` bytes in one piece.
    #[inline(always)]
    pub fn foretells(&self, call: &Call<'_>, peer: Rank, len: usize) -> bool {
        self.whole as usize == len && self.next.is_of(call.channel.name(), call.signature_for(peer))
    }

    /// Takes note of a packet that had the [`next`](Self::next) header.
    #[inline]
    pub fn confirm(&mut self) {
        self.strides.swap(0, 1);
        self.next.signature.advance(self.strides[0]);
    }

    /// Takes note that a packet may have been lost. Until the next header comes, no call accepts any.
    pub fn doubt(&mut self) {
        (self.next.place, self.next.len, self.whole) = (UNKNOWN, 0, NONE);
    }

    /// Takes note that a packet that it knows of was not sent. It foretells no more.
    #[cold]
    pub fn give_up(&mut self) {
        *self = Self { other_end: End::Astray, ..Self::default() };
    }

    /// Takes note that a piece of a packet was not sent.
    #[cold]
    pub fn break_off(&mut self) {
        *self = Self { other_end: End::Stuck, ..Self::default() };
    }

    /// Fails if nothing more would reach the other end.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.other_end == End::Stuck { Err(lost()) } else { Ok(()) }
    }

    /// Takes note of any packet.
    #[inline]
    pub fn note(&mut self, mut header: Header) {
        if self.other_end != End::InStep {
            return;
        }
        let last = self.next.signature.sequence().wrapping_sub(self.strides[0]);
        self.strides = [self.strides[1], header.signature.sequence().wrapping_sub(last)];
        header.signature.advance(self.strides[0]);
        self.next = header;
        self.whole = if header.len == unmarked(header.place) { header.len } else { NONE };
    }
}
