//! One call's messages to and from its node.
//!
//! A stalled communicator must not block another, though they share queues and a pool. So a packet
//! that finds its queue full waits here instead, and a payload that finds the pool exhausted is cut
//! into as many packets as it takes. Both are slow, rare, and always make progress.
//!
//! Before it comes to that, a payload that finds the mapped part of the pool full is spilt: it goes
//! through the rest, at the cost of a copy by the kernel on each side.

use std::ops::Range;
use std::ptr::slice_from_raw_parts;

use bytemuck::Zeroable;
use ring_core::fault::Result;
use ring_core::{Collected, Error, IN_FLIGHT, Rank, copy_short, prefetch};
use smallvec::SmallVec;

use super::frame::Frame;
use super::mailbox::Search;
use super::pool::{Block, Refusal};
use super::queue::{INLINE_BYTES, Packet, transcribe};
use super::{LocalRank, Mailbox, Neighbour};
use crate::channel::{Call, Peer};
use crate::packet::Header;

/// How to fill blocks that their reader's core had last, as in traffic that goes one way.
type Filling = ring_core::Stores<2, 0>;

/// The lengths of the copies that a link has a say in. Longer ones may be shared among threads.
const FILLED_BYTES: std::ops::RangeInclusive<usize> = 1 << 10..=256 << 10;

pub(crate) struct Traffic {
    /// The slot of a message that fits a packet.
    draft: Inline,
    /// The block that a longer one names for each receiver.
    blocks: Vec<(Block, Frame)>,
    /// The address of its one block, until that is filled, with its first receiver if other cores had it last.
    unfilled: Option<(*mut u8, Option<LocalRank>)>,
    /// Whether its packets left while it was being filled.
    has_left: bool,
    /// For receivers, by their local ranks modulo the length.
    fillings: Box<[Filling; 64]>,
    /// Its payload, if that must be spilt or cut up.
    loose: Vec<u8>,
    /// Messages that have not fitted into their queues yet, oldest first.
    backlog: Vec<Parcel>,
    /// The payloads of packets that came just as expected. The first `collected` are in use.
    payloads: Box<[Inline; MOST_COLLECTED]>,
    collected: usize,
    /// All other messages. The first `held` are in use. Boxes keep inline payloads in place as the list grows.
    #[expect(clippy::vec_box)]
    received: Vec<Box<Received>>,
    held: usize,
    /// The sender of the next of those, if its packet has come, but not all of its block. No other comes before it.
    arriving: Option<LocalRank>,
}

const MOST_COLLECTED: usize = 8;

/// A payload that one core copies is published in parts of this length, if it has several.
const PART_BYTES: usize = 16 << 10;
/// The longest message that a link posts or collects. It has one part.
pub const POSTED_BYTES: usize = PART_BYTES;

#[repr(align(16))]
#[derive(Clone, Copy)]
struct Inline([u8; INLINE_BYTES]);

struct Parcel {
    to: Peer,
    header: Header,
    /// All of the payload, unless that is in a block.
    loose: SmallVec<[u8; 96]>,
    /// How much of that has left.
    sent: usize,
}

struct Received {
    from: LocalRank,
    packet: Packet,
    /// A payload that was spilt, or one that came in several packets, or as much of it as has arrived.
    pieced: Vec<u8>,
}

impl Default for Traffic {
    fn default() -> Self {
        let (draft, backlog) = (Inline([0; INLINE_BYTES]), Vec::new());
        Self {
            draft,
            blocks: vec![],
            unfilled: None,
            has_left: false,
            arriving: None,
            fillings: Box::new([Filling::default(); _]),
            loose: vec![],
            backlog,
            received: vec![],
            held: 0,
            payloads: Box::new([draft; MOST_COLLECTED]),
            collected: 0,
        }
    }
}

impl Traffic {
    /// Makes room for a message to some neighbours. Its bytes may be known to lie at a `source`.
    #[inline(always)]
    pub fn reserve(
        &mut self,
        call: &Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        (len, source): (usize, Option<*const u8>),
        mut add_slot: impl FnMut(*mut u8),
    ) -> Result<bool> {
        if !self.backlog.is_empty() && self.is_backed_up(to.clone()) {
            return Ok(false);
        }
        if len > INLINE_BYTES {
            return self.reserve_block(call, to, (len, source), add_slot);
        }
        add_slot(self.draft.0.as_mut_ptr());
        Ok(true)
    }

    #[cold]
    fn is_backed_up(&self, mut to: impl Iterator<Item = Peer>) -> bool {
        let waiting_for =
            |local| self.backlog.iter().filter(|parcel| parcel.to.at == local).count();
        to.any(|peer| waiting_for(peer.at) >= IN_FLIGHT)
    }

    #[inline(always)]
    fn reserve_block(
        &mut self,
        call: &Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        (len, source): (usize, Option<*const u8>),
        mut add_slot: impl FnMut(*mut u8),
    ) -> Result<bool> {
        assert!(u32::try_from(len).is_ok(), "a segment is far below 4 GiB");
        self.blocks.clear();
        self.loose.clear();
        let (mailbox, receivers) = (call.mailbox(), to.clone().map(|peer| peer.at));
        if self.held > 0 && self.answer_in_operands(mailbox, receivers.clone(), len) {
            let slot = |(local, &(block, frame)): (_, &(_, Frame))| {
                frame.payload(mailbox.address(local, block))
            };
            receivers.zip(&self.blocks).map(slot).for_each(add_slot);
            return Ok(true);
        }
        let ((frame, room), Some(first)) = (Frame::new(len, source), receivers.clone().next())
        else {
            return Ok(true);
        };
        let kept =
            if receivers.clone().count() == 1 { mailbox.take_kept(first, room) } else { None };
        match kept.map_or_else(|| mailbox.lend(call.channel.name(), receivers.clone(), room), Ok) {
            Ok(block) => {
                if mailbox.is_mapped(block) {
                    let start = mailbox.address(first, block);
                    self.unfilled = Some((start, kept.is_none().then_some(first)));
                    add_slot(frame.payload(start));
                } else {
                    add_slot(self.loose_slot(len));
                }
                self.blocks.extend(receivers.map(|_| (block, frame)));
            }
            Err(Refusal::Ahead) => {
                let gone = to.clone().find(|peer| mailbox.has_departed(peer.at));
                return gone
                    .map_or(Ok(false), |peer| Err(Error::PeerGone { peer: peer.member }.into()));
            }
            Err(Refusal::Exhausted) => add_slot(self.loose_slot(len)),
        }
        Ok(true)
    }

    /// A fold answers in the very blocks that its operands came in, if it has one from each receiver.
    #[inline]
    fn answer_in_operands(
        &mut self,
        mailbox: &Mailbox,
        to: impl Iterator<Item = LocalRank> + Clone,
        len: usize,
    ) -> bool {
        let held = &mut self.received[..self.held];
        let operand = |held: &[Box<Received>], local| {
            held.iter().map(Box::as_ref).position(|Received { from, packet, .. }| {
                *from == local && packet.block().is_keepable() && packet.header.len as usize == len
            })
        };
        if to.clone().all(|local| operand(held, local).is_some()) {
            for local in to {
                let packet = &mut held[operand(held, local).expect("found just above")].packet;
                let block = mailbox.turn_round(local, packet.replace_block(Block::NONE));
                self.blocks.push((block, Frame::in_packet(&packet.inline).counted(false)));
            }
        }
        !self.blocks.is_empty()
    }

    /// As [`SendRecv::fill`](ring_core::SendRecv::fill).
    #[inline(always)]
    pub fn fill(
        &mut self,
        call: &Call<'_>,
        to: impl Iterator<Item = Peer> + Clone,
        len: usize,
        mut copy: impl FnMut(Range<usize>, bool) -> Result<()>,
    ) -> Result<()> {
        let Some((block, cold)) = self.unfilled.take().filter(|_| FILLED_BYTES.contains(&len))
        else {
            return copy(0..len, false);
        };
        let way = cold
            .map(|local| local % self.fillings.len())
            .map(|index| (index, self.fillings[index].begin(len)));
        let streams = way.is_some_and(|(_, way)| way.streams);
        let part = if len >= 2 * PART_BYTES { PART_BYTES } else { len };
        for (start, end) in (0..len).step_by(part).map(|start| (start, len.min(start + part))) {
            copy(start..end, streams)?;
            if part < len {
                // SAFETY: the readers hold it until they have seen the last count.
                unsafe { Frame::publish(block, end) };
            }
            if part < len && start == 0 {
                self.blocks.iter_mut().for_each(|(_, frame)| *frame = frame.counted(true));
                self.send(call, to.clone(), len);
                self.has_left = true;
            }
        }
        way.into_iter().for_each(|(index, way)| self.fillings[index].end(way, len));
        Ok(())
    }

    /// Sends the message that has been reserved, unless it has left.
    #[inline(always)]
    pub fn send(&mut self, call: &Call<'_>, to: impl Iterator<Item = Peer> + Clone, len: usize) {
        self.unfilled = None;
        if std::mem::take(&mut self.has_left) {
            return;
        }
        if len > INLINE_BYTES && !self.loose.is_empty() {
            self.spill(*call, to.clone());
        }
        for (index, to) in to.enumerate() {
            let (block, payload) = match self.blocks.get(index) {
                _ if len <= INLINE_BYTES => (Block::NONE, &self.draft.0[..len]),
                Some((block, frame)) => (*block, bytemuck::bytes_of(frame)),
                None => (Block::NONE, &self.loose[..]),
            };
            let header = call.header(to.member, len, bytemuck::cast(block));
            let fits = payload.len() <= INLINE_BYTES;
            // SAFETY: it fits.
            if !(fits && unsafe { self.post(call.neighbour(to), || header, payload) }) {
                let loose = SmallVec::from_slice(payload);
                self.postpone(Parcel { to, header, loose, sent: 0 });
            }
        }
    }

    /// Sends a packet, unless it would have to wait.
    ///
    /// # Safety
    ///
    /// Its payload must fit, and be readable unless it is empty.
    #[inline(always)]
    pub unsafe fn post(
        &self,
        to: &Neighbour,
        header: impl FnOnce() -> Header,
        payload: *const [u8],
    ) -> bool {
        // SAFETY: the caller's promise.
        self.backlog.is_empty() && unsafe { to.post(header, payload) }
    }

    /// Whether the backlog is empty.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.backlog.is_empty()
    }

    /// The same, after posting what it can of that.
    #[inline(always)]
    pub fn flush(&mut self, call: Call<'_>) -> Result<bool> {
        if self.is_idle() { Ok(true) } else { self.work_off_backlog(&{ call }) }
    }

    /// Takes the next packet if it is the one with this `header`. All `len` bytes of its payload are copied
    /// `into` a place, or else held.
    ///
    /// # Safety
    ///
    /// The place must have that room.
    #[inline(always)]
    pub unsafe fn collect(
        &mut self,
        from: &Neighbour,
        (len, into): (usize, Option<*mut u8>),
        header: impl FnOnce() -> Header,
    ) -> Collected {
        if let Some(into) = into {
            return from.collect(
                len,
                header,
                #[inline(always)]
                |cell| {
                    // SAFETY: the caller's promise, and the cell is this end's.
                    unsafe {
                        copy_short(
                            slice_from_raw_parts((&raw const (*cell).inline).cast(), len),
                            into,
                        )
                    };
                    into
                },
            );
        }
        let Some(Inline(payload)) = self.payloads.get_mut(self.collected) else {
            return Collected::Unknown;
        };
        from.collect(
            len,
            header,
            #[inline(always)]
            |cell| {
                // SAFETY: the cell is this end's.
                unsafe { transcribe(cell, payload, len) };
                self.collected += 1;
                payload.as_ptr()
            },
        )
    }

    /// As [`SendRecv::receive_start`](ring_core::SendRecv::receive_start), whatever the message is and whatever is in its way.
    #[inline(always)]
    pub fn receive(
        &mut self,
        call: &Call<'_>,
        from: Peer,
        len: usize,
    ) -> Result<Option<(*const u8, usize)>> {
        if self.held == self.received.len() {
            self.received.push(Received::boxed());
        }
        let Received { from: sender, packet, pieced } = &mut *self.received[self.held];
        let mailbox = call.mailbox();
        // All that a peer sent is visible once its departure is, so one more look settles it.
        let mut departed = false;
        loop {
            let search = match self.arriving {
                None => call.neighbour(from).search(call.channel.name(), packet),
                Some(local) if local == from.at => Search::Found,
                Some(_) => Search::Blocked,
            };
            match search {
                Search::Found => {}
                Search::Exhausted if departed => {
                    return Err(Error::PeerGone { peer: from.member }.into());
                }
                Search::Exhausted if mailbox.has_departed(from.at) => {
                    departed = true;
                    continue;
                }
                _ => return Ok(None),
            }
            packet.header.check(from.member, &call.signature_for(from.member), len)?;
            let payload = match packet.block() {
                Block::NONE if len <= INLINE_BYTES => packet.inline.as_ptr(),
                Block::NONE => {
                    pieced
                        .extend_from_slice(&packet.inline[..INLINE_BYTES.min(len - pieced.len())]);
                    if pieced.len() < len {
                        continue;
                    }
                    pieced.as_ptr()
                }
                block if mailbox.is_mapped(block) => {
                    let (frame, block) = (
                        Frame::in_packet(&packet.inline),
                        mailbox.address(from.at, block.reversed()),
                    );
                    // SAFETY: both came in this packet.
                    let (payload, written) =
                        (frame.payload(block), unsafe { frame.written(block, len) });
                    if std::mem::replace(&mut self.arriving, (written < len).then_some(from.at))
                        .is_none()
                    {
                        prefetch(payload, written);
                    }
                    if written < len {
                        return Ok(Some((payload, written)));
                    }
                    payload
                }
                _ => {
                    *pieced = fetch(mailbox, from.at, packet)?;
                    pieced.as_ptr()
                }
            };
            (*sender, self.held) = (from.at, self.held + 1);
            return Ok(Some((payload, len)));
        }
    }

    #[inline(always)]
    pub fn release(&mut self, call: Call<'_>) {
        self.collected = 0;
        if self.held > 0 {
            self.give_back(call.mailbox());
        }
    }

    #[inline(never)]
    fn give_back(&mut self, mailbox: &Mailbox) {
        debug_assert!(self.arriving.is_none(), "it would lose its place in the list");
        for message in &mut self.received[..std::mem::take(&mut self.held)] {
            match message.packet.block() {
                Block::NONE => message.pieced = Vec::new(),
                block => mailbox.give_back(message.from, block),
            }
        }
    }

    /// A member whose queue is full.
    #[inline]
    pub fn slow_receiver(&self) -> Option<Rank> {
        self.backlog.first().map(|parcel| parcel.to.member)
    }

    /// A sender may first run ahead in any call, even one that has often been made before, and a packet
    /// may first find another in its way.
    pub fn tidy(&mut self) {
        self.backlog.reserve(8 * IN_FLIGHT);
        self.received.resize_with(self.received.len().max(MOST_COLLECTED), Received::boxed);
    }

    pub fn abandon(&mut self, call: &Call<'_>) {
        self.arriving = None;
        self.release(*call);
        *self = Self::default();
    }

    #[cold]
    fn postpone(&mut self, parcel: Parcel) {
        self.backlog.push(parcel);
    }

    #[cold]
    fn loose_slot(&mut self, len: usize) -> *mut u8 {
        self.loose.resize(len, 0);
        self.loose.as_mut_ptr()
    }

    /// Moves a loose payload to its block, if it has one. Failing that, it will be cut up.
    #[cold]
    fn spill(&mut self, call: Call<'_>, to: impl Iterator<Item = Peer>) {
        let Some(&(block, _)) = self.blocks.first() else { return };
        match call.mailbox().spill(block, to.map(|peer| peer.at), &self.loose) {
            Ok(()) => self.loose.clear(),
            Err(_) => self.blocks.clear(),
        }
    }

    #[cold]
    fn work_off_backlog(&mut self, call: &Call<'_>) -> Result<bool> {
        let mut index = 0;
        while index < self.backlog.len() {
            let (earlier, rest) = self.backlog.split_at_mut(index);
            let to = rest[0].to;
            let departed = call.mailbox().has_departed(to.at);
            if earlier.iter().all(|parcel| parcel.to.at != to.at) && rest[0].post(call) {
                self.backlog.remove(index);
            } else if departed {
                return Err(Error::PeerGone { peer: to.member }.into());
            } else {
                index += 1;
            }
        }
        Ok(self.backlog.is_empty())
    }
}

impl Received {
    fn boxed() -> Box<Self> {
        Box::new(Self { from: 0, packet: Packet::zeroed(), pieced: vec![] })
    }
}

impl Parcel {
    /// Posts as much as fits, and returns whether that was all.
    fn post(&mut self, call: &Call<'_>) -> bool {
        let neighbour = call.neighbour(self.to);
        loop {
            let piece = &self.loose[self.sent..self.loose.len().min(self.sent + INLINE_BYTES)];
            // SAFETY: a piece fits a packet.
            let post = || unsafe { neighbour.post(|| self.header, piece) };
            if !(post() || neighbour.free_a_cell() && post()) {
                return false;
            }
            self.sent += piece.len();
            if self.sent == self.loose.len() {
                return true;
            }
        }
    }
}

/// Takes a spilt payload, after which its packet names no block.
#[cold]
fn fetch(mailbox: &Mailbox, from: LocalRank, packet: &mut Packet) -> Result<Vec<u8>> {
    let mut payload = vec![0; packet.header.len as usize];
    mailbox.fetch(from, packet.replace_block(Block::NONE), &mut payload).map_err(|error| {
        Error::Transport(format!("cannot read the node's shared file: {error}"))
    })?;
    Ok(payload)
}
