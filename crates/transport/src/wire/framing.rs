//! How a packet is laid out on a wire: perhaps a header, and its payload in pieces.

use std::ops::Range;

use ring_core::Rank;
use ring_core::fault::Result;

use super::forecast::{Forecast, is_header, marked};
use super::{HEADER_BYTES, Tag};
use crate::apart;
use crate::channel::Call;
use crate::packet::Header;

/// Sends a `call`'s packet in pieces of a length, and has the peer's `forecast` take note of it. `start` starts
/// each message under its tag. The first begins with the header, unless that is foretold. `is_framed` tells whether
/// that has been written, for an earlier peer whose send may be reading it.
///
/// # Safety
///
/// The payload must start a slot. If that is framed, it must have the same header.
#[inline(always)]
pub(super) unsafe fn send_packet(
    call: &Call<'_>,
    to: Rank,
    (payload, piece): (*mut [u8], usize),
    is_framed: &mut bool,
    forecast: &mut Forecast,
    mut start: impl FnMut(u32, *const u8, usize) -> Result<()>,
) -> Result<()> {
    forecast.check()?;
    let (len, payload) = (payload.len(), payload.cast::<u8>());
    let (header, first) = (call.header(to, len, marked(piece as u32)), first_piece(len, piece));
    let is_foretold = *forecast.next() == header;
    forecast.note(header);
    // SAFETY: the caller's promise.
    let (data, first) = unsafe {
        if is_foretold && !is_header(*payload) {
            (payload.cast_const(), first)
        } else {
            if !std::mem::replace(is_framed, true) {
                frame(payload, header);
            }
            (payload.sub(HEADER_BYTES).cast_const(), HEADER_BYTES + first)
        }
    };
    start(Tag::PACKET, data, first).inspect_err(|_| forecast.give_up())?;
    if piece == len {
        return Ok(());
    }
    let send = |part: Range<usize>| start(Tag::PIECE, payload.wrapping_add(part.start), part.len());
    apart(move || pieces(len, piece).try_for_each(send).inspect_err(|_| forecast.break_off()))
}

/// Writes a header before a `payload`, and gives its address.
///
/// # Safety
///
/// The payload must start a slot, whose header no send is reading.
#[inline]
pub(super) unsafe fn frame(payload: *mut u8, header: Header) -> *const u8 {
    // SAFETY: every slot has aligned room for a header before it.
    unsafe {
        let start = payload.sub(HEADER_BYTES);
        start.cast::<Header>().write(header);
        start
    }
}

/// The bytes that travel with the header, of a payload of `len` that is cut into pieces of `piece`. Among
/// many pieces none do: the receiver then starts its receives while the first is still being written.
#[inline]
fn first_piece(len: usize, piece: usize) -> usize {
    if len > 5 * piece { 0 } else { piece }
}

/// The parts of that payload that follow.
pub(super) fn pieces(len: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let from = move |start: usize| (start < len).then(|| start..len.min(start + piece.max(1)));
    std::iter::successors(from(first_piece(len, piece)), move |last| from(last.end))
}
