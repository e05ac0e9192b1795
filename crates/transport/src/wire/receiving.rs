//! One call's incoming messages on a wire.

use std::collections::VecDeque;

use ring_core::Result;

use super::port::Packet;
use super::staging::{Held, Staging};
use super::{Ticket, is_long};
use crate::channel::{Call, Peer};

#[derive(Default)]
pub(crate) struct Receiving {
    /// The short messages that have been received, until they are released.
    packets: Vec<Packet>,
    /// In the order in which they will be received. The first `held` have been, and the receives of the
    /// last `promised` have yet to start.
    long: VecDeque<Long>,
    held: usize,
    promised: usize,
    /// The polls for which those have been put off.
    delay: u32,
    staging: Staging,
}

/// A long message whose sender has been given its credit.
struct Long {
    from: Peer,
    tag: u32,
    data: *mut u8,
    len: usize,
    buffer: Option<Held>,
    /// Present while its receive is under way.
    ticket: Option<Ticket>,
}

/// The polls for which receives are put off: a few times what a credit takes to come.
const PATIENCE: u32 = 200;

impl Receiving {
    /// Promises to receive a long message, and gives the tag that it must come under.
    ///
    /// # Safety
    ///
    /// `into` must be valid for writing `len` bytes until the message is received.
    pub unsafe fn expect_long(
        &mut self,
        call: Call<'_>,
        from: Peer,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<u32> {
        let tag = call.port(from).inbox.lock().take_tag(call.wire())?;
        let buffer = into.is_none().then(|| self.staging.take(len));
        let data = into.or(buffer.as_ref().map(|held| held.data)).unwrap_or_default();
        self.long.push_back(Long { from, tag, data, len, buffer, ticket: None });
        self.promised += 1;
        Ok(tag)
    }

    /// Starts the receives that it has promised. A wire may copy a whole message as soon as it has both
    /// ends, so for a moment they give way to a rank that `is_about_to_send`. Otherwise two ranks that
    /// swap messages would copy them in turn.
    #[inline(always)]
    pub fn keep_promises(&mut self, call: Call<'_>, is_about_to_send: bool) -> Result<()> {
        if self.promised == 0 { Ok(()) } else { self.start_promised(call, is_about_to_send) }
    }

    #[inline(never)]
    fn start_promised(&mut self, call: Call<'_>, is_about_to_send: bool) -> Result<()> {
        if is_about_to_send && self.delay < PATIENCE {
            self.delay += 1;
            return Ok(());
        }
        while self.promised > 0 {
            let first = self.long.len() - self.promised;
            let Long { from, tag, data, len, ticket, .. } = &mut self.long[first];
            // SAFETY: whoever expected it vouches for the buffer, or else that is kept until its release.
            *ticket = Some(unsafe { call.wire().receive(Some(from.at), *tag, *data, *len) }?);
            (self.promised, self.delay) = (self.promised - 1, 0);
        }
        Ok(())
    }

    /// The next message from a peer. A long one must be the next that was expected.
    #[inline]
    pub fn receive(&mut self, call: Call<'_>, from: Peer, len: usize) -> Result<Option<*const u8>> {
        if is_long(len) {
            return self.receive_long(call);
        }
        let Some(packet) = call.take_packet(from, call.channel.name())? else {
            return Ok(None);
        };
        packet.header().check(from.member, &call.signature_for(from.member), len)?;
        let payload = packet.payload();
        self.packets.push(packet);
        Ok(Some(payload))
    }

    #[inline(always)]
    pub fn release(&mut self, call: Call<'_>) {
        while let Some(packet) = self.packets.pop() {
            call.spares().give_back(packet);
        }
        if self.held > 0 {
            self.release_long();
        }
    }

    #[inline(never)]
    fn release_long(&mut self) {
        for _ in 0..std::mem::take(&mut self.held) {
            if let Some(buffer) = self.long.pop_front().and_then(|message| message.buffer) {
                self.staging.give_back(buffer);
            }
        }
    }

    /// Frees buffers if too many have piled up.
    pub fn trim(&mut self) {
        self.staging.trim();
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        for Long { from, tag, len, ticket, .. } in self.long.drain(self.held..) {
            ticket.into_iter().for_each(|ticket| call.wire().cancel_receive(ticket));
            // The peer may yet use its credit, at any time. So the tag stays taken, too.
            let sink = vec![0; len].leak();
            // SAFETY: the buffer is never freed.
            unsafe { call.wire().receive(Some(from.at), tag, sink.as_mut_ptr(), len) }.ok();
        }
        *self = Self::default();
    }

    #[inline(never)]
    fn receive_long(&mut self, call: Call<'_>) -> Result<Option<*const u8>> {
        let Long { from, tag, data, ticket, .. } = &mut self.long[self.held];
        if !ticket.as_mut().map_or(Ok(false), |ticket| call.wire().test(ticket))? {
            return Ok(None);
        }
        (*ticket, self.held) = (None, self.held + 1);
        call.port(*from).inbox.lock().free_tag(*tag);
        Ok(Some(*data))
    }
}
