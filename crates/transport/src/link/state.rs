//! What outlasts a link.

use ring_core::Rank;

use crate::{node, wire};

/// The working memory of a [`Link`](super::Link), which later calls reuse, on any channel of the same endpoint.
#[derive(Default)]
pub struct LinkState {
    pub(super) near: node::Traffic,
    pub(super) posting: wire::Posting,
    pub(super) sending: wire::Sending,
    pub(super) receiving: wire::Receiving,
    /// The peer whose message or room was last missing.
    pub(super) awaited: Option<Rank>,
}

// SAFETY: its pointers refer to its own buffers, to shared memory, and to the caller's buffers,
// which the caller must keep valid on whatever thread resumes the call.
unsafe impl Send for LinkState {}

impl LinkState {
    /// Readies it for many more calls, between two. It frees buffers if too many have piled up, and
    /// takes those that a repeated call might need by an accident of timing.
    pub fn tidy(&mut self) {
        self.near.tidy();
        self.sending.tidy();
        self.receiving.tidy();
    }

    /// Whether nothing but posted packets can need a flush.
    #[inline(always)]
    pub(super) fn has_only_posted(&self) -> bool {
        self.sending.is_idle() & self.receiving.is_idle() & self.near.is_idle()
    }
}
