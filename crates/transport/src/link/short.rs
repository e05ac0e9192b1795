//! Posting and collecting: messages that move in one go, and need nothing of the executor.

use std::ptr::slice_from_raw_parts;

use ring_core::fault::Result;
use ring_core::{Collected, PACKET_BYTES, Rank, SendRecv, copy_bytes};

use super::known::Known;
use super::{Link, LinkState};
use crate::node::{Neighbour, POSTED_BYTES};
use crate::seldom;
use crate::wire::Port;

impl<'a, K: Known> Link<'a, K> {
    /// As [`post`](SendRecv::post), on a channel that has a wire.
    #[inline(always)]
    pub(super) unsafe fn post_over(&mut self, to: Rank, bytes: *const [u8]) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe {
            let Some(port) = self.call.channel.regular(to) else {
                return seldom(self.apart(move |link| link.post_elsewhere(to, bytes)));
            };
            if bytes.len() > port.packet_bytes.into() {
                return Ok(seldom(false));
            }
            let on = (&self.call, self.wire());
            let LinkState { posting, sending, .. } = self.state;
            posting.post(on, (to, port), bytes, &mut sending.spares)
        }
    }

    /// As [`collect`](SendRecv::collect), likewise.
    #[inline(always)]
    pub(super) unsafe fn collect_over(
        &mut self,
        from: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<Collected> {
        let takes = |port: &&Port| len <= port.packet_bytes.into();
        // SAFETY: the caller's promise.
        let collected = unsafe {
            let Some(port) = self.call.channel.regular(from).filter(takes) else {
                return seldom(self.collect_elsewhere(from, len, into));
            };
            let (wire, spares) = (self.wire(), &mut self.state.sending.spares);
            port.collect(wire, (&self.call, from), (len, into), spares, self.patience)
        };
        if matches!(collected, Ok(Collected::Nothing)) {
            self.wait_for(Some(seldom(from)))?;
        }
        collected
    }

    /// As [`post`](SendRecv::post), for a message that no regular port takes.
    #[inline(always)]
    pub(super) unsafe fn post_elsewhere(&mut self, to: Rank, bytes: *const [u8]) -> Result<bool> {
        let (call, len) = (self.call, bytes.len());
        // SAFETY: the caller's promise.
        unsafe {
            match self.queues_for(to, len) {
                Some(queues) => Ok(self.state.near.post(queues, || call.header(to, len, 0), bytes)),
                None => self.apart(
                    #[inline(always)]
                    move |link| link.post_in_a_slot(to, bytes),
                ),
            }
        }
    }

    /// As [`collect`](SendRecv::collect), likewise.
    #[inline(always)]
    pub(super) unsafe fn collect_elsewhere(
        &mut self,
        from: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<Collected> {
        let header = || self.call.header(from, len, 0);
        // SAFETY: the caller's promise.
        unsafe {
            match self.queues_for(from, len) {
                Some(queues) => Ok(self.state.near.collect(queues, (len, into), header)),
                None => self.apart(
                    #[inline(always)]
                    move |link| link.collect_from_a_slot(from, len, into),
                ),
            }
        }
    }

    #[inline(always)]
    unsafe fn post_in_a_slot(&mut self, to: Rank, bytes: *const [u8]) -> Result<bool> {
        // SAFETY: the caller's promise, and only a direct message is read where it is lent.
        Ok(bytes.len() <= POSTED_BYTES
            && !self.is_direct(to, bytes.len())
            && unsafe { self.fill_and_send(to, bytes, Some(bytes.cast())) }?)
    }

    #[inline(always)]
    unsafe fn collect_from_a_slot(
        &mut self,
        from: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<Collected> {
        if len > POSTED_BYTES && !self.is_direct(from, len) {
            return Ok(Collected::Unknown);
        }
        let Some(data) = self.receive(from, len)? else { return Ok(Collected::Nothing) };
        let Some(into) = into else { return Ok(Collected::Message(data)) };
        if data != into {
            // SAFETY: the caller's promise.
            unsafe { copy_bytes(slice_from_raw_parts(data, len), into) };
        }
        self.release().map(|()| Collected::Message(into))
    }

    /// The queues to and from a peer, if a message of `len` bytes travels in them.
    #[inline(always)]
    fn queues_for(&self, peer: Rank, len: usize) -> Option<&'a Neighbour> {
        match K::IS_SHORT {
            // SAFETY: the promise of the link's maker.
            true => Some(unsafe { self.call.channel.known_neighbour(peer) }),
            false => self.call.channel.neighbour(peer).filter(|_| len <= PACKET_BYTES),
        }
    }
}
