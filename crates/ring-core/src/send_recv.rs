//! What the executor needs from a transport.

use std::ops::Range;

use crate::Rank;
use crate::fault::Result;

/// Messages to one peer that a transport must accept before that peer has received any of them.
pub const IN_FLIGHT: usize = 4;

/// The longest message that costs less to [post](SendRecv::post) to each receiver than to put in slots.
pub const PACKET_BYTES: usize = 80;

/// What comes of looking for a message that was posted.
#[derive(Clone, Copy, Debug)]
pub enum Collected {
    /// Its bytes.
    Message(*const u8),
    /// No message has come.
    Nothing,
    /// It takes [`receive`](SendRecv::receive) to tell.
    Unknown,
}

/// Point-to-point messages for one call on one rank.
///
/// Messages between two ranks arrive in the order in which they were sent. No method blocks: one
/// that cannot proceed makes what progress it can and returns `None` or `false`, to be called
/// again with the same arguments.
///
/// Both directions expose the transport's own buffers, so a fold can read its operands where they
/// arrived and write its result where it will leave.
///
/// # Safety
///
/// The executor trusts the pointers that [`receive`](Self::receive) and
/// [`reserve`](Self::reserve) give to be valid for `len` bytes, for as long as they say. That of
/// [`receive_start`](Self::receive_start) need be so only for the bytes that have come.
pub unsafe trait SendRecv {
    /// How many bytes of messages to announce with [`expect`](Self::expect) ahead of need, so that
    /// they travel during other work. With 0, none are announced at all.
    fn notice_bytes(&self) -> usize;

    /// Whether the messages of a round must be announced, if there are so many and none has more than
    /// `longest` bytes.
    fn needs_notice(&self, _messages: usize, _longest: usize) -> bool {
        self.notice_bytes() > 0
    }

    /// Whether a message that will be added had better be given a place too.
    fn saves_buffers(&self) -> bool {
        false
    }

    /// Announces a message, in the order in which messages will be received. The transport may
    /// deliver it straight to `into`.
    ///
    /// # Safety
    ///
    /// `into` must be valid for writing `len` bytes until the message is received.
    unsafe fn expect(&mut self, from: Rank, len: usize, into: Option<*mut u8>) -> Result<()>;

    /// Says that no more will be announced for now. Otherwise the transport may tell their senders only
    /// when the rank next waits.
    fn end_notice(&mut self) -> Result<()> {
        Ok(())
    }

    /// Tells of a message of `len` bytes that the plan will receive from a peer. While the rank
    /// waits, it may be told of each step's first, in order.
    fn foresee(&mut self, _from: Rank, _len: usize) -> Result<()> {
        Ok(())
    }

    /// Takes the next message from a peer. Its bytes stay readable until the next
    /// [`release`](Self::release).
    fn receive(&mut self, from: Rank, len: usize) -> Result<Option<*const u8>>;

    /// The same, as soon as its start has come: then it gives the number of bytes that have. Until those
    /// are all, the message is still the next.
    fn receive_start(&mut self, from: Rank, len: usize) -> Result<Option<(*const u8, usize)>> {
        Ok(self.receive(from, len)?.map(|data| (data, len)))
    }

    /// Gives back every message received since the last release, if there are any.
    fn release(&mut self) -> Result<()>;

    /// Makes room for one message to each of `to`, all with the same bytes, and adds to `slots` the
    /// buffers that must get those bytes before they are sent. A slot may be a message that is held.
    ///
    /// The sender will also have the bytes at `lent`, unchanged until the next
    /// [`flush`](Self::flush). A transport that reads them there needs no slot.
    fn reserve(
        &mut self,
        to: &[Rank],
        len: usize,
        lent: Option<*const u8>,
        slots: &mut Vec<*mut u8>,
    ) -> Result<bool>;

    /// Has `copy` put each part of the message just reserved into its slots, and tells it whether to
    /// [stream](crate::Memory::stream) that. The first parts may leave before the rest are there.
    fn fill(
        &mut self,
        _to: &[Rank],
        len: usize,
        mut copy: impl FnMut(Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        copy(0..len, false)
    }

    /// Sends the message just reserved.
    ///
    /// # Safety
    ///
    /// Its slots must have been filled. The arguments must be those given to `reserve`.
    unsafe fn send(&mut self, to: &[Rank], len: usize, lent: Option<*const u8>) -> Result<()>;

    /// Sends a copy of some bytes and returns true, if it can at once and by itself.
    ///
    /// # Safety
    ///
    /// The bytes must be readable in the call's memory space.
    unsafe fn post(&mut self, _to: Rank, _data: *const u8, _len: usize) -> Result<bool> {
        Ok(false)
    }

    /// Likewise, if it can read them where they lie.
    ///
    /// # Safety
    ///
    /// As there, and they must stay unchanged until the next [`flush`](Self::flush).
    unsafe fn lend(&mut self, _to: Rank, _data: *const u8, _len: usize) -> Result<bool> {
        Ok(false)
    }

    /// As [`receive`](Self::receive), if the message comes in one part and little is in its way.
    /// If it is to go `into` a place, it is put there and needs no release.
    ///
    /// # Safety
    ///
    /// That must be valid for writing `len` bytes in the call's memory space.
    unsafe fn collect(
        &mut self,
        _from: Rank,
        _len: usize,
        _into: Option<*mut u8>,
    ) -> Result<Collected> {
        Ok(Collected::Unknown)
    }

    /// Sets going what it can, before the rank turns to local work. Returns whether it needs no further turn.
    fn attend(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// Whether everything sent has left: it needs neither lent memory nor this rank's attention.
    fn flush(&mut self) -> Result<bool>;

    /// A peer for which the last method that could not proceed was waiting, if it was for one.
    fn awaited(&self) -> Option<Rank>;
}
