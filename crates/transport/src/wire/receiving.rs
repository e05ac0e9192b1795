//! One call's incoming messages on a wire.

use std::collections::VecDeque;

use ring_core::fault::Result;

use super::envelope::Spares;
use super::forecast::{UNKNOWN, lost};
use super::staging::{Held, Staging};
use super::{Ticket, Wire};
use crate::apart;
use crate::channel::{Call, OnWire, Peer};

#[derive(Default)]
pub(crate) struct Receiving {
    /// In the order in which they will be received. The first `held` have been, and the receives of the
    /// last `promised` have yet to start.
    long: VecDeque<Long>,
    held: usize,
    promised: usize,
    /// The polls since one last started that have put those off: for a send, and for their turn.
    delay: u32,
    laziness: u32,
    staging: Staging,
}

/// A long message whose sender has been given its credit.
struct Long {
    from: Peer,
    tag: u16,
    data: *mut u8,
    len: usize,
    buffer: Option<Held>,
    receive: Receive,
}

enum Receive {
    Promised,
    Started(Ticket),
    Complete,
}

/// The polls for which receives are put off: a few times what a credit takes to come.
const LONGEST_DELAY: u32 = 200;
/// The same for their turn: a few times what a segment takes. One late sender must not hold up the others,
/// which cannot even fail until their sends have ended.
const LONGEST_LAZINESS: u32 = 1 << 15;

impl Receiving {
    /// Promises to receive a long message, and gives the tag that it must come under.
    ///
    /// # Safety
    ///
    /// `into` must be valid for writing `len` bytes until the message is received.
    #[inline(always)]
    pub unsafe fn expect_long(
        &mut self,
        call: &Call<'_>,
        from: Peer,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<u16> {
        let tag = call.port(from).inbox.lock().tags.take()?;
        let buffer = into.is_none().then(|| apart(|| self.staging.take(len)));
        let data = into.or(buffer.as_ref().map(|held| held.data())).unwrap_or_default();
        self.long.push_back(Long { from, tag, data, len, buffer, receive: Receive::Promised });
        self.promised += 1;
        Ok(tag)
    }

    /// Starts the receives that it has promised, or just that of the next message if it `is_lazy`.
    ///
    /// A wire may copy a whole message as soon as it has both ends, so for a moment they give way to a rank
    /// that `is_about_to_send`. Otherwise two ranks that swap messages would copy them in turn.
    #[inline(always)]
    pub fn keep_promises(
        &mut self,
        wire: &(impl Wire + ?Sized),
        is_about_to_send: bool,
        is_lazy: bool,
    ) -> Result<()> {
        if is_about_to_send && self.delay < LONGEST_DELAY {
            self.delay += 1;
            return Ok(());
        }
        self.laziness += 1;
        let is_lazy = is_lazy && self.laziness < LONGEST_LAZINESS;
        while !self.is_idle() && (!is_lazy || self.started() == self.held) {
            self.start_next(wire)?;
        }
        Ok(())
    }

    /// Whether it has kept all its promises.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.promised == 0
    }

    #[inline(always)]
    fn started(&self) -> usize {
        self.long.len() - self.promised
    }

    #[inline(never)]
    fn start_next(&mut self, wire: &(impl Wire + ?Sized)) -> Result<()> {
        let index = self.started();
        let Long { from, tag, data, len, receive, .. } = &mut self.long[index];
        // SAFETY: whoever expected it vouches for the buffer, or else that is kept until its release.
        let ticket = unsafe { wire.receive(Some(from.at), (*tag).into(), *data, *len) }?;
        *receive = Receive::Started(ticket);
        (self.promised, self.delay, self.laziness) = (self.promised - 1, 0, 0);
        Ok(())
    }

    /// The next short message from a peer, if it comes within so many `tests` of the wire.
    #[inline(never)]
    pub fn receive_packet(
        &mut self,
        (call, wire): OnWire<'_, impl Wire + ?Sized>,
        from: Peer,
        len: usize,
        spares: &mut Spares,
        tests: u32,
    ) -> Result<Option<*const u8>> {
        let Some(packet) = call.port(from).take(wire, call.channel.name(), spares, tests)? else {
            return Ok(None);
        };
        if packet.header.place == UNKNOWN {
            return Err(lost());
        }
        packet.header.check(from.member, &call.signature_for(from.member), len)?;
        let payload = packet.payload;
        spares.hold_whole(packet);
        Ok(Some(payload))
    }

    #[inline(always)]
    pub fn release(&mut self) {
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

    /// As [`LinkState::tidy`](crate::LinkState::tidy).
    pub fn tidy(&mut self) {
        self.staging.trim();
    }

    pub fn abandon(&mut self, wire: &dyn Wire) {
        for Long { from, tag, len, receive, .. } in self.long.drain(self.held..) {
            match receive {
                Receive::Promised => {}
                Receive::Started(ticket) => wire.cancel_receive(ticket),
                Receive::Complete => continue,
            }
            // The peer may yet use its credit, at any time. So the tag stays taken, too.
            let sink = vec![0; len].leak();
            // SAFETY: the buffer is never freed.
            unsafe { wire.receive(Some(from.at), tag.into(), sink.as_mut_ptr(), len) }.ok();
        }
        *self = Self::default();
    }

    /// The long message that was expected next, which must have come.
    #[inline(always)]
    pub fn take_long(&mut self) -> *const u8 {
        self.held += 1;
        self.long[self.held - 1].data
    }

    /// Whether that has come, or none is expected.
    #[inline(always)]
    pub fn has_next(&mut self, (call, wire): OnWire<'_, impl Wire + ?Sized>) -> Result<bool> {
        let Some(Long { from, tag, receive, .. }) = self.long.get_mut(self.held) else {
            return Ok(true);
        };
        let Receive::Started(ticket) = receive else {
            return Ok(matches!(receive, Receive::Complete));
        };
        if !wire.test(ticket)? {
            return Ok(false);
        }
        *receive = Receive::Complete;
        call.port(*from).inbox.lock().tags.free(*tag);
        Ok(true)
    }
}
