//! The messages of one call, each routed through the mailbox or over the wire.

use std::ops::Range;
use std::ptr::{null_mut, slice_from_raw_parts};

use ring_core::{
    Collected, Error, PACKET_BYTES, Rank, Result, SendRecv, Signature, copy_bytes, stream_bytes,
};

use crate::channel::{Call, Peer, Via};
use crate::node::{Neighbour, POSTED_BYTES};
use crate::wire::{PATIENCE, Port, marked};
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
    /// Whether every message is known to be a packet between neighbours.
    is_short_and_near: bool,
    is_awaited: bool,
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
const NOTICE_BYTES: usize = 4 << 20;

impl LinkState {
    /// Readies it for many more calls, between two. It frees buffers if too many have piled up, and
    /// takes those that a repeated call might need by an accident of timing.
    pub fn tidy(&mut self) {
        self.near.tidy();
        self.sending.tidy();
        self.receiving.tidy();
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
        let (call, uses_wire) = (Call { channel, signature, lengths }, channel.uses_wire());
        Self { call, state, uses_wire, is_short_and_near: false, is_awaited: false }
    }

    /// The same, for a call that `is_awaited` or not. If its thread has nothing else to do, a poll may linger.
    #[inline(always)]
    pub fn lingering(self, is_awaited: bool) -> Self {
        Self { is_awaited, ..self }
    }

    /// The same, compiled for what its caller knows.
    ///
    /// # Safety
    ///
    /// The channel must be [within a node](Channel::is_within_node). Each message must be for or from
    /// another member, and have no more than [`PACKET_BYTES`].
    #[inline(always)]
    pub unsafe fn short_and_near(self) -> Self {
        debug_assert!(self.call.channel.is_within_node());
        Self { uses_wire: false, is_short_and_near: true, ..self }
    }

    /// The same, compiled for a channel of which it is known whether it `uses_wire`.
    #[inline(always)]
    pub fn on_wire(self, uses_wire: bool) -> Self {
        debug_assert_eq!(uses_wire, self.uses_wire);
        Self { uses_wire, ..self }
    }

    /// Whether a message of `len` bytes goes straight between the callers' buffers.
    pub fn is_direct(&self, peer: Rank, len: usize) -> bool {
        self.call.is_long(len) && matches!(self.call.channel.route(peer).via(), Via::Wire(_))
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
                let sent =
                    inbox.peek(call.wire(), call.channel.name(), &mut self.state.sending.spares);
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
            slots.into_iter().for_each(|slot| copy_bytes(slice_from_raw_parts(data, len), slot));
            self.send(&[to], len, lent).map(|()| true)
        }
    }

    /// As [`post`](SendRecv::post), for a message to a neighbour that takes a block.
    #[inline(never)]
    unsafe fn post_block(self, member: Rank, bytes: *const [u8]) -> bool {
        let (call, near, len, mut slot) =
            (&self.call, &mut self.state.near, bytes.len(), null_mut());
        let (Via::Mailbox(at), ..=POSTED_BYTES) = (call.channel.route(member).via(), len) else {
            return false;
        };
        let to = std::iter::once(Peer { member, at });
        if !matches!(
            near.reserve(call, to.clone(), (len, Some(bytes.cast())), |it| slot = it),
            Ok(true)
        ) {
            return false;
        }
        let copy = |_, streams| {
            // SAFETY: the caller's promise, and so short a message is one part.
            unsafe { if streams { stream_bytes(bytes, slot) } else { copy_bytes(bytes, slot) } };
            Ok(())
        };
        near.fill(call, to.clone(), len, copy).map(|()| near.send(call, to, len)).is_ok()
    }

    /// As [`collect`](SendRecv::collect), likewise.
    #[inline(never)]
    unsafe fn collect_block(
        mut self,
        member: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<Collected> {
        let (call, near) = (&self.call, &mut self.state.near);
        let (Via::Mailbox(at), ..=POSTED_BYTES) = (call.channel.route(member).via(), len) else {
            return Ok(Collected::Unknown);
        };
        let Some((data, _)) = near.receive(call, Peer { member, at }, len)? else {
            return self.wait_for(Some(member)).map(|()| Collected::Nothing);
        };
        let Some(into) = into else { return Ok(Collected::Message(data)) };
        // SAFETY: the caller's promise, and so short a message comes whole.
        unsafe { copy_bytes(slice_from_raw_parts(data, len), into) };
        near.release(*call);
        Ok(Collected::Message(into))
    }

    /// The port of a peer, if that is regular and a message of `len` bytes goes through it in one piece.
    #[inline(always)]
    fn port_for(&self, peer: Rank, len: usize) -> Option<&'a Port> {
        let port = if self.uses_wire { self.call.channel.regular(peer) } else { None };
        port.filter(|port| len <= port.piece_bytes)
    }

    /// The queues to and from a peer, if a message of `len` bytes travels in them.
    #[inline(always)]
    fn queues_for(&self, peer: Rank, len: usize) -> Option<&'a Neighbour> {
        match self.is_short_and_near {
            // SAFETY: the promise of the link's maker.
            true => Some(unsafe { self.call.channel.neighbour(peer).unwrap_unchecked() }),
            false => self.call.channel.neighbour(peer).filter(|_| len <= PACKET_BYTES),
        }
    }

    /// Whatever a rank waits for, its peers may be waiting for something else of it.
    #[inline(never)]
    fn wait_for(&mut self, peer: Option<Rank>) -> Result<()> {
        self.flush_once()?;
        self.state.awaited = peer;
        Ok(())
    }

    #[inline(always)]
    fn flush_once(&mut self) -> Result<bool> {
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

    /// Goes on flushing for a moment, if the call's thread has nothing else to do.
    #[inline(never)]
    fn linger(&mut self) -> Result<bool> {
        for _ in 1..self.patience() {
            if self.flush_once()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The tests of the wire in one poll.
    #[inline(always)]
    fn patience(&self) -> u32 {
        if self.is_awaited && !self.call.channel.endpoint().is_crowded() { PATIENCE } else { 1 }
    }

    #[inline]
    fn listen(&mut self, from: Peer) -> Result<()> {
        // A receive that no call needs would take a packet of the endpoint that comes next.
        if self.call.channel.endpoint().control.is_provisional() {
            return Ok(());
        }
        let Some(mut inbox) = self.call.port(from).inbox.try_lock() else { return Ok(()) };
        inbox.listen(self.call.wire(), &mut self.state.sending.spares)
    }
}

// SAFETY: a received message lies in a pool block or a buffer that is held until `release`, and a
// slot is held until its message has left. Both are checked to have the length asked for.
unsafe impl SendRecv for Link<'_> {
    #[inline(always)]
    fn notice_bytes(&self) -> usize {
        if self.uses_wire { NOTICE_BYTES } else { 0 }
    }

    #[inline(always)]
    fn needs_notice(&self, messages: usize, longest: usize) -> bool {
        self.uses_wire && wire::needs_notice(messages, longest)
    }

    #[inline]
    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        let call = self.call;
        match call.distant(&[from]).next() {
            Some(from) if call.is_long(len) => {
                // SAFETY: the caller's promise.
                let tag = unsafe { self.state.receiving.expect_long(call, from, len, into) }?;
                self.state.sending.grant(from, len, tag);
                Ok(())
            }
            from => from.map_or(Ok(()), |from| self.listen(from)),
        }
    }

    #[inline]
    fn end_notice(&mut self) -> Result<()> {
        self.state.sending.send_credits(self.call)
    }

    fn foresee(&mut self, from: Rank, len: usize) -> Result<()> {
        let from = self.call.distant(&[from]).next().filter(|_| !self.call.is_long(len));
        from.map_or(Ok(()), |from| self.listen(from))
    }

    #[inline]
    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>> {
        Ok(self
            .receive_start(from, len)?
            .and_then(|(data, arrived)| (arrived == len).then_some(data)))
    }

    #[inline]
    fn receive_start(&mut self, member: Rank, len: usize) -> Result<Option<(*const u8, usize)>> {
        let (tests, whole) = (self.patience(), |data| (data, len));
        let (call, LinkState { near, sending, receiving, .. }) = (&self.call, &mut *self.state);
        receiving.keep_promises(*call, sending.lacks_credit())?;
        let message = match call.channel.route(member).via() {
            Via::Mailbox(at) => near.receive(call, Peer { member, at }, len)?,
            Via::Wire(_) if call.is_long(len) => receiving
                .receive_long(*call, if sending.lacks_credit() { 1 } else { tests })?
                .map(whole),
            Via::Wire(at) => receiving
                .receive_packet(call, Peer { member, at }, len, &mut sending.spares, tests)?
                .map(whole),
        };
        if message.is_none_or(|(_, arrived)| arrived < len) {
            self.wait_for(Some(member))?;
        }
        Ok(message)
    }

    #[inline(always)]
    unsafe fn collect(
        &mut self,
        from: Rank,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<Collected> {
        let call = self.call;
        let Some(port) = self.port_for(from, len) else {
            // SAFETY: the caller's promise.
            return unsafe {
                match self.queues_for(from, len) {
                    Some(queues) => Ok(self
                        .state
                        .near
                        .collect(queues, (len, into), || call.header(from, len, 0))),
                    None => Link { state: self.state, ..*self }.collect_block(from, len, into),
                }
            };
        };
        let tests = self.patience();
        // SAFETY: as above.
        let collected = unsafe {
            port.collect(
                (len, into),
                #[inline(always)]
                || call.header(from, len, marked(len as u32)),
                &mut self.state.sending.spares,
                tests,
            )
        }?;
        if matches!(collected, Collected::Nothing) {
            Link { state: self.state, ..*self }.wait_for(Some(from))?;
        }
        Ok(collected)
    }

    #[inline(always)]
    unsafe fn post(&mut self, to: Rank, data: *const u8, len: usize) -> bool {
        let (call, bytes) = (self.call, slice_from_raw_parts(data, len));
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(port) = self.port_for(to, len) {
                return self.state.sending.post(call, (to, port), bytes);
            }
            match self.queues_for(to, len) {
                Some(queues) => self.state.near.post(queues, || call.header(to, len, 0), bytes),
                None => Link { state: self.state, ..*self }.post_block(to, bytes),
            }
        }
    }

    #[inline(always)]
    fn release(&mut self) -> Result<()> {
        self.state.near.release(self.call);
        if self.uses_wire {
            self.state.sending.spares.release();
            self.state.receiving.release();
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
                || near.reserve(call, call.nearby(to), (len, lent), |slot| slots.push(slot))?);
        if !room {
            self.wait_for(to.first().copied())?;
        } else if over_wire {
            sending.stage(len, lent.is_some() && call.is_long(len), slots);
        }
        Ok(room)
    }

    #[inline(always)]
    fn fill(
        &mut self,
        to: &[Rank],
        len: usize,
        copy: impl FnMut(Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        self.state.near.fill(&self.call, self.call.nearby(to), len, copy)
    }

    #[inline(always)]
    unsafe fn send(&mut self, to: &[Rank], len: usize, lent: Option<*const u8>) -> Result<()> {
        let call = &self.call;
        self.state.near.send(call, call.nearby(to), len);
        if self.uses_wire && call.distant(to).next().is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.state.sending.send(*call, call.distant(to), len, lent)? };
        }
        Ok(())
    }

    /// A wire moves a long message only once both its ranks have attended to it.
    #[inline(never)]
    fn attend(&mut self) -> Result<bool> {
        let is_settled =
            |state: &LinkState| !state.sending.lacks_credit() && !state.receiving.is_pending();
        if !is_settled(self.state) {
            self.flush_once()?;
            self.state.receiving.test_next(self.call)?;
        }
        // A thread that has other things to do, or shares its core, does not wait for the peer.
        Ok(is_settled(self.state) || self.patience() == 1)
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<bool> {
        Ok(self.flush_once()? || self.uses_wire && Link { state: self.state, ..*self }.linger()?)
    }

    #[inline]
    fn awaited(&self) -> Option<Rank> {
        self.state.awaited
    }
}
