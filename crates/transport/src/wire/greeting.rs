//! How a call's first message between two ranks is signed.
//!
//! It starts with a *greeting*: the call's signature, the message's length and, unless it is long, its
//! bytes. Everything else travels bare, straight between the callers' buffers where it can. A rank
//! starts no bare receive until it has accepted the sender's greeting, so it never takes in data of
//! another call.
//!
//! A long message's greeting can leave long before it does, so that no round waits for one.

use bytemuck::{Pod, Zeroable};
use ring_core::Signature;

/// The longest message that travels with its greeting.
const SHORT_BYTES: usize = 8 << 10;
pub const GREETING_BYTES: usize = HEADER_BYTES + SHORT_BYTES;
pub const HEADER_BYTES: usize = size_of::<Header>();

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub signature: Signature,
    pub len: u64,
}

#[inline]
pub fn is_long(len: usize) -> bool {
    len > SHORT_BYTES
}
