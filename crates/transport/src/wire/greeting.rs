//! How messages between two ranks are signed, and how long ones are cleared to leave.
//!
//! A call's first message starts with a *greeting*: the call's signature, the message's length and,
//! unless it is long, its bytes. Later short messages travel bare. A rank starts no receive of one
//! until it has accepted the sender's greeting, so it never takes in data of another call.
//!
//! A long message goes straight between the callers' buffers where it can. A wire cannot withdraw a
//! send, so one starts only against a *credit*: the receiver's word, signed with its call, that it has
//! started the matching receive. That word holds even if its call fails. So a sender can always finish
//! what it has started before it lets its caller free the buffer.

use bytemuck::{Pod, Zeroable};
use ring_core::{Error, Rank, Result, Signature};

use super::staging::Held;

/// The longest message that travels with its greeting.
const SHORT_BYTES: usize = 8 << 10;
pub const GREETING_BYTES: usize = HEADER_BYTES + SHORT_BYTES;
pub const HEADER_BYTES: usize = size_of::<Header>();

/// The start of a greeting, or a whole credit.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub signature: Signature,
    pub len: u64,
}

/// Each kind of message keeps its own order, under a tag of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Short,
    Long,
    Credit,
}

impl Lane {
    pub const COUNT: u32 = 3;

    /// The wire's tag for a channel's.
    #[inline]
    pub fn of(self, tag: u32) -> u32 {
        Self::COUNT * tag + self as u32
    }
}

impl Header {
    /// The one at the start of a buffer that the wire has finished with.
    #[inline]
    pub fn in_buffer(buffer: &Held) -> Self {
        // SAFETY: the buffer is aligned and initialised.
        unsafe { buffer.data.cast::<Self>().read() }
    }

    /// Accepts it from `peer` only if it is for a message of `len` bytes.
    #[inline]
    pub fn check_len(&self, peer: Rank, len: usize) -> Result<()> {
        match self.len as usize {
            got if got != len => Err(Error::Length { peer, expected: len, got }),
            _ => Ok(()),
        }
    }
}

#[inline]
pub fn is_long(len: usize) -> bool {
    len > SHORT_BYTES
}
