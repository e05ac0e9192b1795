//! The messages of one call, each routed through the mailbox or over the wire.

pub mod known;
mod short;
mod state;

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use ring_core::fault::Result;
use ring_core::{Collected, Error, Rank, SendRecv, Signature, copy_bytes, stream_bytes};

use crate::channel::{Call, Peer, Via};
use crate::{Channel, apart, seldom, wire};
use known::{Anywhere, Known, KnownWire};
pub use state::LinkState;

/// One call's traffic on a [`Channel`]. Every message is checked against the call's signature
/// before its bytes are used.
///
/// It is only a view: a call that goes on later makes another, of the same state. One that does not
/// reach its end must [`abandon`](Self::abandon) it.
pub struct Link<'a, K = Anywhere> {
    call: Call<'a>,
    state: &'a mut LinkState,
    /// The tests of the wire in one poll.
    patience: u32,
    known: PhantomData<K>,
}

trait Peers: Iterator<Item = Peer> + Clone {}

impl<I: Iterator<Item = Peer> + Clone> Peers for I {}

/// Bytes of incoming messages that a wire is told of ahead of need.
const NOTICE_BYTES: usize = 4 << 20;

impl<'a> Link<'a> {
    /// The link of a call. If ranks know only some of its [`lengths`](ring_core::Schedule::list_lengths), each
    /// message carries those that both its ends know.
    #[inline]
    pub fn new(
        channel: &'a Channel,
        signature: &'a Signature,
        lengths: &'a [usize],
        state: &'a mut LinkState,
    ) -> Self {
        Self { call: Call { channel, signature, lengths }, state, patience: 1, known: PhantomData }
    }

    /// The same, for a call that `is_awaited` or not. If its thread has nothing else to do, a poll may linger.
    #[inline(always)]
    pub fn lingering(self, is_awaited: bool) -> Self {
        Self { patience: if is_awaited { self.call.channel.patience } else { 1 }, ..self }
    }

    /// The same, compiled for what its caller knows.
    ///
    /// # Safety
    ///
    /// That must be true.
    #[inline(always)]
    pub unsafe fn knowing<K: Known>(self) -> Link<'a, K> {
        debug_assert_ne!(K::USES_WIRE, Some(self.call.channel.is_within_node()));
        Link { call: self.call, state: self.state, patience: self.patience, known: PhantomData }
    }
}

impl<'a, K: Known> Link<'a, K> {
    /// Whether a message of `len` bytes goes straight between the callers' buffers.
    #[inline(always)]
    pub fn is_direct(&self, peer: Rank, len: usize) -> bool {
        self.uses_wire()
            && self.call.is_long(len)
            && matches!(self.call.channel.route(peer).via(), Via::Wire(_))
    }

    /// Sends a copy of `bytes`, unless there is no room.
    pub fn try_send(&mut self, to: Rank, bytes: &[u8]) -> Result<bool> {
        // SAFETY: the bytes are readable, and not lent.
        unsafe { self.fill_and_send(to, bytes, None) }
    }

    /// Sends `len` bytes, unless there is no room.
    ///
    /// # Safety
    ///
    /// They must stay unchanged for as long as [`is_reading`](Self::is_reading) says.
    #[inline]
    pub unsafe fn try_lend(&mut self, to: Rank, data: *const u8, len: usize) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.fill_and_send(to, slice_from_raw_parts(data, len), Some(data)) }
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
                    inbox.peek(self.wire(), call.channel.name(), &mut self.state.sending.spares);
                let mut theirs = sent.iter().map(|header| header.signature);
                if let Some(theirs) =
                    theirs.find(|theirs| *theirs != ours && !theirs.follows(&ours))
                {
                    return Err(Error::Mismatch { peer, ours, theirs }.into());
                }
            }
        }
        let is_root =
            !call.lengths.is_empty() && ours.root() == Some(call.channel.members().rank());
        Ok(call.channel.enquire(peer, &ours, is_root, number)?)
    }

    /// Withdraws what it can, so that nothing more is written to the caller's buffers. They are free
    /// once the channel [has drained](Channel::has_drained).
    #[cold]
    pub fn abandon(&mut self) {
        self.state.near.abandon(&self.call);
        if let Some(wire) = self.call.channel.wire() {
            self.state.receiving.abandon(wire);
            self.state.sending.abandon((&self.call, wire));
            self.state.posting.abandon(wire);
        }
    }

    #[inline(always)]
    fn uses_wire(&self) -> bool {
        K::USES_WIRE.unwrap_or_else(|| !self.call.channel.is_within_node())
    }

    /// That of a link that [uses one](Self::uses_wire).
    #[inline(always)]
    fn wire(&self) -> &'a K::Wire {
        assert!(self.uses_wire(), "a wire reaches all but the neighbours");
        // SAFETY: the promise of the link's maker.
        unsafe { K::Wire::of(self.call.channel) }
    }

    /// Does some `work` in a function of its own, on a copy of the link. This one can then stay in registers.
    #[inline(always)]
    fn apart<T>(&mut self, work: impl FnOnce(&mut Link<'_, K>) -> T) -> T {
        let mut link = Link { state: self.state, ..*self };
        apart(move || work(&mut link))
    }

    #[inline(always)]
    unsafe fn fill_and_send(
        &mut self,
        member: Rank,
        bytes: *const [u8],
        lent: Option<*const u8>,
    ) -> Result<bool> {
        let (near, far) = match self.call.channel.route(member).via() {
            Via::Mailbox(at) => (Some(Peer { member, at }), None),
            Via::Wire(at) if self.uses_wire() => (None, Some(Peer { member, at })),
            Via::Wire(_) => unreachable!("its channel has a wire"),
        };
        let (to, len, mut slot) = ((near.into_iter(), far.into_iter()), bytes.len(), None);
        if !self.find_room(to.clone(), len, lent, |found| slot = Some(found))? {
            return self.wait_for(Some(member)).map(|()| false);
        }
        if let Some(slot) = slot {
            self.state.near.fill(&self.call, near.into_iter(), len, |part, streams| {
                // SAFETY: the caller vouches for the bytes, and the slot holds as many.
                unsafe {
                    let from = slice_from_raw_parts(bytes.cast::<u8>().add(part.start), part.len());
                    let slot = slot.add(part.start);
                    if streams { stream_bytes(from, slot) } else { copy_bytes(from, slot) }
                }
                Ok(())
            })?;
        }
        // SAFETY: any slot has been filled.
        unsafe { self.dispatch(to, len, lent) }.map(|()| true)
    }

    /// As [`reserve`](SendRecv::reserve), for the receivers that are near and those that are far.
    #[inline(always)]
    fn find_room(
        &mut self,
        (near, far): (impl Peers, impl Peers),
        len: usize,
        lent: Option<*const u8>,
        mut add_slot: impl FnMut(*mut u8),
    ) -> Result<bool> {
        let over_wire = self.uses_wire() && far.clone().next().is_some();
        if over_wire && !self.state.sending.has_room((&self.call, self.wire()), far)? {
            return Ok(false);
        }
        let (call, state) = (&self.call, &mut *self.state);
        let room = over_wire && near.clone().next().is_none()
            || state.near.reserve(call, near, (len, lent), &mut add_slot)?;
        if room && over_wire {
            state.sending.stage(len, lent.is_some() && call.is_long(len), add_slot);
        }
        Ok(room)
    }

    /// As [`send`](SendRecv::send), likewise.
    #[inline(always)]
    unsafe fn dispatch(
        &mut self,
        (near, far): (impl Peers, impl Peers),
        len: usize,
        lent: Option<*const u8>,
    ) -> Result<()> {
        self.state.near.send(&self.call, near, len);
        if self.uses_wire() && far.clone().next().is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.state.sending.send((&self.call, self.wire()), far, len, lent)? };
        }
        Ok(())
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
        let mut flushed = true;
        if self.uses_wire() {
            let on @ (_, wire) = (&self.call, self.wire());
            flushed = self.state.sending.is_idle() || self.state.sending.flush(on)?;
            self.keep_promises()?;
            flushed &= self.state.posting.is_idle() || self.state.posting.flush(wire, 1)?;
        }
        let LinkState { near, posting, sending, awaited, .. } = self.state;
        flushed &= near.flush(self.call)?;
        if !flushed {
            *awaited = near.slow_receiver().or(sending.slow_receiver()).or(posting.slow_receiver());
        }
        Ok(flushed)
    }

    /// As [`flush`](SendRecv::flush). It goes on for a moment, if the call's thread has nothing else to do.
    #[inline(never)]
    fn linger(&mut self) -> Result<bool> {
        for _ in 0..self.patience {
            if self.flush_once()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the long message that is expected next has come, within so many `tests`. A wire moves one only
    /// once both its ranks have attended to it.
    #[inline(always)]
    fn has_long_message(&mut self, tests: u32) -> Result<bool> {
        for _ in 0..tests {
            self.state.sending.keep_moving((&self.call, self.wire()))?;
            self.keep_promises()?;
            if self.state.receiving.has_next((&self.call, self.wire()))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Starts receiving long messages. Within a host, it is this thread that copies them, and meanwhile it
    /// sends nothing. So there, a call that the thread stays in starts each receive only when its turn comes.
    #[inline(always)]
    fn keep_promises(&mut self) -> Result<()> {
        if !self.uses_wire() || self.state.receiving.is_idle() {
            return Ok(());
        }
        let is_lazy = self.patience > 1 && self.call.channel.endpoint().is_only_host();
        let is_about_to_send = self.state.sending.lacks_credit();
        self.state.receiving.keep_promises(self.wire(), is_about_to_send, is_lazy)
    }

    #[inline(never)]
    fn listen(&mut self, from: Peer, is_announced: bool) -> Result<()> {
        // A receive that no call needs would take a packet of the endpoint that comes next.
        if self.call.channel.endpoint().control.is_provisional() {
            return Ok(());
        }
        let Some(mut inbox) = self.call.port(from).inbox.try_lock() else { return Ok(()) };
        inbox.announced = inbox.announced.saturating_add(is_announced.into());
        inbox.listen(self.wire(), &mut self.state.sending.spares)
    }
}

// SAFETY: a received message lies in a pool block or a buffer that is held until `release`, and a
// slot is held until its message has left. Both are checked to have the length asked for.
unsafe impl<K: Known> SendRecv for Link<'_, K> {
    #[inline(always)]
    fn notice_bytes(&self) -> usize {
        if self.uses_wire() { NOTICE_BYTES } else { 0 }
    }

    #[inline(always)]
    fn needs_notice(&self, messages: usize, longest: usize) -> bool {
        self.uses_wire() && wire::needs_notice(messages, longest)
    }

    #[inline(always)]
    fn saves_buffers(&self) -> bool {
        true
    }

    #[inline(always)]
    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()> {
        let call = self.call;
        match call.distant(&[from]).next() {
            Some(from) if call.is_long(len) => {
                // SAFETY: the caller's promise.
                let tag = unsafe { self.state.receiving.expect_long(&call, from, len, into) }?;
                self.state.sending.grant(from, len, tag);
                Ok(())
            }
            from => from.map_or(Ok(()), |from| self.listen(from, true)),
        }
    }

    #[inline(always)]
    fn end_notice(&mut self) -> Result<()> {
        if !self.uses_wire() {
            return Ok(());
        }
        self.state.sending.send_credits((&self.call, self.wire()))
    }

    fn foresee(&mut self, from: Rank, len: usize) -> Result<()> {
        let from = self.call.distant(&[from]).next().filter(|_| !self.call.is_long(len));
        from.map_or(Ok(()), |from| self.listen(from, false))
    }

    #[inline(always)]
    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>> {
        Ok(self
            .receive_start(from, len)?
            .and_then(|(data, arrived)| (arrived == len).then_some(data)))
    }

    #[inline(always)]
    fn receive_start(&mut self, member: Rank, len: usize) -> Result<Option<(*const u8, usize)>> {
        let (tests, whole) = (self.patience, |data| (data, len));
        let message = match self.call.channel.route(member).via() {
            Via::Wire(_) if !self.uses_wire() => unreachable!("its channel has a wire"),
            Via::Wire(_) if self.call.is_long(len) => {
                self.has_long_message(tests)?.then(|| whole(self.state.receiving.take_long()))
            }
            Via::Wire(at) => {
                self.keep_promises()?;
                let (on, from) = ((&self.call, self.wire()), Peer { member, at });
                let LinkState { sending, receiving, .. } = self.state;
                receiving.receive_packet(on, from, len, &mut sending.spares, tests)?.map(whole)
            }
            Via::Mailbox(at) => {
                self.keep_promises()?;
                self.state.near.receive(&self.call, Peer { member, at }, len)?
            }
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
        // SAFETY: the caller's promise.
        unsafe {
            match K::USES_WIRE {
                Some(true) => self.collect_over(from, len, into),
                None if self.uses_wire() => {
                    self.apart(move |link| link.collect_over(from, len, into))
                }
                _ => self.collect_elsewhere(from, len, into),
            }
        }
    }

    #[inline(always)]
    unsafe fn post(&mut self, to: Rank, data: *const u8, len: usize) -> Result<bool> {
        let bytes = slice_from_raw_parts(data, len);
        // SAFETY: the caller's promise.
        unsafe {
            match K::USES_WIRE {
                Some(true) => self.post_over(to, bytes),
                None if self.uses_wire() => self.apart(move |link| link.post_over(to, bytes)),
                _ => self.post_elsewhere(to, bytes),
            }
        }
    }

    #[inline(always)]
    unsafe fn lend(&mut self, to: Rank, data: *const u8, len: usize) -> Result<bool> {
        // SAFETY: the caller's promise.
        Ok(self.is_direct(to, len)
            && self.apart(move |link| unsafe { link.try_lend(to, data, len) })?)
    }

    #[inline(always)]
    fn release(&mut self) -> Result<()> {
        self.state.near.release(self.call);
        if self.uses_wire() {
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
        let peers = (self.call.nearby(to), self.call.distant(to));
        Ok(self.find_room(peers, len, lent, |slot| slots.push(slot))?
            || self.wait_for(to.first().copied()).map(|()| false)?)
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
        // SAFETY: the caller's promise.
        unsafe { self.dispatch((self.call.nearby(to), self.call.distant(to)), len, lent) }
    }

    #[inline(always)]
    fn attend(&mut self) -> Result<bool> {
        if !self.uses_wire() {
            return Ok(true);
        }
        let is_settled =
            self.apart(|link| link.has_long_message(1))? && !self.state.sending.lacks_credit();
        // A thread that has other things to do, or shares its core, does not wait for the peer.
        Ok(is_settled || self.patience == 1)
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<bool> {
        if !self.uses_wire() {
            return self.flush_once();
        }
        let (wire, state) = (self.wire(), &mut *self.state);
        let is_done = state.has_only_posted()
            && (state.posting.is_idle() || state.posting.flush(wire, self.patience)?);
        if is_done { Ok(true) } else { seldom(self).linger() }
    }

    #[inline]
    fn awaited(&self) -> Option<Rank> {
        self.state.awaited
    }
}
