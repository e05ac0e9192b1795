//! The messages of one call, each routed through the mailbox or over the wire.

use std::ops::Range;

use ring_core::{Rank, Result, SendRecv, Signature};

use crate::channel::Via;
use crate::{Channel, Mailbox, Wire, node, wire};

/// One call's traffic on a [`Channel`]. Every message is checked against the call's signature
/// before its bytes are used.
pub struct Link<'a> {
    call: Call<'a>,
    state: &'a mut LinkState,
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

/// What both halves of a link know of the call.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub channel: &'a Channel,
    signature: &'a Signature,
    /// Each peer's chunk, where its signature gives that length and not this rank's.
    lengths: &'a [Range<usize>],
}

/// Bytes of incoming messages that a wire is told of ahead of need.
const NOTICE_BYTES: usize = 1 << 20;

impl<'a> Link<'a> {
    /// Starts a call.
    #[inline]
    pub fn begin(channel: &'a Channel, signature: &'a Signature, state: &'a mut LinkState) -> Self {
        state.awaited = None;
        if channel.uses_wire() {
            state.sending.begin(channel.size());
            state.receiving.begin(channel.size());
        }
        Self { call: Call { channel, signature, lengths: &[] }, state }
    }

    /// For the root of a call in which each other rank knows only its own chunk of bytes.
    pub fn with_lengths(mut self, chunks: &'a [Range<usize>]) -> Self {
        self.call.lengths = chunks;
        self
    }

    /// Whether a peer is reached over the wire, which is handed long messages where they are lent.
    pub fn is_over_wire(&self, peer: Rank) -> bool {
        matches!(self.call.channel.route(peer).via(), Via::Wire(_))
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

    /// Withdraws what it can, so that nothing more is written to the caller's buffers.
    #[cold]
    pub fn abandon(&mut self) {
        self.state.near.abandon(self.call);
        if self.call.channel.uses_wire() {
            self.state.receiving.abandon(self.call);
            self.state.sending.abandon(self.call);
        }
    }

    /// Leaves a call that has ended. A link that is merely dropped, as on an error or a panic, abandons
    /// its call.
    #[inline]
    pub fn finish(self) {
        std::mem::forget(self);
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.abandon();
    }
}

// SAFETY: a received message lies in a pool block or a buffer that is held until `release`, and a
// slot is held until its message has left. Both are checked to have the length asked for.
unsafe impl SendRecv for Link<'_> {
    #[inline]
    fn notice_bytes(&self) -> usize {
        if self.call.channel.uses_wire() { NOTICE_BYTES } else { 0 }
    }

    #[inline]
    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        self.call.distant(&[from]).try_for_each(|from| {
            // SAFETY: the caller's promise.
            unsafe { self.state.receiving.expect(self.call, from, len, into) }?;
            self.state.sending.grant(self.call, from, len)
        })
    }

    fn foresee(&mut self, from: Option<Rank>, to: &[Rank], len: usize) -> Result<()> {
        let (call, LinkState { sending, receiving, .. }) = (self.call, &mut *self.state);
        call.distant(from.as_slice()).try_for_each(|from| receiving.foresee(call, from))?;
        call.distant(to).try_for_each(|to| sending.foresee(call, to, len))
    }

    #[inline]
    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>> {
        let message = match self.call.channel.route(from).via() {
            Via::Mailbox(seat) => self.state.near.receive(self.call, from, seat, len)?,
            Via::Wire(_) => self.state.receiving.receive(self.call)?,
        };
        if message.is_none() {
            self.state.awaited = Some(from);
            self.keep_moving()?;
        }
        Ok(message)
    }

    #[inline]
    fn release(&mut self) -> Result<()> {
        self.state.near.release(self.call);
        self.state.receiving.release();
        Ok(())
    }

    #[inline]
    fn reserve(
        &mut self,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool> {
        let LinkState { near, sending, .. } = self.state;
        let call = self.call;
        let over_wire = call.channel.uses_wire() && call.distant(to).next().is_some();
        let room = (!over_wire || sending.has_room(call, call.distant(to))?)
            && (call.nearby(to).next().is_none()
                || near.reserve(call, call.nearby(to), len, slots)?);
        if !room {
            self.state.awaited = to.first().copied();
            self.keep_moving()?;
        } else if over_wire {
            sending.stage(len, lent.is_some(), slots);
        }
        Ok(room)
    }

    #[inline]
    unsafe fn send(&mut self, to: &[Rank], len: usize, lent: Option<*const u8>) -> Result<()> {
        self.state.near.send(self.call, self.call.nearby(to));
        if self.call.channel.uses_wire() {
            // SAFETY: the caller's promise.
            unsafe { self.state.sending.send(self.call, self.call.distant(to), len, lent)? };
        }
        Ok(())
    }

    #[inline]
    fn flush(&mut self) -> Result<bool> {
        let far = !self.call.channel.uses_wire() || self.state.sending.flush(self.call)?;
        let flushed = self.state.near.flush(self.call)? && far;
        if !flushed {
            self.state.receiving.read_greetings(self.call)?;
            self.state.awaited =
                self.state.near.slow_receiver().or(self.state.sending.slow_receiver());
        }
        Ok(flushed)
    }

    #[inline]
    fn awaited(&self) -> Option<Rank> {
        self.state.awaited
    }
}

impl Link<'_> {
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
    fn keep_moving(&mut self) -> Result<()> {
        self.state.near.flush(self.call)?;
        if self.call.channel.uses_wire() {
            self.state.sending.use_credits(self.call)?;
        }
        self.state.receiving.read_greetings(self.call)
    }
}

/// A member of the communicator, with its seat on this node or its rank on the wire.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer {
    pub member: Rank,
    pub at: usize,
    pub tag: u32,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn signature_for(self, peer: Rank) -> Signature {
        self.lengths
            .get(peer)
            .map_or(*self.signature, |chunk| self.signature.with_bytes(chunk.len()))
    }

    #[inline]
    pub fn mailbox(self) -> &'a Mailbox {
        self.channel.endpoint().mailbox.as_ref().expect("only a mailbox has neighbours")
    }

    #[inline]
    pub fn wire(self) -> &'a dyn Wire {
        self.channel.endpoint().wire().expect("a wire reaches all but the neighbours")
    }

    #[inline]
    fn nearby(self, members: &[Rank]) -> impl Iterator<Item = Peer> + Clone {
        members.iter().filter_map(move |&member| {
            let route = self.channel.route(member);
            let Via::Mailbox(at) = route.via() else { return None };
            Some(Peer { member, at, tag: route.tag })
        })
    }

    #[inline]
    fn distant(self, members: &[Rank]) -> impl Iterator<Item = Peer> + Clone {
        members.iter().filter_map(move |&member| {
            let route = self.channel.route(member);
            let Via::Wire(at) = route.via() else { return None };
            Some(Peer { member, at, tag: route.tag })
        })
    }
}
