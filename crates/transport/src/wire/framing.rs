//! How a packet is laid out on a wire: perhaps a header, and its payload in pieces.

use std::ops::Range;

use ring_core::Rank;
use ring_core::fault::Result;

use super::HEADER_BYTES;
use super::forecast::{Forecast, is_header, marked};
use crate::channel::Call;
use crate::packet::Header;

/// Has a peer's `forecast` take note of a `call`'s packet, which goes in pieces of a length. Gives its first
/// message, which starts with its header unless that is foretold.
///
/// # Safety
///
/// As for [`frame`].
#[inline(always)]
pub(super) unsafe fn introduce(
    call: &Call<'_>,
    to: Rank,
    (payload, piece): (*mut [u8], usize),
    forecast: &mut Forecast,
) -> Result<(*const u8, usize)> {
    forecast.check()?;
    let (header, len) =
        (call.header(to, payload.len(), marked(piece as u32)), first_piece(payload.len(), piece));
    let payload = payload.cast::<u8>();
    let is_foretold = *forecast.next() == header;
    forecast.note(header);
    // SAFETY: the caller's promise.
    Ok(unsafe {
        if is_foretold && !is_header(*payload) {
            (payload, len)
        } else {
            (frame(payload, header), HEADER_BYTES + len)
        }
    })
}

/// Writes a header before a `payload`, and gives its address.
///
/// # Safety
///
/// The payload must start a slot. Any send that is reading that must have the same header.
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

/// Has `send` start each part of that payload that follows.
#[inline(always)]
pub(super) fn send_pieces(
    (len, piece): (usize, usize),
    forecast: &mut Forecast,
    send: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    pieces(len, piece).try_for_each(send).inspect_err(|_| forecast.break_off())
}

/// The parts of that payload that follow.
pub(super) fn pieces(len: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let from = move |start: usize| (start < len).then(|| start..len.min(start + piece.max(1)));
    std::iter::successors(from(first_piece(len, piece)), move |last| from(last.end))
}
