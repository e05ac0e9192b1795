//! The messages of one call, each routed through the mailbox or over the wire.

use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use ring_core::{Collected, Error, PACKET_BYTES, Rank, Result, SendRecv, Signature};

use crate::channel::{Call, Peer, Via};
use crate::wire::is_long;
use crate::{Channel, node, wire};

/// One call's traffic on a [`Channel`]. Every message is checked against the call's signature
/// before its bytes are used.
///
/// It is only a view: a call that goes on later makes another, of the same state. One that does not
/// reach its end must [`abandon`](Self::abandon) it.
pub struct Link<'a> {
    call: Call<'a>,
    state: &'a mut LinkState,
    uses_wire: bool,
}

/// The working memory of a [`Link`], which later calls reuse, on any channel.
#[derive(Default)]
pub struct LinkState {
    near: node::Traffic,
    sending: wire::Sending,
    receiving: wire::Receiving,
    /// The peer whose message or room was last missing.
    awaited: Option<Rank>,
}

// SAFETY: its pointers refer to its own buffers, to shared memory, and to the caller's buffers,
// which the caller must keep valid on whatever thread resumes the call.
unsafe impl Send for LinkState {}

/// Bytes of incoming messages that a wire is told of ahead of need.
const NOTICE_BYTES: usize = 2 << 20;

impl LinkState {
    /// Readies it for many more calls, between two. It frees buffers if too many have piled up, and
    /// takes those that a repeated call might need by an accident of timing.
    pub fn tidy(&mut self) {
        self.near.tidy();
        self.sending.tidy();
        self.receiving.trim();
    }
}

impl<'a> Link<'a> {
    /// The link of a call. If each other rank knows only its own chunk of bytes, the root gives their
    /// `lengths`.
    #[inline]
    pub fn new(
        channel: &'a Channel,
        signature: &'a Signature,
        lengths: &'a [Range<usize>],
        state: &'a mut LinkState,
    ) -> Self {
        Self { call: Call { channel, signature, lengths }, state, uses_wire: channel.uses_wire() }
    }

    /// That of a call without such lengths, on a channel that is known to be [within a node](Channel::is_within_node).
    #[inline(always)]
    pub fn within_node(
        channel: &'a Channel,
        signature: &'a Signature,
        state: &'a mut LinkState,
    ) -> Self {
        debug_assert!(channel.is_within_node());
        Self { uses_wire: false, ..Self::new(channel, signature, &[], state) }
    }

    /// Whether a message of `len` bytes goes straight between the callers' buffers.
    pub fn is_direct(&self, peer: Rank, len: usize) -> bool {
        is_long(len) && matches!(self.call.channel.route(peer).via(), Via::Wire(_))
    }

    /// Sends a copy of `bytes`, unless there is no room.
    pub fn try_send(&mut self, to: Rank, bytes: &[u8]) -> Result<bool> {
        // SAFETY: the bytes are readable, and not lent.
        unsafe { self.fill_and_send(to, bytes.as_ptr(), bytes.len(), None) }
    }

    /// Sends `len` bytes, unless there is no room.
    ///
    /// # Safety
    ///
    /// They must stay unchanged for as long as [`is_reading`](Self::is_reading) says.
    pub unsafe fn try_lend(&mut self, to: Rank, data: *const u8, len: usize) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.fill_and_send(to, data, len, Some(data)) }
    }

    /// Whether any of these lent bytes were still needed at the last flush.
    pub fn is_reading(&self, data: *const u8, len: usize) -> bool {
        self.state.sending.is_reading(data..data.wrapping_add(len))
    }

    /// Finds out whether a `peer` that the call has long waited for has died, or has made another call.
    /// This is the call's enquiry with that `number`, from 1.
    #[cold]
    pub fn enquire(&mut self, peer: Rank, number: u32) -> Result<()> {
        let (call, ours) = (self.call, self.call.signature_for(peer));
        match call.channel.route(peer).via() {
            Via::Mailbox(local) => call.mailbox().make_room(local),
            Via::Wire(_) if call.channel.endpoint().control.is_provisional() => {}
            // What it has sent may be of another kind than this call is waiting for.
            Via::Wire(at) => {
                let inbox = &mut call.port(Peer { member: peer, at }).inbox.lock();
                let sent = inbox.peek(call.wire(), call.channel.name(), call.spares())?;
                let mut theirs = sent.iter().map(|header| header.signature);
                if let Some(theirs) =
                    theirs.find(|theirs| *theirs != ours && !theirs.follows(&ours))
                {
                    return Err(Error::Mismatch { peer, ours, theirs });
                }
            }
        }
        call.channel.enquire(peer, &ours, !call.lengths.is_empty(), number)
    }

    /// Withdraws what it can, so that nothing more is written to the caller's buffers. They are free
    /// once the channel [has drained](Channel::has_drained).
    #[cold]
    pub fn abandon(&mut self) {
        self.state.near.abandon(&self.call);
        self.state.receiving.abandon(self.call);
        self.state.sending.abandon(self.call);
    }

    unsafe fn fill_and_send(
        &mut self,
        to: Rank,
        data: *const u8,
        len: usize,
        lent: Option<*const u8>,
    ) -> Result<bool> {
        let mut slots = Vec::new();
        if !self.reserve(&[to], len, lent, &mut slots)? {
            return Ok(false);
        }
        // SAFETY: the caller vouches for the bytes, and a slot holds as many.
        unsafe {
            slots.into_iter().for_each(|slot| slot.copy_from_nonoverlapping(data, len));
            self.send(&[to], len, lent).map(|()| true)
        }
    }

    /// Whatever a rank waits for, its peers may be waiting for something else of it.
    #[inline]
    fn wait_for(&mut self, peer: Option<Rank>) -> Result<()> {
        self.flush()?;
        self.state.awaited = peer;
        Ok(())
    }

    #[inline]
    fn listen(&mut self, from: Peer) -> Result<()> {
        // A receive that no call needs would take a packet of the endpoint that comes next.
        if self.call.channel.endpoint().control.is_provisional() {
            return Ok(());
        }
        let Some(mut inbox) = self.call.port(from).inbox.try_lock() else { return Ok(()) };
        inbox.listen(self.call.wire(), self.call.spares())
    }
}

// SAFETY: a received message lies in a pool block or a buffer that is held until `release`, and a
// slot is held until its message has left. Both are checked to have the length asked for.
unsafe impl SendRecv for Link<'_> {
    #[inline(always)]
    fn notice_bytes(&self) -> usize {
        if self.uses_wire { NOTICE_BYTES } else { 0 }
    }

    /// A packet needs no credit. If it is the only one, its receive can follow the rank's own sends and
    /// still come before the wire is polled.
    #[inline(always)]
    fn needs_notice(&self, messages: usize, longest: usize) -> bool {
        self.uses_wire && (messages > 1 || is_long(longest))
    }

    #[inline]
    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        let call = self.call;
        match call.distant(&[from]).next() {
            Some(from) if is_long(len) => {
                // SAFETY: the caller's promise.
                let tag = unsafe { self.state.receiving.expect_long(call, from, len, into) }?;
                self.state.sending.grant(call, from, len, tag)
            }
            from => from.map_or(Ok(()), |from| self.listen(from)),
        }
    }

    fn foresee(&mut self, from: Rank, len: usize) -> Result<()> {
        let from = self.call.distant(&[from]).next().filter(|_| !is_long(len));
        from.map_or(Ok(()), |from| self.listen(from))
    }

    #[inline]
    fn receive(&mut self, member: Rank, len: usize) -> Result<Option<*const u8>> {
        let (call, LinkState { near, sending, receiving, .. }) = (&self.call, &mut *self.state);
        receiving.keep_promises(*call, sending.lacks_credit())?;
        let message = match call.channel.route(member).via() {
            Via::Mailbox(at) => near.receive(call, Peer { member, at }, len)?,
            Via::Wire(at) => receiving.receive(*call, Peer { member, at }, len)?,
        };
        if message.is_none() {
            self.wait_for(Some(member))?;
        }
        Ok(message)
    }

    #[inline(always)]
    fn collect(&mut self, from: Rank, len: usize) -> Result<Collected> {
        let call = self.call;
        Ok(match call.channel.neighbour(from) {
            Some(neighbour) if len <= PACKET_BYTES => {
                self.state.near.collect(neighbour, len, || call.header(from, len, 0))
            }
            None if self.uses_wire => {
                self.receive(from, len)?.map_or(Collected::Nothing, Collected::Message)
            }
            _ => Collected::Unknown,
        })
    }

    #[inline(always)]
    unsafe fn post(&mut self, to: Rank, data: *const u8, len: usize) -> bool {
        let (call, LinkState { near, sending, .. }) = (self.call, &mut *self.state);
        // SAFETY: the caller's promise.
        unsafe {
            match call.channel.neighbour(to) {
                Some(neighbour) => {
                    len <= PACKET_BYTES
                        && near.post(
                            neighbour,
                            || call.header(to, len, 0),
                            slice_from_raw_parts(data, len),
                        )
                }
                None => {
                    self.uses_wire
                        && call.distant(&[to]).all(|to| sending.post(&self.call, to, data, len))
                }
            }
        }
    }

    #[inline(always)]
    fn release(&mut self) -> Result<()> {
        self.state.near.release(self.call);
        if self.uses_wire {
            self.state.receiving.release(self.call);
        }
        Ok(())
    }

    #[inline(always)]
    fn reserve(
        &mut self,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        let over_wire = self.uses_wire && self.call.distant(to).next().is_some();
        let (call, LinkState { near, sending, .. }) = (&self.call, &mut *self.state);
        let room = (!over_wire || sending.has_room(*call, call.distant(to))?)
            && (over_wire && call.nearby(to).next().is_none()
                || near.reserve(call, to, len, slots)?);
        if !room {
            self.wait_for(to.first().copied())?;
        } else if over_wire {
            sending.stage(len, lent.is_some(), slots);
        }
        Ok(room)
    }

    #[inline(always)]
    unsafe fn send(&mut self, to: &[Rank], len: usize, lent: Option<*const u8>) -> Result<()> {
        let call = &self.call;
        self.state.near.send(call, to, len);
        if self.uses_wire && call.distant(to).next().is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.state.sending.send(*call, call.distant(to), len, lent)? };
        }
        Ok(())
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<bool> {
        let (call, LinkState { near, sending, receiving, awaited }) = (self.call, &mut *self.state);
        let far = !self.uses_wire || sending.is_idle() || sending.flush(call)?;
        if self.uses_wire {
            receiving.keep_promises(call, sending.lacks_credit())?;
        }
        let flushed = near.flush(call)? && far;
        if !flushed {
            *awaited = near.slow_receiver().or(sending.slow_receiver());
        }
        Ok(flushed)
    }

    #[inline]
    fn awaited(&self) -> Option<Rank> {
        self.state.awaited
    }
}
